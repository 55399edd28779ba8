package claims

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func TestEscalate(t *testing.T) {
	departure := func(reason v1.DisruptionReason, phase v1.DeparturePhase, deadline int64) *v1.Departure {
		d := &v1.Departure{Reason: reason, Phase: phase}
		if deadline > 0 {
			d.Deadline = new(metav1.Unix(deadline, 0))
		}
		return d
	}
	for name, tc := range map[string]struct{ current, next, want *v1.Departure }{
		"a staying node takes any departure": {
			nil, departure(v1.ReasonDeleted, "", 0), departure(v1.ReasonDeleted, "", 0)},
		"an interruption ends the wait for a replacement": {
			departure(v1.ReasonDrifted, v1.PhaseReplacing, 0), departure(v1.ReasonInterrupted, "", 120), departure(v1.ReasonInterrupted, "", 120)},
		"a drain goes on, and can no longer be abandoned": {
			departure(v1.ReasonDrifted, v1.PhaseDraining, 0), departure(v1.ReasonMaxLifetime, v1.PhaseReplacing, 0), departure(v1.ReasonMaxLifetime, v1.PhaseDraining, 0)},
		"a sooner deadline wins": {
			departure(v1.ReasonUnhealthy, v1.PhaseDraining, 600), departure(v1.ReasonInterrupted, "", 120), departure(v1.ReasonInterrupted, v1.PhaseDraining, 120)},
		"a deletion keeps the deadline": {
			departure(v1.ReasonInterrupted, v1.PhaseReplacing, 600), departure(v1.ReasonDeleted, "", 0), departure(v1.ReasonDeleted, "", 600)},
		"a later deadline changes nothing": {
			current: departure(v1.ReasonInterrupted, v1.PhaseDraining, 120), next: departure(v1.ReasonUnhealthy, v1.PhaseReplacing, 600)},
		"a duplicate changes nothing": {
			current: departure(v1.ReasonInterrupted, v1.PhaseDraining, 120), next: departure(v1.ReasonInterrupted, "", 120)},
		"a terminating node keeps its reason": {
			current: departure(v1.ReasonDrifted, v1.PhaseTerminating, 0), next: departure(v1.ReasonInterrupted, "", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			status := v1.NodeClaimStatus{Departure: tc.current.DeepCopy()}
			assert.Equal(t, tc.want != nil, escalate(&status, *tc.next))
			if tc.want == nil {
				tc.want = tc.current
			}
			assert.Equal(t, tc.want, status.Departure)
		})
	}
}
