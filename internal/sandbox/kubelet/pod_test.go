package kubelet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

func TestPodStateFollowsItsAnnotationsAndNode(t *testing.T) {
	start := time.Unix(1000, 0)
	healthy, crashing := nodeView{machine: &machine{}}, nodeView{machine: &machine{fault: awssim.ImageFault{CrashesPods: true}}}
	const running = corev1.PodRunning
	for name, tc := range map[string]struct {
		view        nodeView
		annotations map[string]string
		age         time.Duration
		want        podState
		again       time.Duration
	}{
		"is ready at once":     {healthy, nil, 0, podState{phase: running, ready: true}, 0},
		"waits to be ready":    {healthy, map[string]string{AnnotationReadyAfter: "5s"}, 2 * time.Second, podState{phase: running}, 3 * time.Second},
		"succeeds on time":     {healthy, map[string]string{AnnotationRunFor: "5s"}, 5 * time.Second, podState{phase: corev1.PodSucceeded}, 0},
		"ignores a bad time":   {healthy, map[string]string{AnnotationRunFor: "soon"}, time.Hour, podState{phase: running, ready: true}, 0},
		"crashes at once":      {crashing, nil, 0, podState{phase: running, restarts: 1}, 10 * time.Second},
		"backs off for longer": {crashing, nil, 35 * time.Second, podState{phase: running, restarts: 3}, 35 * time.Second},
		"waits for a network":  {nodeView{machine: &machine{}, noNetwork: true}, nil, 0, podState{phase: corev1.PodPending}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			pod := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Annotations: tc.annotations},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}},
				Status:     corev1.PodStatus{StartTime: new(metav1.NewTime(start))},
			}
			now := start.Add(tc.age)
			got, again := desiredPodState(pod, tc.view, now)
			assert.Equal(t, tc.want, got)
			assert.Equal(t, tc.again, again)
			assert.Nil(t, withStatus(withStatus(pod, got, metav1.NewTime(now)), got, metav1.NewTime(now)), "a status is written once")
		})
	}
}
