package audit

import (
	"fmt"

	"driftaudit/audit/internal/keyuse"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/sets"
)

var keyUnusable = &Check{
	Name:     "ebs-key-unusable",
	Resource: "KMS key",
	Severity: "as for ebs-key-access",
	Summary:  "A key that nodes or volumes need is disabled, pending deletion, missing or not symmetric",
	Doc: `It looks at the same keys as ebs-key-access. Running nodes keep working when a key turns unusable, so the failure
waits for the next launch or attachment.`,
	needs: nodeGroupCalls,
	reads: keyEvidenceCalls,
	run:   checkKeyStates,
}

func checkKeyStates(p *pass) {
	survey := p.surveyKeys()
	for _, needs := range sets.Partition(survey.Needs, func(need keyuse.Need) string { return survey.Key(need).ARN }) {
		key := survey.Key(needs.Items[0])
		p.unknownKey(survey.Undescribed(key), key)
		if fault := keyuse.Unusable(key); fault != "" {
			f := keyFinding(key, needs.Items)
			f.Title, f.Actual = fmt.Sprintf("EBS key %s %s", f.Resource.short(), fault), fmt.Sprintf("Key %s %s.", key.ARN, fault)
			f.Evidence = append(f.Evidence, p.who([]string{key.ID()}, "DisableKey", "ScheduleKeyDeletion"))
			f.Verify, f.Fix = p.aws("kms", "describe-key", "--key-id", key.ARN), reviveKey(p, key)
			p.report(f)
		}
	}
}

func reviveKey(p *pass, key *snapshot.Key) Fix {
	enable := p.aws("kms", "enable-key", "--key-id", key.ARN)
	switch key.State {
	case "Disabled":
		return Fix{Summary: "Enable the key.", Commands: []string{enable}}
	case "PendingDeletion", "PendingReplicaDeletion":
		return Fix{Summary: "Cancel the deletion, which leaves the key disabled, and then enable it. Once it is deleted, its volumes are lost.",
			Commands: []string{p.aws("kms", "cancel-key-deletion", "--key-id", key.ARN), enable}}
	}
	fix := Fix{Summary: "Name an enabled, symmetric key wherever this one is named."}
	if p.Key(p.DefaultKey) == key {
		fix.Summary += " The command makes aws/ebs the region's default again."
		fix.Commands = []string{p.aws("ec2", "reset-ebs-default-kms-key-id")}
	}
	return fix
}
