package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-sh/tenon/internal/sandbox/daemon"
)

func newPublishImageCommand(dir *string) *cobra.Command {
	cmd := &cobra.Command{Use: "publish-image", Short: "Release new @latest images, and print their version", Args: cobra.NoArgs}
	fault := cmd.Flags().String("fault", "", "what goes wrong on their nodes: never-joins, crashes-pods or fails-after=30s")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		version, err := daemon.PublishImage.Do(cmd.Context(), *dir, *fault)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), version)
		return nil
	}
	return cmd
}

func newInterruptCommand(dir *string) *cobra.Command {
	cmd := &cobra.Command{Use: "interrupt INSTANCE", Short: "Take a spot instance back, with a warning on the queue", Args: cobra.ExactArgs(1)}
	notice := cmd.Flags().Duration("notice", 2*time.Minute, "time from the warning to the termination; 0 sends no warning")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, err := daemon.Interrupt.Do(cmd.Context(), *dir, daemon.Interruption{InstanceID: args[0], Notice: *notice})
		return err
	}
	return cmd
}

func newSellOutCommand(dir *string) *cobra.Command {
	var shortage daemon.Shortage
	cmd := &cobra.Command{
		Use: "sell-out", Short: "Make launches fail for lack of capacity", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := daemon.SellOut.Do(cmd.Context(), *dir, shortage)
			return err
		},
	}
	cmd.Flags().StringVar(&shortage.Type, "type", "", "only these instance types, as in m5.large or m5.*")
	cmd.Flags().StringVar(&shortage.Zone, "zone", "", "only this zone")
	cmd.Flags().StringVar(&shortage.CapacityType, "capacity-type", "", "only spot, or only on-demand")
	cmd.Flags().DurationVar(&shortage.For, "for", 10*time.Minute, "how long the shortage lasts")
	return cmd
}
