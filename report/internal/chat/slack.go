package chat

import (
	"strings"

	"driftaudit/audit"
	"driftaudit/internal/plaintext"
	"driftaudit/report/internal/wording"
)

const (
	// slackMaxListed findings of each kind stay within Slack's 50 blocks.
	slackMaxListed = 20
	// slackMaxText keeps a section within 3,000 characters.
	slackMaxText = 600
)

// SlackMessage is the body of an incoming webhook.
type SlackMessage struct {
	Text   string       `json:"text"`
	Blocks []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Verbatim keeps Slack from turning names into links and mentions.
	Verbatim bool `json:"verbatim"`
}

// Slack lays c out as one message, worst first.
func (c *Changes) Slack() SlackMessage {
	message := SlackMessage{Text: c.Text}
	add := func(lines ...string) {
		message.Blocks = append(message.Blocks, slackBlock{"section", slackText{"mrkdwn", wording.Join("\n", lines...), true}})
	}
	list := func(kind string, findings []audit.Finding, detail func(*audit.Finding) string) {
		for i := range findings[:min(len(findings), slackMaxListed)] {
			f := &findings[i]
			add("*"+kind+": "+slackEscape(wording.Heading(f))+"*", slackEscape(wording.Title(f)), slackEscape(detail(f)),
				slackEscape(wording.Join(" in ", wording.Resource(f.Resource), wording.Place(f))))
		}
		if more := len(findings) - slackMaxListed; more > 0 {
			add("The report has " + wording.Count(more, "more "+strings.ToLower(kind)+" finding") + ".")
		}
	}
	add("*" + c.Text + "*")
	list("New", c.New, func(f *audit.Finding) string { return f.Impact })
	list("Resolved", c.Resolved, func(*audit.Finding) string { return "" })
	return message
}

var slackEntities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slackEscape cuts before it escapes, so that it never cuts inside an entity.
func slackEscape(untrusted string) string {
	text := plaintext.Clean(untrusted)
	for limit := slackMaxText; ; limit /= 2 {
		if escaped := slackEntities.Replace(wording.Cut(text, limit)); len(escaped) <= slackMaxText {
			return escaped
		}
	}
}
