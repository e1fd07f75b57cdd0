// Package audit turns a snapshot into findings, and answers questions about it.
// It does no I/O and reads no clock: the same snapshot gives the same report.
package audit

import (
	"fmt"
	"slices"
	"strings"

	"driftaudit/audit/internal/declared"
	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/sets"
	"driftaudit/internal/suggest"
)

// Options narrow or extend an audit.
type Options struct {
	// Clusters limits the audit to these clusters and their VPCs.
	Clusters []string
	Expect   []ExpectedPath
	// Version is the tool's version, for the report.
	Version string
}

// ExpectedPath is a path that must be open. From and To are ids or names, as for Reach.
type ExpectedPath struct {
	From, To string
	Traffic  snapshot.Traffic
}

// audit is one run over a snapshot.
type audit struct {
	snapshot *snapshot.Snapshot
	opts     Options
	regions  []*estate.Region
	checks   []*Check
	code     map[*estate.Region]*declared.Code

	findings  []Finding
	gaps      gapList
	postponed []Postponed
	traces    []snapshot.Trace
}

// Run audits a snapshot. It fails only if a cluster that opts names is known not to exist.
func Run(s *snapshot.Snapshot, opts Options) (*Report, error) {
	a := run(s, opts, checks)
	if err := a.checkClusters(); err != nil {
		return nil, err
	}
	return a.report(), nil
}

// Traces says which CloudTrail events would explain the findings in s.
func Traces(s *snapshot.Snapshot, opts Options) []snapshot.Trace {
	return run(s, opts, checks).traces
}

func run(s *snapshot.Snapshot, opts Options, all []*Check) *audit {
	if opts.Clusters = sets.Union(opts.Clusters); len(opts.Clusters) == 0 {
		opts.Clusters = sets.Union(s.Clusters)
	}
	a := &audit{snapshot: s, opts: opts}
	a.checks = sets.Filter(all, func(c *Check) bool { return c.enabled == nil || c.enabled(a) })
	for i := range s.Accounts {
		account := &s.Accounts[i]
		for _, failure := range account.Failures {
			a.gaps.add(account.ID, "", &failure, a.checkNames(), nil)
		}
		for r := range account.Regions {
			a.index(account, &account.Regions[r])
		}
	}
	for _, region := range a.regions {
		a.auditRegion(region)
	}
	for _, check := range a.checks {
		if check.runOnce != nil {
			a.guard("", "", []string{check.Name}, func() { check.runOnce(a, check) })
		}
	}
	return a
}

func (a *audit) index(account *snapshot.Account, region *snapshot.Region) {
	a.guard(account.ID, region.Name, a.checkNames(), func() { a.regions = append(a.regions, estate.New(a.snapshot, account, region)) })
}

// auditCall stands for the audit itself, in the gap that a panic leaves.
const auditCall snapshot.Call = "driftaudit:audit"

// guard turns a panic into a gap, so that one bug costs one answer and not the report.
func (a *audit) guard(account, region string, checks []string, step func()) {
	defer func() {
		if bug := recover(); bug != nil {
			a.gaps.add(account, region, &snapshot.Failure{Call: auditCall, Reason: fmt.Sprintf("a bug in driftaudit stopped the check: %v", bug)}, checks, nil)
		}
	}()
	step()
}

func (a *audit) auditRegion(region *estate.Region) {
	for _, check := range a.checks {
		a.guard(region.Account.ID, region.Name, []string{check.Name}, func() {
			if p := a.newPass(region, check); check.run != nil && p.hasInput() {
				check.run(p)
			}
		})
	}
	a.listUnclaimedFailures(region)
}

func (a *audit) checkNames() []string {
	return sets.Map(a.checks, func(c *Check) string { return c.Name })
}

func (a *audit) wantsCluster(name string) bool {
	return len(a.opts.Clusters) == 0 || slices.Contains(a.opts.Clusters, name)
}

// checkClusters keeps a misspelt cluster from passing for a clean one.
func (a *audit) checkClusters() error {
	var read, existing []string
	for _, region := range a.regions {
		read = append(read, clusterNames(region.Clusters)...)
		existing = append(existing, region.OtherClusters...)
	}
	for _, name := range sets.Without(a.opts.Clusters, read) {
		all := sets.Union(read, existing)
		switch {
		case slices.Contains(existing, name):
			return fmt.Errorf("cluster %q is not in this snapshot, which was limited to %s", name, list(a.snapshot.Clusters))
		case a.gaps.mayHideCluster(name):
		case len(all) == 0:
			return fmt.Errorf("there is no cluster %q, nor any other in scope: check --region and --profile, or try --all-regions", name)
		default:
			return fmt.Errorf("there is no cluster %q in scope (it has %s)%s", name, strings.Join(all, ", "), suggest.Hint(name, all))
		}
	}
	return nil
}

func (a *audit) report() *Report {
	s := a.snapshot
	slices.SortFunc(a.findings, CompareFindings)
	r := &Report{
		SchemaVersion: SchemaVersion,
		Run:           RunInfo{Version: a.opts.Version, Time: s.CapturedAt, Identity: s.Caller, Partition: s.Partition},
		Scope: Scope{Clusters: a.opts.Clusters, Checks: a.checkNames(), Postponed: a.postponed,
			Inputs: sets.Union(s.Declared.Sources, sets.Map(a.opts.Expect, ExpectedPath.input))},
		Findings:   slices.CompactFunc(append([]Finding{}, a.findings...), func(x, y Finding) bool { return x.ID == y.ID }),
		NotChecked: a.gaps.sorted(),
		Accepted:   []AcceptedGap{}, Suppressed: []Suppressed{}, Resolved: []Finding{}, Carried: []Finding{},
		Notes: sets.Union(s.Notes, a.idleStates()),
	}
	r.Complete = len(r.NotChecked) == 0
	r.Scope.Accounts = sets.Map(s.Accounts, func(account snapshot.Account) AccountScope {
		return AccountScope{account.ID, account.Name, sets.Map(account.Regions, func(r snapshot.Region) string { return r.Name })}
	})
	for _, region := range a.regions {
		a.count(&r.Examined, region)
		for _, c := range sets.Filter(region.Clusters, func(c *estate.Cluster) bool { return !c.Running() && a.wantsCluster(c.Name) }) {
			r.Notes = append(r.Notes, fmt.Sprintf("Cluster %s in %s %s is %s, so its network was not judged.", c.Name, region.Account.ID, region.Name, c.Status))
		}
	}
	return r
}

func (a *audit) count(n *Examined, region *estate.Region) {
	for _, c := range region.Clusters {
		if !a.wantsCluster(c.Name) {
			continue
		}
		n.Clusters, n.NodeGroups = n.Clusters+1, n.NodeGroups+len(c.NodeGroups)
		for _, g := range c.NodeGroups {
			n.Nodes += len(g.Nodes)
		}
	}
	n.Interfaces, n.Groups = n.Interfaces+len(region.Interfaces), n.Groups+len(region.Groups)
	n.VPNs, n.Keys = n.VPNs+len(region.Region.VPNs), n.Keys+len(region.Keys)
}
