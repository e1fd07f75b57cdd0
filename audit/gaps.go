package audit

import (
	"cmp"
	"maps"
	"slices"

	"driftaudit/audit/internal/estate"
	"driftaudit/audit/snapshot"
	"driftaudit/internal/calls"
	"driftaudit/internal/sets"
)

// gapList has one entry for each failure, however many checks it stopped.
type gapList struct {
	entries map[gapKey]*Gap
}

type gapKey struct {
	account, region string
	snapshot.Failure
}

func (l *gapList) add(account, region string, failure *snapshot.Failure, checks, hides []string) {
	key := gapKey{account, region, *failure}
	if gap := l.entries[key]; gap != nil {
		if len(gap.Hides) == 0 || len(hides) == 0 {
			gap.Hides, hides = nil, nil
		}
		gap.Checks, gap.Hides = sets.Union(gap.Checks, checks), sets.Union(gap.Hides, hides)
		return
	}
	gap := &Gap{Account: account, Region: region, Checks: sets.Union(checks), Resource: failure.Resource,
		Call: string(failure.Call), Reason: failure.Reason, Hides: sets.Union(hides)}
	if failure.Denied {
		gap.Permission = gap.Call
	}
	if l.entries == nil {
		l.entries = map[gapKey]*Gap{}
	}
	l.entries[key] = gap
}

func (l *gapList) sorted() []Gap {
	gaps := sets.Map(slices.Collect(maps.Values(l.entries)), func(g *Gap) Gap { return *g })
	slices.SortFunc(gaps, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Region, b.Region), cmp.Compare(a.Call, b.Call),
			cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Reason, b.Reason))
	})
	return gaps
}

// mayHideCluster reports whether a cluster of this name could exist unseen.
func (l *gapList) mayHideCluster(name string) bool {
	for key := range l.entries {
		if key.region == "" || key.Call == calls.ListClusters || key.Call == calls.Collect || key.Call == calls.DescribeCluster && key.Resource == name {
			return true
		}
	}
	return false
}

// listUnclaimedFailures lists a refusal even when every verdict was reached
// without its answer: a run that met AccessDenied must not read as clean.
func (a *audit) listUnclaimedFailures(region *estate.Region) {
	for i := range region.Failures {
		failure := &region.Failures[i]
		_, claimed := a.gaps.entries[gapKey{region.Account.ID, region.Name, *failure}]
		cluster := clusterOf(failure)
		if !claimed && (failure.Denied || failure.Call == calls.LookupEvents) && (cluster == "" || a.wantsCluster(cluster)) {
			a.gaps.add(region.Account.ID, region.Name, failure, nil, nil)
		}
	}
}
