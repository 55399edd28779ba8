package rollouts_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// goesDown turns nodes NotReady after they have taken over their pods, and before they have baked.
func goesDown() sim.ImageFault { return sim.FailsAfter(2 * time.Minute) }

func TestBadImageIsRolledBackAndStaysSo(t *testing.T) {
	for name, tc := range map[string]struct {
		fault  sim.ImageFault
		reason string
		// lost counts the old nodes that one try costs.
		lost int
	}{
		"never joins":                          {sim.NeverJoins, v1.FailureNodesDidNotJoin, 0},
		"crashes pods":                         {sim.CrashesPods, v1.FailureWorkloadsUnhealthy, 0},
		"goes down":                            {goesDown(), v1.FailureNodesUnhealthy, 0},
		"goes down once its old node has gone": {sim.FailsAfter(7 * time.Minute), v1.FailureNodesUnhealthy, 1},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, 20, v1.Rollout{}, func(f *fleet) {
				launched := f.AWS.Launched()
				requireRolledBack := func(tries int) {
					f.T.Helper()
					f.requirePhase(v1.PhaseRolledBack)
					assert.Equal(f.T, tc.reason, f.status().Failure.Reason)
					assert.Equal(f.T, images{first: 20}, f.images())
					assert.Equal(f.T, 20, f.Ready("web"))
					assert.Equal(f.T, tries*tc.lost, f.endedImages()[first], "old nodes lost")
					assert.Equal(f.T, tries*(1+tc.lost), f.AWS.Launched()-launched, "a try launches one canary, and a node for each that it lost")
					assert.Equal(f.T, f.status().StableRevision, f.launchRevisions()[0])
					assert.Len(f.T, f.Pool("main").Status.History, tries)
				}
				f.change(tc.fault)
				f.Advance(time.Hour)
				f.AWS.AddSubnet(awssim.Subnet{Zone: "us-east-1a", Free: 100, Tags: map[string]string{awssim.DiscoveryTag: awssim.ClusterName}})
				f.Advance(time.Hour)
				requireRolledBack(1)

				f.Retry("main")
				f.Advance(time.Hour)
				requireRolledBack(2)

				good := f.change()
				f.Await(longEnough, "the correction", f.InPhase("main", v1.PhaseComplete))
				assert.Equal(f.T, images{good: 20}, f.images())
			})
		})
	}
}

func TestLateFailureCordonsEveryNewNodeAndUnlistsTheImage(t *testing.T) {
	run(t, 8, v1.Rollout{}, func(f *fleet) {
		image := f.change()
		f.awaitBake(3)
		require.Equal(f.T, 4, f.images()[image])
		require.Equal(f.T, []sim.Image{first, image}, f.bakedImages())
		f.pauseDisruption(true)
		down := f.oldestOn(image)
		f.setReady(down, corev1.ConditionFalse)
		f.Advance(4 * time.Minute)
		f.requirePhase(v1.PhaseRollingBack)
		for _, node := range f.Nodes("main") {
			assert.Equal(f.T, image.Runs(&f.Machine(node.Name).Instance), node.Spec.Unschedulable, node.Name)
		}
		assert.Len(f.T, f.status().RejectedNodes, 4)
		assert.Equal(f.T, []sim.Image{first}, f.bakedImages())

		f.change()
		f.Advance(time.Second)
		assert.Len(f.T, f.status().RejectedNodes, 4, "a newer change does not pardon them")
		f.setReady(down, corev1.ConditionTrue)
		f.use(image)
		f.Advance(10 * time.Second)
		assert.False(f.T, f.cordoned(down), "another try of their revision does")
	})
}

func TestFailureThatCannotBeRolledBackPauses(t *testing.T) {
	run(t, 3, v1.Rollout{OnFailure: v1.OnFailurePause}, func(f *fleet) {
		bad := f.change(goesDown())
		f.Await(time.Hour, "the failure", f.InPhase("main", v1.PhaseFailed))
		f.Advance(time.Minute)
		assert.False(f.T, f.cordoned(f.oldestOn(bad)))
		f.Advance(time.Hour)
		f.requirePhase(v1.PhaseFailed)
		assert.Contains(f.T, f.status().NextStep, "onFailure is Pause")

		f.Undo("main")
		f.Advance(time.Hour)
		assert.Equal(f.T, images{first: 3}, f.images())
		assert.Equal(f.T, 3, f.Ready("web"))
	})
}

func TestFailureWithoutAStableImagePauses(t *testing.T) {
	run(t, 3, v1.Rollout{}, func(f *fleet) {
		stable := f.change()
		f.Await(time.Hour, "the rollout to finish", f.InPhase("main", v1.PhaseComplete))
		bad := f.change()
		f.awaitBake(1)
		f.AWS.DeleteImage(string(stable))
		f.Break(sim.Crashes, sim.OnImage(bad))
		f.Advance(time.Hour)
		f.requirePhase(v1.PhaseFailed)
		assert.Contains(f.T, f.status().NextStep, "can no longer launch")
		assert.False(f.T, f.cordoned(f.oldestOn(bad)))

		good := f.change()
		f.Advance(longEnough)
		assert.Equal(f.T, images{good: 3}, f.images())
		assert.Equal(f.T, 3, f.Ready("web"))
	})
}

func TestUndoOfAFinishedRollout(t *testing.T) {
	run(t, 3, v1.Rollout{BakeTime: "1h"}, func(f *fleet) {
		require.Error(f.T, rollout.CheckUndo(new(f.status())))
		image := f.change()
		f.Await(day, "the rollout to finish", f.InPhase("main", v1.PhaseComplete))
		require.NoError(f.T, rollout.CheckUndo(new(f.status())))

		f.editRollout(func(r *v1.Rollout) { r.RejectedRevision = f.status().TargetRevision })
		// Three nodes go one at a time, in under three minutes each.
		f.Advance(10 * time.Minute)
		assert.Equal(f.T, images{first: 3}, f.images(), "an undo does not bake")
		f.editRollout(func(r *v1.Rollout) { r.RejectedRevision = "" })
		f.Advance(2 * longEnough)
		assert.Equal(f.T, images{image: 3}, f.images())
	})
}

func TestNodeThatOnlyTheFailedTargetCanProvideStays(t *testing.T) {
	run(t, 2, v1.Rollout{}, func(f *fleet) {
		bad := f.NewImage()
		f.Break(sim.Crashes, sim.App("web"), sim.OnImage(bad))
		sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) { pool.Spec.Template.Metadata.Labels = map[string]v1.LabelValue{"tier": "gold"} })
		f.UseImage("main", bad)
		f.Advance(time.Hour)
		f.requirePhase(v1.PhaseRolledBack)

		f.Create(sim.Deployment("gold", 1, wholeNode, sim.Selecting("tier", "gold")))
		f.Await(time.Hour, "the pod to run", f.AllReady)
		needed := f.oldestOn(bad)
		f.Advance(time.Hour)
		f.requirePhase(v1.PhaseRolledBack)
		require.False(f.T, f.Machine(needed).Ended)
		assert.Equal(f.T, "gold", sim.Get[*corev1.Node](f.Cluster, needed).Labels["tier"])
		assert.Equal(f.T, 1, f.Ready("gold"))
	})
}

func TestGatedLabelEditRollsBackInPlace(t *testing.T) {
	run(t, 4, v1.Rollout{}, func(f *fleet) {
		old := f.Instances("main")
		f.Break(sim.Crashes, sim.App("agent"))
		f.Create(sim.DaemonSet("agent", sliver, sim.Selecting("agent", "on")))
		labelled := func() int {
			return len(slices.DeleteFunc(f.Nodes("main"), func(n *corev1.Node) bool { return n.Labels["agent"] != "on" }))
		}
		seen := f.Track(labelled)
		sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) { pool.Spec.Template.Metadata.Labels = map[string]v1.LabelValue{"agent": "on"} })
		f.Advance(time.Hour)
		f.requirePhase(v1.PhaseRolledBack)
		assert.Equal(f.T, 1, seen.Max)
		assert.Zero(f.T, labelled())
		assert.Equal(f.T, old, f.Instances("main"))
		assert.NotEmpty(f.T, f.Events(string(v1.RolloutFailed)))
		assert.Empty(f.T, f.Events(string(v1.RolloutFinished)))
	})
}

func TestRollbackUsesTheOldNodeWhoseCandidateTaintComesOffLate(t *testing.T) {
	// The seeds vary the order in which the reconcilers learn of the undo.
	for seed := range uint64(8) {
		sim.Run(t, seed, func(c *sim.Cluster) {
			f := newFleet(c, 0, v1.Rollout{})
			f.Create(sim.Deployment("small", 2, sliver, sim.InPool("main")))
			f.rest()
			old, launched := f.Nodes("main")[0].Name, f.AWS.Launched()
			var tainted, refused atomic.Bool
			f.Conflicts = func(obj client.Object) bool {
				node, ok := obj.(*corev1.Node)
				if !ok || node.Name != old {
					return false
				}
				if cluster.HasTaint(node, v1.TaintCandidate) {
					tainted.Store(true)
					return false
				}
				return tainted.Load() && refused.CompareAndSwap(false, true)
			}

			f.change()
			f.Await(time.Hour, "a pod to serve on the canary", func() bool {
				return slices.ContainsFunc(f.Pods("small"), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != old && f.Serving(pod) })
			})
			f.Undo("main")
			f.Advance(time.Hour)

			f.requirePhase(v1.PhaseRolledBack)
			assert.True(f.T, refused.Load(), "the taint's removal met no conflict")
			assert.True(f.T, f.AllReady())
			assert.Equal(f.T, 1, f.AWS.Launched()-launched, "only the canary is launched")
		})
	}
}
