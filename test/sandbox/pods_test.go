package sandbox_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/budget"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
)

func TestImageCrashesPods(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	_, node := launch{image: awssim.Image{Fault: awssim.ImageFault{CrashesPods: true}}}.join(h)
	pod := h.Pod("web", "100m")
	h.Create(pod)

	h.WaitFor(pod, "running", func() bool { return pod.Status.Phase == corev1.PodRunning })
	assert.False(t, budget.Healthy(pod))
	assert.Equal(t, "CrashLoopBackOff", pod.Status.ContainerStatuses[0].State.Waiting.Reason)
	assert.Positive(t, pod.Status.ContainerStatuses[0].RestartCount)
	h.WaitCondition(node, "Ready", metav1.ConditionTrue)
}

func TestPodFollowsItsAnnotation(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pod := h.Pod("web", "100m")
	h.Create(h.Node("a", "2", "4Gi"), pod)
	for _, state := range []string{kubelet.PodNotReady, kubelet.PodCrashing} {
		h.WaitPods("web", 1)
		h.Annotate(pod, kubelet.AnnotationState, state)
		h.WaitPods("web", 0)
		h.Annotate(pod, kubelet.AnnotationState, "")
	}
	h.WaitPods("web", 1)
}

func TestJobFinishes(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	timed, told := h.Job("timed", "100m"), h.Job("told", "100m")
	timed.Spec.Template.Annotations[kubelet.AnnotationRunFor] = "1s"
	h.Create(h.Node("a", "2", "4Gi"), timed, told)

	h.WaitCondition(timed, "Complete", metav1.ConditionTrue)
	h.Annotate(&h.WaitPods("told", 1)[0], kubelet.AnnotationState, kubelet.PodSucceeded)
	h.WaitCondition(told, "Complete", metav1.ConditionTrue)
}

func TestSlowPodStopsWithinItsGracePeriod(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	patient, hurried := h.Pod("web", "100m"), h.Pod("web", "100m")
	hurried.Name = "hurried"
	for pod, grace := range map[*corev1.Pod]int64{patient: 3600, hurried: 2} {
		pod.Annotations[kubelet.AnnotationStopAfter], pod.Spec.TerminationGracePeriodSeconds = "1h", &grace
	}
	h.Create(h.Node("a", "2", "4Gi"), patient, hurried)
	h.WaitPods("web", 2)

	h.Delete(patient, hurried)
	h.WaitGone(hurried)
	h.Annotate(patient, kubelet.AnnotationStopAfter, "")
	assert.NotNil(t, patient.DeletionTimestamp)
	h.WaitGone(patient)
}

func TestBudgetWatcherTellsEvictionFromBreach(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	node, pdb := h.Node("a", "2", "4Gi"), h.Budget("web", 2)
	h.Create(node, pdb)
	for _, name := range []string{"a", "b", "c"} {
		pod := h.Pod("web", "100m")
		pod.Name = name
		h.Create(pod)
	}
	pods := h.WaitPods("web", 3)
	watch := func() *budget.Watcher {
		w, err := budget.Watch(t.Context(), h.Clientset, h.Name, labels.SelectorFromSet(pdb.Spec.Selector.MatchLabels), 2)
		require.NoError(t, err)
		return w
	}
	evict := func(pod *corev1.Pod) error {
		return h.Client.SubResource("eviction").Create(t.Context(), pod, &policyv1.Eviction{})
	}

	watcher := watch()
	h.Eventually("the first eviction", func() error { return evict(&pods[0]) })
	assert.True(t, apierrors.IsTooManyRequests(evict(&pods[1])))
	h.WaitGone(&pods[0])
	require.NoError(t, watcher.Stop(t.Context()))

	watcher = watch()
	h.Delete(&pods[1])
	h.WaitGone(&pods[1])
	h.Delete(node)
	err := watcher.Stop(t.Context())
	assert.ErrorContains(t, err, "removing pod b left 1 healthy")
	assert.ErrorContains(t, err, "without a drain of pod c")
}
