package claims

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/kube"
)

// actionIDLength is how many random characters name the departures that go together.
const actionIDLength = 10

// StartAction starts the departures of an action's nodes and creates its replacements. The caller holds
// m.Planning. The departures come first, so that whatever cuts this short, package termination finds a
// replacement missing and abandons the action.
func (m *Manager) StartAction(ctx context.Context, action disruption.Action) error {
	departure := v1.Departure{
		Reason: action.Reason, Message: action.Message, Phase: v1.PhaseReplacing,
		Action: rand.String(actionIDLength), DrainFirst: action.DrainFirst, Rollback: action.Rollback,
	}
	for _, spec := range action.Replacements {
		departure.Replacements = append(departure.Replacements, kube.NewClaimName(spec.NodePool))
	}
	for _, n := range action.Nodes {
		started, err := m.StartDeparture(ctx, n.Claim, departure)
		if err != nil || !started {
			return err
		}
	}
	for i, spec := range action.Replacements {
		if _, err := m.Create(ctx, departure.Replacements[i], spec); err != nil {
			return fmt.Errorf("create a replacement: %w", err)
		}
	}
	return nil
}

// StartDeparture records that a node must go, and reports whether that changed anything. It can be
// repeated, and can make a departure that is under way more urgent, never less. In PhaseReplacing the
// drain waits for other nodes to have room for the pods. With no phase it starts at once.
func (m *Manager) StartDeparture(ctx context.Context, claim *v1.NodeClaim, departure v1.Departure) (bool, error) {
	departure.StartedAt = metav1.NewTime(m.Clock.Now())
	changed, err := m.UpdateStatus(ctx, claim, func(current *v1.NodeClaim) bool {
		if departure.Reason.Voluntary() && current.Leaving() {
			return false
		}
		return escalate(&current.Status, departure)
	})
	if changed {
		eventType := corev1.EventTypeWarning
		if departure.Reason.Voluntary() {
			eventType = corev1.EventTypeNormal
		}
		m.Announce(claim, eventType, "Disrupting", fmt.Sprintf("%s: %s", departure.Reason, departure.Message))
	}
	return changed, err
}

// escalate merges a new departure into the status, and reports whether that changed it.
func escalate(status *v1.NodeClaimStatus, next v1.Departure) bool {
	current := status.Departure
	if current == nil {
		status.Departure = &next
		return true
	}
	if current.Phase == v1.PhaseTerminating {
		return false
	}
	endsSooner := next.Deadline != nil && (current.Deadline == nil || next.Deadline.Unix() < current.Deadline.Unix())
	skipsReplacing := current.Phase == v1.PhaseReplacing && next.Phase != v1.PhaseReplacing
	if !endsSooner && !skipsReplacing && !current.Reason.Voluntary() {
		return false
	}
	current.Reason = next.Reason
	current.Message = next.Message
	if endsSooner {
		current.Deadline = next.Deadline
	}
	if skipsReplacing {
		current.Phase = next.Phase
		current.Waiting = ""
	}
	return true
}

// UpdateStatus lets edit change a copy of the claim, and writes the copy's status if edit returns true.
// On a conflict, edit decides again on the claim as it now is. A claim that is gone is no error.
func (m *Manager) UpdateStatus(ctx context.Context, claim *v1.NodeClaim, edit func(*v1.NodeClaim) bool) (changed bool, err error) {
	if cluster.IsPlaceholderClaim(claim) {
		changed, err = m.updatePlaceholderStatus(ctx, claim, edit)
	} else {
		current := claim.DeepCopy()
		err = m.Patcher.PatchStatus(ctx, current, kube.RetryOnConflict, func() {
			edited := current.DeepCopy()
			changed = edit(edited)
			if changed {
				current.Status = edited.Status
			}
		})
	}
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("record the departure of %s: %w", claim.Name, err)
	}
	return changed && err == nil, nil
}

// updatePlaceholderStatus serves a node of Karpenter's, whose departure is kept in an annotation of its Node.
func (m *Manager) updatePlaceholderStatus(ctx context.Context, claim *v1.NodeClaim, edit func(*v1.NodeClaim) bool) (changed bool, err error) {
	node := &corev1.Node{}
	if err := m.APIReader.Get(ctx, client.ObjectKeyFromObject(claim), node); err != nil {
		return false, err
	}
	err = m.Patcher.Patch(ctx, node, kube.RetryOnConflict, func() {
		before := node.Annotations[v1.AnnotationDeparture]
		foreign := cluster.ForeignDepartureOf(node)
		placeholder := foreign.PlaceholderClaim(node)
		if edit(placeholder) {
			foreign.Departure = placeholder.Status.Departure
			foreign.Abandoned = placeholder.Status.Abandoned
			foreign.Store(node)
		}
		changed = node.Annotations[v1.AnnotationDeparture] != before
	})
	return changed, err
}
