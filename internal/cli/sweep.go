package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/sweep"
)

func newSweepCommand(c *connection) *cobra.Command {
	var deleteUID string
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Find what deleted clusters have left in a region",
		Long: "List the instances, launch templates and instance profiles that Tenon has created in a region, by cluster,\n" +
			"and whether EKS still runs each cluster. It needs no Kubernetes connection, and deletes only with --delete.\n" +
			"A cluster outside EKS looks like a deleted one, so check that it is gone before you name it.",
		Example: "  tenon sweep --region us-east-1\n  tenon sweep --region us-east-1 --delete 7d1c2e90-88f4-4b0a-a3a6-2b9c4de07f35",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&deleteUID, "delete", "", "delete everything of the cluster with this `UID`")
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		out := cmd.OutOrStdout()
		cfg, err := c.awsConfig(ctx)
		if err != nil {
			return err
		}
		if cfg.Region == "" {
			return errors.New("no AWS region is set; set --region or AWS_REGION")
		}
		clients := aws.NewClients(cfg)
		clusters, err := sweep.Find(ctx, clients)
		if err != nil {
			return errors.New(aws.Explain(err))
		}
		clusters = slices.DeleteFunc(clusters, func(found *sweep.Cluster) bool {
			otherName := c.clusterName != "" && found.Name != c.clusterName
			otherUID := deleteUID != "" && found.UID != deleteUID
			return otherName || otherUID
		})
		if deleteUID != "" {
			if err := deleteLeftovers(cmd, clients, clusters, deleteUID); err != nil {
				return err
			}
		}
		if format.isJSON() {
			return writeJSON(out, clusters)
		}
		return printLeftovers(out, clusters, deleteUID != "")
	}
	return cmd
}

// deleteLeftovers takes more than one cluster because a restored copy keeps its UID.
func deleteLeftovers(cmd *cobra.Command, clients *aws.Clients, clusters []*sweep.Cluster, uid string) error {
	if len(clusters) == 0 {
		return fmt.Errorf("--delete: nothing in %s belongs to a cluster with UID %q; run 'tenon sweep' to see the UIDs", clients.Region, uid)
	}
	var errs []error
	for _, cluster := range clusters {
		errs = append(errs, sweep.Delete(cmd.Context(), clients, cluster))
	}
	return errors.Join(errs...)
}

func printLeftovers(out io.Writer, clusters []*sweep.Cluster, deleted bool) error {
	if len(clusters) == 0 {
		fmt.Fprintln(out, "Nothing of Tenon's was found.")
		return nil
	}
	if deleted {
		fmt.Fprintln(out, "Deleted:")
	}
	table := newTable(out)
	fmt.Fprintln(table, "CLUSTER\tUID\tIN EKS\tINSTANCES\tTEMPLATES\tPROFILES")
	for _, c := range clusters {
		inEKS := "no"
		if c.InEKS {
			inEKS = "yes"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\n", c.Name, c.UID, inEKS, len(c.Instances), len(c.LaunchTemplates), len(c.InstanceProfiles))
	}
	return table.Flush()
}
