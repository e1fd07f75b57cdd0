package audit

import (
	"fmt"
	"strings"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/internal/netpath"
)

// refusal says which side blocks a path. from and to name its ends.
func (p *pass) refusal(path netpath.Path, from, to string) string {
	var sides []string
	if path.Egress.Answer == netpath.Blocked {
		sides = append(sides, fmt.Sprintf("No egress rule on %s lets %s out from %s to %s.", p.labels(path.From.Groups), path.Flow.Traffic, from, to))
	}
	if path.Ingress.Answer == netpath.Blocked {
		sides = append(sides, fmt.Sprintf("No ingress rule on %s lets %s in to %s from %s, with %s.",
			p.labels(path.To.Groups), path.Flow.Traffic, to, from, p.labels(path.From.Groups)))
	}
	return strings.Join(sides, " ")
}

// blocked fills in the parts of a finding that follow from a blocked path.
func (p *pass) blocked(f Finding, path netpath.Path, from, to string) Finding {
	groups := estate.GroupsOf([]netpath.Host{path.From, path.To})
	f.Actual, f.Verify = p.refusal(path, from, to), p.showRules(groups...)
	f.Fix.Commands = append(f.Fix.Commands, openCommands(p.Region, path)...)
	refusing := path.To.Groups
	if path.Ingress.Answer != netpath.Blocked {
		refusing = path.From.Groups
	}
	f.Evidence = append(f.Evidence, p.who(refusing, ruleRemovals...))
	return f
}

// judge evaluates a path between every pair of hosts. It returns one that is
// blocked, if there is one, and records a gap if there could be.
func (p *pass) judge(from, to []netpath.Host, flow netpath.Flow, resource string) (path netpath.Path, blocked bool) {
	path, found := p.Net.Worst(from, to, flow)
	if found && path.Answer() == netpath.Unknown {
		p.unknown(path.Doubt(), resource)
	}
	return path, path.Answer() == netpath.Blocked
}
