// Package keyaccess decides whether a role that launches EBS volumes may use a
// KMS key. Whatever could not be read, and whatever AWS leaves undocumented,
// makes the answer unknown if it could change it. Service control policies and
// resource control policies are not considered.
package keyaccess

import (
	"driftaudit/audit/internal/iampolicy"
	"driftaudit/audit/snapshot"
)

// Answer is the outcome of a Question.
type Answer int

// The three answers. The zero Answer is neither clean nor an alarm.
const (
	Unknown Answer = iota
	Allowed
	Denied
)

func (a Answer) String() string { return [...]string{"unknown", "allowed", "denied"}[a] }

// Question is a role, a key, and what is known about them.
type Question struct {
	// Key has an empty Policy if that was not read.
	Key *snapshot.Key
	// Principal is the role's ARN, with its path.
	Principal string
	// Role is nil if it was not read. Of a service-linked role, only the tags count.
	Role          *snapshot.Role
	SessionPolicy string
	// Organization is the principal's, and KeyOrganization that of the key's
	// owner. Each is nil if unknown, and "" outside any organization.
	Organization, KeyOrganization *string
	// These mark parts of Key as unknown, as opposed to empty. GrantsUnread is
	// about the grants of Principal.
	GrantsUnread, AliasesUnread, TagsUnread bool
}

// Decision is an answer and its reason.
type Decision struct {
	Answer Answer
	// Why is one clause, such as `statement 2 of the key policy denies it`.
	Why string
}

// Decide answers q for an action that EBS calls on a launcher's behalf:
// kms:CreateGrant, kms:GenerateDataKeyWithoutPlaintext, kms:ReEncryptFrom,
// kms:ReEncryptTo, kms:Decrypt or kms:DescribeKey.
func Decide(q Question, action string) Decision {
	role, ok := parseRole(q.Principal)
	if !ok || q.Key == nil {
		return Decision{Unknown, "the launcher's role or the key is not known"}
	}
	e := &evaluation{Question: q, role: role, action: action}
	if q.Key.AWSManaged && !e.crossAccount() {
		return Decision{Allowed, "an AWS managed key admits every launcher in its account"}
	}
	result := e.decide()
	return Decision{[...]Answer{no: Denied, maybe: Unknown, yes: Allowed}[result.truth], result.why}
}

// evaluation is one action of a Question.
type evaluation struct {
	Question
	role   role
	action string
}

func (e *evaluation) crossAccount() bool { return e.Key.Account() != e.role.account }

func (e *evaluation) decide() verdict {
	key, own := e.keyPolicy(), e.ownPolicies()
	allowed, granted := key.allows(e, own), e.granted()
	denied := anyOf(key.denies, own.denies)
	if e.crossAccount() && key.unread {
		// Another account's policy can never be read, and a grant is the documented way in.
		denied = own.denies
	}
	if granted.truth == yes && own.limit.truth != yes {
		granted = verdict{maybe, granted.why + ", but " + own.limit.why}
	}
	switch open := anyOf(allowed, granted); {
	case denied.truth == yes && granted.truth == no:
		return verdict{no, denied.why}
	case denied.truth == yes:
		return verdict{maybe, denied.why + ", but " + granted.why + ", and AWS does not say that a deny beats a grant"}
	case open.truth == no && granted.why != "":
		return verdict{no, allowed.why + ", and " + granted.why}
	case open.truth == yes && denied.truth == maybe:
		return denied
	default:
		return open
	}
}

const (
	no    = iampolicy.No
	maybe = iampolicy.Maybe
	yes   = iampolicy.Yes
)

// verdict is a three-valued answer with its reason. The zero verdict is a
// plain no, with nothing to remark.
type verdict struct {
	truth iampolicy.Truth
	why   string
}

// anyOf returns the truest verdict; among equals, the first with a reason.
func anyOf(verdicts ...verdict) verdict {
	var best verdict
	for _, v := range verdicts {
		if v.truth > best.truth || v.truth == best.truth && best.why == "" {
			best = v
		}
	}
	return best
}

// provided narrows v by a further requirement.
func (v verdict) provided(requirement verdict) verdict {
	if requirement.truth < v.truth {
		return verdict{requirement.truth, v.why + ", but " + requirement.why}
	}
	return v
}

// and is like provided, but gives both reasons when both hold.
func (v verdict) and(other verdict) verdict {
	if v.truth == yes && other.truth == yes {
		return verdict{yes, v.why + ", and " + other.why}
	}
	return v.provided(other)
}
