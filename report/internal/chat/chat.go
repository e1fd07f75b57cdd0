// Package chat posts what changed to Slack or to a plain JSON webhook.
package chat

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"driftaudit/audit"
	"driftaudit/internal/sets"
	"driftaudit/report/internal/web"
	"driftaudit/report/internal/wording"
)

// Changes is what is worth a message, and is the webhook's body: a public contract.
type Changes struct {
	SchemaVersion int `json:"schema_version"`
	// Text is a summary with no untrusted text in it.
	Text       string          `json:"text"`
	Complete   bool            `json:"complete"`
	Run        audit.RunInfo   `json:"run"`
	New        []audit.Finding `json:"new"`
	Resolved   []audit.Finding `json:"resolved"`
	NotChecked []audit.Gap     `json:"not_checked"`
}

// ChangesIn returns nil if nothing at or above minSeverity changed. Without a
// baseline every finding is new.
func ChangesIn(r *audit.Report, minSeverity audit.Severity) *Changes {
	c := &Changes{
		SchemaVersion: audit.SchemaVersion, Complete: r.Complete, Run: r.Run, NotChecked: r.NotChecked,
		New:      sets.Filter(r.Findings, func(f audit.Finding) bool { return f.Severity >= minSeverity && f.Status != audit.Known }),
		Resolved: sets.Filter(r.Resolved, func(f audit.Finding) bool { return f.Severity >= minSeverity }),
	}
	if len(c.New)+len(c.Resolved) == 0 {
		return nil
	}
	c.Text = "driftaudit: " + wording.Count(len(c.New), "new finding") + ", " + wording.Count(len(c.Resolved), "resolved finding") + "."
	if !r.Complete {
		c.Text += " The audit is incomplete: " + wording.Count(len(r.NotChecked), "item") + " not checked."
	}
	return c
}

// NewClient returns a client for a webhook, every part of whose URL is taken to be secret.
func NewClient(service string, address *url.URL) *web.Client {
	// Shorter parts are words such as "hook", and hiding them would garble errors.
	const shortestSecret = 6
	password, _ := address.User.Password()
	parts := strings.FieldsFunc(address.RequestURI()+"/"+address.Path, func(r rune) bool { return strings.ContainsRune("/?&=", r) })
	parts = append(parts, address.String(), address.RequestURI(), address.Path, address.Host, address.Hostname(), password)
	secrets := sets.Filter(parts, func(part string) bool { return len(part) >= shortestSecret })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return &web.Client{Service: service, Base: address, Secrets: secrets, Timeout: 10 * time.Second}
}

// Post sends one message. It retries even when the outcome is unknown: the
// baseline moves on, so a repeated message does less harm than a lost one.
func Post(ctx context.Context, client *web.Client, message any) error {
	_, err := client.Do(ctx, web.Request{Method: http.MethodPost, Body: message}, nil)
	return err
}
