package audit

import (
	"cmp"
	"fmt"
	"time"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
)

var vpnGroupDrift = &Check{
	Name:     "vpn-sg-drift",
	Resource: "Client VPN endpoint",
	Severity: "high",
	Summary:  "A Client VPN endpoint shows one set of groups while its interfaces enforce another",
	Doc: `A change through ModifyClientVpnEndpoint, which Terraform and CloudFormation use, shows everywhere at once but
may take four hours to reach the interfaces. With --who, the finding says whether that time has passed. No API links an
interface to its endpoint, so they are matched by description and subnet; where several endpoints share a subnet, an
interface is reported only if it matches none of them.`,
	needs: vpnCalls,
	run: func(p *pass) {
		for _, v := range p.vpns() {
			checkVPNGroups(p, v)
		}
	},
}

const vpnPropagation = 4 * time.Hour

// vpns returns the endpoints in scope that have a subnet.
func (p *pass) vpns() []*estate.VPN {
	var vpns []*estate.VPN
	for _, v := range p.VPNs() {
		if p.wantsVPC(v.VPC) && (len(v.Subnets()) > 0 || v.Doubt != nil) {
			vpns = append(vpns, v)
		}
	}
	if len(p.audit.opts.Clusters) > 0 && len(p.Region.Region.VPNs) > 0 {
		// The scope is the clusters' VPCs, which only these calls tell.
		p.unknown(p.FailedListing(calls.ListClusters))
		for _, name := range p.audit.opts.Clusters {
			p.unknown(p.Failures.Of(calls.DescribeCluster, name))
		}
	}
	return vpns
}

func checkVPNGroups(p *pass, v *estate.VPN) {
	p.unknown(v.Doubt, v.ID)
	d := &drift{p: p}
	for _, eni := range v.Interfaces {
		if p.Settled(eni.AttachedAt) && len(v.Groups) > 0 {
			d.compare(eni, v.Groups, eni.Groups)
		}
	}
	if !d.found() {
		if p.Lags(v) {
			p.postpone(v.ID) // AWS has just replaced the interfaces that differ.
		}
		return
	}
	f := d.finding()
	f.Resource, f.Clusters, f.Severity = vpnResource(v.VPN), p.ClustersIn(v.VPC), High
	f.Title = fmt.Sprintf("Interfaces of Client VPN %s %s, unlike the endpoint", cmp.Or(v.Name, v.ID), p.difference(f))
	f.Declared = fmt.Sprintf("%s, by the endpoint.", p.labels(v.Groups))
	f.Impact = "Client traffic is filtered by the interfaces' groups, so rules that trust the endpoint's do not admit it. A group still on an interface cannot be deleted."
	event, who := p.change(snapshot.Trace{Resources: []string{v.ID}, Events: vpnChanges})
	f.Evidence = []string{propagation(p, event), who}
	if len(v.Rivals) > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("Their subnets also serve %s, whose groups they do not match either. AWS does not say whose an interface is.", list(v.Rivals)))
	}
	f.Fix = Fix{Summary: "Apply the groups to the target network, which takes effect promptly.", Commands: []string{applyVPNGroups(p.Region, v.VPN, v.Groups)}}
	p.report(f)
}

func propagation(p *pass, change *snapshot.Event) string {
	if change == nil {
		return "A change may take four hours to reach the interfaces, so it may still be propagating."
	}
	age := p.Snapshot.CapturedAt.Sub(change.Time)
	if age > vpnPropagation {
		return fmt.Sprintf("The endpoint was changed %s ago: the four hours that a change may take have passed.", count(int(age.Hours()), "hour"))
	}
	return fmt.Sprintf("The endpoint was changed %s ago: a change may take four hours, so it may still be propagating.", count(int(age.Minutes()), "minute"))
}
