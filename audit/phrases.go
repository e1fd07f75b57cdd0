package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/sets"
)

// list reads "a, b and c".
func list(items []string) string {
	if len(items) < 2 {
		return cmp.Or(strings.Join(items, ""), "none")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// some is list, cut short.
func some(items []string) string {
	const most = 4
	if len(items) > most {
		return list(append(slices.Clone(items[:most-1]), fmt.Sprintf("%d more", len(items)-most+1)))
	}
	return list(items)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func named(id, name string) string {
	if name == "" || name == id {
		return id
	}
	return id + " (" + name + ")"
}

// label returns a group's id with its name. Any other peer comes back as it is.
func label(r *estate.Region, id string) string { return named(id, r.GroupName(id)) }

func labels(r *estate.Region, ids []string) string {
	return list(sets.Map(ids, func(id string) string { return label(r, id) }))
}

func (p *pass) label(id string) string     { return label(p.Region, id) }
func (p *pass) labels(ids []string) string { return labels(p.Region, ids) }

// name returns a group's name alone, for a title.
func (p *pass) name(id string) string { return cmp.Or(p.GroupName(id), id) }

func (p *pass) groupResource(id string) Resource {
	return Resource{Type: "security-group", ID: id, Name: p.GroupName(id)}
}

func (p *pass) attachment(declared, actual []string) *Attachment {
	return &Attachment{Declared: sets.Map(sets.Union(declared), p.groupResource), Actual: sets.Map(sets.Union(actual), p.groupResource)}
}

func nodeGroupResource(g *estate.NodeGroup) Resource {
	return Resource{Type: "node-group", ID: g.ID(), Name: g.Name}
}

func clusterResource(c *estate.Cluster) Resource {
	return Resource{Type: "cluster", ID: c.Name, Name: c.Name}
}

func vpnResource(v *snapshot.VPN) Resource {
	return Resource{Type: "client-vpn-endpoint", ID: v.ID, Name: v.Name}
}

func endpointResource(e *snapshot.Endpoint) Resource {
	return Resource{Type: string(snapshot.KindEndpoint), ID: e.ID, Name: cmp.Or(e.Name, e.Service)}
}

// keyResource names a key by an alias, if it has one.
func keyResource(key *snapshot.Key) Resource {
	resource := Resource{Type: "kms-key", ID: cmp.Or(key.ID(), key.ARN), ARN: key.ARN}
	if aliases := sets.Filter(slices.Concat(key.Aliases, key.Refs), func(ref string) bool { return strings.HasPrefix(ref, "alias/") }); len(aliases) > 0 {
		resource.Name = aliases[0]
	}
	return resource
}

func (r Resource) label() string { return named(r.ID, r.Name) }
func (r Resource) short() string { return cmp.Or(r.Name, r.ID) }

func ids(interfaces []*snapshot.Interface) []string {
	return sets.Map(interfaces, func(eni *snapshot.Interface) string { return eni.ID })
}

func groupIDs(groups []*estate.NodeGroup) []string { return sets.Map(groups, (*estate.NodeGroup).ID) }

func clusterNames(clusters []*estate.Cluster) []string {
	return sets.Map(clusters, func(c *estate.Cluster) string { return c.Name })
}

func clustersOf(groups []*estate.NodeGroup) []string {
	return sets.Union(sets.Map(groups, func(g *estate.NodeGroup) string { return g.Cluster.Name }))
}

func sourceNames(sources []*estate.Source) string {
	return list(sets.Union(sets.Map(sources, (*estate.Source).String)))
}

func trafficOf(rules []snapshot.Rule) string {
	return list(sets.Map(rules, func(rule snapshot.Rule) string { return rule.Traffic.String() }))
}

// groupsAreSetIn says where a node group's security groups are declared.
func groupsAreSetIn(g *estate.NodeGroup) string {
	switch {
	case g.Kind == estate.Karpenter:
		return "its EC2NodeClass (not visible from AWS)"
	case g.Kind == estate.AutoMode:
		return "its NodeClass (not visible from AWS)"
	case g.Managed != nil && g.Managed.Template.ID != "":
		return "the node group's launch template " + g.Managed.Template.ID
	case g.Managed != nil:
		return "a launch template, which takes a new node group since this one has none"
	case len(g.Next) > 0 && g.Next[0].Template != nil:
		return "launch template " + g.Next[0].Template.ID
	}
	return "a new launch configuration"
}
