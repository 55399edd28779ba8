package interruption

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/events"
)

func TestWhichDepartureANoticeCallsFor(t *testing.T) {
	now := time.Date(2026, 8, 1, 12, 0, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		kind      events.Kind
		in        time.Duration
		rebalance bool
		ended     bool
		want      outcome
		phase     v1.DeparturePhase
	}{
		"a spot warning drains at once":             {kind: events.SpotInterruption, in: 110 * time.Second, want: acted},
		"maintenance waits for the replacement":     {kind: events.ScheduledMaintenance, in: 72 * time.Hour, want: acted, phase: v1.PhaseReplacing},
		"maintenance that is over is dropped":       {kind: events.ScheduledMaintenance, in: -time.Hour, want: late},
		"rebalance advice is only noted":            {kind: events.RebalanceAdvice, want: ignored},
		"rebalance advice replaces if asked to":     {kind: events.RebalanceAdvice, rebalance: true, want: acted, phase: v1.PhaseReplacing},
		"a stop that EC2 confirms ends the node":    {kind: events.InstanceEnding, in: -time.Second, ended: true, want: acted},
		"a stop that EC2 does not show is kept":     {kind: events.InstanceEnding, in: -time.Second, want: unconfirmed},
		"a stop from a clock that is ahead is kept": {kind: events.InstanceEnding, in: time.Second, want: unconfirmed},
		"an old stop of a running instance":         {kind: events.InstanceEnding, in: -time.Hour, want: late},
		"an old warning of an ended instance":       {kind: events.SpotInterruption, in: -time.Hour, ended: true, want: acted},
	} {
		t.Run(name, func(t *testing.T) {
			notice := events.Notice{Kind: tc.kind}
			if tc.in != 0 {
				notice.At = now.Add(tc.in)
			}
			d, got := respond(notice, &v1.Interruption{ReplaceOnRebalance: tc.rebalance}, !tc.ended, now)
			assert.Equal(t, tc.want, got)
			if assert.Equal(t, tc.want == acted, d != nil) && d != nil {
				assert.Equal(t, tc.phase, d.Phase)
				assert.Equal(t, tc.in != 0, d.Deadline != nil)
			}
		})
	}
}
