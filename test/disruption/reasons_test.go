package disruption_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

func requireWentAs(h *harness.Test, claim *v1.NodeClaim, reason v1.DisruptionReason) {
	h.T.Helper()
	h.WaitGone(claim)
	require.Contains(h.T, h.WaitEvent(claim, "Disrupting").Message, string(reason))
}

func TestEmptyNodesGoDownToMinNodes(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool, web := eager(h, "m5.large"), h.Deployment("web", 3, "1500m")
	pool.Spec.MinNodes, pool.Spec.Disruption.Budgets = 1, []v1.Budget{{Nodes: "100%"}}
	h.Create(h.Class(), pool, web, h.DaemonSet("agent", "50m"))
	h.WaitAvailable(web)
	h.WaitClaims(pool.Name, 3)
	h.Until("the arbiter to have seen the pods", func() bool {
		return h.Metric("tenon_disruption_held_nodes", pool.Name, string(v1.ReasonUnderutilized)) == 3
	})
	scale(h, web, 0)
	h.Until("the last pod's leaving to be stored", func() bool { return h.WaitClaims(pool.Name, 1)[0].Status.LastPodLeftAt != nil })
	last := h.WaitClaims(pool.Name, 1)[0]
	assert.Len(t, h.Instances(pool.Name), 1)
	h.Until("minNodes as the explanation", func() bool { return explain(h, last.Status.NodeName).Blocker.Reason == "MinNodes" })
}

func TestUnderutilizedNodeIsReplacedByACheaperOne(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool, web := eager(h, "m5.2xlarge"), h.Deployment("web", 3, "500m")
	pdb := h.Budget("web", 2)
	h.Create(h.Class(), pool, web, pdb)
	h.WaitAvailable(web)
	old := h.WaitClaims(pool.Name, 1)[0]
	h.WatchBudget(pdb)
	watchDrains(h, pool.Name, 1)
	h.Update(pool, func() { harness.Require(pool, harness.In(corev1.LabelInstanceTypeStable, "m5.large", "m5.2xlarge")) })
	requireWentAs(h, &old, v1.ReasonUnderutilized)
	h.WaitAvailable(web)
	assert.Equal(t, "m5.large", h.WaitClaims(pool.Name, 1)[0].Status.Instance.Type)
}

func TestTwoNodesAreRepackedIntoOne(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool, web := eager(h, "c5a.xlarge"), h.Deployment("web", 2, "1500m")
	pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "2"}}
	web.Spec.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse("5632Mi")
	h.Create(h.Class(), pool, web)
	h.WaitAvailable(web)
	old := h.WaitClaims(pool.Name, 2)
	h.Update(pool, func() { harness.Require(pool, harness.In(corev1.LabelInstanceTypeStable, "c5a.xlarge", "m6a.xlarge")) })
	waitGone(h, old)
	h.WaitAvailable(web)
	assert.LessOrEqual(t, h.WaitClaims(pool.Name, 1)[0].Status.Instance.Price(), 0.1728)
}

func TestOnDemandNodeMovesToSpot(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool, web := eager(h, "m5.large"), h.Deployment("web", 1, "1")
	h.Create(h.Class(), pool, web)
	h.WaitAvailable(web)
	old := h.WaitClaims(pool.Name, 1)[0]
	h.Update(pool, func() { harness.Require(pool, harness.In(v1.LabelCapacityType, v1.CapacitySpot, v1.CapacityOnDemand)) })
	requireWentAs(h, &old, v1.ReasonUnderutilized)
	assert.Equal(t, v1.CapacitySpot, h.WaitClaims(pool.Name, 1)[0].Status.Instance.CapacityType)
}

func TestSpotNodeIsReplacedByASmallerSpotNode(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool, web := eager(h, "m5.4xlarge"), h.Deployment("web", 1, "1")
	harness.Require(pool, harness.In(v1.LabelCapacityType, v1.CapacitySpot))
	h.Create(h.Class(), pool, web)
	h.WaitAvailable(web)
	old := h.WaitClaims(pool.Name, 1)[0]
	h.Update(pool, func() { harness.Require(pool, harness.In(corev1.LabelInstanceTypeStable, "m5.large", "m5.4xlarge")) })
	requireWentAs(h, &old, v1.ReasonUnderutilized)
	h.WaitAvailable(web)
	instance := h.WaitClaims(pool.Name, 1)[0].Status.Instance
	assert.Equal(t, []string{"m5.large", v1.CapacitySpot}, []string{instance.Type, instance.CapacityType})
}

func TestDriftedNodesAreReplacedOneAtATimeAtTheLimit(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class, pool, web, pdb := h.Class(), eager(h, "m5.large"), h.Deployment("web", 3, "1500m"), h.Budget("web", 2)
	pool.Spec.Limits = corev1.ResourceList{v1.ResourceNodes: resource.MustParse("3")}
	h.Create(class, pool, web, pdb)
	h.WaitAvailable(web)
	old := h.WaitClaims(pool.Name, 3)
	h.WatchBudget(pdb)
	watchDrains(h, pool.Name, 1)
	var image string
	h.Update(class, func() { image = h.UseNewImage(class, awssim.ImageFault{}) })
	waitBlocked(h, pool.Name, "BudgetInUse")
	h.Until("a node to be marked", func() bool { return candidates(h, pool.Name) > 0 })
	for i := range old {
		requireWentAs(h, &old[i], v1.ReasonDrifted)
	}
	h.WaitAvailable(web)
	for _, claim := range h.WaitClaims(pool.Name, 3) {
		assert.Equal(t, image, claim.Status.Instance.ImageID)
	}
	assert.Zero(t, candidates(h, pool.Name))
}

func TestMaxSurgeZeroDrainsFirst(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class, pool, web := h.Class(), eager(h, "m5.large"), h.Deployment("web", 2, "1500m")
	pool.Spec.Rollout.MaxSurge = new(intstr.FromInt32(0))
	h.Create(class, pool, web)
	h.WaitAvailable(web)
	h.WaitClaims(pool.Name, 2)
	var image string
	h.Update(class, func() { image = h.UseNewImage(class, awssim.ImageFault{}) })
	h.Until("both nodes replaced", func() bool {
		instances := h.Instances(pool.Name)
		require.LessOrEqual(t, len(instances), 2)
		return len(instances) == 2 && instances[0].Image.ID == image && instances[1].Image.ID == image
	})
	h.WaitAvailable(web)
}

func TestNodesThatExpireTogetherGoOneAtATime(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool, web := eager(h, "m5.large"), h.Deployment("web", 3, "1500m")
	pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "1"}}
	h.Create(h.Class(), pool, web)
	h.WaitAvailable(web)
	old := h.WaitClaims(pool.Name, 3)
	watchDrains(h, pool.Name, 1)
	h.Update(pool, func() { pool.Spec.Template.Spec.ExpireAfter = "1m" })
	for i := range old {
		requireWentAs(h, &old[i], v1.ReasonExpired)
	}
}

func TestMaxLifetimeOverridesAPause(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool := eager(h, "m5.large")
	pool.Spec.MinNodes, pool.Spec.Template.Spec.MaxLifetime, pool.Spec.Disruption.Paused = 1, "1m", true
	h.Create(h.Class(), pool)
	h.Until("a claim", func() bool { return len(h.Claims(pool.Name)) > 0 })
	requireWentAs(h, &h.Claims(pool.Name)[0], v1.ReasonMaxLifetime)
}

func TestDeletedPoolMovesToAnotherPoolFirst(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool, web, pdb := eager(h, "m5.large"), h.Deployment("web", 2, "1500m"), h.Budget("web", 1)
	other := pool.DeepCopy()
	other.Name += "-other"
	h.Create(h.Class(), pool, web, pdb)
	h.WaitAvailable(web)
	old := h.WaitClaims(pool.Name, 2)
	h.WatchBudget(pdb)
	watchDrains(h, pool.Name, 1)
	h.Create(other)
	h.Delete(pool)
	h.WaitGone(pool)
	requireWentAs(h, &old[0], v1.ReasonPoolDeleted)
	h.WaitAvailable(web)
	assert.False(t, slices.ContainsFunc(h.WaitClaims(other.Name, 2), func(c v1.NodeClaim) bool { return len(c.Spec.Replaces) == 0 }))
}

func TestDeletedPoolWithNowhereToGoDrainsUntilABudgetBlocks(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool, web, pdb := eager(h, "m5.large"), h.Deployment("web", 2, "1500m"), h.Budget("web", 1)
	h.Create(h.Class(), pool, web, pdb)
	h.WaitAvailable(web)
	h.WaitClaims(pool.Name, 2)
	h.Delete(pool)
	h.Until("one node left", func() bool { return len(h.Claims(pool.Name)) == 1 })
	assert.Contains(t, waitBlocked(h, pool.Name, "PodDisruptionBudget").Status.Blocker.Message, h.Name+"/web")
	h.Delete(pdb)
	h.WaitGone(pool)
	assert.Empty(t, h.Instances(pool.Name))
}
