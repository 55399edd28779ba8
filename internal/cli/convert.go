package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/render"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

type conversion struct {
	files       *fileFlag
	fromCluster bool
	template    templateConversion
	to          string
	imports     bool
	options     manifest.Options
}

func newConvertCommand(c *connection) *cobra.Command {
	v := &conversion{options: manifest.Options{Templates: true, SkipDeleted: true}}
	cmd := &cobra.Command{
		Use:   "convert -f PATH... --to yaml|hcl|crossplane",
		Short: "Convert Karpenter's objects, Tenon's own or a launch template",
		Long: "Write pools, classes and settings as Tenon's YAML, as Terraform or as Crossplane resources, on standard output.\n" +
			"It reads manifests, Terraform, Crossplane Objects, Helm values, and what `terraform show -json` prints of a state.\n" +
			"Every changed meaning and dropped field is reported on standard error. After any error, nothing is written.",
		Example: "  tenon convert -f karpenter/ --to hcl > nodes.tf\n  terraform show -json | tenon convert -f -\n" +
			"  tenon convert --from-cluster --to yaml\n  tenon convert --launch-template nodes",
		RunE: func(cmd *cobra.Command, args []string) error { return v.run(cmd, args, c) },
	}
	v.files = addFileFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&v.to, "to", "yaml", "what to write: yaml, hcl or crossplane")
	flags.BoolVar(&v.fromCluster, "from-cluster", false, "read the cluster's Karpenter objects or, if it has none, Tenon's")
	flags.BoolVar(&v.imports, "import", false, "with --to hcl, write import blocks: for every object of -f, or, by default, for those of --from-cluster that exist as Tenon's")
	flags.StringVar(&v.template.Name, "launch-template", "", "turn the EC2 launch template of this name into a class")
	flags.StringVar(&v.template.Version, "launch-template-version", "", "its version: a number, $Latest or $Default (default $Default)")
	flags.StringVar(&v.options.Karpenter.InstanceProfile, "instance-profile", "", "instance profile of AWSNodeTemplates that name none")
	cmd.MarkFlagsMutuallyExclusive("filename", "from-cluster", "launch-template")
	return cmd
}

func (v *conversion) run(cmd *cobra.Command, args []string, c *connection) error {
	write, ok := map[string]func([]*source.Declaration) ([]byte, source.Findings, error){
		"yaml": render.YAML, "crossplane": render.Crossplane,
		"hcl": func(declarations []*source.Declaration) ([]byte, source.Findings, error) {
			existing, err := v.toImport(cmd, c, declarations)
			if err != nil {
				return nil, nil, err
			}
			return render.HCL(declarations, existing)
		},
	}[v.to]
	if !ok {
		return fmt.Errorf("--to: %q is not a format; use yaml, hcl or crossplane", v.to)
	}
	if v.imports && v.to != "hcl" {
		return errors.New("--import writes Terraform's import blocks; add --to hcl")
	}
	v.options.References = v.to == "hcl"
	files, err := v.read(cmd, args, c)
	if err != nil {
		return err
	}
	if err := reportFiles(cmd, files, true); err != nil {
		return err
	}
	if len(files.Declarations) == 0 {
		return errors.New("there is no pool, class or settings object to convert")
	}
	text, notes, err := write(files.Declarations)
	if err != nil {
		return err
	}
	for _, note := range notes {
		fmt.Fprintln(cmd.ErrOrStderr(), note)
	}
	_, err = cmd.OutOrStdout().Write(text)
	return err
}

func (v *conversion) read(cmd *cobra.Command, args []string, c *connection) (*manifest.Files, error) {
	switch {
	case v.template.Name != "":
		return v.template.read(cmd.Context(), c, v.options)
	case !v.fromCluster:
		return v.files.read(cmd, args, v.options)
	}
	kubeClient, err := c.client()
	if err != nil {
		return nil, err
	}
	contents, err := manifest.ReadCluster(cmd.Context(), kubeClient)
	if err != nil {
		return nil, err
	}
	return manifest.FromContents(cmd.Context(), contents, v.options), nil
}

// toImport returns the declarations whose objects exist, so that Terraform has to import them and not create them.
func (v *conversion) toImport(cmd *cobra.Command, c *connection, declarations []*source.Declaration) ([]*source.Declaration, error) {
	declined := !v.imports && cmd.Flags().Changed("import")
	switch {
	case v.fromCluster && !declined:
		kubeClient, err := c.client()
		if err != nil {
			return nil, err
		}
		return manifest.Existing(cmd.Context(), kubeClient, declarations)
	case v.imports:
		return declarations, nil
	}
	isOwn := func(d *source.Declaration) bool { return d.Origin.Group == v1.Group }
	if !declined && v.template.Name == "" && slices.ContainsFunc(declarations, isOwn) {
		fmt.Fprintln(cmd.ErrOrStderr(), "note: if these objects exist in the cluster, add --import, or Terraform will fail to create them")
	}
	return nil, nil
}
