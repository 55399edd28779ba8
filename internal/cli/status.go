package cli

import (
	"github.com/spf13/cobra"

	"github.com/tenon-sh/tenon/internal/cli/status"
)

func newStatusCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Example: "  tenon status\n  tenon status --context prod -o json",
		Short:   "Show what is wrong, what waits for what, and each pool's nodes and cost",
		Long: "Show what is wrong, the pending pods by cause, sold-out capacity, pauses, what each rollout waits for,\n" +
			"the latest departures, and each pool's nodes, utilisation and cost.\n" +
			"It reads AWS only while pods are pending, and does without if it cannot.",
		Args: cobra.NoArgs,
	}
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		view, err := c.view(cmd.Context())
		if err != nil {
			return err
		}
		if len(view.Snapshot.Pending) > 0 {
			view.ReadMarket(cmd.Context(), c.awsClients)
		}
		fleet := status.Of(view)
		if format.isJSON() {
			return writeJSON(cmd.OutOrStdout(), fleet)
		}
		return fleet.WriteText(cmd.OutOrStdout())
	}
	return cmd
}
