package audit

import (
	"fmt"
	"slices"
	"strings"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/internal/netpath"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

var endpointUnreachable = &Check{
	Name:     "endpoint-unreachable",
	Resource: "the endpoints' security group",
	Severity: "high",
	Summary:  "VPC endpoints that nodes depend on refuse a node group",
	Doc: `An interface endpoint with private DNS takes all of a VPC's traffic for its service, even where a NAT gateway
exists. Those for ec2, sts, ecr.api, ecr.dkr and eks-auth must admit every node group on 443, and sts its pods too.
Endpoints that share their groups are one finding.`,
	needs: with(pathCalls, calls.DescribeVpcEndpoints),
	run:   checkEndpoints,
}

var servicesForNodes = []string{"ec2", "sts", "ecr.api", "ecr.dkr", "eks-auth"}

func serviceOf(p *pass, e snapshot.Endpoint) string {
	_, service, _ := strings.Cut(e.Service, "com.amazonaws."+p.Name+".")
	return service
}

func checkEndpoints(p *pass) {
	needed := sets.Filter(p.Endpoints, func(e snapshot.Endpoint) bool {
		return e.PrivateDNS && strings.EqualFold(e.State, "available") && len(e.Groups) > 0 && slices.Contains(servicesForNodes, serviceOf(p, e))
	})
	for _, sharing := range sets.Partition(needed, func(e snapshot.Endpoint) string { return e.VPC + strings.Join(e.Groups, ",") }) {
		checkSharedEndpoints(p, sharing.Items)
	}
}

func checkSharedEndpoints(p *pass, endpoints []snapshot.Endpoint) {
	groups := endpoints[0].Groups
	var paths []netpath.Path
	var refused []*estate.NodeGroup
	var refusing []string
	for _, g := range sets.Filter(p.nodeGroups(), func(g *estate.NodeGroup) bool { return g.Cluster.VPC == endpoints[0].VPC }) {
		for _, e := range endpoints {
			if path, blocked := judgeEndpoint(p, g, e); blocked {
				paths, refused = append(paths, path), append(refused, g)
				refusing = append(refusing, e.ID)
			}
		}
	}
	if len(paths) == 0 {
		return
	}
	endpoints = sets.Filter(endpoints, func(e snapshot.Endpoint) bool { return slices.Contains(refusing, e.ID) })
	names := sets.Union(groupIDs(refused))
	services := list(sets.Union(sets.Map(endpoints, func(e snapshot.Endpoint) string { return serviceOf(p, e) })))
	f := p.blocked(Finding{
		Resource: p.groupResource(groups[0]), Clusters: clustersOf(refused), Severity: High, Affected: slices.Concat(names, refusing),
		Title: fmt.Sprintf("VPC endpoints for %s refuse %s on 443", services, some(names)),
		Declared: fmt.Sprintf("Private DNS sends these services to %s.",
			list(sets.Map(endpoints, func(e snapshot.Endpoint) string { return named(e.ID, serviceOf(p, e)) }))),
		Impact: fmt.Sprintf("Calls to %s time out, so new nodes fail to join, images fail to pull, or pods get no credentials.", services),
		Fix:    Fix{Summary: "Admit the nodes on tcp 443."},
	}, paths[0], refused[0].ID(), "the endpoints")
	for _, path := range paths {
		f.Fix.Commands = append(f.Fix.Commands, openCommands(p.Region, path)...)
	}
	p.report(f, groups[1:]...)
}

func judgeEndpoint(p *pass, g *estate.NodeGroup, e snapshot.Endpoint) (netpath.Path, bool) {
	c, sources, targets := g.Cluster, g.NodeHosts, p.HostsIn(e.Groups, e.Subnets)
	if serviceOf(p, e) == "sts" {
		sources = g.Hosts()
	}
	// Nodes of an IPv6 cluster have IPv4 too, and most endpoints have nothing else.
	if c.IPv6 {
		if path, _ := p.Net.Worst(sources, targets, c.TCP(443)); path.Answer() == netpath.Open {
			return path, false
		}
	}
	path, blocked := p.judge(sources, targets, netpath.TCP(443, false), e.Groups[0])
	// Nodes with no way out at all are one cause, and cluster-egress-revoked's finding.
	if blocked && path.Ingress.Answer != netpath.Blocked && slices.Contains(path.From.Groups, c.Group) && !hasWayOut(p, c, path.From) {
		return path, false
	}
	return path, blocked
}
