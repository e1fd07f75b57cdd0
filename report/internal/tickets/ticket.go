// Package tickets keeps one ticket for each finding. All of its state is in
// the tickets, so any machine can carry on where another stopped.
package tickets

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"
	"unicode"

	"driftaudit/audit"
	"driftaudit/internal/plaintext"
	"driftaudit/report/internal/web"
	"driftaudit/report/internal/wording"
)

// label is on every ticket that we open.
const label = "driftaudit"

// maxPages ends a listing that a faulty server would never end.
const maxPages = 1000

var errEndlessListing = errors.New("the list of tickets does not end")

type state int

const (
	open state = iota
	done
	// declined is a person's decision not to fix it.
	declined
	duplicate
)

type ticket struct {
	// number grows with each new ticket.
	number int
	// name is what people call it, such as #12 or OPS-12.
	name  string
	state state
	// marker is zero in a ticket that is not ours.
	marker marker
	// unlabelled is set when the service dropped our label.
	unlabelled bool
}

// content is what a ticket should say.
type content struct {
	finding *audit.Finding
	marker  marker
}

// A Tracker is a ticket service.
type Tracker interface {
	// list returns our tickets, open or closed, the very newest included. It
	// may repeat some, and may return others' too.
	list(ctx context.Context) ([]ticket, error)
	// get returns a ticket as it is now.
	get(ctx context.Context, number int) (ticket, error)
	// create sends one request that could have an effect.
	create(ctx context.Context, c content) (ticket, error)
	update(ctx context.Context, t ticket, c content) error
	reopen(ctx context.Context, t ticket, c content) error
	close(ctx context.Context, t ticket, as state) error
	comment(ctx context.Context, t ticket, text string) error
	// Pause makes the next request wait.
	Pause(time.Duration)
}

// Site is where a service is, and how to sign in.
type Site struct {
	URL, Token string
	// Labels are added to new tickets, beside ours.
	Labels []string
}

func (s Site) client(service string) (*web.Client, error) {
	base, err := web.ParseURL(strings.TrimRight(strings.TrimSpace(s.URL), "/"))
	switch {
	case err != nil:
		return nil, err
	case *base != url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path, RawPath: base.RawPath}:
		return nil, errors.New("the URL must hold no user, password or query")
	case s.Token == "" || strings.ContainsFunc(s.Token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return nil, errors.New("the token is empty, or has spaces or unusual characters in it")
	}
	return &web.Client{Service: service, Base: base, Secrets: []string{s.Token}}, web.RequireTLS(base)
}

func (s Site) labels() []string { return append([]string{label}, s.Labels...) }

func title(f *audit.Finding) string {
	return plaintext.Clean("[" + f.Severity.String() + "] " + wording.Named(wording.Title(f), wording.Place(f)))
}

const footer = "driftaudit rewrites this text when the finding changes, so write in the comments. " +
	"It closes the ticket once the finding is gone, and reopens it if the finding returns. To stop that, close it as "

// probe returns the tickets numbered above last, which a listing may not show
// yet. Numbers have holes, so it looks past a few that are absent.
func probe(last, holes int, get func(number int) (t ticket, exists bool, err error)) ([]ticket, error) {
	var found []ticket
	for number, missed := last+1, 0; missed < holes; number++ {
		t, exists, err := get(number)
		switch {
		case err != nil:
			return found, err
		case len(found) >= maxPages:
			return found, errEndlessListing
		case exists:
			found, missed = append(found, t), 0
		default:
			missed++
		}
	}
	return found, nil
}
