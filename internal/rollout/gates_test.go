package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func TestAPodThatNeverTurnsReadyHoldsTheWaveAndThenFailsIt(t *testing.T) {
	w := newWorld(t, 8, v1.Rollout{Gates: v1.Gates{PodReadyTimeout: "20m"}})
	w.image("ami-2")
	w.run(time.Minute)
	pod := w.snapshot().Node(w.on("ami-2").Node.Name).Pods[0]
	pod.Status.Conditions[1] = corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(w.now)}

	w.run(15 * time.Minute)
	assert.Nil(t, w.status().Failure)
	assert.Equal(t, 1, w.images()["ami-2"], "no second wave starts")

	w.run(time.Hour)
	require.NotNil(t, w.status().Failure)
	assert.Equal(t, v1.FailureWorkloadsUnhealthy, w.status().Failure.Reason)
	assert.Equal(t, map[string]int{"ami-1": 8}, w.images())
}

func TestMaxUnhealthyNodesDecidesWhetherOneBadNodeFailsARollout(t *testing.T) {
	for allowed, fails := range map[int32]bool{0: true, 1: false} {
		w := newWorld(t, 8, v1.Rollout{Gates: v1.Gates{MaxUnhealthyNodes: new(intstr.FromInt32(allowed))}})
		w.image("ami-2")
		w.run(11 * time.Minute)
		w.setDown(w.on("ami-2"), w.now)
		w.run(time.Hour)
		assert.Equal(t, fails, w.status().Failure != nil, "with %d allowed", allowed)
	}
}
