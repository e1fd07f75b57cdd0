package tickets

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"driftaudit/report/internal/terminal"
	"driftaudit/report/internal/web"
	"driftaudit/report/internal/wording"
)

const (
	// Version 2 takes wiki markup on both Cloud and Data Center.
	jiraAPI            = "/rest/api/2"
	jiraFields         = "description,status,resolution"
	jiraMaxSummary     = 255
	jiraMaxDescription = 32767
)

type jira struct {
	*web.Client
	project, issueType string
	labels             []string
	// deployment is empty until we have signed in.
	deployment string
}

// Project says where in Jira tickets go.
type Project struct {
	Key string
	// IssueType defaults to Task.
	IssueType string
	// User is the email address for Cloud. Without one, the token is a personal access token.
	User string
}

var (
	projectPattern = regexp.MustCompile(`^[A-Z][A-Z0-9_]*$`)
	noformatTag    = regexp.MustCompile(`(?i)\{(noformat)`)
)

// Jira returns a project's issues, on Cloud or Data Center.
func Jira(site Site, project Project) (Tracker, error) {
	key := strings.ToUpper(project.Key)
	if !projectPattern.MatchString(key) {
		return nil, fmt.Errorf("%.40q is not a project key, such as OPS", project.Key)
	}
	if slices.ContainsFunc(site.Labels, func(l string) bool { return strings.ContainsFunc(l, unicode.IsSpace) }) {
		return nil, errors.New("a Jira label cannot have spaces in it")
	}
	client, err := site.client("Jira")
	if err != nil {
		return nil, err
	}
	authorization := "Bearer " + site.Token
	if project.User != "" {
		pair := base64.StdEncoding.EncodeToString([]byte(project.User + ":" + site.Token))
		authorization, client.Secrets = "Basic "+pair, append(client.Secrets, pair)
	}
	client.Header, client.Timeout = http.Header{"Authorization": {authorization}}, 30*time.Second
	return &jira{Client: client, project: key, issueType: cmp.Or(project.IssueType, "Task"), labels: site.labels()}, nil
}

type jiraNamed struct {
	ID   string `json:"id,omitempty"`
	Key  string `json:"key,omitempty"`
	Name string `json:"name,omitempty"`
}

type jiraStatus struct {
	Name           string
	StatusCategory struct{ Key string }
}

type jiraIssue struct {
	Key    string
	Fields struct {
		Description string
		Status      jiraStatus
		Resolution  jiraNamed
	}
}

func (j *jira) ticket(i jiraIssue) ticket {
	number, err := strconv.Atoi(strings.TrimPrefix(i.Key, j.project+"-"))
	if err != nil {
		return ticket{} // It was moved to another project.
	}
	t := ticket{number: number, name: j.key(number), state: open, marker: readMarker(i.Fields.Description)}
	if i.Fields.Status.StatusCategory.Key == categoryDone {
		t.state = closedState(i.Fields.Status.Name, i.Fields.Resolution.Name)
	}
	return t
}

func (j *jira) get(ctx context.Context, number int) (ticket, error) {
	var issue jiraIssue
	err := j.read(ctx, j.path(number)+"?fields="+jiraFields, &issue)
	return j.ticket(issue), err
}

type jiraEdit struct {
	Transition jiraNamed `json:"transition,omitzero"`
	Fields     struct {
		Project     jiraNamed `json:"project,omitzero"`
		IssueType   jiraNamed `json:"issuetype,omitzero"`
		Resolution  jiraNamed `json:"resolution,omitzero"`
		Summary     string    `json:"summary,omitempty"`
		Description string    `json:"description,omitempty"`
		Labels      []string  `json:"labels,omitempty"`
	} `json:"fields,omitzero"`
	Comment string `json:"body,omitempty"`
}

// jiraText puts the whole finding in a literal block, where no name can be a link or a mention.
func jiraText(c content) jiraEdit {
	const start = "{noformat}\n"
	end := "\n{noformat}\n" + footer + "Won't Do.\n{noformat}\n" + c.marker.String() + "\n{noformat}"
	text := noformatTag.ReplaceAllString(strings.TrimSpace(terminal.Finding(c.finding)), "{ $1")
	var edit jiraEdit
	edit.Fields.Summary = wording.Cut(title(c.finding), jiraMaxSummary)
	edit.Fields.Description = start + wording.Cut(text, max(jiraMaxDescription-len(start)-len(end), jiraMaxSummary)) + end
	return edit
}

func (j *jira) create(ctx context.Context, c content) (ticket, error) {
	edit := jiraText(c)
	edit.Fields.Project.Key, edit.Fields.IssueType.Name, edit.Fields.Labels = j.project, j.issueType, j.labels
	var issue jiraIssue
	_, err := j.Do(ctx, web.Request{Method: http.MethodPost, Path: jiraAPI + "/issue", Body: edit, Once: true}, &issue)
	return j.ticket(issue), err
}

func (j *jira) update(ctx context.Context, t ticket, c content) error {
	_, err := j.Do(ctx, web.Request{Method: http.MethodPut, Path: j.path(t.number), Body: jiraText(c)}, nil)
	return err
}

// reopen moves the issue first, because many workflows forbid editing a closed one.
func (j *jira) reopen(ctx context.Context, t ticket, c content) error {
	if err := j.transition(ctx, t, open); err != nil {
		return err
	}
	return j.update(ctx, t, c)
}

func (j *jira) close(ctx context.Context, t ticket, as state) error { return j.transition(ctx, t, as) }

func (j *jira) comment(ctx context.Context, t ticket, text string) error {
	_, err := j.Do(ctx, web.Request{Method: http.MethodPost, Path: j.path(t.number) + "/comment", Body: jiraEdit{Comment: text}, Once: true}, nil)
	return err
}

var errJiraSignIn = errors.New("the token was not accepted: it may have expired; Jira Cloud also needs the user's email address, and Data Center needs none")

// read refuses the answers that Jira gives, with status 200, to a caller it has demoted to anonymous.
func (j *jira) read(ctx context.Context, path string, answer any) error {
	header, err := j.Do(ctx, web.Request{Method: http.MethodGet, Path: path}, answer)
	if reason := header.Get("X-Seraph-Loginreason"); strings.Contains(reason, "FAILED") || strings.Contains(reason, "DENIED") {
		return errJiraSignIn
	}
	return err
}

func (j *jira) key(number int) string { return fmt.Sprintf("%s-%d", j.project, number) }

func (j *jira) path(number int) string { return jiraAPI + "/issue/" + j.key(number) }
