package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// checkDeclaredLaunches is the part of iac-sg-drift about what new instances get.
func checkDeclaredLaunches(p *pass) {
	for _, d := range p.comparable(snapshot.KindTemplate, snapshot.KindLaunchConfiguration, snapshot.KindScalingGroup, snapshot.KindNodeGroup) {
		switch d.Kind {
		case snapshot.KindTemplate:
			checkDeclaredTemplate(p, d)
		case snapshot.KindLaunchConfiguration:
			checkDeclaredConfiguration(p, d)
		case snapshot.KindScalingGroup:
			checkDeclaredScalingGroup(p, d)
		default:
			checkDeclaredNodeGroup(p, d)
		}
	}
}

// inCode is what a template or launch configuration declares.
func inCode(d *snapshot.Declaration) *estate.Source {
	return &estate.Source{Launch: snapshot.Launch{Groups: d.Groups, Cards: d.Cards}}
}

// checkDeclaredTemplate compares the latest version, which is the one that both tools manage.
func checkDeclaredTemplate(p *pass, d *snapshot.Declaration) {
	verify := p.aws("ec2", "describe-launch-template-versions", "--launch-template-id", d.ID, "--versions", "$Latest", "$Default")
	latest := p.LaunchSource(snapshot.TemplateRef{ID: d.ID, Version: "$Latest"}, "")
	if latest.Doubt != nil {
		if p.isDeleted(d, calls.DescribeLaunchTemplateVersions) {
			p.reportDeleted(d, d.Kind, Low, verify)
		}
		return
	}
	resource := Resource{Type: string(d.Kind), ID: d.ID, Name: latest.Template.Name}
	if !p.compareLaunches(d, resource, inCode(d), latest, verify) && d.Template.ID != "" {
		p.compareLaunches(d, resource, p.LaunchSource(d.Template, ""), p.LaunchSource(snapshot.TemplateRef{ID: d.ID, Version: "$Default"}, ""), verify)
	}
}

func checkDeclaredConfiguration(p *pass, d *snapshot.Declaration) {
	verify := p.aws("autoscaling", "describe-launch-configurations", "--launch-configuration-names="+d.ID)
	if live := p.LaunchSource(snapshot.TemplateRef{}, d.ID); live.Doubt == nil {
		p.compareLaunches(d, Resource{Type: string(d.Kind), ID: d.ID}, inCode(d), live, verify)
	} else if p.isDeleted(d, calls.DescribeLaunchConfigurations) {
		p.reportDeleted(d, d.Kind, Low, verify)
	}
}

func checkDeclaredScalingGroup(p *pass, d *snapshot.Declaration) {
	verify := p.aws("autoscaling", "describe-auto-scaling-groups", "--auto-scaling-group-names="+d.ID)
	i := slices.IndexFunc(p.ScalingGroups, func(g snapshot.ScalingGroup) bool { return g.Name == d.ID })
	if i < 0 {
		if p.isDeleted(d, calls.DescribeAutoScalingGroups) {
			p.reportDeleted(d, d.Kind, Low, verify)
		}
		return
	}
	g, resource := &p.ScalingGroups[i], Resource{Type: string(d.Kind), ID: d.ID}
	if g.Deleting {
		return
	}
	if d.Template.ID+d.LaunchConfiguration != "" {
		p.compareLaunches(d, resource, p.LaunchSource(d.Template, d.LaunchConfiguration), p.LaunchSource(cmp.Or(g.Templates...), g.LaunchConfiguration), verify)
	}
	if g.Cluster == "" && len(p.audit.opts.Clusters) == 0 {
		checkScaledInstances(p, d, resource, g)
	}
}

func checkDeclaredNodeGroup(p *pass, d *snapshot.Declaration) {
	cluster, name, _ := strings.Cut(d.ID, "/")
	// EKS resolves an alias such as $Latest once, so only a number can be compared.
	if d.Template.ID == "" || strings.HasPrefix(d.Template.Version, "$") || !p.audit.wantsCluster(cluster) {
		return
	}
	verify := p.aws("eks", "describe-nodegroup", "--cluster-name", cluster, "--nodegroup-name", name)
	for _, c := range p.Region.Region.Clusters {
		if i := slices.IndexFunc(c.NodeGroups, func(g snapshot.NodeGroup) bool { return g.Name == name }); i >= 0 && c.Name == cluster {
			if live := c.NodeGroups[i]; live.Status != "UPDATING" && live.Status != "DELETING" && live.Template != d.Template {
				p.compareLaunches(d, Resource{Type: string(d.Kind), ID: d.ID, Name: name}, p.LaunchSource(d.Template, ""), p.LaunchSource(live.Template, ""), verify)
			}
			return
		}
	}
	if failure := cmp.Or(p.Failures.Of(calls.DescribeCluster, cluster), p.Failures.Of(calls.ListNodegroups, cluster), p.Failures.Of(calls.DescribeNodegroup, d.ID)); failure != nil {
		p.undecided(d, failure)
	} else if p.isDeleted(d, calls.ListClusters) {
		p.reportDeleted(d, d.Kind, Low, verify)
	}
}

// groupsBySlot returns the groups that a launch names for each interface.
func (p *pass) groupsBySlot(launch snapshot.Launch) map[snapshot.Slot][]string {
	slots := map[snapshot.Slot][]string{}
	for _, card := range append([]snapshot.Card{{Groups: launch.Groups}}, launch.Cards...) {
		if ids := p.OwnGroups(sets.Map(card.Groups, func(name string) string { return p.code().GroupID("", name) })); len(ids) > 0 {
			slots[card.Slot] = sets.Union(slots[card.Slot], ids)
		}
	}
	return slots
}

// compareLaunches reports whether live gives a new instance other groups than wanted does.
func (p *pass) compareLaunches(d *snapshot.Declaration, resource Resource, wanted, live *estate.Source, verify string) bool {
	if wanted == live {
		return false
	}
	if doubt := cmp.Or(wanted.Doubt, live.Doubt); doubt != nil {
		p.undecided(d, doubt)
		return false
	}
	should, does := p.groupsBySlot(wanted.Launch), p.groupsBySlot(live.Launch)
	if maps.EqualFunc(should, does, slices.Equal) {
		return false
	}
	all := func(slots map[snapshot.Slot][]string) []string {
		return sets.Union(slices.Collect(maps.Values(slots))...)
	}
	f := p.groupsFinding(d, resource, all(should), all(does))
	for slot, groups := range should {
		f.Missing = append(f.Missing, sets.Without(groups, does[slot])...)
	}
	for slot, groups := range does {
		f.Unexpected = append(f.Unexpected, sets.Without(groups, should[slot])...)
	}
	for _, id := range slices.Concat(all(should), all(does)) {
		if group := p.Net.Group(id); group != nil {
			f.Clusters = append(f.Clusters, p.ClustersIn(group.VPC)...)
		}
	}
	f.Declared, f.Actual = fmt.Sprintf("%s, by %s.", p.labels(all(should)), placeOf(d)), fmt.Sprintf("%s, in %s.", p.labels(all(does)), live)
	if wanted.Template != nil || wanted.Configuration != nil {
		f.Declared = fmt.Sprintf("%s, in %s, by %s.", p.labels(all(should)), wanted, placeOf(d))
	}
	f.Impact, f.Verify = "An instance launched from it gets other groups than the code says.", verify
	if d.Kind == snapshot.KindTemplate {
		f.Evidence = []string{p.who([]string{d.ID}, "CreateLaunchTemplateVersion", "ModifyLaunchTemplate")}
	}
	if scope := p.audit.opts.Clusters; len(scope) == 0 || sets.Overlap(f.Clusters, scope) {
		p.reportDeclared(d, f)
	}
	return true
}

// checkScaledInstances finds a change that no plan shows, since no state holds a scaled instance.
func checkScaledInstances(p *pass, d *snapshot.Declaration, resource Resource, g *snapshot.ScalingGroup) {
	p.undecided(d, p.FailedListing(calls.DescribeInstances, calls.DescribeNetworkInterfaces, calls.DescribeVpcs))
	if !p.Snapshot.Everything {
		p.undecided(d, notInSnapshot(calls.DescribeInstances))
	}
	primaryGroups := func(source *estate.Source) []string { return p.groupsBySlot(source.Launch)[snapshot.Slot{}] }
	next := sets.Map(g.Templates, func(ref snapshot.TemplateRef) []string { return primaryGroups(p.LaunchSource(ref, "")) })
	changed, sources := &drift{p: p}, []*estate.Source{}
	for i := range p.Instances {
		instance := &p.Instances[i]
		if instance.ScalingGroup != g.Name || instance.State != "running" || instance.Template.ID == "" {
			continue
		}
		from, primary := p.LaunchSource(instance.Template, ""), p.PrimaryOf(instance.ID)
		groups := sets.Union(sets.Map(primaryGroups(from), func(name string) string { return p.code().GroupID(instance.VPC, name) }))
		switch {
		case primary == nil:
		case slices.ContainsFunc(next, func(next []string) bool { return slices.Equal(next, p.OwnGroups(primary.Groups)) }):
			changed.compared++
		case from.Doubt != nil:
			p.undecided(d, from.Doubt)
		case len(groups) > 0 && !slices.ContainsFunc(groups, isGroupName) && changed.compare(primary, groups, primary.Groups):
			sources = append(sources, from)
		}
	}
	if !changed.found() {
		return
	}
	f := changed.finding()
	f.Resource, f.Severity, f.Title = resource, Medium, fmt.Sprintf("Instances of %s %s, unlike their template", d.Address, p.difference(f))
	f.Declared = fmt.Sprintf("%s, by %s, from which %s launched them.", p.labels(changed.declared()), sourceNames(sources), placeOf(d))
	f.Impact = "The next instance to launch gets the template's groups, so the change is lost at scale-out or replacement."
	f.Evidence = []string{changed.who()}
	f.Fix = Fix{Commands: changed.restore(), Summary: "If the change is wanted, put it in the launch template. If not, restore the groups on each affected interface."}
	p.reportDeclared(d, f, "instances")
}

func isGroupName(nameOrID string) bool { return !strings.HasPrefix(nameOrID, "sg-") }
