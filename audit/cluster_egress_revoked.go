package audit

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/internal/netpath"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

var clusterEgressRevoked = &Check{
	Name:     "cluster-egress-revoked",
	Resource: "the cluster security group",
	Severity: "high if nodes that carry it have no way out on 443; medium if CloudFormation's node rules replaced it; else low",
	Summary:  "The cluster group has lost its allow-all egress",
	Doc: `CloudFormation revokes a group's allow-all egress when a stack adds any egress rule to it, as eksctl's
self-managed node groups do. A way out is an egress rule for 443, on any of a node's groups, to a range in the cluster's
address family, a prefix list or a VPC endpoint's group. AWS supports narrowing the rule on purpose, so that is low.`,
	needs: with(pathCalls, calls.DescribeVpcEndpoints),
	reads: []snapshot.Call{calls.ListFargateProfiles},
	run:   forEachCluster(checkClusterEgress),
}

// stackRule matches the descriptions that eksctl and AWS's node templates give their egress rules.
var stackRule = regexp.MustCompile(`(?i)allow (the cluster )?control plane to communicate with`)

func checkClusterEgress(p *pass, c *estate.Cluster) {
	group := p.Net.Group(c.Group)
	switch {
	case c.Group == "":
		p.unknown(c.NoGroup())
		return
	case group == nil:
		return
	case group.Unlisted:
		p.unknown(p.Net.Unlisted(c.Group), c.Group)
		return
	}
	allowAll := snapshot.Rule{Traffic: snapshot.NewTraffic("all", 0, 0), Range: netpath.Anywhere(c.IPv6)}
	if slices.ContainsFunc(group.Egress, func(rule snapshot.Rule) bool { return rule.Compare(allowAll) == 0 }) {
		return
	}
	f := Finding{
		Resource: p.groupResource(c.Group), Clusters: []string{c.Name}, Severity: Low, Affected: cutOff(p, c),
		Title:    fmt.Sprintf("The cluster group of %s has lost its allow-all egress", c.Name),
		Declared: fmt.Sprintf("EKS gave %s an egress rule for all traffic to %s.", p.label(c.Group), allowAll.Range),
		Actual:   "Its egress rules are: " + some(sets.Map(group.Egress, func(r snapshot.Rule) string { return r.Traffic.String() + " to " + p.label(r.Peer()) })) + ".",
		Impact:   "No node is cut off now. A node group added later with this group gets only the egress that is left.",
		Evidence: []string{p.who([]string{c.Group}, "RevokeSecurityGroupEgress")},
		Verify:   p.showRules(c.Group),
		Fix: Fix{Summary: "Restore the rule, unless it was narrowed on purpose.",
			Commands: []string{ruleCommand(p.Region, "authorize", "egress", c.Group, allowAll)}},
	}
	if i := slices.IndexFunc(group.Egress, func(r snapshot.Rule) bool { return stackRule.MatchString(r.Description) }); i >= 0 {
		f.Severity = Medium
		f.Impact = "The control plane can reach only that stack's nodes, and a managed node group added later will have no way out."
		f.Evidence = append(f.Evidence, fmt.Sprintf("CloudFormation's node rules replaced it: one is described %q.", group.Egress[i].Description))
		f.Fix.Summary = "Restore the rule, and stop passing the cluster group to node stacks as their control plane group, or the next stack revokes it again."
	}
	p.blameStack(&f)
	if len(f.Affected) > 0 {
		f.Severity = High
		f.Impact = fmt.Sprintf("There is no way out on 443 from %s, so no image can be pulled, no AWS API called, and new nodes fail to join.", list(f.Affected))
	}
	p.report(f)
}

// cutOff returns the node groups that carry the cluster group and have no way out.
func cutOff(p *pass, c *estate.Cluster) []string {
	trapped := func(host netpath.Host) bool {
		p.unknown(host.Doubt, c.Group)
		return slices.Contains(host.Groups, c.Group) && !hasWayOut(p, c, host)
	}
	names := groupIDs(sets.Filter(c.NodeGroups, func(g *estate.NodeGroup) bool { return slices.ContainsFunc(g.NodeHosts, trapped) }))
	if slices.ContainsFunc(c.FargateHosts, trapped) {
		names = append(names, c.Name+"/fargate")
	}
	return names
}

// hasWayOut gives a host the benefit of the doubt about a group or prefix list that was not read.
func hasWayOut(p *pass, c *estate.Cluster, host netpath.Host) bool {
	leadsOut := func(rule snapshot.Rule) bool {
		ranges, unread := p.Net.Ranges(rule)
		return rule.Overlaps(https) && (unread != nil ||
			slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Addr().Is6() == c.IPv6 }) ||
			slices.ContainsFunc(p.Endpoints, func(e snapshot.Endpoint) bool { return slices.Contains(e.Groups, rule.Group) }))
	}
	return slices.ContainsFunc(host.Groups, func(id string) bool {
		group := p.Net.Group(id)
		if group == nil || group.Unlisted {
			p.unknown(p.Net.Unlisted(id), c.Group)
			return true
		}
		return slices.ContainsFunc(group.Egress, leadsOut)
	})
}
