package iampolicy

import (
	"slices"
	"strings"
	"unicode"

	"driftaudit/internal/wildcard"
)

// pattern is text in which wildcards are told apart from a literal * or ?.
type pattern []rune

func literal(text string) pattern { return pattern(text) }

func wildcards(text string) pattern { return wildcard.Compile(text) }

func (p pattern) isLiteral() bool {
	return !slices.Contains(p, wildcard.AnyRun) && !slices.Contains(p, wildcard.AnyOne)
}

func (p pattern) lower() pattern {
	lowered := slices.Clone(p)
	for i, r := range p {
		if r >= 0 {
			lowered[i] = unicode.ToLower(r)
		}
	}
	return lowered
}

func (p pattern) covers(q pattern) bool { return wildcard.Covers(p, q) }

// matches tests a value, which ends in a star if only its start is known.
func (p pattern) matches(value pattern) Truth {
	if p.covers(value) {
		return Yes
	}
	start := slices.Index(value, wildcard.AnyRun)
	if start < 0 {
		return No
	}
	for i, r := range value[:start] {
		switch {
		case i == len(p) || p[i] >= 0 && p[i] != r:
			return No
		case p[i] == wildcard.AnyRun:
			return Maybe
		}
	}
	return Maybe
}

// arnParts splits p at its first five colons.
func (p pattern) arnParts() []pattern {
	var parts []pattern
	for len(parts) < arnLength-1 {
		colon := slices.Index(p, ':')
		if colon < 0 {
			break
		}
		parts, p = append(parts, p[:colon]), p[colon+1:]
	}
	return append(parts, p)
}

// expand compiles text and fills in its ${...} variables, whose values are
// never wildcards. The answer says whether they all have a value.
func expand(text string, compile func(string) pattern, context Context) (pattern, Truth) {
	var p pattern
	resolved := Yes
	for {
		before, rest, opened := strings.Cut(text, "${")
		variable, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return append(p, compile(text)...), resolved
		}
		value, known := resolve(variable, context)
		p = append(append(p, compile(before)...), value...)
		text, resolved = after, min(resolved, known)
	}
}

// resolve reads what stands between the braces: KEY, or KEY, 'DEFAULT'.
func resolve(variable string, context Context) (pattern, Truth) {
	key, fallback, hasFallback := strings.Cut(variable, ",")
	key = strings.TrimSpace(key)
	if key == "*" || key == "?" || key == "$" {
		return literal(key), Yes
	}
	switch value := context(strings.ToLower(key)); {
	case value.kind == single && len(value.members) == 1 && value.members[0].isLiteral():
		return value.members[0], Yes
	case value.kind != absent:
		return nil, Maybe
	case hasFallback:
		return literal(strings.Trim(strings.TrimSpace(fallback), "'")), Yes
	}
	return nil, No
}
