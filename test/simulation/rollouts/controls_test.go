package rollouts_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// addReport adds a CronJob that succeeds on the first image, and next runs once the pool's only old node has been replaced.
func (f *fleet) addReport() {
	f.Create(sim.CronJob("report", 10, "100m", 30*time.Second))
	f.Advance(2*time.Hour + time.Minute - f.Elapsed()%(10*time.Minute))
}

func (f *fleet) limitTo(nodes int64) {
	sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) {
		pool.Spec.Limits = corev1.ResourceList{v1.ResourceNodes: *resource.NewQuantity(nodes, resource.DecimalSI)}
	})
}

func (f *fleet) closed() bool { return len(f.status().ClosedNodes) > 0 }

// lastRunSucceeded looks at the newest pod of the report that has ended.
func (f *fleet) lastRunSucceeded() bool {
	var last *corev1.Pod
	for _, pod := range sim.List[*corev1.Pod](f.Cluster) {
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if ended && (last == nil || last.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			last = pod
		}
	}
	return last != nil && last.Status.Phase == corev1.PodSucceeded
}

func TestAJobThatFailsOnlyOnNewNodesIsTriedOnAnOldOne(t *testing.T) {
	for name, atLimit := range map[string]bool{"with room for a control": false, "at the pool's limit": true} {
		t.Run(name, func(t *testing.T) {
			run(t, 1, v1.Rollout{}, func(f *fleet) {
				f.addReport()
				if atLimit {
					f.limitTo(1)
				}
				ready := f.TrackReady("web")
				bad := f.change()
				f.Break(sim.Crashes, sim.App("report"), sim.OnImage(bad))
				f.Await(time.Hour, "the new node to be closed", f.closed)
				f.Await(5*time.Minute, "the verdict", func() bool { return f.status().Failure != nil })
				f.Advance(time.Hour)
				f.requirePhase(v1.PhaseRolledBack)
				assert.Equal(f.T, images{first: 1}, f.images())
				assert.True(f.T, f.lastRunSucceeded())
				assert.Equal(f.T, 1, ready.Min)
			})
		})
	}
}

func TestAJobsOwnOutageHoldsTheRolloutAndKeepsNoPodWaiting(t *testing.T) {
	run(t, 1, v1.Rollout{}, func(f *fleet) {
		f.addReport()
		good := f.change()
		mend := f.Break(sim.Crashes, sim.App("report"))
		f.Await(time.Hour, "the new node to be closed", f.closed)
		f.Create(sim.Deployment("api", 1, sliver))
		f.Await(2*time.Minute, "a new pod to run meanwhile", func() bool { return f.Ready("api") == 1 })

		f.Advance(40 * time.Minute)
		require.Nil(f.T, f.status().Failure)
		assert.True(f.T, f.status().Inconclusive)

		mend()
		f.Advance(longEnough)
		f.requirePhase(v1.PhaseComplete)
		assert.Equal(f.T, images{good: 1}, f.images())
		assert.Empty(f.T, f.Nodes("main")[0].Spec.Taints)
		assert.True(f.T, f.lastRunSucceeded())
	})
}

func TestNewPodsThatFailAnywhereFailNoRollout(t *testing.T) {
	run(t, 4, v1.Rollout{}, func(f *fleet) {
		f.Create(sim.Deployment("api", 2, sliver, sim.OnePerNode))
		f.rest()
		good := f.change()
		f.awaitBake(1)
		mend := f.Break(sim.Crashes, sim.App("api"), sim.CreatedFromNow())
		f.Scale("api", 4)
		f.Advance(25 * time.Minute)
		require.Nil(f.T, f.status().Failure)

		mend()
		f.Advance(longEnough)
		f.requirePhase(v1.PhaseComplete)
		assert.Equal(f.T, images{good: 4}, f.images())
		assert.Equal(f.T, 4, f.Ready("api"))
	})
}

func TestAJobThatStopsWorkingOnACanaryCostsNoOldNode(t *testing.T) {
	run(t, 2, v1.Rollout{}, func(f *fleet) {
		f.Scale("web", 0)
		report := sim.CronJob("report", 1, "100m", 20*time.Second)
		f.Create(sim.Deployment("api", 2, sliver), report)
		f.Await(time.Hour, "one node", func() bool { return len(f.Claims("main")) == 1 })
		f.rest()
		old := f.Instances("main")
		bad := f.change()
		f.Await(time.Hour, "the canary", func() bool { return len(f.Nodes("main")) == 2 })
		f.Advance(150 * time.Second)
		f.Break(sim.Crashes, sim.App("report"), sim.OnImage(bad))
		f.Await(15*time.Minute, "the verdict", func() bool { return f.status().Failure != nil })
		f.Advance(time.Hour)
		f.requirePhase(v1.PhaseRolledBack)
		assert.Equal(f.T, old, f.Instances("main"))
		assert.True(f.T, f.lastRunSucceeded())
	})
}

func TestAHeldRolloutFinishesNoDrain(t *testing.T) {
	run(t, 1, v1.Rollout{}, func(f *fleet) {
		f.Create(sim.Deployment("api", 2, sliver, sim.InPool("main")))
		f.rest()
		old := f.Instances("main")
		good := f.change()
		f.Await(time.Hour, "a pod to move", func() bool { return f.Ready("api") == 1 })
		f.Await(time.Minute, "it to be Ready", func() bool { return f.Ready("api") == 2 })
		sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) {
			pool.Spec.Rollout.Gates.Checks = []v1.Check{{Name: "unreadable", HTTP: &v1.Endpoint{SecretName: "missing"}}}
		})
		f.Advance(45 * time.Minute)
		assert.Subset(f.T, f.Instances("main"), old)
		require.NotNil(f.T, f.Stalled("main"))
		assert.Contains(f.T, f.Stalled("main").Message, "unreadable")

		f.editRollout(func(r *v1.Rollout) { r.Gates.Checks = nil })
		f.Advance(longEnough)
		assert.Equal(f.T, images{good: 1}, f.images())
	})
}
