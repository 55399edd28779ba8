package drains

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// surging returns a single replica whose successor will never turn Ready.
func surging(c *sim.Cluster) *fixture {
	f := start(c, ungated(), 1)
	c.Break(sim.NeverReady, sim.App("web"), sim.CreatedFromNow())
	return f
}

// awaitLastMoment lets the successor have nearly all of its time.
func (f *fixture) awaitLastMoment() {
	f.T.Helper()
	f.Await(time.Hour, "a successor", func() bool { return len(f.Pods("web")) == 2 })
	f.Advance(readyTimeout - margin)
	assert.Contains(f.T, f.waiting(), "the successor of pod")
	assert.Equal(f.T, 1, f.untouched())
}

func TestSuccessorThatIsNeverReadyCallsOffAVoluntaryDeparture(t *testing.T) {
	run(t, func(c *sim.Cluster) {
		f := surging(c)
		ready := c.TrackReady("web")
		c.UseImage("main", c.NewImage())
		f.awaitLastMoment()

		abandoned := f.awaitAbandoned(2 * margin)

		assert.Equal(c.T, "SurgeFailed", abandoned.Cause)
		assert.Contains(c.T, abandoned.Message, "has not been ready since")
		c.Await(margin, "the spare pod to go", func() bool { return len(c.Pods("web")) == 1 })
		assert.Len(c.T, c.Pods("web")[0].OwnerReferences, 1)
		assert.Equal(c.T, 1, f.untouched())
		assert.Equal(c.T, 1, ready.Min, "the fewest Ready pods")
	})
}

func TestSuccessorThatIsNeverReadyOnlyDelaysANodeThatHasToGo(t *testing.T) {
	run(t, func(c *sim.Cluster) {
		f := surging(c)
		c.Delete(f.first.DeepCopy())
		f.awaitLastMoment()

		f.awaitRemoved(4 * margin)

		assert.InDelta(c.T, 1, f.drained("evicted"), 0)
	})
}
