package plaintext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// WriteJSON writes indented JSON, and also escapes the characters that JSON
// allows raw but a terminal acts on.
func WriteJSON(w io.Writer, value any) error {
	var raw, safe bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	rest := raw.Bytes()
	for {
		i := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && Unsafe(r) })
		if i < 0 {
			break
		}
		r, size := utf8.DecodeRune(rest[i:])
		safe.Write(rest[:i])
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
		rest = rest[i+size:]
	}
	_, err := io.Copy(w, io.MultiReader(&safe, bytes.NewReader(rest)))
	return err
}
