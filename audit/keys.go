package audit

import (
	"fmt"
	"slices"
	"strings"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/internal/keyuse"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// keyEvidenceCalls show which keys are needed, and by whom.
var keyEvidenceCalls = []snapshot.Call{
	calls.GetEbsDefaultKmsKeyID, calls.GetEbsEncryptionByDefault, calls.DescribeInstances, calls.DescribeVolumes, calls.DescribeImages,
	calls.ListAddons, calls.DescribeAddon, calls.ListPodIdentityAssociations, calls.DescribePodIdentityAssociation, calls.ListRoles,
	calls.DescribeScalingActivities,
}

func (p *pass) surveyKeys() *keyuse.Survey {
	// A cluster being created needs its keys as much as a running one.
	clusters := sets.Filter(p.Clusters, func(c *estate.Cluster) bool {
		return c.Status != "DELETING" && p.audit.wantsCluster(c.Name) && !slices.Contains(p.unreadable, c.Name)
	})
	survey := keyuse.New(p.Region, clusters, len(p.audit.opts.Clusters)+len(p.unreadable) == 0)
	for _, doubt := range survey.Doubts {
		p.unknown(doubt)
	}
	return survey
}

// unknownKey records a gap about one key, or about any if its id is not known.
func (p *pass) unknownKey(doubt *snapshot.Failure, key *snapshot.Key) {
	if id := key.ID(); id != "" && !strings.HasPrefix(id, "alias/") {
		p.unknown(doubt, id)
	} else {
		p.unknown(doubt)
	}
}

func severityOfNeeds(needs []keyuse.Need) Severity {
	severity := Low
	for _, need := range needs {
		if len(need.Symptoms) > 0 {
			return Critical
		}
		severity = max(severity, [...]Severity{keyuse.Possible: Low, keyuse.Assumed: Medium, keyuse.Shown: High}[need.Certainty])
	}
	return severity
}

// keyReason is why a key applies, and to whom.
type keyReason struct {
	why   string
	users []string
}

func (r keyReason) String() string { return fmt.Sprintf("Needed by %s: %s.", list(r.users), r.why) }

func reasonsFor(needs []keyuse.Need) []keyReason {
	return sets.Map(sets.Partition(needs, func(need keyuse.Need) string { return need.Why }), func(same sets.Part[keyuse.Need]) keyReason {
		return keyReason{same.Key, sets.Union(sets.Map(same.Items, func(need keyuse.Need) string { return need.User }))}
	})
}

// keyFinding fills in who needs a key and why.
func keyFinding(key *snapshot.Key, needs []keyuse.Need) Finding {
	f := Finding{Resource: keyResource(key), Severity: severityOfNeeds(needs)}
	if f.Severity > Low {
		needs = sets.Filter(needs, func(need keyuse.Need) bool { return need.Certainty > keyuse.Possible })
	}
	var reasons, symptoms []string
	for _, reason := range reasonsFor(needs) {
		reasons, f.Affected = append(reasons, reason.String()), append(f.Affected, reason.users...)
	}
	for _, need := range needs {
		f.Clusters, symptoms = append(f.Clusters, need.Cluster), append(symptoms, need.Symptoms...)
	}
	f.Clusters, f.Declared, f.Evidence = sets.Without(f.Clusters, []string{""}), strings.Join(reasons, " "), firstSymptoms(symptoms)
	f.Impact = map[Severity]string{
		Critical: "New nodes are dying at launch now. Running nodes keep working.",
		High:     "The next node or volume that needs this key fails at launch. Those that are running keep working.",
		Medium:   "A node or volume that gets this key fails at launch. Settings that we cannot see may name another key.",
		Low:      "Nothing is known to fail now. The first launch that gets this key will.",
	}[f.Severity]
	return f
}

func firstSymptoms(symptoms []string) []string {
	const most = 5
	symptoms = withoutRepeats(symptoms)
	return symptoms[:min(len(symptoms), most)]
}
