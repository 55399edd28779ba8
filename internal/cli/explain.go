package cli

import "github.com/spf13/cobra"

func newExplainCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain",
		Short: "Say why a pod waits, or why a node stays or goes",
		// Without these, cobra would answer a misspelt subcommand with help and exit 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newExplainNodeCommand(c),
		newExplainPodCommand(c),
	)
	return cmd
}
