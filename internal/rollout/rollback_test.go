package rollout

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/backoff"
	"github.com/tenon-sh/tenon/internal/cluster/clustertest"
)

func onNode(name string) func(runtime.Object) bool {
	return func(obj runtime.Object) bool {
		pod, ok := obj.(*corev1.Pod)
		return ok && pod.Spec.NodeName == name
	}
}

func TestBadImageIsRolledBackAndStaysSo(t *testing.T) {
	for image, tc := range map[string]struct {
		reason   string
		replaced int
	}{
		neverJoins:  {v1.FailureNodesDidNotJoin, 0},
		crashesPods: {v1.FailureWorkloadsUnhealthy, 2},
		goesDown:    {v1.FailureNodesUnhealthy, 2},
	} {
		t.Run(image, func(t *testing.T) {
			w := newWorld(t, 20, v1.Rollout{})
			w.image(image)
			w.run(24 * time.Hour)
			w.class.Status.Resolved.Subnets = []v1.Subnet{{ID: "subnet-that-aws-added"}}
			w.run(24 * time.Hour)
			w.requirePhase(t, v1.PhaseRolledBack)
			assert.Equal(t, tc.reason, w.status().Failure.Reason)
			assert.Equal(t, map[string]int{"ami-1": 20}, w.images())
			assert.Len(t, w.replaced, tc.replaced)
			assert.Equal(t, w.status().StableRevision, w.pool.Status.LaunchRevisions[0])

			w.request(v1.AnnotationRolloutRetry)
			w.run(24 * time.Hour)
			assert.Len(t, w.replaced, 2*tc.replaced)
			assert.Len(t, w.pool.Status.History, 2)

			w.image("ami-2")
			w.run(24 * time.Hour)
			assert.Equal(t, map[string]int{"ami-2": 20}, w.images())
		})
	}
}

func TestLateFailureCordonsEveryNewNodeAndUnlistsTheImage(t *testing.T) {
	w := newWorld(t, 8, v1.Rollout{})
	w.image("ami-2")
	w.run(11 * time.Minute)
	require.Equal(t, 4, w.images()["ami-2"])
	w.frozen = true
	w.setDown(w.on("ami-2"), w.now)
	w.run(time.Hour)
	w.requirePhase(t, v1.PhaseRollingBack)
	for _, m := range w.machines {
		assert.Equal(t, m.Claim.Status.Instance.ImageID == "ami-2", m.Node.Spec.Unschedulable)
	}
	nominations := Nominations(w.snapshot(), w.now)
	require.Len(t, nominations, 4)
	assert.True(t, nominations[0].Urgent)
	assert.Len(t, w.pool.Status.BakedImages, 1)

	w.image("ami-3")
	w.run(time.Second)
	assert.Len(t, w.status().RejectedNodes, 4, "a newer change does not pardon them")
	w.on("ami-2").Node.Status.Conditions[0].Status = corev1.ConditionTrue
	w.image("ami-2")
	w.run(time.Second)
	assert.False(t, w.on("ami-2").Node.Spec.Unschedulable, "another try of their revision does")
}

func TestSingleReplicaIsJudgedByHowItWas(t *testing.T) {
	w := newWorld(t, 1, v1.Rollout{})
	w.image(crashesPods)
	w.run(time.Hour)
	assert.Equal(t, map[string]int{"ami-1": 1}, w.images())
}

func TestWhatFailsNothing(t *testing.T) {
	onCanary := func(w *world, pod *corev1.Pod) {
		w.Add(clustertest.Bind(pod, w.on("ami-2").Claim.Name))
		w.crash(pod)
	}
	for name, tc := range map[string]struct{ before, during func(*world) }{
		"an app that was already crashing": {before: func(w *world) {
			pod := clustertest.Bind(clustertest.Pod("broken", "1"), "n0001")
			w.Add(pod)
			w.crash(pod)
		}},
		"a new app that crashes": {during: func(w *world) { onCanary(w, clustertest.Pod("broken", "1")) }},
		"a spot reclaim of the canary": {during: func(w *world) {
			canary := w.on("ami-2")
			canary.Claim.Status.Departure = &v1.Departure{Reason: v1.ReasonInterrupted}
			w.setDown(canary, w.now.Add(-time.Hour))
			w.step()
			w.remove(canary.Claim.Name)
			w.scaleUp(w.pool, "M", clustertest.ZoneA)
		}},
		"a short outage of the canary": {during: func(w *world) {
			canary := w.on("ami-2")
			w.setDown(canary, w.now)
			w.run(time.Minute)
			canary.Node.Status.Conditions[0].Status = corev1.ConditionTrue
		}},
		"lack of capacity": {during: func(w *world) {
			for i := range 10 {
				w.failures = append(w.failures, backoff.Failure{Revision: w.status().TargetRevision, Reason: v1.ReasonNoCapacity, At: w.now.Add(time.Duration(i) * time.Minute)})
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 4, v1.Rollout{})
			if tc.before != nil {
				tc.before(w)
			}
			w.image("ami-2")
			w.run(time.Minute)
			if tc.during != nil {
				tc.during(w)
			}
			w.run(2 * time.Hour)
			w.requirePhase(t, v1.PhaseComplete)
			assert.Equal(t, map[string]int{"ami-2": 4}, w.images())
		})
	}
}

func TestOutageHoldsTheRollout(t *testing.T) {
	w := newWorld(t, 4, v1.Rollout{})
	w.image("ami-2")
	w.run(time.Minute)
	for _, m := range w.machines {
		w.setDown(m, w.now)
	}
	w.run(time.Hour)
	w.requirePhase(t, v1.PhaseBaking)
	assert.Contains(t, w.status().NextStep, "so are most old nodes")
}

func TestOneBadNodeAmongManyIsTolerated(t *testing.T) {
	w := newWorld(t, 20, v1.Rollout{})
	w.image("ami-2")
	w.run(21 * time.Minute)
	require.Equal(t, 16, w.images()["ami-2"])
	w.setDown(w.on("ami-2"), w.now)
	w.run(time.Hour)
	w.requirePhase(t, v1.PhaseComplete)
}

func TestRefusedLaunchesFailTheTarget(t *testing.T) {
	w := newWorld(t, 2, v1.Rollout{})
	w.frozen = true
	w.image("ami-2")
	for range repeatedFailures {
		w.run(time.Minute)
		require.Nil(t, w.status().Failure)
		w.failures = append(w.failures, backoff.Failure{Revision: w.status().TargetRevision, Reason: v1.ReasonLaunchFailed, Message: "bad key", At: w.now})
	}
	w.run(time.Minute)
	w.requirePhase(t, v1.PhaseRolledBack)
	assert.Contains(t, w.status().Failure.Message, "bad key")
}

func TestChecks(t *testing.T) {
	w := newWorld(t, 3, v1.Rollout{Gates: v1.Gates{Checks: []v1.Check{{Name: "errors"}}}})
	read := func(r Reading) {
		r.At = w.now
		w.readings = map[string]Reading{"errors": r}
		w.run(time.Hour)
	}
	w.image("ami-2")
	read(Reading{Failures: 9, Message: "too high"})
	w.requirePhase(t, v1.PhasePending)
	assert.Empty(t, w.replaced, "a check that fails beforehand holds the start")

	read(Reading{})
	read(Reading{Unreadable: true, Message: "refused"})
	assert.Contains(t, w.status().NextStep, `check "errors" cannot be read: refused`)
	held := len(w.replaced)
	read(Reading{Failures: 2})
	w.requirePhase(t, v1.PhaseBaking)
	assert.Len(t, w.replaced, held)
	read(Reading{Failures: 3})
	w.requirePhase(t, v1.PhaseRolledBack)
}

func TestFailureThatCannotBeRolledBackPauses(t *testing.T) {
	for name, tc := range map[string]struct {
		edit func(*world)
		why  string
	}{
		"by policy": {func(w *world) { w.pool.Spec.Rollout.OnFailure = v1.OnFailurePause }, "onFailure is Pause"},
		"the stable image is deregistered": {func(w *world) {
			for i := range repeatedFailures {
				at := w.now.Add(time.Duration(i) * time.Minute)
				w.failures = append(w.failures, backoff.Failure{Revision: w.status().StableRevision, Reason: v1.ReasonLaunchFailed, Message: "no such image", At: at})
			}
		}, "can no longer launch: its launches fail: no such image"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 3, v1.Rollout{})
			tc.edit(w)
			w.image(crashesPods)
			w.run(time.Hour)
			w.requirePhase(t, v1.PhaseFailed)
			assert.Contains(t, w.status().NextStep, tc.why)
			assert.False(t, w.on(crashesPods).Node.Spec.Unschedulable)

			w.failures = nil
			w.request(v1.AnnotationRolloutUndo)
			w.run(time.Hour)
			assert.Equal(t, map[string]int{"ami-1": 3}, w.images())
		})
	}
}

func TestUndoOfAFinishedRollout(t *testing.T) {
	w := newWorld(t, 3, v1.Rollout{})
	require.Error(t, CheckUndo(w.status()))
	w.image("ami-2")
	w.run(time.Hour)
	require.NoError(t, CheckUndo(w.status()))
	w.pool.Spec.Rollout.RejectedRevision = w.status().TargetRevision
	w.run(0)
	assert.Equal(t, map[string]int{"ami-1": 3}, w.images(), "an undo does not bake")
	w.pool.Spec.Rollout.RejectedRevision = ""
	w.run(time.Hour)
	assert.Equal(t, map[string]int{"ami-2": 3}, w.images())
}

func TestNodeThatOnlyTheFailedTargetCanProvideStays(t *testing.T) {
	w := newWorld(t, 2, v1.Rollout{})
	w.pool.Spec.Template.Metadata.Labels = map[string]v1.LabelValue{"tier": "gold"}
	w.image(crashesPods)
	w.run(time.Hour)
	needed := w.launch(w.pool, w.pool.Status.LaunchRevisions[1], "M", clustertest.ZoneA, nil, clustertest.Pod("gold", "1", clustertest.Select("tier", "gold")))
	w.run(time.Hour)
	w.requirePhase(t, v1.PhaseRolledBack)
	assert.Contains(t, w.machines, needed.Claim.Name)
	assert.Equal(t, "gold", needed.Node.Labels["tier"])
}

func TestEmptyPoolGatesItsFirstLaunches(t *testing.T) {
	for image, want := range map[string]v1.RolloutPhase{"ami-2": v1.PhaseComplete, neverJoins: v1.PhaseRolledBack, goesDown: v1.PhaseRolledBack} {
		t.Run(image, func(t *testing.T) {
			w := newWorld(t, 1, v1.Rollout{})
			w.remove("n0001")
			w.image(image)
			w.run(time.Hour)
			w.requirePhase(t, v1.PhaseUntried)
			require.Equal(t, []string{w.status().TargetRevision}, w.pool.Status.LaunchRevisions)
			w.scaleUp(w.pool, "M", clustertest.ZoneA)
			w.run(time.Second)
			assert.Equal(t, w.status().StableRevision, w.pool.Status.LaunchRevisions[0])
			w.run(time.Hour)
			w.requirePhase(t, want)
		})
	}
}

func TestPoolWithoutAStableRevisionStartsAtOnce(t *testing.T) {
	w := newWorld(t, 0, v1.Rollout{})
	hopeless := w.Claim("starting", v1.NodeClaimSpec{NodePool: "p", Revision: w.status().TargetRevision})
	w.image("ami-2")
	w.step()
	assert.Equal(t, []string{w.status().TargetRevision}, w.pool.Status.LaunchRevisions)
	discard := PlanCordons(w.snapshot()).Discard
	require.Len(t, discard, 1)
	assert.Equal(t, hopeless.Name, discard[0].Name())
}

func TestTwentyPoolsLoseOneCanary(t *testing.T) {
	w := newWorld(t, 2, v1.Rollout{})
	for i := range 19 {
		w.addPool(fmt.Sprint("q", i), 1, v1.Rollout{})
	}
	w.image(crashesPods)
	w.run(time.Hour)
	assert.Len(t, w.replaced, 2, "one canary, and its way back")
	assert.Equal(t, v1.FailureSharedVerdict, w.pools[19].Status.Rollout.Failure.Reason)

	w.request(v1.AnnotationRolloutRetry)
	w.run(time.Hour)
	assert.Len(t, w.replaced, 4)
}

func TestPoolThatCannotMoveKeepsNoOtherWaiting(t *testing.T) {
	w := newWorld(t, 1, v1.Rollout{})
	other := w.addPool("q", 2, v1.Rollout{})
	w.stuck["n0001"] = true
	w.image("ami-2")
	w.run(time.Hour)
	assert.Equal(t, v1.PhaseComplete, other.Status.Rollout.Phase)
}

func TestGatedLabelEditRollsBackInPlace(t *testing.T) {
	w := newWorld(t, 4, v1.Rollout{})
	w.DaemonSet("agent", "1", clustertest.Select("agent", "on"))
	w.pool.Spec.Template.Metadata.Labels = map[string]v1.LabelValue{"agent": "on"}
	labelled := func() (names []string) {
		for name, m := range w.machines {
			if m.Node.Labels["agent"] == "on" {
				names = append(names, name)
			}
		}
		return names
	}
	w.run(time.Minute)
	require.Len(t, labelled(), 1)
	pod := clustertest.Bind(clustertest.Pod("agent", "1", clustertest.OwnedBy("DaemonSet")), labelled()[0])
	w.Add(pod)
	w.crash(pod)
	w.run(time.Hour)
	w.requirePhase(t, v1.PhaseRolledBack)
	assert.Empty(t, labelled())
	assert.Empty(t, w.replaced)
	assert.False(t, slices.ContainsFunc(w.notices, func(n v1.RolloutNotice) bool { return n.Event == v1.RolloutFinished }))
}

func TestCanaryThatWasLeftIdleIsUsedOrJudged(t *testing.T) {
	w := newWorld(t, 3, v1.Rollout{})
	w.frozen = true
	w.image("ami-2")
	w.run(time.Minute)
	released := w.status().ReleasedNodes
	require.True(t, Nominations(w.snapshot(), w.now)[0].Canary)
	canary := w.launch(w.pool, w.status().TargetRevision, "M", clustertest.ZoneA, released)
	w.run(time.Second)
	assert.False(t, Nominations(w.snapshot(), w.now)[0].Canary, "no second canary is launched")

	w.setDown(canary, w.now)
	w.machines[released[0]].Node.Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "true"}
	w.run(time.Minute)
	assert.Equal(t, released, w.status().ReleasedNodes, "no other node is put at stake")
	assert.Empty(t, Nominations(w.snapshot(), w.now))
}
