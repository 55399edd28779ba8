// Package cli is the tenon command. Start at NewCommand: each command has a file of its name.
// The larger ones keep their logic in the packages explain, status, manifest, simulate and migrate.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// Streams are where a command reads and writes.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Run runs the command line, whose first word is the program, and returns the exit code.
func Run(ctx context.Context, args []string, streams Streams) int {
	root := NewCommand()
	if strings.HasPrefix(filepath.Base(args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl tenon"}
	}
	root.SetArgs(args[1:])
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(streams.Err, "Error:", err)
	}
	return 1
}

// NewCommand returns the tree of commands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "tenon",
		Short:         "Run the nodes of an EKS cluster from infrastructure code",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	c := &connection{}
	c.addFlags(root.PersistentFlags())
	root.AddCommand(
		newControllerCommand(c),
		newSweepCommand(c),
		newTeardownCommand(c),
		newForceDeleteCommand(c),
		newRolloutCommand(c),
		newStatusCommand(c),
		newExplainCommand(c),
		newPauseCommand(c),
		newResumeCommand(c),
		newAvoidZoneCommand(c),
		newValidateCommand(),
		newSimulateCommand(),
		newPlanCommand(c),
		newConvertCommand(c),
		newMigrateCommand(c),
		newVersionCommand(),
	)
	return root
}
