package harness

import (
	"context"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
)

// Create creates objects, to be deleted when the test ends.
func (h *Test) Create(objects ...client.Object) {
	h.T.Helper()
	for _, object := range objects {
		require.NoError(h.T, h.Client.Create(h.T.Context(), object), "create %s", describeObject(object))
		h.mu.Lock()
		h.created = append(h.created, object.DeepCopyObject().(client.Object))
		h.mu.Unlock()
	}
}

// deleteCreated spares later tests the load. It does not wait, and the test has no say in its errors.
func (h *Test) deleteCreated() {
	for _, object := range slices.Backward(h.created) {
		_ = h.Client.Delete(context.Background(), object, client.PropagationPolicy(metav1.DeletePropagationBackground))
	}
}

// Get reads an object again, in place.
func (h *Test) Get(object client.Object) {
	h.T.Helper()
	require.NoError(h.T, h.refresh(object))
}

func (h *Test) refresh(object client.Object) error {
	return h.Client.Get(h.T.Context(), client.ObjectKeyFromObject(object), object)
}

// Update reads an object in place, calls edit and writes it, as often as conflicts require.
func (h *Test) Update(object client.Object, edit func()) {
	h.T.Helper()
	backoff := retry.DefaultRetry
	backoff.Steps = 50
	require.NoError(h.T, retry.RetryOnConflict(backoff, func() error {
		if err := h.refresh(object); err != nil {
			return err
		}
		edit()
		return h.Client.Update(h.T.Context(), object)
	}), "update %s", describeObject(object))
}

// Delete deletes objects and does not wait for them to go.
func (h *Test) Delete(objects ...client.Object) {
	h.T.Helper()
	for _, object := range objects {
		err := h.Client.Delete(h.T.Context(), object, client.PropagationPolicy(metav1.DeletePropagationBackground))
		require.NoError(h.T, err, "delete %s", describeObject(object))
	}
}

// Annotate sets an annotation, or removes it if the value is empty.
func (h *Test) Annotate(object client.Object, key, value string) {
	h.T.Helper()
	h.Update(object, func() {
		annotations := object.GetAnnotations()
		if annotations == nil {
			annotations = map[string]string{}
		}
		if annotations[key] = value; value == "" {
			delete(annotations, key)
		}
		object.SetAnnotations(annotations)
	})
}

// SetNodeState makes a node kubelet.NodeNotReady, kubelet.NodeUnreachable, or kubelet.NodeReady again.
func (h *Test) SetNodeState(name, state string) {
	h.T.Helper()
	h.Annotate(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, kubelet.AnnotationNodeState, state)
}

// FailNewNode waits for an initialized node of the pool that has none of the old instances, and makes it NotReady.
// An image that fails after a set time would race with the controller, which may never see its node Ready.
func (h *Test) FailNewNode(pool string, oldInstanceIDs ...string) {
	h.T.Helper()
	var node string
	h.Until("a new node of pool "+pool+" to be initialized", func() bool {
		for _, claim := range h.Claims(pool) {
			if claim.Reached(v1.ConditionInitialized) && !slices.Contains(oldInstanceIDs, claim.Status.Instance.ID) {
				node = claim.Status.NodeName
			}
		}
		return node != ""
	})
	h.SetNodeState(node, kubelet.NodeNotReady)
}

// HoldNewNodes has the class's nodes join NotReady from now on, until ReleaseNodes.
// What waits for a new node then lasts until the test has seen it, however busy the machine.
func (h *Test) HoldNewNodes(class *v1.EC2NodeClass, pool *v1.NodePool) {
	h.T.Helper()
	h.Update(class, func() { class.Spec.Tags = map[string]string{kubelet.TagNodeState: kubelet.NodeNotReady} })
	// A rollback launches from the stable revision, so that must have the tag before the test edits anything else.
	h.WaitFor(pool, "the class's tags in the stable revision", func() bool {
		stable := &v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: pool.Status.Rollout.StableRevision}}
		return h.refresh(stable) == nil && stable.Spec.Class.Tags[kubelet.TagNodeState] == kubelet.NodeNotReady
	})
}

// WaitHeldNodes waits until exactly n of the pool's claims have a Node and are not initialized, and returns those.
func (h *Test) WaitHeldNodes(pool string, n int) (held []v1.NodeClaim) {
	h.T.Helper()
	h.Until(fmt.Sprintf("%d held nodes of pool %s", n, pool), func() bool {
		held = slices.DeleteFunc(h.Claims(pool), func(c v1.NodeClaim) bool {
			return !c.Reached(v1.ConditionRegistered) || c.Reached(v1.ConditionInitialized)
		})
		return len(held) == n
	})
	return held
}

// ReleaseNodes makes n held nodes Ready, and waits until they are initialized.
func (h *Test) ReleaseNodes(pool string, n int) {
	h.T.Helper()
	for _, claim := range h.WaitHeldNodes(pool, n) {
		h.SetNodeState(claim.Status.NodeName, kubelet.NodeReady)
		h.WaitFor(&claim, "initialized", func() bool { return claim.Reached(v1.ConditionInitialized) })
	}
}

// Claims lists a pool's claims.
func (h *Test) Claims(pool string) []v1.NodeClaim {
	h.T.Helper()
	var list v1.NodeClaimList
	require.NoError(h.T, h.Client.List(h.T.Context(), &list, client.MatchingLabels{v1.LabelNodePool: pool}))
	return list.Items
}

// Nodes lists a pool's Nodes.
func (h *Test) Nodes(pool string) []corev1.Node {
	h.T.Helper()
	var list corev1.NodeList
	require.NoError(h.T, h.Client.List(h.T.Context(), &list, client.MatchingLabels{v1.LabelNodePool: pool}))
	return list.Items
}

// Instances lists a pool's instances that are not terminated.
func (h *Test) Instances(pool string) []awssim.Instance {
	return slices.DeleteFunc(h.AWS.Instances(), func(i awssim.Instance) bool { return i.Tags[v1.TagNodePool] != pool })
}

// Pods lists the pods that a builder labelled with this name, terminating ones too.
func (h *Test) Pods(name string) []corev1.Pod {
	h.T.Helper()
	var list corev1.PodList
	require.NoError(h.T, h.Client.List(h.T.Context(), &list, client.InNamespace(h.Name), client.MatchingLabels(appLabels(name))))
	return list.Items
}

// Events lists the events about an object.
func (h *Test) Events(object client.Object) []corev1.Event {
	h.T.Helper()
	gvk, err := h.Client.GroupVersionKindFor(object)
	require.NoError(h.T, err)
	var list corev1.EventList
	require.NoError(h.T, h.Client.List(h.T.Context(), &list, client.InNamespace(object.GetNamespace()),
		client.MatchingFields{"involvedObject.kind": gvk.Kind, "involvedObject.name": object.GetName()}))
	return list.Items
}
