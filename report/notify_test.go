package report

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"driftaudit/audit"
)

const hookPath = "/services/T0000001/B0000001/s3cretpart"

// notify returns what Notify printed, and the bodies that the hook received.
func notify(t *testing.T, r *audit.Report, opts NotifyOptions, answer func(w http.ResponseWriter, r *http.Request, earlier int)) (out string, posts []string, err error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path != hookPath || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("got %s with %v", r.URL, r.Header)
		}
		if posts = append(posts, string(body)); answer != nil {
			answer(w, r, len(posts)-1)
		}
	}))
	var printed strings.Builder
	opts.URL = server.URL + hookPath
	err = Notify(t.Context(), &printed, r, opts)
	server.Close()
	return printed.String(), posts, err
}

func TestWebhookGetsOnlyWhatChanged(t *testing.T) {
	out, posts, err := notify(t, sample(t), NotifyOptions{To: "webhook"}, nil)
	var got struct {
		Text          string
		New, Resolved []audit.Finding
	}
	if err != nil || len(posts) != 1 || json.Unmarshal([]byte(posts[0]), &got) != nil || out != "Posted to the webhook: 1 new, 1 resolved.\n" {
		t.Fatalf("got %q, %v after %d posts", out, err, len(posts))
	}
	if want := "driftaudit: 1 new finding, 1 resolved finding. The audit is incomplete: 4 items not checked."; got.Text != want ||
		got.New[0].Check != "ebs-key-access" || got.Resolved[0].Resource.ID != "shop/jobs" {
		t.Errorf("got %+v", got)
	}
}

func TestSilenceWhenNothingChanged(t *testing.T) {
	r := sample(t)
	r.Findings[0].Status = audit.Known
	if out, posts, err := notify(t, r, NotifyOptions{To: "slack", MinSeverity: audit.Critical}, nil); out != "" || posts != nil || err != nil {
		t.Errorf("got %q, %q, %v", out, posts, err)
	}
}

func TestDryRunPrintsTheMessage(t *testing.T) {
	if out, posts, err := notify(t, sample(t), NotifyOptions{To: "slack", DryRun: true}, nil); !strings.Contains(out, "*New: CRITICAL ebs-key-access*") || posts != nil || err != nil {
		t.Errorf("got %q, %q, %v", out, posts, err)
	}
}

func TestSlackMessageKeepsToTheLimitsAndPagesNobody(t *testing.T) {
	r := hostile(t, 50)
	r.Findings[0].Title = strings.Repeat("<!channel>&", 400)
	r.Findings, r.Resolved = slices.Repeat(r.Findings[:1], 70), slices.Repeat(r.Resolved, 70)
	_, posts, err := notify(t, r, NotifyOptions{To: "slack"}, nil)
	var message struct {
		Blocks []struct{ Text struct{ Text string } }
	}
	if err != nil || json.Unmarshal([]byte(posts[0]), &message) != nil || len(message.Blocks) > 50 || !strings.Contains(posts[0], "50 more new findings") {
		t.Fatalf("got %d blocks, %v", len(message.Blocks), err)
	}
	for _, block := range message.Blocks {
		text := block.Text.Text
		if utf8.RuneCountInString(text) > 3000 || strings.ContainsAny(regexp.MustCompile("&(amp|lt|gt);").ReplaceAllString(text, ""), "&<>") {
			t.Errorf("too long, or not escaped: %s", text)
		}
	}
}

func TestRateLimitedMessageIsSentAgain(t *testing.T) {
	_, posts, err := notify(t, sample(t), NotifyOptions{To: "slack"}, func(w http.ResponseWriter, _ *http.Request, earlier int) {
		if earlier == 0 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	if err != nil || len(posts) != 2 || posts[0] != posts[1] {
		t.Errorf("got %v after %d posts", err, len(posts))
	}
}

func TestErrorsHideTheURL(t *testing.T) {
	_, _, echoed := notify(t, sample(t), NotifyOptions{To: "slack"}, func(w http.ResponseWriter, r *http.Request, _ int) {
		http.Error(w, "no_service at "+r.Host+r.URL.Path+" for s3cretpart", http.StatusNotFound)
	})
	for want, err := range map[string]error{
		"404 Not Found: no_service": echoed,
		"must use https":            Notify(t.Context(), io.Discard, sample(t), NotifyOptions{To: "slack", URL: "http://hooks.invalid" + hookPath, DryRun: true}),
		"URL is not valid":          Notify(t.Context(), io.Discard, sample(t), NotifyOptions{To: "slack", URL: "%" + hookPath}),
		"either slack or webhook":   Notify(t.Context(), io.Discard, sample(t), NotifyOptions{To: hookPath}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
