package keyuse

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"driftaudit/audit/internal/keyaccess"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/principal"
	"driftaudit/internal/sets"
)

// Use is one principal and one key, with the verdict on all that it needs.
type Use struct {
	Key *snapshot.Key
	// Principal is empty when the launcher's role is unknown.
	Principal string
	Launcher  Launcher
	// Needs holds all of them, and Refused those with a denied action.
	Needs, Refused []Need
	// Denied lists the denied actions.
	Denied  []string
	Reasons []Reason
	// Doubt is set when some action could not be decided.
	Doubt *snapshot.Failure
}

// Reason is a decision and the actions that it holds for.
type Reason struct {
	keyaccess.Decision
	Actions []string
}

func (r Reason) String() string {
	return fmt.Sprintf("%s %s: %s", strings.Join(r.Actions, ", "), r.Answer, r.Why)
}

func (u *Use) addReason(action string, d keyaccess.Decision) {
	i := slices.IndexFunc(u.Reasons, func(r Reason) bool { return r.Decision == d })
	if i < 0 {
		i, u.Reasons = len(u.Reasons), append(u.Reasons, Reason{Decision: d})
	}
	u.Reasons[i].Actions = sets.Union(u.Reasons[i].Actions, []string{action})
}

// Answer is Denied if any action is, and Allowed only if all are.
func (u *Use) Answer() keyaccess.Answer {
	switch {
	case len(u.Denied) > 0:
		return keyaccess.Denied
	case u.Doubt != nil:
		return keyaccess.Unknown
	}
	return keyaccess.Allowed
}

// Key returns the key of a need. It is a stand-in if the snapshot lacks it.
func (s *Survey) Key(need Need) *snapshot.Key {
	return cmp.Or(s.region.Key(need.Ref), &snapshot.Key{ARN: need.Ref})
}

// Uses decides every need, grouped by key and principal.
func (s *Survey) Uses() []*Use {
	uses := map[string]*Use{}
	for _, need := range s.Needs {
		key, roles := s.Key(need), need.Roles
		if len(roles) == 0 {
			roles = []string{""}
		}
		for _, role := range roles {
			id := key.ARN + " " + cmp.Or(role, need.Name+need.Cluster)
			if uses[id] == nil {
				uses[id] = &Use{Key: key, Principal: role, Launcher: need.Launcher}
			}
			s.judge(uses[id], need)
		}
	}
	return sets.Map(slices.Sorted(maps.Keys(uses)), func(id string) *Use { return uses[id] })
}

func (s *Survey) judge(u *Use, need Need) {
	u.Needs = append(u.Needs, need)
	refused := false
	for _, action := range need.Actions {
		d := s.decideForLauncher(u.Key, need, u.Principal, action)
		switch d.Answer {
		case keyaccess.Denied:
			u.Denied, refused = sets.Union(u.Denied, []string{action}), true
		case keyaccess.Unknown:
			u.Doubt = cmp.Or(u.Doubt, d.doubt)
		}
		if d.Why != "" {
			u.addReason(action, d.Decision)
		}
	}
	if refused {
		u.Refused = append(u.Refused, need)
	}
}

// fault reports whether a need is known not to be met. If that cannot be told, doubt says why.
func (s *Survey) fault(need Need) (found bool, doubt *snapshot.Failure) {
	use := Use{Key: s.Key(need)}
	if len(need.Roles) > 0 {
		use.Principal = need.Roles[0]
	}
	s.judge(&use, need)
	if Unusable(use.Key) != "" || use.Answer() == keyaccess.Denied {
		return true, nil
	}
	return false, use.Doubt
}

type question struct{ key, role, sessionPolicy, action string }

type decision struct {
	keyaccess.Decision
	doubt *snapshot.Failure
}

// decideForLauncher is decide for a role that may be unknown, or one of several.
func (s *Survey) decideForLauncher(key *snapshot.Key, need Need, role, action string) decision {
	if key.State == snapshot.KeyMissing {
		return decision{Decision: keyaccess.Decision{Answer: keyaccess.Allowed}} // There is no policy to be at fault.
	}
	if doubt := s.Undescribed(key); doubt != nil {
		return decision{doubt: doubt}
	}
	if role == "" {
		return decision{doubt: s.unknownRole(need, "was not found by Pod Identity or IRSA")}
	}
	d := s.decide(key, question{key.ARN, role, need.SessionPolicy, action})
	for _, other := range need.Roles {
		if s.decide(key, question{key.ARN, other, need.SessionPolicy, action}).Answer != d.Answer {
			return decision{doubt: s.unknownRole(need, "is one of "+strings.Join(need.Roles, " and ")+", and they differ")}
		}
	}
	return d
}

func (s *Survey) unknownRole(need Need, how string) *snapshot.Failure {
	for _, call := range []snapshot.Call{calls.ListPodIdentityAssociations, calls.DescribePodIdentityAssociation, calls.ListRoles} {
		if failure := s.region.Failures.Of(call, need.Cluster); failure != nil {
			return failure
		}
	}
	reason := fmt.Sprintf("the role of %s in %s %s", need.Name, need.Cluster, how)
	if need.Name == karpenterName {
		reason += "; name it with --karpenter-role"
	}
	return &snapshot.Failure{Call: calls.ListPodIdentityAssociations, Resource: need.Cluster, Reason: reason}
}

func (s *Survey) decide(key *snapshot.Key, q question) decision {
	if d, ok := s.decisions[q]; ok {
		return d
	}
	r := s.region
	unread := func(call snapshot.Call) bool { return r.Failures.Of(call, key.ARN) != nil }
	asked := keyaccess.Question{
		Key: key, Principal: q.role, SessionPolicy: q.sessionPolicy, Organization: r.Account.Organization,
		GrantsUnread:  unread(calls.ListGrants) || !keyaccess.HasGrantsOf(key, q.role),
		AliasesUnread: unread(calls.ListAliases), TagsUnread: unread(calls.ListResourceTags),
	}
	if i := slices.IndexFunc(r.Account.Roles, func(role snapshot.Role) bool { return role.ARN == q.role }); i >= 0 {
		asked.Role = &r.Account.Roles[i]
	}
	if i := slices.IndexFunc(r.Snapshot.Accounts, func(a snapshot.Account) bool { return a.ID == key.Account() }); i >= 0 {
		asked.KeyOrganization = r.Snapshot.Accounts[i].Organization
	}
	d := decision{Decision: keyaccess.Decide(asked, q.action)}
	if d.Answer == keyaccess.Unknown {
		d.doubt = s.whyUnknown(key, q.role, d.Why)
	}
	s.decisions[q] = d
	return d
}

// whyUnknown prefers a failed call to the evaluator's reason, since that can be mended.
func (s *Survey) whyUnknown(key *snapshot.Key, role, why string) *snapshot.Failure {
	r := s.region
	for i := range r.Failures {
		f := &r.Failures[i]
		if f.Resource == key.ARN && f.Call != calls.ListAliases || f.Resource == role || f.Call == calls.DescribeOrganization && strings.Contains(why, "Org") {
			return f
		}
	}
	if key.Policy == "" && key.Account() != r.Account.ID {
		return foreignKey(key)
	}
	return &snapshot.Failure{Call: calls.GetKeyPolicy, Resource: key.ARN,
		Reason: fmt.Sprintf("whether %s may use the key cannot be decided: %s", principal.Name(role), why)}
}
