package disruption

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// A node that must leave waits for its Jobs before its departure starts, so the wait uses no budget and no idle
// replacement. Meanwhile a taint closes it to new Jobs. This file decides which nodes have that taint.

const (
	// recentJobWindow is how long after one Job's end another is expected.
	recentJobWindow = time.Hour
	// reopenDelay is how long a pod is pending before closed nodes are considered for it. Most have a node on its way by then.
	reopenDelay = 30 * time.Second
)

// AwaitsJobs reports whether pods that end by themselves are all that protects the node, and when the oldest was created.
func (in Inspector) AwaitsJobs(n *cluster.Node, reason v1.DisruptionReason) (since time.Time, awaits bool) {
	pool := in.snapshot.Pool(n.Pool())
	if pool == nil {
		pool = &cluster.Pool{NodePool: &v1.NodePool{}}
	}
	policy := drain.PolicyFor(in.snapshot, pool, n, reason, false)
	withoutJobs := *n
	withoutJobs.Pods = nil
	for _, pod := range n.Pods {
		if drain.RunsToCompletion(pod.Pod) && policy.Protection(pod.Pod, in.now) != nil {
			since = timeutil.Earlier(since, pod.CreationTimestamp.Time)
		} else {
			withoutJobs.Pods = append(withoutJobs.Pods, pod)
		}
	}
	if len(withoutJobs.Pods) == len(n.Pods) || len(in.moves.MovesExpectedBack(n)) > 0 {
		return since, false
	}
	lasting, _ := in.protections(pool, &withoutJobs, reason, false)
	return since, lasting == nil
}

// ExpectsJobs reports whether a Job has ended lately, so that another may land on a node while its replacement starts.
func (in Inspector) ExpectsJobs() bool {
	return slices.ContainsFunc(in.snapshot.Finished, func(p cluster.FinishedPod) bool {
		return p.Outcome == cluster.Succeeded && in.now.Sub(p.At) < recentJobWindow
	})
}

// ToClose returns the nodes that must leave and should take no new Jobs, given the verdicts on the inspector's snapshot.
func (in Inspector) ToClose(verdicts map[string]Verdict) sets.Set[*cluster.Node] {
	closed := sets.New[*cluster.Node]()
	for _, n := range in.snapshot.Nodes {
		if n.Claim != nil && n.Node != nil && in.shouldClose(n, verdicts[n.Claim.Name]) {
			closed.Insert(n)
		}
	}
	return closed.Difference(in.MustStayOpen(closed))
}

func (in Inspector) shouldClose(n *cluster.Node, v Verdict) bool {
	if v.Reason != v1.ReasonDrifted && v.Reason != v1.ReasonExpired && v.Reason != v1.ReasonPoolDeleted {
		return false
	}
	if v.Starts() {
		return n.ClosedToJobs() || in.ExpectsJobs()
	}
	switch v.Blocker.Reason {
	case drain.RunningJob, drain.DoNotDisrupt:
		_, awaits := in.AwaitsJobs(n, v.Reason)
		return awaits
	case BlockedByWindow, BlockedByRate, BlockedByBackOff:
		// If it were opened now, the node would have a Job again each time that it was allowed to leave.
		return n.ClosedToJobs()
	}
	return n.ClosedToJobs() && WaitsForOtherNodes(v.Blocker.Reason)
}

// MustStayOpen returns those of the nodes that must stay open, because they alone have room for a pod that should not wait.
// A taint cannot tell Jobs from other pods, and a pool at its limit has no other node to offer.
func (in Inspector) MustStayOpen(closed sets.Set[*cluster.Node]) sets.Set[*cluster.Node] {
	needed := sets.New[*cluster.Node]()
	urgent := in.podsThatShouldNotWait(closed)
	if urgent.Len() == 0 {
		return needed
	}
	stranded := sets.New[*cluster.Pod]()
	for _, pending := range scheduler.Provision(in.snapshotWithClosed(closed, true), in.now).Pending {
		if urgent.Has(pending.Pod) {
			stranded.Insert(pending.Pod)
		}
	}
	if stranded.Len() == 0 {
		return needed
	}
	open := in.snapshotWithClosed(closed, false)
	open.Pending = sliceutil.Filter(open.Pending, stranded.Has)
	for _, placed := range scheduler.Provision(open, in.now).Placed {
		needed.Insert(in.snapshot.Node(placed.Node.Name()))
	}
	return needed
}

// podsThatShouldNotWait returns the pending pods that are not new Jobs: those that serve, and those of a Job that
// is already running on one of the nodes, which may be waiting for them.
func (in Inspector) podsThatShouldNotWait(closed sets.Set[*cluster.Node]) sets.Set[*cluster.Pod] {
	pods := sets.New[*cluster.Pod]()
	if closed.Len() == 0 {
		return pods
	}
	running := sets.New[v1.Workload]()
	for n := range closed {
		for _, p := range n.Pods {
			// A pod can be a workload too: Spark's driver, for one, owns its workers.
			running.Insert(p.Workload(), v1.Workload{Kind: cluster.KindPod, Namespace: p.Namespace, Name: p.Name})
		}
	}
	for _, p := range in.snapshot.Pending {
		overdue := p.Unschedulable() && in.now.Sub(p.CreationTimestamp.Time) >= reopenDelay
		newJob := drain.RunsToCompletion(p.Pod) && !running.Has(p.Workload())
		if overdue && !newJob {
			pods.Insert(p)
		}
	}
	return pods
}

// snapshotWithClosed returns the snapshot with the nodes all closed or all open, so that no answer depends on the last one.
func (in Inspector) snapshotWithClosed(nodes sets.Set[*cluster.Node], closed bool) *cluster.Snapshot {
	s := *in.snapshot
	s.Nodes = slices.Clone(s.Nodes)
	for i, n := range s.Nodes {
		if nodes.Has(n) {
			edited := *n
			edited.Node = n.Node.DeepCopy()
			cluster.SetClosedToJobs(edited.Node, closed)
			s.Nodes[i] = &edited
		}
	}
	return &s
}
