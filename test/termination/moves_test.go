package termination

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/harness"
)

func TestReplicasWithoutABudgetLeaveOneAtATime(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3)
	f.start()
	f.WatchReady("web", 2)
	f.breakNewPods()

	f.drift()

	for range 2 {
		f.Annotate(f.waitUnreadySuccessor(), kubelet.AnnotationState, "")
	}
	last := f.waitUnreadySuccessor()
	f.waitDeparture("the end of its drain", func(d *v1.Departure) bool {
		return d.Waiting == "the new pods of Deployment "+f.Name+"/web are not Ready yet, or not for long enough"
	})
	f.Annotate(last, kubelet.AnnotationState, "")
	f.waitRemoved(v1.ReasonDrifted)
	f.WaitPods("web", 3)
	assert.InDelta(t, 3, f.Metric("tenon_pods_drained_total", f.pool.Name, "evicted"), 0)
}

// waitUnreadySuccessor waits for a running pod that breakNewPods keeps unready.
func (f *fixture) waitUnreadySuccessor() *corev1.Pod {
	f.T.Helper()
	var unready []corev1.Pod
	f.Until("one unready successor", func() bool {
		unready = slices.DeleteFunc(f.Pods("web"), func(pod corev1.Pod) bool {
			return pod.Status.Phase != corev1.PodRunning || pod.Annotations[kubelet.AnnotationState] != kubelet.PodNotReady
		})
		return len(unready) == 1
	})
	return &unready[0]
}

func TestMoveToAPoolOnWhichTheAppCrashesIsTakenBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	harness.Require(f.pool, harness.In(corev1.LabelInstanceTypeStable, "m5.2xlarge"))
	f.pool.Spec.Rollout.Gates.Toleration = "2s"
	f.pool.Spec.Disruption.ConsolidateAfter = "1s"
	f.start()
	f.WatchReady("web", 1)

	class, cheaper := f.Class(), f.Pool("m5.large")
	class.Name += "-cheaper"
	f.UseNewImage(class, awssim.ImageFault{CrashesPods: true})
	cheaper.Name = class.Name
	cheaper.Spec.Template.Spec.NodeClassRef.Name = class.Name
	cheaper.Spec.Rollout.Gates.Toleration = "2s"
	f.Create(class, cheaper)

	assert.Contains(t, f.WaitEvent(cheaper, "MoveTakenBack").Message, f.Name+"/web")
	assert.Contains(t, f.WaitEvent(f.web, "MoveTakenBack").Message, "CrashLoopBackOff")
	f.Get(cheaper)
	require.Len(t, cheaper.Status.FailedMoves, 1)
	failed := cheaper.Status.FailedMoves[0]
	assert.Equal(t, v1.Workload{Kind: "Deployment", Namespace: f.Name, Name: "web"}, failed.Workload)
	assert.Equal(t, v1.MoveTakenBack, failed.State)
	assert.Equal(t, cheaper.Status.Rollout.TargetRevision, failed.Revision)
	assert.InDelta(t, 1, f.Metric("tenon_moves_taken_back_total", cheaper.Name), 0)
	assert.Equal(t, "TakenBack", f.waitAbandoned().Cause)
	for _, pod := range f.WaitAvailable(f.web) {
		assert.Equal(t, f.node.Name, pod.Spec.NodeName)
	}
}
