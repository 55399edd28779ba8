package rollouts_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestAPodThatNeverTurnsReadyHoldsTheWaveAndThenFailsIt(t *testing.T) {
	run(t, 8, v1.Rollout{Gates: v1.Gates{PodReadyTimeout: "20m"}}, func(f *fleet) {
		image := f.change()
		f.Break(sim.NeverReady, sim.OnImage(image))
		f.Await(time.Hour, "a pod to be moved", func() bool { return f.Ready("web") < 8 })

		f.Advance(19 * time.Minute)
		assert.Nil(f.T, f.status().Failure)
		assert.Equal(f.T, 1, f.images()[image], "no second wave starts")

		f.Advance(5 * time.Minute)
		require.NotNil(f.T, f.status().Failure)
		assert.Equal(f.T, v1.FailureWorkloadsUnhealthy, f.status().Failure.Reason)
		f.Advance(time.Hour)
		assert.Equal(f.T, images{first: 8}, f.images())
		assert.Equal(f.T, images{image: 1}, f.endedImages())
	})
}

func TestMaxUnhealthyNodesDecidesWhetherOneBadNodeFailsARollout(t *testing.T) {
	for allowed, fails := range map[string]bool{"0": true, "1": false} {
		t.Run(allowed+" allowed", func(t *testing.T) {
			run(t, 8, v1.Rollout{Gates: v1.Gates{MaxUnhealthyNodes: sim.Share(allowed)}}, func(f *fleet) {
				image := f.change()
				f.awaitBake(3)
				f.setReady(f.oldestOn(image), corev1.ConditionFalse)
				f.Advance(time.Hour)
				assert.Equal(f.T, fails, f.status().Failure != nil, "%+v", f.status().Failure)
			})
		})
	}
}

func TestOneBadNodeAmongManyIsTolerated(t *testing.T) {
	run(t, 20, v1.Rollout{}, func(f *fleet) {
		image := f.change()
		f.awaitBake(5)
		require.Equal(f.T, 16, f.images()[image])
		f.setReady(f.oldestOn(image), corev1.ConditionFalse)
		f.Advance(time.Hour)
		f.requirePhase(v1.PhaseComplete)
	})
}

func TestSingleReplicaIsJudgedByHowItWas(t *testing.T) {
	run(t, 1, v1.Rollout{}, func(f *fleet) {
		ready := f.TrackReady("web")
		f.change(sim.CrashesPods)
		f.Advance(time.Hour)
		f.requirePhase(v1.PhaseRolledBack)
		assert.Equal(f.T, images{first: 1}, f.images())
		assert.Equal(f.T, 1, ready.Min)
	})
}

func TestWhatFailsNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		before func(*fleet)
		// during runs while the first wave bakes.
		during func(f *fleet, canary string)
	}{
		"an app that was already crashing": {before: func(f *fleet) {
			f.Break(sim.Crashes, sim.App("broken"))
			f.Create(sim.Deployment("broken", 1, sliver))
			f.Advance(10 * time.Minute)
		}},
		"a new app that crashes": {during: func(f *fleet, canary string) {
			f.Break(sim.Crashes, sim.App("broken"))
			f.Create(sim.Deployment("broken", 1, sliver, sim.Selecting(corev1.LabelHostname, canary)))
		}},
		"a spot reclaim of the canary": {during: (*fleet).Reclaim},
		"a short outage of the canary": {during: func(f *fleet, canary string) {
			f.setReady(canary, corev1.ConditionFalse)
			f.Advance(time.Minute)
			f.setReady(canary, corev1.ConditionTrue)
		}},
		"lack of capacity": {before: func(f *fleet) { f.After(30*time.Minute, f.AWS.SellOut(awssim.Shortage{})) }},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, 4, v1.Rollout{}, func(f *fleet) {
				if tc.before != nil {
					tc.before(f)
				}
				image := f.change()
				f.awaitBake(1)
				if tc.during != nil {
					tc.during(f, f.oldestOn(image))
				}
				f.Advance(longEnough)
				f.requirePhase(v1.PhaseComplete)
				assert.Equal(f.T, images{image: 4}, f.images())
			})
		})
	}
}

func TestOutageHoldsTheRollout(t *testing.T) {
	run(t, 4, v1.Rollout{}, func(f *fleet) {
		image := f.change()
		f.awaitBake(1)
		// Nothing launches during the outage either.
		restock := f.AWS.SellOut(awssim.Shortage{})
		for _, node := range f.Nodes("main") {
			f.setReady(node.Name, corev1.ConditionFalse)
		}
		f.Advance(8 * time.Minute)
		f.requirePhase(v1.PhaseBaking)
		assert.Contains(f.T, f.status().NextStep, "together with most old nodes")

		// Kubernetes evicts the pods, and repair's brake keeps the nodes.
		instances := f.Instances("main")
		f.Advance(time.Hour)
		assert.Equal(f.T, instances, f.Instances("main"))

		// A person deletes them, oldest first, so that no old one is left to show the outage.
		for _, id := range instances {
			for _, claim := range f.Claims("main") {
				if claim.Status.Instance != nil && claim.Status.Instance.ID == id {
					f.Delete(claim)
				}
			}
			f.Advance(15 * time.Minute)
		}
		require.Nil(f.T, f.status().Failure)
		assert.Zero(f.T, f.status().BakedWaves)

		restock()
		f.Advance(longEnough)
		f.requirePhase(v1.PhaseComplete)
		assert.Equal(f.T, images{image: 4}, f.images())
	})
}

func TestRefusedLaunchesFailTheTarget(t *testing.T) {
	run(t, 2, v1.Rollout{}, func(f *fleet) {
		f.AWS.Inject(awssim.Fault{Kind: awssim.Rejected, Action: "ec2:CreateFleet", Code: "InvalidKeyPair.NotFound"})
		before := f.AWS.CallCounts()["ec2:CreateFleet"]
		f.change()
		f.Await(time.Hour, "the rollback", f.InPhase("main", v1.PhaseRolledBack))
		assert.Equal(f.T, 3, f.AWS.CallCounts()["ec2:CreateFleet"]-before, "refusals that it takes")
		assert.Contains(f.T, f.status().Failure.Message, "InvalidKeyPair.NotFound")
		assert.Empty(f.T, f.ended)
	})
}

func TestEmptyPoolGatesItsFirstLaunches(t *testing.T) {
	for name, tc := range map[string]struct {
		faults []sim.ImageFault
		want   v1.RolloutPhase
	}{
		"a good image":              {nil, v1.PhaseComplete},
		"an image that never joins": {[]sim.ImageFault{sim.NeverJoins}, v1.PhaseRolledBack},
		"an image that goes down":   {[]sim.ImageFault{goesDown()}, v1.PhaseRolledBack},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, 1, v1.Rollout{}, func(f *fleet) {
				f.Scale("web", 0)
				f.Await(time.Hour, "the pool to empty", func() bool { return len(f.Claims("main")) == 0 })
				image := f.change(tc.faults...)
				f.Advance(time.Hour)
				f.requirePhase(v1.PhaseUntried)
				require.Equal(f.T, []string{f.status().TargetRevision}, f.launchRevisions())

				f.scaleUp()
				f.Advance(10 * time.Second)
				assert.Equal(f.T, images{image: 1}, f.images())
				assert.Equal(f.T, f.status().StableRevision, f.launchRevisions()[0])
				f.Advance(time.Hour)
				f.requirePhase(tc.want)
				assert.Equal(f.T, 1, f.Ready("web"))
			})
		})
	}
}

func TestTwentyPoolsLoseOneCanary(t *testing.T) {
	// A canary starts, fails and is gone in about five minutes.
	const oneTry = 10 * time.Minute
	run(t, 2, v1.Rollout{}, func(f *fleet) {
		for i := range 19 {
			f.addPool(fmt.Sprint("other-", i), 1)
		}
		f.rest()
		bad := f.change(sim.CrashesPods)
		f.Advance(oneTry)
		assert.Equal(f.T, images{bad: 1}, f.endedImages())
		var tried []string
		for _, pool := range sim.List[*v1.NodePool](f.Cluster) {
			require.NotNil(f.T, pool.Status.Rollout.Failure, pool.Name)
			if pool.Status.Rollout.Failure.Reason != v1.FailureSharedVerdict {
				tried = append(tried, pool.Name)
			}
		}
		require.Len(f.T, tried, 1)

		f.Retry(tried[0])
		f.Advance(oneTry)
		assert.Equal(f.T, images{bad: 2}, f.endedImages())
		assert.Equal(f.T, images{first: 21}, f.images())
	})
}

func TestPoolThatCannotMoveKeepsNoOtherWaiting(t *testing.T) {
	run(t, 1, v1.Rollout{}, func(f *fleet) {
		f.addPool("other", 2)
		f.rest()
		f.pin(f.Nodes("main")[0].Name)
		image := f.change()
		f.Advance(time.Hour)
		assert.Equal(f.T, v1.PhaseComplete, f.Pool("other").Status.Rollout.Phase)
		assert.Equal(f.T, images{first: 1, image: 2}, f.images())
	})
}
