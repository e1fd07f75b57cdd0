// Driftaudit audits a live AWS account for drift in EKS networking, Client VPN
// and EBS keys. It only reads. Run "driftaudit help" for its commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"driftaudit/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal ends the run with a partial report. A second one kills it.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr))
}
