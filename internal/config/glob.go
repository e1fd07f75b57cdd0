package config

import (
	"slices"
	"strings"

	"driftaudit/internal/wildcard"
)

// A Glob is a pattern in which * is any text, slashes and colons included, and
// ? is any one character. Letter case is ignored. The empty Glob matches anything.
type Glob string

// Matches reports whether g matches the whole of any of the texts.
func (g Glob) Matches(texts ...string) bool {
	if g == "" {
		return true
	}
	pattern := wildcard.Compile(strings.ToLower(string(g)))
	return slices.ContainsFunc(texts, func(text string) bool { return wildcard.Covers(pattern, []rune(strings.ToLower(text))) })
}
