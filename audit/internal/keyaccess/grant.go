package keyaccess

import (
	"slices"
	"strings"

	"driftaudit/audit/snapshot"
)

// granted reports whether a grant to the role allows the action.
func (e *evaluation) granted() verdict {
	var best verdict
	for _, grant := range e.Key.Grants {
		if grant.Grantee == e.Principal && !PerVolume(grant) {
			best = anyOf(best, e.judgeGrant(grant))
		}
	}
	if e.GrantsUnread {
		best = anyOf(best, verdict{maybe, "the key's grants could not be read"})
	}
	return best
}

func (e *evaluation) judgeGrant(grant snapshot.Grant) verdict {
	name := "grant " + grant.ID
	switch operation := strings.TrimPrefix(e.action, "kms:"); {
	case !slices.Contains(grant.Operations, operation):
		return verdict{no, name + " lacks " + operation}
	case e.action == createGrant && !slices.Contains(grant.Operations, "Decrypt"):
		return verdict{no, name + " lacks Decrypt, which its CreateGrant must pass on to attach a volume"}
	case len(grant.Constraints) == 0:
		return verdict{yes, name + " allows it"}
	case e.action != describeKey && slices.ContainsFunc(grant.Constraints, needsOtherContext):
		return verdict{no, name + " requires an encryption context that EBS does not send"}
	}
	return verdict{maybe, name + " may allow it, depending on its constraints"}
}

func needsOtherContext(constraint string) bool {
	kind, pair, _ := strings.Cut(constraint, ":")
	key, _, _ := strings.Cut(pair, "=")
	return (kind == "subset" || kind == "equals") && !strings.EqualFold(key, volumeContextKey)
}

// PerVolume reports whether a grant is tied to one existing volume, and so
// says nothing about the next launch.
func PerVolume(grant snapshot.Grant) bool {
	return slices.ContainsFunc(grant.Constraints, func(constraint string) bool {
		return strings.Contains(constraint, ":"+volumeContextKey+"=vol-")
	})
}

// HasGrantsOf reports whether the snapshot holds all of a grantee's grants on key.
func HasGrantsOf(key *snapshot.Key, grantee string) bool {
	return key.AllGrants || slices.Contains(key.Grantees, grantee)
}
