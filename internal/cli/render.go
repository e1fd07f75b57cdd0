package cli

import "github.com/urfave/cli/v2"

func renderCommand() *cli.Command {
	return &cli.Command{
		Name:      "render",
		Usage:     "write a saved JSON report in another format",
		ArgsUsage: "REPORT",
		Description: `Writes a report that "driftaudit audit --format json" saved, in any format. It makes no AWS call, and exits 0 whatever the report holds.

  driftaudit render report.json --output report.html`,
		Flags:  reportFlags(),
		Action: runRender,
	}
}

func runRender(c *cli.Context) error {
	format, err := reportFormat(c)
	if err != nil {
		return err
	}
	if err := checkNoOverwrite(c, "output", c.Args().First()); err != nil {
		return err
	}
	r, err := loadReport("report", c.Args().First())
	if err != nil {
		return err
	}
	return writeReport(c, r, format)
}
