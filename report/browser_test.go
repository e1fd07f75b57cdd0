//go:build integration

package report

import (
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// driver works the filters of the page in a frame, and writes down what it then sees.
const driver = `<!doctype html><pre id="seen"></pre><iframe src="/report" width="400"></iframe><script>
onload = () => {
  const page = frames[0].document;
  const visible = selector => [...page.querySelectorAll(selector)].filter(e => e.checkVisibility());
  const note = (...words) => seen.append(words.join(" ") + "\n");
  const choose = (name, index) => {
    const select = page.querySelector("select[name=" + name + "]");
    select.selectedIndex = index;
    select.dispatchEvent(new Event("change", {bubbles: true}));
    note(name, visible("article").map(e => e.dataset.severity), visible("tbody tr").length, page.getElementById("shown").value);
  };
  note("filters", visible("select").length, "drawings", visible("figure").length, "images", page.images.length);
  note("styled", frames[0].getComputedStyle(page.querySelector(".pair")).display);
  note("overflows", page.documentElement.scrollWidth > page.documentElement.clientWidth);
  choose("account", 1); choose("check", 2); choose("severity", 2); choose("check", 0); choose("account", 0); choose("severity", 0);
};
</script>`

func TestPageInChromium(t *testing.T) {
	page := render(t, hostile(t, 1), "html", Options{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, known := map[string]string{"/": driver, "/report": page, "/favicon.ico": ""}[r.URL.Path]
		if !known {
			t.Errorf("the page asked for %s", r.URL)
		}
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()

	args := []string{"--headless", "--disable-gpu", "--disable-dev-shm-usage",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--dump-dom"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root without it.
	}
	dom, err := exec.CommandContext(t.Context(), chromium(t), append(args, server.URL)...).Output()
	seen := regexp.MustCompile(`(?s)<pre id="seen">(.*?)</pre>`).FindSubmatch(dom)
	if err != nil || seen == nil {
		t.Fatalf("chromium: %v\n%s", err, dom)
	}
	want := `filters 3 drawings 2 images 0
styled grid
overflows false
account critical,medium 2 2 of 3 shown
check medium 1 1 of 3 shown
severity  0 0 of 3 shown
check  0 0 of 3 shown
account high 1 1 of 3 shown
severity critical,high,medium 3 3 of 3 shown
`
	if diff := cmp.Diff(want, html.UnescapeString(string(seen[1]))); diff != "" {
		t.Error(diff)
	}
}

func chromium(t *testing.T) string {
	t.Helper()
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatalf("none of %q is installed", names)
	return ""
}
