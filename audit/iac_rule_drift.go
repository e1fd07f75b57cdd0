package audit

import (
	"fmt"
	"slices"
	"strings"

	"driftaudit/audit/internal/declared"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

var declaredRuleDrift = &Check{
	Name:     "iac-rule-drift",
	Resource: "security group",
	Severity: "medium; high for an undeclared ingress rule open to the world; low if only an inline copy in the state differs",
	Summary:  "A declared rule is gone, or a declared group has a rule that nothing declares",
	Doc: `Runs with --tfstate or --cloudformation, and adds up all that they declare. Rules are compared by meaning, never by id
or description. Those that EKS and load balancer controllers add are fine, and a group that nothing declares has no strays.
It also reports a stack's egress rule that has displaced the allow-all of a group that the stack does not own.`,
	enabled: hasDeclarations,
	run:     checkDeclaredRules,
}

func checkDeclaredRules(p *pass) {
	p.comparable(snapshot.KindGroup, snapshot.KindRule)
	// A group with one unresolved rule is still compared on the others.
	for _, d := range p.code().Of(snapshot.KindGroup, snapshot.KindRule) {
		id := p.code().ID(d)
		if id == "" || p.code().First(id, snapshot.KindGroup, snapshot.KindRule) != d {
			continue
		}
		switch group := p.Net.Group(id); {
		case group == nil:
			checkAbsentGroup(p, d, id)
		case group.Unlisted:
			p.unknown(p.Net.Unlisted(id), id)
		case p.wantsVPC(group.VPC):
			checkGroupRules(p, d, group)
		}
	}
}

func checkAbsentGroup(p *pass, d *snapshot.Declaration, id string) {
	switch {
	case d.Unresolved != "" || !p.isDeleted(d, calls.DescribeSecurityGroups):
	case isGroupName(id):
		p.undecided(d, doubtAbout(d, "it names its group by a name that no single group has"))
	case d.Kind == snapshot.KindGroup:
		p.reportDeleted(d, snapshot.KindGroup, Medium, p.showRules(id))
	default:
		// The state of a rule need not say where its group is.
		p.reportDeleted(d, snapshot.KindGroup, Low, p.showRules(id))
	}
}

// checkGroupRules is given the group's own declaration as owner, or else that of a rule on it.
func checkGroupRules(p *pass, owner *snapshot.Declaration, group *snapshot.Group) {
	drift := declared.Group{
		Live:         group,
		Declarations: p.code().Find(group.ID, snapshot.KindGroup, snapshot.KindRule),
		Homeless:     p.code().Find("", snapshot.KindRule, ""),
		GroupID:      func(name string) string { return p.code().GroupID(group.VPC, name) },
		Automatic:    func(rule declared.Rule) bool { return isAutomatic(p, group, rule) },
	}.Compare()

	for _, same := range sets.Partition(drift.Missing, func(r declared.Rule) string { return p.code().Name(r.By) + " " + opening(r) }) {
		reportMissingRules(p, group, same.Items, same.Key)
	}
	// A stack that could not be read may declare any of these.
	if len(p.hiddenStacks()) == 0 {
		for _, same := range sets.Partition(drift.Stray, strayCause) {
			reportStrayRules(p, owner, group, same.Items, same.Key)
		}
	}
	if len(drift.CopiedLive)+len(drift.CopiedGone) > 0 {
		reportInlineCopy(p, owner, group, drift)
	}
	if !slices.ContainsFunc(drift.Missing, isAllowAllEgress) {
		checkDisplacedEgress(p, group)
	}
}

func isAutomatic(p *pass, group *snapshot.Group, rule declared.Rule) bool {
	if isClusterGroup(group) && rule.Protocol == "all" && (rule.Group == group.ID || rule.Egress && isWorld(rule)) {
		return true
	}
	// The in-tree controller and Auto Mode describe no rule, but their groups are recognisable.
	peer := p.Net.Group(rule.Group)
	return rule.FromController() || !rule.Egress && peer != nil &&
		(peer.BalancerOf != "" || strings.HasPrefix(peer.Name, "k8s-elb-") || strings.HasPrefix(peer.Name, "k8s-traffic-"))
}

func isClusterGroup(group *snapshot.Group) bool {
	return strings.HasPrefix(group.Name, "eks-cluster-sg-")
}

func isWorld(rule declared.Rule) bool { return rule.Range.IsValid() && rule.Range.Bits() == 0 }

func directionOf(rule declared.Rule) string {
	if rule.Egress {
		return "egress"
	}
	return "ingress"
}

// opening spells a rule without its peer, for an id.
func opening(r declared.Rule) string {
	return fmt.Sprintf("%s %s %d %d", directionOf(r), r.Protocol, r.From, r.To)
}

// strayCause takes "anywhere" in both address families for one rule.
func strayCause(rule declared.Rule) string {
	if isWorld(rule) {
		return opening(rule) + " anywhere"
	}
	return opening(rule) + " " + rule.Peer()
}

// describeRules reads "tcp 22 from a and b", for rules that differ only in their peers.
func describeRules(rules []declared.Rule, peer func(string) string) string {
	way := " from "
	if rules[0].Egress {
		way = " to "
	}
	return rules[0].Traffic.String() + way + some(sets.Map(rules, func(r declared.Rule) string { return peer(r.Peer()) }))
}

func (p *pass) ruleFinding(group *snapshot.Group, severity Severity) Finding {
	return Finding{Resource: p.groupResource(group.ID), Clusters: p.ClustersIn(group.VPC), Severity: severity, Verify: p.showRules(group.ID)}
}

func (p *pass) ruleCommands(verb string, group *snapshot.Group, rules []declared.Rule) []string {
	return sets.Map(rules, func(r declared.Rule) string { return ruleCommand(p.Region, verb, directionOf(r), group.ID, r.Rule) })
}

func reportMissingRules(p *pass, group *snapshot.Group, rules []declared.Rule, cause string) {
	by, f := rules[0].By, p.ruleFinding(group, Medium)
	f.Title = fmt.Sprintf("Group %s has lost its declared rule for %s", group.Name, describeRules(rules, p.name))
	f.Declared = fmt.Sprintf("An %s rule for %s, by %s.", directionOf(rules[0]), describeRules(rules, p.label), placeOf(by))
	f.Actual = fmt.Sprintf("%s has no such rule.", p.label(group.ID))
	f.Impact = "That traffic is refused, unless another rule happens to cover it."
	f.Evidence = []string{p.whoChangedRule(group.ID, rules[0].Peer(), ruleRemovals)}
	// A rule put back by hand has a new id, on which Terraform's next apply can fail.
	f.Fix.Summary = "Apply the code to put the rule back, or remove it from the code if it is no longer wanted."
	if by.Tool == snapshot.CloudFormation {
		f.Fix = Fix{Summary: undoOrAdopt(by), Commands: p.ruleCommands("authorize", group, rules)}
	}
	if stack := p.foreignEgressRule(group.ID); stack != nil && slices.ContainsFunc(rules, isAllowAllEgress) {
		f.Evidence = append(f.Evidence, displacement(stack))
	}
	p.reportDeclared(by, f, "missing", cause)
}

func reportStrayRules(p *pass, owner *snapshot.Declaration, group *snapshot.Group, rules []declared.Rule, cause string) {
	rule, f := rules[0], p.ruleFinding(group, Medium)
	f.Title = fmt.Sprintf("Group %s has an undeclared rule for %s", group.Name, describeRules(rules, p.name))
	f.Declared = fmt.Sprintf("The group, by %s. Nothing that was read declares this rule.", placeOf(owner))
	f.Actual = fmt.Sprintf("%s has an %s rule for %s.", p.label(group.ID), directionOf(rule), describeRules(rules, p.label))
	f.Impact = "The rule was not reviewed as code, and is lost when the group is rebuilt."
	if !rule.Egress && isWorld(rule) {
		f.Severity, f.Impact = High, "It admits the whole internet to whatever carries the group and has a public address. "+f.Impact
	}
	if rule.Description != "" {
		f.Evidence = append(f.Evidence, fmt.Sprintf("Its description is %q.", rule.Description))
	}
	trail := p.whoChangedRule(group.ID, rule.Peer(), append([]string{"AuthorizeSecurityGroupEgress"}, ruleAdditions...))
	f.Evidence = append(f.Evidence, trail)
	f.Fix = Fix{Commands: p.ruleCommands("revoke", group, rules),
		Summary: "Revoke the rule, or declare it if it is wanted. If another state or a stack declares it, add that with --tfstate or --cloudformation."}
	p.reportDeclared(owner, f, "stray", cause)
}

func reportInlineCopy(p *pass, owner *snapshot.Declaration, group *snapshot.Group, drift declared.Drift) {
	describe := func(state string, rules []declared.Rule) string {
		if len(rules) == 0 {
			return ""
		}
		return state + some(sets.Map(rules, func(r declared.Rule) string { return describeRules([]declared.Rule{r}, p.label) })) + ". "
	}
	f := p.ruleFinding(group, Low)
	f.Title = fmt.Sprintf("Group %s has rules that only its inline copy in the state accounts for", group.Name)
	f.Declared = fmt.Sprintf("Rule resources point at %s, but none declares these rules. They are only in its ingress and egress lists.", placeOf(owner))
	f.Actual = strings.TrimSpace(describe("Live: ", drift.CopiedLive) + describe("Gone: ", drift.CopiedGone))
	f.Impact = "State is last-seen, not declared: a refresh copies every live rule into those lists. So a live one may be a stray that no plan will show, and one that is gone may have been removed on purpose."
	f.Fix.Summary = "Look for each rule in the code. Declare or revoke a live one that is not there. A refresh drops those that are gone."
	p.reportDeclared(owner, f, "inline copy")
}
