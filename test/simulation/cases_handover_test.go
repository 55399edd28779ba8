package simulation_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/standin"
)

func TestAMoveToACheaperPoolThatCrashesTheAppIsTriedOnceAndTakenBack(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, sim.Pool("main"), sim.Deployment("web", 4, wholeNode))
		old := c.Instances("main")
		ready := c.TrackReady("web")
		tried := sets.New[types.UID]()
		c.Break(sim.Crashes, sim.App("web"), sim.OnLabel(corev1.LabelArchStable, "arm64"), func(p standin.Placement) bool {
			tried.Insert(p.Pod.UID)
			return true
		})
		c.Create(sim.Class("arm"), sim.Pool("arm", "m6g.large"))
		c.Advance(24 * time.Hour)
		assert.Equal(c.T, 1, tried.Len(), "pods that tried arm64")
		assert.Equal(c.T, 3, ready.Min, "the fewest Ready pods")
		assert.Equal(c.T, 4, c.Ready("web"), "Ready pods at the end")
		assert.Equal(c.T, old, c.Instances(""), "the instances at the end")
		onPool := slices.DeleteFunc(c.Events("MoveTakenBack"), func(e sim.Event) bool { return e.Kind != "NodePool" })
		require.NotEmpty(c.T, onPool, "events that say why")
		assert.Contains(c.T, onPool[0].Message, "web")

		c.Delete(c.Pool("main"))
		c.Advance(time.Hour)
		assert.Equal(c.T, 4, c.Ready("web"), "Ready pods while their pool is being deleted")
		assert.Contains(c.T, c.Claims("main")[0].Status.Blocker.Message, "correct pool arm or the workload")
	})
}

func TestNodesThatExpireTogetherWaitForEachOthersPods(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		start(c, sim.Pool("main"), sim.Deployment("web", 4, wholeNode, sim.ReadyAfter(8*time.Minute)))
		ready := c.TrackReady("web")
		expireAll(c)
		assert.Equal(c.T, 3, ready.Min, "the fewest Ready pods")
		assert.Equal(c.T, 4, c.Ready("web"), "Ready pods at the end")
	})
}

func TestWhatNoBudgetCoversHasTheDefaultBudget(t *testing.T) {
	for name, budget := range map[string]v1.Budget{
		"another reason": {Nodes: "1", Reasons: []v1.DisruptionReason{v1.ReasonUnderutilized}},
		"another hour":   {Nodes: "0", Schedule: "0 3 * * *", Duration: "1h"},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				pool := sim.Pool("main")
				pool.Spec.Disruption.Budgets = []v1.Budget{budget}
				// Four workloads, so that only the node budget can set the pace.
				start(c, pool, sim.StatefulSet("a", 1, wholeNode), sim.StatefulSet("b", 1, wholeNode), sim.StatefulSet("c", 1, wholeNode), sim.StatefulSet("d", 1, wholeNode))
				leaving := c.Track(func() int {
					return len(slices.DeleteFunc(c.Claims("main"), func(claim *v1.NodeClaim) bool {
						return claim.Status.Departure == nil || claim.Status.Departure.Phase == v1.PhaseTerminating
					}))
				})
				expireAll(c)
				assert.Equal(c.T, 1, leaving.Max, "the most nodes that left at once")
			})
		})
	}
}

// voluntaryMoves are the ways in which Tenon comes to move the pods of a pool of m5.xlarge nodes.
func voluntaryMoves() map[string]func(*sim.Cluster) {
	return map[string]func(*sim.Cluster){
		"expiry": func(c *sim.Cluster) {
			sim.Edit(c, "main", func(pool *v1.NodePool) { pool.Spec.Template.Spec.ExpireAfter = "2h" })
		},
		"consolidation": func(c *sim.Cluster) {
			sim.Edit(c, "main", func(pool *v1.NodePool) { sim.Require(pool, corev1.LabelInstanceTypeStable, "m5.xlarge", "c5.xlarge") })
		},
		"rollout": func(c *sim.Cluster) { c.UseImage("main", c.NewImage()) },
	}
}

func TestASingleReplicaIsNeverDownWhileItMoves(t *testing.T) {
	for name, move := range voluntaryMoves() {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				start(c, sim.Pool("main", "m5.xlarge"), sim.Deployment("web", 1, wholeNode, sim.ReadyAfter(time.Minute)))
				old := c.Instances("main")[0]
				ready := c.TrackReady("web")
				move(c)
				c.Advance(longEnough)
				assert.NotContains(c.T, c.Instances("main"), old, "the old instance still runs")
				assert.Equal(c.T, 1, ready.Min, "the fewest Ready pods")
				assert.Len(c.T, c.Pods("web"), 1, "pods at the end")
			})
		})
	}
}

func TestNoInstanceEndsUnderAProtectedPodWhateverItTolerates(t *testing.T) {
	for name, move := range voluntaryMoves() {
		for tolerated, key := range map[string]string{"every taint": "", "the drain's taint": v1.TaintDisrupted} {
			t.Run(name+" of pods that tolerate "+tolerated, func(t *testing.T) {
				sim.Run(t, 1, func(c *sim.Cluster) {
					// The second workload gives the node work that is worth moving.
					start(c, sim.Pool("main", "m5.xlarge"), sim.Deployment("api", 2, "100m"),
						sim.Deployment("web", 2, wholeNode, sim.Tolerating(key)), sim.MaxUnavailable("web", "1"))
					ready := c.TrackReady("web")
					c.Kubelets.OnEnd = append(c.Kubelets.OnEnd, func(m *standin.Machine) {
						for _, pod := range c.Pods("web") {
							assert.False(c.T, pod.Spec.NodeName == m.NodeName && c.Serving(pod), "an instance ended under the Ready pod %s", pod.Name)
						}
					})
					move(c)
					c.Advance(longEnough)
					assert.GreaterOrEqual(c.T, ready.Min, 1, "the fewest Ready pods")
					assert.Equal(c.T, 2, c.Ready("web"), "Ready pods at the end")
				})
			})
		}
	}
}
