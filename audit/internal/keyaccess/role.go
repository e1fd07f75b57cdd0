package keyaccess

import (
	"regexp"
	"slices"
	"strings"
)

// role is a role's ARN taken apart.
type role struct {
	arn, partition, account, name string
	// service is the service that it is linked to, if any.
	service string
}

var roleARN = regexp.MustCompile(`^arn:([^:]+):iam::(\d+):role/(?:aws-service-role/([^/]+)/)?(?:.*/)?([^/]+)$`)

func parseRole(arn string) (role, bool) {
	m := roleARN.FindStringSubmatch(arn)
	if m == nil {
		return role{}, false
	}
	return role{arn: arn, partition: m[1], account: m[2], service: m[3], name: m[4]}, true
}

func (r role) serviceLinked() bool { return r.service != "" }

// mentions says in which ways a list of principals refers to a role.
type mentions struct {
	anyone, role, account, session, service bool
}

func (r role) mentionedIn(principals []string) mentions {
	sessions := "arn:" + r.partition + ":sts::" + r.account + ":assumed-role/" + r.name + "/"
	return mentions{
		anyone:  slices.Contains(principals, "*"),
		role:    slices.Contains(principals, r.arn),
		account: slices.Contains(principals, r.account),
		session: slices.ContainsFunc(principals, func(p string) bool { return strings.HasPrefix(p, sessions) }),
		service: r.serviceLinked() && slices.Contains(principals, "Service "+r.service),
	}
}

// lookalike describes a principal that may have been meant for r, or returns "".
func (r role) lookalike(principals []string) string {
	for _, principal := range principals {
		other, isRole := parseRole(principal)
		sameName := isRole && strings.EqualFold(other.name, r.name)
		switch {
		case strings.HasPrefix(principal, "AROA"):
			return principal + ", the id of a deleted role, which a recreated role does not inherit"
		case sameName && other.account != r.account:
			return "the role of that name in account " + other.account
		case sameName:
			return principal + ", which differs from the role's ARN in its path or spelling"
		case isRole && r.serviceLinked() && other.service == r.service && other.account == r.account:
			return other.name + ", which is a different role"
		}
	}
	return ""
}
