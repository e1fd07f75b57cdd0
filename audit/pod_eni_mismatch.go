package audit

import (
	"fmt"
	"slices"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
)

var podInterfaceMismatch = &Check{
	Name:     "pod-eni-mismatch",
	Resource: "node group",
	Severity: "medium; low if there are too few peers to be sure",
	Summary:  "One secondary or trunk interface differs from its node, while its peers match theirs",
	Doc: `The VPC CNI copies a node's groups to its other interfaces only when the primary changes, so an edit to one of
them stays. Custom networking, where all of them differ, is fine. Branch and no_manage interfaces, and those of other
CNIs, are never judged.`,
	needs: nodeCalls,
	run: func(p *pass) {
		for _, c := range p.clusters() {
			inCluster := tallyPodInterfaces(p, c.NodeGroups...)
			for _, g := range c.NodeGroups {
				checkPodInterfaces(p, g, inCluster)
			}
		}
	},
}

// podTally counts the interfaces that match their node's primary, and those that do not.
type podTally struct {
	matching, differing map[string]int // By subnet; "" is the total.
}

func tallyPodInterfaces(p *pass, groups ...*estate.NodeGroup) podTally {
	t := podTally{map[string]int{}, map[string]int{}}
	for _, g := range groups {
		for _, node := range g.Nodes {
			for _, eni := range slices.Concat(node.Pods, node.Trunks) {
				counts := t.differing
				if p.SameGroups(eni.Groups, node.Primary.Groups) {
					counts = t.matching
				}
				counts[eni.Subnet]++
				counts[""]++
			}
		}
	}
	return t
}

func checkPodInterfaces(p *pass, g *estate.NodeGroup, inCluster podTally) {
	inGroup := tallyPodInterfaces(p, g)
	if inGroup.differing[""] == 0 {
		return
	}
	d, severity := &drift{p: p}, Low
	for _, node := range g.Nodes {
		for _, eni := range slices.Concat(node.Pods, node.Trunks) {
			suspicion := suspicionOf(eni.Subnet, inGroup, inCluster)
			if suspicion == 0 || primaryDrifted(p, g, node, eni) {
				d.compared++
			} else if d.compare(eni, node.Primary.Groups, eni.Groups) {
				severity = max(severity, suspicion)
			}
		}
	}
	if !d.found() {
		return
	}
	f := d.finding()
	f.Severity, f.Title = severity, fmt.Sprintf("Some pod interfaces of %s %s, unlike their node", g.ID(), p.difference(f))
	f.Declared = fmt.Sprintf("%s, as on the node's primary interface.", p.labels(d.declared()))
	f.Impact = "Pods that get an address on these interfaces have other access than their neighbours, so failures look random."
	f.Evidence = []string{d.who()}
	f.Fix = Fix{Commands: d.restore(), Summary: "Give each the groups of its node, or restart aws-node there. If an ENIConfig sets them on purpose, suppress this."}
	p.reportOn(g, f)
}

// suspicionOf rates an interface in subnet that differs from its primary. Zero is custom networking.
func suspicionOf(subnet string, inGroup, inCluster podTally) Severity {
	peers := inCluster.matching[subnet]
	switch {
	case inGroup.matching[""] == 0 && (inGroup.differing[""] > 1 || peers == 0):
		return 0
	case peers == 0 && inCluster.differing[subnet] > 1:
		return 0
	case peers > 0 && (inGroup.matching[""] > inGroup.differing[""] || peers >= inCluster.differing[subnet]):
		return Medium
	}
	return Low
}

// primaryDrifted reports whether eni is right and the primary wrong, which node-sg-drift reports.
func primaryDrifted(p *pass, g *estate.NodeGroup, node *estate.Node, eni *snapshot.Interface) bool {
	if node.From == nil || p.SameGroups(eni.Groups, node.Primary.Groups) {
		return false
	}
	if node.From.Doubt != nil {
		p.unknown(node.From.Doubt, g.ID())
		return true
	}
	declared, known := p.Declares(g, node.From, snapshot.Slot{})
	return known && slices.Equal(declared, p.OwnGroups(eni.Groups)) && !survivesReplacement(p, g, node, node.Primary)
}
