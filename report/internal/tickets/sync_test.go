package tickets

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"driftaudit/audit"
)

func TestLifeOfATicket(t *testing.T) {
	onEachService(t, func(t *testing.T, s *service) {
		s.sync(night(1, "a", "b", "a"), "a:open b:open")
		a := s.issues[0]
		a.labels = append(a.labels, "triaged")
		s.syncQuietly(night(2, "a", "b"))

		worse := night(3, "a", "b")
		worse.Findings[0].Severity = audit.Critical
		s.sync(worse, "a:open b:open")
		s.syncQuietly(worse)
		s.syncQuietly(night(2, "a", "b"))
		if want := "[critical] Drift in a (111122223333 eu-west-1)"; a.title != want {
			t.Errorf("the title is %q, want %q", a.title, want)
		}

		s.sync(night(4, "b"), "a:fixed b:open")
		s.syncQuietly(night(5, "b"))
		s.sync(night(6, "a", "b"), "a:open b:open")
		if diff := cmp.Diff([]string{
			"The audit of 2027-01-03 03:00 UTC changed the severity from high to critical.",
			"The audit of 2027-01-04 03:00 UTC checked this again, and the finding is gone.",
			"The audit of 2027-01-06 03:00 UTC shows this finding, so the ticket is open again.",
		}, a.comments); diff != "" || !slices.Contains(a.labels, "triaged") || !strings.Contains(a.body, "eni-6") {
			t.Errorf("%s\n%+v", diff, a)
		}

		s.issues[0].closedAs, s.issues[1].closedAs = s.wontFix, s.fixed
		s.sync(night(7, "a", "b"), "a:wontfix b:open")
	})
}

func TestAbsenceAloneClosesNothing(t *testing.T) {
	gap := audit.Gap{Account: "111122223333", Checks: []string{"iac-sg-drift"}, Hides: []string{"shop/a"}}
	finding := night(2, "a").Findings[0]
	for name, spoil := range map[string]func(*audit.Report){
		"another account": func(r *audit.Report) { r.Scope.Accounts[0].ID = "444455556666" },
		"another region":  func(r *audit.Report) { r.Scope.Accounts[0].Regions = []string{"us-east-1"} },
		"another cluster": func(r *audit.Report) { r.Scope.Clusters = []string{"batch"} },
		"another state":   func(r *audit.Report) { r.Scope.Inputs = []string{"test.tfstate"} },
		"check is off":    func(r *audit.Report) { r.Scope.Checks = nil },
		"not checked":     func(r *audit.Report) { r.Complete, r.NotChecked = false, []audit.Gap{gap} },
		"accepted gap":    func(r *audit.Report) { r.Accepted = []audit.AcceptedGap{{Gap: gap}} },
		"suppressed":      func(r *audit.Report) { r.Suppressed = []audit.Suppressed{{Finding: finding}} },
		"carried":         func(r *audit.Report) { r.Carried = []audit.Finding{finding} },
		"older report":    func(r *audit.Report) { r.Run.Time = night(1).Run.Time },
		"milder while blind": func(r *audit.Report) {
			r.Complete, r.NotChecked, r.Findings = false, []audit.Gap{gap}, night(3, "a").Findings
			r.Findings[0].Severity = audit.Medium
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, r := fakeGitHub(t), night(3)
			s.sync(night(2, "a"), "a:open")
			spoil(r)
			if out := s.syncQuietly(r); !strings.Contains(out, "1 left open") {
				t.Error(out)
			}
			narrowed := night(4)
			narrowed.Scope.Clusters = []string{"shop"}
			s.sync(narrowed, "a:fixed")
		})
	}
}

func TestMinimumSeverity(t *testing.T) {
	s, mild := fakeGitHub(t), night(2, "a", "b")
	mild.Findings[0].Severity, mild.Findings[1].Severity = audit.Low, audit.Low
	s.sync(night(1, "a"), "a:open")
	s.sync(mild, "a:open")
	s.issues[0].closedAs = s.fixed
	s.syncQuietly(mild)
}

func TestCapAndDryRun(t *testing.T) {
	onEachService(t, func(t *testing.T, s *service) {
		two := func(o *Options) { o.MaxNew = 2 }
		if out := s.sync(night(1, "a", "b", "c"), "a:open b:open", two); !strings.Contains(out, "1 held back") {
			t.Error(out)
		}
		out := s.syncQuietly(night(2, "b", "c"), func(o *Options) { o.DryRun = true })
		if !strings.Contains(out, "would create iac-sg-drift shop/c") || !strings.Contains(out, "1 to create, 1 to close, 1 up to date") {
			t.Error(out)
		}
		s.sync(night(2, "a", "b", "c"), "a:open b:open c:open", two)
	})
}

func TestEveryPageIsRead(t *testing.T) {
	onEachService(t, func(_ *testing.T, s *service) {
		var ids []string
		for i := range 130 {
			ids = append(ids, fmt.Sprint(i))
		}
		s.sync(night(1, ids...), strings.Join(ids, ":open ")+":open")
		s.syncQuietly(night(2, ids...))
	})
}

func TestLaggingListing(t *testing.T) {
	onEachService(t, func(_ *testing.T, s *service) {
		s.add(&issue{})
		s.lagging = true
		s.add(&issue{deleted: true})
		s.sync(night(1, "a", "b"), "a:open b:open")
		s.syncQuietly(night(2, "a", "b"))
	})
}

func TestCreateWorksButItsAnswerIsLost(t *testing.T) {
	for name, lose := range map[string]func(http.ResponseWriter){
		"bad gateway": func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) },
		"cut off":     func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"garbled":     func(w http.ResponseWriter) { _, _ = w.Write([]byte(`{"num`)) },
	} {
		t.Run(name, func(t *testing.T) {
			onEachService(t, func(_ *testing.T, s *service) {
				s.lagging = true
				s.setFault(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
					if !isCreate(r) {
						serve(w, r)
						return
					}
					serve(httptest.NewRecorder(), r)
					lose(w)
				})
				s.sync(night(1, "a", "b"), "a:open b:open")
			})
		})
	}
}

// An outage from each request onward stands for a crash at that point.
func TestStoppingAnywhereLeavesNoDuplicate(t *testing.T) {
	for stopAt := range int32(30) {
		onEachService(t, func(_ *testing.T, s *service) {
			s.sync(night(1, "a", "b"), "a:open b:open")
			s.issues[1].closedAs, s.lagging = s.fixed, true
			var requests atomic.Int32
			s.setFault(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
				n := requests.Add(1) - 1
				if n < stopAt {
					serve(w, r)
					return
				} else if n == stopAt {
					serve(httptest.NewRecorder(), r)
				}
				w.WriteHeader(http.StatusServiceUnavailable)
			})
			_, _ = s.try(night(2, "b", "c", "d"))
			s.setFault(nil)
			s.sync(night(2, "b", "c", "d"), "a:fixed b:open c:open d:open")
		})
	}
}

func TestOneRefusalDoesNotStopTheRest(t *testing.T) {
	onEachService(t, func(t *testing.T, s *service) {
		var refused atomic.Bool
		s.setFault(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			if isCreate(r) && !refused.Swap(true) {
				reply(w, http.StatusInternalServerError, object{"message": "cannot serve " + token})
				return
			}
			serve(w, r)
		})
		if out, err := s.try(night(1, "a", "b")); err == nil || s.queue() != "b:open" || !strings.Contains(out, "cannot create iac-sg-drift shop/a") {
			t.Errorf("got %q, %v:\n%s", s.queue(), err, out)
		}
		s.sync(night(1, "a", "b"), "b:open a:open")
	})
}

func TestRateLimitedCreateIsSentAgainAfterTheWait(t *testing.T) {
	onEachService(t, func(t *testing.T, s *service) {
		var limited atomic.Bool
		s.setFault(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			if isCreate(r) && !limited.Swap(true) {
				w.Header().Set("Retry-After", "7")
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			serve(w, r)
		})
		s.sync(night(1, "a"), "a:open")
		if !slices.Equal(s.slept, []time.Duration{7 * time.Second}) {
			t.Errorf("slept %v", s.slept)
		}
	})
}

func TestDuplicatesFromTwoRunsAtOnceAreClosed(t *testing.T) {
	onEachService(t, func(_ *testing.T, s *service) {
		s.sync(night(1, "a"), "a:open")
		s.add(new(*s.issues[0]))
		s.sync(night(2, "a"), "a:open a:duplicate")
		s.sync(night(3), "a:fixed a:duplicate")
		s.sync(night(4, "a"), "a:open a:duplicate")
	})
}

func TestAPersonsDecisionOutranksAStaleListing(t *testing.T) {
	onEachService(t, func(_ *testing.T, s *service) {
		s.sync(night(1, "a"), "a:open")
		s.setFault(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			if strings.HasSuffix(r.URL.Path, "1") {
				s.issues[0].closedAs = s.wontFix
			}
			serve(w, r)
		})
		s.sync(night(2), "a:wontfix")
	})
}

func TestHugeFindingThatImitatesAMarker(t *testing.T) {
	onEachService(t, func(_ *testing.T, s *service) {
		r := night(1, "a")
		f := &r.Findings[0]
		f.Declared = "<!-- " + marker{ID: "forged", Severity: audit.Low}.String() + " -->"
		f.Title, f.Fix.Policy = strings.Repeat("é\n", 400), strings.Repeat("é\n", 70000)
		f.Evidence = slices.Repeat([]string{"a long line of evidence"}, 9000)
		s.sync(r, "a:open")
		s.syncQuietly(r)
	})
}

// Tickets outlive releases, so this marker and its digest are frozen.
func TestVersion1MarkerIsStillUpToDate(t *testing.T) {
	s := fakeGitHub(t)
	s.add(&issue{labels: []string{label}, body: "edited\r\n<!-- driftaudit:v1:eyJpZCI6ImEiLCJjaGVjayI6ImlhYy1zZy1kcmlmdCIsInNldmVyaXR5IjoiaGlnaCIsImFjY291bnQiOiIxMTExMjIyMjMzMzMiLCJyZWdpb24iOiJldS13ZXN0LTEiLCJyZXNvdXJjZSI6InNob3AvYSIsImNsdXN0ZXJzIjpbInNob3AiXSwiaW5wdXQiOiJwcm9kLnRmc3RhdGUiLCJkaWdlc3QiOiJhMzdjYjE2ZGZhZDk2YzQ2Iiwic2VlbiI6IjIwMjctMDEtMDFUMDM6MDA6MDBaIn0= -->\r\nby hand"})
	s.syncQuietly(night(2, "a"))
	s.sync(night(3), "a:fixed")
}
