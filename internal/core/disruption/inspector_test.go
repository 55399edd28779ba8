package disruption

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

func TestDrainBlockerNamesWhatADrainWaitsFor(t *testing.T) {
	spent := func(f *fixture) { f.pdb("web", "web", 0, 3, 2) }
	for name, tc := range map[string]struct {
		edit          func(f *fixture, m ct.Machine, pod *corev1.Pod)
		reason, names string
	}{
		"nothing holds the pod":  {edit: func(f *fixture, _ ct.Machine, _ *corev1.Pod) { f.pdb("web", "web", 1, 3, 2) }},
		"a budget that is spent": {func(f *fixture, _ ct.Machine, _ *corev1.Pod) { spent(f) }, drain.PodDisruptionBudget, "default/web"},
		"a protected pod, although a grace period let the drain begin": {func(f *fixture, _ ct.Machine, pod *corev1.Pod) {
			f.pool.Spec.Template.Spec.TerminationGracePeriod = "1h"
			ct.Annotate(v1.AnnotationDoNotDisrupt, "true")(pod)
		}, drain.DoNotDisrupt, "default/web"},
		"the pod is already stopping": {edit: func(f *fixture, _ ct.Machine, pod *corev1.Pod) {
			spent(f)
			pod.DeletionTimestamp = &metav1.Time{Time: f.now}
		}},
		"a rollback deletes a pod that is not Ready": {edit: func(f *fixture, m ct.Machine, pod *corev1.Pod) {
			f.pdb("web", "web", 0, 3, 3)
			m.Claim.Status.Departure.Rollback, pod.Status.Conditions = true, nil
		}},
		"the node is not leaving": {edit: func(f *fixture, m ct.Machine, _ *corev1.Pod) {
			spent(f)
			m.Claim.Status.Departure = nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f, pod := newFixture(t), ct.Pod("web", "1")
			m := f.node("a", "S", pod)
			f.depart(v1.ReasonDrifted, v1.PhaseDraining, m)
			tc.edit(f, m, pod)
			s := f.Snapshot()
			blocker := NewInspector(s, f.now).DrainBlocker(s.Node("a"))
			if tc.reason == "" {
				assert.Nil(t, blocker)
				return
			}
			require.NotNil(t, blocker)
			assert.Equal(t, tc.reason, blocker.Reason)
			assert.Contains(t, blocker.Message, tc.names)
		})
	}
}

func TestANodeThatIsKeptForItsPodsSaysForHowLongAtMost(t *testing.T) {
	f, pod := newFixture(t), ct.Pod("web", "1")
	f.node("a", "S", pod).Claim.Status.Abandoned = &v1.Abandonment{
		Moves: []v1.Move{{Workload: cluster.WorkloadOf(pod), Ready: 2, LastPodAt: metav1.NewTime(f.now)}},
	}
	s := f.Snapshot()
	blocker := NewInspector(s, f.now).Blocker(s.Node("a"), v1.ReasonDrifted)
	require.NotNil(t, blocker)
	assert.Contains(t, blocker.Message, "at the latest until "+formatTime(f.now.Add(time.Hour)))
}
