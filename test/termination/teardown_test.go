package termination

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/harness"
)

func TestTeardownInMidDestroyWithNoController(t *testing.T) {
	h := suite.Test(t)
	first, second, dns := h.Pool("m5.large"), h.Pool("m5.large"), h.Deployment("dns", 2, "100m")
	second.Name += "-b"
	first.Spec.MinNodes, second.Spec.MinNodes, second.Spec.DeletionProtection = 1, 1, true
	dns.Spec.Template.Spec.PriorityClassName = "system-cluster-critical"
	lost := h.Pool("m5.large")
	lost.Name, lost.Spec.MinNodes = lost.Name+"-c", 2
	h.Create(h.Class(), first, second, lost)
	lostClaims := h.WaitClaims(lost.Name, 2)
	h.WaitClaims(first.Name, 1)
	h.WaitClaims(second.Name, 1)
	h.Create(dns, h.Budget("dns", 1))
	h.WaitAvailable(dns)
	refused := func(result harness.Result, why string) {
		assert.Equal(t, 1, result.Code)
		assert.Contains(t, result.Stderr, why)
		h.Get(first)
		assert.False(t, first.Closing())
	}
	refused(h.Tenon("teardown"), "add --yes")
	refused(h.Tenon("teardown", "--yes"), "deletionProtection")
	h.Update(second, func() { second.Spec.DeletionProtection = false })

	h.RestartController(func() {
		h.Delete(first)
		lose(h, lost, &lostClaims[0])
		launched := h.AWS.Launched()
		result := h.Tenon("teardown", "--yes", "--grace", "5s", "--timeout", "3m")
		require.Zero(t, result.Code, result.Stderr)
		assert.Contains(t, result.Stdout, "No controller is running")
		assert.Empty(t, h.AWS.Instances())
		assert.Equal(t, launched, h.AWS.Launched())
	})

	h.WaitGone(first)
	assert.Contains(t, h.Tenon("teardown", "--cancel").Stdout, second.Name)
	h.WaitAvailable(dns)
	h.Delete(dns)
}

func TestForceDeleteEndsOnePoolAndNoOther(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	other := f.Pool("m5.large")
	other.Name += "-b"
	other.Spec.MinNodes = 1
	other.Spec.Template.Spec.Taints = []v1.Taint{{Key: "other", Effect: corev1.TaintEffectNoSchedule}}
	f.start(other, f.Budget("web", 2))
	kept := &f.WaitClaims(other.Name, 1)[0]

	assert.Contains(t, f.Tenon("force-delete", f.pool.Name, "--yes").Stderr, "is not being deleted")
	f.Delete(f.pool)
	unconfirmed := f.Tenon("force-delete", f.pool.Name)
	assert.Equal(t, 1, unconfirmed.Code)
	assert.Contains(t, unconfirmed.Stdout, "Node "+f.node.Name+" ends, with 2 pods")
	assert.Contains(t, unconfirmed.Stdout, "PodDisruptionBudget")
	assert.Contains(t, unconfirmed.Stderr, "add --yes")
	f.requirePodsUntouched()

	result := f.Tenon("force-delete", f.pool.Name, "--yes", "--timeout", "3m")
	require.Zero(t, result.Code, result.Stderr)
	assert.Empty(t, f.Instances(f.pool.Name))
	f.Until("the departure to be published", func() bool {
		return strings.Contains(f.Tenon("explain", f.node.Name).Stdout, "the deletion of pool "+f.pool.Name+" alone is forced")
	})
	f.Get(kept)
	assert.Nil(t, kept.Status.Departure)
	f.Get(other)
	assert.False(t, other.Closing())
}

func TestForceDeleteWithNoControllerLaunchesNothingAndRemovesAVanishedPoolsNodes(t *testing.T) {
	f := newFixture(t, 1)
	other, vanished := f.Pool("m5.large"), f.Pool("m5.large")
	other.Name += "-b"
	vanished.Name += "-c"
	for _, pool := range []*v1.NodePool{other, vanished} {
		pool.Spec.MinNodes = 1
		pool.Spec.Template.Spec.Taints = []v1.Taint{{Key: "other", Effect: corev1.TaintEffectNoSchedule}}
	}
	f.start(other, vanished, f.Budget("web", 1))
	leaving := &f.WaitClaims(other.Name, 1)[0]
	f.WaitClaims(vanished.Name, 1)

	f.RestartController(func() {
		// The other pool lacks a node, has a claim that awaits its instance, and has a node that is to go.
		f.Update(other, func() { other.Spec.MinNodes = 3 })
		f.Create(&v1.NodeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: other.Name + "-waiting", Labels: leaving.Labels, Finalizers: leaving.Finalizers}, Spec: leaving.Spec,
		})
		f.Get(leaving)
		leaving.Status.Departure = &v1.Departure{Reason: v1.ReasonUnhealthy, StartedAt: metav1.Now()}
		require.NoError(t, f.Client.Status().Update(t.Context(), leaving))
		f.Delete(f.pool)
		lose(f.Test, vanished)
		launched := f.AWS.Launched()

		for _, pool := range []string{f.pool.Name, vanished.Name} {
			result := f.Tenon("force-delete", pool, "--yes", "--timeout", "3m")
			require.Zero(t, result.Code, result.Stderr)
			assert.Contains(t, result.Stdout, "No controller is running")
			assert.Empty(t, f.Instances(pool))
		}
		assert.Equal(t, launched, f.AWS.Launched())
		assert.Len(t, f.Claims(other.Name), 2)
		f.Get(leaving)
		assert.Empty(t, leaving.Status.Departure.Phase, "the other pool's drain has not begun")
	})
}
