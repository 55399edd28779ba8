// Command tenon runs the controller, and inspects and steers the fleet.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/tenon-sh/tenon/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the program at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
