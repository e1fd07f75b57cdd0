package keyaccess

import (
	"fmt"

	"driftaudit/audit/internal/iampolicy"
)

const keyPolicyName = "the key policy"

// keyPolicy is what the key policy says about one request. Its allows are kept
// apart by how they name the role, which decides what else is required.
type keyPolicy struct {
	unread bool
	denies verdict

	byRole, byAccount verdict
	// byAnyone is for Principal "*", and byARNCondition for "*" with aws:PrincipalArn.
	byAnyone, byARNCondition verdict
	// nearMiss is a statement that was probably meant for the role.
	nearMiss verdict
}

func (e *evaluation) keyPolicy() keyPolicy {
	if e.Key.Policy == "" {
		doubt := verdict{maybe, "the key policy could not be read"}
		return keyPolicy{unread: true, denies: doubt, byARNCondition: doubt}
	}
	policy, err := iampolicy.Parse(e.Key.Policy)
	if err != nil {
		doubt := unparsable(keyPolicyName, err)
		return keyPolicy{denies: doubt, byARNCondition: doubt}
	}
	var k keyPolicy
	for i := range policy.Statements {
		s := &policy.Statements[i]
		if v := e.judge(s, keyPolicyName); s.Deny {
			k.denies = anyOf(k.denies, v.provided(e.deniedPrincipal(s)))
		} else {
			k.addAllow(e.role, s, v)
		}
	}
	return k
}

func (k *keyPolicy) addAllow(r role, s *iampolicy.Statement, v verdict) {
	named := r.mentionedIn(s.Principals.Values)
	if s.Principals.Not {
		if named.account || named.session {
			v = v.provided(verdict{maybe, "its NotPrincipal may exclude the role"})
		}
		named = mentions{anyone: !named.anyone && !named.role}
	}
	switch {
	case named.anyone && s.Tests("aws:PrincipalArn"):
		k.byARNCondition = anyOf(k.byARNCondition, v)
	case named.anyone:
		k.byAnyone = anyOf(k.byAnyone, v)
	case named.role:
		k.byRole = anyOf(k.byRole, v)
	case named.session:
		k.byARNCondition = anyOf(k.byARNCondition, v.provided(verdict{maybe, "only for one session of the role"}))
	case named.service:
		// The request is signed with the role's credentials, so a service principal does not match it.
		k.nearMiss = anyOf(k.nearMiss, v.provided(verdict{no, "for the service " + r.service + ", which does not stand for its role"}))
	case v.truth != no && !s.Principals.Not:
		if other := r.lookalike(s.Principals.Values); other != "" {
			k.nearMiss = anyOf(k.nearMiss, verdict{no, fmt.Sprintf("%s of %s names %s", s, keyPolicyName, other)})
		}
	}
	if named.account {
		if v.truth == yes {
			v.why = fmt.Sprintf("%s of %s delegates to account %s", s, keyPolicyName, r.account)
		}
		k.byAccount = anyOf(k.byAccount, v)
	}
}

// deniedPrincipal reports whether a Deny statement is aimed at the role.
func (e *evaluation) deniedPrincipal(s *iampolicy.Statement) verdict {
	named := e.role.mentionedIn(s.Principals.Values)
	mayHaveBoundary := !e.role.serviceLinked() && (e.Role == nil || e.Role.Boundary != nil)
	switch {
	case !s.Principals.Not && (named.anyone || named.role):
		return verdict{truth: yes}
	case !s.Principals.Not && (named.account || named.session):
		return verdict{maybe, "it names the account or a session, which may not cover the role"}
	case !s.Principals.Not || named.anyone:
		return verdict{}
	case !named.role:
		return verdict{truth: yes}
	case !named.account || !named.session:
		return verdict{maybe, "its NotPrincipal lists the role, which may be enough to spare it"}
	case mayHaveBoundary:
		return verdict{maybe, "its NotPrincipal lists the role, which may spare it despite a permissions boundary"}
	}
	return verdict{}
}

// allows combines the key policy with the role's own policies.
func (k keyPolicy) allows(e *evaluation, own ownPolicies) verdict {
	nothing := verdict{no, "no statement of the key policy allows it for this role or its account"}
	delegated := func(by verdict) verdict { return by.and(own.allows).provided(own.limit) }
	if e.crossAccount() {
		if e.role.serviceLinked() {
			return verdict{no, "the key belongs to account " + e.Key.Account() + ", so a service-linked role needs a grant on it"}
		}
		return anyOf(delegated(anyOf(k.byRole, k.byARNCondition, k.byAnyone, k.byAccount)), k.nearMiss, nothing)
	}
	// AWS documents that a boundary does not limit "*" with aws:PrincipalArn, but not "*" alone.
	mayLimit := verdict{max(maybe, own.limit.truth), own.limit.why + `, which may count against Principal "*"`}
	direct := anyOf(k.byRole.provided(own.limit), k.byARNCondition, k.byAnyone.provided(mayLimit))
	return anyOf(direct, k.nearMiss, delegated(k.byAccount), nothing)
}
