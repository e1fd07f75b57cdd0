package config

import (
	"slices"
	"strings"
)

// A Glob is a pattern in which * is any text, slashes and colons included, and
// ? is any one character. Letter case is ignored. The empty Glob matches anything.
type Glob string

// Matches reports whether g matches the whole of any of the texts.
func (g Glob) Matches(texts ...string) bool {
	if g == "" {
		return true
	}
	pattern := []rune(strings.ToLower(string(g)))
	return slices.ContainsFunc(texts, func(text string) bool { return match(pattern, []rune(strings.ToLower(text))) })
}

// match only ever returns to the latest star, so it cannot take exponential time.
func match(pattern, text []rune) bool {
	p, star, resume := 0, -1, 0
	for t := 0; t < len(text); {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, t
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == text[t]):
			p++
			t++
		case star >= 0:
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	return !slices.ContainsFunc(pattern[p:], func(r rune) bool { return r != '*' })
}
