package tfstate

import (
	"cmp"
	"regexp"
	"strings"
	"unique"

	"driftaudit/audit/snapshot"
)

// Before version 6 of the provider, rules, grants and the EBS settings record
// neither account nor region. They are taken to be where the other resources
// of their provider configuration are, if those agree.

var (
	accountID  = regexp.MustCompile(`^\d{12}$`)
	regionName = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
)

// place is where the resources of one provider configuration are.
type place struct{ account, region consensus }

type consensus struct {
	value string
	split bool
}

func (c *consensus) add(value string) {
	if value != "" && c.value != value && !c.split {
		if c.split = c.value != ""; c.split {
			value = ""
		}
		c.value = value
	}
}

// location returns the account and region that the attributes state, if any.
func (a *attributes) location() (account, region string) {
	if parts := strings.SplitN(a.ARN, ":", 6); len(parts) == 6 {
		account, region = parts[4], parts[3]
	}
	return matching(accountID, cmp.Or(account, a.Owner)), matching(regionName, cmp.Or(region, a.Region))
}

func matching(pattern *regexp.Regexp, text string) string {
	if pattern.MatchString(text) {
		return unique.Make(text).Value() // A part of an ARN would keep the whole in memory.
	}
	return ""
}

func (p *parser) notePlace(in instance) {
	// Other data sources may describe what belongs to someone else.
	ours := in.mode != "data" || in.resourceType == "aws_caller_identity"
	if in.attributes == nil || !ours || !strings.HasPrefix(in.resourceType, "aws_") {
		return
	}
	if p.places[in.provider] == nil {
		p.places[in.provider] = &place{}
	}
	account, region := in.attributes.location()
	p.places[in.provider].account.add(account)
	p.places[in.provider].region.add(region)
}

// placed returns the declarations, each with as much of its place as can be told.
func (p *parser) placed() []snapshot.Declaration {
	var whole place
	for _, at := range p.places {
		whole.account.add(at.account.value)
		whole.region.add(at.region.value)
	}
	declared := make([]snapshot.Declaration, len(p.entries))
	for i, d := range p.entries {
		at := cmp.Or(p.places[d.provider], &place{})
		d.Account, d.Region = cmp.Or(d.Account, at.account.value), cmp.Or(d.Region, at.region.value)
		// A provider configuration that tells nothing, beside one that does, is an alias for somewhere else.
		d.Unplaced = d.Account == "" && (at.account.split || whole.account != consensus{}) ||
			d.Region == "" && (at.region.split || whole.region != consensus{})
		declared[i] = d.Declaration
	}
	return declared
}
