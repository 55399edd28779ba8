package projection

import (
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/rollout"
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
			Reason: action.Reason, Phase: v1.PhaseDraining, StartedAt: metav1.NewTime(p.now), Rollback: action.Rollback, Action: strconv.Itoa(order),
		}
		for _, spec := range action.Replacements {
			departure.Replacements = append(departure.Replacements, p.launch(spec))
		}
		for _, n := range action.Nodes {
			p.editStatus(indexOf[n.Name()], func(status *v1.NodeClaimStatus) { status.Departure = departure })
		}
	}
	p.sortNodes()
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
