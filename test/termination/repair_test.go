package termination

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
)

// The cases take turns, since the unhealthy nodes of one would halt the other's repair.
func TestRepair(t *testing.T) {
	t.Parallel()
	t.Run("live kubelet", sickNodeHandsOverItsPods)
	t.Run("too many", unreachableNodesGoUnlessTooManyAre)
}

func sickNodeHandsOverItsPods(t *testing.T) {
	f := newFixture(t, 2)
	f.pool.Spec.Disruption.Repair, f.pool.Spec.Disruption.Paused = &v1.Repair{Toleration: "1s"}, true
	budget := f.Budget("web", 1)
	f.start(budget)
	f.WatchBudget(budget)
	f.HoldNewNodes(f.class, f.pool)

	f.Get(f.node)
	before := f.node.DeepCopy()
	f.node.Status.Conditions = append(f.node.Status.Conditions, corev1.NodeCondition{Type: "KernelReady", Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()})
	require.NoError(t, f.Client.Status().Patch(t.Context(), f.node, client.StrategicMergeFrom(before)))

	assert.Contains(t, f.waitHeldBy("nodes for its pods are starting").Message, "KernelReady has been False")
	f.ReleaseNodes(f.pool.Name, 1)
	f.waitRemoved(v1.ReasonUnhealthy)
	f.WaitAvailable(f.web)
	assert.InDelta(t, 2, f.Metric("tenon_pods_drained_total", f.pool.Name, "evicted"), 0)
}

func unreachableNodesGoUnlessTooManyAre(t *testing.T) {
	h := suite.Test(t)
	pool := h.Pool("m5.large")
	pool.Spec.MinNodes = 2
	h.Create(h.Class(), pool)
	claims := h.WaitClaims(pool.Name, 2)
	sick, recovering := &claims[0], &claims[1]
	for _, claim := range claims {
		h.SetNodeState(claim.Status.NodeName, kubelet.NodeUnreachable)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: claim.Status.NodeName}}
		h.WaitCondition(node, string(corev1.NodeReady), metav1.ConditionUnknown)
	}

	// Nodes and pools have a watch each, so the controller could otherwise see the edit before the second node's fault.
	h.Until("the controller has seen both faults", func() bool { return h.Metric("tenon_nodes_unhealthy", pool.Name) == 2 })
	h.Update(pool, func() { pool.Spec.Disruption.Repair = &v1.Repair{Toleration: "1s"} })
	assert.Contains(t, h.WaitEvent(sick, "RepairHalted").Message, "2 of the pool's 2 nodes are unhealthy")
	h.WaitClaims(pool.Name, 2)

	h.SetNodeState(recovering.Status.NodeName, kubelet.NodeReady)
	assert.Contains(t, h.WaitEvent(sick, "Terminated").Message, v1.ReasonUnhealthy)
	h.WaitClaims(pool.Name, 2)
	h.Get(recovering)
}
