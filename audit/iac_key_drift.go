package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"driftaudit/audit/internal/declared"
	"driftaudit/audit/internal/iampolicy"
	"driftaudit/audit/internal/keyaccess"
	"driftaudit/audit/internal/keyuse"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

var declaredKeyDrift = &Check{
	Name:     "iac-key-drift",
	Resource: "KMS key, or the region's encryption setting",
	Severity: "medium; low if the key no longer exists",
	Summary:  "A key policy, a grant, the default EBS key or encryption by default differs from the code",
	Doc: `Runs with --tfstate or --cloudformation. Policies and grants are compared by meaning: Sids, order, grouping, spelling
and grant ids do not count. A grant that nothing declares is not drift, since AWS services make their own.`,
	enabled: hasDeclarations,
	run:     checkDeclaredKeys,
}

func checkDeclaredKeys(p *pass) {
	for _, d := range p.comparable(snapshot.KindKey, snapshot.KindKeyPolicy, snapshot.KindGrant, snapshot.KindDefaultKey, snapshot.KindEncryptByDefault) {
		// Beside a policy resource, the policy in the key's own state is a copy, and may be stale.
		isCopy := d.Kind == snapshot.KindKey && p.code().First(p.code().ID(d), snapshot.KindKeyPolicy) != nil
		switch {
		case d.Kind == snapshot.KindDefaultKey:
			checkDefaultKey(p, d)
		case d.Kind == snapshot.KindEncryptByDefault:
			checkEncryptByDefault(p, d)
		case d.Grant != nil && !keyaccess.PerVolume(*d.Grant):
			p.withKey(d, checkGrant)
		case d.Policy != "" && !isCopy:
			p.withKey(d, checkKeyPolicy)
		}
	}
}

// withKey runs check if the key that d is about could be read.
func (p *pass) withKey(d *snapshot.Declaration, check func(*pass, *snapshot.Declaration, *snapshot.Key)) {
	switch key := p.code().Key(d.ID); {
	case key == nil:
		p.undecided(d, notInSnapshot(calls.DescribeKey))
	case key.State == "":
		p.undecided(d, p.Net.Unread(calls.DescribeKey, key.ARN, "the key belongs to an account or region that was not read"))
	case key.State != snapshot.KeyMissing:
		check(p, d, key)
	case declared.IsPlaced(d):
		owner := cmp.Or(p.code().First(key.ID(), snapshot.KindKey), d)
		p.reportDeleted(owner, snapshot.KindKey, Low, p.aws("kms", "describe-key", "--key-id", key.ARN))
	}
}

func checkKeyPolicy(p *pass, d *snapshot.Declaration, key *snapshot.Key) {
	wanted, wantedErr := iampolicy.Parse(d.Policy)
	live, liveErr := iampolicy.Parse(key.Policy)
	switch {
	case wantedErr != nil:
		p.undecided(d, doubtAbout(d, "its policy is not a valid policy document"))
		return
	case liveErr != nil:
		p.undecided(d, p.Net.Unread(calls.GetKeyPolicy, key.ARN, "the key's policy was not read, or is not understood"))
		return
	}
	lost, added := iampolicy.Differences(wanted, live)
	if len(lost)+len(added) == 0 {
		return
	}
	resource := keyResource(key)
	p.reportDeclared(d, Finding{
		Resource: resource, Severity: Medium,
		Title:    fmt.Sprintf("The policy of key %s differs from the code", resource.short()),
		Declared: fmt.Sprintf("The policy of %s. %s", placeOf(d), onlyIn("the code", lost)),
		Actual:   onlyIn("the live policy", added),
		Impact:   "Who may use or manage the key is not what the code says.",
		Evidence: []string{p.who([]string{key.ID()}, "PutKeyPolicy")},
		Verify:   p.aws("kms", "get-key-policy", "--key-id", key.ARN, "--policy-name", "default", "--output", "text"),
		Fix:      Fix{Summary: undoOrAdopt(d)},
	}, "policy")
}

func onlyIn(where string, statements []string) string {
	const most = 8
	if len(statements) == 0 {
		return fmt.Sprintf("Nothing is only in %s.", where)
	}
	if len(statements) > most {
		statements = append(slices.Clone(statements[:most-1]), fmt.Sprintf("and %d more", len(statements)-most+1))
	}
	return fmt.Sprintf("Only in %s: %s.", where, strings.Join(statements, "; "))
}

func checkGrant(p *pass, d *snapshot.Declaration, key *snapshot.Key) {
	wanted := *d.Grant
	if failure := p.Failures.Of(calls.ListGrants, key.ARN); failure != nil || !keyaccess.HasGrantsOf(key, wanted.Grantee) {
		p.undecided(d, p.Net.Unread(calls.ListGrants, key.ARN, "this grantee's grants were not read"))
		return
	}
	held := sets.Map(sets.Filter(key.Grants, func(g snapshot.Grant) bool { return g.Grantee == wanted.Grantee }), describeGrant)
	if slices.Contains(held, describeGrant(wanted)) {
		return
	}
	resource, actual := keyResource(key), "It has no grant on the key."
	if len(held) > 0 {
		actual = fmt.Sprintf("Its grants are for: %s.", strings.Join(sets.Union(held), "; "))
	}
	p.reportDeclared(d, Finding{
		Resource: resource, Severity: Medium,
		Title:    fmt.Sprintf("Key %s has lost the grant %s", resource.short(), d.Address),
		Declared: fmt.Sprintf("A grant to %s for %s, by %s.", wanted.Grantee, describeGrant(wanted), placeOf(d)),
		Actual:   actual,
		Impact:   "The grantee cannot use the key as the code intends, unless a policy happens to allow it.",
		Evidence: []string{p.who([]string{key.ID()}, "RevokeGrant", "RetireGrant")},
		Verify:   p.aws("kms", "list-grants", "--key-id", key.ARN, "--grantee-principal", wanted.Grantee),
		Fix:      Fix{Summary: "Apply the code to create the grant again, or remove it from the code if it is no longer wanted."},
	}, "grant", wanted.Grantee, p.code().Name(d))
}

// describeGrant spells what a grant allows, so that equal text is equal meaning.
func describeGrant(g snapshot.Grant) string {
	text := list(sets.Union(g.Operations))
	if len(g.Constraints) > 0 {
		text += " if " + list(sets.Union(g.Constraints))
	}
	return text
}

func checkDefaultKey(p *pass, d *snapshot.Declaration) {
	if failure := p.FailedListing(calls.GetEbsDefaultKmsKeyID); failure != nil {
		p.undecided(d, failure)
		return
	}
	wanted, live := p.code().Key(d.ID), p.code().Key(p.DefaultKey)
	if declared.KeyID(d.ID) == declared.KeyID(p.DefaultKey) || wanted != nil && wanted == live {
		return
	}
	if doubt := cmp.Or(p.undescribed(d.ID, wanted), p.undescribed(p.DefaultKey, live)); doubt != nil && strings.Contains(d.ID+p.DefaultKey, "alias/") {
		p.undecided(d, doubt) // The alias may stand for the other key.
		return
	}
	if keyuse.IsAWSManaged(d.ID, wanted) && keyuse.IsAWSManaged(p.DefaultKey, live) {
		return
	}
	p.reportSetting(d, Finding{
		Resource: keyResource(cmp.Or(wanted, &snapshot.Key{ARN: d.ID})),
		Title:    "The default EBS key differs from the code",
		Declared: fmt.Sprintf("%s, by %s.", d.ID, placeOf(d)), Actual: p.DefaultKey + ".",
		Impact: "New volumes that name no key are encrypted with another key than the code says, and a volume's key cannot be changed.",
		Verify: p.aws("ec2", "get-ebs-default-kms-key-id"),
		Fix:    Fix{Commands: []string{p.aws("ec2", "modify-ebs-default-kms-key-id", "--kms-key-id", d.ID)}},
	})
}

// undescribed says why it is not known which key ref spells, or is nil.
func (p *pass) undescribed(ref string, key *snapshot.Key) *snapshot.Failure {
	switch {
	case key != nil:
		return p.Failures.Of(calls.DescribeKey, key.ARN)
	case strings.Contains(ref, "alias/") && !snapshot.IsAWSAlias(ref):
		return notInSnapshot(calls.DescribeKey)
	}
	return nil
}

func checkEncryptByDefault(p *pass, d *snapshot.Declaration) {
	switch failure := p.FailedListing(calls.GetEbsEncryptionByDefault); {
	case failure != nil:
		p.undecided(d, failure)
		return
	case !p.Snapshot.Everything && !p.EncryptByDefault && len(p.Clusters) == 0:
		p.undecided(d, notInSnapshot(calls.GetEbsEncryptionByDefault))
		return
	case d.Enabled == p.EncryptByDefault:
		return
	}
	is, should, verb, impact := "off", "On", "enable", "New volumes are not encrypted unless they ask to be."
	if !d.Enabled {
		is, should, verb, impact = "on", "Off", "disable", "New volumes need the default key, which their launchers may not be allowed to use."
	}
	p.reportSetting(d, Finding{
		Resource: Resource{Type: "region", ID: p.Name, Name: "EBS encryption by default"},
		Title:    fmt.Sprintf("EBS encryption by default is %s, unlike the code", is),
		Declared: fmt.Sprintf("%s, by %s.", should, placeOf(d)), Actual: fmt.Sprintf("It is %s in %s.", is, p.Name), Impact: impact,
		Verify: p.aws("ec2", "get-ebs-encryption-by-default"),
		Fix:    Fix{Commands: []string{p.aws("ec2", verb+"-ebs-encryption-by-default")}},
	})
}

// reportSetting files a difference in a setting of the region. A state that
// names no place at all is taken to mean this one, if the audit has no other.
func (p *pass) reportSetting(d *snapshot.Declaration, f Finding) {
	candidates := 0
	for _, r := range p.audit.regions {
		if d.MayBeIn(r.Account.ID, r.Name) {
			candidates++
		}
	}
	if d.Unplaced || candidates > 1 {
		p.undecided(d, doubtAbout(d, "it differs here, but the state does not tell which account and region it is for"))
		return
	}
	f.Severity, f.Fix.Summary = Medium, undoOrAdopt(d)
	p.reportDeclared(d, f, string(d.Kind))
}
