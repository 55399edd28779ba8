package claims

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Inherited names the unlaunched claims that this leader did not create and must not launch. An earlier leader may
// have planned such a claim a moment ago. It may also come from a backup without its status, and have had its instance long since.
type Inherited struct {
	// AwaitingAdoption may be the claims of running nodes that have lost theirs.
	AwaitingAdoption sets.Set[string]
	// Unneeded are to be deleted, since nothing waits for them. A pool's spare capacity is planned again.
	Unneeded sets.Set[string]
}

// Has reports whether the claim is of either kind.
func (in Inherited) Has(claim string) bool {
	return in.AwaitingAdoption.Has(claim) || in.Unneeded.Has(claim)
}

// Inherited finds such claims in a snapshot.
func (m *Manager) Inherited(s *cluster.Snapshot) Inherited {
	in := Inherited{AwaitingAdoption: sets.New[string](), Unneeded: sets.New[string]()}
	adoptingPools := sets.New[string]()
	for _, n := range s.Nodes {
		if n.AwaitsAdoption() {
			adoptingPools.Insert(n.Node.Labels[v1.LabelNodePool])
		}
	}
	for _, n := range s.Nodes {
		if n.Claim == nil || !Unlaunched(n.Claim) || m.Created(n.Claim) {
			continue
		}
		if adoptingPools.Has(n.Pool()) || n.Claim.Annotations[v1.AnnotationAdopts] != "" {
			in.AwaitingAdoption.Insert(n.Claim.Name)
		} else if !needed(s, n) {
			in.Unneeded.Insert(n.Claim.Name)
		}
	}
	return in
}

// Unlaunched reports whether the claim has no instance, and has not been let go without one.
func Unlaunched(claim *v1.NodeClaim) bool {
	letGo := claim.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(claim, v1.Finalizer)
	return claim.Status.Instance == nil && !letGo
}

// needed reports whether a pending pod, or a node that is to be replaced, waits for the claim's node.
func needed(s *cluster.Snapshot, n *cluster.Node) bool {
	// Without its finalizer a claim could vanish in mid-launch.
	if !controllerutil.ContainsFinalizer(n.Claim, v1.Finalizer) {
		return false
	}
	if len(s.PendingPodsFor(n)) > 0 {
		return true
	}
	return slices.ContainsFunc(s.Nodes, func(old *cluster.Node) bool { return replaces(n.Claim, old) })
}

// replaces reports whether the claim is to take the place of the old node, or some of its pods.
func replaces(claim *v1.NodeClaim, old *cluster.Node) bool {
	_, ours := old.Labels()[v1.LabelNodePool]
	var named bool
	switch {
	case old.Claim == nil && !ours:
		// tenon migrate creates the replacements of Karpenter's nodes, and starts their departures only once those are up.
		named = slices.Contains(claim.Spec.Replaces, old.Name())
	case old.Claim != nil && old.Claim.Status.Departure != nil:
		named = slices.Contains(old.Claim.Status.Departure.Replacements, claim.Name)
	default:
		return false
	}
	return named || slices.ContainsFunc(old.Pods, func(p *cluster.Pod) bool { return slices.Contains(claim.Spec.Pods, p.Key()) })
}
