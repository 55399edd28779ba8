package lifecycle

import (
	"context"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// nominate tells kube-scheduler which node each pending pod was planned for. Left to
// itself it fills the first nodes that join with the wrong mix, and strands the rest.
// A nomination is only a hint, so one that fails is not worth holding a node for.
func (r *Reconciler) nominate(ctx context.Context, planned []*cluster.Pod, n *cluster.Node) {
	// A pod that is already nominated is preempting others, or was nominated by the last pass.
	pods := slices.DeleteFunc(planned, func(p *cluster.Pod) bool { return p.Status.NominatedNodeName != "" })
	err := loop.ParallelDo(pods, func(pod *cluster.Pod) error {
		before := &corev1.Pod{}
		before.Namespace, before.Name = pod.Namespace, pod.Name
		after := before.DeepCopy()
		after.Status.NominatedNodeName = n.Node.Name
		return client.IgnoreNotFound(r.Client.Status().Patch(ctx, after, client.MergeFrom(before)))
	})
	if err != nil {
		logr.FromContextOrDiscard(ctx).V(1).Info("Could not nominate every pod", "error", err.Error())
	}
}
