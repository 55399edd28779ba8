package drains

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestDeletedNodeWaitsForBudgetsUntilItsGracePeriod(t *testing.T) {
	run(t, func(c *sim.Cluster) {
		f := start(c, ungated(), 2, sim.MinAvailable("web", "2"))
		c.Delete(f.node().DeepCopy())
		c.Advance(20 * time.Minute)
		assert.Contains(c.T, f.waiting(), "PodDisruptionBudget default/web")
		require.NotEmpty(c.T, c.Events("DisruptionBlocked"))
		assert.Contains(c.T, c.Events("DisruptionBlocked")[0].Message, "default/web")
		assert.Equal(c.T, "PodDisruptionBudget", f.claim().Status.Blocker.Reason)

		sim.Edit(c, "main", func(pool *v1.NodePool) { pool.Spec.Template.Spec.TerminationGracePeriod = "30m" })
		c.Advance(9 * time.Minute)
		assert.Equal(c.T, 2, f.untouched())
		f.awaitRemoved(time.Minute + margin)
	})
}

func TestVolumeThatNeverDetachesIsWaitedForFiveMinutes(t *testing.T) {
	run(t, func(c *sim.Cluster) {
		f := start(c, ungated(), 1)
		c.Create(&storagev1.VolumeAttachment{
			ObjectMeta: metav1.ObjectMeta{Name: "data"},
			Spec: storagev1.VolumeAttachmentSpec{
				Attacher: "ebs.csi.aws.com", NodeName: f.node().Name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("data")},
			},
		})
		c.Delete(f.first.DeepCopy())
		c.Advance(5 * time.Second)
		c.Await(time.Hour, "the drain to end", func() bool { return strings.Contains(f.waiting(), "volume data is still attached") })

		c.Advance(5*time.Minute - margin)
		assert.Contains(c.T, f.waiting(), "volume data is still attached")
		f.awaitRemoved(2 * margin)
	})
}

// stuckHalfway starts a drain whose budget is raised after the first eviction, so that it allows no second.
func stuckHalfway(c *sim.Cluster, policy v1.EvictionFailurePolicy) *fixture {
	pool := ungated()
	pool.Spec.Disruption.MaxEvictionAttempts = 2
	pool.Spec.Disruption.OnEvictionFailure = policy
	f := start(c, pool, 2, sim.MinAvailable("web", "1"))
	mend := c.Break(sim.NeverReady, sim.App("web"), sim.CreatedFromNow())
	c.UseImage("main", c.NewImage())
	c.Await(time.Hour, "the first eviction", func() bool { return f.untouched() == 1 })
	sim.Edit(c, "web", func(budget *policyv1.PodDisruptionBudget) { budget.Spec.MinAvailable = sim.Share("2") })
	mend()
	return f
}

func TestDrainGivesUpAndLeavesTheNodeSchedulable(t *testing.T) {
	run(t, func(c *sim.Cluster) {
		f := stuckHalfway(c, "")

		abandoned := f.awaitAbandoned(2 * margin)

		assert.Equal(c.T, "EvictionsRefused", abandoned.Cause)
		assert.Contains(c.T, abandoned.Message, "after 2 eviction attempts: PodDisruptionBudget default/web")
		assert.Equal(c.T, 1, f.untouched())
		assert.Equal(c.T, 2, c.Ready("web"))

		// The minutes of back-off that follow must not hold up a destroy.
		c.Delete(sim.MinAvailable("web", "2"), ungated())
		c.Await(4*margin, "the pool to go", func() bool { return c.Pool("main") == nil })
	})
}

func TestDrainForcesAfterItsLastAttempt(t *testing.T) {
	run(t, func(c *sim.Cluster) {
		f := stuckHalfway(c, v1.EvictionForce)

		f.awaitRemoved(4 * margin)

		assert.InDelta(c.T, 1, f.drained("evicted"), 0)
		assert.InDelta(c.T, 1, f.drained("deleted"), 0)
	})
}

func TestMoveIsTakenBackAfterItsDrainHasGivenUp(t *testing.T) {
	run(t, func(c *sim.Cluster) {
		pool := ungated()
		pool.Spec.Disruption.MaxEvictionAttempts = 2
		f := start(c, pool, 2, sim.MinAvailable("web", "1"))
		image := c.NewImage()
		c.Break(sim.NeverReady, sim.App("web"), sim.OnImage(image))
		c.UseImage("main", image)
		c.Await(time.Hour, "the first eviction", func() bool { return f.untouched() == 1 })
		assert.Equal(c.T, "EvictionsRefused", f.awaitAbandoned(margin).Cause)

		c.Await(readyTimeout+margin, "both pods to be Ready", func() bool { return c.Ready("web") == 2 })

		assert.Equal(c.T, 1, f.untouched())
		c.Await(margin, "the event", func() bool { return len(c.Events("MoveTakenBack")) > 0 })
	})
}
