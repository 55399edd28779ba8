package move

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// afterEviction returns a Deployment of 3 whose only pod on the node old has left.
func afterEviction(t *testing.T) *fixture {
	t.Helper()
	f := withDeployment(1, 2)
	require.Len(t, f.evict(), 1)
	return f
}

func crashingSuccessor(f *fixture) { crashSince(f.successor(f.fresh), f.now) }

func TestAMoveFailsWhenItsSuccessorHasHadItsTime(t *testing.T) {
	for name, tc := range map[string]struct {
		edit    func(*fixture)
		failsAt time.Duration
		want    v1.FailedMoveState
	}{
		"the successor crashes":        {crashingSuccessor, 2 * time.Minute, v1.MoveTakingBack},
		"the successor is never Ready": {func(f *fixture) { f.successor(f.fresh) }, 10 * time.Minute, v1.MoveTakingBack},
		"the successor outlasts its probes": {func(f *fixture) {
			f.successor(f.fresh).Spec.Containers[0].StartupProbe = &corev1.Probe{PeriodSeconds: 60, FailureThreshold: 30}
		}, 40 * time.Minute, v1.MoveTakingBack},
		"the successor is never created": {asItIs, 10 * time.Minute, v1.MoveUnrecovered},
		"the successor's node never starts": {func(f *fixture) {
			f.newPod().CreationTimestamp = metav1.NewTime(f.now)
			f.Claim("launching", v1.NodeClaimSpec{NodePool: f.pool.Name, Revision: "p-2"})
		}, 10 * time.Minute, v1.MoveUnrecovered},
		"the pods that stayed crash too": {func(f *fixture) {
			crashingSuccessor(f)
			crashSince(f.pod(0), f.now)
			crashSince(f.pod(1), f.now)
		}, 2 * time.Minute, v1.MoveUnrecovered},
	} {
		t.Run(name, func(t *testing.T) {
			f := afterEviction(t)
			tc.edit(f)
			f.wait(tc.failsAt - time.Second)
			tracker, _ := f.tracker()
			require.Empty(t, tracker.Review())
			assert.Equal(t, f.now.Add(time.Second), tracker.NextCheck())

			f.wait(time.Second)
			failed := f.review()
			require.Len(t, failed, 1)
			assert.Equal(t, tc.want, failed[0].State)
			assert.EqualValues(t, 3, failed[0].Ready)
			tracker, old := f.tracker()
			assert.NotNil(t, tracker.CalledOff(old))
		})
	}
}

func TestTheSuccessorOfASickPodMayFail(t *testing.T) {
	f := withDeployment(2, 2)
	f.sicken(2)
	require.Len(t, f.evict(), 2)
	crashingSuccessor(f)
	slow := f.successor(f.fresh)
	f.wait(5 * time.Minute)
	assert.Empty(t, f.review())
	assert.True(t, f.awaited())

	f.turnReady(slow)
	f.wait(time.Hour)
	assert.Empty(t, f.review())
	assert.False(t, f.awaited())
}

func TestWhichNodesAFailedMoveBlames(t *testing.T) {
	for name, tc := range map[string]struct {
		edit func(*fixture)
		want string
	}{
		"the revision": {asItIs, "nodes of revision p-2"},
		"the architecture, where that differs": {func(f *fixture) {
			f.fresh.Node.Labels[corev1.LabelArchStable] = "arm64"
		}, "arm64 nodes of revision p-2"},
		"the node, where the pod came from its like": {func(f *fixture) { f.old.Claim.Spec.Revision = "p-2" }, "node fresh"},
		"the node, where pods are well on its like":  {func(f *fixture) { f.other.Claim.Spec.Revision = "p-2" }, "node fresh"},
	} {
		t.Run(name, func(t *testing.T) {
			f := afterEviction(t)
			tc.edit(f)
			crashingSuccessor(f)
			f.wait(2 * time.Minute)
			failed := f.review()
			require.Len(t, failed, 1)
			assert.Equal(t, tc.want, failed[0].Nodes())
		})
	}
}

func TestAFailedMoveIsTakenBackAndRememberedUntilTheTemplateChanges(t *testing.T) {
	f := afterEviction(t)
	failing := f.successor(f.fresh)
	crashSince(failing, f.now)
	f.wait(2 * time.Minute)
	require.Len(t, f.review(), 1)
	repair := func() ([]FailedPod, sets.Set[*cluster.Node]) {
		tracker, _ := f.tracker()
		cleared := tracker.PodsToDelete(func(*cluster.Pool) bool { return true })
		return cleared, tracker.ToClose()
	}

	cleared, toClose := repair()
	assert.Empty(t, cleared, "its successor could land on the same node")
	require.Len(t, toClose, 1)
	assert.Equal(t, "fresh", toClose.UnsortedList()[0].Name())

	f.fresh.Node.Spec.Taints = []corev1.Taint{{Key: v1.TaintClosed, Effect: corev1.TaintEffectNoSchedule}}
	cleared, _ = repair()
	assert.Empty(t, cleared, "the old node is not open yet")

	f.old.Claim.Status.Departure = nil
	cleared, _ = repair()
	require.Len(t, cleared, 1)
	assert.Equal(t, failing.Name, cleared[0].Pod.Name)

	f.remove(failing.Name)
	back := f.successor(f.old)
	f.turnReady(back)
	f.wait(10 * time.Second)
	require.Len(t, f.review(), 1)
	assert.Equal(t, v1.MoveTakenBack, f.pool.Status.FailedMoves[0].State)
	_, toClose = repair()
	assert.Empty(t, toClose, "no pod needs a place")

	f.wait(24 * time.Hour)
	assert.Len(t, f.review(), 1, "nothing has changed")

	for _, pod := range []*corev1.Pod{f.pod(0), f.pod(1), back} {
		pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "def"
		pod.OwnerReferences[0].Name = "web-def"
	}
	assert.Empty(t, f.review())
}

func TestTheMovesOfADepartureThatWasCalledOffAreFollowed(t *testing.T) {
	f := afterEviction(t)
	f.old.Claim.Status.Abandoned = &v1.Abandonment{Moves: Abandoned(f.old.Claim, f.now)}
	f.old.Claim.Status.Departure = nil
	crashingSuccessor(f)

	f.wait(time.Hour - time.Second)
	assert.Len(t, f.review(), 1)
	tracker, old := f.tracker()
	assert.Len(t, tracker.MovesExpectedBack(old), 1)

	f.wait(time.Second)
	tracker, old = f.tracker()
	assert.Empty(t, tracker.MovesExpectedBack(old), "the node is kept for an hour at most")
}

func TestNextStateOfAFailedMove(t *testing.T) {
	const (
		takingBack  = v1.MoveTakingBack
		takenBack   = v1.MoveTakenBack
		unrecovered = v1.MoveUnrecovered
		forgotten   = v1.FailedMoveState("")
	)
	for name, tc := range map[string]struct {
		from v1.FailedMoveState
		seen evidence
		want v1.FailedMoveState
	}{
		"taking back lasts while pods are missing":     {takingBack, evidence{nodesGone: true}, takingBack},
		"taking back ends when the pods are Ready":     {takingBack, evidence{recovered: true}, takenBack},
		"taking back clears the failed pods first":     {takingBack, evidence{recovered: true, hasPodsToReplace: true}, takingBack},
		"taking back waits for pods that may recover":  {takingBack, evidence{recovered: true, undecidedOnBlamed: true}, takingBack},
		"pods that recover in place clear their nodes": {takingBack, evidence{recovered: true, readyOnBlamed: true}, forgotten},
		"pods that fail anywhere blame no node":        {takingBack, evidence{failsElsewhere: true}, unrecovered},
		"every failed pod is tried before giving up":   {takingBack, evidence{failsElsewhere: true, hasPodsToReplace: true}, takingBack},
		"a new template ends taking back":              {takingBack, evidence{versionGone: true}, forgotten},
		"an outage is remembered while it lasts":       {unrecovered, evidence{failsOnBlamed: true}, unrecovered},
		"an outage is forgotten once it ends":          {unrecovered, evidence{recovered: true}, forgotten},
		"pods that recover only elsewhere blame nodes": {unrecovered, evidence{failsOnBlamed: true, recoveredElsewhere: true}, takingBack},
		"a move that was taken back is remembered":     {takenBack, evidence{recovered: true}, takenBack},
		"a new template gets another try":              {takenBack, evidence{versionGone: true}, forgotten},
		"a new revision gets another try":              {takenBack, evidence{nodesGone: true}, forgotten},
		"pods that run well there lift the blame":      {takenBack, evidence{readyOnBlamed: true}, forgotten},
	} {
		t.Run(name, func(t *testing.T) {
			got, kept := next(tc.from, tc.seen)
			if !kept {
				got = forgotten
			}
			assert.Equal(t, tc.want, got)
		})
	}
}
