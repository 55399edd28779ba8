package disruption

import (
	"cmp"
	"slices"
	"sync"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// HeldByRepair is the Reason of the blocker that keeps consolidation from a node that is not Ready.
const HeldByRepair = "NotReady"

// Inspector finds the blockers of the nodes of one snapshot. It is not safe for concurrent use.
type Inspector struct {
	snapshot *cluster.Snapshot
	pdbs     *drain.Budgets
	moves    *move.Tracker
	// volumes is worked out on first need.
	volumes func() map[string]*drain.Blocker
	now     time.Time
}

// NewInspector indexes the snapshot's PodDisruptionBudgets.
func NewInspector(s *cluster.Snapshot, now time.Time) Inspector {
	volumes := sync.OnceValue(func() map[string]*drain.Blocker { return drain.LocalVolumes(s) })
	return Inspector{s, drain.NewBudgets(s.DisruptionBudgets), move.NewTracker(s, now), volumes, now}
}

// Blocker returns what, in the node itself or its pods, keeps it from going for the reason, or nil.
// It does not look at budgets, windows or room.
func (in Inspector) Blocker(n *cluster.Node, reason v1.DisruptionReason) *v1.Blocker {
	p := in.snapshot.Pool(n.Pool())
	if p == nil {
		return nil
	}
	firm, passing := in.inspect(p, n, reason, false)
	if firm != nil {
		return firm.blocker()
	}
	return passing.blocker()
}

// DrainBlocker returns the pod, PodDisruptionBudget or local volume that a draining node is waiting for, or nil.
func (in Inspector) DrainBlocker(n *cluster.Node) *v1.Blocker {
	p, d := in.snapshot.Pool(n.Pool()), n.Claim.Status.Departure
	if d == nil {
		return nil
	}
	policy := drain.PolicyFor(in.snapshot, p, n, d.Reason, d.Rollback)
	for _, pod := range n.Pods {
		if o := policy.Blocker(pod.Pod, in.pdbs, in.now); o != nil {
			return holdOf(o).blocker()
		}
	}
	if d.Reason.Voluntary() && d.Phase != v1.PhaseTerminating {
		return holdOf(in.volumes()[n.Name()]).blocker()
	}
	return nil
}

// Irreplaceable returns the local volume, or the pod without a controller, that keeps the node until a person acts, or nil.
func (in Inspector) Irreplaceable(n *cluster.Node) *v1.Blocker {
	if h := in.leftToRepair(n); h != nil && in.volumes()[n.Name()] != nil {
		return h.blocker()
	}
	policy := drain.Policy{Reason: v1.ReasonUnderutilized}
	for _, pod := range n.Pods {
		if o := policy.Protection(pod.Pod, in.now); o != nil && o.Kind == drain.NoController {
			return holdOf(o).blocker()
		}
	}
	return holdOf(in.volumes()[n.Name()]).blocker()
}

// leftToRepair keeps consolidation from a node that is not Ready. Its pods may only seem to be gone,
// and repair has a toleration and a brake for that.
func (in Inspector) leftToRepair(n *cluster.Node) *Blocker {
	if n.Ready() || !n.Initialized() {
		return nil
	}
	if volume := in.volumes()[n.Name()]; volume != nil {
		return holdf(HeldByRepair, "it is not Ready, and is not repaired, because %s", volume.Message)
	}
	return holdf(HeldByRepair, "the node is not Ready, so it is left to repair")
}

// inspect returns what keeps the node. A passing hold is a PodDisruptionBudget that will allow
// evictions again once its pods are healthy.
func (in Inspector) inspect(p *cluster.Pool, n *cluster.Node, reason v1.DisruptionReason, rollback bool) (firm, passing *Blocker) {
	if !n.Initialized() && !rollback && reason != v1.ReasonPoolDeleted {
		return holdf(HeldByStart, "the node is still starting"), nil
	}
	if firm, passing = in.protections(p, n, reason, rollback); firm != nil {
		return firm, nil
	}
	if last := n.Claim.Status.Abandoned; last.Holds(in.now) && (!rollback || last.Reason == reason) {
		return holdf(HeldByBackOff, "its last departure was called off (%s), so it stays", last.Message).until(last.RetryAt.Time), nil
	}
	if expected := in.moves.Expected(n); len(expected) > 0 && !rollback {
		return holdf(HeldByArrivals, "pods of %s have left the node, and may need it back", expected[0].Workload), nil
	}
	age := p.Spec.Disruption.MinNodeAge
	if grown := n.Created().Add(age.Or(0)); age != "" && in.now.Before(grown) && !rollback && reason != v1.ReasonPoolDeleted {
		return holdf(HeldByAge, "the node is younger than minNodeAge (%s)", age).until(grown), nil
	}
	return nil, passing
}

// protections is the part of inspect that users control on nodes and pods.
func (in Inspector) protections(p *cluster.Pool, n *cluster.Node, reason v1.DisruptionReason, rollback bool) (firm, passing *Blocker) {
	if h := in.leftToRepair(n); h != nil && consolidates(reason) {
		return h, nil
	}
	if o := drain.NodeProtection(n.Claim.Annotations, reason); o != nil {
		return holdOf(o), nil
	}
	if n.Node != nil {
		if o := drain.NodeProtection(n.Node.Annotations, reason); o != nil {
			return holdOf(o), nil
		}
	}
	// The pods of a deleted pool may have nowhere to go, which only its plan tells.
	if h := in.workloadHold(n); h != nil && reason != v1.ReasonPoolDeleted {
		return h, nil
	}
	// A node that has to go may start a drain that is sure to end. Saving money never overrides a pod's protection.
	required := !consolidates(reason)
	if required && lifetimeOf(p, n).TerminationGracePeriod != "" {
		return nil, nil
	}
	if o := in.volumes()[n.Name()]; o != nil {
		return holdOf(o), nil
	}
	policy := drain.PolicyFor(in.snapshot, p, n, reason, rollback)
	pdbs := in.pdbs
	if required && policy.MaxEvictionAttempts > 0 && policy.OnEvictionFailure == v1.EvictionForce {
		pdbs = nil
	}
	// A Job ends by itself, so whatever else keeps the node is the one to report.
	var job *Blocker
	for _, pod := range n.Pods {
		switch o := policy.Blocker(pod.Pod, pdbs, in.now); {
		case o == nil:
		case o.Kind == drain.RunningJob:
			job = cmp.Or(job, holdOf(o))
		case o.Kind != drain.PodDisruptionBudget || !in.recovers(pod):
			return holdOf(o), nil
		case passing == nil && !rollback:
			// A rollback does not wait: deleting the crashed pods is what restores their budget.
			passing = holdOf(o)
		}
	}
	return job, passing
}

// workloadHold returns what, in the state of their workloads, keeps the node's pods from being moved.
func (in Inspector) workloadHold(n *cluster.Node) *Blocker {
	for _, pod := range n.Pods {
		if o := in.moves.Blocker(pod); o != nil {
			return holdOf(o)
		}
	}
	return nil
}

func (in Inspector) recovers(pod *cluster.Pod) bool {
	matching := in.pdbs.Matching(pod.Pod)
	return len(matching) == 1 && matching[0].Status.ExpectedPods > matching[0].Status.DesiredHealthy
}

// lifetimeOf returns the timeouts that apply to the node: its revision's, or else its pool's.
func lifetimeOf(p *cluster.Pool, n *cluster.Node) *v1.NodeTemplateSpec {
	if n.Revision != nil {
		return &n.Revision.Spec.Template.Spec
	}
	return &p.Spec.Template.Spec
}

// runsController reports whether Tenon's own controller runs on the node.
func runsController(n *cluster.Node) bool {
	return slices.ContainsFunc(n.Pods, isController)
}

func isController(p *cluster.Pod) bool { return p.Labels["app.kubernetes.io/name"] == "tenon" }
