package cli

import (
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/frontend/livepreview"
)

const formatMarkdown = "markdown"

var minorVersion = regexp.MustCompile(`^1\.[0-9]{1,3}$`)

func newPlanCommand(c *connection) *cobra.Command {
	var change preview.Change
	cmd := &cobra.Command{
		Use:   "plan -f PATH...",
		Short: "Say what applying manifests would do to the live fleet",
		Long: "Say which nodes applying these manifests would replace or update, in which waves and at what cost. It only reads.\n" +
			"What cannot be known is shown as unknown. The exit code is 1 if a pool would exceed its rollout.maxReplacedNodes.",
		Example: "  tenon plan -f clusters/prod\n  tenon plan -f clusters/prod -o markdown\n  tenon plan --kubernetes-version 1.38\n  tenon plan --delete batch",
	}
	paths := addFileFlag(cmd)
	format := addOutputFlag(cmd, formatMarkdown)
	cmd.Flags().StringVar(&change.KubernetesVersion, "kubernetes-version", "", "preview an upgrade of the control plane to this minor version, such as 1.38")
	cmd.Flags().StringSliceVar(&change.Deleted, "delete", nil, "preview the deletion of these pools")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if v := change.KubernetesVersion; v != "" && !minorVersion.MatchString(v) {
			return fmt.Errorf("--kubernetes-version: %q is not a minor version; write one such as 1.38", v)
		}
		needsFiles := change.KubernetesVersion == "" && len(change.Deleted) == 0
		if needsFiles || len(paths.paths)+len(args) > 0 {
			files, err := paths.load(cmd, args, manifest.Options{})
			if err != nil {
				return err
			}
			change.Pools, change.Classes, change.Settings = files.Pools, files.Classes, files.Settings
		}
		result, err := plan(cmd, c, change)
		if err != nil {
			return err
		}
		if err := writePlan(cmd.OutOrStdout(), result, format); err != nil {
			return err
		}
		if at := slices.IndexFunc(result.Pools, func(p preview.Pool) bool { return p.OverLimit }); at >= 0 {
			return fmt.Errorf("pool %q would exceed its rollout.maxReplacedNodes; raise that, or set rollout.approvedRevision to %s",
				result.Pools[at].Name, result.Pools[at].Revision)
		}
		return nil
	}
	return cmd
}

func plan(cmd *cobra.Command, c *connection, change preview.Change) (preview.Result, error) {
	var fleet *livepreview.Fleet
	s, err := c.open(cmd.Context())
	if err == nil {
		fleet, err = livepreview.Read(cmd.Context(), s.kube, s.aws, s.identity)
	}
	if err != nil {
		return preview.Unreadable(change, err), cmd.Context().Err()
	}
	result := fleet.Preview(cmd.Context(), change)
	for _, name := range change.Deleted {
		if result.Pool(name) == nil {
			return result, fmt.Errorf("--delete: there is no pool %q; `tenon status` lists them", name)
		}
	}
	return result, nil
}

func writePlan(w io.Writer, result preview.Result, format *outputFormat) error {
	if format.isJSON() {
		return writeJSON(w, result)
	}
	text := result.Text()
	if format.name == formatMarkdown {
		text = result.Markdown()
	}
	_, err := io.WriteString(w, text)
	return err
}
