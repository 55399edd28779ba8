package cli

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8svalidation "k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/templates"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

// templateConversion names the launch template to turn into a class.
type templateConversion v1.LaunchTemplateReference

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

func (t templateConversion) read(ctx context.Context, c *connection, options manifest.Options) (*manifest.Files, error) {
	cfg, err := c.awsConfig(ctx)
	if err != nil {
		return nil, err
	}
	base, err := templates.ReadBase(ctx, aws.NewClients(cfg).EC2, v1.LaunchTemplateReference(t))
	if err != nil {
		return nil, err
	}
	spec, left := base.AsClass()
	notes := append(completeClass(&spec, cmp.Or(c.name(), "${CLUSTER_NAME}")),
		"amiFamily is Custom, so the user data must join the cluster by itself; have it register the taint "+v1.TaintUnregistered+":NoSchedule")
	for _, field := range left {
		notes = append(notes, field+" did not carry over; set spec.launchTemplate instead to keep the template as the class's base")
	}
	name := notInNames.ReplaceAllString(strings.ToLower(t.Name), "-")
	origin := "launch template " + t.Name
	documents, err := source.FromObject(origin, v1.EC2NodeClass{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1.APIVersion, Kind: v1.KindEC2NodeClass},
		ObjectMeta: metav1.ObjectMeta{Name: strings.Trim(name[:min(len(name), k8svalidation.DNS1123LabelMaxLength)], "-")}, Spec: spec,
	})
	if err != nil {
		return nil, err
	}
	files := manifest.FromDocuments(ctx, documents, options)
	for _, note := range notes {
		files.Findings = append(files.Findings, source.Finding{Severity: source.Note, File: origin, Message: note})
	}
	return files, nil
}

// completeClass supplies what a class needs and a template, such as a managed node group's, may lack, and says so.
func completeClass(spec *v1.EC2NodeClassSpec, cluster string) (notes []string) {
	discovery := map[string]string{"karpenter.sh/discovery": cluster}
	if len(spec.SubnetSelectorTerms) == 0 {
		spec.SubnetSelectorTerms = []v1.SubnetSelectorTerm{{Tags: discovery}}
		notes = append(notes, "it names no subnet; check the tag in subnetSelectorTerms")
	}
	if len(spec.SecurityGroupSelectorTerms) == 0 {
		spec.SecurityGroupSelectorTerms = []v1.SecurityGroupSelectorTerm{{Tags: discovery}}
		notes = append(notes, "it names no security group; check the tag in securityGroupSelectorTerms")
	}
	if spec.InstanceProfile == "" {
		spec.Role = "${NODE_ROLE}"
		notes = append(notes, "it names no instance profile; set role")
	}
	if len(spec.AMISelectorTerms) == 0 {
		spec.AMISelectorTerms = []v1.AMISelectorTerm{{Alias: "al2023@latest"}}
		notes = append(notes, "it names no image; check the alias, and remove amiFamily to have Tenon write the bootstrap")
	}
	if spec.MetadataOptions == nil {
		notes = append(notes, "it sets no metadata options, and a class's defaults demand IMDSv2 with a hop limit of 1")
	}
	maps.DeleteFunc(spec.Tags, func(key, _ string) bool {
		managed := strings.HasPrefix(key, "kubernetes.io/cluster") || key == "eks:eks-cluster-name"
		if managed {
			notes = append(notes, "dropped the tag "+key+", which Tenon sets itself")
		}
		return managed
	})
	return notes
}
