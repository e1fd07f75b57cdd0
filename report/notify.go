package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"driftaudit/audit"
	"driftaudit/internal/plaintext"
	"driftaudit/report/internal/chat"
	"driftaudit/report/internal/web"
)

// NotifyOptions say where a message goes, and about what.
type NotifyOptions struct {
	// To is "slack" or "webhook".
	To string
	// URL is a secret, and appears in no error. A dry run needs none.
	URL string
	// MinSeverity is the mildest finding that is mentioned.
	MinSeverity audit.Severity
	// DryRun writes the message instead of posting it.
	DryRun bool
}

// Notify posts r's new and resolved findings, and writes a line to w to say
// so. If there are none, it neither posts nor writes.
func Notify(ctx context.Context, w io.Writer, r *audit.Report, opts NotifyOptions) error {
	service, known := map[string]string{"slack": "Slack", "webhook": "the webhook"}[strings.ToLower(opts.To)]
	if !known {
		// The value is not repeated, in case it is the URL.
		return errors.New("messages go to either slack or webhook")
	}
	slack := strings.EqualFold(opts.To, "slack")
	address, err := web.ParseURL(opts.URL)
	if err == nil && slack {
		// A plain webhook is often a service inside the cluster, so it may use http.
		err = web.RequireTLS(address)
	}
	if err != nil && (opts.URL != "" || !opts.DryRun) {
		return err
	}
	changes := chat.ChangesIn(r, opts.MinSeverity)
	if changes == nil {
		return nil
	}
	var message any = changes
	if slack {
		message = changes.Slack()
	}
	if opts.DryRun {
		return plaintext.WriteJSON(w, message)
	}
	if err := chat.Post(ctx, chat.NewClient(service, address), message); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "Posted to %s: %d new, %d resolved.\n", service, len(changes.New), len(changes.Resolved))
	return err
}
