package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func newCheckedFixture() *fixture {
	f := newFixture(3, v1.Rollout{StartDelay: "0s", Gates: v1.Gates{Checks: []v1.Check{{Name: "errors"}}}})
	f.useImage("ami-2")
	return f
}

// readAfter takes a step some time later, on a fresh reading of the check.
func (f *fixture) readAfter(d time.Duration, reading Reading) {
	reading.At = f.now.Add(d)
	f.readings = map[string]Reading{"errors": reading}
	f.nextAfter(d)
}

func TestCheckThatFailsBeforehandHoldsTheStart(t *testing.T) {
	f := newCheckedFixture()
	f.next()
	f.readAfter(time.Hour, Reading{Failures: 9, Message: "too high"})
	assert.Equal(t, v1.PhasePending, f.status().Phase)
	assert.Empty(t, f.candidates())

	f.readAfter(time.Minute, Reading{})
	assert.Len(t, f.candidates(), 1)
}

func TestCheckAtTheEndOfABake(t *testing.T) {
	for name, tc := range map[string]struct {
		reading  Reading
		phase    v1.RolloutPhase
		wave     int32
		nextStep string
	}{
		"a pass releases the next wave": {Reading{}, v1.PhaseProgressing, 2, "Wave 2"},
		"no answer holds the wave":      {Reading{Unreadable: true, Message: "refused"}, v1.PhaseBaking, 1, `check "errors" cannot be read: refused`},
		"two failures hold the wave":    {Reading{Failures: 2, Message: "too high"}, v1.PhaseBaking, 1, `check "errors" fails: too high`},
		"three failures roll back":      {Reading{Failures: 3}, v1.PhaseRollingBack, 1, "Returning 1 node"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newCheckedFixture()
			f.readAfter(0, Reading{})
			require.Len(t, f.released(), 1)
			old := f.released()[0]
			f.successor(old, f.webPod())
			f.remove(old)
			f.readAfter(time.Minute, Reading{})
			require.Equal(t, v1.PhaseBaking, f.status().Phase, f.status().NextStep)

			f.readAfter(10*time.Minute, tc.reading)
			assert.Equal(t, tc.phase, f.status().Phase)
			assert.Equal(t, tc.wave, f.status().Wave)
			assert.Contains(t, f.status().NextStep, tc.nextStep)
		})
	}
}
