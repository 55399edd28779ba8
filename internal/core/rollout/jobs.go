package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// controlTimeouts is how many times podReadyTimeout a Job gets to run on an old node. It ends before the hold counts as no progress.
const controlTimeouts = 2

// jobGate compares how Jobs end on new nodes with how they have on others, those that are gone included.
func (r *rollout) jobGate() verdict {
	var all verdict
	byVersion := r.jobHistories()
	for _, key := range slices.Sorted(maps.Keys(byVersion)) {
		runs := byVersion[key]
		evidence := fmt.Sprintf("%d of %d pods of %s failed on new nodes, such as %s on node %s, and %d of %d on others",
			runs.onNew.Failed, runs.onNew.Of, key, runs.lastFailure.Key, runs.lastFailure.Node, runs.onOld.Failed, runs.onOld.Of)
		suspect := !runs.suspectSince.IsZero()
		lately := runs.lastFailure.At.After(r.recentCutoff())
		neverWell := runs.onNew.Failed == runs.onNew.Of
		stoppedWorking := !neverWell && runs.streak.failures >= brokenRuns
		wellOnOld := runs.onOld.Failed < runs.onOld.Of
		switch {
		case runs.failsSignificantly(runs.bracketed), stoppedWorking && runs.streak.blamesNewNodes():
			all = mergeVerdicts(all, failedVerdict(v1.FailureWorkloadsUnhealthy, "%s", evidence))
		case suspect && r.mayWaitForJobControl(runs.suspectSince):
			all = mergeVerdicts(all, awaitingControl(evidence, runs.suspectSince))
		case stoppedWorking && runs.streak.needsControl() && r.mayWaitForJobControl(runs.streak.brokenAt):
			all = mergeVerdicts(all, awaitingControl(evidence, runs.streak.brokenAt))
		case suspect && !runs.failsElsewhere && (wellOnOld || r.wasHealthy(key)):
			// No control could be had, so how the Job used to end decides.
			all = mergeVerdicts(all, failedVerdict(v1.FailureWorkloadsUnhealthy, "%s", evidence))
		case lately && stoppedWorking, lately && neverWell && (wellOnOld || runs.onOld.Of == 0 && runs.presumedHealthy):
			all.inconclusive = cmp.Or(all.inconclusive, fmt.Sprintf("%s; further runs will tell why, or run `tenon rollout undo %s`", evidence, r.Pool.Name))
		}
	}
	return all
}

func awaitingControl(evidence string, since time.Time) verdict {
	return verdict{inconclusive: evidence + "; the next is being tried on an old node", jobControlSince: since}
}

// wasHealthy reports whether the version was seen well before its wave. That outlasts a restart, as the record of runs does not.
func (r *rollout) wasHealthy(version string) bool {
	_, remembered := r.status.Workloads[version]
	return remembered
}

// mayWaitForJobControl reports whether new nodes may stay closed for a Job's sake. They may not once that leaves a pod without a node.
func (r *rollout) mayWaitForJobControl(since time.Time) bool {
	if !r.canLaunchStable() || !r.waitUntil(since.Add(controlTimeouts*r.timing.ReadyTimeout)) {
		return false
	}
	launching := slices.ContainsFunc(r.Snapshot.Nodes, func(n *cluster.Node) bool { return !n.Initialized() && !n.Leaving() })
	return launching || !slices.ContainsFunc(r.Snapshot.Pending, func(p *cluster.Pod) bool {
		created := p.CreationTimestamp.Time
		return p.Unschedulable() && !created.Before(since) && !r.waitUntil(created.Add(r.timing.Toleration))
	})
}

// nodesToCloseForJobControl returns the new nodes to close, since Tenon can neither start a Job's pod nor choose its node.
// Those that started later stay open: they were launched for pods that no node of the stable revision can run.
func (r *rollout) nodesToCloseForJobControl() []string {
	since := r.verdict.jobControlSince
	return claimNames(slices.DeleteFunc(staying(r.newNodes), func(n *cluster.Node) bool {
		return !n.Initialized() || !n.Created().Before(since)
	}))
}

// jobHistories returns the kinds of Job that have failed on new nodes.
func (r *rollout) jobHistories() map[string]*jobHistory {
	isNew := r.ranOnNewNode()
	onlyEvidence := !slices.ContainsFunc(r.newNodes, r.hasRunPods)
	byVersion := map[string]*jobHistory{}
	for _, p := range r.Snapshot.Finished {
		if p.Outcome == cluster.Failed && cluster.IsJobVersion(p.Version) && isNew(p) {
			byVersion[p.Version] = &jobHistory{presumedHealthy: onlyEvidence || r.wasHealthy(p.Version)}
		}
	}
	if len(byVersion) == 0 {
		return nil
	}
	telling := slices.DeleteFunc(slices.Clone(r.Snapshot.Finished), func(p cluster.FinishedPod) bool {
		return byVersion[p.Version] == nil || p.Outcome == cluster.Evicted
	})
	slices.SortStableFunc(telling, func(a, b cluster.FinishedPod) int { return a.At.Compare(b.At) })
	for _, p := range telling {
		switch {
		case isNew(p):
			byVersion[p.Version].countOnNew(p)
		case !r.unprovenElsewhere(p.Revision):
			byVersion[p.Version].countElsewhere(p)
		}
	}
	return byVersion
}

// ranOnNewNode returns a test that also knows the new nodes that have gone, as those that run only Jobs soon do.
func (r *rollout) ranOnNewNode() func(cluster.FinishedPod) bool {
	fresh := sets.New[string]()
	for _, n := range r.newNodes {
		fresh.Insert(n.Name())
	}
	ownRevision := r.changesLaunches()
	return func(p cluster.FinishedPod) bool {
		return !p.At.Before(r.status.StartedAt.Time) && (fresh.Has(p.Node) || ownRevision && p.Revision == r.target.Name)
	}
}
