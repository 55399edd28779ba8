package state

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestFailingRevisionsArePaused(t *testing.T) {
	clock := clocktesting.NewFakeClock(clustertest.Now())
	s, pool := New(nil, clock), clustertest.New().Pool("default")
	stable, target := clustertest.Revision(pool, 1), clustertest.Revision(pool, 2)
	pool.Status.LaunchRevisions = []string{stable.Name, target.Name}
	s.Observe(pool)
	s.Observe(stable)
	s.Observe(target)

	s.Failures.Add(pool.Name, backoff.Failure{Revision: target.Name})
	assert.Len(t, s.Snapshot().Pools[0].Launch, 1)
	assert.Empty(t, s.Snapshot().Pools[0].BackedOff, "the pool still grows on its stable revision")

	clock.Step(time.Minute)
	s.Failures.Add(pool.Name, backoff.Failure{Revision: stable.Name, Reason: "LaunchFailed", Message: "refused"})
	assert.Len(t, s.Snapshot().Pools[0].Launch, 2)
	assert.Equal(t, "LaunchFailed: refused", s.Snapshot().Pools[0].BackedOff)
}
