package iampolicy

// Truth is a three-valued answer. Its order makes min "and", and max "or".
type Truth int

// The three answers.
const (
	No Truth = iota
	Maybe
	Yes
)

// TruthOf returns Yes or No.
func TruthOf(b bool) Truth {
	if b {
		return Yes
	}
	return No
}

// Not swaps Yes and No.
func (t Truth) Not() Truth { return Yes - t }

func (t Truth) notIf(negated bool) Truth {
	if negated {
		return t.Not()
	}
	return t
}

// agree returns the answer that two possibilities share, or else Maybe.
func agree(a, b Truth) Truth {
	if a == b {
		return a
	}
	return Maybe
}

func anyOf[T any](list []T, test func(T) Truth) Truth {
	result := No
	for _, x := range list {
		result = max(result, test(x))
	}
	return result
}
