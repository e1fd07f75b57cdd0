package netpath

import (
	"net/netip"
	"slices"

	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// Replies go to the client's ephemeral ports. These are Linux's, which AWS's
// own example of 32768-65535 admits.
const firstReplyPort, lastReplyPort = 32768, 60999

// Crossing is what one network ACL says about a request or its reply.
type Crossing struct {
	Answer        Answer
	ACL, Subnet   string
	Egress, Reply bool
	// Traffic is the request's port, or the range of ports for replies.
	Traffic snapshot.Traffic
	// Peer is the range at the other end.
	Peer netip.Prefix
	// Entry decided. It is nil if no entry matched.
	Entry *snapshot.ACLEntry
	Doubt *snapshot.Failure
}

// ACL returns a subnet's network ACL, or nil if it was not read.
func (n *Network) ACL(subnet string) *snapshot.ACL { return n.acls[subnet] }

// Crossings evaluates the ACLs between two hosts. They are stateless, so the
// reply counts too; within one subnet none applies.
func (n *Network) Crossings(from, to Host, flow Flow) []Crossing {
	if from.Subnet == to.Subnet && from.Subnet != "" {
		return nil
	}
	reply := snapshot.NewTraffic(flow.Protocol, firstReplyPort, lastReplyPort)
	var crossings []Crossing
	cross := func(at, peer Host, c Crossing) {
		if at.Subnet != "" {
			c.Subnet = at.Subnet
			crossings = append(crossings, n.cross(c, inFamily(peer.Ranges, flow.IPv6), flow.IPv6))
		}
	}
	cross(from, to, Crossing{Egress: true, Traffic: flow.Traffic})
	cross(to, from, Crossing{Traffic: flow.Traffic})
	cross(to, from, Crossing{Egress: true, Reply: true, Traffic: reply})
	cross(from, to, Crossing{Reply: true, Traffic: reply})
	return crossings
}

func (n *Network) cross(c Crossing, peers []netip.Prefix, ipv6 bool) Crossing {
	acl := n.acls[c.Subnet]
	if acl == nil {
		c.Doubt = n.Unread(calls.DescribeNetworkAcls, c.Subnet, "the subnet's network ACL was not read")
		return c
	}
	if len(peers) == 0 {
		peers = []netip.Prefix{Anywhere(ipv6)}
	}
	entries := sets.Filter(acl.Entries, func(e snapshot.ACLEntry) bool { return e.Egress == c.Egress && e.Overlaps(c.Traffic) })
	var allowed, denied tally
	for _, port := range portsWorthTrying(entries, c.Traffic) {
		for _, peer := range peers {
			decide(entries, snapshot.NewTraffic(c.Traffic.Protocol, port, port), peer, &allowed, &denied)
		}
	}
	c.ACL, c.Peer = acl.ID, peers[0]
	switch {
	case !denied.seen:
		c.Answer, c.Entry = Open, allowed.entry
	case !allowed.seen:
		c.Answer, c.Entry = Blocked, denied.entry
	default:
		c.Entry, c.Doubt = denied.entry, &snapshot.Failure{Call: calls.DescribeNetworkAcls, Resource: acl.ID,
			Reason: "it allows only some of the addresses or reply ports of this path"}
	}
	return c
}

// Anywhere returns the range of all addresses in a family.
func Anywhere(ipv6 bool) netip.Prefix {
	if ipv6 {
		return netip.PrefixFrom(netip.IPv6Unspecified(), 0)
	}
	return netip.PrefixFrom(netip.IPv4Unspecified(), 0)
}

// tally records that some packet met an outcome, and the first entry to cause it.
type tally struct {
	seen  bool
	entry *snapshot.ACLEntry
}

// portsWorthTrying returns the ports of t at which the outcome can change.
func portsWorthTrying(entries []snapshot.ACLEntry, t snapshot.Traffic) []int {
	ports := []int{t.From}
	for _, e := range entries {
		ports = append(ports, e.From, e.To+1)
	}
	return sets.Filter(sets.Union(ports), func(port int) bool { return t.From <= port && port <= t.To })
}

// decide finds the first matching entry, splitting peer where an entry covers only part of it.
func decide(entries []snapshot.ACLEntry, port snapshot.Traffic, peer netip.Prefix, allowed, denied *tally) {
	outcome, deciding := denied, (*snapshot.ACLEntry)(nil)
	if i := slices.IndexFunc(entries, func(e snapshot.ACLEntry) bool { return e.Overlaps(port) && e.Range.Overlaps(peer) }); i >= 0 {
		if deciding = &entries[i]; !Contains(deciding.Range, peer) {
			for _, half := range halves(peer) {
				decide(entries, port, half, allowed, denied)
			}
			return
		}
		if deciding.Allow {
			outcome = allowed
		}
	}
	if !outcome.seen {
		*outcome = tally{true, deciding}
	}
}
