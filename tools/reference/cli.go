package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tenon-sh/tenon/internal/cli"
)

func cliPage() string {
	var page strings.Builder
	root := cli.NewCommand()
	page.WriteString("# Command reference\n\nEvery command of `tenon` takes these flags, and exits with 1 on any error.\n")
	writeFlags(&page, root.PersistentFlags())
	writeCommands(&page, root)
	return page.String()
}

func writeCommands(page *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.HasSubCommands() {
			writeCommands(page, cmd)
			continue
		}
		fmt.Fprintf(page, "\n## %s %s\n\n%s\n", parent.CommandPath(), cmd.Use, cmp.Or(cmd.Long, cmd.Short+"."))
		fmt.Fprintf(page, "\n```sh\n%s\n```\n", strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n"))
		writeFlags(page, cmd.LocalFlags())
	}
}

func writeFlags(page *strings.Builder, flags *pflag.FlagSet) {
	if flags.HasFlags() {
		fmt.Fprintf(page, "\n```text\n%s```\n", flags.FlagUsages())
	}
}
