package migrate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// closeToJobs keeps new Jobs off the nodes whose turn it is, and opens the others.
func (s *stepper) closeToJobs() {
	closed := s.nodesToClose()
	for _, n := range s.karpenterNodes {
		expiresSoon := cluster.ClosedToJobsUntil(n.Node).Before(s.in.Now.Add(renewBelow))
		switch {
		case closed.Has(n) && expiresSoon:
			s.out.Close = append(s.out.Close, n.Name())
		case !closed.Has(n) && n.ClosedToJobs():
			s.out.Open = append(s.out.Open, n.Name())
		}
	}
}

// nodesToClose returns the nodes that are moving, those that have been closed and can still go,
// and as many more as the wave has room for.
func (s *stepper) nodesToClose() sets.Set[*cluster.Node] {
	closed := sets.New[*cluster.Node]()
	r := s.gates.Progress
	restriction := disruption.Restriction(s.pool.NodePool, s.in.Snapshot.Settings, v1.ReasonDrifted, s.in.Now)
	// Outside a window, nodes that are closed stay so, to be free of Jobs when it opens.
	restricted := restriction != nil && restriction.Reason != disruption.BlockedByWindow
	if r.Wave == 0 || r.Failure != nil || s.pool.RolloutPaused() || restricted {
		return closed
	}
	inspector := disruption.NewInspector(s.merged, s.in.Now)
	// A wave that is full may still need one more node, if none of its pods has landed on a new node.
	room := max(int(r.Waves[r.Wave-1]-r.Done), 1)
	var awaiting []*cluster.Node
	since := map[*cluster.Node]time.Time{}
	for _, n := range s.karpenterNodes {
		moving := s.out.Progress.moveOf(n.Claim.Name) != nil
		at, awaits := inspector.AwaitsJobs(n, v1.ReasonDrifted)
		canStillGo := n.ClosedToJobs() && (awaits || inspector.Blocker(n, v1.ReasonDrifted) == nil)
		switch {
		case moving:
			room--
			if n.ClosedToJobs() || inspector.ExpectsJobs() {
				closed.Insert(n)
			}
		case canStillGo:
			room--
			closed.Insert(n)
		case awaits && restriction == nil:
			since[n] = at
			awaiting = append(awaiting, n)
		}
	}
	// Nodes with young Jobs come first, since an old one may never end.
	slices.SortStableFunc(awaiting, func(a, b *cluster.Node) int { return since[b].Compare(since[a]) })
	closed.Insert(awaiting[:min(max(room, 0), len(awaiting))]...)
	return closed.Difference(inspector.MustStayOpen(closed))
}

// jobTaintChanges returns, by node, the edits that a step's Close and Open ask for.
func jobTaintChanges(step Step, now time.Time) map[string]func(*corev1.Node) {
	changes := map[string]func(*corev1.Node){}
	for _, name := range step.Close {
		changes[name] = func(node *corev1.Node) { cluster.CloseToJobsUntil(node, wantedUntil(now)) }
	}
	for _, name := range step.Open {
		changes[name] = func(node *corev1.Node) { cluster.SetClosedToJobs(node, false) }
	}
	return changes
}
