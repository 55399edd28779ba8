package nodepool

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// stallFixture is a pool with one node of two pods, and the clock that watches it.
type stallFixture struct {
	*ct.Cluster
	pool                     *v1.NodePool
	claim                    *v1.NodeClaim
	pods                     []*corev1.Pod
	clock                    stallClock
	rolloutStuck, wasStalled bool
}

func newStallFixture() *stallFixture {
	f := &stallFixture{Cluster: ct.New(), pods: ct.Pods("web", 2, "1"), clock: stallClock{pools: map[string]poolTimers{}}}
	f.pool = f.Pool("p")
	f.claim = f.Node("n", f.pool, "M", ct.ZoneA, f.pods...).Claim
	return f
}

func (f *stallFixture) advanceTo(elapsed time.Duration) (*cause, time.Duration) {
	s, now := f.Snapshot(), ct.Now().Add(elapsed)
	return f.clock.advance(f.pool.Name, waitsOf(s, f.pool, f.rolloutStuck, move.NewTracker(s, now)), f.wasStalled, now)
}

func (f *stallFixture) causeAt(elapsed time.Duration) *cause {
	c, _ := f.advanceTo(elapsed)
	return c
}

func blockedBy(reason string) func(*stallFixture) {
	return func(f *stallFixture) {
		f.claim.Status.Blocker = &v1.Blocker{Reason: reason, Message: "web is in the way"}
	}
}

func TestWhenNoProgressBecomesStalled(t *testing.T) {
	const usual = 30 * time.Minute
	for name, tc := range map[string]struct {
		edit  func(*stallFixture)
		after time.Duration
		says  string
	}{
		"a PDB":                 {blockedBy(drain.PodDisruptionBudget), usual, "relax it"},
		"a StatefulSet's order": {blockedBy(move.BlockedByOrder), usual, "Make that pod Ready"},
		"a budget nobody frees": {blockedBy(disruption.BlockedByBudget), usual, "raise the budget"},
		"do-not-disrupt":        {blockedBy(drain.DoNotDisrupt), 24 * time.Hour, "Remove the protection"},
		"a running Job":         {blockedBy(drain.RunningJob), 24 * time.Hour, "Let it finish"},
		"a longer podReadyTimeout": {func(f *stallFixture) {
			f.pool.Spec.Rollout.Gates.PodReadyTimeout = "1h"
			blockedBy(drain.PodDisruptionBudget)(f)
		}, 3 * time.Hour, "Node n cannot leave"},
		"a drain that waits": {func(f *stallFixture) {
			f.claim.Status.Departure = &v1.Departure{Reason: v1.ReasonExpired, Phase: v1.PhaseDraining, Waiting: "web is in the way"}
		}, usual, "Node n cannot leave"},
		"a move that does not recover": {func(f *stallFixture) {
			f.pool.Status.FailedMoves = []v1.FailedMove{{State: v1.MoveUnrecovered, Message: "web is in the way"}}
		}, usual, "tenon rollout retry p"},
		"a rollout that is stuck": {func(f *stallFixture) {
			f.rolloutStuck = true
			f.pool.Status.Rollout.NextStep = "Wave 1 is held: web is in the way"
		}, usual, "Wave 1"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newStallFixture()
			tc.edit(f)
			_, due := f.advanceTo(0)
			assert.Equal(t, tc.after, due)
			assert.Nil(t, f.causeAt(tc.after-time.Second))

			c := f.causeAt(tc.after)
			require.NotNil(t, c)
			assert.Equal(t, v1.ReasonNoProgress, c.reason)
			assert.Contains(t, c.message, "web is in the way")
			assert.Contains(t, c.message, tc.says)
		})
	}
}

func TestTheUsersOwnRulesNeverStall(t *testing.T) {
	for _, reason := range []string{
		disruption.BlockedByPause, disruption.BlockedByWindow, disruption.BlockedByFreeze, disruption.BlockedByRate, disruption.BlockedByZeroBudget, disruption.BlockedByAge,
	} {
		f := newStallFixture()
		blockedBy(reason)(f)
		assert.Nil(t, f.causeAt(0), reason)
		assert.Nil(t, f.causeAt(1000*time.Hour), reason)
	}
}

func TestProgressStartsTheStallClockAnew(t *testing.T) {
	f := newStallFixture()
	blockedBy(drain.PodDisruptionBudget)(f)
	assert.Nil(t, f.causeAt(0))
	f.pods[0].Status.Phase = corev1.PodSucceeded
	assert.Nil(t, f.causeAt(20*time.Minute))
	assert.Nil(t, f.causeAt(49*time.Minute))
	assert.NotNil(t, f.causeAt(50*time.Minute))
}

func TestPodsThatComeAndGoAreNoProgress(t *testing.T) {
	f := newStallFixture()
	blockedBy(drain.PodDisruptionBudget)(f)
	assert.Nil(t, f.causeAt(0))
	job := ct.Bind(ct.Pod("job", "100m"), "n")
	f.Add(job)
	assert.Nil(t, f.causeAt(10*time.Minute))
	job.Status.Phase = corev1.PodSucceeded
	assert.Nil(t, f.causeAt(20*time.Minute))
	assert.NotNil(t, f.causeAt(30*time.Minute))
}

func TestAnotherTryAtAFailedDepartureDoesNotClearStalled(t *testing.T) {
	f := newStallFixture()
	blockedBy(disruption.BlockedByBackOff)(f)
	f.claim.Status.Abandoned = &v1.Abandonment{Reason: v1.ReasonExpired, Message: "its replacement is gone"}
	assert.Nil(t, f.causeAt(0))
	require.NotNil(t, f.causeAt(30*time.Minute))

	f.claim.Status.Blocker = nil
	f.claim.Status.Departure = &v1.Departure{Reason: v1.ReasonExpired, Phase: v1.PhaseReplacing}
	require.NotNil(t, f.causeAt(31*time.Minute))
	assert.Contains(t, f.causeAt(31*time.Minute).message, "its replacement is gone")

	f.claim.Status.Departure.Phase = v1.PhaseDraining
	assert.Nil(t, f.causeAt(32*time.Minute))
}

func TestARestartDoesNotClearStalled(t *testing.T) {
	f := newStallFixture()
	blockedBy(drain.PodDisruptionBudget)(f)
	f.wasStalled = true
	assert.NotNil(t, f.causeAt(0))
	assert.NotNil(t, f.causeAt(time.Second))
	f.claim.Status.Blocker = nil
	assert.Nil(t, f.causeAt(2*time.Second))
}

func TestAPoolIsRecoveringWhilePodsThatTheChangeBrokeAreNotReady(t *testing.T) {
	for name, tc := range map[string]struct {
		move              v1.FailedMoveState
		rejected, unready bool
		want              bool
	}{
		"a move is being taken back":        {move: v1.MoveTakingBack, want: true},
		"a move has been taken back":        {move: v1.MoveTakenBack},
		"a rejected node has a failing pod": {rejected: true, unready: true, want: true},
		"a rejected node's pods are Ready":  {rejected: true},
		"a pod is sick on a good node":      {unready: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newStallFixture()
			if tc.move != "" {
				f.pool.Status.FailedMoves = []v1.FailedMove{{State: tc.move}}
			}
			if tc.rejected {
				f.pool.Status.Rollout.RejectedNodes = []string{f.claim.Name}
			}
			if tc.unready {
				f.pods[0].Status.Conditions = nil
			}
			c := recovering(f.pool, f.Snapshot().Nodes)
			assert.Equal(t, tc.want, c != nil && c.reason == v1.ReasonRecovering)
		})
	}
}

func TestTheStallClockAddsUpWindowsThatAreShorterThanItsTime(t *testing.T) {
	f := newStallFixture()
	for i, opens := range []time.Duration{0, 24 * time.Hour} {
		blockedBy(drain.PodDisruptionBudget)(f)
		assert.Nil(t, f.causeAt(opens))
		assert.Equal(t, i == 1, f.causeAt(opens+19*time.Minute) != nil)
		blockedBy(disruption.BlockedByWindow)(f)
		assert.Nil(t, f.causeAt(opens+20*time.Minute))
	}
}
