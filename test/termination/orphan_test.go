package termination

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/harness"
)

// lose removes objects without their finalizers having run.
func lose(h *harness.Test, objects ...client.Object) {
	for _, object := range objects {
		h.Update(object, func() { object.SetFinalizers(nil) })
		h.Delete(object.DeepCopyObject().(client.Object))
	}
}

func TestOrphans(t *testing.T) {
	fixtures := make([]*fixture, 4)
	for i := range fixtures {
		f := newFixture(t, 1)
		f.Create(f.class, f.pool, f.web)
		fixtures[i] = f
	}
	for _, f := range fixtures {
		f.await()
	}
	unclaimed, dead, ghost, poolless := fixtures[0], fixtures[1], fixtures[2], fixtures[3]
	h := unclaimed.Test

	h.RestartController(func() {
		// As a drain leaves it that has just begun.
		h.Update(unclaimed.node, func() {
			unclaimed.node.Spec.Taints = append(unclaimed.node.Spec.Taints, corev1.Taint{Key: v1.TaintDisrupted, Effect: corev1.TaintEffectNoSchedule})
		})
		lose(h, unclaimed.claim, ghost.claim)
		require.NoError(t, h.AWS.Terminate(dead.claim.Status.Instance.ID))
		require.NoError(t, h.AWS.Terminate(ghost.claim.Status.Instance.ID))
	})

	adopted := unclaimed.WaitClaims(unclaimed.pool.Name, 1)[0]
	assert.Equal(t, unclaimed.claim.Status.Instance.ID, adopted.Status.Instance.ID)
	assert.Equal(t, unclaimed.claim.Status.Instance.PricePerHour, adopted.Status.Instance.PricePerHour)
	h.WaitFor(unclaimed.node, "to take pods again", func() bool { return len(unclaimed.node.Spec.Taints) == 0 })
	h.WaitGone(dead.claim, dead.node, ghost.node)
	dead.WaitAvailable(dead.web)

	h.RestartController(func() { lose(h, poolless.pool) })
	poolless.WaitCondition(poolless.claim, v1.ConditionPoolLost, metav1.ConditionTrue)
	poolless.WaitFor(poolless.claim, "to wait for room", func() bool { return poolless.claim.Status.Blocker != nil })
	poolless.requirePodsUntouched()
	poolless.WatchReady("web", 1)
	other := poolless.Pool("m5.large")
	other.Name += "-b"
	other.Spec.Rollout = poolless.pool.Spec.Rollout
	poolless.Create(other)
	poolless.waitRemoved(v1.ReasonPoolDeleted)
	poolless.WaitAvailable(poolless.web)
	unclaimed.requirePodsUntouched()
	assert.Len(t, h.Instances(unclaimed.pool.Name), 1)
}

func TestCleanUpHaltsWhenMuchOfTheFleetLooksOrphaned(t *testing.T) {
	h := suite.Test(t)
	pool := h.Pool("m5.large")
	pool.Spec.MinNodes = 4
	h.Create(h.Class(), pool)
	claims := h.WaitClaims(pool.Name, 4)

	h.RestartController(func() { lose(h, pool) })

	assert.Contains(t, h.WaitEvent(&claims[0], "CleanupHalted").Message, "look orphaned")
	assert.InDelta(t, 4, h.Metric("tenon_orphans_halted"), 0)
	h.WaitClaims(pool.Name, 4)
	for i := range claims {
		h.Delete(&claims[i])
	}
	h.WaitClaims(pool.Name, 0)
}

func TestAnAdoptedNodeHasNotDrifted(t *testing.T) {
	for name, lostToo := range map[string]bool{"its revision is kept": false, "its revision is lost too": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1)
			f.start()
			launched := &v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: f.claim.Spec.Revision}}
			// After two edits in place, only the claim refers to the revision that it was launched from.
			for _, team := range []string{"a", "b"} {
				f.Update(f.class, func() { f.class.Spec.Tags = map[string]string{"team": team} })
				f.Until("the tag", func() bool { return f.Instances(f.Name)[0].Tags["team"] == team })
			}
			f.RestartController(func() {
				if lose(f.Test, f.claim); lostToo {
					f.Delete(launched)
				}
			})
			adopted := f.WaitClaims(f.Name, 1)[0]
			assert.Equal(t, f.claim.Status.Instance.Labels, adopted.Status.Instance.Labels)
			f.WaitFor(f.pool, "its node counted", func() bool { return f.pool.Status.NodeCounts == v1.NodeCounts{Nodes: 1, Ready: 1, UpToDate: 1} })
			f.requirePodsUntouched()
			if !lostToo {
				f.Get(launched)
			}
		})
	}
}
