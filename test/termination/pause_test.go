package termination

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
)

func TestPauseNowStopsADrainThatResumeFinishesAndExplainRemembers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.start()
	// The drain cannot end while this pod is stopping.
	f.Annotate(&f.pods[0], kubelet.AnnotationStopAfter, "1h")
	f.drift()
	f.waitDeparture("draining", func(d *v1.Departure) bool { return d.Phase == v1.PhaseDraining })
	id := f.claim.Status.Instance.ID

	paused := f.Tenon("pause", f.pool.Name, "--now")
	require.Zero(t, paused.Code, paused.Stderr)
	assert.Contains(t, paused.Stdout, "Stopped: node "+f.node.Name)
	assert.Contains(t, paused.Stdout, "No pause stops a spot interruption")
	assert.Equal(t, "Paused", f.waitAbandoned().Cause)
	type rollout struct {
		Name    string
		Drifted int
	}
	var rollouts []rollout
	require.NoError(t, json.Unmarshal([]byte(f.Tenon("rollout", "status", "-o", "json").Stdout), &rollouts))
	assert.Contains(t, rollouts, rollout{f.pool.Name, 1})

	f.Annotate(&f.pods[0], kubelet.AnnotationStopAfter, "")
	require.Zero(t, f.Tenon("resume", f.pool.Name).Code)
	f.waitRemoved(v1.ReasonDrifted)
	f.Get(f.pool)
	assert.NotContains(t, f.pool.Annotations, v1.AnnotationDrainsPaused)
	f.Until("the departure to be published", func() bool { return f.Tenon("explain", id).Code == 0 })
	assert.Contains(t, f.Tenon("explain", id).Stdout, "has left as Drifted")
}
