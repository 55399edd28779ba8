package preview_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/preview"
)

func unknownAt(kind, path string) []preview.UnknownValue {
	name := map[string]string{v1.KindNodePool: "general", v1.KindEC2NodeClass: "default", v1.KindClusterSettings: v1.ClusterSettingsName}[kind]
	return []preview.UnknownValue{{Kind: kind, Name: name, Path: strings.Fields(path)}}
}

// blanks names the figures that a preview of a rollout leaves out.
func blanks(p *preview.Pool) []string {
	var names []string
	for name, blank := range map[string]bool{
		"replace": p.Replace == nil, "inPlace": p.InPlace == nil, "blocked": p.Blocked == nil, "launch": p.Launch == nil, "consolidate": p.Consolidate == nil,
		"waves": len(p.Waves) == 0, "end": p.End.IsZero(), "revision": p.Revision == "", "after": p.CostPerHourAfter == nil, "settled": p.CostPerHourSettled == nil,
	} {
		if blank {
			names = append(names, name)
		}
	}
	return names
}

func TestAnUnknownValueBlanksOnlyWhatDependsOnIt(t *testing.T) {
	const everything = "replace inPlace blocked consolidate waves end revision after settled"
	for name, tc := range map[string]struct {
		kind, path string
		// besideImage is blank beside an edit that replaces all six nodes, and besideZone beside one that replaces two.
		besideImage, besideZone string
	}{
		"a tag":              {v1.KindEC2NodeClass, "tags team", "revision", "revision inPlace"},
		"a security group":   {v1.KindEC2NodeClass, "securityGroupSelectorTerms", "revision", everything},
		"the image":          {v1.KindEC2NodeClass, "amiSelectorTerms", everything, everything},
		"the kubelet":        {v1.KindEC2NodeClass, "kubelet maxPods", "revision blocked after settled", everything},
		"the whole class":    {v1.KindEC2NodeClass, "", everything + " launch", everything + " launch"},
		"an unused label":    {v1.KindNodePool, "template metadata labels owner", "revision", "revision inPlace"},
		"a selected label":   {v1.KindNodePool, "template metadata labels team", "revision blocked after settled", "revision inPlace waves end blocked after settled consolidate"},
		"all labels":         {v1.KindNodePool, "template metadata labels", "revision blocked after settled", everything},
		"the requirements":   {v1.KindNodePool, "template spec requirements", "revision blocked after settled", everything},
		"the bake time":      {v1.KindNodePool, "rollout bakeTime", "end", "end"},
		"the first wave":     {v1.KindNodePool, "rollout firstWave", "waves end", "waves end"},
		"a webhook":          {v1.KindNodePool, "rollout webhook url", "", ""},
		"the policy":         {v1.KindNodePool, "disruption consolidationPolicy", "settled", "settled consolidate"},
		"minNodes":           {v1.KindNodePool, "minNodes", "launch blocked after settled", "launch blocked after settled consolidate"},
		"the queue":          {v1.KindClusterSettings, "interruption queue", "", ""},
		"an overlay":         {v1.KindClusterSettings, "overlays", "blocked after settled", "blocked after settled consolidate"},
		"a cluster's window": {v1.KindClusterSettings, "disruption windows", "end", "end"},
	} {
		t.Run(name, func(t *testing.T) {
			f, pool, class := general(t)
			f.snapshot().Node("n0001").Pods[0].Spec.NodeSelector = map[string]string{"team": "general"}
			class.Status.Resolved.AMIs[0].ID = "ami-2"
			pool.Spec.Template.Spec.Requirements = []v1.Requirement{clustertest.Require(corev1.LabelTopologyZone, v1.OpNotIn, clustertest.ZoneA)}
			unknown := unknownAt(tc.kind, tc.path)

			image := f.result(preview.Change{Classes: []*v1.EC2NodeClass{class}, Unknown: unknown}).Pool("general")
			assert.ElementsMatch(t, strings.Fields(tc.besideImage), blanks(image), "beside a new image")
			zone := f.result(preview.Change{Pools: []*v1.NodePool{pool}, Unknown: unknown}).Pool("general")
			assert.ElementsMatch(t, strings.Fields(tc.besideZone), blanks(zone), "beside a zone")
			if tc.besideZone != "" {
				assert.Equal(t, unknown[0].String(), zone.Unknown)
			}
		})
	}
}

func TestAnUnknownTagBesideANewImageStillPreviewsTheReplacement(t *testing.T) {
	f, _, class := general(t)
	class.Status.Resolved.AMIs[0].ID = "ami-2"
	p := f.result(preview.Change{Classes: []*v1.EC2NodeClass{class}, Unknown: unknownAt(v1.KindEC2NodeClass, "tags team")}).Pool("general")

	assert.Equal(t, `Pool "general": 6 of 6 nodes will be replaced.`, p.Summary())
	assert.Empty(t, p.Unknown)
}

func TestPodsAreNotCalledAtRiskWhileThePoolThatMayTakeThemIsUnknown(t *testing.T) {
	f, pool, _ := general(t)
	pool.Name = "main"
	pool.Spec.Template.Spec.NodeClassRef.Name = "later"
	p := f.result(preview.Change{
		Pools: []*v1.NodePool{pool}, Deleted: []string{"general"},
		Unknown:           []preview.UnknownValue{{Kind: v1.KindEC2NodeClass, Name: "later", Path: []string{"subnetSelectorTerms"}}},
		UnresolvedClasses: map[string]string{"later": "no subnet is selected"},
	}).Pool("general")

	assert.Equal(t, 6, *p.Replace)
	assert.Empty(t, p.AtRisk)
	assert.Nil(t, p.Blocked)
	assert.Equal(t, `spec.subnetSelectorTerms of EC2NodeClass "later" is known only after apply`, p.Unknown)
}

func TestTheFirstPlanOnAnEmptyClusterIsPlain(t *testing.T) {
	pool := &v1.NodePool{}
	pool.Name = "general"
	pool.Spec.Template.Spec.NodeClassRef.Name = "default"
	change := preview.Change{
		Pools: []*v1.NodePool{pool}, Unknown: unknownAt(v1.KindEC2NodeClass, "role"), UnresolvedClasses: map[string]string{"default": "it has no role"},
	}
	assert.Equal(t, "Pool \"general\": no node will be launched until pods need one.\n  cost     $0.00/h -> $0.00/h\n", newFleet(t).result(change).Text())

	pool.Spec.MinNodes = 2
	p := newFleet(t).result(change).Pool("general")
	assert.Equal(t, `Pool "general": 2 nodes will be launched.`, p.Summary())
	assert.Contains(t, p.Details(), "$0.00/h -> unknown")

	offline := preview.UnknownDeclared(pool, nil, preview.Create, "the cluster does not exist yet")
	assert.Equal(t, `Pool "general": it has no nodes, so none will be replaced.`, offline.Summary())
}

func TestAnUnreadableClusterIsUnknownInEveryFormat(t *testing.T) {
	got := preview.Unreadable(preview.Change{Deleted: []string{"general"}}, errors.New("no <host>\nanswers"))
	require.Len(t, got.Pools, 1)
	assert.Contains(t, got.Text(), "unknown: no <host> answers\n")
	assert.Contains(t, got.Markdown(), `unknown: no \<host\> answers`)
	assert.Nil(t, got.Total.Nodes)
}
