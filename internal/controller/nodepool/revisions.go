package nodepool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/resolve"
	"github.com/tenon-sh/tenon/internal/core/rollout"
)

const (
	// classGrace lets a pool be applied before its class without being Stalled in between.
	classGrace = 30 * time.Second
	// resolveGrace is how long calls to AWS may fail for a class before its pools are Stalled.
	resolveGrace = 2 * time.Minute
	// failureMemory is how long failed launches count against a pool that has stopped trying.
	failureMemory = 5 * time.Minute
	// sameAttemptWindow is the time within which the failures of one batch of claims count as one.
	sameAttemptWindow = 2 * time.Second
)

// problem is why a pool is not Ready.
type problem struct {
	reason, message string
	// grace is how long it may last before the pool is Stalled.
	grace time.Duration
}

// targetRevision returns the revision that matches the pool's declaration. It returns a problem instead
// if that declaration could launch nothing, so that the pool keeps its nodes and its last revisions.
func (r *Reconciler) targetRevision(ctx context.Context, s *cluster.Snapshot, pool *cluster.Pool) (*v1.NodePoolRevision, *problem, error) {
	if pool.DeletionTimestamp != nil {
		return nil, nil, nil
	}
	if errs := disruption.Validate(&pool.Spec); len(errs) > 0 {
		return nil, &problem{reason: v1.ReasonInvalidSchedule, message: errs.ToAggregate().Error()}, nil
	}
	if p := classProblem(pool); p != nil {
		return nil, p, nil
	}
	if err := r.State.MarketError(); err != nil {
		return nil, &problem{v1.ReasonInstanceTypesUnknown, aws.Explain(err), classGrace}, nil
	}
	revision, err := r.ensureRevision(ctx, s, resolve.Revision(pool.NodePool, pool.Class))
	if err != nil {
		return nil, nil, err
	}
	if why := rollout.WhyCannotLaunch(s, pool.NodePool, &revision.Spec, r.State.Types(revision)); why != "" {
		return nil, &problem{reason: v1.ReasonNoInstanceTypes, message: "spec.template.spec.requirements: " + why}, nil
	}
	if why := rollout.WhyFirstImageIsHeld(s, pool.NodePool, revision); why != "" {
		return nil, &problem{reason: v1.ReasonImageFailedElsewhere, message: why}, nil
	}
	return revision, nil, nil
}

func classProblem(pool *cluster.Pool) *problem {
	const field = "spec.template.spec.nodeClassRef.name"
	name := pool.Spec.Template.Spec.NodeClassRef.Name
	class := pool.Class
	if class == nil {
		return &problem{v1.ReasonNodeClassNotFound, fmt.Sprintf("%s: there is no EC2NodeClass %q; create it, or name another", field, name), classGrace}
	}
	ready := meta.FindStatusCondition(class.Status.Conditions, v1.ConditionReady)
	if class.Status.ObservedGeneration == class.Generation && ready != nil && ready.Status == metav1.ConditionFalse {
		p := &problem{v1.ReasonNodeClassNotReady, fmt.Sprintf("%s: EC2NodeClass %q is not ready: %s", field, name, ready.Message), resolveGrace}
		if meta.IsStatusConditionTrue(class.Status.Conditions, v1.ConditionStalled) {
			p.grace = 0
		}
		return p
	}
	if !class.IsResolved() {
		return &problem{reason: v1.ReasonNodeClassPending, message: fmt.Sprintf("Waiting for EC2NodeClass %q to be resolved", name)}
	}
	return nil
}

// ensureRevision finds the revision by value, or creates it, and puts it in the snapshot.
func (r *Reconciler) ensureRevision(ctx context.Context, s *cluster.Snapshot, inputs v1.NodePoolRevisionSpec) (*v1.NodePoolRevision, error) {
	existing := rollout.Revisions(s, inputs.NodePool)
	for _, revision := range slices.Backward(existing) {
		if rollout.Declares(revision, inputs) {
			return revision, nil
		}
	}
	revision := &v1.NodePoolRevision{
		ObjectMeta: metav1.ObjectMeta{Name: rollout.RevisionName(inputs), Labels: map[string]string{v1.LabelNodePool: inputs.NodePool}},
		Spec:       inputs,
	}
	revision.Spec.Number = 1
	if len(existing) > 0 {
		revision.Spec.Number = existing[len(existing)-1].Spec.Number + 1
	}
	return revision, r.createRevision(ctx, s, revision)
}

// createRevision also puts the revision in the snapshot.
func (r *Reconciler) createRevision(ctx context.Context, s *cluster.Snapshot, revision *v1.NodePoolRevision) error {
	err := r.Client.Create(ctx, revision)
	if apierrors.IsAlreadyExists(err) {
		err = r.APIReader.Get(ctx, client.ObjectKeyFromObject(revision), revision)
	}
	if err != nil {
		return fmt.Errorf("create revision %s: %w", revision.Name, err)
	}
	r.State.Observe(revision)
	// Snapshots share the map, so it is copied.
	revisions := map[string]*v1.NodePoolRevision{revision.Name: revision}
	maps.Copy(revisions, s.Revisions)
	s.Revisions = revisions
	return nil
}

// restoreRevisions makes again the revisions that were there at the last pass, have been deleted since, and are
// still needed. Without its stable revision a pool could not roll back.
func (r *Reconciler) restoreRevisions(ctx context.Context, s *cluster.Snapshot) error {
	for _, name := range slices.Sorted(maps.Keys(r.revisions)) {
		last := r.revisions[name]
		pool := s.Pool(last.Spec.NodePool)
		if s.Revisions[name] != nil || pool == nil || pool.Closing() {
			continue
		}
		// One that is only kept for an undo is the user's to give up.
		withoutUndo := pool.DeepCopy()
		withoutUndo.Status.Rollout.PreviousRevision = ""
		if !rollout.Referenced(s, withoutUndo).Has(name) {
			continue
		}
		restored := &v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: maps.Clone(last.Labels)}, Spec: *last.Spec.DeepCopy()}
		if err := r.createRevision(ctx, s, restored); err != nil {
			return err
		}
		r.Events.Eventf(pool.NodePool, nil, corev1.EventTypeWarning, "RevisionRestored", "Reconcile", "Revision %s was deleted while in use", name)
	}
	r.revisions = s.Revisions
	return nil
}
