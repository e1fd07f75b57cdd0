package audit

import (
	"fmt"
	"slices"

	"driftaudit/audit/internal/declared"
	"driftaudit/audit/internal/estate"
	"driftaudit/audit/internal/netpath"
	"driftaudit/audit/snapshot"
)

// CloudFormation revokes a group's allow-all egress when a stack adds an
// egress rule to it, whoever owns the group.

var allowAllEgress = snapshot.Rule{Traffic: snapshot.NewTraffic("all", 0, 0), Range: netpath.Anywhere(false)}

func isAllowAll(rule snapshot.Rule) bool { return rule.Compare(allowAllEgress) == 0 }

func isAllowAllEgress(rule declared.Rule) bool { return rule.Egress && isAllowAll(rule.Rule) }

// foreignEgressRule returns a stack's egress rule on a group that the stack does not own, or nil.
func (p *pass) foreignEgressRule(group string) *snapshot.Declaration {
	owners := p.code().Find(group, snapshot.KindGroup)
	for _, c := range p.Clusters {
		if c.Group == group {
			owners = append(owners, p.code().Find(c.Name, snapshot.KindCluster)...)
		}
	}
	for _, d := range p.code().Find(group, snapshot.KindRule) {
		owns := func(owner *snapshot.Declaration) bool { return owner.Tool == d.Tool && owner.Source == d.Source }
		narrows := func(r snapshot.DeclaredRule) bool { return r.Egress && !isAllowAll(r.Rule) }
		if d.Tool == snapshot.CloudFormation && slices.ContainsFunc(d.Rules, narrows) && !slices.ContainsFunc(owners, owns) {
			return d
		}
	}
	return nil
}

func displacement(rule *snapshot.Declaration) string {
	return fmt.Sprintf("%s adds an egress rule to this group, which that stack does not own. CloudFormation then revokes the allow-all.", placeOf(rule))
}

// blameStack adds to a cluster-egress-revoked finding the stack that caused it, if one did.
func (p *pass) blameStack(f *Finding) {
	if rule := p.foreignEgressRule(f.Resource.ID); rule != nil {
		f.Severity, f.Owner, f.Evidence = max(f.Severity, Medium), ownerOf(rule), append(f.Evidence, displacement(rule))
	}
}

// checkDisplacedEgress leaves a cluster group to cluster-egress-revoked. It lets
// a control plane's additional group through, since the cluster group beside it
// gives the way out: eksctl's node stacks narrow that group by design.
func checkDisplacedEgress(p *pass, group *snapshot.Group) {
	rule, owner := p.foreignEgressRule(group.ID), p.code().First(group.ID, snapshot.KindGroup)
	hadDefault := owner == nil || slices.Contains(owner.Rules, snapshot.DeclaredRule{Rule: allowAllEgress, Egress: true, Optional: true})
	onControlPlane := owner != nil && owner.Address == "ControlPlaneSecurityGroup" ||
		slices.ContainsFunc(p.Clusters, func(c *estate.Cluster) bool { return slices.Contains(c.PlaneGroups(), group.ID) })
	if rule == nil || !hadDefault || onControlPlane || isClusterGroup(group) || slices.ContainsFunc(group.Egress, isAllowAll) || len(p.hiddenStacks()) > 0 {
		return
	}
	for i := range p.Failures {
		if failure := &p.Failures[i]; slices.Contains(clusterCalls, failure.Call) {
			p.unknown(failure, group.ID)
			return
		}
	}
	f := p.ruleFinding(group, Medium)
	f.Title = fmt.Sprintf("Stack %s has displaced the allow-all egress of group %s", rule.Source, group.Name)
	f.Declared = fmt.Sprintf("Nothing that was read asks for %s to lose the allow-all egress that a new group has.", p.label(group.ID))
	f.Actual = "It has none. " + displacement(rule)
	f.Impact = "Whatever relies on this group for its way out can reach only what its remaining egress rules name."
	f.Evidence = []string{p.who([]string{group.ID}, "RevokeSecurityGroupEgress")}
	f.Fix = Fix{Commands: []string{ruleCommand(p.Region, "authorize", "egress", group.ID, allowAllEgress)},
		Summary: "Unless the group was narrowed on purpose, take the egress rule out of that stack and restore the allow-all."}
	p.reportDeclared(rule, f, "displaced egress")
}
