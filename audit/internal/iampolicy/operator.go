package iampolicy

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"driftaudit/internal/wildcard"
)

const arnLength = 6

// comparison tests one value of a request against one operand of a policy.
type comparison struct {
	compile func(text string) pattern
	test    func(operand, value pattern) Truth
}

var stringLike = comparison{wildcards, pattern.matches}

// comparisons holds the operators by their positive name, in lower case.
var comparisons = func() map[string]comparison {
	ignoringCase := comparison{literal, func(operand, value pattern) Truth { return operand.lower().matches(value.lower()) }}
	all := map[string]comparison{
		"stringequals":           {literal, pattern.matches},
		"stringequalsignorecase": ignoringCase,
		"stringlike":             stringLike,
		"arnlike":                {wildcards, matchARN},
		"bool":                   ignoringCase,
		"binaryequals":           {literal, pattern.matches},
		"ipaddress":              parsed(inRange),
	}
	for name, signs := range map[string][]int{
		"equals": {0}, "lessthan": {-1}, "lessthanequals": {-1, 0}, "greaterthan": {1}, "greaterthanequals": {0, 1},
	} {
		all["numeric"+name] = ordered(parseNumber, signs)
		all["date"+name] = ordered(parseDate, signs)
	}
	return all
}()

// matchARN compares part by part, so that a wildcard stays within its part.
func matchARN(operand, value pattern) Truth {
	want, got := operand.arnParts(), value.arnParts()
	if len(want) < arnLength || len(got) < arnLength {
		// AWS does not say whether a partial ARN is matched as plain text.
		if slices.Equal(operand, pattern{wildcard.AnyRun}) && len(got) == arnLength {
			return Yes
		}
		return min(Maybe, operand.matches(value))
	}
	result := Yes
	for i := range want {
		result = min(result, want[i].matches(got[i]))
	}
	return result
}

// parsed makes a comparison of a test that needs the whole value.
func parsed(test func(operand, value string) Truth) comparison {
	return comparison{literal, func(operand, value pattern) Truth {
		if !value.isLiteral() {
			return Maybe
		}
		return test(string(operand), string(value))
	}}
}

// ordered holds when comparing the value with the operand gives one of signs.
func ordered(parse func(string) (float64, bool), signs []int) comparison {
	return parsed(func(operand, value string) Truth {
		limit, limitOK := parse(operand)
		actual, actualOK := parse(value)
		if !limitOK || !actualOK {
			return Maybe
		}
		return TruthOf(slices.Contains(signs, cmp.Compare(actual, limit)))
	})
}

func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil
}

// parseDate returns seconds since 1970, which is also one way to write a date.
func parseDate(text string) (float64, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return float64(t.Unix()), true
		}
	}
	return parseNumber(text)
}

func inRange(operand, value string) Truth {
	addresses, ok := parseRange(operand)
	address, err := netip.ParseAddr(value)
	if !ok || err != nil {
		return Maybe
	}
	return TruthOf(addresses.Contains(address))
}

func parseRange(text string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	addresses, err := netip.ParsePrefix(text)
	return addresses, err == nil
}

// isOwnNetwork reports whether text names one VPC, endpoint or public range,
// as opposed to something broad enough to include a host inside AWS.
func isOwnNetwork(text string) bool {
	const widestOwnRange = 16
	if addresses, ok := parseRange(text); ok {
		return addresses.Bits() >= widestOwnRange && !addresses.Addr().IsPrivate()
	}
	return strings.HasPrefix(text, "vpc") && wildcards(text).isLiteral()
}
