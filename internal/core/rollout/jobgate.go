package rollout

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// controlTimeouts is how many times podReadyTimeout a Job gets to run on an old node. After three, a held rollout
// counts as making no progress, and the control must end before that.
const controlTimeouts = 2

// jobGate compares how Jobs end on new nodes with how they end on others, nodes that are gone included.
func (r *rollout) jobGate() verdict {
	var all verdict
	histories := r.jobHistories()
	for _, version := range slices.Sorted(maps.Keys(histories)) {
		all = mergeVerdicts(all, r.judgeJob(version, histories[version]))
	}
	return all
}

func (r *rollout) judgeJob(version string, h *jobHistory) verdict {
	evidence := fmt.Sprintf("%d of %d pods of %s failed on new nodes, such as %s on node %s, and %d of %d on others",
		h.onNew.Failed, h.onNew.Of, version, h.lastFailure.Key, h.lastFailure.Node, h.onOld.Failed, h.onOld.Of)
	suspect := !h.suspectSince.IsZero()
	failedLately := h.lastFailure.At.After(r.recentCutoff())
	neverSucceeded := h.onNew.Failed == h.onNew.Of
	stoppedWorking := !neverSucceeded && h.streak.failures >= brokenRuns
	succeededOnOld := h.onOld.Failed < h.onOld.Of
	wasHealthy := succeededOnOld || r.wasHealthy(version)
	onlyPresumedHealthy := h.onOld.Of == 0 && h.presumedHealthy
	shouldSucceed := succeededOnOld || onlyPresumedHealthy
	switch {
	case h.failsSignificantly(h.bracketed), stoppedWorking && h.streak.blamesNewNodes():
		return failedVerdict(v1.FailureWorkloadsUnhealthy, "%s", evidence)
	case suspect && r.mayWaitForJobControl(h.suspectSince):
		return awaitingControl(evidence, h.suspectSince)
	case stoppedWorking && h.streak.needsControl() && r.mayWaitForJobControl(h.streak.brokenAt):
		return awaitingControl(evidence, h.streak.brokenAt)
	case suspect && !h.failsElsewhere && wasHealthy:
		// No control could be had, so the Job's earlier successes decide.
		return failedVerdict(v1.FailureWorkloadsUnhealthy, "%s", evidence)
	case failedLately && stoppedWorking, failedLately && neverSucceeded && shouldSucceed:
		return verdict{inconclusive: fmt.Sprintf("%s; further runs will tell why, or run `tenon rollout undo %s`", evidence, r.pool.Name)}
	}
	return verdict{}
}

func awaitingControl(evidence string, since time.Time) verdict {
	return verdict{inconclusive: evidence + "; the next is being tried on an old node", jobControlSince: since}
}

// mayWaitForJobControl reports whether new nodes may stay closed, so that a Job's next pod runs on an old one.
// The wait ends at its timeout, or once it has left a pod without a node for the toleration time.
func (r *rollout) mayWaitForJobControl(since time.Time) bool {
	if !r.canLaunchStable() || !r.waitUntil(since.Add(controlTimeouts*r.timing.ReadyTimeout)) {
		return false
	}
	launching := slices.ContainsFunc(r.snapshot.Nodes, func(n *cluster.Node) bool { return !n.Initialized() && !n.Leaving() })
	starved := func(p *cluster.Pod) bool {
		created := p.CreationTimestamp.Time
		return p.Unschedulable() && !created.Before(since) && !r.waitUntil(created.Add(r.timing.Toleration))
	}
	return launching || !slices.ContainsFunc(r.snapshot.Pending, starved)
}

// nodesToCloseForJobControl returns the new nodes to taint, since Tenon can neither start a Job's pod nor choose its node.
// Those launched after the wait began stay open: they are for pods that no node of the stable revision can run.
func (r *rollout) nodesToCloseForJobControl() []string {
	return claimNames(sliceutil.Filter(staying(r.newNodes), func(n *cluster.Node) bool {
		return n.Initialized() && n.Created().Before(r.verdict.jobControlSince)
	}))
}

// jobHistories returns, by version, the history of each kind of Job that has failed on a new node.
func (r *rollout) jobHistories() map[string]*jobHistory {
	ranOnNew := r.ranOnNewNode()
	// While nothing else has run on a new node, even a Job without a record is worth a control.
	onlyEvidence := !r.newNodesHaveRunPods()
	histories := map[string]*jobHistory{}
	for _, p := range r.snapshot.Finished {
		if p.Outcome == cluster.Failed && cluster.IsJobVersion(p.Version) && ranOnNew(p) {
			histories[p.Version] = &jobHistory{presumedHealthy: onlyEvidence || r.wasHealthy(p.Version)}
		}
	}
	if len(histories) == 0 {
		return nil
	}
	runs := sliceutil.Filter(r.snapshot.Finished, func(p cluster.FinishedPod) bool { return histories[p.Version] != nil && p.Outcome != cluster.Evicted })
	slices.SortStableFunc(runs, func(a, b cluster.FinishedPod) int { return a.At.Compare(b.At) })
	for _, p := range runs {
		switch {
		case ranOnNew(p):
			histories[p.Version].countOnNew(p)
		case !r.unprovenElsewhere(p.Revision):
			histories[p.Version].countElsewhere(p)
		}
	}
	return histories
}

// ranOnNewNode returns a test for whether a pod ran on a new node. It goes by the pod's revision too, because nodes that run only Jobs are soon gone.
func (r *rollout) ranOnNewNode() func(cluster.FinishedPod) bool {
	names := sets.New[string]()
	for _, n := range r.newNodes {
		names.Insert(n.Name())
	}
	revisionTells := r.changesLaunches()
	return func(p cluster.FinishedPod) bool {
		if p.At.Before(r.status.StartedAt.Time) {
			return false
		}
		onTarget := revisionTells && p.Revision == r.target.Name
		return onTarget || names.Has(p.Node)
	}
}
