package migrate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestAMigrationClosesAWavesNodesAndWaitsForTheirJobs(t *testing.T) {
	w := newWorld(t, 3)
	w.pool.Spec.Rollout.Strategy = ""
	w.pods["k0"].OwnerReferences = nil
	jobs := map[string]*corev1.Pod{}
	for _, node := range []string{"k0", "k1", "k2"} {
		jobs[node] = ct.Bind(ct.Pod("job-"+node, "10m", ct.OwnedBy(cluster.KindJob)), node)
		w.Add(jobs[node])
	}
	step := func() Step {
		step := w.step()
		for name, change := range jobTaintChanges(step, w.now) {
			change(w.nodeNamed(name))
		}
		return step
	}

	first := step()
	assert.Empty(t, first.Progress.Moves)
	assert.Contains(t, first.Status, "has no controller")
	require.Equal(t, []string{"k1"}, first.Close, "one node is closed, and not the one that would stay anyway")

	w.now = w.now.Add(2 * time.Minute)
	assert.Equal(t, []string{"k1"}, step().Close, "the taint is renewed before it lapses")

	w.drop(jobs["k1"])
	moved := step()
	require.Len(t, moved.Progress.Moves, 1)
	assert.Equal(t, "k1", moved.Progress.Moves[0].Claim)
	assert.Empty(t, moved.Open)

	w.pool.Spec.Disruption.Paused = true
	assert.Equal(t, []string{"k1"}, step().Open)
}
