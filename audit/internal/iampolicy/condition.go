package iampolicy

import (
	"slices"
	"strconv"
	"strings"
)

// The prefixes of operators on multivalued keys.
const (
	forAll = "forallvalues"
	forAny = "foranyvalue"
)

// condition is one key under one operator.
type condition struct {
	operator
	// written is the operator as the policy spells it.
	written string
	key     string
	values  []string
}

// operator is an operator's name taken apart, in lower case.
type operator struct {
	quantifier string
	// name is the positive form: "stringlike" for StringNotLike.
	name     string
	negated  bool
	ifExists bool
}

func newCondition(written, key string, values []string) condition {
	var op operator
	name := strings.ToLower(written)
	if quantifier, rest, found := strings.Cut(name, ":"); found && (quantifier == forAll || quantifier == forAny) {
		op.quantifier, name = quantifier, rest
	}
	name, op.ifExists = strings.CutSuffix(name, "ifexists")
	before, after, negated := strings.Cut(name, "not")
	op.name, op.negated = before+after, negated
	if op.name == "arnequals" { // It takes wildcards too.
		op.name = "arnlike"
	}
	return condition{op, written, key, values}
}

func (c condition) holds(value Value, listed operands) Truth {
	if c.operator == (operator{name: "null"}) {
		return c.holdsNull(value)
	}
	with, understood := comparisons[c.name]
	if !understood {
		return Maybe
	}
	passes := func(member pattern) Truth { return listed.match(with, member).notIf(c.negated) }
	switch value.kind {
	case absent:
		return c.whenAbsent()
	case foreign:
		if slices.ContainsFunc(c.values, func(text string) bool { return !isOwnNetwork(text) }) {
			return Maybe
		}
		return agree(c.whenAbsent(), TruthOf(c.negated))
	case single:
		result := passes(value.members[0])
		for _, possible := range value.members[1:] {
			result = agree(result, passes(possible))
		}
		return result
	case multiple:
		return c.holdsForList(value.members, passes)
	default:
		return Maybe
	}
}

func (c condition) holdsForList(members []pattern, passes func(pattern) Truth) Truth {
	switch c.quantifier {
	case forAll:
		return anyOf(members, func(member pattern) Truth { return passes(member).Not() }).Not()
	case forAny:
		return anyOf(members, passes)
	}
	// AWS does not define a plain operator on a multivalued key.
	return min(Maybe, anyOf(members, passes))
}

func (c condition) whenAbsent() Truth {
	switch {
	case c.quantifier == forAny && c.ifExists:
		return Maybe // The documented rules for the two contradict each other.
	case c.quantifier == forAny:
		return No
	}
	return TruthOf(c.quantifier == forAll || c.ifExists || c.negated)
}

func (c condition) holdsNull(value Value) Truth {
	return anyOf(c.values, func(text string) Truth {
		wantAbsent, err := strconv.ParseBool(text)
		if err != nil || value.kind == unknown || value.kind == foreign {
			return Maybe
		}
		return TruthOf(wantAbsent == (value.kind == absent))
	})
}
