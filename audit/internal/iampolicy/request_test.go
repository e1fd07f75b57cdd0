package iampolicy

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var sampleValues = map[string]Value{
	"text": Is("Blue"), "star": Is("*"), "flag": Is("true"), "number": Is("10"), "account": Is("111122223333"),
	"date": Is("2026-03-01T00:00:00Z"), "address": Is("192.0.2.7"), "arn": Is("arn:aws:iam::111122223333:role/team/app"),
	"list": List("a", "b"), "empty": List(), "none": Absent(), "origin": Foreign(),
	"volume": StartsWith("vol-"), "source": StartsWith("vol-", "snap-"),
}

func sampleContext(key string) Value { return sampleValues[key] }

func match(t *testing.T, text string) Match {
	t.Helper()
	return mustParse(t, text).Statements[0].Match(Request{"kms:Decrypt", keyARN, sampleContext})
}

func TestConditions(t *testing.T) {
	for _, tc := range []struct {
		operator, key, values string
		want                  Truth
	}{
		{"StringEquals", "TEXT", `['Red','Blue']`, Yes},
		{"StringEquals", "text", `'blue'`, No},
		{"StringEquals", "text", `'B*'`, No},
		{"StringNotEquals", "text", `['Red','Blue']`, No},
		{"StringNotEqualsIgnoreCase", "text", `'BLUE'`, No},
		{"StringLike", "text", `'B?u*'`, Yes},
		{"StringNotLike", "text", `'R*'`, Yes},
		{"StringEqualsIfExists", "text", `'Red'`, No},
		{"Bool", "flag", `'True'`, Yes},
		{"Bool", "flag", `false`, No},
		{"BinaryEquals", "text", `'Blue'`, Yes},
		{"NumericLessThan", "number", `9`, No},
		{"NumericGreaterThanEquals", "number", `'10.0'`, Yes},
		{"NumericNotEquals", "number", `10`, No},
		{"NumericEquals", "number", `'ten'`, Maybe},
		{"DateLessThan", "date", `'2026-03-02'`, Yes},
		{"DateGreaterThan", "date", `1900000000`, No},
		{"IpAddress", "address", `'192.0.2.0/24'`, Yes},
		{"NotIpAddress", "address", `'192.0.2.7'`, No},
		{"ArnEquals", "arn", `'arn:aws:iam::*:role/*/app'`, Yes},
		{"ArnNotEquals", "arn", `'arn:aws:iam::*:role/app'`, Yes},
		{"ArnLike", "arn", `'*'`, Yes},
		{"ArnLike", "arn", `'arn:*app'`, Maybe},
		{"ArnLike", "arn", `'arn:*other'`, No},
		{"StringSounds", "text", `'Blue'`, Maybe},

		{"StringEquals", "none", `'x'`, No},
		{"StringNotEquals", "none", `'x'`, Yes},
		{"BoolIfExists", "none", `false`, Yes},
		{"ForAllValues:StringEquals", "empty", `'x'`, Yes},
		{"ForAnyValue:StringNotEquals", "none", `'x'`, No},
		{"ForAnyValue:StringEqualsIfExists", "none", `'x'`, Maybe},
		{"Null", "none", `true`, Yes},
		{"Null", "volume", `true`, No},

		{"ForAllValues:StringEquals", "list", `['a','b','c']`, Yes},
		{"ForAllValues:StringEquals", "list", `'a'`, No},
		{"ForAllValues:StringNotEquals", "list", `'a'`, No},
		{"ForAnyValue:StringNotEquals", "list", `'a'`, Yes},
		{"ForAnyValue:StringLike", "text", `'B*'`, Yes},
		{"StringEquals", "list", `'a'`, Maybe},
		{"StringEquals", "list", `'c'`, No},

		{"StringEquals", "unheard", `'x'`, Maybe},
		{"StringNotEqualsIfExists", "unheard", `'x'`, Maybe},
		{"Null", "unheard", `true`, Maybe},
		{"StringLike", "volume", `'vol-*'`, Yes},
		{"StringLike", "volume", `'v*'`, Yes},
		{"StringLike", "volume", `'vol-?'`, Maybe},
		{"StringLike", "volume", `'*1'`, Maybe},
		{"StringLike", "volume", `'snap-*'`, No},
		{"StringEquals", "volume", `'vol-1'`, Maybe},
		{"StringEquals", "volume", `'vol'`, No},
		{"StringLike", "source", `'vol-*'`, Maybe},
		{"StringLike", "source", `['vol-*','snap-*']`, Yes},
		{"NotIpAddress", "origin", `'203.0.113.0/24'`, Yes},
		{"NotIpAddress", "origin", `'10.0.0.0/16'`, Maybe},
		{"IpAddress", "origin", `'0.0.0.0/0'`, Maybe},
		{"StringEquals", "origin", `'vpce-1'`, No},
		{"StringEqualsIfExists", "origin", `'vpce-1'`, Maybe},

		{"ArnLike", "arn", `'arn:aws:iam::${Account}:role/*'`, Yes},
		{"StringLike", "text", `'${star}'`, No},
		{"StringLike", "text", `'${*}'`, No},
		{"StringLike", "star", `'${*}'`, Yes},
		{"StringLike", "text", `'*${none}'`, No},
		{"StringNotEquals", "text", `'${none}'`, Yes},
		{"StringEquals", "text", "'${none, `Blue`}'", Yes},
		{"StringEquals", "text", "'${unheard, `Blue`}'", Maybe},
		{"StringEquals", "text", `['${unheard}','Blue']`, Yes},
	} {
		statement := fmt.Sprintf(`{'Effect':'Allow','Action':'*','Resource':'*','Condition':{'%s':{'%s':%s}}}`, tc.operator, tc.key, tc.values)
		if got := match(t, document(statement)).Truth; got != tc.want {
			t.Errorf("%s %s %s: got %d, want %d", tc.key, tc.operator, tc.values, got, tc.want)
		}
	}
}

func TestMatchNamesTheObstacle(t *testing.T) {
	for elements, want := range map[string]Match{
		`'Action':'KMS:de*','Resource':'arn:aws:kms:*'`:            {Yes, ""},
		`'NotAction':'iam:*','NotResource':'arn:*/k2'`:             {Yes, ""},
		`'Action':'*','Resource':'arn:aws:kms:*:${account}:*'`:     {Yes, ""},
		`'Action':'kms:Encrypt','Resource':'*'`:                    {No, ""},
		`'NotAction':'kms:*','Resource':'*'`:                       {No, ""},
		`'Action':'*'`:                                             {No, "its missing Resource"},
		`'Action':'*','Resource':'arn:aws:kms:*:*:alias/*'`:        {No, "its Resource"},
		`'Action':'*','Resource':'arn:aws:kms:*:${unheard}:*'`:     {Maybe, "its Resource"},
		`'Action':'*','Resource':'*','Condition':{'Bool':{'a':1}}`: {Maybe, "its condition on a"},

		`'Action':'*','Resource':'*','Condition':{'Bool':{'a':true,'flag':false}}`: {No, "its condition on flag"},
	} {
		if got := match(t, document(`{'Effect':'Allow',`+elements+`}`)); got != want {
			t.Errorf("%s: got %v, want %v", elements, got, want)
		}
	}
}

func TestOldPoliciesHaveNoVariables(t *testing.T) {
	text := document(`{'Effect':'Allow','Action':'*','Resource':'arn:aws:kms:*:${account}:*'}`)
	if got := match(t, strings.Replace(text, "2012", "2008", 1)).Truth; got != No {
		t.Errorf("got %d, want No", got)
	}
}

func TestWildcardsAgreeWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(alphabet string) string {
		letters := make([]byte, random.IntN(7))
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(letters)
	}
	for range 5000 {
		glob, text := word("ab*?"), word("ab*")
		want := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(glob) + "$").MatchString(text)
		if got := wildcards(glob).covers(literal(text)); got != want {
			t.Fatalf("%q on %q: got %t", glob, text, got)
		}
		prefix := text[:random.IntN(len(text)+1)]
		if guess := wildcards(glob).matches(StartsWith(prefix).members[0]); guess == TruthOf(!want) {
			t.Fatalf("%q on %q is %t, but the prefix %q says otherwise", glob, text, want, prefix)
		}
	}
}

func TestManyStarsDoNotBacktrack(t *testing.T) {
	if wildcards(strings.Repeat("*a", 500) + "b").covers(literal(strings.Repeat("a", 2000))) {
		t.Error("matched a text with no b")
	}
}
