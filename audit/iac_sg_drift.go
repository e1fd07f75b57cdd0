package audit

import (
	"cmp"
	"fmt"
	"slices"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

var declaredGroupDrift = &Check{
	Name:     "iac-sg-drift",
	Resource: "whatever the groups are declared for",
	Severity: "medium; low if the resource no longer exists",
	Summary:  "The groups that code declares for a resource differ from the live ones",
	Doc: `Runs with --tfstate or --cloudformation. Covers launch templates and configurations, what node groups and Auto Scaling
groups launch from, instances, interfaces, clusters, VPC endpoints and Client VPN endpoints. Attachment resources add to the
groups of what they attach to. The instances of a declared Auto Scaling group outside EKS are compared with their template,
as node-sg-drift does for nodes. Firewall Manager's groups are not drift.`,
	enabled: hasDeclarations,
	run:     checkDeclaredGroups,
}

func checkDeclaredGroups(p *pass) {
	for _, d := range p.comparable(snapshot.KindInstance, snapshot.KindInterface, snapshot.KindAttachment, snapshot.KindEndpoint,
		snapshot.KindVPN, snapshot.KindCluster) {
		if h := p.holderOf(d); h != nil && p.wantsVPC(h.vpc) {
			checkHolder(p, d, h)
		}
	}
	checkDeclaredLaunches(p)
}

// wholeSets returns the declarations that give all of a holder's groups. An
// interface's own comes before its instance's, which is then only a copy.
func (p *pass) wholeSets(h *holder) []*snapshot.Declaration {
	if h.resource.Type == string(snapshot.KindCluster) {
		return p.code().Find(h.point, snapshot.KindCluster)
	}
	// Elsewhere, no groups means that AWS was left to choose.
	speaks := func(d *snapshot.Declaration) bool { return len(d.Groups) > 0 || d.Unresolved != "" }
	own := sets.Filter(p.code().Find(h.point, snapshot.KindInterface, snapshot.KindEndpoint, snapshot.KindVPN), speaks)
	if eni := p.code().Interface(h.point); len(own) == 0 && eni != nil && estate.RoleOf(eni) == estate.Primary {
		return sets.Filter(p.code().Find(eni.Instance, snapshot.KindInstance), speaks)
	}
	return own
}

// checkHolder acts for the first declaration that bears on h, and passes if any of them matches.
func checkHolder(p *pass, d *snapshot.Declaration, h *holder) {
	wholes, attachments := p.wholeSets(h), p.code().Find(h.point, snapshot.KindAttachment)
	bearing := slices.Concat(wholes, attachments, p.code().Find("", snapshot.KindAttachment))
	if len(bearing) == 0 || bearing[0] != d || slices.ContainsFunc(bearing, func(d *snapshot.Declaration) bool { return d.Unresolved != "" }) {
		return
	}
	actual := sets.Union(p.OwnGroups(h.groups))
	candidates := sets.Map(wholes, func(d *snapshot.Declaration) []string { return p.withAttachments(h, d.Groups, attachments) })
	if len(wholes) == 0 {
		candidates = append(candidates, p.withAttachments(h, actual, attachments))
	}
	wanted := candidates[0]
	matches := slices.ContainsFunc(candidates, func(groups []string) bool { return slices.Equal(groups, actual) })
	// Names tell Firewall Manager's groups, which excuse a difference, and the default group, which can spoil a match.
	needsNames := !matches || replacesDefault(attachments)
	if failure := p.FailedListing(calls.DescribeSecurityGroups); needsNames && failure != nil && len(p.Absent(slices.Concat(wanted, actual))) > 0 {
		p.undecided(d, failure)
		return
	}
	if matches {
		return
	}
	if slices.ContainsFunc(wanted, isGroupName) {
		p.undecided(d, cmp.Or(p.FailedListing(calls.DescribeSecurityGroups), doubtAbout(d, "it names a group by a name that no single group has")))
		return
	}
	f := p.groupsFinding(d, h.resource, wanted, actual)
	f.Clusters, f.Verify = p.ClustersIn(h.vpc), h.verify
	f.Declared = fmt.Sprintf("%s, by %s.", p.labels(wanted), some(sets.Map(slices.Concat(wholes[:min(len(wholes), 1)], attachments), placeOf)))
	f.Impact = "Its traffic is filtered by other rules than the code says, until the change is undone or the resource is replaced."
	f.Fix.Commands = []string{h.restore(sets.Union(wanted, sets.Without(h.groups, actual)))}
	if len(h.events) > 0 {
		f.Evidence = []string{p.who([]string{h.resource.ID, h.point}, h.events...)}
	}
	p.reportDeclared(d, f)
}

func replacesDefault(attachments []*snapshot.Declaration) bool {
	return slices.ContainsFunc(attachments, func(d *snapshot.Declaration) bool { return d.ReplacesDefault })
}

func (p *pass) withAttachments(h *holder, groups []string, attachments []*snapshot.Declaration) []string {
	groups = sets.Map(groups, func(name string) string { return p.code().GroupID(h.vpc, name) })
	if replacesDefault(attachments) {
		groups = sets.Filter(groups, func(id string) bool { return p.GroupName(id) != "default" })
	}
	for _, attachment := range attachments {
		groups = append(groups, attachment.Groups...)
	}
	return sets.Union(p.OwnGroups(groups))
}

// groupsFinding fills in what every iac-sg-drift finding has.
func (p *pass) groupsFinding(d *snapshot.Declaration, resource Resource, wanted, actual []string) Finding {
	return Finding{
		Resource: resource, Severity: Medium, Attachment: p.attachment(wanted, actual),
		Missing: sets.Without(wanted, actual), Unexpected: sets.Without(actual, wanted),
		Title:  fmt.Sprintf("The groups of %s differ from the code", d.Address),
		Actual: fmt.Sprintf("%s, on %s %s.", p.labels(actual), nounOf(snapshot.Kind(resource.Type)), resource.label()),
		Fix:    Fix{Summary: undoOrAdopt(d)},
	}
}
