package estate

import (
	"cmp"
	"slices"

	"driftaudit/audit/internal/netpath"
	"driftaudit/audit/snapshot"
)

// placeHosts works out each group's ends of a path.
func (r *Region) placeHosts(c *Cluster) {
	var withoutPods []*NodeGroup
	custom := false
	for _, g := range c.NodeGroups {
		var primaries, pods []*snapshot.Interface
		podsOnPrimary := false
		for _, node := range g.Nodes {
			primaries, pods = append(primaries, node.Primary), append(pods, node.Pods...)
			podsOnPrimary = podsOnPrimary || slices.ContainsFunc(node.Pods, func(eni *snapshot.Interface) bool { return r.SameGroups(eni.Groups, node.Primary.Groups) })
		}
		if g.NodeHosts = r.HostsOf(primaries); len(g.Nodes) == 0 {
			g.NodeHosts = r.futureHosts(g)
		}
		switch {
		case len(pods) == 0:
			withoutPods = append(withoutPods, g)
		case podsOnPrimary:
			g.PodHosts = r.HostsOf(slices.Concat(primaries, pods))
		default: // Custom networking: no pod uses the primary interface.
			g.PodHosts, custom = r.HostsOf(pods), true
		}
	}
	// Under custom networking, the groups of pods yet to come are set inside Kubernetes.
	for _, g := range withoutPods {
		if !custom {
			g.PodHosts = g.NodeHosts
		}
	}
}

// futureHosts returns the primary interfaces that a group with no nodes would get.
func (r *Region) futureHosts(g *NodeGroup) []netpath.Host {
	if doubt := cmp.Or(g.Doubt, r.Unlaunched(g)); doubt != nil {
		return []netpath.Host{{Doubt: doubt}}
	}
	subnets := g.Cluster.Subnets
	if len(g.Scaling) > 0 && len(g.Scaling[0].Subnets) > 0 {
		subnets = g.Scaling[0].Subnets
	} else if g.Managed != nil {
		subnets = g.Managed.Subnets
	}
	var hosts []netpath.Host
	for _, source := range g.Next {
		groups, known := r.Declares(g, source, snapshot.Slot{})
		// A template that names a deleted group launches nothing, which is a finding of its own.
		if known && (len(r.Absent(groups)) == 0 || r.Shared(g.Cluster.VPC)) {
			hosts = append(hosts, r.HostsIn(groups, subnets)...)
		}
	}
	return hosts
}
