package drains

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// wholeNode is a request of which an m5.large has room for one.
const wholeNode = "1500m"

func TestNodeOutlivesAReplacementThatNeverJoins(t *testing.T) {
	run(t, func(c *sim.Cluster) {
		f := start(c, ungated(), 2)

		c.UseImage("main", c.NewImage(sim.NeverJoins))

		assert.Equal(c.T, "ReplacementFailed", f.awaitAbandoned(time.Hour).Cause)
		assert.Equal(c.T, 2, f.untouched())
	})
}

func TestStrayInstanceIsTerminated(t *testing.T) {
	run(t, func(c *sim.Cluster) {
		class, pool := sim.Class("main"), sim.Pool("main")
		class.Spec.Tags = map[string]string{kubelet.TagBootTime: "1h"}
		pool.Spec.MinNodes = 1
		c.Create(class, pool)
		c.Await(time.Minute, "a launch", func() bool { return len(c.Claims("main")) == 1 && c.Claims("main")[0].Status.Instance != nil })
		claim := c.Claims("main")[0]
		c.StopController()
		c.Vanish(claim)
		c.StartController()

		c.Await(3*time.Minute, "the stray instance to end", func() bool { return !slices.Contains(c.Instances("main"), claim.Status.Instance.ID) })

		assert.Len(c.T, c.Instances("main"), 1, "the instance that took its place")
	})
}

func TestEditsSecondsApartReplaceEachNodeOnce(t *testing.T) {
	run(t, func(c *sim.Cluster) {
		start(c, sim.Pool("main"), 2)
		image := c.NewImage()
		c.UseImage("main", image)
		c.Advance(10 * time.Second)
		sim.Edit(c, "main", func(pool *v1.NodePool) {
			pool.Spec.Template.Spec.Taints = []v1.Taint{{Key: "example.com/new", Effect: corev1.TaintEffectPreferNoSchedule}}
		})

		c.Await(time.Hour, "the rollout", c.InPhase("main", v1.PhaseComplete))

		assert.Equal(c.T, c.InstancesOf(image), c.Instances("main"))
		assert.Equal(c.T, 2, c.AWS.Launched())
	})
}

func TestBadImageReachesOneNodeWhilePodsArrive(t *testing.T) {
	for name, tc := range map[string]struct {
		fault  sim.ImageFault
		reason string
		lost   int
	}{
		"never joins":  {sim.NeverJoins, v1.FailureNodesDidNotJoin, 0},
		"crashes pods": {sim.CrashesPods, v1.FailureWorkloadsUnhealthy, 0},
		"fails later":  {sim.FailsAfter(2 * time.Minute), v1.FailureNodesUnhealthy, 0},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				pool := sim.Pool("main")
				// Consolidation would remove old nodes for reasons of its own.
				pool.Spec.Disruption.ConsolidateAfter = v1.Never
				c.Create(sim.Class("main"), pool, sim.Deployment("web", 20, wholeNode), sim.MinAvailable("web", "18"), sim.Deployment("arrivals", 0, wholeNode))
				c.Settle()
				c.Advance(10 * time.Minute)
				old := c.Instances("main")
				lost := func() int {
					return len(slices.DeleteFunc(slices.Clone(old), func(id string) bool { return slices.Contains(c.Instances("main"), id) }))
				}
				ready := c.TrackReady("web")
				image := c.NewImage(tc.fault)
				c.UseImage("main", image)
				for replicas := range int32(6) {
					c.Advance(time.Minute)
					c.Scale("arrivals", replicas+1)
				}
				c.Await(time.Hour, "the rollback", c.InPhase("main", v1.PhaseRolledBack))
				c.Scale("arrivals", 7)
				c.Await(time.Hour, "every pod to be Ready", c.AllReady)

				assert.LessOrEqual(c.T, lost(), tc.lost, "old nodes lost")
				assert.GreaterOrEqual(c.T, ready.Min, 18, "the fewest Ready pods")
				assert.Empty(c.T, c.InstancesOf(image))
				bad := slices.DeleteFunc(c.AWS.AllInstances(), func(i awssim.Instance) bool { return !image.Runs(&i) })
				assert.Len(c.T, bad, 1, "scale-ups use the stable image, and the bad one is not tried again")
				require.NotNil(c.T, c.Stalled("main"))
				assert.Equal(c.T, tc.reason, c.Stalled("main").Reason)

				c.UseImage("main", sim.FirstRelease)
				c.Await(time.Hour, "the revert", c.InPhase("main", v1.PhaseComplete))
				assert.LessOrEqual(c.T, lost(), tc.lost, "reverting the edit replaces nothing")
			})
		})
	}
}
