package commands_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

func randomDeclarations(h *harness.Test, seed uint64) (*v1.EC2NodeClass, *v1.NodePool) {
	random := rand.New(rand.NewPCG(seed, 0))
	text := func() (s string) {
		pieces := []string{"${A}", "%{if}", "$$", "{", `"`, `\`, " ", "é", "EOT", "null", "1.30", "#"}
		for range 1 + random.IntN(5) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	class, pool := h.Class(), h.Pool("m5.large", "c5.large")
	class.Name, pool.Name = fmt.Sprint(h.Name, seed), fmt.Sprint(h.Name, seed)
	c, p := &class.Spec, &pool.Spec
	p.Template.Spec.NodeClassRef.Name = class.Name
	for _, edit := range []func(){
		func() { c.UserData = "#!/bin/bash\necho " + text() + "\n" },
		func() { c.Tags = map[string]string{"k" + text(): text(), "for": "1"} },
		func() {
			c.Kubelet = &v1.KubeletConfiguration{MaxPods: new(10 + random.Int32N(100)), CPUCFSQuota: new(false)}
		},
		func() { c.MetadataOptions = &v1.MetadataOptions{HTTPPutResponseHopLimit: 2} },
		func() {
			c.BlockDeviceMappings = []v1.BlockDeviceMapping{{DeviceName: "/dev/xvda", EBS: v1.BlockDevice{VolumeSize: new(resource.MustParse("1Ti"))}}}
		},
		func() {
			p.Limits = corev1.ResourceList{"cpu": resource.MustParse("1500m"), "nvidia.com/gpu": resource.MustParse("0")}
		},
		func() { p.Weight = 1 + random.Int32N(100) },
		func() {
			p.Template.Metadata.Annotations = map[string]string{"example.com/note": text() + "\n" + text()}
		},
		func() {
			p.Template.Spec.Taints = []v1.Taint{{Key: "example.com/a", Effect: corev1.TaintEffectNoSchedule}}
		},
		func() { p.Template.Spec.ExpireAfter = "90m0s" },
		func() { p.Disruption.MinSavingPercent = new(int32(0)) },
		func() {
			p.Disruption.Budgets = []v1.Budget{{Nodes: "3"}, {Nodes: "0", Schedule: "0 9 * * mon", Duration: "8h"}}
		},
		func() { p.Rollout.MaxSurge = new(intstr.FromInt32(random.Int32N(3))) },
		func() { p.Rollout.Steps = []intstr.IntOrString{intstr.FromInt32(1), intstr.FromString("50%")} },
	} {
		if random.IntN(2) == 0 {
			edit()
		}
	}
	return class, pool
}

func load(h *harness.Test, path string) *manifest.Files {
	files := manifest.Load(h.T.Context(), []string{path}, nil, manifest.Options{Templates: true})
	require.NoError(h.T, files.Findings.Err())
	return files
}

func TestYAMLThroughHCLAndAnApplyComesBackTheSame(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Until("a controller leads", h.Controller.Leading)
	var objects []client.Object
	for seed := range uint64(6) {
		class, pool := randomDeclarations(h, seed)
		objects = append(objects, class, pool)
	}
	path := writeManifest(h, objects...)
	// Half of the objects exist already, as if Git had applied them.
	existing, others := objects[:6], objects[6:]
	imported := must(h, h.Tenon("convert", "-f", writeManifest(h, existing...), "--to", "hcl", "--import")).Stdout
	h.Create(existing...)
	config := writeFile(h, "main.tf", imported+"\n"+must(h, h.Tenon("convert", "-f", writeManifest(h, others...), "--to", "hcl")).Stdout+
		"\nterraform {\n  required_providers {\n    tenon = { source = \"tenon-sh/tenon\" }\n  }\n}\n")
	h.MirrorProvider()
	terraform := func(args ...string) string {
		cmd := h.Command(harness.Tool(t, "terraform"), args...)
		cmd.Dir = filepath.Dir(config)
		return must(h, harness.Run(t, cmd)).Stdout
	}
	terraform("fmt", "-check")
	terraform("init")
	assert.Contains(t, terraform("apply", "-auto-approve"), "6 imported, 6 added")
	terraform("plan", "-detailed-exitcode")

	fromCluster := must(h, h.Tenon("convert", "--from-cluster", "--to", "hcl")).Stdout
	assert.Equal(t, strings.Count(fromCluster, "resource \"tenon_"), strings.Count(fromCluster, "\nimport {"), "each object of the cluster is imported")

	want, got := load(h, path), load(h, writeFile(h, "back.tf", fromCluster))
	require.Len(t, want.Pools, 6)
	state := load(h, writeFile(h, "state.json", terraform("show", "-json")))
	// After an import, a state has empty values in place of unset ones.
	assert.Empty(t, cmp.Diff(want.Pools, state.Pools, cmpopts.EquateEmpty()))
	assert.Empty(t, cmp.Diff(want.Classes, state.Classes, cmpopts.EquateEmpty()))
	for i, pool := range want.Pools {
		at := slices.IndexFunc(got.Pools, func(p *v1.NodePool) bool { return p.Name == pool.Name })
		require.GreaterOrEqual(t, at, 0)
		assert.Equal(t, pool.Spec, got.Pools[at].Spec)
		at = slices.IndexFunc(got.Classes, func(c *v1.EC2NodeClass) bool { return c.Name == pool.Name })
		require.GreaterOrEqual(t, at, 0)
		assert.Equal(t, want.Classes[i].Spec, got.Classes[at].Spec)
	}
	h.Delete(objects...)
}

func TestALaunchTemplateBecomesAClass(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	image, group := h.AWS.AddImage(awssim.Image{}).ID, h.AWS.AddSecurityGroup(h.Name, nil)
	_, err := ec2.NewFromConfig(h.AWSConfigAs(awssim.AdminAccessKey)).CreateLaunchTemplate(t.Context(), &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: new("My_Nodes"),
		LaunchTemplateData: &ec2types.RequestLaunchTemplateData{
			ImageId: &image, SecurityGroupIds: []string{group}, KeyName: new("admin"), InstanceType: "m5.large",
			UserData:           new(base64.StdEncoding.EncodeToString([]byte("#!/bin/bash\njoin\n"))),
			IamInstanceProfile: &ec2types.LaunchTemplateIamInstanceProfileSpecificationRequest{Name: new(awssim.NodeProfile)},
			BlockDeviceMappings: []ec2types.LaunchTemplateBlockDeviceMappingRequest{
				{DeviceName: new("/dev/xvda"), Ebs: &ec2types.LaunchTemplateEbsBlockDeviceRequest{VolumeSize: new(int32(200))}},
			},
			TagSpecifications: []ec2types.LaunchTemplateTagSpecificationRequest{
				{ResourceType: "instance", Tags: aws.EC2Tags(map[string]string{"team": "a", "kubernetes.io/cluster/sandbox": "owned"})},
			},
		},
	})
	require.NoError(t, err)

	result := must(h, h.Tenon("convert", "--launch-template", "My_Nodes"))
	class := load(h, writeFile(h, "class.yaml", result.Stdout)).Classes[0]
	assert.Equal(t, "my-nodes", class.Name)
	assert.Equal(t, []string{image, group, awssim.NodeProfile, "#!/bin/bash\njoin\n", "200Gi"}, []string{
		class.Spec.AMISelectorTerms[0].ID, class.Spec.SecurityGroupSelectorTerms[0].ID, class.Spec.InstanceProfile,
		class.Spec.UserData, class.Spec.BlockDeviceMappings[0].EBS.VolumeSize.String(),
	})
	assert.Equal(t, map[string]string{"team": "a"}, class.Spec.Tags)
	assert.Contains(t, result.Stderr, "KeyName did not carry over")
	assert.Contains(t, result.Stderr, "InstanceType did not carry over")
	assert.Equal(t, 2, strings.Count(result.Stderr, "did not carry over"), result.Stderr)
}
