package termination

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
)

func replacing(d *v1.Departure) bool { return d.Phase == v1.PhaseReplacing }

func TestProtectedPodThatLandsLateCancelsTheAction(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	f.start()
	f.HoldNewNodes(f.class, f.pool)
	f.drift()
	f.waitDeparture("replacing", replacing)

	late := f.Pod("late", "100m")
	late.Spec.NodeName, late.Annotations[v1.AnnotationDoNotDisrupt] = f.node.Name, "true"
	f.Create(late)
	f.ReleaseNodes(f.pool.Name, 1)

	assert.Contains(t, f.waitAbandoned().Message, f.Name+"/late")
	f.requirePodsUntouched()
	assert.Zero(t, f.Metric("tenon_pods_drained_total", f.pool.Name))
}

// breakNewPods edits web's ReplicaSet, which rolls nothing out while the Deployment is paused.
func (f *fixture) breakNewPods() {
	f.Update(f.web, func() { f.web.Spec.Paused = true })
	set := &appsv1.ReplicaSet{}
	set.Namespace, set.Name = f.Name, f.pods[0].OwnerReferences[0].Name
	f.Update(set, func() {
		set.Spec.Template.Annotations = map[string]string{kubelet.AnnotationState: kubelet.PodNotReady}
	})
}

func TestDepartureResumesAfterARestartInEachPhase(t *testing.T) {
	f := newFixture(t, 2)
	f.web.Spec.Template.Annotations[kubelet.AnnotationStopAfter] = "1h"
	f.web.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(600))
	budget := f.Budget("web", 1)
	f.start(budget)
	f.WatchBudget(budget)
	launched := f.AWS.Launched()
	lift := f.AWS.Inject(awssim.Fault{Kind: awssim.Denied, Action: "ec2:TerminateInstances", Mentions: f.claim.Status.Instance.ID})
	f.HoldNewNodes(f.class, f.pool)
	restartIn := func(phase v1.DeparturePhase) {
		f.waitDeparture(string(phase), func(d *v1.Departure) bool { return d.Phase == phase && d.Waiting != "" })
		f.RestartController(nil)
	}

	f.drift()
	restartIn(v1.PhaseReplacing)
	f.ReleaseNodes(f.pool.Name, 1)
	restartIn(v1.PhaseDraining)
	for _, pod := range f.pods {
		f.Annotate(&pod, kubelet.AnnotationStopAfter, "")
	}
	restartIn(v1.PhaseTerminating)
	lift()

	f.waitRemoved(v1.ReasonDrifted)
	f.WaitAvailable(f.web)
	assert.Equal(t, launched+1, f.AWS.Launched())
}

func TestActionCutShortBeforeItsReplacementIsAbandoned(t *testing.T) {
	f := newFixture(t, 1)
	f.start()

	f.RestartController(func() {
		f.Get(f.claim)
		f.claim.Status.Departure = &v1.Departure{
			Reason: v1.ReasonExpired, Phase: v1.PhaseReplacing, StartedAt: metav1.Now(), Action: "a", Replacements: []string{"never-created"},
		}
		require.NoError(t, f.Client.Status().Update(t.Context(), f.claim))
	})

	assert.Equal(t, "replacement never-created is gone", f.waitAbandoned().Message)
	f.requirePodsUntouched()
}
