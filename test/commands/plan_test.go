package commands_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

func planned(h *harness.Test, args ...string) preview.Pool {
	h.T.Helper()
	var plan struct{ Pools []preview.Pool }
	require.NoError(h.T, json.Unmarshal([]byte(must(h, h.Tenon(append([]string{"plan", "-o", "json"}, args...)...)).Stdout), &plan))
	at := slices.IndexFunc(plan.Pools, func(p preview.Pool) bool { return p.Name == h.Name })
	require.GreaterOrEqual(h.T, at, 0, "the plan leaves the pool out")
	return plan.Pools[at]
}

func nodeNames(h *harness.Test) []string {
	var names []string
	for _, claim := range h.WaitClaims(h.Name, 3) {
		names = append(names, claim.Status.NodeName)
	}
	return names
}

func threeNodes(h *harness.Test) (*v1.EC2NodeClass, *v1.NodePool) {
	class, pool := h.Class(), h.Pool("m5.large")
	pool.Spec.MinNodes, pool.Spec.Disruption.ConsolidateAfter = 3, v1.Never
	pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "100%"}}
	pool.Spec.Rollout = v1.Rollout{StartDelay: "1s", BakeTime: "1s"}
	h.Create(class, pool)
	h.WaitClaims(h.Name, 3)
	h.WaitCondition(pool, v1.ConditionRolledOut, metav1.ConditionTrue)
	return class, pool
}

func TestPlannedNodesAreThoseThenReplaced(t *testing.T) {
	for name, tc := range map[string]struct {
		edit             func(*harness.Test, *v1.EC2NodeClass, *v1.NodePool)
		replace, inPlace int
	}{
		"zone and tag": {func(_ *harness.Test, class *v1.EC2NodeClass, pool *v1.NodePool) {
			class.Spec.Tags = map[string]string{"team": "a"}
			harness.Require(pool, harness.In(corev1.LabelTopologyZone, "us-east-1a", "us-east-1b"))
		}, 1, 2},
		"image": {func(h *harness.Test, class *v1.EC2NodeClass, _ *v1.NodePool) {
			h.UseNewImage(class, awssim.ImageFault{})
		}, 3, 0},
		"wider types": {func(_ *harness.Test, _ *v1.EC2NodeClass, pool *v1.NodePool) {
			harness.Require(pool, harness.In(corev1.LabelInstanceTypeStable, "m5.large", "m5.xlarge"))
		}, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			class, pool := threeNodes(h)
			plan := holdToPlan(h, class, pool, func(class *v1.EC2NodeClass, pool *v1.NodePool) { tc.edit(h, class, pool) })
			assert.Equal(t, []int{3, tc.replace, tc.inPlace}, []int{*plan.Nodes, *plan.Replace, *plan.InPlace})
			assert.InDelta(t, 3*0.096, *plan.CostPerHourAfter, 1e-3)
		})
	}
}

func TestPlanOfAnUpgradeADeletionAndTooLargeARollout(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class, pool := threeNodes(h)
	assert.Equal(t, 3, *planned(h, "--kubernetes-version", h.NextVersion()).Replace)
	assert.Contains(t, must(h, h.Tenon("plan", "--delete", h.Name, "-o", "markdown")).Stdout, "its 3 nodes will be drained and terminated.**")

	class.Spec.UserData, pool.Spec.Rollout.MaxReplacedNodes = "#!/bin/bash\necho secret\n", new(intstr.FromInt32(2))
	path := writeManifest(h, class, pool)
	result := h.Tenon("plan", "-f", path)
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stdout, "3 of 3 nodes will be replaced")
	assert.Contains(t, result.Stderr, "rollout.approvedRevision")
	assert.NotContains(t, result.Stdout+result.Stderr, "secret")

	offline := planned(h, "-f", path, "--kubeconfig", writeFile(h, "empty", ""))
	assert.Nil(t, offline.Replace)
	assert.NotEmpty(t, offline.Unknown)
}

func TestValidateExitsWithOneOnAnError(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool := h.Pool()
	assert.Equal(t, "checked: 2, errors: 0, warnings: 0\n", must(h, h.Tenon("validate", "-f", writeManifest(h, h.Class(), pool))).Stdout)
	pool.Spec.Disruption.ConsolidateAfter = "1hr"
	path := writeManifest(h, pool)
	result := h.Tenon("validate", "-f", path)
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, path+":7: error: NodePool/"+h.Name+": spec.disruption.consolidateAfter: ")
	assert.Contains(t, h.Tenon("validate", "-f", path, "-o", "json").Stdout, `"valid": false`)
}

// Each seed is a pool of its own, which gets two rounds of random edits.
func TestSeededEditsReplaceThePlannedNodes(t *testing.T) {
	for seed := range uint64(5) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h, random := suite.Test(t), rand.New(rand.NewPCG(seed, 0))
			class, pool := threeNodes(h)
			for range 2 {
				holdToPlan(h, class, pool, func(class *v1.EC2NodeClass, pool *v1.NodePool) {
					for range 1 + random.IntN(2) {
						randomEdit(h, random, class, pool)
					}
				})
			}
		})
	}
}

func randomEdit(h *harness.Test, random *rand.Rand, class *v1.EC2NodeClass, pool *v1.NodePool) {
	some := func(key string, all ...string) {
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		harness.Require(pool, harness.In(key, all[:1+random.IntN(len(all))]...))
	}
	value := fmt.Sprint("v", random.IntN(100))
	edits := []func(){
		func() { h.UseNewImage(class, awssim.ImageFault{}) },
		func() { class.Spec.Tags = map[string]string{"team": value} },
		func() { class.Spec.UserData = "#!/bin/sh\necho " + value },
		func() { some(corev1.LabelTopologyZone, awssim.Zones()...) },
		func() { some(corev1.LabelTopologyZone, awssim.Zones()...) },
		func() { some(corev1.LabelInstanceTypeStable, "m5.large", "c5.large", "r5.large") },
		func() { pool.Spec.Template.Metadata.Labels["tier"] = v1.LabelValue(value) },
		func() { pool.Spec.Rollout.Ignore = []v1.DriftField{"userData"} },
	}
	edits[random.IntN(len(edits))]()
}

// holdToPlan previews an edit, makes it, and checks that the nodes replaced are those that the plan named.
func holdToPlan(h *harness.Test, class *v1.EC2NodeClass, pool *v1.NodePool, edit func(*v1.EC2NodeClass, *v1.NodePool)) preview.Pool {
	before, nextClass, nextPool := nodeNames(h), class.DeepCopy(), pool.DeepCopy()
	edit(nextClass, nextPool)
	plan := planned(h, "-f", writeManifest(h, nextClass, nextPool))
	// The two writes are one edit however slow this machine is.
	h.Annotate(pool, v1.AnnotationRolloutPaused, "true")
	h.Update(class, func() { class.Spec = nextClass.Spec })
	h.Update(pool, func() { pool.Spec = nextPool.Spec })
	h.Annotate(pool, v1.AnnotationRolloutPaused, "")
	h.WaitFor(pool, "the predicted revision rolled out", func() bool {
		return pool.Judged(class) && pool.Status.Rollout.StableRevision == plan.Revision && pool.Status.UpToDate == 3 && pool.Status.Nodes == 3
	})
	after := nodeNames(h)
	assert.ElementsMatch(h.T, plan.ReplacedNodes, slices.DeleteFunc(before, func(n string) bool { return slices.Contains(after, n) }), plan.Reasons)
	return plan
}

func TestPlanOfManagedResources(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class, pool := threeNodes(h)
	h.UseNewImage(class, awssim.ImageFault{})
	managed := must(h, h.Tenon("convert", "--to", "crossplane", "-f", writeManifest(h, class, pool))).Stdout
	require.Contains(t, managed, "compute.m.tenon.sh")
	assert.ElementsMatch(t, nodeNames(h), planned(h, "-f", writeFile(h, "managed.yaml", managed)).ReplacedNodes)
}
