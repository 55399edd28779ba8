package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

// fileFlag is the value of a command's -f flag.
type fileFlag struct{ paths []string }

func addFileFlag(cmd *cobra.Command) *fileFlag {
	f := &fileFlag{}
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil, "file or folder of manifests, or - for standard input; may be repeated")
	// This fails only for a flag that does not exist.
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json", "tf", "tofu")
	return f
}

// read takes arguments as further paths, so that `-f *.yaml` works.
func (f *fileFlag) read(cmd *cobra.Command, args []string, options manifest.Options) (*manifest.Files, error) {
	if len(f.paths) == 0 {
		return nil, fmt.Errorf("name the manifests with -f; see '%s --help'", cmd.CommandPath())
	}
	return manifest.Load(cmd.Context(), append(f.paths, args...), cmd.InOrStdin(), options), nil
}

// load is read for a command that needs valid files. It prints their errors and warnings on standard error.
func (f *fileFlag) load(cmd *cobra.Command, args []string, options manifest.Options) (*manifest.Files, error) {
	files, err := f.read(cmd, args, options)
	if err != nil {
		return nil, err
	}
	return files, reportFiles(cmd, files, false)
}

// reportFiles prints findings on standard error, and fails if there is an error among them.
func reportFiles(cmd *cobra.Command, files *manifest.Files, notes bool) error {
	for _, finding := range files.Findings {
		if notes || finding.Severity != source.Note {
			fmt.Fprintln(cmd.ErrOrStderr(), finding)
		}
	}
	if skipped := files.SkippedSummary(); skipped != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), skipped)
	}
	if files.Findings.Count(source.Error) > 0 {
		return errReported
	}
	return nil
}
