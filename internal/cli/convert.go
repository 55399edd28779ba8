package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/render"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

type conversion struct {
	files       *fileFlag
	fromCluster bool
	template    templateConversion
	to          string
	options     manifest.Options
}

func newConvertCommand(c *connection) *cobra.Command {
	v := &conversion{options: manifest.Options{Templates: true}}
	cmd := &cobra.Command{
		Use:   "convert -f PATH... --to yaml|hcl|crossplane",
		Short: "Convert Karpenter's objects, Tenon's own or a launch template",
		Long: "Write pools, classes and settings as Tenon's YAML, as Terraform or as Crossplane resources, on standard output.\n" +
			"Every changed meaning and dropped field is reported on standard error. After any error, nothing is written.",
		Example: "  tenon convert -f karpenter/ --to hcl > nodes.tf\n  tenon convert --from-cluster --to yaml\n  tenon convert --launch-template nodes",
		RunE:    func(cmd *cobra.Command, args []string) error { return v.run(cmd, args, c) },
	}
	v.files = addFileFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&v.to, "to", "yaml", "what to write: yaml, hcl or crossplane")
	flags.BoolVar(&v.fromCluster, "from-cluster", false, "read the cluster's Karpenter objects or, if it has none, Tenon's")
	flags.StringVar(&v.template.Name, "launch-template", "", "turn the EC2 launch template of this name into a class")
	flags.StringVar(&v.template.Version, "launch-template-version", "", "its version: a number, $Latest or $Default (default $Default)")
	flags.StringVar(&v.options.Karpenter.InstanceProfile, "instance-profile", "", "instance profile of AWSNodeTemplates that name none")
	cmd.MarkFlagsMutuallyExclusive("filename", "from-cluster", "launch-template")
	return cmd
}

func (v *conversion) run(cmd *cobra.Command, args []string, c *connection) error {
	write, ok := map[string]func([]*source.Declaration) ([]byte, source.Findings, error){
		"yaml": render.YAML, "crossplane": render.Crossplane, "hcl": render.HCL,
	}[v.to]
	if !ok {
		return fmt.Errorf("--to: %q is not a format; use yaml, hcl or crossplane", v.to)
	}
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
	documents, err := manifest.ReadCluster(cmd.Context(), kubeClient)
	if err != nil {
		return nil, err
	}
	return manifest.FromDocuments(cmd.Context(), documents, v.options), nil
}
