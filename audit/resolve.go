package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/internal/lookup"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
	"driftaudit/internal/suggest"
)

// ErrUnread is wrapped by the error for a name that was not found, but may be
// in a listing that could not be read.
var ErrUnread = errors.New("it may be in what could not be read")

// listingCalls are those whose failure can hide something that has a name.
var listingCalls = with(pathCalls, calls.DescribeClientVpnEndpoints, calls.DescribeVpcEndpoints, calls.DescribeVpcs, calls.Collect)

func thingResource(t *lookup.Thing) Resource {
	if t.Key != nil {
		return keyResource(t.Key)
	}
	return Resource{Type: t.Type, ID: t.ID, Name: t.Name}
}

func findAll(regions []*estate.Region, name string) []*lookup.Thing {
	return slices.Concat(sets.Map(regions, func(r *estate.Region) []*lookup.Thing { return lookup.Find(r, name) })...)
}

func notFound(s *snapshot.Snapshot, regions []*estate.Region, name string) error {
	var names []string
	var failures snapshot.Failures
	for _, account := range s.Accounts {
		failures = append(failures, account.Failures...)
	}
	for _, r := range regions {
		names = append(names, lookup.Names(r)...)
		failures = append(failures, sets.Filter(r.Failures, func(f snapshot.Failure) bool { return slices.Contains(listingCalls, f.Call) })...)
	}
	if len(failures) > 0 {
		return fmt.Errorf("%q was not found, but %w: %s: %s", name, ErrUnread, failures[0].Call, failures[0].Reason)
	}
	places := sets.Union(sets.Map(regions, func(r *estate.Region) string { return r.Name }))
	return fmt.Errorf("nothing in %s is called %q%s", some(places), name, suggest.Hint(name, names))
}

func ambiguous(name string, things []*lookup.Thing) error {
	const most = 20
	lines := sets.Map(things[:min(len(things), most)], func(t *lookup.Thing) string {
		return fmt.Sprintf("  %s  (%s)", t.Among(things), t.Type+either(t.VPC == "", "", " in "+t.VPC))
	})
	if len(things) > most {
		lines = append(lines, fmt.Sprintf("  and %d more", len(things)-most))
	}
	return fmt.Errorf("%q is ambiguous; use one of these:\n%s", name, strings.Join(lines, "\n"))
}

// ends are the two ends of a path, in one region.
type ends struct{ from, to *lookup.Thing }

// findEnds returns the ends in each region that has both.
func findEnds(s *snapshot.Snapshot, regions []*estate.Region, from, to string) ([]ends, error) {
	var found []ends
	var anyFrom, anyTo bool
	for _, r := range regions {
		sources, targets := lookup.Find(r, from), lookup.Find(r, to)
		anyFrom, anyTo = anyFrom || len(sources) > 0, anyTo || len(targets) > 0
		if len(sources) == 0 || len(targets) == 0 || sources[0].IsBareAddress() && targets[0].IsBareAddress() {
			continue
		}
		sources, targets = nearest(sources, targets), nearest(targets, sources)
		switch {
		case len(sources) > 1:
			return nil, ambiguous(from, sources)
		case len(targets) > 1:
			return nil, ambiguous(to, targets)
		case sources[0].Key != nil || targets[0].Key != nil:
			return nil, errors.New(`a key is not a place on the network: ask "driftaudit explain" about it`)
		}
		found = append(found, ends{sources[0], targets[0]})
	}
	switch {
	case len(found) > 0:
		return found, nil
	case !anyFrom:
		return nil, notFound(s, regions, from)
	case !anyTo:
		return nil, notFound(s, regions, to)
	}
	return nil, fmt.Errorf("no account and region in scope has both %q and %q; for an end that is elsewhere, give its address", from, to)
}

// nearest keeps, of several holders of one private address, the one in the other end's VPC.
func nearest(things, others []*lookup.Thing) []*lookup.Thing {
	near := sets.Filter(things, func(t *lookup.Thing) bool { return t.Address.IsValid() && len(others) == 1 && t.VPC == others[0].VPC })
	if len(near) == 0 {
		return things
	}
	return near
}
