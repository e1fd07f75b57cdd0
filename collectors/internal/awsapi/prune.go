package awsapi

import (
	"bytes"
	"context"
	"strings"
)

// Elements is a set of XML element names. None may occur inside itself.
type Elements map[string]bool

// NewElements makes a set of the names in a list separated by white space.
func NewElements(names string) Elements {
	set := Elements{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

type skipKey struct{}

// Skipping makes calls under ctx cut these elements out of their replies
// before the SDK decodes them. Decoding XML is most of our CPU time, and
// cutting it costs a small part of that.
func Skipping(ctx context.Context, names Elements) context.Context {
	return context.WithValue(ctx, skipKey{}, names)
}

func skipped(ctx context.Context) Elements {
	names, _ := ctx.Value(skipKey{}).(Elements)
	return names
}

// prune removes the named elements in place. It relies on "<" being escaped
// in text, so it leaves a document with comments or CDATA as it is.
func prune(xml []byte, names Elements) []byte {
	if len(names) == 0 || bytes.Contains(xml, []byte("<!")) {
		return xml
	}
	kept, rest := xml[:0], xml
	var closing []byte
	for {
		start := bytes.IndexByte(rest, '<')
		length := bytes.IndexByte(rest[start+1:], '>')
		if start < 0 || length < 0 {
			return append(kept, rest...)
		}
		name, end := rest[start+1:start+1+length], start+length+2
		if len(bytes.TrimSpace(rest[:start])) == 0 && !bytes.HasPrefix(name, []byte("/")) {
			rest, start, end = rest[start:], 0, end-start // Indentation is a token to the decoder too.
		}
		if names[string(name)] {
			closing = append(append(append(closing[:0], "</"...), name...), '>')
			if inner := bytes.Index(rest[end:], closing); inner >= 0 {
				kept, rest = append(kept, rest[:start]...), rest[end+inner+len(closing):]
				continue
			}
		}
		kept, rest = append(kept, rest[:end]...), rest[end:]
	}
}
