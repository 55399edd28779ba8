package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-sh/tenon/internal/cli/explain"
	"github.com/tenon-sh/tenon/internal/core/format"
)

func newExplainCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "explain [NAME]",
		Example: "  tenon explain\n  tenon explain deploy/web --namespace shop\n  tenon explain i-0123456789abcdef0",
		Short:   "Say why a pod waits, or why a node stays or goes",
		Long: "Say why a pod waits, or why a node stays or goes, by making the controller's own decision on the live cluster.\n" +
			"NAME is a pod, a workload such as deploy/web, a Node, a NodeClaim or an instance ID.\n" +
			"Without it, every pending pod is explained, grouped by cause.",
		// kubectl takes a kind and a name as two words too.
		Args: cobra.MaximumNArgs(2),
	}
	runExplain(c, cmd, addNamespaceFlag(cmd), (*explain.View).FindAny)
	cmd.AddCommand(newExplainNodeCommand(c), newExplainPodCommand(c))
	return cmd
}

func newExplainPodCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pod [NAME]",
		Aliases: []string{"pods", "po"},
		Example: "  tenon explain pod\n  tenon explain pod web-0 --namespace shop\n  tenon explain pod deploy/web",
		Short:   "Say which node a pod gets, or what keeps it from one and what would fix that",
		Long: "Say why a pod waits, by making the controller's own decision on the live cluster.\n" +
			"NAME may be NAMESPACE/NAME, or a workload such as deploy/web, sts/db or job/report. Without a namespace, all are searched.\n" +
			"Without NAME, every pending pod is explained, grouped by cause.",
		Args: cobra.MaximumNArgs(1),
	}
	runExplain(c, cmd, addNamespaceFlag(cmd), (*explain.View).FindPods)
	return cmd
}

func newExplainNodeCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "node NAME",
		Aliases: []string{"nodes", "no"},
		Example: "  tenon explain node ip-10-0-1-23.ec2.internal\n  tenon explain node i-0123456789abcdef0",
		Short:   "Say why a node stays or goes, what blocks it and until when",
		Long: "Say why a node stays or goes, by making the controller's own decision on the live cluster.\n" +
			"NAME is that of the Node or of its NodeClaim, or the instance's ID. A node that has lately left is found too.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one node, claim or instance; 'tenon status' shows those that are blocked or leaving")
			}
			return nil
		},
	}
	runExplain(c, cmd, new(string), func(v *explain.View, _, name string) (explain.Target, error) { return v.FindNode(name) })
	return cmd
}

func addNamespaceFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("namespace", "n", "", "the namespace of the pod or workload (default all)")
}

// runExplain makes cmd explain what find makes of its argument, or without one the pending pods.
func runExplain(c *connection, cmd *cobra.Command, namespace *string, find func(v *explain.View, namespace, name string) (explain.Target, error)) {
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if slices.Contains(args, "") {
			return errors.New("the name is empty")
		}
		view, err := c.view(cmd.Context())
		if err != nil {
			return err
		}
		var target explain.Target
		if len(args) == 0 {
			target, err = view.FindPending(*namespace)
		} else {
			target, err = find(view, *namespace, strings.Join(args, "/"))
		}
		if err != nil {
			return err
		}
		if target.NeedsMarket {
			view.ReadMarket(cmd.Context(), c.awsClients)
		}
		report, err := target.Explain()
		if err != nil {
			return err
		}
		notes := cmd.OutOrStdout()
		if output.isJSON() {
			notes = cmd.ErrOrStderr()
			err = writeJSON(cmd.OutOrStdout(), report)
		} else {
			err = report.WriteText(cmd.OutOrStdout())
		}
		for _, caveat := range view.Caveats() {
			fmt.Fprintf(notes, "Note: %s\n", format.OneLine(caveat))
		}
		return err
	}
}
