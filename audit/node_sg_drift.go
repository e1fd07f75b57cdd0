package audit

import (
	"fmt"
	"slices"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
)

var nodeGroupDrift = &Check{
	Name:     "node-sg-drift",
	Resource: "node group",
	Severity: "medium; high if a group is missing",
	Summary:  "A node's groups were changed after launch, so the change is lost at replacement",
	Doc: `Compares each running node's primary interface, and any others that its template declares, with the
template version or launch configuration that the node came from. Firewall Manager's groups are not drift, nor is a
change that new nodes would get too. Karpenter and Auto Mode nodes have no template to compare with.`,
	needs: nodeCalls,
	run:   forEachNodeGroup(checkNodeGroupDrift),
}

func checkNodeGroupDrift(p *pass, g *estate.NodeGroup) {
	if g.IsPool() {
		return
	}
	p.unknown(p.Unlaunched(g), g.ID())
	d, sources := &drift{p: p}, []*estate.Source{}
	for _, node := range g.Nodes {
		if node.From.Doubt != nil {
			p.unknown(node.From.Doubt, g.ID())
			continue
		}
		for _, eni := range append([]*snapshot.Interface{node.Primary}, node.Others...) {
			declared, known := p.Declares(g, node.From, eni.Slot)
			switch {
			case !known:
			case survivesReplacement(p, g, node, eni):
				d.compared++
			case g.Doubt != nil && !p.SameGroups(declared, eni.Groups):
				p.unknown(g.Doubt, g.ID())
			case d.compare(eni, declared, eni.Groups) && !slices.Contains(sources, node.From):
				sources = append(sources, node.From)
			}
		}
	}
	if !d.found() {
		return
	}
	f := d.finding()
	f.Severity, f.Title = Medium, fmt.Sprintf("Nodes of %s %s, unlike their template", g.ID(), p.difference(f))
	f.Declared = fmt.Sprintf("%s, by %s.", p.labels(d.declared()), sourceNames(sources))
	f.Impact = "The next node to launch gets the template's groups, so whatever relies on the added group breaks at scale-out or replacement."
	if len(f.Missing) > 0 {
		f.Severity, f.Impact = High, "These nodes lack the access that the missing group gives now, and the next node to launch will differ from them."
	}
	f.Evidence = []string{d.who()}
	f.Fix = Fix{Commands: d.restore(), Summary: fmt.Sprintf(
		"If the change is wanted, put it in %s, and roll the nodes. If not, restore the groups on each affected interface.", groupsAreSetIn(g))}
	p.reportOn(g, f)
}

// survivesReplacement reports whether a new node would get the groups that eni has.
func survivesReplacement(p *pass, g *estate.NodeGroup, node *estate.Node, eni *snapshot.Interface) bool {
	return slices.ContainsFunc(g.Successors(node), func(next *estate.Source) bool {
		groups, known := p.Declares(g, next, eni.Slot)
		return known && p.SameGroups(groups, eni.Groups)
	})
}
