package audit

import (
	"fmt"
	"strings"

	"driftaudit/audit/snapshot"
	"driftaudit/internal/sets"
)

var expectedPathBlocked = &Check{
	Name:     "expected-path-blocked",
	Resource: "the path's source",
	Severity: "high",
	Summary:  "A path that the config file says must be open is closed",
	Doc: `Each entry under expect is evaluated as by "driftaudit reach", network ACLs included, in every region that has both
of its ends. An entry whose ends are found nowhere is listed as not checked.`,
	enabled: func(a *audit) bool { return len(a.opts.Expect) > 0 },
	runOnce: checkExpectedPaths,
}

func (e ExpectedPath) input() string {
	return fmt.Sprintf("expect %s -> %s %s", e.From, e.To, e.Traffic)
}

func checkExpectedPaths(a *audit, check *Check) {
	for _, r := range a.regions {
		// A listing that failed may hold an end, in a region that otherwise seems to have none.
		a.newPass(r, &Check{Name: check.Name, reads: listingCalls}).hasInput()
	}
	for _, expected := range a.opts.Expect {
		found, err := findEnds(a.snapshot, a.regions, expected.From, expected.To)
		if err != nil {
			reason := strings.Join(strings.Fields(err.Error()), " ")
			a.gaps.add("", "", &snapshot.Failure{Call: "config:expect", Resource: expected.input(), Reason: reason}, []string{check.Name}, nil)
		}
		for _, e := range found {
			checkExpectedPath(a.newPass(e.from.Region, check), expected, e)
		}
	}
}

func checkExpectedPath(p *pass, expected ExpectedPath, e ends) {
	v := evaluate(e, expected.Traffic)
	if e.from.Instance != nil || e.from.Interface != nil {
		v.From.ID, v.From.Name = expected.From, e.from.ID // The name outlives the instance.
	}
	if v.Answer == Unknown {
		p.unknown(v.doubt, v.From.ID)
	}
	if v.Answer != Blocked || !p.wantsVPC(e.from.VPC) && !p.wantsVPC(e.to.VPC) {
		return
	}
	refusals := sets.Filter(v.Routes[0].Steps, func(s Step) bool { return s.Answer == Blocked })
	p.report(Finding{
		Resource: v.From, Clusters: p.ClustersIn(e.from.VPC), Severity: High, Input: expected.input(), Affected: []string{e.from.ID, e.to.ID},
		Title:    fmt.Sprintf("%s cannot reach %s on %s", expected.From, expected.To, expected.Traffic),
		Declared: fmt.Sprintf("The config file expects %s to reach %s on %s.", expected.From, expected.To, expected.Traffic),
		Actual:   strings.Join(sets.Map(refusals, func(s Step) string { return fmt.Sprintf("Blocked at %s: %s.", s.Name, s.Reason) }), " "),
		Impact:   "Connections on this path time out.",
		Evidence: append(v.Notes, p.who(sets.Map(refusals, func(s Step) string { return s.By }), ruleRemovals...)),
		Verify:   p.showRules(v.groups...),
		Fix:      Fix{Summary: "Open the path or, if it is no longer needed, take it out of the config file.", Commands: v.Commands},
	}, expected.To, expected.Traffic.Protocol, fmt.Sprint(expected.Traffic.From))
}
