package launch

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// inherited sorts the unlaunched claims that this term did not create. An earlier leader may have planned them
// a moment ago, or they may come from a backup without their status, and have had their instances long since.
type inherited struct {
	// held claims may be those of nodes that await adoption.
	held sets.Set[string]
	// unneeded claims are deleted. What a pool keeps ahead of demand is planned again.
	unneeded sets.Set[string]
}

func sortInherited(s *cluster.Snapshot, planned func(*v1.NodeClaim) bool) inherited {
	in := inherited{held: sets.New[string](), unneeded: sets.New[string]()}
	adopting := sets.New[string]()
	for _, n := range s.Nodes {
		if n.AwaitsAdoption() {
			adopting.Insert(n.Node.Labels[v1.LabelNodePool])
		}
	}
	for _, n := range s.Nodes {
		switch {
		case n.Claim == nil || !unlaunched(n.Claim) || planned(n.Claim):
		case adopting.Has(n.Pool()), n.Claim.Annotations[v1.AnnotationAdopts] != "":
			in.held.Insert(n.Claim.Name)
		case !needed(s, n):
			in.unneeded.Insert(n.Claim.Name)
		}
	}
	return in
}

// Doubted returns the names of the unlaunched claims that may never be launched, having come from a backup.
func Doubted(s *cluster.Snapshot, planned func(*v1.NodeClaim) bool) sets.Set[string] {
	in := sortInherited(s, planned)
	return in.held.Union(in.unneeded)
}

// needed reports whether a pod or a departure waits for the claim's node.
func needed(s *cluster.Snapshot, n *cluster.Node) bool {
	// Without its finalizer a claim could vanish in mid-launch.
	if !controllerutil.ContainsFinalizer(n.Claim, v1.Finalizer) {
		return false
	}
	planned := func(p *cluster.Pod) bool { return slices.Contains(n.Claim.Spec.Pods, p.Key()) }
	return len(s.PendingPodsFor(n)) > 0 || slices.ContainsFunc(s.Nodes, func(old *cluster.Node) bool {
		// tenon migrate creates the replacements of Karpenter's nodes, and starts their departures only once those are up.
		if _, ours := old.Labels()[v1.LabelNodePool]; !ours && old.Claim == nil {
			return slices.Contains(n.Claim.Spec.Replaces, old.Name()) || slices.ContainsFunc(old.Pods, planned)
		}
		if old.Claim == nil || old.Claim.Status.Departure == nil {
			return false
		}
		return slices.Contains(old.Claim.Status.Departure.Replacements, n.Claim.Name) || slices.ContainsFunc(old.Pods, planned)
	})
}
