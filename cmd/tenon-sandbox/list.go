package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/daemon"
)

func newInstancesCommand(dir *string) *cobra.Command {
	header := []string{"ID", "TYPE", "ZONE", "CAPACITY", "IMAGE", "STATE", "WHY IT WILL NOT JOIN"}
	return newListCommand(dir, daemon.ListInstances, "List the instances that are not terminated", header, func(i daemon.Instance) []string {
		return []string{i.ID, i.Type, i.Zone, i.CapacityType, i.ImageID, i.State, i.JoinError}
	})
}

func newTemplatesCommand(dir *string) *cobra.Command {
	return newListCommand(dir, daemon.ListTemplates, "List the launch templates", []string{"ID", "NAME"},
		func(t awssim.LaunchTemplate) []string { return []string{t.ID, t.Name} })
}

func newProfilesCommand(dir *string) *cobra.Command {
	return newListCommand(dir, daemon.ListProfiles, "List the instance profiles created since the start", []string{"NAME", "ROLE"},
		func(p awssim.InstanceProfile) []string { return []string{p.Name, p.Role} })
}

func newListCommand[T any](dir *string, call daemon.Call[struct{}, []T], short string, header []string, row func(T) []string) *cobra.Command {
	cmd := &cobra.Command{Use: string(call), Short: short, Args: cobra.NoArgs}
	output := cmd.Flags().StringP("output", "o", "table", "table or json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *output != "table" && *output != "json" {
			return fmt.Errorf("--output is %q; use table or json", *output)
		}
		items, err := call.Do(cmd.Context(), *dir, struct{}{})
		if err != nil {
			return err
		}
		if *output == "json" {
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(items)
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 3, ' ', 0)
		fmt.Fprintln(table, strings.Join(header, "\t"))
		for _, item := range items {
			fmt.Fprintln(table, strings.Join(row(item), "\t"))
		}
		return table.Flush()
	}
	return cmd
}
