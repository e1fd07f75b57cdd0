package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/tw"

	"driftaudit/audit"
	"driftaudit/internal/plaintext"
	"driftaudit/report/internal/wording"
)

const (
	defaultWidth = 80
	minWidth     = 60
	maxWidth     = 120 // longer lines are hard to read
	tableListCut = 8
	labelWidth   = 10
	codeIndent   = "    "
)

// ANSI styles.
const (
	bold   = "1"
	green  = "1;32"
	yellow = "1;33"
)

var severityStyles = map[audit.Severity]string{audit.Critical: "1;35", audit.High: "1;31", audit.Medium: yellow, audit.Low: "1;36"}

// terminal writes the table format. Write errors surface when it is flushed.
type terminal struct {
	out *bufio.Writer
	Options
}

func writeTable(w io.Writer, r *audit.Report, opts Options) error {
	opts.Width = min(max(cmp.Or(opts.Width, defaultWidth), minWidth), maxWidth)
	t := terminal{bufio.NewWriter(w), opts}
	if len(r.Findings) > 0 {
		if err := t.summary(r.Findings); err != nil {
			return err
		}
		t.print("\n")
	}
	for i := range r.Findings {
		t.finding(i+1, &r.Findings[i])
	}
	if run := wording.Run(r, tableListCut); len(run) > 0 {
		t.heading(bold, "Examined")
		t.fields("  ", run...)
		t.print("\n")
	}
	for _, section := range wording.Closing(r, tableListCut) {
		t.heading(bold, section.Heading)
		for _, entry := range section.Entries {
			t.print(plaintext.Wrap(entry.Text, t.Width, "  - ", "    "))
			t.fields("    ", entry.Fields...)
		}
		t.print("\n")
	}
	t.heading(verdictStyle(r), wording.Verdict(r))
	return t.out.Flush()
}

func verdictStyle(r *audit.Report) string {
	switch {
	case !r.Complete:
		return yellow
	case len(r.Findings) == 0:
		return green
	}
	return bold
}

func (t terminal) summary(findings []audit.Finding) error {
	const borders, longestCheck = len("|  |  |  |  |"), 24
	checkWidth := len("CHECK")
	for i := range findings {
		checkWidth = max(checkWidth, min(len(plaintext.Clean(findings[i].Check)), longestCheck))
	}
	resourceWidth := t.Width - borders - len(strconv.Itoa(len(findings))) - len("SEVERITY") - checkWidth
	severalAccounts := slices.ContainsFunc(findings, func(f audit.Finding) bool { return f.Account != findings[0].Account })
	severalRegions := slices.ContainsFunc(findings, func(f audit.Finding) bool { return f.Region != findings[0].Region })
	cell := func(text string, width int) string {
		return strings.TrimSuffix(plaintext.Wrap(text, width, "", ""), "\n")
	}

	table := tablewriter.NewTable(t.out, tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithHeaderAlignment(tw.AlignLeft), tablewriter.WithEastAsian(tw.Off))
	table.Header("#", "SEVERITY", "CHECK", "RESOURCE")
	for i := range findings {
		f := &findings[i]
		severity := t.paint(severityStyles[f.Severity], strings.ToUpper(f.Severity.String()))
		if f.Status == audit.New {
			severity += "\n(new)"
		}
		resource := cell(wording.Named(f.Resource.ID, wording.Cut(f.Resource.Name, 2*resourceWidth)), resourceWidth)
		if severalAccounts {
			resource += "\n" + cell(wording.Place(f), resourceWidth)
		} else if severalRegions {
			resource += "\n" + cell(f.Region, resourceWidth)
		}
		if err := table.Append([]string{strconv.Itoa(i + 1), severity, cell(f.Check, checkWidth), resource}); err != nil {
			return err
		}
	}
	return table.Render()
}

func (t terminal) finding(number int, f *audit.Finding) {
	head := fmt.Sprintf("%d. %s %s", number, strings.ToUpper(f.Severity.String()), f.Check)
	t.heading(severityStyles[f.Severity], wording.Named(head, string(f.Status)))
	t.print(t.paint(bold, plaintext.Wrap(wording.Title(f), t.Width, "  ", "  ")) + "\n")
	t.fields("  ", wording.Facts(f, tableListCut)...)
	if f.Fix.Summary != "" || f.Fix.Policy != "" || len(f.Fix.Commands) > 0 {
		t.fields("  ", wording.Field{Label: "Fix", Text: f.Fix.Summary})
	}
	if f.Fix.Policy != "" {
		t.print("\n" + plaintext.Block(f.Fix.Policy, t.Width, codeIndent))
	}
	for _, command := range f.Fix.Commands {
		t.print("\n" + plaintext.Command(command, t.Width, codeIndent))
	}
	if f.Fix.Policy != "" || len(f.Fix.Commands) > 0 {
		t.print("\n")
	}
	label := "Evidence"
	for _, evidence := range f.Evidence {
		t.print(plaintext.Wrap(evidence, t.Width, "  "+padLabel(label)+"- ", "  "+padLabel("")+"  "))
		label = ""
	}
	if f.Verify != "" {
		t.print("  Verify\n" + plaintext.Command(f.Verify, t.Width, codeIndent))
	}
	t.fields("  ", wording.Fields(wording.Field{Label: "Owner", Text: wording.Owner(f.Owner)}, wording.Field{Label: "ID", Text: f.ID})...)
	t.print("\n")
}

func (t terminal) fields(indent string, fields ...wording.Field) {
	for _, f := range fields {
		t.print(plaintext.Wrap(f.Text, t.Width, indent+padLabel(f.Label), indent+padLabel("")))
	}
}

func padLabel(label string) string { return fmt.Sprintf("%-*s", labelWidth, label) }

func (t terminal) heading(style, text string) {
	t.print(t.paint(style, plaintext.Wrap(text, t.Width, "", "")))
}

// paint styles each line apart, so that a pager or grep never leaves colour on.
func (t terminal) paint(style, text string) string {
	if !t.Color {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = "\x1b[" + style + "m" + line + "\x1b[0m"
		}
	}
	return strings.Join(lines, "\n")
}

func (t terminal) print(text string) { _, _ = t.out.WriteString(text) }
