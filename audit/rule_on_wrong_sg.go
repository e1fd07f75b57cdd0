package audit

import (
	"fmt"
	"net/netip"
	"slices"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/internal/netpath"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

var ruleOnWrongGroup = &Check{
	Name:     "rule-on-wrong-sg",
	Resource: "the security group that holds the rule",
	Severity: "medium; low if the rule includes 443 and the peer is a range or a VPN's group",
	Summary:  "A group that only the control plane carries was mistaken for the nodes' group",
	Doc: `Either that group opens ports other than 443 to a peer outside the cluster that the nodes refuse, or a group on
an interface outside the cluster trusts it and refuses the nodes. A cluster's additional groups never reach its nodes;
with terraform-aws-eks, neither does the cluster group.`,
	needs: with(pathCalls, calls.ListFargateProfiles),
	run:   checkMisplacedRules,
}

// planeGroup is a group that only control planes carry, and the nodes that it may be mistaken for.
type planeGroup struct {
	*snapshot.Group
	clusters []*estate.Cluster
	groups   []*estate.NodeGroup
	nodes    []netpath.Host
	// inside holds the groups that belong to these clusters.
	inside []string
}

func checkMisplacedRules(p *pass) {
	trusts := trustsByPeer(p.Region)
	for _, id := range sets.Union(sets.Map(p.clusters(), (*estate.Cluster).PlaneGroups)...) {
		if g := findPlaneGroup(p, id); g != nil {
			checkRulesOnPlane(p, g)
			for _, t := range trusts[id] {
				checkTrustInPlane(p, g, t)
			}
		}
	}
}

func findPlaneGroup(p *pass, id string) *planeGroup {
	g := &planeGroup{Group: p.Net.Group(id)}
	if g.Group == nil || slices.ContainsFunc(p.Carriers(id), func(eni *snapshot.Interface) bool { return estate.RoleOf(eni) != estate.ControlPlane }) {
		return nil
	}
	for _, c := range p.Clusters {
		if !slices.Contains(c.PlaneGroups(), id) {
			continue
		}
		// Fargate pods, and Auto Mode nodes yet to come, carry the cluster group.
		idleAutoMode := c.AutoMode && !slices.ContainsFunc(c.NodeGroups, func(n *estate.NodeGroup) bool { return n.Kind == estate.AutoMode })
		if id == c.Group && (c.Fargate || idleAutoMode) || slices.Contains(p.unreadable, c.Name) {
			return nil
		}
		g.clusters, g.groups = append(g.clusters, c), append(g.groups, c.NodeGroups...)
		g.nodes = slices.Concat(g.nodes, c.WorkloadHosts(), c.FargateHosts)
		g.inside = append(g.inside, c.PlaneGroups()...)
	}
	for _, n := range g.groups {
		for _, source := range n.Next {
			g.inside = append(g.inside, source.NamedGroups()...)
		}
	}
	carried := estate.GroupsOf(g.nodes)
	if g.inside = sets.Union(g.inside, carried); slices.Contains(carried, id) {
		return nil
	}
	return g
}

// isInside reports whether an interface is part of the clusters. One whose instance has just gone counts too.
func (g *planeGroup) isInside(p *pass, eni *snapshot.Interface) bool {
	instance := p.Instance(eni.Instance)
	switch role := estate.RoleOf(eni); {
	case role == estate.ControlPlane || role == estate.Branch:
		return true
	case eni.Instance == "":
		return false
	case instance == nil:
		return slices.ContainsFunc(g.clusters, func(c *estate.Cluster) bool { return c.VPC == eni.VPC })
	}
	return slices.Contains(clusterNames(g.clusters), instance.Cluster)
}

func checkRulesOnPlane(p *pass, g *planeGroup) {
	for _, peer := range sets.Union(sets.Map(g.Ingress, snapshot.Rule.Peer)) {
		rules := sets.Filter(g.Ingress, func(rule snapshot.Rule) bool { return rule.Peer() == peer && len(besides443(rule.Traffic)) > 0 })
		if len(rules) == 0 {
			continue
		}
		sources, mayBeKubectl := outsiders(p, g, rules[0])
		rules = sets.Filter(rules, func(rule snapshot.Rule) bool {
			return !slices.ContainsFunc(besides443(rule.Traffic), func(t snapshot.Traffic) bool { return !p.refusesAll(g.nodes, sources, t, g.ID) })
		})
		if len(rules) == 0 {
			continue
		}
		f := g.finding(p, g.ID)
		if mayBeKubectl && !slices.ContainsFunc(rules, func(rule snapshot.Rule) bool { return !rule.Overlaps(https) }) {
			f.Severity = Low
		}
		f.Title = fmt.Sprintf("A rule for %s is on %s, which only the control plane of %s carries", p.name(peer), g.Name, list(f.Clusters))
		f.Declared = fmt.Sprintf("%s admits %s on %s.", p.label(g.ID), p.label(peer), trafficOf(rules))
		f.Impact = fmt.Sprintf("The control plane listens on 443 alone, and the nodes refuse %s, so it cannot reach any pod.", p.label(peer))
		f.Evidence = []string{p.whoChangedRule(g.ID, peer, ruleAdditions)}
		targets := preferredGroups(g.nodes)
		f.Fix.Summary = fmt.Sprintf("If the rule is for pods, put it on %s. If it is for the API server, narrow it to tcp 443.", p.labels(targets))
		for _, target := range targets {
			f.Fix.Commands = append(f.Fix.Commands, sets.Map(rules, func(rule snapshot.Rule) string { return p.allowIn(target, rule) })...)
		}
		p.report(f, "from", peer)
	}
}

// besides443 returns the TCP and UDP ports of t other than 443.
func besides443(t snapshot.Traffic) []snapshot.Traffic {
	var rest []snapshot.Traffic
	for _, protocol := range []string{"tcp", "udp"} {
		from, to := t.From, t.To
		if t.Protocol == "all" {
			from, to = 0, 65535
		} else if t.Protocol != protocol {
			continue
		}
		if from < 443 {
			rest = append(rest, snapshot.NewTraffic(protocol, from, min(to, 442)))
		}
		if to > 443 {
			rest = append(rest, snapshot.NewTraffic(protocol, max(from, 444), to))
		}
	}
	return rest
}

// outsiders returns the hosts outside the clusters that a rule admits, and
// whether they are of a kind that is given a wide rule just to run kubectl.
func outsiders(p *pass, g *planeGroup, rule snapshot.Rule) (hosts []netpath.Host, mayBeKubectl bool) {
	if rule.Group == "" {
		ranges, doubt := p.Net.Ranges(rule)
		p.unknown(doubt, g.ID)
		return sets.Map(ranges, func(r netip.Prefix) netpath.Host { return netpath.Host{Ranges: []netip.Prefix{r}, Unfiltered: true} }), true
	}
	peer, carriers := p.Net.Group(rule.Group), p.InUse(rule.Group)
	madeForCluster := peer != nil && peer.BalancerOf == "" && sets.Overlap(append([]string{peer.MadeFor}, peer.ClusterTags...), clusterNames(g.clusters))
	outside := sets.Filter(carriers, func(eni *snapshot.Interface) bool { return !g.isInside(p, eni) })
	switch {
	case slices.Contains(g.inside, rule.Group), len(outside) == 0 && (madeForCluster || len(carriers) > 0):
		return nil, false
	case len(outside) == 0:
		hosts = p.HostsIn([]string{rule.Group}, p.SubnetsIn(g.VPC))
	default:
		hosts = p.HostsOf(outside)
	}
	return hosts, slices.ContainsFunc(outside, func(eni *snapshot.Interface) bool { return estate.RoleOf(eni) == estate.ClientVPN }) ||
		slices.ContainsFunc(p.Region.Region.VPNs, func(v snapshot.VPN) bool { return slices.Contains(v.Groups, rule.Group) })
}

func checkTrustInPlane(p *pass, g *planeGroup, t trust) {
	outside := sets.Filter(p.InUse(t.group.ID), func(eni *snapshot.Interface) bool { return !g.isInside(p, eni) })
	if len(outside) == 0 || slices.Contains(g.inside, t.group.ID) {
		return
	}
	rules := p.refusedAmong(t.rules, outside, g.nodes, t.group.ID)
	if len(rules) == 0 {
		return
	}
	f := g.finding(p, t.group.ID)
	f.Title = fmt.Sprintf("Group %s trusts %s, which only the control plane of %s carries", t.group.Name, g.Name, list(f.Clusters))
	f.Declared = fmt.Sprintf("%s admits %s on %s.", p.label(t.group.ID), p.label(g.ID), trafficOf(rules))
	f.Impact = fmt.Sprintf("Pods are refused by whatever carries %s.", p.label(t.group.ID))
	who := p.whoChangedRule(t.group.ID, g.ID, ruleAdditions)
	f.Evidence = []string{fmt.Sprintf("%s is on %s.", t.group.Name, some(ids(outside))), who}
	f.Fix = Fix{Summary: fmt.Sprintf("Admit %s instead.", p.labels(preferredGroups(g.nodes))), Commands: p.admitWorkloads(t.group.ID, rules, g.nodes)}
	p.report(f, "trusts", g.ID)
}

func (g *planeGroup) finding(p *pass, holder string) Finding {
	return Finding{
		Resource: p.groupResource(holder), Clusters: clusterNames(g.clusters), Severity: Medium, Affected: groupIDs(g.groups),
		Actual: fmt.Sprintf("Only the control plane carries %s. Nodes and pods carry %s.", p.label(g.ID), p.labels(estate.GroupsOf(g.nodes))),
		Verify: p.showCarriers(g.ID),
	}
}
