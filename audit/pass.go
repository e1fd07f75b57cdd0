package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// pass is one check's view of one region.
type pass struct {
	*estate.Region
	audit *audit
	check *Check
	// unreadable names the clusters for which a needed call failed.
	unreadable []string
}

func (a *audit) newPass(region *estate.Region, check *Check) *pass {
	return &pass{Region: region, audit: a, check: check}
}

// hasInput lists the failed calls that the check depends on, and reports whether it can run.
func (p *pass) hasInput() bool {
	runs := true
	for i := range p.Failures {
		failure := &p.Failures[i]
		needed := slices.Contains(p.check.needs, failure.Call) || failure.Call == calls.Collect
		cluster := clusterOf(failure)
		switch {
		case !needed && !slices.Contains(p.check.reads, failure.Call):
		case failure.Resource == "":
			p.unknown(failure)
			runs = runs && !needed
		case cluster != "" && p.audit.wantsCluster(cluster):
			p.unknown(failure)
			if needed {
				p.unreadable = append(p.unreadable, cluster)
			}
		}
	}
	return runs
}

// clusterOf returns the cluster that a failed EKS call was about, or "".
func clusterOf(failure *snapshot.Failure) string {
	if !strings.HasPrefix(string(failure.Call), "eks:") {
		return ""
	}
	cluster, _, _ := strings.Cut(failure.Resource, "/")
	return cluster
}

// clusters returns those that are in scope, running, and were read in full.
func (p *pass) clusters() []*estate.Cluster {
	return sets.Filter(p.Clusters, func(c *estate.Cluster) bool {
		return c.Running() && p.audit.wantsCluster(c.Name) && !slices.Contains(p.unreadable, c.Name)
	})
}

func (p *pass) nodeGroups() []*estate.NodeGroup {
	return slices.Concat(sets.Map(p.clusters(), func(c *estate.Cluster) []*estate.NodeGroup { return c.NodeGroups })...)
}

// wantsVPC reports whether something that belongs to no cluster is in scope.
func (p *pass) wantsVPC(vpc string) bool {
	return len(p.audit.opts.Clusters) == 0 || sets.Overlap(p.ClustersIn(vpc), p.audit.opts.Clusters)
}

// unknown records that the check could not decide about these resources, or
// with none given, about any. A nil failure is no gap.
func (p *pass) unknown(failure *snapshot.Failure, resources ...string) {
	if failure != nil {
		p.audit.gaps.add(p.Account.ID, p.Name, failure, []string{p.check.Name}, resources)
	}
}

// postpone records that a resource is being changed, and so is not judged.
func (p *pass) postpone(resource string) {
	p.audit.postponed = append(p.audit.postponed, Postponed{p.Account.ID, p.Name, p.check.Name, resource})
}

// report files a finding. cause tells it apart from others of this check on
// the same resource, and goes into its id: it must never change its spelling.
func (p *pass) report(f Finding, cause ...string) { p.reportAs(f.Resource.ID, f, cause...) }

// reportAs is report with identity in the id, in place of a resource id that does not last.
func (p *pass) reportAs(identity string, f Finding, cause ...string) {
	p.attribute(&f)
	f.Check, f.Account, f.Region = p.check.Name, p.Account.ID, p.Name
	digest := sha256.Sum256([]byte(strings.Join(append([]string{f.Check, f.Account, f.Region, identity}, cause...), "\x00")))
	f.ID = hex.EncodeToString(digest[:8])
	f.Clusters, f.Affected = sets.Union(f.Clusters), sets.Union(f.Affected)
	f.Missing, f.Unexpected = sets.Union(f.Missing), sets.Union(f.Unexpected)
	f.Evidence, f.Fix.Commands = withoutRepeats(f.Evidence), withoutRepeats(f.Fix.Commands)
	p.audit.findings = append(p.audit.findings, f)
}

// reportOn files a finding about a node group.
func (p *pass) reportOn(g *estate.NodeGroup, f Finding, cause ...string) {
	f.Resource, f.Clusters = nodeGroupResource(g), []string{g.Cluster.Name}
	if g.Kind != estate.Managed {
		cause = append(cause, string(g.Kind)) // A pool and a managed group may both be called "default".
	}
	p.report(f, cause...)
}

func withoutRepeats(lines []string) []string {
	seen := map[string]bool{"": true}
	return sets.Filter(lines, func(line string) bool {
		first := !seen[line]
		seen[line] = true
		return first
	})
}
