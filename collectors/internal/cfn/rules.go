package cfn

import (
	"cmp"
	"net/netip"
	"slices"

	"driftaudit/audit/snapshot"
)

// defaultEgress is a rule that EC2 gives a new group. It is optional: a
// template that does not mention it does not say whether it is wanted.
func defaultEgress(everywhere netip.Addr) snapshot.DeclaredRule {
	rule := snapshot.Rule{Traffic: snapshot.NewTraffic("all", 0, 0), Range: netip.PrefixFrom(everywhere, 0)}
	return snapshot.DeclaredRule{Rule: rule, Egress: true, Optional: true}
}

func group(d *draft) {
	for _, entry := range d.property("SecurityGroupIngress").elements() {
		d.addRule(entry, false)
	}
	egress := d.property("SecurityGroupEgress").elements()
	for _, entry := range egress {
		d.addRule(entry, true)
	}
	// Declared egress removes the IPv4 default. It is not known to remove the IPv6 one.
	d.Rules = append(d.Rules, defaultEgress(netip.IPv6Unspecified()))
	if len(egress) == 0 {
		d.Rules = append(d.Rules, defaultEgress(netip.IPv4Unspecified()))
	}
}

// dropDisplacedDefaults removes the default egress of the groups to which
// their own stack adds an egress rule.
func dropDisplacedDefaults(stack []snapshot.Declaration) {
	narrowed := map[string]bool{}
	for _, d := range stack {
		if d.Kind == snapshot.KindRule && d.Rules[0].Egress {
			narrowed[d.ID] = true
		}
	}
	for i := range stack {
		if d := &stack[i]; d.Kind == snapshot.KindGroup && narrowed[d.ID] {
			d.Rules = slices.DeleteFunc(d.Rules, func(r snapshot.DeclaredRule) bool { return r == defaultEgress(netip.IPv4Unspecified()) })
		}
	}
}

func standaloneRule(egress bool) func(*draft) {
	return func(d *draft) {
		properties := d.property()
		if d.ID = cmp.Or(d.text(properties.get("GroupId")), d.text(properties.get("GroupName"))); d.ID == "" {
			d.cannotResolve("a group that it does not name")
		}
		d.addRule(properties, egress)
	}
}

// addRule leaves the protocol or the peer empty if it cannot be resolved.
func (d *draft) addRule(entry value, egress bool) {
	var rule snapshot.Rule
	traffic := &draft{}
	protocol := traffic.text(entry.get("IpProtocol"))
	from, to := traffic.number(entry.get("FromPort"), -1), traffic.number(entry.get("ToPort"), -1)
	if traffic.Unresolved == "" && protocol != "" {
		rule.Traffic = snapshot.NewTraffic(protocol, from, to)
	}
	d.Unresolved = cmp.Or(d.Unresolved, traffic.Unresolved)

	first := func(names ...string) (found string) {
		for _, name := range names {
			found = cmp.Or(found, d.text(entry.get(name)))
		}
		return found
	}
	if prefix, err := netip.ParsePrefix(first("CidrIp", "CidrIpv6")); err == nil {
		rule.Range = prefix.Masked()
	} else if rule.PrefixList = first("SourcePrefixListId", "DestinationPrefixListId"); rule.PrefixList == "" {
		rule.Group = first("SourceSecurityGroupId", "DestinationSecurityGroupId", "SourceSecurityGroupName")
	}
	if rule.Protocol == "" || rule.Peer() == "" {
		d.cannotResolve("a rule's protocol or peer")
	}
	d.Rules = append(d.Rules, snapshot.DeclaredRule{Rule: rule, Egress: egress})
}
