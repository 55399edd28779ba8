package preview_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/preview"
)

func TestAPreviewSaysWhenImagesRollOutWithoutAPlan(t *testing.T) {
	terms := func(term v1.AMISelectorTerm) v1.EC2NodeClassSpec {
		return v1.EC2NodeClassSpec{AMISelectorTerms: []v1.AMISelectorTerm{term}}
	}
	template := func(version string) v1.EC2NodeClassSpec {
		return v1.EC2NodeClassSpec{LaunchTemplate: &v1.LaunchTemplateReference{Name: "base", Version: version}}
	}
	for name, tc := range map[string]struct {
		spec    v1.EC2NodeClassSpec
		follows string
	}{
		"the latest release":      {terms(v1.AMISelectorTerm{Alias: "al2023@latest"}), "al2023@latest"},
		"a pinned release":        {terms(v1.AMISelectorTerm{Alias: "al2023@v20261101"}), ""},
		"an ID":                   {terms(v1.AMISelectorTerm{ID: "ami-1"}), ""},
		"a pattern":               {terms(v1.AMISelectorTerm{Name: "golden-*"}), "name=golden-*"},
		"tags":                    {terms(v1.AMISelectorTerm{Tags: map[string]string{"a": "b"}}), "tag:a=b"},
		"a parameter":             {terms(v1.AMISelectorTerm{SSMParameter: "/golden"}), "/golden"},
		"a template's default":    {template(""), "version $Default of launch template base"},
		"a template's version, 3": {template("3"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			f, _, class := general(t)
			class.Spec = tc.spec
			class.Status.Resolved.AMIs[0].Release = "al2023@v20261101"
			notes := f.result(preview.Change{Classes: []*v1.EC2NodeClass{class}}).Pool("general").Notes
			if tc.follows == "" {
				assert.Empty(t, notes)
				return
			}
			assert.Equal(t, []string{`EC2NodeClass "default" follows ` + tc.follows + ", which is now ami-1 (al2023@v20261101); " +
				"a new image rolls out with no plan, even between a saved plan and its apply"}, notes)
		})
	}
}

func TestAPreviewInTheMiddleOfARollout(t *testing.T) {
	f, _, _ := general(t)
	f.class.Status.Resolved.AMIs[0].ID = "ami-2"
	for f.step(); f.pools[0].Status.Rollout.Done < 2; f.step() {
		f.now = f.now.Add(time.Minute)
		f.act()
	}
	require.EqualValues(t, 2, f.pools[0].Status.Rollout.Wave)

	class := f.class.DeepCopy()
	class.Spec.Tags = map[string]string{"team": "a"}
	tagged := f.result(preview.Change{Classes: []*v1.EC2NodeClass{class}}).Pool("general")
	assert.Equal(t, `Pool "general": 4 of 6 nodes will be replaced and 2 updated in place.`, tagged.Summary())
	assert.Equal(t, []int32{2, 4}, tagged.Waves)
	assert.Contains(t, strings.Join(tagged.Notes, ""), "the rest of the rollout that is in wave 2 of 4")

	class.Spec.UserData = "x"
	restarted := f.result(preview.Change{Classes: []*v1.EC2NodeClass{class}}).Pool("general")
	assert.Equal(t, []int32{1, 2, 4, 6}, restarted.Waves)
	assert.Equal(t, []string{"this ends the rollout that is in wave 2 of 4, and restarts it from wave 1"}, restarted.Notes)
}
