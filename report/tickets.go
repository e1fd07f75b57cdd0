package report

import (
	"context"
	"fmt"
	"io"
	"strings"

	"driftaudit/audit"
	"driftaudit/report/internal/tickets"
)

// TicketOptions say where tickets go, and which.
type TicketOptions struct {
	// To is "github" or "jira".
	To string
	// URL is Jira's site, or GitHub's REST root (default https://api.github.com).
	URL   string
	Token string
	// Repo is GitHub's OWNER/NAME.
	Repo string
	// Project is Jira's project key, and IssueType defaults to Task.
	Project, IssueType string
	// User is the email address that Jira Cloud needs beside the token.
	User string
	// Labels are added to new tickets.
	Labels []string
	// MinSeverity is the mildest finding that gets a ticket.
	MinSeverity audit.Severity
	// MaxNew caps the tickets that one call creates.
	MaxNew int
	// DryRun reads the tickets and changes none.
	DryRun bool
	// Warn, if set, receives each problem that does not end the call.
	Warn func(string)
}

// SyncTickets keeps one open ticket for each finding, and closes those whose
// finding r looked for and did not find. It writes a line to w for each change,
// then a summary. After any error, calling it again makes no duplicates.
func SyncTickets(ctx context.Context, w io.Writer, r *audit.Report, opts TicketOptions) error {
	var tracker tickets.Tracker
	var err error
	site := tickets.Site{URL: opts.URL, Token: opts.Token, Labels: opts.Labels}
	switch strings.ToLower(opts.To) {
	case "github":
		tracker, err = tickets.GitHub(site, opts.Repo)
	case "jira":
		tracker, err = tickets.Jira(site, tickets.Project{Key: opts.Project, IssueType: opts.IssueType, User: opts.User})
	default:
		err = fmt.Errorf("%.40q is not a ticket service: use github or jira", opts.To)
	}
	if err != nil {
		return err
	}
	if opts.Warn == nil {
		opts.Warn = func(string) {}
	}
	return tickets.Sync(ctx, tracker, r, tickets.Options{MinSeverity: opts.MinSeverity, MaxNew: opts.MaxNew, DryRun: opts.DryRun, Out: w, Warn: opts.Warn})
}
