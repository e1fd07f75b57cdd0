package collectors

import (
	"slices"

	"driftaudit/audit/snapshot"
	"driftaudit/collectors/internal/async"
)

// readNodes reads clusters, instances and whatever launches them. Without
// clusters, only the scaling groups matter, as users of the default key.
func (r *region) readNodes(out *snapshot.Region, hasClusters bool, vpcs func() []string, clusters func() []snapshot.Cluster) {
	if !hasClusters {
		out.ScalingGroups = r.listScalingGroups()
		return
	}
	async.All(
		func() { out.Clusters = clusters() },
		func() { out.Templates = r.listCurrentTemplates() },
		func() { out.Instances = r.listInstances(vpcs) },
		func() { out.Volumes = r.listClaimVolumes() },
		func() {
			out.ScalingGroups = r.listScalingGroups()
			out.LaunchConfigurations = r.listLaunchConfigurations(out.ScalingGroups)
		},
	)
	assignScalingGroups(out)
	current := out.Templates
	async.All(
		func() { r.markRefreshes(out, current) },
		func() { r.addPoolVolumes(out) },
		func() {
			out.Templates = r.withVersions(current, templatesInUse(out))
			r.readImages(out)
		},
	)
}

// assignScalingGroups finds the cluster of each scaling group that its own
// tags do not place, and keeps the members of those in a cluster only.
func assignScalingGroups(out *snapshot.Region) {
	clusterOf := map[string]string{}
	for i := range out.Instances {
		if instance := &out.Instances[i]; instance.Cluster != "" {
			clusterOf[instance.ScalingGroup] = instance.Cluster
		}
	}
	for _, cluster := range out.Clusters {
		for _, group := range cluster.NodeGroups {
			for _, name := range group.ScalingGroups {
				clusterOf[name] = cluster.Name
			}
		}
	}
	for i := range out.ScalingGroups {
		group := &out.ScalingGroups[i]
		if cluster, ok := clusterOf[group.Name]; ok {
			group.Cluster = cluster
		}
		if group.Cluster == "" {
			group.Members = nil
		}
	}
}

// nodeScalingGroups returns the scaling groups of the clusters that were read.
func nodeScalingGroups(out *snapshot.Region) []*snapshot.ScalingGroup {
	var groups []*snapshot.ScalingGroup
	for i := range out.ScalingGroups {
		group := &out.ScalingGroups[i]
		if slices.ContainsFunc(out.Clusters, func(c snapshot.Cluster) bool { return c.Name == group.Cluster }) {
			groups = append(groups, group)
		}
	}
	return groups
}

// templatesInUse returns the versions that nodes came from or will come from.
func templatesInUse(out *snapshot.Region) []snapshot.TemplateRef {
	var refs []snapshot.TemplateRef
	isNodeGroup := map[string]bool{}
	for _, group := range nodeScalingGroups(out) {
		isNodeGroup[group.Name] = true
		refs = append(refs, group.Templates...)
		for _, member := range group.Members {
			refs = append(refs, member.Template)
		}
	}
	for i := range out.Instances {
		if instance := &out.Instances[i]; isNodeGroup[instance.ScalingGroup] && instance.State == "running" {
			refs = append(refs, instance.Template)
		}
	}
	return append(refs, uncopiedTemplates(out)...)
}

// nextLaunches returns the settings that node groups would give a new node.
func nextLaunches(out *snapshot.Region) []*snapshot.Launch {
	templates, configurations := map[snapshot.TemplateRef]bool{}, map[string]bool{}
	for _, group := range nodeScalingGroups(out) {
		configurations[group.LaunchConfiguration] = true
		for _, ref := range group.Templates {
			templates[ref] = true
		}
	}
	for _, ref := range uncopiedTemplates(out) {
		templates[ref] = true
	}
	var launches []*snapshot.Launch
	for i := range out.Templates {
		if t := &out.Templates[i]; slices.ContainsFunc(t.Refs(), func(ref snapshot.TemplateRef) bool { return templates[ref] }) {
			launches = append(launches, &t.Launch)
		}
	}
	for i := range out.LaunchConfigurations {
		if c := &out.LaunchConfigurations[i]; configurations[c.Name] {
			launches = append(launches, &c.Launch)
		}
	}
	return launches
}

// uncopiedTemplates returns the templates of managed node groups that have no
// scaling group, and so no copy of EKS's to read.
func uncopiedTemplates(out *snapshot.Region) []snapshot.TemplateRef {
	exists := map[string]bool{}
	for i := range out.ScalingGroups {
		exists[out.ScalingGroups[i].Name] = true
	}
	var refs []snapshot.TemplateRef
	for _, cluster := range out.Clusters {
		for _, group := range cluster.NodeGroups {
			if !slices.ContainsFunc(group.ScalingGroups, func(name string) bool { return exists[name] }) {
				refs = append(refs, group.Template)
			}
		}
	}
	return refs
}
