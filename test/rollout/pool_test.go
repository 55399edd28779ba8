package rollout_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

func TestPoolFromCreationToDeletion(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool := quickPool(h)
	pool.Spec.MinNodes = 2
	h.Create(pool)
	unready := h.WaitCondition(pool, v1.ConditionReady, metav1.ConditionFalse)
	assert.Equal(t, v1.ReasonNodeClassNotFound, unready.Reason)
	assert.Contains(t, unready.Message, "spec.template.spec.nodeClassRef.name")

	h.Create(h.Class())
	h.WaitFor(pool, "nothing left to do", func() bool { return len(pool.Status.Conditions) == 2 && pool.Status.Rollout.StableRevision != "" })
	baked := time.Now().Add(pool.Spec.Rollout.BakeTime.Or(0))
	h.Until("the pool's bake time is over", func() bool { return time.Now().After(baked) })
	h.Consistently("an image on which no pod has run is not listed", func() bool {
		h.Get(pool)
		return len(pool.Status.BakedImages) == 0
	})
	h.Create(h.Deployment("web", 1, "100m"))
	h.WaitFor(pool, "its image listed", func() bool { return len(pool.Status.Conditions) == 2 && len(pool.Status.BakedImages) == 1 })
	assert.Equal(t, v1.NodeCounts{Nodes: 2, Ready: 2, UpToDate: 2}, pool.Status.NodeCounts)
	assert.Equal(t, "0.192", pool.Status.CostPerHour)
	assert.Equal(t, "4", pool.Status.Resources.Cpu().String())
	version := pool.ResourceVersion
	h.Consistently("nothing is written at rest", func() bool { h.Get(pool); return pool.ResourceVersion == version })

	h.Update(pool, func() { harness.Require(pool, harness.In(v1.LabelInstanceFamily, "m99")) })
	stalled := h.WaitCondition(pool, v1.ConditionStalled, metav1.ConditionTrue)
	assert.Equal(t, v1.ReasonNoInstanceTypes, stalled.Reason)
	assert.Contains(t, stalled.Message, "m99")
	assert.Zero(t, pool.Status.Drifted, "an impossible requirement costs no node")

	h.Delete(pool)
	h.WaitGone(pool)
	assert.Empty(t, h.Instances(h.Name))
	assert.False(t, slices.ContainsFunc(h.AWS.LaunchTemplates(), func(lt awssim.LaunchTemplate) bool { return lt.Tags[v1.TagNodePool] == h.Name }))
	var revisions v1.NodePoolRevisionList
	require.NoError(t, h.Client.List(t.Context(), &revisions, client.MatchingLabels{v1.LabelNodePool: h.Name}))
	assert.Empty(t, revisions.Items)
}

func TestScheduleThatNeverComesStallsThePool(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool := quickPool(h)
	pool.Spec.MinNodes, pool.Spec.Disruption.Windows = 1, []v1.Window{{Schedule: "0 0 31 2 *", Duration: "1h"}}
	h.Create(h.Class(), pool)
	stalled := h.WaitCondition(pool, v1.ConditionStalled, metav1.ConditionTrue)
	assert.Contains(t, stalled.Message, "spec.disruption.windows[0].schedule")
	assert.Empty(t, h.Claims(h.Name))
}

func TestDeniedLaunchesStallThePoolUntilTheyWork(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	lift := h.AWS.Inject(awssim.Fault{Kind: awssim.Denied, Action: "ec2:CreateFleet", Mentions: h.Name})
	pool := quickPool(h)
	pool.Spec.MinNodes = 1
	h.Create(h.Class(), pool)
	stalled := h.WaitCondition(pool, v1.ConditionStalled, metav1.ConditionTrue)
	assert.Equal(t, v1.ReasonLaunchesFailing, stalled.Reason)
	assert.Contains(t, stalled.Message, "ec2:CreateFleet")

	lift()
	h.WaitFor(pool, "recovered", func() bool {
		return pool.Status.Ready == 1 && meta.FindStatusCondition(pool.Status.Conditions, v1.ConditionStalled) == nil
	})
}
