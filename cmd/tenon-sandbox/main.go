// Command tenon-sandbox runs a local stand-in for an EKS cluster and its AWS account.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newRootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tenon-sandbox",
		Short: "Run a local Kubernetes cluster on a simulated AWS account",
		Long: "tenon-sandbox runs a real Kubernetes control plane on loopback beside a simulated AWS account,\n" +
			"whose instances join as nodes. Use it to try Tenon, and your own Terraform, for free.",
		Example:      "  tenon-sandbox up --dir /tmp/sandbox\n  . /tmp/sandbox/env\n  terraform apply\n  tenon-sandbox down --dir /tmp/sandbox",
		SilenceUsage: true,
	}
	dir := root.PersistentFlags().String("dir", ".sandbox", "folder of the sandbox's env file, credentials and logs")
	root.AddCommand(
		newUpCommand(dir), newDownCommand(dir),
		newInstancesCommand(dir), newTemplatesCommand(dir), newProfilesCommand(dir),
		newPublishImageCommand(dir), newInterruptCommand(dir), newSellOutCommand(dir),
	)
	return root
}
