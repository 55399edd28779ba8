package termination

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// excludedByTenon tells our load balancer exclusion from one that the user set, which has to stay.
const excludedByTenon = "tenon"

func tainted(node *corev1.Node) bool {
	return !slices.ContainsFunc(drainTaints(node), func(key string) bool { return !cluster.HasTaint(node, key) })
}

// taint keeps new pods off the node.
func taint(node *corev1.Node) {
	for _, key := range drainTaints(node) {
		if !cluster.HasTaint(node, key) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		}
	}
}

func isolated(node *corev1.Node) bool {
	return tainted(node) && metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers)
}

// isolate also takes the node out of load balancers.
func isolate(node *corev1.Node) {
	taint(node)
	if !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, excludedByTenon)
	}
}

// reopen undoes isolate. Pods may need the node back, so it is not left closed to Jobs either.
func reopen(node *corev1.Node) {
	cluster.SetClosedToJobs(node, false)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return slices.Contains(drainTaints(node), t.Key)
	})
	if node.Labels[corev1.LabelNodeExcludeBalancers] == excludedByTenon {
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
	}
}

// editNode applies edit to the Node, if there is one and edit changes it.
func (p *pass) editNode(ctx context.Context, n *cluster.Node, edit func(*corev1.Node)) error {
	if n.Node == nil {
		return nil
	}
	if n.Foreign() {
		edit = whileDeparting(edit)
	}
	written, err := patch(ctx, p.Term, n.Node, edit)
	if written != nil {
		p.State.Observe(written)
	}
	return err
}

// patch returns what it wrote, or nil if edit changed nothing or the object is gone.
func patch[T any, P kube.Object[T]](ctx context.Context, t *term.Term, obj P, edit func(P)) (P, error) {
	written, err := kube.Edit(ctx, t.Live, t.Client, obj, func(obj P) error {
		edit(obj)
		return nil
	})
	return written, client.IgnoreNotFound(err)
}

// remove deletes the object, and not a later one of its name. A pod is first marked as disrupted.
func remove(ctx context.Context, t *term.Term, obj client.Object, options ...client.DeleteOption) error {
	if obj.GetDeletionTimestamp() != nil && len(options) == 0 {
		return nil
	}
	if pod, ok := obj.(*corev1.Pod); ok {
		if err := markLatestDisrupted(ctx, t, pod); err != nil {
			return fmt.Errorf("mark pod %s as disrupted: %w", pod.Name, err)
		}
	}
	// The snapshot's objects are shared, and a client may write its answer into what it is given.
	target := obj.DeepCopyObject().(client.Object)
	err := t.Client.Delete(ctx, target, append(options, client.Preconditions{UID: new(obj.GetUID())})...)
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("delete %s: %w", obj.GetName(), err)
	}
	return nil
}

// RemoveNode removes a Node whose instance is gone.
func RemoveNode(ctx context.Context, t *term.Term, node *corev1.Node) error {
	if err := remove(ctx, t, node); err != nil {
		return err
	}
	_, err := patch(ctx, t, node, func(n *corev1.Node) { controllerutil.RemoveFinalizer(n, v1.Finalizer) })
	return err
}
