// Package triage sorts a fresh report by the config file and the baseline, and
// decides whether it should fail the run.
package triage

import (
	"fmt"
	"slices"
	"time"

	"driftaudit/audit"
	"driftaudit/internal/config"
	"driftaudit/internal/sets"
)

// Apply marks findings new or known, fills Resolved and Carried, and moves
// suppressed findings and accepted gaps aside. cfg and baseline may be nil; an
// empty baseline makes every finding new. The warnings are about entries of cfg
// that have expired or match nothing, and are not added to r.
func Apply(r *audit.Report, cfg *config.Config, baseline *audit.Report, now time.Time) (warnings []string) {
	if baseline != nil {
		compare(r, baseline)
	}
	if cfg == nil {
		return nil
	}
	warn := func(line int, problem string) {
		warnings = append(warnings, fmt.Sprintf("config %s: line %d: %s", cfg.Path, line, problem))
	}
	for _, s := range cfg.Suppress {
		if problem := suppressionProblem(r, &s, now); problem != "" {
			warn(s.Line, problem)
		}
	}
	for _, a := range cfg.Accept {
		if !slices.ContainsFunc(r.NotChecked, func(g audit.Gap) bool { return a.Matches(&g) }) {
			warn(a.Line, "this accept_not_checked entry matches nothing in this run")
		}
	}
	suppress(r, sets.Filter(cfg.Suppress, func(s config.Suppression) bool { return !s.Expired(now) }))
	accept(r, cfg.Accept)
	return warnings
}

// Failing reports whether a finding that the baseline did not know is at or
// above threshold. The zero threshold never fails.
func Failing(r *audit.Report, threshold audit.Severity) bool {
	return threshold != 0 && slices.ContainsFunc(r.Findings, func(f audit.Finding) bool {
		return f.Severity >= threshold && f.Status != audit.Known
	})
}

// compare leaves out what the baseline suppressed, so that a finding is new,
// and is heard, on the night that its suppression ends.
func compare(r, baseline *audit.Report) {
	before := map[string]audit.Finding{}
	for _, f := range slices.Concat(baseline.Findings, baseline.Carried) {
		if f.Severity > before[f.ID].Severity {
			before[f.ID] = f
		}
	}
	current := map[string]audit.Severity{}
	for i := range r.Findings {
		f := &r.Findings[i]
		current[f.ID], f.Status = f.Severity, audit.Known
		if f.Severity > before[f.ID].Severity {
			f.Status = audit.New
		}
	}
	r.Run.Baseline, r.Resolved, r.Carried = true, []audit.Finding{}, []audit.Finding{}
	for _, old := range before {
		severity, present := current[old.ID]
		old.Status = ""
		switch {
		case severity >= old.Severity:
		case !r.Covers(&old):
			// Absent or milder, but perhaps only because something was unreadable.
			r.Carried = append(r.Carried, old)
		case !present:
			r.Resolved = append(r.Resolved, old)
		}
	}
	slices.SortFunc(r.Resolved, audit.CompareFindings)
	slices.SortFunc(r.Carried, audit.CompareFindings)
}

func suppressionProblem(r *audit.Report, s *config.Suppression, now time.Time) string {
	matches := func(f audit.Finding) bool { return s.Matches(&f) }
	switch {
	case s.Expired(now):
		return "this suppress entry expired after " + s.Until.Format(time.DateOnly) + " and no longer applies"
	case slices.ContainsFunc(r.Findings, matches), slices.ContainsFunc(r.Carried, matches):
		return ""
	case !s.Check.Matches(r.Scope.Checks...):
		return fmt.Sprintf(`this suppress entry matches nothing: no check named %q ran (see "driftaudit checks")`, s.Check)
	}
	return "this suppress entry matches nothing in this run"
}

func suppress(r *audit.Report, entries []config.Suppression) {
	r.Findings = sets.Filter(r.Findings, func(f audit.Finding) bool {
		i := slices.IndexFunc(entries, func(s config.Suppression) bool { return s.Matches(&f) })
		if i < 0 {
			return true
		}
		f.Status = ""
		silenced := audit.Suppressed{Finding: f, Reason: entries[i].Reason}
		if until := entries[i].Until; !until.IsZero() {
			silenced.Until = until.Format(time.DateOnly)
		}
		r.Suppressed = append(r.Suppressed, silenced)
		return false
	})
}

func accept(r *audit.Report, entries []config.Acceptance) {
	r.NotChecked = sets.Filter(r.NotChecked, func(g audit.Gap) bool {
		i := slices.IndexFunc(entries, func(a config.Acceptance) bool { return a.Matches(&g) })
		if i >= 0 {
			r.Accepted = append(r.Accepted, audit.AcceptedGap{Gap: g, AcceptedBecause: entries[i].Reason})
		}
		return i < 0
	})
	r.Complete = len(r.NotChecked) == 0
}
