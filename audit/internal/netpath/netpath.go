// Package netpath decides whether security groups and network ACLs let traffic
// from one place to another. It has three answers: what could not be read, or
// holds for only some of a host's addresses, is unknown.
package netpath

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
)

// Answer is ordered so that the answer for several steps in a row is their minimum.
type Answer int

// The three answers.
const (
	Blocked Answer = iota - 1
	Unknown
	Open
)

func (a Answer) String() string { return [...]string{"blocked", "unknown", "open"}[a-Blocked] }

// Host is one end of a path: an interface, or any that is made the same way.
type Host struct {
	// Groups starts with the group that a new rule for this host belongs on.
	Groups []string
	Subnet string
	// Ranges holds every address that it may have.
	Ranges []netip.Prefix
	// Unfiltered is set when no security group applies, as for a bare address.
	Unfiltered bool
	// Doubt is set when its groups are not known.
	Doubt *snapshot.Failure
}

// Flow is traffic in one address family. A range of ports is let through if any of them is.
type Flow struct {
	snapshot.Traffic
	IPv6 bool
}

// TCP returns the flow to one TCP port.
func TCP(port int, ipv6 bool) Flow { return Flow{snapshot.NewTraffic("tcp", port, port), ipv6} }

// Side is what the groups at one end say.
type Side struct {
	Answer Answer
	// Group and Rule let the traffic through, or would for some addresses.
	Group string
	Rule  snapshot.Rule
	// Doubt says why the answer is Unknown.
	Doubt *snapshot.Failure
	// Partial is set when all was read, and rules cover only some of the peer's addresses.
	Partial bool
}

// Path is the verdict of both ends.
type Path struct {
	From, To        Host
	Flow            Flow
	Egress, Ingress Side
}

// Answer is Open only if both ends are.
func (p Path) Answer() Answer { return min(p.Egress.Answer, p.Ingress.Answer) }

// Doubt says why the answer is Unknown.
func (p Path) Doubt() *snapshot.Failure {
	if p.Egress.Answer == Unknown {
		return p.Egress.Doubt
	}
	return p.Ingress.Doubt
}

// Network is a region's rules, indexed.
type Network struct {
	groups      map[string]*snapshot.Group
	prefixLists map[string][]netip.Prefix
	acls        map[string]*snapshot.ACL
	failures    snapshot.Failures
}

// New indexes a region.
func New(region *snapshot.Region) *Network {
	n := &Network{map[string]*snapshot.Group{}, map[string][]netip.Prefix{}, map[string]*snapshot.ACL{}, region.Failures}
	for i := range region.Groups {
		n.groups[region.Groups[i].ID] = &region.Groups[i]
	}
	for _, list := range region.PrefixLists {
		n.prefixLists[list.ID] = list.Ranges
	}
	for i := range region.ACLs {
		for _, subnet := range region.ACLs[i].Subnets {
			n.acls[subnet] = &region.ACLs[i]
		}
	}
	return n
}

// Group returns a group by id, or nil.
func (n *Network) Group(id string) *snapshot.Group { return n.groups[id] }

// Ranges returns the addresses that a rule names, or why they are unknown. A group's are none.
func (n *Network) Ranges(rule snapshot.Rule) ([]netip.Prefix, *snapshot.Failure) {
	switch ranges, read := n.prefixLists[rule.PrefixList]; {
	case rule.Range.IsValid():
		return []netip.Prefix{rule.Range}, nil
	case read || rule.PrefixList == "":
		return ranges, nil
	}
	return nil, n.Unread(calls.GetManagedPrefixListEntries, rule.PrefixList, "the prefix list was not read")
}

// Path evaluates the groups at both ends. The rules of all groups on an interface add up.
func (n *Network) Path(from, to Host, flow Flow) Path {
	return Path{from, to, flow, n.side(from, to, flow, egress), n.Admits(to, from, flow)}
}

// Admits evaluates the receiving end alone.
func (n *Network) Admits(to, from Host, flow Flow) Side { return n.side(to, from, flow, ingress) }

func egress(g *snapshot.Group) []snapshot.Rule  { return g.Egress }
func ingress(g *snapshot.Group) []snapshot.Rule { return g.Ingress }

func (n *Network) side(own, peer Host, flow Flow, rules func(*snapshot.Group) []snapshot.Rule) Side {
	switch {
	case own.Unfiltered:
		return Side{Answer: Open}
	case own.Doubt != nil:
		return Side{Doubt: own.Doubt}
	}
	m := matcher{Network: n, peer: peer, addresses: inFamily(peer.Ranges, flow.IPv6), ipv6: flow.IPv6}
	for _, id := range own.Groups {
		group := n.groups[id]
		if group == nil || group.Unlisted {
			m.doubt = n.Unlisted(id)
			continue
		}
		for _, rule := range rules(group) {
			if rule.Overlaps(flow.Traffic) && m.add(id, rule) {
				return Side{Answer: Open, Group: id, Rule: rule}
			}
		}
	}
	switch {
	case m.doubt != nil:
		return Side{Doubt: m.doubt}
	case m.partial.Partial:
		return m.partial
	}
	return Side{Answer: Blocked}
}

// matcher adds up the rules that could cover one peer.
type matcher struct {
	*Network
	peer      Host
	addresses []netip.Prefix
	ipv6      bool

	covered []netip.Prefix
	partial Side
	doubt   *snapshot.Failure
}

// add reports whether the rules so far cover the whole peer.
func (m *matcher) add(group string, rule snapshot.Rule) bool {
	if rule.Group != "" {
		m.doubt = cmp.Or(m.peer.Doubt, m.doubt)
		return slices.Contains(m.peer.Groups, rule.Group)
	}
	ranges, doubt := m.Ranges(rule)
	m.doubt = cmp.Or(doubt, m.doubt)
	for _, r := range inFamily(ranges, m.ipv6) {
		switch {
		case r.Bits() == 0:
			return true
		case len(m.addresses) == 0 && m.peer.Doubt != nil:
			m.doubt = m.peer.Doubt
		case len(m.addresses) == 0:
			m.doubt = m.Unread(calls.DescribeSubnets, m.peer.Subnet, "the addresses to compare with a rule's range are not known")
		case slices.ContainsFunc(m.addresses, r.Overlaps):
			m.covered = append(m.covered, r)
			if coversAll(m.covered, m.addresses) {
				return true
			}
			m.partial = Side{Group: group, Rule: rule, Partial: true, Doubt: &snapshot.Failure{Call: calls.DescribeSecurityGroups, Resource: group,
				Reason: fmt.Sprintf("its rule for %s covers only part of %s, so the answer depends on the address", rule.Peer(), m.addresses[0])}}
		}
	}
	return false
}

// Unread returns the failure that explains why resource is absent, or one made of reason.
func (n *Network) Unread(call snapshot.Call, resource, reason string) *snapshot.Failure {
	if failure := n.failures.Of(call, resource); failure != nil {
		return failure
	}
	return &snapshot.Failure{Call: call, Resource: resource, Reason: reason}
}

// Unlisted says why a group's rules and tags are unknown.
func (n *Network) Unlisted(id string) *snapshot.Failure {
	return n.Unread(calls.DescribeSecurityGroups, id, "the group is not in this account's listing, so its rules and tags are unknown")
}

// Worst returns the most closed of the paths between each pair, and false if there is no pair.
func (n *Network) Worst(from, to []Host, flow Flow) (worst Path, found bool) {
	for _, source := range from {
		for _, target := range to {
			if path := n.Path(source, target, flow); !found || path.Answer() < worst.Answer() {
				worst, found = path, true
			}
		}
	}
	return worst, found
}
