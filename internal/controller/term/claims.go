package term

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/backoff"
)

// ClaimName returns a new name for a claim of the pool.
func ClaimName(pool string) string {
	return pool + "-" + rand.String(8)
}

// CreateClaim creates a claim, which the next snapshot holds.
func (t *Term) CreateClaim(ctx context.Context, name string, spec v1.NodeClaimSpec) (*v1.NodeClaim, error) {
	claim := &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{v1.LabelNodePool: spec.NodePool}, Finalizers: []string{v1.Finalizer},
		},
		Spec: spec,
	}
	if err := t.Client.Create(ctx, claim); err != nil {
		return nil, fmt.Errorf("create claim %s: %w", name, err)
	}
	t.planned.Store(claim.UID, true)
	t.State.Observe(claim)
	return claim, nil
}

// Planned reports whether this term has created an unlaunched claim. Any other may come from a backup.
func (t *Term) Planned(claim *v1.NodeClaim) bool {
	_, planned := t.planned.Load(claim.UID)
	return planned
}

// KeepPlanned forgets every claim but these. The caller holds t.Planning.
func (t *Term) KeepPlanned(unlaunched []*v1.NodeClaim) {
	keep := map[any]bool{}
	for _, claim := range unlaunched {
		keep[claim.UID] = true
	}
	for uid := range t.planned.Range {
		if !keep[uid] {
			t.planned.Delete(uid)
		}
	}
}

// FailStart gives up on a claim that will not become a node. It records why on the
// claim and against its pool, and deletes it. claim must be the caller's own copy.
func (t *Term) FailStart(ctx context.Context, claim *v1.NodeClaim, condition, reason, message string) error {
	if claim.DeletionTimestamp != nil {
		return nil
	}
	err := t.PatchStatus(ctx, claim, func() {
		t.SetCondition(&claim.Status.Conditions, condition, false, reason, message)
		claim.Status.Departure = &v1.Departure{Reason: v1.ReasonFailedToStart, Message: message, StartedAt: metav1.NewTime(t.Clock.Now())}
	}, client.MergeFromWithOptimisticLock{})
	if err != nil {
		return err
	}
	if reason != v1.ReasonNoCapacity {
		failure := backoff.Failure{Revision: claim.Spec.Revision, Claim: claim.Name, Reason: reason, Message: message}
		if claim.Status.Instance != nil {
			failure.ImageID = claim.Status.Instance.ImageID
			failure.Family = claim.Status.Instance.Labels[v1.LabelInstanceFamily]
		}
		t.State.Failures.Add(claim.Spec.NodePool, failure)
	}
	t.Log.Info("Failed to start", "claim", claim.Name, "pool", claim.Spec.NodePool, "reason", reason, "message", message)
	t.Events.Eventf(claim, nil, corev1.EventTypeWarning, reason, "Start", "%s", message)
	if err := t.Client.Delete(ctx, claim); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete claim %s: %w", claim.Name, err)
	}
	return nil
}
