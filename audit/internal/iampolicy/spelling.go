package iampolicy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// oneOrMany is a JSON list, whose brackets may be left off a single item.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) && string(data) != "null" {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(list))
}

// scalars is one or many strings, numbers and booleans, each as its text.
type scalars []string

func (list *scalars) UnmarshalJSON(data []byte) error {
	var items oneOrMany[json.RawMessage]
	if err := json.Unmarshal(data, &items); err != nil {
		return err
	}
	for _, item := range items {
		text := string(item)
		switch item[0] {
		case '{', '[', 'n':
			return fmt.Errorf("found %.40q where a string belongs", text)
		case '"':
			if err := json.Unmarshal(item, &text); err != nil {
				return err
			}
		}
		*list = append(*list, text)
	}
	return nil
}

// principals is a Principal element, in the spelling that Statement describes.
type principals []string

var accountRoot = regexp.MustCompile(`^arn:[a-z-]+:iam::(\d{12}):root$`)

func (list *principals) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		data = slices.Concat([]byte(`{"AWS":`), data, []byte("}"))
	}
	var kinds map[string]scalars
	if err := json.Unmarshal(data, &kinds); err != nil {
		return err
	}
	for kind, names := range kinds {
		for _, name := range names {
			if strings.EqualFold(kind, "AWS") {
				*list = append(*list, accountRoot.ReplaceAllString(name, "$1"))
			} else {
				*list = append(*list, kind+" "+name)
			}
		}
	}
	slices.Sort(*list)
	return nil
}
