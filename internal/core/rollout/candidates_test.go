package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// newFirstWave returns a pool that has just released one node for ami-2.
func newFirstWave(t *testing.T) *fixture {
	f := newFixture(3, v1.Rollout{StartDelay: "0s"})
	f.useImage("ami-2")
	f.next()
	require.Len(t, f.candidates(), 1)
	return f
}

func TestReleasedNodesWaitWhileStatusLagsBehindAnEdit(t *testing.T) {
	for name, image := range map[string]string{"a revert": "ami-1", "a newer change": "ami-3"} {
		f := newFirstWave(t)
		f.useImage(image)
		assert.Empty(t, f.candidates(), name)
	}
}

func TestCanaryIsProtectedUntilItHasBaked(t *testing.T) {
	f := newFirstWave(t)
	old := f.released()[0]
	canary := f.successor(old, f.webPod())
	f.remove(old)
	f.nextAfter(time.Minute)
	assert.True(t, Canaries(f.snapshot()).Has(canary.Claim.Name))
	f.nextAfter(10 * time.Minute)
	assert.Empty(t, Canaries(f.snapshot()))
}

func TestCanaryThatWasLeftIdleIsUsedOrJudged(t *testing.T) {
	f := newFirstWave(t)
	require.True(t, f.candidates()[0].Canary)
	old := f.released()[0]
	canary := f.successor(old)
	f.nextAfter(time.Second)
	assert.False(t, f.candidates()[0].Canary, "no second canary is launched")

	f.setNotReady(canary)
	old.Node.Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "true"}
	f.nextAfter(time.Minute)
	assert.Equal(t, []string{old.Claim.Name}, f.status().ReleasedNodes, "no other node is released")
	assert.Empty(t, f.candidates())
}

func TestRejectedNodeIsCordonedAndReturnsUrgently(t *testing.T) {
	f := newFirstWave(t)
	old := f.released()[0]
	canary := f.successor(old, f.webPod())
	f.remove(old)
	f.setNotReady(canary)
	f.next()
	f.nextAfter(3 * time.Minute)
	require.Equal(t, v1.PhaseRollingBack, f.status().Phase)

	cordon := PlanCordons(f.snapshot()).Cordon
	require.Len(t, cordon, 1)
	assert.Equal(t, canary.Node.Name, cordon[0].Name())
	candidates := f.candidates()
	require.Len(t, candidates, 1)
	assert.Equal(t, canary.Node.Name, candidates[0].Node.Name())
	assert.Equal(t, f.status().StableRevision, candidates[0].Revision)
	assert.True(t, candidates[0].Rollback)
}

func TestPoolWithoutAStableRevisionStartsAtOnce(t *testing.T) {
	f := newFixture(0, v1.Rollout{})
	hopeless := f.Claim("starting", v1.NodeClaimSpec{NodePool: f.pool.Name, Revision: f.status().TargetRevision})
	f.useImage("ami-2")
	f.next()
	assert.Equal(t, []string{f.status().TargetRevision}, f.pool.Status.LaunchRevisions)
	discard := PlanCordons(f.snapshot()).Discard
	require.Len(t, discard, 1)
	assert.Equal(t, hopeless.Name, discard[0].Name())
}
