package iampolicy

import (
	"slices"
	"strings"

	"driftaudit/internal/sets"
	"driftaudit/internal/wildcard"
)

// Request is a call to be authorized.
type Request struct {
	Action, Resource string
	Context          Context
}

// Context returns the value of a condition key, whose name is in lower case.
type Context func(key string) Value

// Value is what is known of a condition key. The zero Value is nothing at all.
type Value struct {
	kind valueKind
	// members are the values of a multivalued key, or the shapes that a single one may have.
	members []pattern
}

type valueKind int

const (
	unknown valueKind = iota
	absent
	single
	multiple
	foreign
)

// Absent is the value of a key that the request is known to lack.
func Absent() Value { return Value{kind: absent} }

// Is is the value of a single-valued key.
func Is(text string) Value { return Value{single, []pattern{literal(text)}} }

// List is the value of a multivalued key, which is absent when empty.
func List(texts ...string) Value {
	if len(texts) == 0 {
		return Absent()
	}
	return Value{multiple, sets.Map(texts, literal)}
}

// StartsWith is a single value, known only to have one of these prefixes.
func StartsWith(prefix string, others ...string) Value {
	open := func(text string) pattern { return append(literal(text), wildcard.AnyRun) }
	return Value{single, append(sets.Map(others, open), open(prefix))}
}

// Foreign is a network origin that is either absent or inside AWS, and so is
// not among the networks and public addresses that a policy lists.
func Foreign() Value { return Value{kind: foreign} }

// Match is how a statement, its principals aside, relates to a request.
type Match struct {
	Truth Truth
	// Obstacle is the part that is not met, or that cannot be decided, as in
	// "its condition on kms:ViaService". It is empty for a full match, and for
	// a statement about other actions.
	Obstacle string
}

// Match tests the statement's actions, resources and conditions.
func (s *Statement) Match(r Request) Match {
	action := literal(r.Action).lower()
	listed := slices.ContainsFunc(s.actions.Values, func(text string) bool { return wildcards(text).lower().covers(action) })
	if listed == s.actions.Not {
		return Match{Truth: No}
	}
	if len(s.resources.Values) == 0 {
		return Match{No, "its missing Resource"}
	}
	match := Match{Truth: Yes}
	require := func(t Truth, obstacle string) {
		if t < match.Truth {
			match = Match{t, obstacle}
		}
	}
	require(s.operands(s.resources.Values, r.Context).match(stringLike, literal(r.Resource)).notIf(s.resources.Not), "its Resource")
	for _, c := range s.conditions {
		require(c.holds(r.Context(strings.ToLower(c.key)), s.operands(c.values, r.Context)), "its condition on "+c.key)
	}
	return match
}

// Tests reports whether one of the statement's conditions is on key.
func (s *Statement) Tests(key string) bool {
	return slices.ContainsFunc(s.conditions, func(c condition) bool { return strings.EqualFold(c.key, key) })
}

// operands are the values that a statement lists for a resource or a condition key.
type operands struct {
	texts []string
	// context is nil in a policy that is too old for variables.
	context Context
}

func (s *Statement) operands(texts []string, context Context) operands {
	if !s.variables {
		context = nil
	}
	return operands{texts, context}
}

// match reports whether any operand matches value. One whose variable has no
// value matches nothing.
func (o operands) match(with comparison, value pattern) Truth {
	return anyOf(o.texts, func(text string) Truth {
		if o.context == nil {
			return with.test(with.compile(text), value)
		}
		operand, resolved := expand(text, with.compile, o.context)
		if resolved != Yes {
			return resolved
		}
		return with.test(operand, value)
	})
}
