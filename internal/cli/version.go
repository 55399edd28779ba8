package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenon-sh/tenon/internal/version"
)

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print this program's version",
		Example: "  tenon version -o json",
		Args:    cobra.NoArgs,
	}
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if format.isJSON() {
			return writeJSON(cmd.OutOrStdout(), map[string]string{"version": version.String()})
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "tenon", version.String())
		return err
	}
	return cmd
}
