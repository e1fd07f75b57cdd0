package audit

import (
	"cmp"
	"fmt"
	"slices"

	"driftaudit/audit/internal/declared"
	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// readState stands for the reading of a state file, in a gap.
const readState snapshot.Call = "driftaudit:tfstate"

// stackCalls hide whole stacks when they fail.
var stackCalls = []snapshot.Call{calls.ListStacks, calls.ListStackResources}

func hasDeclarations(a *audit) bool { return len(a.snapshot.Declared.Sources) > 0 }

func (a *audit) codeOf(region *estate.Region) *declared.Code {
	if a.code == nil {
		a.code = map[*estate.Region]*declared.Code{}
	}
	if a.code[region] == nil {
		a.code[region] = declared.In(region)
	}
	return a.code[region]
}

func (p *pass) code() *declared.Code { return p.audit.codeOf(p.Region) }

// idleStates warns of each state that had no bearing on the audit, which would otherwise read as clean.
func (a *audit) idleStates() []string {
	idle := sets.Without(a.snapshot.Declared.Sources, []string{snapshot.CloudFormation})
	for _, region := range a.regions {
		idle = sets.Without(idle, a.codeOf(region).Inputs())
	}
	return sets.Map(idle, func(source string) string {
		return fmt.Sprintf("Warning: nothing in state %s is in scope, so it was not compared. "+
			"It declares no group, template or key of the audited accounts and regions: check --region and --profile.", source)
	})
}

// comparable returns the resolved declarations of these kinds, and lists the rest as gaps.
func (p *pass) comparable(kinds ...snapshot.Kind) []*snapshot.Declaration {
	for _, failure := range p.hiddenStacks() {
		p.unknown(&failure)
	}
	return sets.Filter(p.code().Of(append(kinds, "")...), func(d *snapshot.Declaration) bool {
		if d.Unresolved != "" {
			p.undecided(d, p.whyUnresolved(d))
		}
		return d.Unresolved == ""
	})
}

func (p *pass) hiddenStacks() []snapshot.Failure {
	return sets.Filter(p.Failures, func(f snapshot.Failure) bool { return slices.Contains(stackCalls, f.Call) })
}

func (p *pass) whyUnresolved(d *snapshot.Declaration) *snapshot.Failure {
	if d.Tool != snapshot.CloudFormation {
		return doubtAbout(d, d.Unresolved)
	}
	return cmp.Or(p.FailedListing(calls.DescribeStacks), p.Failures.Of(calls.GetTemplate, d.Source), doubtAbout(d, d.Unresolved))
}

// doubtAbout is a gap whose cause lies in the declaration itself.
func doubtAbout(d *snapshot.Declaration, reason string) *snapshot.Failure {
	if d.Tool == snapshot.CloudFormation {
		return &snapshot.Failure{Call: calls.GetTemplate, Resource: d.Source + "/" + d.Address, Reason: reason}
	}
	return &snapshot.Failure{Call: readState, Resource: d.Address, Reason: fmt.Sprintf("in %s, %s", d.Source, reason)}
}

// undecided records a gap about what d declares.
func (p *pass) undecided(d *snapshot.Declaration, failure *snapshot.Failure) {
	// A finding about these two may name another resource than they do.
	if d.ID == "" || d.Kind == snapshot.KindAttachment || d.Kind == snapshot.KindDefaultKey {
		p.unknown(failure)
	} else {
		p.unknown(failure, p.code().ID(d))
	}
}

// notInSnapshot is the gap left by a snapshot that was taken without these inputs.
func notInSnapshot(call snapshot.Call) *snapshot.Failure {
	return &snapshot.Failure{Call: call, Reason: "the snapshot lacks what the state declares: take it again with --tfstate"}
}

// isDeleted decides what it means that the listings do not show what d declares.
func (p *pass) isDeleted(d *snapshot.Declaration, listings ...snapshot.Call) bool {
	switch failure := p.FailedListing(listings...); {
	case failure != nil:
		p.undecided(d, failure)
	case !p.Snapshot.Everything:
		p.undecided(d, notInSnapshot(listings[0]))
	default:
		// Under --cluster, there is no telling whether it belonged to the cluster.
		return declared.IsPlaced(d) && len(p.audit.opts.Clusters) == 0
	}
	return false
}

// reportDeleted is low by default, since the state may just be older than the deletion.
func (p *pass) reportDeleted(d *snapshot.Declaration, kind snapshot.Kind, severity Severity, verify string) {
	id := p.code().ID(d)
	p.reportDeclared(d, Finding{
		Resource: Resource{Type: string(kind), ID: id}, Severity: severity, Verify: verify,
		Title:    fmt.Sprintf("The %s that %s declares no longer exists", nounOf(kind), d.Address),
		Declared: fmt.Sprintf("%s, by %s.", id, placeOf(d)),
		Actual:   fmt.Sprintf("This account and region have no such %s.", nounOf(kind)),
		Impact:   "Whatever relied on it has lost it, and the code no longer describes the account.",
		Fix:      Fix{Summary: "If it is still wanted, create it again from the code. If not, remove it from the code."},
	}, "deleted")
}

// reportDeclared files a finding that could not be found without d.
func (p *pass) reportDeclared(d *snapshot.Declaration, f Finding, cause ...string) {
	f.Owner, f.Input = ownerOf(d), d.Input()
	if d.Tool == snapshot.Terraform {
		f.Evidence = append(f.Evidence, "State records what Terraform last saw, not the code. If a change was applied since it was read, pass the newer state.")
	}
	identity := f.Resource.ID
	if kind := snapshot.Kind(f.Resource.Type); kind == snapshot.KindInstance || kind == snapshot.KindInterface {
		identity = p.code().Name(d)
	}
	p.reportAs(identity, f, cause...)
}

// undoOrAdopt is the fix for a change that was made outside the code.
func undoOrAdopt(d *snapshot.Declaration) string {
	if d.Tool == snapshot.CloudFormation {
		return "If the change is wanted, put it in the template. If not, undo it by hand: a stack update restores only what the template changes."
	}
	return "If the change is wanted, put it in the code. If not, undo it, or apply the code."
}

func nounOf(kind snapshot.Kind) string {
	return map[snapshot.Kind]string{
		snapshot.KindGroup: "security group", snapshot.KindTemplate: "launch template", snapshot.KindLaunchConfiguration: "launch configuration",
		snapshot.KindScalingGroup: "Auto Scaling group", snapshot.KindInstance: "instance", snapshot.KindInterface: "network interface",
		snapshot.KindCluster: "cluster", snapshot.KindNodeGroup: "node group", snapshot.KindEndpoint: "VPC endpoint",
		snapshot.KindVPN: "Client VPN endpoint", snapshot.KindKey: "key", snapshot.KindVPC: "VPC",
	}[kind]
}
