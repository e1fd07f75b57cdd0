package audit

import (
	"fmt"
	"regexp"
	"slices"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

var groupNotAttached = &Check{
	Name:     "sg-not-attached",
	Resource: "security group",
	Severity: "medium if its name says node or worker, or an endpoint or the control plane trusts it; else low",
	Summary:  "A group made for a cluster's nodes is trusted by others, but no node carries it",
	Doc: `The group is tagged for a cluster, is on no interface and in no template or cluster setting, and a group in use
admits it for traffic that the real nodes are refused. An unused group that keeps nobody out, as terraform-aws-eks and
eksctl often leave, is not reported. One that Karpenter may select for a pool that is now empty is low.`,
	needs: with(pathCalls, calls.DescribeLaunchTemplateVersions, calls.DescribeLaunchConfigurations),
	run:   checkUnattachedGroups,
}

var namedForNodes = regexp.MustCompile(`(?i)node|worker`)

func checkUnattachedGroups(p *pass) {
	trusts, declared := trustsByPeer(p.Region), declaredGroups(p.Region)
	for i := range p.Groups {
		group := &p.Groups[i]
		if len(trusts[group.ID]) == 0 || len(p.Carriers(group.ID)) > 0 || declared[group.ID] || declared[group.Name] || group.BalancerOf != "" {
			continue
		}
		clusters := sets.Filter(p.clusters(), func(c *estate.Cluster) bool {
			return c.VPC == group.VPC && (group.MadeFor == c.Name || slices.Contains(group.ClusterTags, c.Name))
		})
		if len(clusters) > 0 && !sets.Overlap(group.ClusterTags, p.unreadable) {
			checkUnattached(p, group, clusters, trusts[group.ID])
		}
	}
}

// declaredGroups returns every group that a cluster or any template names.
func declaredGroups(r *estate.Region) map[string]bool {
	var named []string
	for _, c := range r.Clusters {
		named = append(named, c.PlaneGroups()...)
	}
	for i := range r.Templates {
		named = append(named, r.Templates[i].NamedGroups()...)
	}
	for i := range r.LaunchConfigurations {
		named = append(named, r.LaunchConfigurations[i].NamedGroups()...)
	}
	declared := map[string]bool{}
	for _, id := range named {
		declared[id] = true
	}
	return declared
}

func checkUnattached(p *pass, group *snapshot.Group, clusters []*estate.Cluster, trusts []trust) {
	groups := slices.Concat(sets.Map(clusters, func(c *estate.Cluster) []*estate.NodeGroup { return c.NodeGroups })...)
	nodes := slices.Concat(sets.Map(groups, (*estate.NodeGroup).Hosts)...)
	f := Finding{Resource: p.groupResource(group.ID), Clusters: clusterNames(clusters), Severity: Low, Affected: groupIDs(groups)}
	var refusers []string
	for _, t := range trusts {
		carriers := p.InUse(t.group.ID)
		refused := p.refusedAmong(t.rules, carriers, nodes, group.ID)
		if len(refused) == 0 {
			continue
		}
		if namedForNodes.MatchString(group.Name+" "+group.Label) || slices.ContainsFunc(carriers, isPlaneOrEndpoint) {
			f.Severity = Medium
		}
		refusers = append(refusers, t.group.ID)
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s admits it on %s, and refuses the nodes.", p.label(t.group.ID), trafficOf(refused)))
		f.Fix.Commands = append(f.Fix.Commands, p.admitWorkloads(t.group.ID, refused, nodes)...)
	}
	if len(refusers) == 0 {
		return
	}
	for _, g := range groups {
		if g.Doubt != nil {
			p.unknown(g.Doubt, group.ID)
			return
		}
	}
	if group.Discoverable {
		f.Severity, f.Evidence = Low, append(f.Evidence, "It has Karpenter's discovery tag, so a node pool that is empty now may attach it.")
	}
	carried := estate.GroupsOf(nodes)
	f.Missing, f.Attachment = []string{group.ID}, p.attachment(append(carried, group.ID), carried)
	f.Title = fmt.Sprintf("Group %s is trusted as the nodes of %s, but no node carries it", group.Name, list(f.Clusters))
	f.Declared = fmt.Sprintf("%s is tagged for cluster %s, and is trusted by %s.", p.label(group.ID), list(f.Clusters), p.labels(refusers))
	f.Actual = fmt.Sprintf("It is on no interface and in no template. The nodes carry %s.", p.labels(carried))
	f.Impact = fmt.Sprintf("The rules that name it admit nothing, so the nodes are refused by %s.", p.labels(refusers))
	f.Verify = p.showCarriers(group.ID)
	f.Fix.Summary = "Admit the groups that the nodes really carry, or add this group to their launch template, keeping the present ones. " +
		"Attaching it to live interfaces lasts only until the next scale-out."
	p.report(f)
}

func isPlaneOrEndpoint(eni *snapshot.Interface) bool {
	return eni.Type == "vpc_endpoint" || estate.RoleOf(eni) == estate.ControlPlane
}
