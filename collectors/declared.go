package collectors

import (
	"cmp"
	"slices"

	"driftaudit/audit/snapshot"
	"driftaudit/collectors/internal/async"
	"driftaudit/collectors/internal/cfn"
	"driftaudit/internal/sets"
)

// declared joins what the states and every region's stacks declare.
func (c *run) declared() snapshot.Declared {
	all := c.states.Declared
	if c.opts.CloudFormation {
		all.Sources, all.Resources = append(all.Sources, snapshot.CloudFormation), joinDeclarations(all.Resources, c.fromStacks)
	}
	return sortDeclared(all)
}

// joinDeclarations spares the copy when one large state is all there is.
func joinDeclarations(all, more []snapshot.Declaration) []snapshot.Declaration {
	if len(all) == 0 {
		return more
	}
	return append(all, more...)
}

func sortDeclared(all snapshot.Declared) snapshot.Declared {
	slices.Sort(all.Sources)
	slices.SortStableFunc(all.Resources, func(a, b snapshot.Declaration) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Address, b.Address), cmp.Compare(a.Account, b.Account), cmp.Compare(a.Region, b.Region))
	})
	return all
}

// readDeclared reads what code declares here and no other check had a use for.
func (r *region) readDeclared(out *snapshot.Region, stacks []cfn.Stack) {
	fromStacks := r.resolveStacks(out, stacks)
	r.mu.Lock()
	r.fromStacks = append(r.fromStacks, fromStacks...)
	r.mu.Unlock()

	here := sets.Filter(slices.Concat(pointersTo(r.states.Resources), pointersTo(fromStacks)), func(d *snapshot.Declaration) bool {
		return d.MayBeIn(r.id, r.name) && d.Unresolved == ""
	})
	if len(here) > 0 {
		async.All(
			func() { out.Templates = r.withVersions(out.Templates, declaredVersions(out, here)) },
			func() { r.addDeclaredKeys(out, here) },
		)
	}
}

// declaredVersions returns the template versions that code names, those that
// are in use instead, and those behind the instances of declared scaling groups.
func declaredVersions(out *snapshot.Region, declared []*snapshot.Declaration) []snapshot.TemplateRef {
	var refs []snapshot.TemplateRef
	launchers, exists := map[string]bool{}, map[string]bool{}
	for _, d := range declared {
		if d.Kind == snapshot.KindScalingGroup || d.Kind == snapshot.KindNodeGroup {
			launchers[d.ID] = true
		}
		if d.Template.ID != "" {
			refs = append(refs, d.Template)
		}
	}
	for i := range out.ScalingGroups {
		if group := &out.ScalingGroups[i]; launchers[group.Name] {
			refs = append(refs, group.Templates...)
		}
	}
	for i := range out.Instances {
		if instance := &out.Instances[i]; launchers[instance.ScalingGroup] {
			refs = append(refs, instance.Template)
		}
	}
	for _, cluster := range out.Clusters {
		for _, group := range cluster.NodeGroups {
			if launchers[cluster.Name+"/"+group.Name] {
				refs = append(refs, group.Template)
			}
		}
	}
	for i := range out.Templates {
		exists[out.Templates[i].ID] = true
	}
	return sets.Filter(refs, func(ref snapshot.TemplateRef) bool { return exists[ref.ID] })
}

func (r *region) addDeclaredKeys(out *snapshot.Region, declared []*snapshot.Declaration) {
	var refs []string
	grantees := map[string][]string{}
	for _, d := range declared {
		if d.Policy != "" || d.Grant != nil || d.Kind == snapshot.KindDefaultKey {
			refs = append(refs, d.ID)
		}
		if d.Grant != nil {
			grantees[d.ID] = append(grantees[d.ID], d.Grant.Grantee)
		}
	}
	for _, key := range r.readKeys(distinct(refs)) {
		if i := slices.IndexFunc(out.Keys, func(k snapshot.Key) bool { return k.ARN == key.ARN }); i >= 0 {
			out.Keys[i].Refs = distinct(out.Keys[i].Refs, key.Refs)
		} else {
			out.Keys = append(out.Keys, key)
		}
	}
	out.Keys = sortedBy(out.Keys, func(k *snapshot.Key) string { return k.ARN })
	async.Each(pointersTo(out.Keys), func(key *snapshot.Key) {
		wanted := distinct(sets.Map(key.Refs, func(ref string) []string { return grantees[ref] })...)
		if client, _ := r.ownerOf(key); client != nil && hasPolicy(key) && len(sets.Without(wanted, key.Grantees)) > 0 {
			r.completeGrants(client, key, distinct(key.Grantees, wanted))
		}
	})
}
