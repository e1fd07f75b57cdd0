package triage

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"driftaudit/audit"
	"driftaudit/internal/config"
)

const (
	account = "111122223333"
	region  = "eu-west-1"
	check   = "ebs-key-access"
)

var (
	lastDay = time.Date(2027, 1, 31, 0, 0, 0, 0, time.UTC)
	denied  = audit.Gap{Account: account, Region: region, Checks: []string{check}, Call: "kms:GetKeyPolicy", Resource: "arn:aws:kms:eu-west-1:999988887777:key/k"}
)

// run returns a fresh report with one finding of the given severity, or none for zero.
func run(severity audit.Severity, gaps ...audit.Gap) *audit.Report {
	r := &audit.Report{Complete: len(gaps) == 0, NotChecked: gaps, Scope: audit.Scope{
		Accounts: []audit.AccountScope{{ID: account, Regions: []string{region}}}, Checks: []string{check},
	}}
	if severity != 0 {
		r.Findings = []audit.Finding{{
			ID: "f1", Check: check, Severity: severity, Account: account, Region: region,
			Resource: audit.Resource{ID: "k", Name: "alias/nodes", ARN: "arn:aws:kms:eu-west-1:111122223333:key/k"},
		}}
	}
	return r
}

func outcome(r *audit.Report) string {
	var words []string
	for _, f := range r.Findings {
		words = append(words, string(f.Status))
	}
	return strings.TrimSpace(strings.Join(words, " ") + strings.Repeat(" resolved", len(r.Resolved)) +
		strings.Repeat(" carried", len(r.Carried)) + strings.Repeat(" suppressed", len(r.Suppressed)))
}

func TestNightAfterNight(t *testing.T) {
	elsewhere := run(0)
	elsewhere.Scope.Accounts[0].Regions = []string{"us-east-1"}
	silence := &config.Config{Suppress: []config.Suppression{{ID: "f1", Reason: "soon", Until: lastDay.AddDate(0, 0, 2)}}}
	tolerate := &config.Config{Accept: []config.Acceptance{{Call: "kms:*", Reason: "theirs"}}}
	for name, c := range map[string]struct {
		cfg    *config.Config
		nights []*audit.Report
		want   []string
	}{
		"mended, then back": {nil, []*audit.Report{run(audit.High), run(audit.High), run(0), run(0), run(audit.High)}, []string{"new", "known", "resolved", "", "new"}},
		"unreadable twice":  {nil, []*audit.Report{run(audit.High), run(0, denied), run(0, denied), run(audit.High)}, []string{"new", "carried", "carried", "known"}},
		"out of scope":      {nil, []*audit.Report{run(audit.High), elsewhere, run(0)}, []string{"new", "carried", "resolved"}},
		"accepted gap":      {tolerate, []*audit.Report{run(audit.High), run(0, denied)}, []string{"new", "carried"}},
		"milder, worse":     {nil, []*audit.Report{run(audit.Critical), run(audit.High), run(audit.Critical)}, []string{"new", "known", "new"}},
		"milder while blind": {nil, []*audit.Report{run(audit.Critical), run(audit.High, denied), run(audit.High, denied), run(audit.Critical)},
			[]string{"new", "known carried", "known carried", "known"}},
		"suppression ends": {silence, []*audit.Report{run(audit.High), run(audit.High), run(audit.High), run(audit.High), run(audit.High)},
			[]string{"suppressed", "suppressed", "suppressed", "new", "known"}},
	} {
		baseline := &audit.Report{}
		var got []string
		for i, r := range c.nights {
			Apply(r, c.cfg, baseline, lastDay.AddDate(0, 0, i).Add(24*time.Hour-time.Second))
			got, baseline = append(got, outcome(r)), r
			if failing := Failing(r, audit.Medium); failing != (outcome(r) == "new") || !r.Run.Baseline {
				t.Errorf("%s, night %d: failing is %v for %q", name, i, failing, outcome(r))
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestSuppressingAKnownFindingDoesNotResolveIt(t *testing.T) {
	r := run(audit.High)
	Apply(r, &config.Config{Suppress: []config.Suppression{{ID: "f1", Reason: "soon", Until: lastDay}}}, run(audit.High), lastDay)
	if outcome(r) != "suppressed" || r.Suppressed[0].Reason != "soon" || r.Suppressed[0].Until != "2027-01-31" {
		t.Errorf("got %q, %+v", outcome(r), r.Suppressed)
	}
}

func TestSuppressionsAndTheirWarnings(t *testing.T) {
	for entry, want := range map[config.Suppression]string{
		{Check: check, Resource: "k"}:                          "",
		{Check: "ebs-*", Resource: "alias/nodes"}:              "",
		{Check: "*", Resource: "arn:*/k", Account: account}:    "",
		{Check: check, Resource: "*", Region: "us-*"}:          "matches nothing in this run",
		{Check: check, Resource: "nodes"}:                      "matches nothing in this run",
		{Check: "ebs-key-acess", Resource: "*"}:                `no check named "ebs-key-acess" ran`,
		{ID: "f1", Until: lastDay.AddDate(0, 0, -1), Line: 12}: "config c.yaml: line 12: this suppress entry expired after 2027-01-30",
	} {
		r := run(audit.High)
		warnings := Apply(r, &config.Config{Path: "c.yaml", Suppress: []config.Suppression{entry}}, nil, lastDay)
		applies := want == ""
		if (len(r.Suppressed) == 1) != applies || (len(warnings) == 0) != applies || !strings.Contains(fmt.Sprint(warnings), want) {
			t.Errorf("%+v: got %q with %q, want %q", entry, outcome(r), warnings, want)
		}
	}
}

func TestAcceptedGaps(t *testing.T) {
	cfg := &config.Config{Accept: []config.Acceptance{{Call: "kms:*", Resource: "arn:aws:kms:*:999988887777:*", Reason: "theirs"}}}
	ours := denied
	ours.Resource = "arn:aws:kms:eu-west-1:111122223333:key/k"
	for _, c := range []struct {
		r                  *audit.Report
		complete           bool
		accepted, warnings int
	}{{run(0, denied), true, 1, 0}, {run(0, denied, ours), false, 1, 0}, {run(0, ours), false, 0, 1}} {
		warnings := Apply(c.r, cfg, nil, lastDay)
		if c.r.Complete != c.complete || len(c.r.Accepted) != c.accepted || len(warnings) != c.warnings {
			t.Errorf("got %+v with warnings %q", c.r, warnings)
		}
	}
}

func TestThreshold(t *testing.T) {
	for threshold, want := range map[audit.Severity]bool{0: false, audit.Low: true, audit.High: true, audit.Critical: false} {
		if got := Failing(run(audit.High), threshold); got != want {
			t.Errorf("threshold %v: got %v", threshold, got)
		}
	}
}
