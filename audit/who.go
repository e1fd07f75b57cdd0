package audit

import (
	"fmt"
	"slices"
	"time"

	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
)

// The CloudTrail events behind each kind of change.
var (
	ruleRemovals      = []string{"RevokeSecurityGroupIngress", "RevokeSecurityGroupEgress", "ModifySecurityGroupRules"}
	ruleAdditions     = []string{"AuthorizeSecurityGroupIngress", "ModifySecurityGroupRules"}
	vpnChanges        = []string{"ModifyClientVpnEndpoint", "ApplySecurityGroupsToClientVpnTargetNetwork"}
	attachmentChanges = []string{"ModifyNetworkInterfaceAttribute", "ModifyInstanceAttribute"}
)

// change returns the newest CloudTrail event that t asks for, or nil, and a
// line of evidence, which is empty unless CloudTrail was searched.
func (p *pass) change(t snapshot.Trace) (*snapshot.Event, string) {
	const mostResources = 200
	t.Account, t.Region, t.Resources = p.Account.ID, p.Name, t.Resources[:min(len(t.Resources), mostResources)]
	p.audit.traces = append(p.audit.traces, t)
	i := slices.IndexFunc(p.Events, t.Matches)
	switch {
	case i < 0 && (!p.Snapshot.Traced || p.FailedListing(calls.LookupEvents) != nil):
		return nil, ""
	case i < 0:
		return nil, "CloudTrail: no matching event was found. It keeps 90 days, and runs about 5 minutes behind."
	}
	event, via := &p.Events[i], ""
	if event.InvokedBy != "" {
		via = ", invoked by " + event.InvokedBy
	}
	return event, fmt.Sprintf("CloudTrail: %s at %s by %s%s", event.Name, event.Time.Format(time.RFC3339), event.Actor, via)
}

// who is change for a check that only quotes the event.
func (p *pass) who(resources []string, events ...string) string {
	_, line := p.change(snapshot.Trace{Events: events, Resources: resources})
	return line
}

// whoChangedRule is who for a group's rule about one peer.
func (p *pass) whoChangedRule(group, peer string, events []string) string {
	_, line := p.change(snapshot.Trace{Events: events, Resources: []string{group}, Peer: peer})
	return line
}
