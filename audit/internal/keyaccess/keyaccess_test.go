package keyaccess

import (
	"fmt"
	"strings"
	"testing"

	"driftaudit/audit/snapshot"
)

const (
	account    = "111122223333"
	scaling    = "arn:aws:iam::111122223333:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"
	controller = "arn:aws:iam::111122223333:role/eks/controller"
	session    = "arn:aws:sts::111122223333:assumed-role/controller/one"
	generate   = "kms:GenerateDataKeyWithoutPlaintext"

	allowAll = `{'Effect':'Allow','Action':'kms:*','Resource':'*'}`
	denyAll  = `{'Effect':'Deny','Action':'kms:*','Resource':'*'}`
	ec2Only  = `{'Effect':'Allow','Action':'ec2:*','Resource':'*'}`
)

// document wraps statements, in which ' stands for ".
func document(statements ...string) string {
	return strings.ReplaceAll(`{'Version':'2012-10-17','Statement':[`+strings.Join(statements, ",")+`]}`, "'", `"`)
}

func allowIf(principal, condition string) string {
	return fmt.Sprintf(`{'Effect':'Allow','Principal':{'AWS':'%s'},'Action':'kms:*','Resource':'*','Condition':{%s}}`, principal, condition)
}

func allow(principal string) string { return allowIf(principal, "") }

func deny(element string, principals ...string) string {
	return fmt.Sprintf(`{'Sid':'Keep','Effect':'Deny','%s':{'AWS':['%s']},'Action':'*','Resource':'*'}`, element, strings.Join(principals, "','"))
}

// ask builds a Question about a readable key and role in one account.
func ask(principal string, statements ...string) Question {
	q := Question{Principal: principal, Key: &snapshot.Key{ARN: "arn:aws:kms:eu-west-1:111122223333:key/k1", Policy: document(statements...)}}
	if principal == controller {
		q.Role = &snapshot.Role{ARN: principal}
	}
	return q
}

func (q Question) with(change func(*Question)) Question {
	change(&q)
	return q
}

func (q Question) identity(statement string) Question {
	q.Role.Policies = append(q.Role.Policies, snapshot.Policy{Name: "main", Document: document(statement)})
	return q
}

func (q Question) boundary(statement string) Question {
	q.Role.Boundary = &snapshot.Policy{Name: "fence", Document: document(statement)}
	return q
}

func (q Question) grant(operations string, constraints ...string) Question {
	q.Key.Grants = append(q.Key.Grants, snapshot.Grant{ID: "g1", Grantee: q.Principal, Operations: strings.Fields(operations), Constraints: constraints})
	return q
}

func (q Question) foreign() Question {
	q.Key.ARN = strings.Replace(q.Key.ARN, account, "444455556666", 1)
	return q
}

func policyUnread(q *Question) { q.Key.Policy = "" }
func grantsUnread(q *Question) { q.GrantsUnread = true }
func roleUnread(q *Question)   { q.Role = nil }

func TestDecide(t *testing.T) {
	const standing = "CreateGrant Decrypt"
	byARN := allowIf("*", `'ArnEquals':{'aws:PrincipalArn':'`+controller+`'}`)
	for name, tc := range map[string]struct {
		question Question
		want     Answer
		why      string
	}{
		"named":                   {ask(scaling, allow(account), allow(scaling)), Allowed, "statement 2 of the key policy allows it"},
		"anyone":                  {ask(scaling, allow("*")), Allowed, "statement 1"},
		"default policy":          {ask(scaling, allow(account)), Denied, "delegates to account 111122223333, but a service-linked role has no"},
		"delegated":               {ask(controller, allow(account)).identity(allowAll), Allowed, "and statement 1 of the role's policy main allows it"},
		"delegated to no policy":  {ask(controller, allow(account)).identity(ec2Only), Denied, "none of the role's policies"},
		"identity alone":          {ask(controller, allow(scaling)).identity(allowAll), Denied, "no statement of the key policy"},
		"deleted role":            {ask(scaling, allow(account), allow("AROAEXAMPLE")), Denied, "AROAEXAMPLE, the id of a deleted role"},
		"path left out":           {ask(controller, allow("arn:aws:iam::111122223333:role/controller")), Denied, "in its path"},
		"suffixed role":           {ask(scaling, allow(scaling+"_blue")), Denied, "AWSServiceRoleForAutoScaling_blue, which is a different role"},
		"one session":             {ask(controller, allow(session)), Unknown, "one session"},
		"the role's service":      {ask(scaling, strings.Replace(allow("autoscaling.amazonaws.com"), "AWS", "Service", 1)), Denied, "the service autoscaling"},
		"another service":         {ask(scaling, strings.Replace(allow("ec2.amazonaws.com"), "AWS", "Service", 1)), Denied, "no statement"},
		"no Resource":             {ask(scaling, `{'Effect':'Allow','Principal':'*','Action':'*'}`), Denied, "missing Resource"},
		"allow all but the role":  {ask(scaling, strings.Replace(allow(scaling), "Principal", "NotPrincipal", 1)), Denied, "no statement"},
		"allow all but another":   {ask(scaling, strings.Replace(allow(controller), "Principal", "NotPrincipal", 1)), Allowed, "statement 1"},
		"AWS managed":             {ask(scaling).with(func(q *Question) { q.Key.AWSManaged = true }), Allowed, "AWS managed"},
		"denied":                  {ask(scaling, allow("*"), deny("Principal", scaling)), Denied, `statement "Keep" of the key policy denies it`},
		"another role denied":     {ask(scaling, allow("*"), deny("Principal", controller)), Allowed, "statement 1"},
		"account denied":          {ask(scaling, allow("*"), deny("Principal", account)), Unknown, "names the account"},
		"identity denies":         {ask(controller, allow("*")).identity(denyAll), Denied, "policy main denies"},
		"NotPrincipal omits it":   {ask(controller, allow("*"), deny("NotPrincipal", account)), Denied, "Keep"},
		"NotPrincipal has role":   {ask(controller, allow("*"), deny("NotPrincipal", controller)), Unknown, "NotPrincipal"},
		"NotPrincipal has all":    {ask(controller, allow("*"), deny("NotPrincipal", account, controller, session)), Allowed, "statement 1"},
		"NotPrincipal, boundary":  {ask(controller, allow("*"), deny("NotPrincipal", account, controller, session)).boundary(allowAll), Unknown, "boundary"},
		"boundary, delegated":     {ask(controller, allow(account)).identity(allowAll).boundary(ec2Only), Denied, "boundary fence does not allow"},
		"boundary, named":         {ask(controller, allow(controller)).boundary(ec2Only), Denied, "boundary fence"},
		"boundary, ARN condition": {ask(controller, byARN).boundary(ec2Only), Allowed, "statement 1"},
		"boundary denies":         {ask(controller, byARN).boundary(denyAll), Denied, "fence denies"},
		"boundary, anyone":        {ask(controller, allow("*")).boundary(ec2Only), Unknown, "boundary fence"},
		"boundary, grant":         {ask(controller).boundary(ec2Only).grant(standing), Unknown, "boundary fence"},
		"session policy":          {ask(controller, allow(controller)).with(func(q *Question) { q.SessionPolicy = document(ec2Only) }), Denied, "session policy"},

		"grant":                 {ask(scaling).grant(standing), Allowed, "grant g1 allows it"},
		"grant without Decrypt": {ask(scaling).grant("CreateGrant"), Denied, "grant g1 lacks Decrypt"},
		"grant of other things": {ask(scaling).grant("Decrypt"), Denied, "grant g1 lacks CreateGrant"},
		"grant to another":      {ask(scaling).grant(standing).with(func(q *Question) { q.Principal += "_blue" }), Denied, "no statement"},
		"grant for one volume":  {ask(scaling).grant(standing, "subset:aws:ebs:id=vol-1"), Denied, "no statement"},
		"grant for other data":  {ask(scaling).grant(standing, "equals:team=blue"), Denied, "encryption context"},
		"grant for a source":    {ask(scaling).grant(standing, "source:arn:aws:ec2:::x"), Unknown, "constraints"},
		"grant against a deny":  {ask(scaling, deny("Principal", "*")).grant(standing), Unknown, "a deny beats a grant"},

		"foreign, both sides":      {ask(controller, allow(account)).identity(allowAll).foreign(), Allowed, "policy main"},
		"foreign, key side only":   {ask(controller, allow(controller)).foreign(), Denied, "none of the role's policies"},
		"foreign, owner delegates": {ask(controller, allow("444455556666")).identity(allowAll).foreign(), Denied, "no statement"},
		"foreign, linked role":     {ask(scaling, allow(scaling)).foreign(), Denied, "needs a grant"},
		"foreign, unread, grant":   {ask(scaling).foreign().with(policyUnread).grant(standing), Allowed, "grant g1"},
		"foreign, unread":          {ask(scaling).foreign().with(policyUnread).with(grantsUnread), Unknown, "grants could not be read"},
		"foreign, unread, role":    {ask(controller).identity(allowAll).foreign().with(policyUnread), Unknown, "key policy could not be read"},

		"policy unread":           {ask(scaling).with(policyUnread).grant(standing), Unknown, "key policy could not be read"},
		"grants unread":           {ask(scaling).with(grantsUnread), Unknown, "grants could not be read"},
		"grants not needed":       {ask(scaling, allow(scaling)).with(grantsUnread), Allowed, "statement 1"},
		"role unread":             {ask(controller, allow(controller)).with(roleUnread), Unknown, "role's policies could not be read"},
		"role unread, shut out":   {ask(controller).with(roleUnread), Denied, "no statement"},
		"garbled key policy":      {ask(scaling, "{"), Unknown, "key policy could not be understood"},
		"garbled role policy":     {ask(controller, allow("*")).identity("{"), Unknown, "policy main could not be understood"},
		"principal is not a role": {ask("someone", allow("*")), Unknown, "not known"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Decide(tc.question, createGrant); got.Answer != tc.want || !strings.Contains(got.Why, tc.why) {
				t.Errorf("got %v, want %v with %q", got, tc.want, tc.why)
			}
		})
	}
}

func TestRequestContext(t *testing.T) {
	inOrganization := func(id string) func(*Question) { return func(q *Question) { q.Organization = &id } }
	described := func(q *Question) {
		q.Key.Tags, q.Key.Aliases = map[string]string{"Team": "blue"}, []string{"alias/nodes"}
		q.Role = &snapshot.Role{Tags: map[string]string{"team": "blue"}}
	}
	unread := func(q *Question) { q.TagsUnread, q.AliasesUnread, q.Role = true, true, nil }
	linked := func(q *Question) { q.Principal, q.Role = scaling, nil }
	inChina := func(q *Question) {
		q.Principal, q.Key.ARN = "arn:aws-cn:iam::111122223333:role/c", "arn:aws-cn:kms:cn-north-1:111122223333:key/k1"
	}
	for _, tc := range []struct {
		condition, action string
		change            func(*Question)
		want              Answer
	}{
		{`'StringEquals':{'kms:ViaService':'ec2.eu-west-1.amazonaws.com','kms:CallerAccount':'111122223333'}`, generate, linked, Allowed},
		{`'StringEquals':{'kms:ViaService':'autoscaling.eu-west-1.amazonaws.com'}`, generate, linked, Denied},
		{`'StringEquals':{'kms:ViaService':'ec2.cn-north-1.amazonaws.com'}`, generate, inChina, Allowed},
		{`'Bool':{'kms:GrantIsForAWSResource':true}`, createGrant, linked, Allowed},
		{`'Bool':{'kms:GrantIsForAWSResource':true}`, generate, linked, Denied},
		{`'ForAllValues:StringEquals':{'kms:GrantOperations':'Encrypt'}`, createGrant, linked, Denied},
		{`'StringLike':{'kms:EncryptionContext:aws:ebs:id':'vol-*'}`, generate, linked, Allowed},
		{`'StringLike':{'kms:EncryptionContext:aws:ebs:id':'vol-*'}`, reEncryptFrom, linked, Unknown},
		{`'StringLike':{'kms:EncryptionContext:aws:ebs:id':'vol-*'}`, describeKey, linked, Denied},
		{`'StringLike':{'kms:EncryptionContext:team':'*'}`, generate, linked, Denied},
		{`'Bool':{'aws:ViaAWSService':true}`, generate, described, Allowed},
		{`'Bool':{'aws:ViaAWSService':true}`, generate, linked, Unknown},
		{`'Bool':{'aws:SecureTransport':false}`, generate, linked, Denied},
		{`'StringEquals':{'aws:SourceAccount':'111122223333'}`, generate, linked, Unknown},
		{`'StringEquals':{'aws:SourceVpce':'vpce-1'}`, generate, linked, Denied},
		{`'StringLike':{'aws:userid':'AIDA*'}`, generate, linked, Denied},
		{`'StringLike':{'aws:userid':'AROAEXAMPLE:*'}`, generate, linked, Unknown},
		{`'StringEquals':{'aws:PrincipalOrgID':'o-1'}`, generate, linked, Unknown},
		{`'StringEquals':{'aws:PrincipalOrgID':'o-1'}`, generate, inOrganization(""), Denied},
		{`'StringEquals':{'aws:PrincipalOrgID':'${aws:ResourceOrgID}'}`, generate, inOrganization("o-1"), Allowed},
		{`'ForAnyValue:StringLike':{'aws:PrincipalOrgPaths':'o-1/*'}`, generate, inOrganization("o-1"), Allowed},
		{`'ForAnyValue:StringLike':{'aws:PrincipalOrgPaths':'o-1/r-1/ou-1/*'}`, generate, inOrganization("o-1"), Unknown},
		{`'StringEquals':{'aws:ResourceTag/team':'${aws:PrincipalTag/Team}'}`, generate, described, Allowed},
		{`'StringEquals':{'aws:ResourceTag/owner':'blue'}`, generate, described, Denied},
		{`'StringEquals':{'aws:ResourceTag/team':'blue'}`, generate, unread, Unknown},
		{`'StringEquals':{'aws:PrincipalTag/eks-cluster-name':'prod'}`, generate, described, Unknown},
		{`'StringEquals':{'aws:PrincipalTag/team':'blue'}`, generate, linked, Unknown},
		{`'ForAnyValue:StringLike':{'kms:ResourceAliases':'alias/no*'}`, generate, described, Allowed},
		{`'ForAnyValue:StringLike':{'kms:ResourceAliases':'alias/no*'}`, generate, linked, Denied},
		{`'ForAnyValue:StringLike':{'kms:ResourceAliases':'alias/no*'}`, generate, unread, Unknown},
	} {
		if got := Decide(ask(controller, allowIf("*", tc.condition)).with(tc.change), tc.action); got.Answer != tc.want {
			t.Errorf("%s on %s: got %v, want %v", tc.condition, tc.action, got, tc.want)
		}
	}
}
