package keyaccess

import (
	"fmt"

	"driftaudit/audit/internal/iampolicy"
)

// ownPolicies is what the role's own policies say about one request.
type ownPolicies struct {
	allows, denies verdict
	// limit is whether the permissions boundary and the session policy leave room for it.
	limit verdict
}

func (e *evaluation) ownPolicies() ownPolicies {
	own := ownPolicies{limit: verdict{truth: yes}}
	switch {
	case e.role.serviceLinked():
		own.allows = verdict{no, "a service-linked role has no KMS permission of its own"}
		return own
	case e.Role == nil:
		doubt := verdict{maybe, "the role's policies could not be read"}
		own.allows, own.denies = doubt, doubt
	default:
		for _, policy := range e.Role.Policies {
			allows, denies := e.identityPolicy(policy.Document, "the role's policy "+policy.Name)
			own.allows, own.denies = anyOf(own.allows, allows), anyOf(own.denies, denies)
		}
		own.allows = anyOf(own.allows, verdict{no, "none of the role's policies allows it"})
		if boundary := e.Role.Boundary; boundary != nil {
			own.narrow(e, boundary.Document, "the permissions boundary "+boundary.Name)
		}
	}
	if e.SessionPolicy != "" {
		own.narrow(e, e.SessionPolicy, "the session policy")
	}
	return own
}

func (own *ownPolicies) narrow(e *evaluation, document, name string) {
	allows, denies := e.identityPolicy(document, name)
	own.denies = anyOf(own.denies, denies)
	if allows.truth < own.limit.truth {
		own.limit = anyOf(allows, verdict{no, name + " does not allow it"})
	}
}

func (e *evaluation) identityPolicy(document, name string) (allows, denies verdict) {
	policy, err := iampolicy.Parse(document)
	if err != nil {
		return unparsable(name, err), unparsable(name, err)
	}
	for i := range policy.Statements {
		if s := &policy.Statements[i]; s.Deny {
			denies = anyOf(denies, e.judge(s, name))
		} else {
			allows = anyOf(allows, e.judge(s, name))
		}
	}
	return allows, denies
}

// judge reports whether a statement of the named policy applies, its principals aside.
func (e *evaluation) judge(s *iampolicy.Statement, policy string) verdict {
	match := s.Match(iampolicy.Request{Action: e.action, Resource: e.Key.ARN, Context: e.context})
	verb, verbs := "allow", "allows"
	if s.Deny {
		verb, verbs = "deny", "denies"
	}
	switch {
	case match.Truth == yes:
		return verdict{yes, fmt.Sprintf("%s of %s %s it", s, policy, verbs)}
	case match.Truth == maybe:
		return verdict{maybe, fmt.Sprintf("%s of %s may %s it, depending on %s", s, policy, verb, match.Obstacle)}
	case match.Obstacle != "":
		return verdict{no, fmt.Sprintf("%s of %s does not apply because of %s", s, policy, match.Obstacle)}
	}
	return verdict{}
}

func unparsable(name string, err error) verdict {
	return verdict{maybe, fmt.Sprintf("%s could not be understood (%v)", name, err)}
}
