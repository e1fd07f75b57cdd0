package tickets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"driftaudit/audit"
	"driftaudit/internal/plaintext"
	"driftaudit/report/internal/web"
	"driftaudit/report/internal/wording"
)

const (
	maxFailuresInARow = 3
	// looksAfterDoubt is how often we list the tickets after a create whose outcome is unknown.
	looksAfterDoubt = 3
)

// Options say what Sync may do, and where it reports.
type Options struct {
	MinSeverity audit.Severity
	MaxNew      int
	DryRun      bool
	// Out gets a line for each change, then a summary. Warn gets what went wrong.
	Out  io.Writer
	Warn func(string)
}

var words = [irrelevant]struct{ planned, outcome string }{
	toReopen:         {"reopen", "reopened"},
	toCreate:         {"create", "created"},
	toUpdate:         {"update", "updated"},
	toClose:          {"close", "closed"},
	toCloseDuplicate: {"close duplicate", "closed as duplicate"},
	upToDate:         {outcome: "up to date"},
	leftDeclined:     {outcome: "left closed by a person's decision"},
	leftUnchecked:    {outcome: "left open (not checked by this report)"},
	leftSuppressed:   {outcome: "left open (suppressed)"},
	leftNewer:        {outcome: "left open (newer than this report)"},
	heldBack:         {outcome: "held back for the next run"},
}

type syncer struct {
	Options
	*planner
	tracker        Tracker
	warnedOfLabels bool
}

// Sync brings the tracker's tickets into line with r. A failure on one ticket
// does not stop the others.
func Sync(ctx context.Context, tracker Tracker, r *audit.Report, opts Options) error {
	tickets, err := tracker.list(ctx)
	if err != nil {
		return fmt.Errorf("cannot list the tickets, so none was changed: %w", err)
	}
	s := syncer{Options: opts, planner: newPlanner(r, opts.MinSeverity), tracker: tracker}
	var counts [irrelevant + 1]int
	failed, inARow := 0, 0
	for _, next := range s.plan(tickets, opts.MaxNew) {
		if err := s.carryOut(ctx, &next); err != nil {
			s.Warn("cannot " + s.describe(words[next.action].planned, next) + ": " + err.Error())
			failed, inARow = failed+1, inARow+1
			if inARow == maxFailuresInARow || web.Hopeless(err) || ctx.Err() != nil {
				return errors.New("stopped early: run this again once the cause above is mended, and it carries on without duplicates")
			}
			continue
		}
		counts[next.action]++
		if next.action.writes() {
			inARow = 0
			_, _ = fmt.Fprintln(s.Out, s.describe(s.verb(next.action), next))
		}
	}
	s.summarize(counts[:irrelevant])
	if failed > 0 {
		return fmt.Errorf("%s failed: the next run tries again", wording.Count(failed, "change"))
	}
	return nil
}

// carryOut updates next to what was really done.
func (s *syncer) carryOut(ctx context.Context, next *step) (err error) {
	switch {
	case s.DryRun || !next.action.writes():
		return nil
	case next.action == toCreate:
		next.ticket, err = s.create(ctx, content{next.finding, newMarker(next.finding, s.report.Run.Time)})
		return err
	}
	// The listing may be stale, and a person may have acted since.
	current, err := s.tracker.get(ctx, next.ticket.number)
	switch {
	case err != nil:
		return err
	case current.marker.ID != next.ticket.marker.ID, next.action == toCloseDuplicate && current.state != open:
		next.action = irrelevant
	case next.action != toCloseDuplicate:
		next.action = s.decide(current)
	}
	next.ticket = current
	note, err := s.change(ctx, *next)
	if err == nil && note != "" {
		if err := s.tracker.comment(ctx, current, note); err != nil {
			s.Warn(current.name + " was changed, but the comment that says why may be missing: " + err.Error())
		}
	}
	return err
}

// change returns the comment that explains it, which holds no untrusted text.
func (s *syncer) change(ctx context.Context, next step) (string, error) {
	t, when := next.ticket, s.report.Run.Time
	lead := "The audit of " + wording.Time(when)
	revised := func() content {
		if when.Before(t.marker.Seen) {
			when = t.marker.Seen
		}
		return content{next.finding, newMarker(next.finding, when)}
	}
	switch next.action {
	case toReopen:
		return lead + " shows this finding, so the ticket is open again.", s.tracker.reopen(ctx, t, revised())
	case toUpdate:
		note := ""
		if now := next.finding.Severity; now != t.marker.Severity {
			note = fmt.Sprintf("%s changed the severity from %s to %s.", lead, t.marker.Severity, now)
		}
		return note, s.tracker.update(ctx, t, revised())
	case toClose:
		return lead + " checked this again, and the finding is gone.", s.tracker.close(ctx, t, done)
	case toCloseDuplicate:
		return "Duplicate of " + next.original, s.tracker.close(ctx, t, duplicate)
	default:
		return "", nil
	}
}

// create never sends twice: if the outcome is unknown, it looks for the ticket.
func (s *syncer) create(ctx context.Context, c content) (ticket, error) {
	t, err := s.tracker.create(ctx, c)
	for look := 0; web.MayHaveWorked(err) && look < looksAfterDoubt; look++ {
		s.tracker.Pause(time.Duration(look) * time.Second)
		tickets, listErr := s.tracker.list(ctx)
		if listErr != nil {
			return t, fmt.Errorf("%w, and then %w", err, listErr)
		}
		if found := byFinding(tickets)[c.marker.ID]; found != nil {
			t, err = found[0], nil
		}
	}
	if err == nil && t.unlabelled && !s.warnedOfLabels {
		s.warnedOfLabels = true
		s.Warn(fmt.Sprintf("the label %q was dropped from %s: give the token push access, since without the label only the newest %d issues are searched",
			label, t.name, recentPages*pageSize))
	}
	return t, err
}

func (s *syncer) verb(a action) string {
	if s.DryRun && a.writes() {
		return "would " + words[a].planned
	}
	return words[a].outcome
}

func (s *syncer) describe(verb string, next step) string {
	f := next.ticket.marker.finding()
	if next.finding != nil {
		f = next.finding
	}
	return plaintext.Clean(wording.Join(" ", verb, next.ticket.name, wording.Named(f.Check+" "+f.Resource.ID, wording.Place(f))))
}

func (s *syncer) summarize(counts []int) {
	var parts []string
	for a, n := range counts {
		switch {
		case n == 0:
		case s.DryRun && action(a).writes():
			parts = append(parts, fmt.Sprintf("%d to %s", n, words[a].planned))
		default:
			parts = append(parts, fmt.Sprintf("%d %s", n, words[a].outcome))
		}
	}
	if parts == nil {
		parts = []string{"none changed"}
	}
	heading := "Tickets"
	if s.DryRun {
		heading = "Dry run, nothing was changed"
	}
	_, _ = fmt.Fprintf(s.Out, "%s: %s.\n", heading, strings.Join(parts, ", "))
	if n := counts[heldBack]; n > 0 {
		s.Warn(fmt.Sprintf("the cap of %d new tickets a run left %s without one: run this again, or raise the cap", s.MaxNew, wording.Count(n, "finding")))
	}
	if !s.report.Complete {
		s.Warn("the audit is incomplete: " + wording.Count(len(s.report.NotChecked), "item") + " not checked, for which no tickets are filed")
	}
}
