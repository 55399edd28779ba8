package disruption

import (
	"cmp"
	"iter"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// Inspector finds what, in a node itself or in its pods, blocks its departure. It does not look at
// node budgets, windows or free room. It works on one snapshot, and is not safe for concurrent use.
type Inspector struct {
	snapshot *cluster.Snapshot
	now      time.Time
	pdbs     *drain.Budgets
	moves    *move.Tracker
	// localVolumes returns drain.LocalVolumes, which it works out on first use.
	localVolumes func() map[string]*drain.Blocker
}

// NewInspector returns an inspector of the snapshot.
func NewInspector(s *cluster.Snapshot, now time.Time) Inspector {
	return Inspector{
		snapshot:     s,
		now:          now,
		pdbs:         drain.NewBudgets(s.DisruptionBudgets),
		moves:        move.NewTracker(s, now),
		localVolumes: sync.OnceValue(func() map[string]*drain.Blocker { return drain.LocalVolumes(s) }),
	}
}

// Blocker returns what keeps the node from leaving for the reason, or nil.
func (in Inspector) Blocker(n *cluster.Node, reason v1.DisruptionReason) *v1.Blocker {
	p := in.snapshot.Pool(n.Pool())
	if p == nil {
		return nil
	}
	lasting, transient := in.blockers(p, n, reason, false)
	return cmp.Or(lasting, transient).forStatus()
}

// LastingBlockers returns all that keeps the node from leaving for the reason, where Blocker returns the first. It leaves
// out a PodDisruptionBudget that will allow evictions once its pods are healthy.
func (in Inspector) LastingBlockers(n *cluster.Node, reason v1.DisruptionReason) []*Blocker {
	p := in.snapshot.Pool(n.Pool())
	if p == nil {
		return nil
	}
	var all []*Blocker
	for b, transient := range in.allProtections(p, n, reason, false) {
		if !transient {
			all = append(all, b)
		}
	}
	return append(all, in.delays(p, n, reason, false)...)
}

// Protection returns what protects the node or its pods from leaving for the reason, or nil. It leaves out a
// PodDisruptionBudget that will allow evictions once its pods are healthy.
func (in Inspector) Protection(n *cluster.Node, reason v1.DisruptionReason) *Blocker {
	p := in.snapshot.Pool(n.Pool())
	if p == nil {
		return nil
	}
	lasting, _ := in.protections(p, n, reason, false)
	return lasting
}

// DrainBlocker returns the pod, PodDisruptionBudget or local volume that a draining node is waiting for, or nil.
func (in Inspector) DrainBlocker(n *cluster.Node) *v1.Blocker {
	d := n.Departure()
	if d == nil {
		return nil
	}
	policy := policyOf(in.snapshot, n)
	for _, pod := range n.Pods {
		if b := policy.Blocker(pod.Pod, in.pdbs, in.now); b != nil {
			return fromDrain(b).forStatus()
		}
	}
	if d.Reason.Voluntary() && d.Phase != v1.PhaseTerminating {
		return in.volumeBlocker(n).forStatus()
	}
	return nil
}

// Irreplaceable returns the local volume, or the pod without a controller, that keeps the node until a person acts, or nil.
func (in Inspector) Irreplaceable(n *cluster.Node) *v1.Blocker {
	if b := in.notReadyBlocker(n); b != nil && in.volumeBlocker(n) != nil {
		return b.forStatus()
	}
	policy := drain.Policy{Reason: v1.ReasonUnderutilized}
	for _, pod := range n.Pods {
		if b := policy.Protection(pod.Pod, in.now); b != nil && b.Kind == drain.NoController {
			return fromDrain(b).forStatus()
		}
	}
	return in.volumeBlocker(n).forStatus()
}

func (in Inspector) volumeBlocker(n *cluster.Node) *Blocker {
	return fromDrain(in.localVolumes()[n.Name()])
}

// notReadyBlocker keeps consolidation from a node that has stopped being Ready. Its pods may only seem to be gone.
// Repair handles such a node: it waits for a recovery first, and stops when many nodes look broken at once.
func (in Inspector) notReadyBlocker(n *cluster.Node) *Blocker {
	if n.Ready() || !n.Initialized() {
		return nil
	}
	if volume := in.volumeBlocker(n); volume != nil {
		return blockerf(BlockedByRepair, "it is not Ready, and is not repaired, because %s", volume.Message)
	}
	return blockerf(BlockedByRepair, "the node is not Ready, so it is left to repair")
}

// blockers returns what keeps the node. A transient blocker is a PodDisruptionBudget that will allow
// evictions again once its pods are healthy. Every other blocker is lasting.
func (in Inspector) blockers(p *cluster.Pool, n *cluster.Node, reason v1.DisruptionReason, rollback bool) (lasting, transient *Blocker) {
	if sparesYoungNodes(reason, rollback) && !n.Initialized() {
		return blockerf(BlockedByStart, "the node is still starting"), nil
	}
	lasting, transient = in.protections(p, n, reason, rollback)
	if lasting != nil {
		return lasting, nil
	}
	if delays := in.delays(p, n, reason, rollback); len(delays) > 0 {
		return delays[0], nil
	}
	return nil, transient
}

// delays returns the blockers that come from the node's own past.
func (in Inspector) delays(p *cluster.Pool, n *cluster.Node, reason v1.DisruptionReason, rollback bool) []*Blocker {
	var all []*Blocker
	if last := n.Claim.Status.Abandoned; last.Holds(in.now) {
		// A rollback backs off only after a failed departure for its own reason.
		if !rollback || last.Reason == reason {
			all = append(all, blockerf(BlockedByBackOff, "its last departure was called off (%s), so it stays", last.Message).until(last.RetryAt.Time))
		}
	}
	if expected := in.moves.MovesExpectedBack(n); len(expected) > 0 && !rollback {
		all = append(all, blockerf(BlockedByArrivals,
			"pods of %s have left the node, and may need it back until their successors are Ready and past any canary's trial, or at the latest until %s",
			expected[0].Workload, formatTime(move.ReturnDeadline(expected...))))
	}
	minAge := p.Spec.Disruption.MinNodeAge
	oldEnoughAt := n.Created().Add(minAge.Or(0))
	if sparesYoungNodes(reason, rollback) && minAge != "" && in.now.Before(oldEnoughAt) {
		all = append(all, blockerf(BlockedByAge, "the node is younger than minNodeAge (%s)", minAge).until(oldEnoughAt))
	}
	return all
}

func sparesYoungNodes(reason v1.DisruptionReason, rollback bool) bool {
	return !rollback && reason != v1.ReasonPoolDeleted
}

// protections returns the blockers that still apply once a departure has started: those that guard the node's pods and data.
func (in Inspector) protections(p *cluster.Pool, n *cluster.Node, reason v1.DisruptionReason, rollback bool) (lasting, transient *Blocker) {
	// A Job ends by itself, so any other lasting blocker is the one to report.
	var job *Blocker
	for b, isTransient := range in.allProtections(p, n, reason, rollback) {
		switch {
		case isTransient:
			transient = cmp.Or(transient, b)
		case b.Reason == drain.RunningJob:
			job = cmp.Or(job, b)
		default:
			return b, nil
		}
	}
	return job, transient
}

// allProtections yields each protection, and whether it is transient.
func (in Inspector) allProtections(p *cluster.Pool, n *cluster.Node, reason v1.DisruptionReason, rollback bool) iter.Seq2[*Blocker, bool] {
	return func(yield func(*Blocker, bool) bool) {
		for _, b := range in.nodeProtections(n, reason) {
			if !yield(b, false) {
				return
			}
		}
		// A node that must leave may start a drain that has a deadline. Saving money never overrides a pod's protection.
		mustLeave := !isConsolidation(reason)
		if mustLeave && templateOf(p, n).TerminationGracePeriod != "" {
			return
		}
		if b := in.volumeBlocker(n); b != nil && !yield(b, false) {
			return
		}
		policy := drain.PolicyFor(in.snapshot, p, n, reason, rollback)
		pdbs := in.pdbs
		if mustLeave && policy.ForcesEvictions() {
			pdbs = nil
		}
		for _, pod := range n.Pods {
			b := policy.Blocker(pod.Pod, pdbs, in.now)
			if b == nil {
				continue
			}
			transient := b.Kind == drain.PodDisruptionBudget && in.pdbCanRecover(pod.Pod)
			// A rollback does not wait: deleting the crashed pods is what restores their budget.
			if transient && rollback {
				continue
			}
			if !yield(fromDrain(b), transient) {
				return
			}
		}
	}
}

// nodeProtections returns the protections that no terminationGracePeriod overrides.
func (in Inspector) nodeProtections(n *cluster.Node, reason v1.DisruptionReason) []*Blocker {
	var all []*Blocker
	if b := in.notReadyBlocker(n); b != nil && isConsolidation(reason) {
		all = append(all, b)
	}
	if b := drain.NodeProtection(n.Claim.Annotations, reason); b != nil {
		all = append(all, fromDrain(b))
	}
	if n.Node != nil {
		if b := drain.NodeProtection(n.Node.Annotations, reason); b != nil {
			all = append(all, fromDrain(b))
		}
	}
	// For a deleted pool, planBlocker asks this once it knows that the pods have somewhere to go.
	if b := in.workloadBlocker(n); b != nil && reason != v1.ReasonPoolDeleted {
		all = append(all, b)
	}
	return all
}

// workloadBlocker returns what, in the state of their workloads, keeps the node's pods from being moved.
func (in Inspector) workloadBlocker(n *cluster.Node) *Blocker {
	for _, pod := range n.Pods {
		if b := in.moves.Blocker(pod); b != nil {
			return fromDrain(b)
		}
	}
	return nil
}

// pdbCanRecover reports whether the pod's PodDisruptionBudget allows an eviction when all its pods are healthy.
func (in Inspector) pdbCanRecover(pod *corev1.Pod) bool {
	matching := in.pdbs.Matching(pod)
	return len(matching) == 1 && matching[0].Status.ExpectedPods > matching[0].Status.DesiredHealthy
}

// templateOf returns the template whose timeouts apply to the node: its revision's, or else its pool's.
func templateOf(p *cluster.Pool, n *cluster.Node) *v1.NodeTemplateSpec {
	if n.Revision != nil {
		return &n.Revision.Spec.Template.Spec
	}
	return &p.Spec.Template.Spec
}
