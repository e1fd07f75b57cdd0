package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The file is read node by node, not into tagged structs, so that every error
// has a line, and so that ids such as 012345678901 or 12e456 stay text.

// maxMerges bounds a chain of << keys, which could otherwise be a loop.
const maxMerges = 8

// keys maps each allowed key to what reads its value.
type keys map[string]reader

type reader func(key string, value *yaml.Node) error

// document returns the root of the only document, or nil if there is none.
func document(data []byte) (*yaml.Node, error) {
	for i, line := range bytes.Split(data, []byte("\n")) {
		if !utf8.Valid(line) || bytes.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }) {
			return nil, fmt.Errorf("line %d: it is not text in UTF-8 or UTF-16: save the file as UTF-8", i+1)
		}
	}
	// Text copied from a web page has no-break spaces, which YAML does not count as spaces.
	data = bytes.ReplaceAll(data, []byte("\u00a0"), []byte(" "))
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err, data)
		case len(next.Content) == 0 || isNull(next.Content[0]):
		case root != nil:
			return nil, errorAt(&next, "a second YAML document starts here: merge it into the first")
		default:
			root = next.Content[0]
		}
	}
}

// slips are common mistakes that the YAML library reports obscurely, or without a line.
var slips = []struct {
	reported, source *regexp.Regexp
	advice           string
}{
	{regexp.MustCompile("anchor|alphabetic"), regexp.MustCompile(`(?m)^[^#\n]*:\s\*`), `put quotes around a value that starts with *`},
	{regexp.MustCompile("tab|cannot start any token"), regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, not tabs"},
}

func syntaxError(err error, data []byte) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	for _, slip := range slips {
		if at := slip.source.FindIndex(data); at != nil && slip.reported.MatchString(message) {
			return fmt.Errorf("line %d: not valid YAML: %s", bytes.Count(data[:at[0]], []byte("\n"))+1, slip.advice)
		}
	}
	if place, cause, found := strings.Cut(message, ": "); found && strings.HasPrefix(place, "line ") {
		return fmt.Errorf("%s: not valid YAML: %s", place, cause)
	}
	if strings.Contains(message, "anchor") {
		return fmt.Errorf("not valid YAML: %s", message)
	}
	// The library leaves the line out when it is the first.
	return fmt.Errorf("line 1: not valid YAML: %s", message)
}

func readKeys(node *yaml.Node, what string, allowed keys) error {
	done := map[string]bool{}
	for range maxMerges {
		node = resolve(node)
		known := strings.Join(slices.Sorted(maps.Keys(allowed)), ", ")
		if node.Kind != yaml.MappingNode {
			return errorAt(node, "%s must hold keys and values: the keys are %s", what, known)
		}
		var merged *yaml.Node
		seen := map[string]bool{}
		for pair := range slices.Chunk(node.Content, 2) {
			key, value := pair[0].Value, resolve(pair[1])
			switch {
			case seen[key]:
				return errorAt(pair[0], "%q is given twice", key)
			case pair[0].Tag == "!!merge":
				merged = value
			case allowed[key] == nil:
				return errorAt(pair[0], "unknown key %.40q in %s: the keys are %s", key, what, known)
			case !done[key]:
				if err := allowed[key](key, value); err != nil {
					return err
				}
			}
			seen[key], done[key] = true, true
		}
		if merged == nil {
			return nil
		}
		node = merged
	}
	return errorAt(node, "<< is nested more than %d deep", maxMerges)
}

func list[T any](into *[]T, parse func(*yaml.Node) (T, error)) reader {
	return func(key string, value *yaml.Node) error {
		if value.Kind != yaml.SequenceNode && !isNull(value) {
			return errorAt(value, `%s must be a list: start each entry with "- "`, key)
		}
		for _, node := range value.Content {
			entry, err := parse(node)
			if err != nil {
				return err
			}
			*into = append(*into, entry)
		}
		return nil
	}
}

// scalar refuses an empty value: read as absent, it would widen the entry unnoticed.
func scalar[T any](into *T, parse func(string) (T, error)) reader {
	return func(key string, value *yaml.Node) (err error) {
		text := strings.TrimSpace(value.Value)
		switch {
		case value.Kind != yaml.ScalarNode:
			return errorAt(value, "%s must be a single value", key)
		case text == "" || isNull(value):
			return errorAt(value, "%s has no value", key)
		}
		if *into, err = parse(text); err != nil {
			return errorAt(value, "%s: %w", key, err)
		}
		return nil
	}
}

func text[T ~string](into *T) reader {
	return scalar(into, func(text string) (T, error) { return T(text), nil })
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func errorAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", node.Line, fmt.Errorf(format, args...))
}
