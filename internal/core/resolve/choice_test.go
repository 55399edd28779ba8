package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

const day = 24 * time.Hour

func today() time.Time { return time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC) }

func byName() v1.AMISelectorTerm { return v1.AMISelectorTerm{Name: "*"} }

// own is an image that a name selects. Its ID is its name.
func own(name string, age time.Duration) Image {
	return Image{ID: name, Name: name, Architecture: amd64, Created: today().Add(-age), Term: byName()}
}

func released(minor, id string, age time.Duration) Image {
	return Image{
		ID: id, Architecture: amd64, Created: today().Add(-age), Minor: minor,
		Term: v1.AMISelectorTerm{Alias: "al2023@latest"}, Serves: []Hardware{{amd64, v1.VariantStandard}},
	}
}

func with(i Image, edit func(*Image)) Image {
	edit(&i)
	return i
}

func TestWhichImageAClassTakes(t *testing.T) {
	named := v1.EC2NodeClassSpec{AMIFamily: v1.FamilyAL2023, AMISelectorTerms: []v1.AMISelectorTerm{byName()}}
	latest := v1.EC2NodeClassSpec{AMISelectorTerms: []v1.AMISelectorTerm{{Alias: "al2023@latest"}}}
	aged := func(c v1.EC2NodeClassSpec) v1.EC2NodeClassSpec { c.MinImageAge = "168h"; return c }
	held := func(c v1.EC2NodeClassSpec, v v1.MinorVersion) v1.EC2NodeClassSpec { c.KubernetesVersion = v; return c }
	had := func(i Image) []v1.AMI { return []v1.AMI{*i.ami(Hardware{amd64, v1.VariantStandard})} }

	for name, tc := range map[string]struct {
		class            v1.EC2NodeClassSpec
		images           []Image
		previous         []v1.AMI
		want             string
		warning, problem string
	}{
		"the newest image is taken":                  {class: named, images: []Image{own("a", 2*day), own("b", day)}, want: "b"},
		"an image for a newer Kubernetes is skipped": {class: named, images: []Image{own("acme-eks-1.38-a", day), own("acme-eks-1.37-b", 9*day)}, want: "acme-eks-1.37-b"},
		"the version ranks before the date":          {class: named, images: []Image{own("k8s-1.36-a", day), own("k8s-1.37-b", 9*day)}, want: "k8s-1.37-b"},
		"held back by kubernetesVersion":             {class: held(named, "1.36"), images: []Image{own("k8s-1.36-a", 9*day), own("k8s-1.37-b", day)}, want: "k8s-1.36-a"},
		"a kubelet newer than the control plane": {
			class: named, images: []Image{own("amazon-eks-node-al2023-x86_64-standard-1.38-v20261101", day)}, problem: "newer than the control plane's 1.37",
		},
		"kubernetesVersion above the control plane": {class: held(latest, "1.38"), problem: "spec.kubernetesVersion: 1.38 is newer"},
		"an image of another family":                {class: named, images: []Image{own("bottlerocket-aws-k8s-1.37-x86_64-v1.52.0-ab", day)}, problem: "family Bottlerocket"},
		"Windows under a Linux family":              {class: named, images: []Image{with(own("w", day), func(i *Image) { i.Windows = true })}, problem: "another operating system"},
		"nothing matches":                           {class: named, previous: had(own("a", day)), problem: "match no available image"},
		"AL2 has ended":                             {class: v1.EC2NodeClassSpec{AMISelectorTerms: []v1.AMISelectorTerm{{Alias: "al2@latest"}}}, problem: "end at Kubernetes 1.32"},
		"a kubelet too far behind":                  {class: named, images: []Image{own("eks-1.33", day)}, want: "eks-1.33", warning: "more than 3 minor versions behind"},

		"a fresh image waits":                    {class: aged(latest), images: []Image{released("1.37", "new", day), released("1.37", "old", 8*day)}, want: "old", warning: "until 2026-12-07"},
		"an image is taken once old enough":      {class: aged(latest), images: []Image{released("1.37", "new", 7*day), released("1.37", "old", 9*day)}, want: "new"},
		"minImageAge never moves back":           {class: aged(latest), images: []Image{released("1.37", "new", day), released("1.37", "old", 8*day)}, previous: had(released("1.37", "new", 0)), want: "new"},
		"a new minor waits for minImageAge":      {class: aged(latest), images: []Image{released("1.37", "new", day)}, previous: had(released("1.36", "last", 0)), want: "last", warning: "holds back"},
		"a new class starts on the oldest":       {class: aged(named), images: []Image{own("a", day), own("b", 2*day)}, want: "b", warning: "start on the oldest"},
		"an ID is taken at once":                 {class: aged(named), images: []Image{with(own("a", 0), func(i *Image) { i.Term = v1.AMISelectorTerm{ID: "a"} })}, previous: had(own("b", 9*day)), want: "a"},
		"a clock behind AWS's holds none":        {class: named, images: []Image{own("a", -time.Minute), own("b", day)}, want: "a"},
		"a release missing for a new minor":      {class: latest, images: []Image{released("1.36", "last", day)}, want: "last", warning: "no image for Kubernetes 1.37"},
		"an empty answer keeps the last image":   {class: latest, previous: had(released("1.37", "last", 0)), want: "last", warning: "no image for Kubernetes 1.37"},
		"an empty answer never lowers the minor": {class: latest, images: []Image{released("1.36", "older", day)}, previous: had(released("1.37", "last", 0)), want: "last", warning: "no image"},
		"a class may ask for a lower minor":      {class: held(latest, "1.36"), images: []Image{released("1.36", "older", day)}, previous: had(released("1.37", "last", 0)), want: "older"},
		"another term's image is not kept":       {class: latest, previous: had(own("a", day)), problem: "AWS has no al2023@latest"},
	} {
		t.Run(name, func(t *testing.T) {
			got, warnings, err := ImageChoice{Class: &tc.class, ControlPlane: "1.37", Candidates: tc.images, Previous: tc.previous, Now: today()}.Choose()
			if tc.problem != "" {
				require.ErrorContains(t, err, tc.problem)
				_, isProblem := errors.AsType[*Problem](err)
				assert.True(t, isProblem)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, tc.want, got[0].ID)
			if tc.warning == "" {
				assert.Empty(t, warnings)
			}
			assert.Contains(t, strings.Join(warnings, "\n"), tc.warning)
		})
	}
}

func TestOwnImagesServeTheHardwareInTheirNames(t *testing.T) {
	arm := with(own("base-arm", 9*day), func(i *Image) { i.Architecture = arm64 })
	got, _, err := ImageChoice{
		Class: &v1.EC2NodeClassSpec{AMIFamily: v1.FamilyCustom}, ControlPlane: "1.37",
		Candidates: []Image{own("base-nvidia", day), own("base", 2*day), own("base-neuron", 3*day), arm},
	}.Choose()
	require.NoError(t, err)
	var served []string
	for _, ami := range got {
		served = append(served, ami.Architecture+"/"+ami.Variant+"="+ami.ID)
	}
	assert.Equal(t, []string{"amd64/standard=base", "amd64/nvidia=base-nvidia", "amd64/neuron=base-neuron", "arm64/standard=base-arm", "arm64/nvidia=base-arm"}, served)
}

// A choice that changed with the order of AWS's answer, or on a second look, would replace nodes for nothing.
func TestChoiceIsStableAndNeverAheadOfTheControlPlane(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		choice := ImageChoice{ControlPlane: "1.37", Now: today(), Class: &v1.EC2NodeClassSpec{
			AMIFamily: v1.FamilyAL2023, AMISelectorTerms: []v1.AMISelectorTerm{byName()},
			MinImageAge: rapid.SampledFrom([]v1.Duration{"", "48h"}).Draw(t, "minImageAge"),
		}}
		for i := range rapid.IntRange(1, 8).Draw(t, "images") {
			name := fmt.Sprintf("%s-%d", rapid.SampledFrom([]string{"eks-1.36", "eks-1.37", "eks-1.38", "eks-1.37-gpu", "plain"}).Draw(t, "name"), i)
			choice.Candidates = append(choice.Candidates, own(name, time.Duration(rapid.IntRange(0, 4).Draw(t, "age"))*day))
		}
		first, _, err := choice.Choose()
		if err != nil {
			require.False(t, slices.ContainsFunc(choice.Candidates, func(i Image) bool { return i.minor() != "1.38" }))
			return
		}
		require.False(t, slices.ContainsFunc(first, func(a v1.AMI) bool { return a.KubeletVersion == "1.38" }))
		choice.Candidates = rapid.Permutation(choice.Candidates).Draw(t, "order")
		for _, choice.Previous = range [][]v1.AMI{nil, first} {
			again, _, err := choice.Choose()
			require.NoError(t, err)
			require.Equal(t, first, again)
		}
	})
}

func TestImageNames(t *testing.T) {
	for name, want := range map[string]imageName{
		"amazon-eks-node-al2023-x86_64-standard-1.33-v20250821":         {"amazon-eks-node-al2023-x86_64-standard-1.33-", "1.33", "al2023@v20250821"},
		"amazon-eks-node-1.32-v20250821":                                {"amazon-eks-node-1.32-", "1.32", "al2@v20250821"},
		"amazon-eks-arm64-node-1.32-v20250821":                          {"amazon-eks-arm64-node-1.32-", "1.32", "al2@v20250821"},
		"bottlerocket-aws-k8s-1.33-nvidia-aarch64-v1.46.0-431fe75a":     {"bottlerocket-aws-k8s-1.33-nvidia-aarch64-", "1.33", "bottlerocket@v1.46.0"},
		"Windows_Server-2022-English-Core-EKS_Optimized-1.33-2025.08.1": {series: "Windows_Server-2022-English-Core-EKS_Optimized-1.33-", minor: "1.33"},
		"ubuntu-eks/k8s_1.33/images/hvm-ssd-gp3/ubuntu-noble-24.04":     {minor: "1.33"},
		"acme-base-1.52.0": {},
	} {
		assert.Equal(t, want, parseImageName(name), name)
	}
}
