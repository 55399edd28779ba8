package termination

import (
	"context"
	"fmt"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

const (
	// detachTimeout bounds the wait for a CSI driver that may be gone. EC2 detaches what is left when the instance ends.
	detachTimeout = 5 * time.Minute

	attachmentsByNode = "spec.nodeName"
)

func indexAttachments(mgr ctrl.Manager) error {
	return mgr.GetFieldIndexer().IndexField(context.Background(), &storagev1.VolumeAttachment{}, attachmentsByNode, func(o client.Object) []string {
		return []string{o.(*storagev1.VolumeAttachment).Spec.NodeName}
	})
}

// awaitedDetachment returns a message while a volume of an evicted pod is still attached, or "". A pod
// starts elsewhere minutes sooner if its volume is detached before the instance shuts down.
func (p *pass) awaitedDetachment(ctx context.Context, n *cluster.Node, drainedAt time.Time) (string, error) {
	var attachments storagev1.VolumeAttachmentList
	if err := p.client.List(ctx, &attachments, client.MatchingFields{attachmentsByNode: n.Node.Name}); err != nil {
		return "", fmt.Errorf("list the volumes of %s: %w", n.Node.Name, err)
	}
	if len(attachments.Items) == 0 || drain.Unreachable(n.Node) || p.forceDueOrRequeue(n) || p.timer.dueOrRequeue(drainedAt.Add(detachTimeout)) {
		return "", nil
	}
	inUse := p.volumesOfRemainingPods(n)
	var names []string
	for _, a := range attachments.Items {
		if name := a.Spec.Source.PersistentVolumeName; name != nil && !slices.Contains(inUse, *name) {
			names = append(names, *name)
		}
	}
	if len(names) == 0 {
		return "", nil
	}
	p.timer.requeueAfter(pollInterval)
	return fmt.Sprintf("volume %s is still attached", slices.Min(names)), nil
}

// volumesOfRemainingPods returns the persistent volumes of the pods that are still on the drained node.
// Those pods run until the instance ends, so their volumes never detach.
func (p *pass) volumesOfRemainingPods(n *cluster.Node) []string {
	var names []string
	for _, pod := range n.Pods {
		for _, name := range pod.VolumeClaims {
			if pvc := p.snapshot.VolumeClaims[client.ObjectKey{Namespace: pod.Namespace, Name: name}]; pvc != nil {
				names = append(names, pvc.Spec.VolumeName)
			}
		}
	}
	return names
}
