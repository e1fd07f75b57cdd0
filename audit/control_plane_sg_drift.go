package audit

import (
	"fmt"

	"driftaudit/audit/internal/estate"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

var controlPlaneDrift = &Check{
	Name:     "control-plane-sg-drift",
	Resource: "cluster",
	Severity: "medium",
	Summary:  "The control plane's interfaces differ from the cluster's groups",
	Doc: `Compares the interfaces described "Amazon EKS NAME" with the cluster group plus the additional groups. It is
quiet while the cluster is updating.`,
	needs: with(clusterCalls, calls.DescribeNetworkInterfaces),
	run:   forEachCluster(checkControlPlane),
}

func checkControlPlane(p *pass, c *estate.Cluster) {
	switch {
	case c.Status == "UPDATING":
		p.postpone(c.Name)
		return
	case c.Group == "":
		p.unknown(c.NoGroup(), c.Name)
		return
	case len(c.Plane) == 0:
		p.unknown(p.Net.Unread(calls.DescribeNetworkInterfaces, c.Name, "no interface of the control plane was found"), c.Name)
	}
	d := &drift{p: p}
	// A deleted group cannot be carried, and is sg-deleted's finding.
	declared := sets.Without(c.PlaneGroups(), deletedAmong(p, c, c.PlaneGroups()))
	for _, eni := range c.Plane {
		if p.Settled(eni.AttachedAt) {
			d.compare(eni, declared, eni.Groups)
		}
	}
	if !d.found() {
		return
	}
	f := d.finding()
	if failure := p.FailedListing(calls.DescribeSecurityGroups); failure != nil && len(p.Absent(f.Missing)) > 0 {
		p.unknown(failure, c.Name)
		return
	}
	f.Resource, f.Clusters, f.Severity = clusterResource(c), []string{c.Name}, Medium
	f.Title = fmt.Sprintf("Control plane interfaces of %s %s, unlike the cluster's settings", c.Name, p.difference(f))
	f.Declared = fmt.Sprintf("%s, by the cluster's resourcesVpcConfig.", p.labels(declared))
	f.Impact = "EKS replaces these interfaces at the next upgrade and the change is lost. Until then, access depends on which one a connection meets."
	f.Evidence = []string{d.who()}
	f.Fix = Fix{Commands: d.restore(), Summary: "If the change is wanted, make it to the cluster's additional security groups. If not, restore the groups."}
	p.report(f)
}
