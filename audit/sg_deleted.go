package audit

import (
	"fmt"
	"slices"
	"strings"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

var groupDeleted = &Check{
	Name:     "sg-deleted",
	Resource: "cluster or node group",
	Severity: "high; critical if EKS reports it as a health issue",
	Summary:  "A cluster, or a template in use, names a group that no longer exists",
	Doc: `Looks for each group of a cluster's settings, and of the templates that new nodes would launch from. In a VPC
that another account shares with us, absence from a listing is no proof, so the group is listed as not checked.`,
	needs: with(nodeGroupCalls, calls.DescribeSecurityGroups, calls.DescribeNetworkInterfaces, calls.DescribeVpcs),
	run:   forEachCluster(checkDeletedGroups),
}

// deletedAmong returns those of the groups that are known not to exist.
func deletedAmong(p *pass, c *estate.Cluster, groups []string) []string {
	if p.Shared(c.VPC) || p.FailedListing(calls.DescribeSecurityGroups) != nil {
		return nil
	}
	return p.Absent(groups)
}

func checkDeletedGroups(p *pass, c *estate.Cluster) {
	if f, found := deletedFinding(p, c, c.Name, c.PlaneGroups(), c.Issues); found {
		f.Resource, f.Clusters = clusterResource(c), []string{c.Name}
		f.Title = fmt.Sprintf("Cluster %s names deleted group %s", c.Name, list(f.Missing))
		f.Declared = fmt.Sprintf("%s, by the cluster's resourcesVpcConfig.", p.labels(c.PlaneGroups()))
		f.Impact = "EKS cannot create new interfaces for the control plane, so an upgrade or a repair fails."
		f.Fix.Summary = "Remove the group from the cluster's additional security groups. The cluster group itself cannot be replaced: ask AWS Support."
		if kept := sets.Without(c.AdditionalGroups, f.Missing); len(kept) > 0 && len(kept) < len(c.AdditionalGroups) {
			f.Fix.Commands = []string{p.aws("eks", "update-cluster-config", "--name", c.Name, "--resources-vpc-config", "securityGroupIds="+strings.Join(kept, ","))}
		}
		p.report(f)
	}
	for _, g := range c.NodeGroups {
		checkDeletedInTemplate(p, g)
	}
}

func checkDeletedInTemplate(p *pass, g *estate.NodeGroup) {
	p.unknown(g.Doubt, g.ID())
	named := sets.Union(sets.Map(g.Next, func(s *estate.Source) []string { return s.NamedGroups() })...)
	var issues []snapshot.Issue
	if g.Managed != nil {
		issues = g.Managed.Issues
	}
	// A deleted cluster group is one cause, and the cluster's finding.
	f, found := deletedFinding(p, g.Cluster, g.ID(), sets.Without(named, []string{g.Cluster.Group}), issues)
	if !found {
		return
	}
	f.Title = fmt.Sprintf("The template of %s names deleted group %s", g.ID(), list(f.Missing))
	f.Declared = fmt.Sprintf("%s, by %s.", p.labels(named), sourceNames(g.Next))
	f.Impact = "No new node can launch, so the group cannot scale out or replace a node."
	f.Fix.Summary = fmt.Sprintf("Replace or remove the group in %s, and point the node group at the result.", groupsAreSetIn(g))
	p.reportOn(g, f)
}

func deletedFinding(p *pass, c *estate.Cluster, resource string, named []string, issues []snapshot.Issue) (Finding, bool) {
	absent := p.Absent(named)
	if len(absent) == 0 {
		return Finding{}, false
	}
	f := Finding{Severity: High, Missing: absent, Attachment: p.attachment(named, sets.Without(named, absent)),
		Actual:   fmt.Sprintf("%s does not exist.", list(absent)),
		Verify:   p.aws(append([]string{"ec2", "describe-security-groups", "--group-ids"}, absent...)...),
		Evidence: []string{p.who(absent, "DeleteSecurityGroup")}}
	if i := slices.IndexFunc(issues, func(issue snapshot.Issue) bool { return issue.Code == "Ec2SecurityGroupNotFound" }); i >= 0 {
		f.Severity, f.Evidence = Critical, append(f.Evidence, fmt.Sprintf("EKS reports %s: %s", issues[i].Code, issues[i].Message))
	} else if p.Shared(c.VPC) {
		p.unknown(&snapshot.Failure{Call: calls.DescribeSecurityGroups, Resource: absent[0],
			Reason: "the group is not listed, but its VPC is shared with this account, so it may belong to the VPC's owner"}, resource)
		return Finding{}, false
	}
	return f, true
}
