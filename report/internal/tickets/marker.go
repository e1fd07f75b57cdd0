package tickets

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	"driftaudit/audit"
	"driftaudit/report/internal/wording"
)

// A marker is what a ticket remembers of its finding: enough to ask a later
// report whether it looked. Its JSON form is stored in users' tickets.
type marker struct {
	ID       string         `json:"id"`
	Check    string         `json:"check"`
	Severity audit.Severity `json:"severity"`
	Account  string         `json:"account"`
	Region   string         `json:"region"`
	Resource string         `json:"resource"`
	Clusters []string       `json:"clusters,omitempty"`
	Input    string         `json:"input,omitempty"`
	Digest   string         `json:"digest"`
	// Seen is the time of the newest report that was written to the ticket.
	Seen time.Time `json:"seen"`
}

func newMarker(f *audit.Finding, seen time.Time) marker {
	return marker{f.ID, f.Check, f.Severity, f.Account, f.Region, f.Resource.ID, f.Clusters, f.Input, digest(f), seen}
}

// digest leaves out Actual, Affected, Evidence, Verify and the fix's commands,
// which change whenever a node is replaced.
func digest(f *audit.Finding) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", [][]string{
		{f.Severity.String(), f.Title, f.Resource.Name, f.Declared, f.Impact, f.Fix.Summary, f.Fix.Policy, wording.Owner(f.Owner), f.Input},
		f.Missing, f.Unexpected, f.Clusters,
	}))
	return fmt.Sprintf("%x", sum[:8])
}

func (m marker) finding() *audit.Finding {
	return &audit.Finding{
		ID: m.ID, Check: m.Check, Account: m.Account, Region: m.Region,
		Resource: audit.Resource{ID: m.Resource}, Clusters: m.Clusters, Input: m.Input,
	}
}

const markerPrefix = "driftaudit:v1:"

var markerPattern = regexp.MustCompile(markerPrefix + `([A-Za-z0-9+/=]*)`)

// String is base64, so that no name in it can be read as markup.
func (m marker) String() string {
	data, _ := json.Marshal(m) // Only a year past 9999 fails, and no report can hold one.
	return markerPrefix + base64.StdEncoding.EncodeToString(data)
}

// readMarker takes the last marker in body, since a resource's name could
// imitate one further up. It returns the zero marker if there is none.
func readMarker(body string) marker {
	matches := markerPattern.FindAllStringSubmatch(body, -1)
	if matches == nil {
		return marker{}
	}
	var m marker
	data, err := base64.StdEncoding.DecodeString(matches[len(matches)-1][1])
	if err != nil || json.Unmarshal(data, &m) != nil {
		return marker{}
	}
	return m
}
