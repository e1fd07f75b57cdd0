package tfstate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxDepth bounds the levels that are walked, which grow only with nested
// modules. The decoder has a bound of its own for the values inside them.
const maxDepth = 200

var (
	errTooDeep = errors.New("it is nested more deeply than any real state")
	errShape   = errors.New("an object or a list is missing")
)

// stream walks JSON without holding more of it than the value in hand.
type stream struct {
	decoder *json.Decoder
	lines   lineCounter
	depth   int
}

func newStream(r io.Reader) *stream {
	s := &stream{}
	s.decoder = json.NewDecoder(io.TeeReader(r, &s.lines))
	return s
}

// object calls member with each key. member must consume the value.
func (s *stream) object(member func(key string) error) error {
	return s.walk('{', func() error {
		token, err := s.decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		return member(key)
	})
}

// array calls element, which must consume one value, for each element.
func (s *stream) array(element func() error) error { return s.walk('[', element) }

// walk takes null for an empty container. It consumes any other value too,
// and then returns errShape.
func (s *stream) walk(open json.Delim, each func() error) error {
	token, err := s.decoder.Token()
	if err != nil || token == nil {
		return err
	}
	found, isContainer := token.(json.Delim)
	if !isContainer {
		return errShape
	}
	if s.depth++; s.depth > maxDepth {
		return errTooDeep
	}
	for s.decoder.More() {
		if found == open {
			err = each()
		} else {
			err = s.skipMember(found)
		}
		if err != nil {
			return err
		}
	}
	s.depth--
	if _, err = s.decoder.Token(); err == nil && found != open {
		return errShape
	}
	return err
}

func (s *stream) skipMember(container json.Delim) error {
	if container == '{' {
		if _, err := s.decoder.Token(); err != nil {
			return err
		}
	}
	return s.skip()
}

func (s *stream) skip() error { return s.decoder.Decode(&discard{}) }

// decode reads the next value into target, as far as its types fit. flaw
// names the first field that did not.
func (s *stream) decode(target any) (flaw string, err error) {
	err = s.decoder.Decode(target)
	if mismatch := (*json.UnmarshalTypeError)(nil); errors.As(err, &mismatch) {
		field := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		if field == "" {
			field = "entry"
		}
		return "its " + field + " has the wrong type", nil
	}
	return "", err
}

func isSyntax(err error) bool {
	var syntax *json.SyntaxError
	return errors.As(err, &syntax) || errors.Is(err, errShape)
}

// explain rewords the decoder's errors, which quote the input.
func (s *stream) explain(err error) error {
	const again = `fetch it again with "tofu state pull" or "tofu show -json"`
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("it is truncated at line %d: %s", s.lines+1, again)
	case !isSyntax(err):
		return err
	case strings.Contains(err.Error(), "exceeded max depth"):
		return errTooDeep
	}
	var unread lineCounter
	_, _ = io.Copy(&unread, s.decoder.Buffered())
	return fmt.Errorf("it is damaged in the value that starts near line %d: %s", s.lines-unread+1, again)
}

type discard struct{}

func (*discard) UnmarshalJSON([]byte) error { return nil }

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
