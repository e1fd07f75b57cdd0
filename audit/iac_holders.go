package audit

import (
	"cmp"
	"slices"
	"strings"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// holder is a live resource that has a set of groups.
type holder struct {
	resource Resource
	vpc      string
	groups   []string
	// point is the id by which attachment resources name it.
	point   string
	events  []string
	verify  string
	restore func(groups []string) string
}

// holderOf returns nil if there is nothing to compare, after reporting any deletion or gap.
func (p *pass) holderOf(d *snapshot.Declaration) *holder {
	kind, find := d.Kind, p.interfaceHolder
	if kind == snapshot.KindAttachment {
		if kind = snapshot.KindInterface; strings.HasPrefix(d.ID, "vpce-") {
			kind = snapshot.KindEndpoint
		}
	}
	listings := []snapshot.Call{calls.DescribeNetworkInterfaces, calls.DescribeVpcs}
	verify := p.showInterfaces([]string{d.ID})
	switch kind {
	case snapshot.KindInstance:
		find, listings, verify = p.instanceHolder, append(listings, calls.DescribeInstances), p.aws("ec2", "describe-instances", "--instance-ids", d.ID)
	case snapshot.KindEndpoint:
		find, listings, verify = p.endpointHolder, []snapshot.Call{calls.DescribeVpcEndpoints}, p.aws("ec2", "describe-vpc-endpoints", "--vpc-endpoint-ids", d.ID)
	case snapshot.KindVPN:
		find, listings = p.vpnHolder, []snapshot.Call{calls.DescribeClientVpnEndpoints}
		verify = p.aws("ec2", "describe-client-vpn-endpoints", "--client-vpn-endpoint-ids", d.ID)
	case snapshot.KindCluster:
		if failure := p.Failures.Of(calls.DescribeCluster, d.ID); failure != nil || !p.audit.wantsCluster(d.ID) {
			p.undecided(d, failure)
			return nil
		}
		find, listings, verify = p.clusterHolder, []snapshot.Call{calls.ListClusters}, p.aws("eks", "describe-cluster", "--name", d.ID)
	}
	h := find(d.ID)
	switch {
	case h != nil:
		h.verify = verify
	case d.Kind == snapshot.KindAttachment && p.code().First(d.ID, kind) != nil:
	case p.isDeleted(d, listings...):
		p.reportDeleted(d, kind, Low, verify)
	}
	return h
}

func (p *pass) interfaceHolder(id string) *holder {
	eni := p.code().Interface(id)
	if eni == nil {
		return nil
	}
	return &holder{
		resource: Resource{Type: string(snapshot.KindInterface), ID: id, Name: eni.Description}, vpc: eni.VPC, groups: eni.Groups, point: id,
		events: attachmentChanges, restore: func(groups []string) string { return p.setGroups(id, groups) },
	}
}

func (p *pass) instanceHolder(id string) *holder {
	primary := p.PrimaryOf(id)
	if primary == nil {
		return nil
	}
	h := p.interfaceHolder(primary.ID)
	h.resource = Resource{Type: string(snapshot.KindInstance), ID: id, Name: cmp.Or(p.Instance(id), &snapshot.Instance{}).Name}
	return h
}

func (p *pass) endpointHolder(id string) *holder {
	i := slices.IndexFunc(p.Endpoints, func(e snapshot.Endpoint) bool {
		return e.ID == id && !strings.HasPrefix(strings.ToLower(e.State), "delet")
	})
	if i < 0 {
		return nil
	}
	e := &p.Endpoints[i]
	restore := func(groups []string) string {
		return p.aws(slices.Concat([]string{"ec2", "modify-vpc-endpoint", "--vpc-endpoint-id", id},
			flagWith("--add-security-group-ids", sets.Without(groups, e.Groups)), flagWith("--remove-security-group-ids", sets.Without(e.Groups, groups)))...)
	}
	return &holder{resource: endpointResource(e),
		vpc: e.VPC, groups: e.Groups, point: id, events: []string{"ModifyVpcEndpoint"}, restore: restore}
}

func flagWith(flag string, values []string) []string {
	if len(values) == 0 {
		return nil
	}
	return append([]string{flag}, values...)
}

func (p *pass) vpnHolder(id string) *holder {
	i := slices.IndexFunc(p.Region.Region.VPNs, func(v snapshot.VPN) bool { return v.ID == id })
	if i < 0 {
		return nil
	}
	v := &p.Region.Region.VPNs[i]
	restore := func(groups []string) string { return applyVPNGroups(p.Region, v, groups) }
	return &holder{resource: vpnResource(v), vpc: v.VPC, groups: v.Groups, point: id, restore: restore, events: vpnChanges}
}

func (p *pass) clusterHolder(name string) *holder {
	i := slices.IndexFunc(p.Clusters, func(c *estate.Cluster) bool { return c.Name == name })
	if i < 0 {
		return nil
	}
	c := p.Clusters[i]
	restore := func(groups []string) string {
		return p.aws("eks", "update-cluster-config", "--name", name, "--resources-vpc-config", "securityGroupIds=["+strings.Join(groups, ",")+"]")
	}
	return &holder{resource: clusterResource(c), vpc: c.VPC, groups: c.AdditionalGroups, point: name, restore: restore}
}
