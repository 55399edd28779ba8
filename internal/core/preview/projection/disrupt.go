package projection

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// disrupt starts the departures that the arbiter chooses, and launches their replacements.
func (p *projection) disrupt() {
	decision := p.decide()
	// The controller acts on a second decision, which sees the taints that the first has asked for.
	if p.paced && p.setCandidateTaints(&decision) && len(decision.Actions) > 0 {
		decision = p.decide()
		p.setCandidateTaints(&decision)
	}
	p.ledger = decision.Ledger
	p.recordBlockers(&decision)
	if len(decision.Actions) == 0 {
		return
	}
	p.progressed = true
	indexOf := map[string]int{}
	for i, n := range p.snapshot.Nodes {
		indexOf[n.Name()] = i
	}
	for order, action := range decision.Actions {
		departure := &v1.Departure{
			Reason: action.Reason, Phase: v1.PhaseDraining, StartedAt: metav1.NewTime(p.now), Action: strconv.Itoa(order),
			Rollback: action.Rollback, DrainFirst: action.DrainFirst,
		}
		for _, spec := range action.Replacements {
			departure.Replacements = append(departure.Replacements, p.launch(spec))
		}
		for _, n := range action.Nodes {
			p.setDeparture(indexOf[n.Name()], departure)
		}
	}
	p.sortNodes()
}

// setDeparture starts the departure of the node at an index, or calls it off if departure is nil.
func (p *projection) setDeparture(i int, departure *v1.Departure) {
	n := p.snapshot.Nodes[i]
	claim := *n.Claim
	claim.Status.Departure = departure
	var node *corev1.Node
	if n.Node != nil {
		node = new(*n.Node)
		node.Spec.Taints = sliceutil.Filter(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key != v1.TaintDisrupted })
		if departure != nil {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1.TaintDisrupted, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	p.snapshot.Nodes[i] = p.newNode(node, &claim, n.Pods)
}

// withdrawDepartures keeps the nodes that a superseded rollout had begun to drain.
func (p *projection) withdrawDepartures() {
	for i, n := range p.snapshot.Nodes {
		if n.Departure() != nil && p.snapshot.WithdrawalReason(n) != "" {
			p.setDeparture(i, nil)
			p.progressed = true
		}
	}
}

// abandonFailedMoves calls off for good the departures whose pods were planned a node and get none, as the controller does.
func (p *projection) abandonFailedMoves() {
	for i, n := range p.snapshot.Nodes {
		if n.Departure() == nil {
			continue
		}
		if reason := p.held[n.Claim.Name].Reason; reason != BlockedByRefusal && reason != disruption.BlockedByNoRoom {
			continue
		}
		p.refused[n.Claim.Name] = p.held[n.Claim.Name]
		p.setDeparture(i, nil)
		p.snapshot.Nodes[i].Claim.Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "true"}
		p.progressed = true
	}
}

func (p *projection) decide() disruption.Decision {
	return disruption.Decide(p.snapshot, rollout.DisruptionInput(p.snapshot, p.ledger, p.now), p.now)
}

// setCandidateTaints marks the nodes that go next, and reports whether that changed any.
func (p *projection) setCandidateTaints(decision *disruption.Decision) (changed bool) {
	for i, n := range p.snapshot.Nodes {
		if n.Claim == nil || n.Node == nil || n.Leaving() {
			continue
		}
		verdict := decision.Verdicts[n.Claim.Name]
		if candidate := verdict.Queued() || verdict.Starts(); candidate != n.IsDisruptionCandidate() {
			node := *n.Node
			node.Spec.Taints = slices.Clone(node.Spec.Taints)
			cluster.SetDisruptionCandidate(&node, candidate)
			p.snapshot.Nodes[i] = p.newNode(&node, n.Claim, n.Pods)
			changed = true
		}
	}
	return changed
}

// recordBlockers writes the blockers to the claims, where rollouts read them, and notes which of them end by themselves.
func (p *projection) recordBlockers(decision *disruption.Decision) {
	for i, n := range p.snapshot.Nodes {
		if n.Claim == nil || n.Leaving() {
			continue
		}
		name := n.Claim.Name
		verdict := decision.Verdicts[name]
		// What the guard against churn holds back is a small saving, for up to two days. The fleet counts as settled without it.
		if b := verdict.Blocker; b != nil && b.Until.After(p.now) && b.Reason != disruption.BlockedByMoves {
			p.waits[wait{name, b.Reason}] = b.Until
		}
		blocker := verdict.StatusBlocker()
		if !ptr.Equal(blocker, n.Claim.Status.Blocker) {
			p.editStatus(i, func(status *v1.NodeClaimStatus) { status.Blocker = blocker })
		}
		if blocker == nil {
			continue
		}
		// A rollout gives the place of a blocked node to another, which may be able to go.
		if p.held[name].Reason != blocker.Reason && !disruption.BlocksWholePool(blocker.Reason) {
			p.progressed = true
		}
		p.held[name] = *blocker
	}
}
