package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"driftaudit/audit/internal/netpath"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/sets"
)

// addRoute evaluates one pair of hosts, and merges it with a route that has the same steps.
func (v *evaluation) addRoute(source, target netpath.Host, flow netpath.Flow) netpath.Answer {
	path := v.region.Net.Path(source, target, flow)
	answer := path.Answer()
	steps := []Step{v.groupStep("egress", path.Egress, source, target, flow)}
	for _, crossing := range v.region.Net.Crossings(source, target, flow) {
		answer, steps = min(answer, crossing.Answer), append(steps, v.aclStep(crossing))
	}
	steps = append(steps, v.groupStep("ingress", path.Ingress, target, source, flow))
	v.Commands = append(v.Commands, openCommands(v.region, path)...)

	// A route within one subnet meets no ACL, and is otherwise the same as one that ACLs let through.
	deciding := func(steps []Step) []Step {
		return sets.Filter(steps, func(s Step) bool { return s.Answer != Open || s.Name == "egress" || s.Name == "ingress" })
	}
	i := slices.IndexFunc(v.Routes, func(r Route) bool { return slices.Equal(deciding(r.Steps), deciding(steps)) })
	if i < 0 {
		i, v.Routes = len(v.Routes), append(v.Routes, Route{Answer: Answer(answer.String())})
	}
	route := &v.Routes[i]
	if len(steps) > len(route.Steps) {
		route.Steps = steps
	}
	route.FromSubnets = sets.Without(sets.Union(route.FromSubnets, []string{source.Subnet}), []string{""})
	route.ToSubnets = sets.Without(sets.Union(route.ToSubnets, []string{target.Subnet}), []string{""})
	return answer
}

func (v *evaluation) groupStep(direction string, side netpath.Side, own, peer netpath.Host, flow netpath.Flow) Step {
	r, step := v.region, Step{Name: direction, Answer: Answer(side.Answer.String()), By: side.Group}
	preposition := either(direction == "egress", "to", "from")
	switch {
	case own.Unfiltered:
		step.Reason = "no security group applies at this end"
	case side.Answer == netpath.Open:
		step.Reason = fmt.Sprintf("%s allows %s %s %s", label(r, side.Group), side.Rule.Traffic, preposition, label(r, side.Rule.Peer()))
	case side.Answer == netpath.Unknown:
		v.doubt, step.Reason = cmp.Or(v.doubt, side.Doubt), describeDoubt(side.Doubt)
	default:
		labelsOf := func(h netpath.Host) []string {
			return sets.Map(h.Groups, func(id string) string { return label(r, id) })
		}
		others := labelsOf(peer)
		if rule, ok := ruleFor(netpath.Host{Ranges: peer.Ranges}, flow); ok {
			others = append(others, either(rule.Range.IsSingleIP(), rule.Range.Addr().String(), "its subnet"))
		}
		other := cmp.Or(strings.Join(others, " or "), "it")
		step.By, step.Reason = own.Groups[0], fmt.Sprintf("no rule of %s allows %s %s %s", strings.Join(labelsOf(own), " or "), flow.Traffic, preposition, other)
	}
	return step
}

func (v *evaluation) aclStep(c netpath.Crossing) Step {
	step := Step{Name: either(c.Reply, "acl-reply", "acl") + either(c.Egress, "-out", "-in"), Answer: Answer(c.Answer.String()), By: c.ACL}
	switch {
	case c.Answer == netpath.Unknown:
		v.doubt, step.Reason = cmp.Or(v.doubt, c.Doubt), describeDoubt(c.Doubt)
	case c.Entry == nil:
		step.Reason = fmt.Sprintf("no rule of %s allows %s", c.ACL, c.Traffic)
	default:
		verb := either(c.Entry.Allow, "allows", "denies")
		step.Reason = fmt.Sprintf("%s rule %d %s %s for %s", c.ACL, c.Entry.Number, verb, c.Entry.Traffic, c.Entry.Range)
	}
	if c.Answer == netpath.Blocked {
		v.proposeEntry(c)
	}
	return step
}

// proposedEntry is an ACL rule that a printed command would add.
type proposedEntry struct {
	acl string
	snapshot.ACLEntry
}

// proposeEntry adds a command that allows the crossing just ahead of the rule that denies it.
func (v *evaluation) proposeEntry(c netpath.Crossing) {
	entries := slices.Clone(v.region.Net.ACL(c.Subnet).Entries)
	for _, earlier := range v.proposed {
		if earlier.acl == c.ACL {
			entries = append(entries, earlier.ACLEntry)
			if earlier.Egress == c.Egress && earlier.Traffic == c.Traffic && earlier.Range == c.Peer {
				return
			}
		}
	}
	const lastUsable = 32766
	entry := snapshot.ACLEntry{Number: lastUsable, Egress: c.Egress, Traffic: c.Traffic, Range: c.Peer}
	if c.Entry != nil {
		entry.Number = min(c.Entry.Number, lastUsable)
	}
	for slices.ContainsFunc(entries, func(e snapshot.ACLEntry) bool { return e.Egress == c.Egress && e.Number == entry.Number }) {
		entry.Number--
	}
	if entry.Number < 1 {
		return // No number is free ahead of it.
	}
	v.proposed = append(v.proposed, proposedEntry{c.ACL, entry})
	v.Commands = append(v.Commands, awsCommand(v.region, "ec2", "create-network-acl-entry", "--network-acl-id", c.ACL,
		either(c.Egress, "--egress", "--ingress"), "--rule-number", strconv.Itoa(entry.Number), "--rule-action", "allow",
		"--protocol", c.Traffic.Protocol, "--port-range", fmt.Sprintf("From=%d,To=%d", c.Traffic.From, c.Traffic.To),
		either(c.Peer.Addr().Is6(), "--ipv6-cidr-block", "--cidr-block"), c.Peer.String()))
}
