package disruption

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/kube"
)

const (
	// stuckAfter is how long a drain may wait for a pod before that counts as a blocker.
	stuckAfter = 15 * time.Second
	// maxWrites bounds the status writes and the events of one pass, so that reporting on a large fleet delays no action.
	// Each write is a change, which brings on the next pass.
	maxWrites = 100
)

// syncClaimStatuses brings each claim's blocker and lastPodLeftAt up to date.
func (r *Reconciler) syncClaimStatuses(ctx context.Context, s *cluster.Snapshot, decision *disruption.Decision) error {
	now := r.Clock.Now()
	inspector := disruption.NewInspector(s, now)
	var writes []func() error
	for _, n := range s.Nodes {
		if n.Claim == nil || !r.mayDisrupt(n.Pool()) || len(writes) == maxWrites {
			continue
		}
		blocker := decision.Verdicts[n.Claim.Name].StatusBlocker()
		// A drain that has run for a while reports the pod that it waits for.
		if d := n.Claim.Status.Departure; d != nil && d.DrainStartedAt != nil && now.Sub(d.DrainStartedAt.Time) >= stuckAfter {
			blocker = inspector.DrainBlocker(n)
		}
		left, due := r.activity.podLeftAtToStore(s.Pool(n.Pool()), n, now)
		if due || !ptr.Equal(blocker, n.Claim.Status.Blocker) {
			writes = append(writes, func() error { return r.patchClaimStatus(ctx, n, blocker, left, due) })
		}
	}
	return loop.ParallelDo(writes, func(write func() error) error { return client.IgnoreNotFound(write()) })
}

func (r *Reconciler) patchClaimStatus(ctx context.Context, n *cluster.Node, blocker *v1.Blocker, left time.Time, leftDue bool) error {
	claim := n.Claim.DeepCopy()
	err := r.Patcher.PatchStatus(ctx, claim, kube.Overwrite, func() {
		claim.Status.Blocker = blocker
		if leftDue {
			claim.Status.LastPodLeftAt = &metav1.Time{Time: left}
		}
	})
	if err != nil || blocker == nil || ptr.Equal(blocker, n.Claim.Status.Blocker) {
		return err
	}
	eventType := corev1.EventTypeWarning
	if disruption.BlocksWholePool(blocker.Reason) {
		eventType = corev1.EventTypeNormal
	}
	r.Claims.Announce(claim, eventType, "DisruptionBlocked", blocker.Reason+": "+blocker.Message)
	return nil
}
