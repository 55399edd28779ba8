package claims

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/kube"
)

// RemoveFinalizer takes Tenon's finalizer off a claim or a Node, unless that is gone.
func (m *Manager) RemoveFinalizer(ctx context.Context, obj client.Object) error {
	current := obj.DeepCopyObject().(client.Object)
	return client.IgnoreNotFound(m.Patcher.RemoveFinalizer(ctx, current, kube.RetryOnConflict))
}

// RemoveNode removes a Node whose instance is gone.
func (m *Manager) RemoveNode(ctx context.Context, node *corev1.Node) error {
	if err := kube.Delete(ctx, m.Client, node); err != nil {
		return err
	}
	return m.RemoveFinalizer(ctx, node)
}

// Drop removes a claim, and touches neither its instance nor its Node.
func (m *Manager) Drop(ctx context.Context, claim *v1.NodeClaim, why string) error {
	// The finalizer goes first, or the deletion would ask for a drain.
	if err := m.RemoveFinalizer(ctx, claim); err != nil {
		return err
	}
	if err := kube.Delete(ctx, m.Client, claim); err != nil {
		return err
	}
	m.Announce(claim, corev1.EventTypeWarning, "ClaimDropped", why)
	return nil
}

// Disown lets go of the claim and the Node of an instance that is not this cluster's. Either may be nil.
func (m *Manager) Disown(ctx context.Context, instanceID string, claim *v1.NodeClaim, node *corev1.Node) error {
	if node != nil {
		current := node.DeepCopy()
		err := m.Patcher.Patch(ctx, current, kube.RetryOnConflict, func() {
			drain.ReopenNode(current)
			controllerutil.RemoveFinalizer(current, v1.Finalizer)
		})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if claim == nil {
		return nil
	}
	return m.Drop(ctx, claim, fmt.Sprintf("Instance %s is not tagged for this cluster, so it is left running", instanceID))
}
