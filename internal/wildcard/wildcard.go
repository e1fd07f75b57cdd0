// Package wildcard matches patterns in which * is any text and ? any one character.
package wildcard

import "slices"

// The wildcards are not characters, so that a pattern can hold a literal * or ? too.
const (
	AnyRun rune = -1 - iota
	AnyOne
)

// Compile turns each * and ? in text into a wildcard.
func Compile(text string) []rune {
	p := []rune(text)
	for i, r := range p {
		switch r {
		case '*':
			p[i] = AnyRun
		case '?':
			p[i] = AnyOne
		}
	}
	return p
}

// Covers reports whether p matches everything that q does. It returns only to
// the latest star, so it takes at most len(p) * len(q) steps.
func Covers(p, q []rune) bool {
	i, j, afterStar, resume := 0, 0, -1, 0
	for j < len(q) {
		switch {
		case i < len(p) && p[i] == AnyRun:
			i++
			afterStar, resume = i, j
		case i < len(p) && (p[i] == q[j] || p[i] == AnyOne && q[j] != AnyRun):
			i, j = i+1, j+1
		case afterStar >= 0:
			resume++
			i, j = afterStar, resume
		default:
			return false
		}
	}
	return !slices.ContainsFunc(p[i:], func(r rune) bool { return r != AnyRun })
}
