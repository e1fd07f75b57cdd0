package audit

import (
	"cmp"
	"fmt"
	"slices"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/internal/lookup"
	"driftaudit/audit/internal/netpath"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// Answer says whether traffic gets through.
type Answer string

// The three answers.
const (
	Open    Answer = "open"
	Blocked Answer = "blocked"
	Unknown Answer = "unknown"
)

// Reachability is the answer to "can this reach that".
type Reachability struct {
	// Answer is Open only if every route is, and Blocked if any is.
	Answer  Answer   `json:"answer"`
	Account string   `json:"account"`
	Region  string   `json:"region"`
	From    Resource `json:"from"`
	To      Resource `json:"to"`
	Traffic string   `json:"traffic"`
	// Routes has one entry for each distinct outcome among the ends' interfaces, worst first.
	Routes []Route  `json:"routes"`
	Notes  []string `json:"notes"`
	// Commands would add the narrowest rules that open a blocked path.
	Commands []string `json:"commands"`
}

// Route is the steps between some of the source's interfaces and some of the target's.
type Route struct {
	Answer      Answer   `json:"answer"`
	FromSubnets []string `json:"from_subnets"`
	ToSubnets   []string `json:"to_subnets"`
	Steps       []Step   `json:"steps"`
}

// Step is one filter on a route.
type Step struct {
	// Name is "egress", "ingress", or an ACL's "acl-out", "acl-in", "acl-reply-out" or "acl-reply-in".
	Name   string `json:"name"`
	Answer Answer `json:"answer"`
	// By is the id of the group or ACL that decides, if one does.
	By     string `json:"by"`
	Reason string `json:"reason"`
}

// Reach evaluates security groups and network ACLs between two things, given
// by id, name or address. Route tables are not evaluated.
func Reach(s *snapshot.Snapshot, from, to string, traffic snapshot.Traffic) (*Reachability, error) {
	found, err := findEnds(s, estate.All(s), from, to)
	if err != nil {
		return nil, err
	}
	// An address outside one region's VPCs is outside all the others' too.
	if inside := sets.Filter(found, func(e ends) bool { return !e.from.IsBareAddress() && !e.to.IsBareAddress() }); len(inside) > 0 {
		found = inside
	}
	if len(found) > 1 {
		if found[0].from.IsBareAddress() {
			return nil, ambiguous(to, sets.Map(found, func(e ends) *lookup.Thing { return e.to }))
		}
		return nil, ambiguous(from, sets.Map(found, func(e ends) *lookup.Thing { return e.from }))
	}
	return &evaluate(found[0], traffic).Reachability, nil
}

// evaluation is a Reachability and what a check needs beside it.
type evaluation struct {
	Reachability
	region   *estate.Region
	doubt    *snapshot.Failure
	groups   []string
	proposed []proposedEntry
}

func evaluate(e ends, traffic snapshot.Traffic) *evaluation {
	r, flow := e.from.Region, netpath.Flow{Traffic: traffic, IPv6: lookup.UsesIPv6(e.from, e.to)}
	v := &evaluation{region: r, Reachability: Reachability{
		Answer: Unknown, Account: r.Account.ID, Region: r.Name, From: thingResource(e.from), To: thingResource(e.to),
		Traffic: traffic.String(), Routes: []Route{}, Notes: remarks(e), Commands: []string{},
	}}
	sources, targets := e.from.Sources(e.to), e.to.Targets(e.from, traffic)
	if v.doubt = cmp.Or(unreadEnd(e.from, sources), unreadEnd(e.to, targets)); v.doubt != nil {
		v.Notes = append(v.Notes, describeDoubt(v.doubt))
		return v
	}
	worst := netpath.Open
	for _, source := range sources {
		for _, target := range targets {
			worst = min(worst, v.addRoute(source, target, flow))
		}
	}
	if worst == netpath.Open && e.from.VPC != e.to.VPC && e.from.VPC != "" && e.to.VPC != "" {
		worst, v.doubt = netpath.Unknown, &snapshot.Failure{Call: calls.DescribeVpcs, Resource: e.to.VPC,
			Reason: "the ends are in different VPCs, and peering and routes are not evaluated"}
		v.Notes = append(v.Notes, "No rule blocks it, but "+v.doubt.Reason+".")
	}
	if vpn := e.from.VPN; worst == netpath.Blocked && vpn != nil && r.Lags(vpn) {
		// A rule for the groups that it is about to lose would not last.
		v.Commands = []string{applyVPNGroups(r, vpn.VPN, vpn.Groups)}
	}
	v.Answer, v.Commands, v.groups = Answer(worst.String()), withoutRepeats(v.Commands), estate.GroupsOf(slices.Concat(sources, targets))
	order := []Answer{Blocked, Unknown, Open}
	slices.SortStableFunc(v.Routes, func(a, b Route) int { return slices.Index(order, a.Answer) - slices.Index(order, b.Answer) })
	return v
}

// unreadEnd says why an end's interfaces are not known, or returns nil.
func unreadEnd(t *lookup.Thing, hosts []netpath.Host) *snapshot.Failure {
	needs := []snapshot.Call{calls.DescribeNetworkInterfaces, calls.DescribeSecurityGroups}
	switch {
	case t.NodeGroup != nil:
		needs = append(needs, calls.DescribeInstances, calls.DescribeAutoScalingGroups)
	case t.IsBareAddress():
		needs = append(needs, calls.DescribeSubnets)
	case t.Group != nil:
		needs = append(needs, calls.DescribeVpcs) // The list of VPCs says whose interfaces are read.
	}
	if failure := t.Region.FailedListing(needs...); failure != nil {
		return failure
	}
	if len(hosts) == 0 {
		return &snapshot.Failure{Call: calls.DescribeNetworkInterfaces, Resource: t.ID, Reason: "it has no interface to judge"}
	}
	return nil
}

func remarks(e ends) []string {
	var notes []string
	for _, t := range []*lookup.Thing{e.from, e.to} {
		switch {
		case t.IsBareAddress():
			notes = append(notes, fmt.Sprintf("No interface has %s. Routes, and filters outside the VPC, are not evaluated.", t.ID))
		case t.Group != nil && len(t.Region.InUse(t.ID)) == 0:
			notes = append(notes, fmt.Sprintf("Nothing carries %s, so it is judged alone, and without its subnet's network ACL.", t.ID))
		case t.NodeGroup != nil && len(t.NodeGroup.Nodes) == 0:
			notes = append(notes, fmt.Sprintf("%s has no running nodes, so it is judged by its template.", t.ID))
		case t.VPN != nil && t.Region.Lags(t.VPN):
			notes = append(notes, fmt.Sprintf("The VPN declares %s, but this is judged by what its interfaces carry. Apply its groups, then ask again.", labels(t.Region, t.VPN.Groups)))
		case t.Cluster != nil:
			notes = append(notes, fmt.Sprintf("%s stands for its control plane. For its pods, name a node group, as %s/NAME.", t.ID, t.ID))
		}
	}
	return withoutRepeats(notes)
}

func describeDoubt(doubt *snapshot.Failure) string {
	return fmt.Sprintf("%s: %s", named(string(doubt.Call), doubt.Resource), doubt.Reason)
}
