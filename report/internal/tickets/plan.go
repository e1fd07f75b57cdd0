package tickets

import (
	"cmp"
	"maps"
	"slices"

	"driftaudit/audit"
	"driftaudit/internal/sets"
)

type action int

// The actions come first, in the order in which they are carried out.
const (
	toReopen action = iota
	toCreate
	toUpdate
	toClose
	toCloseDuplicate

	upToDate
	leftDeclined
	leftUnchecked
	leftSuppressed
	leftNewer
	heldBack
	irrelevant
)

func (a action) writes() bool { return a < upToDate }

type step struct {
	action action
	ticket ticket
	// finding is nil if the report does not have it.
	finding *audit.Finding
	// original is the ticket that a duplicate repeats.
	original string
}

// planner decides what a report means for each ticket. It does no I/O.
type planner struct {
	report      *audit.Report
	minSeverity audit.Severity
	findings    map[string]*audit.Finding
	suppressed  map[string]bool
	carried     map[string]bool
}

func newPlanner(r *audit.Report, minSeverity audit.Severity) *planner {
	p := &planner{r, minSeverity, map[string]*audit.Finding{}, map[string]bool{}, map[string]bool{}}
	for i := range r.Findings {
		p.findings[r.Findings[i].ID] = cmp.Or(p.findings[r.Findings[i].ID], &r.Findings[i])
	}
	for i := range r.Suppressed {
		p.suppressed[r.Suppressed[i].ID] = true
	}
	for i := range r.Carried {
		p.carried[r.Carried[i].ID] = true
	}
	return p
}

func (p *planner) plan(tickets []ticket, maxNew int) []step {
	var steps []step
	groups := byFinding(tickets)
	for _, id := range slices.Sorted(maps.Keys(groups)) {
		main := groups[id][0]
		steps = append(steps, step{action: p.decide(main), ticket: main, finding: p.findings[id]})
		for _, other := range groups[id][1:] {
			// Without the label that the first has, it is a person's own issue that quotes ours.
			if other.state == open && (!other.unlabelled || main.unlabelled) {
				steps = append(steps, step{action: toCloseDuplicate, ticket: other, original: main.name})
			}
		}
	}
	// Findings come worst first, so the cap holds back the mildest.
	for i := range p.report.Findings {
		f := &p.report.Findings[i]
		if groups[f.ID] != nil || f.Severity < p.minSeverity || p.findings[f.ID] != f {
			continue
		}
		next := step{action: toCreate, finding: f}
		if maxNew--; maxNew < 0 {
			next.action = heldBack
		}
		steps = append(steps, next)
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.action, b.action) })
	return steps
}

// byFinding groups our tickets, with the one that speaks for the finding first.
func byFinding(tickets []ticket) map[string][]ticket {
	latest := map[int]ticket{}
	for _, t := range sets.Filter(tickets, func(t ticket) bool { return t.marker.ID != "" }) {
		latest[t.number] = t
	}
	rank := func(t ticket) int { return slices.Index([]state{open, declined, done, duplicate}, t.state) }
	groups := map[string][]ticket{}
	for _, t := range slices.SortedFunc(maps.Values(latest), func(a, b ticket) int { return cmp.Or(rank(a)-rank(b), a.number-b.number) }) {
		groups[t.marker.ID] = append(groups[t.marker.ID], t)
	}
	return groups
}

func (p *planner) decide(t ticket) action {
	f := p.findings[t.marker.ID]
	switch {
	case t.marker.ID == "":
		return irrelevant
	case t.state == open && f == nil:
		return p.decideAbsent(t)
	case t.state == open:
		return p.decidePresent(t, f)
	case f == nil || f.Severity < p.minSeverity:
		return irrelevant
	case t.state == done:
		return toReopen
	}
	return leftDeclined
}

func (p *planner) decidePresent(t ticket, f *audit.Finding) action {
	switch {
	case digest(f) == t.marker.Digest:
		return upToDate
	case p.report.Run.Time.Before(t.marker.Seen):
		return leftNewer
	case f.Severity < t.marker.Severity && !p.report.Covers(f) && !p.report.Complete:
		// It may look milder only because something was unreadable.
		return leftUnchecked
	}
	return toUpdate
}

func (p *planner) decideAbsent(t ticket) action {
	switch {
	case p.suppressed[t.marker.ID]:
		return leftSuppressed
	case p.carried[t.marker.ID] || !p.report.Covers(t.marker.finding()):
		return leftUnchecked
	case p.report.Run.Time.Before(t.marker.Seen):
		return leftNewer
	}
	return toClose
}
