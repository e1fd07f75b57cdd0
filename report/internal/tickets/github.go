package tickets

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"driftaudit/report/internal/markdown"
	"driftaudit/report/internal/web"
	"driftaudit/report/internal/wording"
)

const (
	githubMaxTitle = 256
	githubMaxBody  = 65536
	pageSize       = 100
	// recentPages is how far back we read issues that lack our label.
	recentPages = 20
	githubHoles = 2
)

type github struct {
	*web.Client
	issues string
	labels []string
}

var (
	repoPattern = regexp.MustCompile(`^[\w-]+/[\w.-]*[\w-][\w.-]*$`)
	nextLink    = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="?next"?`)
)

// GitHub returns the issues of repo, which is OWNER/NAME.
func GitHub(site Site, repo string) (Tracker, error) {
	if !repoPattern.MatchString(repo) {
		return nil, errors.New("the repository must be written as OWNER/NAME")
	}
	site.URL = cmp.Or(site.URL, "https://api.github.com")
	client, err := site.client("GitHub")
	if err != nil {
		return nil, err
	}
	client.Header = http.Header{
		"Authorization": {"Bearer " + site.Token}, "Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {"2022-11-28"},
	}
	// GitHub gives up on a request after 10 seconds, and asks for these pauses.
	client.Timeout, client.LimitPause = 12*time.Second, time.Minute
	if !web.IsLoopback(client.Base) {
		client.WriteGap = time.Second
	}
	return &github{client, "/repos/" + repo + "/issues", site.labels()}, nil
}

type githubIssue struct {
	Number      int
	Body        string
	State       string
	StateReason string `json:"state_reason"`
	Labels      []githubLabel
	PullRequest *struct{} `json:"pull_request"`
}

type githubLabel struct{ Name string }

// UnmarshalJSON takes both forms that the API describes: an object, or a bare name.
func (l *githubLabel) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &l.Name) == nil {
		return nil
	}
	return json.Unmarshal(data, (*struct{ Name string })(l))
}

func (i githubIssue) ticket() ticket {
	labelled := func(matches func(string) bool) bool {
		return slices.ContainsFunc(i.Labels, func(l githubLabel) bool { return matches(l.Name) })
	}
	t := ticket{number: i.Number, name: fmt.Sprintf("#%d", i.Number), state: done}
	t.unlabelled = !labelled(func(name string) bool { return strings.EqualFold(name, label) })
	if i.PullRequest == nil {
		t.marker = readMarker(i.Body)
	}
	switch {
	case i.State != "closed":
		t.state = open
	case i.StateReason == "duplicate":
		t.state = duplicate
	case i.StateReason == "not_planned" || labelled(wontFix.MatchString):
		t.state = declined
	}
	return t
}

// list avoids the search API, which lags. It does not rely on our label, which
// GitHub drops without a word for a token that cannot push.
func (g *github) list(ctx context.Context) ([]ticket, error) {
	tickets, more, err := g.pages(ctx, "", recentPages)
	if err == nil && more {
		var older []ticket
		if older, more, err = g.pages(ctx, "&labels="+label, maxPages); more {
			err = errEndlessListing
		}
		tickets = append(tickets, older...)
	}
	if web.Status(err) == http.StatusNotFound {
		err = fmt.Errorf("%w (check the repository's name, and that the token can see it)", err)
	}
	if err != nil {
		return nil, err
	}
	last := 0
	for _, t := range tickets {
		last = max(last, t.number)
	}
	// The list is not known to lag, so this is only a precaution and its failure is no error.
	newest, _ := probe(last, githubHoles, func(number int) (ticket, bool, error) {
		t, err := g.read(ctx, number, true)
		if status := web.Status(err); status == http.StatusNotFound || status == http.StatusGone {
			return t, false, nil
		}
		return t, t.number == number, err
	})
	return append(tickets, newest...), nil
}

func (g *github) pages(ctx context.Context, filter string, limit int) (tickets []ticket, more bool, err error) {
	query := fmt.Sprintf("state=all&per_page=%d%s", pageSize, filter)
	for range limit {
		var page []githubIssue
		header, err := g.Do(ctx, web.Request{Method: http.MethodGet, Path: g.issues + "?" + query}, &page)
		if err != nil {
			return nil, false, err
		}
		for _, issue := range page {
			tickets = append(tickets, issue.ticket())
		}
		link := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
		if link == nil {
			return tickets, false, nil
		}
		// Only the link's query is used, so that the token cannot be led elsewhere.
		next, err := url.Parse(link[1])
		if err != nil {
			return nil, false, errors.New("GitHub's link to the next page is not a URL")
		}
		merged, _ := url.ParseQuery(query)
		for name, values := range next.Query() {
			merged[name] = values
		}
		query = merged.Encode()
	}
	return tickets, true, nil
}

func (g *github) get(ctx context.Context, number int) (ticket, error) {
	return g.read(ctx, number, false)
}

func (g *github) read(ctx context.Context, number int, once bool) (ticket, error) {
	var issue githubIssue
	_, err := g.Do(ctx, web.Request{Method: http.MethodGet, Path: g.path(number), Once: once}, &issue)
	return issue.ticket(), err
}

// githubEdit has labels only for a new issue: in a PATCH they would replace people's own.
type githubEdit struct {
	Title       string   `json:"title,omitempty"`
	Body        string   `json:"body,omitempty"`
	Labels      []string `json:"labels,omitempty"`
	State       string   `json:"state,omitempty"`
	StateReason string   `json:"state_reason,omitempty"`
}

func githubText(c content) githubEdit {
	const omitted = "(Part of this finding is too long for a ticket. The report has all of it.)\n"
	end := "\n---\n" + footer + "not planned.\n\n<!-- " + c.marker.String() + " -->\n"
	blocks := markdown.Finding(c.finding)
	for len(strings.Join(blocks, "\n"))+len(end) > githubMaxBody {
		longest := slices.MaxFunc(blocks, func(a, b string) int { return len(a) - len(b) })
		if len(longest) <= len(omitted) {
			break
		}
		blocks[slices.Index(blocks, longest)] = omitted
	}
	// A title has no code spans to keep a name from reading as a mention.
	return githubEdit{Title: wording.Cut(strings.ReplaceAll(title(c.finding), "@", "(at)"), githubMaxTitle), Body: strings.Join(blocks, "\n") + end}
}

func (g *github) create(ctx context.Context, c content) (ticket, error) {
	edit := githubText(c)
	edit.Labels = g.labels
	var issue githubIssue
	if _, err := g.Do(ctx, web.Request{Method: http.MethodPost, Path: g.issues, Body: edit, Once: true}, &issue); err != nil {
		return ticket{}, err
	}
	return issue.ticket(), nil
}

func (g *github) update(ctx context.Context, t ticket, c content) error {
	return g.patch(ctx, t, githubText(c))
}

func (g *github) reopen(ctx context.Context, t ticket, c content) error {
	edit := githubText(c)
	edit.State, edit.StateReason = "open", "reopened"
	return g.patch(ctx, t, edit)
}

func (g *github) close(ctx context.Context, t ticket, as state) error {
	edit := githubEdit{State: "closed", StateReason: "completed"}
	if as == duplicate {
		edit.StateReason = "duplicate"
	}
	return g.patch(ctx, t, edit)
}

func (g *github) patch(ctx context.Context, t ticket, edit githubEdit) error {
	_, err := g.Do(ctx, web.Request{Method: http.MethodPatch, Path: g.path(t.number), Body: edit}, nil)
	return err
}

func (g *github) comment(ctx context.Context, t ticket, text string) error {
	_, err := g.Do(ctx, web.Request{Method: http.MethodPost, Path: g.path(t.number) + "/comments", Body: githubEdit{Body: text}, Once: true}, nil)
	return err
}

func (g *github) path(number int) string { return fmt.Sprintf("%s/%d", g.issues, number) }
