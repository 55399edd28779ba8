package rollout

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drift"
)

// fleet is a pool's nodes, sorted by what the rollout makes of them.
type fleet struct {
	nodes    []*cluster.Node
	byClaim  map[string]*cluster.Node
	comparer *drift.Judge
	// targetDrift is against the target, and fromStable against the stable revision.
	targetDrift, stableDrift map[string]drift.Report
	// oldNodes nodes need a wave to match the target. Rejected ones are not among them.
	oldNodes []*cluster.Node
	// newNodes nodes are what the rollout has brought about, and what it is judged on.
	newNodes []*cluster.Node
}

func targetComparer(s *cluster.Snapshot, pool *v1.NodePool, target *v1.NodePoolRevisionSpec, restartAt time.Time) *drift.Judge {
	return drift.NewJudge(s, target, drift.Options{Ignore: pool.Spec.Rollout.Ignore, RestartAt: restartAt})
}

// stableComparer leaves requirements out. Replacements obey the current ones, so a node that broke
// the stable revision's would be replaced by one that breaks them too.
func stableComparer(s *cluster.Snapshot, pool *v1.NodePool, stable *v1.NodePoolRevisionSpec) *drift.Judge {
	return drift.NewJudge(s, stable, drift.Options{Ignore: append([]v1.DriftField{"requirements"}, pool.Spec.Rollout.Ignore...)})
}

func restartedAt(status *v1.RolloutStatus) time.Time {
	if status.Handled.Restart == nil {
		return time.Time{}
	}
	return status.Handled.Restart.Time
}

func driftByClaim(judge *drift.Judge, nodes []*cluster.Node) map[string]drift.Report {
	byClaim := make(map[string]drift.Report, len(nodes))
	for _, n := range nodes {
		byClaim[n.Claim.Name] = judge.Node(n)
	}
	return byClaim
}

func (r *rollout) computeDrift() {
	r.byClaim = make(map[string]*cluster.Node, len(r.nodes))
	for _, n := range r.nodes {
		r.byClaim[n.Claim.Name] = n
	}
	r.comparer = targetComparer(r.Snapshot, r.Pool.NodePool, &r.target.Spec, restartedAt(r.status))
	r.targetDrift = driftByClaim(r.comparer, r.nodes)
	if r.stable != nil {
		r.stableDrift = driftByClaim(stableComparer(r.Snapshot, r.Pool.NodePool, &r.stable.Spec), r.nodes)
	}
}

// classifyNodes fills in old and fresh, once the rejected nodes are known.
func (r *rollout) classifyNodes() {
	rejected := sets.New(r.status.RejectedNodes...)
	r.oldNodes, r.newNodes = nil, nil
	for _, n := range r.nodes {
		name := n.Claim.Name
		switch {
		case rejected.Has(name):
		case r.targetDrift[name].NeedsWave():
			r.oldNodes = append(r.oldNodes, n)
		case r.stableDrift[name].NeedsWave(), r.status.WaveStartedAt != nil && r.launchedSinceStart(n):
			r.newNodes = append(r.newNodes, n)
		}
	}
}

// launchedSinceStart finds the new nodes of a change that the stable revision could serve too,
// such as a restart or narrower requirements.
func (r *rollout) launchedSinceStart(n *cluster.Node) bool {
	return !n.Created().Before(r.status.StartedAt.Time)
}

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
