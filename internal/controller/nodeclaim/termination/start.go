package termination

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// Start records an action on its nodes' claims and creates its replacements. The caller
// holds t.Planning. The record comes first, so that whatever cuts Start short, the executor
// finds a replacement missing and abandons the action.
func Start(ctx context.Context, t *term.Term, action disruption.Action) error {
	d := v1.Departure{
		Reason: action.Reason, Message: action.Message, Phase: v1.PhaseReplacing,
		Action: rand.String(10), DrainFirst: action.DrainFirst, Rollback: action.Urgent,
	}
	for _, spec := range action.Replacements {
		d.Replacements = append(d.Replacements, term.ClaimName(spec.NodePool))
	}
	for _, n := range action.Nodes {
		recorded, err := Depart(ctx, t, n.Claim, d)
		if err != nil || !recorded {
			return err
		}
	}
	for i, spec := range action.Replacements {
		if _, err := t.CreateClaim(ctx, d.Replacements[i], spec); err != nil {
			return fmt.Errorf("create a replacement: %w", err)
		}
	}
	return nil
}

// Depart sends a node away for the reason in d, and reports whether that changed anything. It can
// be repeated, and can make a departure under way more urgent, never less. In PhaseReplacing the
// drain waits for other nodes to have room for the pods; with no phase it starts at once.
func Depart(ctx context.Context, t *term.Term, claim *v1.NodeClaim, d v1.Departure) (bool, error) {
	d.StartedAt = metav1.NewTime(t.Clock.Now())
	changed, err := update(ctx, t, claim, func(c *v1.NodeClaim) bool {
		if d.Reason.Voluntary() && c.Leaving() {
			return false
		}
		return escalate(&c.Status, d)
	})
	if changed {
		kind := corev1.EventTypeWarning
		if d.Reason.Voluntary() {
			kind = corev1.EventTypeNormal
		}
		Announce(t, claim, kind, "Disrupting", fmt.Sprintf("%s: %s", d.Reason, d.Message))
	}
	return changed, err
}

// escalate merges d into the status, and reports whether that changed it.
func escalate(status *v1.NodeClaimStatus, d v1.Departure) bool {
	current := status.Departure
	if current == nil {
		status.Departure = &d
		return true
	}
	sooner := d.Deadline != nil && (current.Deadline == nil || d.Deadline.Unix() < current.Deadline.Unix())
	hurried := current.Phase == v1.PhaseReplacing && d.Phase != v1.PhaseReplacing
	if current.Phase == v1.PhaseTerminating || !sooner && !hurried && !current.Reason.Voluntary() {
		return false
	}
	current.Reason, current.Message = d.Reason, d.Message
	if sooner {
		current.Deadline = d.Deadline
	}
	if hurried {
		current.Phase, current.Waiting = d.Phase, ""
	}
	return true
}

// update writes the status that edit leaves on a copy of the claim, if edit returns true.
// On a conflict, edit decides again on the claim as it now is.
func update(ctx context.Context, t *term.Term, claim *v1.NodeClaim, edit func(*v1.NodeClaim) bool) (changed bool, err error) {
	if cluster.IsPlaceholderClaim(claim) {
		return updateForeign(ctx, t, claim, edit)
	}
	before := claim
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if before == nil {
			before = &v1.NodeClaim{}
			// A claim that was adopted again has the same name, and none of this applies to it.
			if err := t.Live.Get(ctx, client.ObjectKeyFromObject(claim), before); err != nil || before.UID != claim.UID {
				return err
			}
		}
		after := before.DeepCopy()
		if !edit(after) {
			return nil
		}
		patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
		if err := t.Client.Status().Patch(ctx, after, patch); err != nil {
			before = nil
			return err
		}
		t.State.Observe(after)
		changed = true
		return nil
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("record the departure of %s: %w", claim.Name, err)
	}
	return changed, nil
}

// Announce puts an event on the claim and on its Node, where people look first.
func Announce(t *term.Term, claim *v1.NodeClaim, kind, reason, note string) {
	t.Log.Info(reason, "claim", claim.Name, "node", claim.Status.NodeName, "note", note)
	t.Events.Eventf(claim, nil, kind, reason, "Disrupt", "%s", note)
	if name := claim.Status.NodeName; name != "" {
		// kubectl describe finds a Node's events by its name in place of its UID.
		node := &corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name, UID: types.UID(name)}
		t.Events.Eventf(node, nil, kind, reason, "Disrupt", "%s", note)
	}
}
