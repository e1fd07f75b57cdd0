package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"driftaudit/audit"
	"driftaudit/report"
)

const defaultMaxNew = 50

func ticketsCommand() *cli.Command {
	return &cli.Command{
		Name:      "tickets",
		Usage:     "keep one GitHub or Jira ticket for each finding",
		ArgsUsage: "REPORT",
		Description: `Opens a ticket for each finding of a saved JSON report. It closes one when the report shows that the finding was looked for and is gone, and reopens it if the finding returns, unless a person closed it as won't-fix. It needs no baseline, and running it again makes no duplicates.

GitHub needs GITHUB_TOKEN. Jira needs JIRA_TOKEN, and on Cloud also JIRA_USER.

  driftaudit tickets report.json --to github --repo acme/infra --dry-run
  driftaudit tickets report.json --to jira --project OPS \
    --url https://acme.atlassian.net`,
		Flags: []cli.Flag{
			textFlag("to", "file in `SERVICE`: github or jira"),
			textFlag("repo", "GitHub's repository, as `OWNER/NAME`"),
			textFlag("project", "Jira's project `KEY`"),
			textFlag("url", "the `URL` of Jira's site, or of GitHub's REST root (default https://api.github.com)"),
			textFlag("issue-type", "Jira's issue `TYPE` (default Task)"),
			listFlag("label", "also give new tickets this `LABEL`; repeatable"),
			textFlag("min-severity", "file findings at `SEVERITY` or worse (default medium)"),
			numberFlag("max-new", defaultMaxNew, "open at most `N` tickets, worst first"),
			switchFlag("dry-run", "read the tickets, print the changes and make none"),
		},
		Action: runTickets,
	}
}

func runTickets(c *cli.Context) error {
	opts, err := ticketOptions(c)
	if err != nil {
		return err
	}
	r, err := loadReport("report", c.Args().First())
	if err != nil {
		return err
	}
	return report.SyncTickets(c.Context, c.App.Writer, r, opts)
}

func ticketOptions(c *cli.Context) (opts report.TicketOptions, err error) {
	opts = report.TicketOptions{
		To: strings.ToLower(c.String("to")), URL: c.String("url"), Repo: c.String("repo"),
		Project: c.String("project"), IssueType: c.String("issue-type"), User: secret("JIRA_USER"),
		Labels: values(c, "label"), MaxNew: c.Int("max-new"), DryRun: c.Bool("dry-run"),
		Warn: func(problem string) { warn(c, "%s", problem) },
	}
	tokenVariable := strings.ToUpper(opts.To) + "_TOKEN"
	switch {
	case opts.To != "github" && opts.To != "jira":
		return opts, errors.New("tickets needs --to github or --to jira")
	case opts.To == "github" && opts.Repo == "":
		return opts, errors.New("--to github needs --repo OWNER/NAME")
	case opts.To == "jira" && (opts.URL == "" || opts.Project == ""):
		return opts, errors.New("--to jira needs --url SITE and --project KEY")
	case opts.MaxNew < 0:
		return opts, errors.New("--max-new cannot be negative")
	}
	if opts.Token = secret(tokenVariable); opts.Token == "" {
		return opts, fmt.Errorf("%s is not set: give it a token that can read and write issues", tokenVariable)
	}
	opts.MinSeverity, err = minSeverity(c, audit.Medium)
	return opts, err
}

// secret reads a variable, without the line end that one made from a file has.
func secret(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

func minSeverity(c *cli.Context, fallback audit.Severity) (audit.Severity, error) {
	var severity audit.Severity
	if err := severity.UnmarshalText([]byte(cmp.Or(c.String("min-severity"), fallback.String()))); err != nil {
		return 0, fmt.Errorf("--min-severity: %w", err)
	}
	return severity, nil
}
