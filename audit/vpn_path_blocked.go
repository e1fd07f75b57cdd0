package audit

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/internal/netpath"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

var vpnPathBlocked = &Check{
	Name:     "vpn-path-blocked",
	Resource: "Client VPN endpoint",
	Severity: "medium; low for a private cluster that merely refuses the VPN, or a rule for a whole private block",
	Summary:  "A rule admits a VPN's client range, which targets never see",
	Doc: `Client VPN translates IPv4 client addresses to those of its own interfaces, so a rule for the client range has no
effect. It is reported when its group is in use and nothing else admits the VPN. A cluster with only a private endpoint
that refuses a VPN in its VPC on 443 is noted too.`,
	needs: with(vpnCalls, calls.DescribeSecurityGroups),
	reads: clusterCalls,
	run: func(p *pass) {
		for _, v := range p.vpns() {
			// A VPN whose groups are still on their way is vpn-sg-drift's finding.
			sources := slices.Concat(p.VPNHosts(v), p.HostsIn(v.Groups, v.Subnets()))
			checkPrivateClusters(p, v, sources, checkClientRangeRules(p, v, sources))
		}
	},
}

// checkClientRangeRules returns the groups that it reports.
func checkClientRangeRules(p *pass, v *estate.VPN, sources []netpath.Host) (reported []string) {
	for i := range p.Groups {
		group := &p.Groups[i]
		rules := sets.Filter(group.Ingress, func(rule snapshot.Rule) bool { return len(clientRanges(p, v, rule)) > 0 })
		if group.VPC != v.VPC || len(rules) == 0 {
			continue
		}
		carriers := sets.Filter(p.InUse(group.ID), func(eni *snapshot.Interface) bool { return estate.RoleOf(eni) != estate.ClientVPN })
		if rules = p.refusedAmong(rules, carriers, sources, v.ID); len(rules) == 0 {
			continue
		}
		severity := Low
		if slices.ContainsFunc(rules, func(rule snapshot.Rule) bool { return slices.ContainsFunc(clientRanges(p, v, rule), isSpecific) }) {
			severity = Medium
		}
		who := p.whoChangedRule(group.ID, rules[0].Peer(), ruleAdditions)
		p.report(Finding{
			Resource: vpnResource(v.VPN), Clusters: p.ClustersIn(v.VPC), Severity: severity, Affected: []string{group.ID}, Evidence: []string{who},
			Title:    fmt.Sprintf("Group %s admits the client range of VPN %s, which it never sees", group.Name, cmp.Or(v.Name, v.ID)),
			Declared: fmt.Sprintf("%s admits %s on %s. The VPN's clients have %s.", p.label(group.ID), rules[0].Peer(), trafficOf(rules), v.ClientRange),
			Actual:   fmt.Sprintf("Client traffic arrives from the VPN's own interfaces, with %s, and no rule admits those.", p.labels(v.Groups)),
			Impact:   fmt.Sprintf("VPN users cannot reach whatever carries %s.", p.label(group.ID)),
			Verify:   p.showRules(group.ID),
			Fix: Fix{Summary: "Admit the VPN's security group in place of its client range.",
				Commands: p.admitWorkloads(group.ID, rules, p.HostsIn(v.Groups, nil))},
		}, "rule", group.ID)
		reported = append(reported, group.ID)
	}
	return reported
}

// clientRanges returns those of a rule's ranges that hold VPN clients. IPv6 is not translated.
func clientRanges(p *pass, v *estate.VPN, rule snapshot.Rule) []netip.Prefix {
	ranges, _ := p.Net.Ranges(rule)
	return sets.Filter(ranges, func(r netip.Prefix) bool { return r.Addr().Is4() && r.Overlaps(v.ClientRange) })
}

// isSpecific is false for a whole private block, which is as likely there for some other network.
func isSpecific(r netip.Prefix) bool {
	return !slices.ContainsFunc([]string{"10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"}, func(block string) bool {
		return netpath.Contains(r, netip.MustParsePrefix(block))
	})
}

func checkPrivateClusters(p *pass, v *estate.VPN, sources []netpath.Host, reported []string) {
	for _, c := range p.clusters() {
		explained := sets.Overlap(estate.GroupsOf(c.PlaneHosts), reported)
		if c.VPC != v.VPC || c.PublicEndpoint || explained || !p.refusesAll(c.PlaneHosts, sources, https, v.ID) {
			continue
		}
		name := cmp.Or(v.Name, v.ID)
		p.report(p.blocked(Finding{
			Resource: vpnResource(v.VPN), Clusters: []string{c.Name}, Severity: Low, Affected: []string{c.Name},
			Title:    fmt.Sprintf("Private cluster %s refuses VPN %s on 443", c.Name, name),
			Declared: fmt.Sprintf("Cluster %s has only a private endpoint, and the VPN is in its VPC.", c.Name),
			Impact:   "kubectl times out over this VPN.",
			Fix:      Fix{Summary: "If its users should reach the cluster, admit the VPN on tcp 443."},
		}, p.Net.Path(sources[len(sources)-1], c.PlaneHosts[0], netpath.TCP(443, false)), "the VPN", thePlane), "cluster", c.Name)
	}
}
