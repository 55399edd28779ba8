package rollout

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drift"
)

func targetComparer(s *cluster.Snapshot, pool *v1.NodePool, target *v1.NodePoolRevisionSpec, restartAt time.Time) *drift.Comparer {
	return drift.NewComparer(s, target, drift.Options{Ignore: pool.Spec.Rollout.Ignore, RestartAt: restartAt})
}

// stableComparer ignores requirements. Replacements obey the current ones, so a node that broke
// the stable revision's would be replaced by one that breaks them too.
func stableComparer(s *cluster.Snapshot, pool *v1.NodePool, stable *v1.NodePoolRevisionSpec) *drift.Comparer {
	return drift.NewComparer(s, stable, drift.Options{Ignore: append([]v1.DriftField{"requirements"}, pool.Spec.Rollout.Ignore...)})
}

func restartedAt(status *v1.RolloutStatus) time.Time {
	if status.Handled.Restart == nil {
		return time.Time{}
	}
	return status.Handled.Restart.Time
}

func driftByClaim(comparer *drift.Comparer, nodes []*cluster.Node) map[string]drift.Report {
	byClaim := make(map[string]drift.Report, len(nodes))
	for _, n := range nodes {
		byClaim[n.Claim.Name] = comparer.Node(n)
	}
	return byClaim
}

func (r *rollout) computeDrift() {
	r.byClaim = make(map[string]*cluster.Node, len(r.nodes))
	for _, n := range r.nodes {
		r.byClaim[n.Claim.Name] = n
	}
	r.comparer = targetComparer(r.snapshot, r.pool.NodePool, &r.target.Spec, restartedAt(r.status))
	r.targetDrift = driftByClaim(r.comparer, r.nodes)
	if r.stable != nil {
		r.stableDrift = driftByClaim(stableComparer(r.snapshot, r.pool.NodePool, &r.stable.Spec), r.nodes)
	}
}

// classifyNodes fills in oldNodes and newNodes. The drift and the rejected nodes must be known.
func (r *rollout) classifyNodes() {
	rejected := sets.New(r.status.RejectedNodes...)
	r.oldNodes, r.newNodes = nil, nil
	for _, n := range r.nodes {
		name := n.Claim.Name
		if rejected.Has(name) {
			continue
		}
		// After a restart or narrower requirements, new nodes match the stable revision too, and only their age tells them apart.
		launchedDuringRollout := r.status.WaveStartedAt != nil && r.launchedSinceStart(n)
		switch {
		case r.targetDrift[name].NeedsWave():
			r.oldNodes = append(r.oldNodes, n)
		case r.stableDrift[name].NeedsWave() || launchedDuringRollout:
			r.newNodes = append(r.newNodes, n)
		}
	}
}

func (r *rollout) launchedSinceStart(n *cluster.Node) bool {
	return !n.Created().Before(r.status.StartedAt.Time)
}

// needsReplacement reports whether the node cannot be brought to the target in place.
func (r *rollout) needsReplacement(n *cluster.Node) bool {
	return r.targetDrift[n.Claim.Name].Action() == v1.DriftReplace
}

// staying returns a new slice of the nodes that are not leaving.
func staying(nodes []*cluster.Node) []*cluster.Node {
	return slices.DeleteFunc(slices.Clone(nodes), (*cluster.Node).Leaving)
}

func hasMovablePods(n *cluster.Node) bool {
	return slices.ContainsFunc(n.Pods, (*cluster.Pod).Movable)
}

func claimNames(nodes []*cluster.Node) []string {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Claim.Name)
	}
	slices.Sort(names)
	return names
}

func oldestFirst(a, b *cluster.Node) int {
	return a.Created().Compare(b.Created())
}

// describeDrift sums up why nodes need a wave, naming each field once.
func describeDrift(nodes []*cluster.Node, reports map[string]drift.Report) string {
	var change drift.Report
	for _, n := range nodes {
		for _, d := range reports[n.Claim.Name].AtLeast(v1.DriftInPlaceGated) {
			if !slices.ContainsFunc(change, func(seen v1.Difference) bool { return seen.Field == d.Field }) {
				change = append(change, d)
			}
		}
	}
	return change.String()
}

func (r *rollout) describeDeclaredChange() string {
	if r.stable == nil {
		return ""
	}
	all := drift.Between(&r.stable.Spec, &r.target.Spec, r.spec.Ignore)
	return cmp.Or(all.AtLeast(v1.DriftReplace).String(), all.String())
}
