package iampolicy

import (
	"slices"
	"strings"
	"unicode"
)

// pattern is text in which wildcards are told apart from a literal * or ?.
type pattern []rune

const (
	anyRun rune = -1 - iota
	anyOne
)

func literal(text string) pattern { return pattern(text) }

func wildcards(text string) pattern {
	p := pattern(text)
	for i, r := range p {
		switch r {
		case '*':
			p[i] = anyRun
		case '?':
			p[i] = anyOne
		}
	}
	return p
}

func (p pattern) isLiteral() bool {
	return !slices.Contains(p, anyRun) && !slices.Contains(p, anyOne)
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

// covers reports whether p matches everything that q does. It returns only to
// the latest star, so it takes at most len(p) * len(q) steps.
func (p pattern) covers(q pattern) bool {
	i, j, afterStar, resume := 0, 0, -1, 0
	for j < len(q) {
		switch {
		case i < len(p) && p[i] == anyRun:
			i++
			afterStar, resume = i, j
		case i < len(p) && (p[i] == q[j] || p[i] == anyOne && q[j] != anyRun):
			i, j = i+1, j+1
		case afterStar >= 0:
			resume++
			i, j = afterStar, resume
		default:
			return false
		}
	}
	return !slices.ContainsFunc(p[i:], func(r rune) bool { return r != anyRun })
}

// matches tests a value, which ends in a star if only its start is known.
func (p pattern) matches(value pattern) Truth {
	if p.covers(value) {
		return Yes
	}
	start := slices.Index(value, anyRun)
	if start < 0 {
		return No
	}
	for i, r := range value[:start] {
		switch {
		case i == len(p) || p[i] >= 0 && p[i] != r:
			return No
		case p[i] == anyRun:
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
