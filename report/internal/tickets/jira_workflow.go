package tickets

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"driftaudit/report/internal/web"
)

// Each site names its own statuses, but every status is in one of these categories.
const (
	categoryNew  = "new"
	categoryDone = "done"
)

var (
	wontFix = regexp.MustCompile(`(?i)won.?t[ -]?(fix|do)|will not|not (planned|doing|a bug)|declined|rejected|cancell?ed|risk accepted|accepted risk`)
	mended  = regexp.MustCompile(`(?i)^(done|fixed|resolved)$`)
)

// closedState reads the names of a closed issue's status and resolution.
func closedState(names ...string) state {
	switch text := strings.Join(names, "\n"); {
	case strings.Contains(strings.ToLower(text), "duplicate"):
		return duplicate
	case wontFix.MatchString(text):
		return declined
	}
	return done
}

type jiraTransition struct {
	ID, Name string
	To       jiraStatus
	Fields   struct {
		Resolution struct{ AllowedValues []jiraNamed }
	}
}

// A route is a transition, with a resolution if it asks for one.
type route struct {
	jiraTransition
	resolution jiraNamed
}

// fit says how well r leads to the wanted state. Zero is not at all.
func (r route) fit(want state) int {
	reached := open
	if r.To.StatusCategory.Key == categoryDone {
		reached = closedState(r.Name, r.To.Name, r.resolution.Name)
	}
	usual := r.To.StatusCategory.Key == categoryNew || mended.MatchString(r.resolution.Name)
	switch {
	case reached == want && usual:
		return 3
	case reached == want:
		return 2
	case reached == done && want == duplicate:
		return 1
	}
	return 0
}

// transition never closes through a won't-fix route, which would keep the ticket from reopening.
func (j *jira) transition(ctx context.Context, t ticket, want state) error {
	var offered struct{ Transitions []jiraTransition }
	path := j.path(t.number) + "/transitions"
	if err := j.read(ctx, path+"?expand=transitions.fields", &offered); err != nil {
		return err
	}
	routes := []route{}
	for _, transition := range offered.Transitions {
		resolutions := transition.Fields.Resolution.AllowedValues
		if len(resolutions) == 0 || want == open {
			resolutions = []jiraNamed{{}}
		}
		for _, resolution := range resolutions {
			routes = append(routes, route{transition, resolution})
		}
	}
	routes = slices.DeleteFunc(routes, func(r route) bool { return r.fit(want) == 0 })
	if len(routes) == 0 {
		return errors.New("the workflow offers this user no such transition: allow it to transition and resolve issues, from any status")
	}
	best := slices.MaxFunc(routes, func(a, b route) int { return a.fit(want) - b.fit(want) })
	var edit jiraEdit
	edit.Transition.ID, edit.Fields.Resolution.ID = best.ID, best.resolution.ID
	_, err := j.Do(ctx, web.Request{Method: http.MethodPost, Path: path, Body: edit, Once: true}, nil)
	return err
}
