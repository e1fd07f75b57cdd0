package netpath

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"driftaudit/audit/snapshot"
)

// The model's world is 16 addresses in each family and a few ports, so that
// every packet can be tried.
var (
	bases      = []netip.Addr{netip.MustParseAddr("10.0.0.0"), netip.MustParseAddr("2001:db8::")}
	spellings  = []string{"-1", "all", "tcp", "6", "TCP", "udp", "17", "icmp", "50"}
	groupNames = []string{"sg-a", "sg-b", "sg-c", "sg-d"}
	// Between them, these ports meet every edge of the ranges that ACL entries get.
	aclEdges = []int{1, 2, 3, 1024, firstReplyPort, 40000, 50000, lastReplyPort, 65535}
)

type dice struct{ *rand.Rand }

func pick[T any](d dice, from []T) T { return from[d.IntN(len(from))] }

func (d dice) block(base netip.Addr) netip.Prefix {
	address := base
	for range d.IntN(16) {
		address = address.Next()
	}
	return netip.PrefixFrom(address, base.BitLen()-d.IntN(5)).Masked()
}

func (d dice) anyRange() netip.Prefix {
	if d.IntN(8) == 0 {
		return Anywhere(d.IntN(2) == 0)
	}
	return d.block(pick(d, bases))
}

// spelt is a rule or an ACL entry as AWS would spell it, kept for the model to read for itself.
type spelt struct {
	protocol string
	from, to int
}

func (s spelt) admits(protocol string, port int) bool {
	names := map[string][]string{"tcp": {"tcp", "6", "TCP"}, "udp": {"udp", "17"}}[protocol]
	return s.protocol == "-1" || s.protocol == "all" || slices.Contains(names, s.protocol) && s.from <= port && port <= s.to
}

func (d dice) traffic(ports []int) (spelt, snapshot.Traffic) {
	a, b := pick(d, ports), pick(d, ports)
	s := spelt{pick(d, spellings), min(a, b), max(a, b)}
	return s, snapshot.NewTraffic(s.protocol, s.from, s.to)
}

func (d dice) host(subnet string) Host {
	groups := slices.Clone(groupNames)
	d.Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
	return Host{Groups: groups[:1+d.IntN(2)], Subnet: subnet, Ranges: []netip.Prefix{d.block(bases[0]), d.block(bases[1])}}
}

func addressesOf(h Host, ipv6 bool) []netip.Addr {
	var all []netip.Addr
	for _, r := range h.Ranges {
		for a := r.Addr(); r.Addr().Is6() == ipv6 && r.Contains(a); a = a.Next() {
			all = append(all, a)
		}
	}
	return all
}

// verdictOf is what a set of packets, each let through or not, adds up to.
func verdictOf(outcomes []bool) Answer {
	switch {
	case !slices.Contains(outcomes, false):
		return Open
	case !slices.Contains(outcomes, true):
		return Blocked
	}
	return Unknown
}

type modelRule struct {
	spelt
	snapshot.Rule
}

func TestGroupsAgreeWithTryingEveryPacket(t *testing.T) {
	d, seen := dice{rand.New(rand.NewPCG(1, 2))}, map[Answer]int{}
	for trial := range 4000 {
		region := &snapshot.Region{PrefixLists: []snapshot.PrefixList{{ID: "pl-read", Ranges: []netip.Prefix{d.anyRange(), d.anyRange()}}}}
		rules := map[string][]modelRule{}
		for _, id := range groupNames {
			group := snapshot.Group{ID: id}
			for direction, list := range []*[]snapshot.Rule{&group.Egress, &group.Ingress} {
				for range d.IntN(9) {
					s, traffic := d.traffic([]int{1, 2, 3})
					rule := pick(d, []snapshot.Rule{{Group: pick(d, groupNames)}, {Range: d.anyRange()}, {Range: d.anyRange()}, {PrefixList: "pl-read"}})
					if d.IntN(30) == 0 {
						rule = snapshot.Rule{PrefixList: "pl-unread"}
					}
					rule.Traffic = traffic
					*list = append(*list, rule)
					rules[fmt.Sprint(id, direction)] = append(rules[fmt.Sprint(id, direction)], modelRule{s, rule})
				}
			}
			region.Groups = append(region.Groups, group)
		}
		from, to, protocol, port, ipv6 := d.host("a"), d.host("b"), pick(d, []string{"tcp", "udp"}), 1+d.IntN(3), d.IntN(2) == 0
		passes := func(own, peer Host, direction int, address netip.Addr, unreadHoldsAll bool) bool {
			return slices.ContainsFunc(own.Groups, func(id string) bool {
				return slices.ContainsFunc(rules[fmt.Sprint(id, direction)], func(r modelRule) bool {
					listed := slices.ContainsFunc(region.PrefixLists[0].Ranges, func(p netip.Prefix) bool { return p.Contains(address) })
					return r.admits(protocol, port) && (slices.Contains(peer.Groups, r.Group) || r.Range.Contains(address) ||
						r.PrefixList == "pl-read" && listed || r.PrefixList == "pl-unread" && unreadHoldsAll)
				})
			})
		}
		var outcomes []bool
		for _, source := range addressesOf(from, ipv6) {
			for _, target := range addressesOf(to, ipv6) {
				for _, unread := range []bool{false, true} {
					outcomes = append(outcomes, passes(from, to, 0, target, unread) && passes(to, from, 1, source, unread))
				}
			}
		}
		path := New(region).Path(from, to, Flow{snapshot.NewTraffic(protocol, port, port), ipv6})
		if got, want := path.Answer(), verdictOf(outcomes); got != want || (got == Unknown && path.Doubt() == nil) {
			t.Fatalf("trial %d: got %v, want %v, for %+v in %+v", trial, got, want, path, region.Groups)
		}
		seen[path.Answer()]++
	}
	requireEveryAnswer(t, seen)
}

func TestACLsAgreeWithTryingEveryPacket(t *testing.T) {
	d, seen := dice{rand.New(rand.NewPCG(3, 4))}, map[Answer]int{}
	replyPorts := []int{firstReplyPort, firstReplyPort + 1, 40000, 40001, 50000, 50001, lastReplyPort}
	for trial := range 2000 {
		region, spelling := &snapshot.Region{}, map[string]spelt{}
		for _, subnet := range []string{"a", "b"} {
			acl := snapshot.ACL{ID: subnet, Subnets: []string{subnet}}
			for number := range d.IntN(12) {
				s, traffic := d.traffic(aclEdges)
				spelling[fmt.Sprint(subnet, number)] = s
				acl.Entries = append(acl.Entries, snapshot.ACLEntry{Number: number, Egress: d.IntN(2) == 0, Allow: d.IntN(4) > 0, Range: d.anyRange(), Traffic: traffic})
			}
			region.ACLs = append(region.ACLs, acl)
		}
		from, to, protocol, port, ipv6 := d.host("a"), d.host("b"), pick(d, []string{"tcp", "udp"}), 1+d.IntN(3), d.IntN(2) == 0
		model := func(acl snapshot.ACL, egress bool, peer Host, ports []int) Answer {
			var outcomes []bool
			for _, address := range addressesOf(peer, ipv6) {
				for _, port := range ports {
					i := slices.IndexFunc(acl.Entries, func(e snapshot.ACLEntry) bool {
						return e.Egress == egress && e.Range.Contains(address) && spelling[fmt.Sprint(acl.ID, e.Number)].admits(protocol, port)
					})
					outcomes = append(outcomes, i >= 0 && acl.Entries[i].Allow)
				}
			}
			return verdictOf(outcomes)
		}
		a, b := region.ACLs[0], region.ACLs[1]
		want := []Answer{model(a, true, to, []int{port}), model(b, false, from, []int{port}), model(b, true, from, replyPorts), model(a, false, to, replyPorts)}
		var got []Answer
		for _, c := range New(region).Crossings(from, to, Flow{snapshot.NewTraffic(protocol, port, port), ipv6}) {
			got = append(got, c.Answer)
			seen[c.Answer]++
		}
		if !slices.Equal(got, want) {
			t.Fatalf("trial %d: got %v, want %v, for %s %d from %v to %v in %+v", trial, got, want, protocol, port, from, to, region.ACLs)
		}
	}
	requireEveryAnswer(t, seen)
}

func requireEveryAnswer(t *testing.T, seen map[Answer]int) {
	t.Helper()
	for _, answer := range []Answer{Open, Blocked, Unknown} {
		if seen[answer] < 100 {
			t.Errorf("only %d trials were %v, so the test proves little", seen[answer], answer)
		}
	}
}

func TestWhatWasNotReadIsUnknown(t *testing.T) {
	https := snapshot.NewTraffic("tcp", 443, 443)
	n := New(&snapshot.Region{Groups: []snapshot.Group{
		{ID: "sg-range", Ingress: []snapshot.Rule{{Traffic: https, Range: netip.MustParsePrefix("10.0.0.0/8")}}},
		{ID: "sg-world", Ingress: []snapshot.Rule{{Traffic: https, Range: Anywhere(false)}}},
		{ID: "sg-hidden", Unlisted: true},
	}})
	for groups, want := range map[[2]string]Answer{
		{"sg-range", "sg-range"}: Unknown, {"sg-hidden", "sg-hidden"}: Unknown, {"sg-hidden", "sg-world"}: Open,
	} {
		if got := n.Admits(Host{Groups: groups[:]}, Host{Subnet: "subnet-unread"}, TCP(443, false)); got.Answer != want {
			t.Errorf("%v: got %+v, want %v", groups, got, want)
		}
	}
	if got := n.Crossings(Host{Subnet: "a"}, Host{Subnet: "b"}, TCP(443, false)); len(got) != 4 || got[0].Answer != Unknown {
		t.Errorf("without ACLs: got %+v", got)
	}
	if got := n.Crossings(Host{Subnet: "a"}, Host{Subnet: "a"}, TCP(443, false)); got != nil {
		t.Errorf("within a subnet: got %+v", got)
	}
}
