package karpenter_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/karpenter"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

var update = flag.Bool("update", false, "rewrite the expected files")

func generations() []string { return []string{"v1", "v1beta1", "v1alpha5"} }

func sample(t testing.TB, generation string) string {
	text, err := os.ReadFile("testdata/" + generation + ".yaml")
	require.NoError(t, err)
	return string(text)
}

func load(t *testing.T, text string) *manifest.Files {
	return manifest.Load(t.Context(), []string{"-"}, strings.NewReader(text), manifest.Options{})
}

func TestEachAPIVersionConvertsToItsGoldenFile(t *testing.T) {
	for _, generation := range generations() {
		t.Run(generation, func(t *testing.T) {
			files := load(t, sample(t, generation))
			require.NoError(t, files.Findings.Err())
			var got strings.Builder
			for _, finding := range files.Findings {
				got.WriteString("# " + finding.String() + "\n")
			}
			for _, d := range files.Declarations {
				encoded, err := yaml.Marshal(d.Object())
				require.NoError(t, err)
				got.WriteString("---\n" + string(encoded))
			}
			if *update {
				require.NoError(t, os.WriteFile("testdata/"+generation+".want.yaml", []byte(got.String()), 0o600))
			}
			assert.Equal(t, sample(t, generation+".want"), got.String())
		})
	}
}

func TestWhatCannotBeConverted(t *testing.T) {
	for want, tc := range map[string]struct{ generation, old, new string }{
		"NodeClass default belongs to EKS Auto Mode":                     {"v1", "group: karpenter.k8s.aws, kind: EC2NodeClass", "group: eks.amazonaws.com, kind: NodeClass"},
		`Deployment "web" is not in the input`:                           {"v1", "apps/v1\nkind: Deployment", "apps/v1\nkind: ReplicaSet"},
		"headroom belongs to one pool":                                   {"v1", "karpenter.sh/nodepool: general", "a: b"},
		"karpenter.sh/v1alpha4 Provisioner cannot be":                    {"v1alpha5", "karpenter.sh/v1alpha5", "karpenter.sh/v1alpha4"},
		"aws.defaultInstanceProfile; set it here":                        {"v1alpha5", "aws.defaultInstanceProfile", "other"},
		"cannot be mixed with other keys":                                {"v1alpha5", "{aws-ids:", "{a: b, aws-ids:"},
		"cannot go with consolidation.enabled":                           {"v1alpha5", "  ttlSecondsAfterEmpty", "  consolidation: {enabled: true}\n  ttlSecondsAfterEmpty"},
		":17: error: Provisioner/inline: spec.taints[0].effect":          {"v1alpha5", "NoSchedule", "Never"},
		"there is no alias for Ubuntu images":                            {"v1beta1", "Bottlerocket", "Ubuntu"},
		`"other" is not among the objects converted`:                     {"v1beta1", "{name: default}\n      kubelet", "{name: other}\n      kubelet"},
		":18: error: NodePool/dense: spec.template.spec.kubelet.maxPods": {"v1beta1", "maxPods: 110", "maxPods: -1"},
	} {
		assert.ErrorContains(t, load(t, strings.Replace(sample(t, tc.generation), tc.old, tc.new, 1)).Findings.Err(), want)
	}
}

func FuzzConvert(f *testing.F) {
	for _, generation := range generations() {
		f.Add(sample(f, generation))
	}
	f.Fuzz(func(t *testing.T, text string) {
		documents, _ := source.Parse("fuzz.yaml", []byte(text))
		declarations, _ := karpenter.Convert(documents, karpenter.Options{})
		for _, d := range declarations {
			_, err := yaml.Marshal(d.Object())
			assert.NoError(t, err)
		}
	})
}
