package rollouts_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestDurationSpreadsTheWavesOverADay(t *testing.T) {
	// The simulation fires a timer up to two minutes late while nothing changes, and each wave is timed from the last.
	const late = 2 * time.Minute
	waves := []int{1, 2, 4, 8, 16, 20}
	if *measure {
		waves = []int{1, 2, 4, 8, 16, 32, 64, 100}
	}
	nodes, slot := slices.Max(waves), day/time.Duration(len(waves))
	run(t, int32(nodes), v1.Rollout{Factor: 2, Duration: "24h", StartDelay: "0s"}, func(f *fleet) {
		image := f.change()
		start := time.Now().Truncate(time.Second)
		due := start
		for i, released := range waves {
			f.Advance(time.Until(due.Add(slot - time.Second)))
			s := f.status()
			require.Len(f.T, f.ended, released)
			require.EqualValues(f.T, i+1, s.Wave)
			require.WithinRange(f.T, s.WaveStartedAt.Time, due, due.Add(late))
			require.WithinRange(f.T, s.EstimatedEnd.Time, start.Add(day), start.Add(day+time.Duration(i+1)*late))
			f.requirePhase(v1.PhaseBaking)
			due = s.WaveStartedAt.Add(slot)
		}
		f.Advance(time.Until(due.Add(late)))
		f.requirePhase(v1.PhaseComplete)
		assert.Equal(f.T, images{image: nodes}, f.images())
		assert.Equal(f.T, f.status().TargetRevision, f.status().StableRevision)
		require.Equal(f.T, []sim.Image{first, image}, f.bakedImages())
		assert.WithinRange(f.T, f.Pool("main").Status.BakedImages[1].BakedAt.Time, start.Add(slot), start.Add(slot+late))
	})
}

func TestScaleUpsUseTheStableRevisionUntilTheFirstWaveHasBaked(t *testing.T) {
	run(t, 4, v1.Rollout{}, func(f *fleet) {
		stable := f.status().StableRevision
		image := f.change()
		f.awaitBake(1)
		target := f.status().TargetRevision
		assert.Equal(f.T, []string{stable, target}, f.launchRevisions())
		assert.Equal(f.T, []string{f.on(image)[0].Name}, f.status().Canaries)

		f.scaleUp()
		f.Await(defaultBake, "the new pod to run", f.AllReady)
		assert.Equal(f.T, images{first: 4, image: 1}, f.images())

		f.awaitBake(2)
		assert.Equal(f.T, []string{target}, f.launchRevisions())
		assert.Empty(f.T, f.status().Canaries)
		f.Advance(time.Hour)
		assert.Equal(f.T, images{image: 5}, f.images())
	})
}

func TestFirstWaveHasAWorkingCanaryForEachImage(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		f := newFleet(c, 0, v1.Rollout{})
		sim.Edit(c, "main", func(pool *v1.NodePool) {
			sim.Require(pool, corev1.LabelInstanceTypeStable, "m5.large", "m6g.large")
			pool.Spec.Disruption.ConsolidateAfter = v1.Never
		})
		// The oldest node, which would otherwise go first, ends up without work.
		for _, app := range []struct {
			name, arch string
			replicas   int32
		}{{"gone", "amd64", 1}, {"intel", "amd64", 2}, {"graviton", "arm64", 2}} {
			c.Create(sim.Deployment(app.name, app.replicas, wholeNode, sim.Selecting(corev1.LabelArchStable, app.arch)))
			f.rest()
		}
		idle := c.Pods("gone")[0].Spec.NodeName
		c.Scale("gone", 0)
		f.rest()

		release := c.NewRelease()
		f.use(release)
		f.awaitBake(1)
		assert.Equal(c.T, images{first: 3, release: 2}, f.images())
		assert.False(c.T, c.Machine(idle).Ended, "the idle node was spent as a canary")
		for _, app := range []string{"intel", "graviton"} {
			onCanary := func(pod *corev1.Pod) bool {
				return c.Serving(pod) && release.Runs(&c.Machine(pod.Spec.NodeName).Instance)
			}
			assert.True(c.T, slices.ContainsFunc(c.Pods(app), onCanary), "no pod of %s runs on a canary", app)
		}
	})
}

func TestBakeStartsOnceDisplacedPodsAreReady(t *testing.T) {
	run(t, 3, v1.Rollout{StartDelay: "0s", Gates: v1.Gates{PodReadyTimeout: "2h"}}, func(f *fleet) {
		mend := f.Break(sim.NeverReady, sim.CreatedFromNow())
		f.change()
		f.Advance(time.Hour)
		f.requirePhase(v1.PhaseProgressing)
		assert.Nil(f.T, f.status().BakeStartedAt)
		assert.Contains(f.T, f.status().NextStep, "default/web")

		// A pod that the wave did not displace is not waited for.
		f.Create(sim.Deployment("too-large", 1, "100"))
		mend()
		f.Await(2*time.Minute, "the bake", f.InPhase("main", v1.PhaseBaking))
	})
}

func TestBlockedNodesStarveNoOthers(t *testing.T) {
	run(t, 6, v1.Rollout{}, func(f *fleet) {
		old := f.on(first)
		unpins := []func(){f.pin(old[0].Status.NodeName), f.pin(old[1].Status.NodeName)}
		protected := old[2].Status.NodeName
		sim.Edit(f.Cluster, protected, func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, v1.AnnotationDoNotDisrupt, "true") })
		image := f.change()
		f.Advance(longEnough)
		assert.Equal(f.T, images{first: 3, image: 3}, f.images())
		f.requirePhase(v1.PhaseProgressing)
		assert.Contains(f.T, f.status().NextStep, "default/pinned-")

		for _, unpin := range unpins {
			unpin()
		}
		sim.Edit(f.Cluster, protected, func(n *corev1.Node) { delete(n.Annotations, v1.AnnotationDoNotDisrupt) })
		f.Advance(longEnough)
		f.requirePhase(v1.PhaseComplete)
	})
}

func TestOneBlockedNodeDoesNotKeepTheTargetFromBecomingStable(t *testing.T) {
	run(t, 7, v1.Rollout{}, func(f *fleet) {
		f.pin(f.oldestOn(first))
		good := f.change()
		f.Advance(longEnough)
		f.change(sim.CrashesPods)
		f.Advance(longEnough)
		assert.Equal(f.T, images{first: 1, good: 6}, f.images())
	})
}

func TestOneZoneAtATime(t *testing.T) {
	zones := []string{"us-east-1a", "us-east-1b", "us-east-1c"}
	run(t, 0, v1.Rollout{OneZoneAtATime: true}, func(f *fleet) {
		for _, zone := range zones {
			f.Create(sim.Deployment(zone, 3, wholeNode, sim.Selecting(corev1.LabelTopologyZone, zone)))
		}
		f.rest()
		f.change()
		f.awaitBake(1)
		assert.Equal(f.T, []int32{1, 2, 3, 6, 9}, f.status().Waves)
		f.Advance(time.Hour)
		var order []string
		for _, m := range f.ended {
			order = append(order, m.Instance.Zone)
		}
		assert.Equal(f.T, zones, slices.Compact(order))
		f.requirePhase(v1.PhaseComplete)
	})
}

func TestImmediateReleasesAllAndJudgesNothing(t *testing.T) {
	run(t, 5, v1.Rollout{Strategy: v1.StrategyImmediate}, func(f *fleet) {
		released := f.Track(func() int { return len(f.status().ReleasedNodes) })
		image := f.change()
		f.Await(time.Hour, "the first node to be replaced", func() bool { return len(f.ended) > 0 })
		// This would fail a gated rollout.
		f.setReady(f.oldestOn(image), corev1.ConditionFalse)
		f.Until(longEnough, f.InPhase("main", v1.PhaseBaking, v1.PhaseRollingBack))
		assert.Equal(f.T, 5, released.Max)
		f.requirePhase(v1.PhaseComplete)
		assert.Equal(f.T, images{image: 5}, f.images())
	})
}

func TestImmediateStillTakesAFailedMoveBack(t *testing.T) {
	run(t, 5, v1.Rollout{Strategy: v1.StrategyImmediate}, func(f *fleet) {
		ready := f.TrackReady("web")
		f.change(sim.CrashesPods)
		f.Advance(longEnough)
		assert.Zero(f.T, f.endedImages()[first], "old nodes lost")
		assert.Equal(f.T, 4, ready.Min)
		assert.Equal(f.T, 5, f.Ready("web"))
		assert.NotNil(f.T, f.Stalled("main"))
	})
}

func TestApproval(t *testing.T) {
	for name, spec := range map[string]v1.Rollout{
		"Manual":                          {Strategy: v1.StrategyManual},
		"maxReplacedNodes":                {MaxReplacedNodes: sim.Share("3")},
		"maxReplacedNodes with Immediate": {MaxReplacedNodes: sim.Share("75%"), Strategy: v1.StrategyImmediate},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, 4, spec, func(f *fleet) {
				f.Promote("main")
				f.Advance(time.Minute)
				f.change()
				f.Advance(time.Hour)
				f.requirePhase(v1.PhaseAwaitingApproval)
				assert.Equal(f.T, images{first: 4}, f.images(), "an earlier promotion approves nothing")

				f.Promote("main")
				f.Advance(time.Hour)
				f.requirePhase(v1.PhaseComplete)
				f.restart()
				f.Advance(time.Hour)
				f.requirePhase(v1.PhaseAwaitingApproval)
			})
		})
	}
}

func TestPauseAndPromote(t *testing.T) {
	run(t, 8, v1.Rollout{PauseAfterWave: 2, BakeTime: "1h"}, func(f *fleet) {
		f.change()
		f.awaitBake(1)
		f.Promote("main")
		f.Advance(30 * time.Minute)
		assert.Len(f.T, f.ended, 2, "a promotion ends one bake")
		f.requirePhase(v1.PhaseBaking)
		f.Advance(longEnough)
		f.requirePhase(v1.PhaseAwaitingApproval)

		f.editRollout(func(r *v1.Rollout) {
			r.Paused = true
			r.PromotedRevision = f.status().TargetRevision
		})
		f.Advance(longEnough)
		f.requirePhase(v1.PhasePaused)
		assert.Len(f.T, f.ended, 2)
		f.editRollout(func(r *v1.Rollout) { r.Paused = false })
		f.Await(day, "the rollout to finish", f.InPhase("main", v1.PhaseComplete))
	})
}

func TestNewerChangeSupersedesAndATagDoesNot(t *testing.T) {
	run(t, 8, v1.Rollout{}, func(f *fleet) {
		f.change()
		f.awaitBake(2)
		sim.Edit(f.Cluster, "main", func(class *v1.EC2NodeClass) { class.Spec.Tags = map[string]string{"team": "a"} })
		f.Advance(time.Minute)
		assert.EqualValues(f.T, 2, f.status().Wave)
		assert.Empty(f.T, f.Pool("main").Status.History)

		newer := f.change()
		f.awaitBake(1)
		assert.Equal(f.T, v1.OutcomeSuperseded, f.Pool("main").Status.History[0].Outcome)
		f.Advance(time.Hour)
		assert.Equal(f.T, images{newer: 8}, f.images())
	})
}

func TestRevertingAnEditClearsItsReleasedNodes(t *testing.T) {
	run(t, 2, v1.Rollout{}, func(f *fleet) {
		f.pauseDisruption(true)
		f.change()
		f.Await(time.Hour, "a node to be released", func() bool { return len(f.status().ReleasedNodes) == 1 })
		launched := f.AWS.Launched()
		f.UseImage("main", first)
		f.pauseDisruption(false)
		f.Advance(time.Minute)
		f.requirePhase(v1.PhaseComplete)
		f.Advance(time.Hour)
		assert.Empty(f.T, f.ended)
		assert.Equal(f.T, launched, f.AWS.Launched())
	})
}

func TestIgnoredFieldReachesNewNodesOnly(t *testing.T) {
	run(t, 2, v1.Rollout{Ignore: []v1.DriftField{"image"}}, func(f *fleet) {
		image := f.change()
		f.Advance(time.Hour)
		f.scaleUp()
		f.Advance(time.Hour)
		assert.Equal(f.T, images{first: 2, image: 1}, f.images())
		f.editRollout(func(r *v1.Rollout) { r.Ignore = nil })
		f.Advance(time.Hour)
		assert.Equal(f.T, images{image: 3}, f.images())
	})
}

func TestScheduledRestartReplacesEachNodeOnce(t *testing.T) {
	run(t, 3, v1.Rollout{}, func(f *fleet) {
		old := f.Instances("main")
		f.editRollout(func(r *v1.Rollout) { r.RestartAt = time.Now().Add(time.Hour).UTC().Format(time.RFC3339) })
		f.Advance(time.Hour)
		assert.Equal(f.T, old, f.Instances("main"))
		f.Advance(longEnough)
		assert.Len(f.T, f.ended, 3)
		for _, id := range old {
			assert.NotContains(f.T, f.Instances("main"), id)
		}
		f.requirePhase(v1.PhaseComplete)
	})
}

func TestLostStatusReplacesNothingAndKeepsTheGates(t *testing.T) {
	run(t, 5, v1.Rollout{}, func(f *fleet) {
		f.StopController()
		sim.EditStatus(f.Cluster, "main", func(pool *v1.NodePool) { pool.Status = v1.NodePoolStatus{} })
		bad := f.NewImage(sim.CrashesPods)
		f.UseImage("main", bad)
		f.StartController()
		f.Advance(time.Hour)
		f.requirePhase(v1.PhaseRolledBack)
		assert.Equal(f.T, images{bad: 1}, f.endedImages())
	})
}

func TestHistoryAndRevisionsAreBounded(t *testing.T) {
	const keptRollouts, keptImages = 10, 20
	run(t, 1, v1.Rollout{}, func(f *fleet) {
		for range 25 {
			f.change()
			f.Await(time.Hour, "the rollout to finish", f.InPhase("main", v1.PhaseComplete))
		}
		f.Advance(longEnough)
		assert.Len(f.T, f.Pool("main").Status.History, keptRollouts)
		assert.Len(f.T, f.bakedImages(), keptImages)
		assert.Len(f.T, sim.List[*v1.NodePoolRevision](f.Cluster), keptRollouts)
	})
}
