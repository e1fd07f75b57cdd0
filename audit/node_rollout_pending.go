package audit

import (
	"cmp"
	"fmt"
	"slices"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
)

var nodeRolloutPending = &Check{
	Name:     "node-rollout-pending",
	Resource: "node group",
	Severity: "medium",
	Summary:  "Running nodes were launched with other groups than new ones would get",
	Doc: `Compares the groups of the template version that each node came from with those that its Auto Scaling group
would launch now. Version numbers do not count, only groups. It is quiet during a node group update or an instance
refresh, and about members of a warm pool.`,
	needs: nodeCalls,
	run:   forEachNodeGroup(checkRollout),
}

func checkRollout(p *pass, g *estate.NodeGroup) {
	switch doubt := cmp.Or(g.Doubt, p.Unlaunched(g)); {
	case g.IsPool():
		return
	case g.Updating():
		p.postpone(g.ID())
		return
	case doubt != nil:
		p.unknown(doubt, g.ID())
		return
	}
	d := &drift{p: p}
	var old, next []*estate.Source
	for _, node := range g.Nodes {
		p.unknown(node.From.Doubt, g.ID())
		successors := g.Successors(node)
		for _, eni := range append([]*snapshot.Interface{node.Primary}, node.Others...) {
			launched, known := p.Declares(g, node.From, eni.Slot)
			wanted, wantedKnown := p.Declares(g, successors[0], eni.Slot)
			if slices.Contains(successors, node.From) || survivesReplacement(p, g, node, eni) {
				launched = wanted
			}
			if known && wantedKnown && d.compare(eni, wanted, launched) && !slices.Contains(old, node.From) {
				old, next = append(old, node.From), append(next, successors[0])
			}
		}
	}
	if !d.found() {
		return
	}
	if failure := p.Failures.Of(calls.DescribeInstanceRefreshes, g.Name); failure != nil && g.Kind == estate.SelfManaged {
		p.unknown(failure, g.ID())
		return
	}
	f := d.finding()
	f.Severity, f.Title = Medium, fmt.Sprintf("Older nodes of %s %s, unlike new ones", g.ID(), p.difference(f))
	f.Declared = fmt.Sprintf("%s, by %s, which new nodes get.", p.labels(d.declared()), sourceNames(next))
	f.Actual += fmt.Sprintf(" They came from %s.", sourceNames(old))
	f.Impact = "A pod's access depends on which node it lands on, until the older nodes are replaced."
	f.Fix = Fix{Summary: "Drain and replace the older nodes, or point the group back at the version that they came from.", Commands: []string{p.replaceNodes(g)}}
	if template := next[0].Template; template != nil {
		f.Evidence = []string{p.who([]string{template.ID}, "CreateLaunchTemplateVersion", "ModifyLaunchTemplate", "UpdateAutoScalingGroup")}
	}
	p.reportOn(g, f)
}
