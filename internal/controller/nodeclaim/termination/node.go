package termination

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// editNode applies edit to the Node, if there is one and edit changes it.
func (p *pass) editNode(ctx context.Context, n *cluster.Node, edit func(*corev1.Node)) error {
	if n.Node == nil {
		return nil
	}
	if n.Foreign() {
		edit = whileDeparting(edit)
	}
	node := n.Node.DeepCopy()
	return client.IgnoreNotFound(p.Patcher.Patch(ctx, node, kube.RetryOnConflict, func() { edit(node) }))
}
