package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cluster"
	"github.com/tenon-sh/tenon/internal/health"
)

// recentBakes is for how many bake times a pod that has ended says that more of its kind are to come.
const recentBakes = 3

func (r *run) recently() time.Time {
	return r.Now.Add(-recentBakes * r.spec.BakeTime.Or(health.DefaultBakeTime))
}

// finishedOn returns the pods that have ended on the node.
func (r *run) finishedOn(n *cluster.Node) []cluster.FinishedPod {
	if r.finished == nil {
		r.finished = map[string][]cluster.FinishedPod{}
		for _, p := range r.Snapshot.Finished {
			r.finished[p.Node] = append(r.finished[p.Node], p)
		}
	}
	return r.finished[n.Name()]
}

// serves reports whether the node shows that pods can run on it. DaemonSets do not, since they run on many a node that breaks all else.
func (r *run) serves(n *cluster.Node) bool {
	return hasReadyWork(n) || slices.ContainsFunc(r.finishedOn(n), func(p cluster.FinishedPod) bool { return p.Outcome == cluster.Succeeded })
}

func hasReadyWork(n *cluster.Node) bool {
	return slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return p.Movable() && p.Ready() })
}

// whyNoEvidence keeps a wave from passing while the pool has pods at stake, and none has run on a new node.
// A pool without any has nothing to lose, and nothing to wait for.
func (r *run) whyNoEvidence() string {
	if slices.ContainsFunc(r.fresh, r.serves) {
		return ""
	}
	ranLately := func(p cluster.FinishedPod) bool {
		_, watched := r.status.Workloads[p.Version]
		return watched && p.At.After(r.recently())
	}
	atStake := slices.ContainsFunc(r.old, hasReadyWork) || slices.ContainsFunc(r.Snapshot.Finished, ranLately) ||
		slices.ContainsFunc(r.fresh, func(n *cluster.Node) bool { return n.Initialized() && r.awaitsPods(n) })
	if !atStake {
		return ""
	}
	return fmt.Sprintf("no pod has run on a new node yet; `tenon rollout promote %s` goes on without", r.Pool.Name)
}

// watchJobs remembers the Jobs that have lately run in the pool, whose next pods will be the first to try a new node.
func (r *run) watchJobs() {
	for _, n := range r.old {
		for _, p := range r.finishedOn(n) {
			if _, watched := r.status.Workloads[p.Version]; !watched && p.Outcome == cluster.Succeeded && p.At.After(r.recently()) {
				r.status.Workloads[p.Version] = 0
			}
		}
	}
}

// runs is how the pods of one kind of Job have ended.
type runs struct {
	onNew, onOld health.Rate
	lastFailure  cluster.FinishedPod
	// failedInARow counts the latest failures on new nodes.
	failedInARow int
}

// brokenRuns is how many failures in a row tell a Job that has stopped working from one that fails now and then.
const brokenRuns = 3

// count adds a run. Runs must come in the order in which they ended.
func (r *runs) count(p cluster.FinishedPod, onNew bool) {
	failed := p.Outcome == cluster.Failed
	rate := &r.onOld
	if onNew {
		rate = &r.onNew
	}
	if onNew && failed && r.onNew.Of > 0 && r.onNew.Failed == 0 {
		// It has run well on new nodes, so what it did on others before it began to fail shows nothing.
		r.onOld = health.Rate{}
	}
	rate.Of++
	if failed {
		rate.Failed++
	}
	switch {
	case onNew && failed:
		r.lastFailure = p
		r.failedInARow++
	case onNew:
		r.failedInARow = 0
	}
}

// jobVerdict compares how Jobs end on new nodes with how they have on others, those that are gone included.
func (r *run) jobVerdict() verdict {
	var all verdict
	byVersion := r.tallyRuns()
	for _, key := range slices.Sorted(maps.Keys(byVersion)) {
		runs := byVersion[key]
		evidence := fmt.Sprintf("%d of %d pods of %s failed on new nodes, such as %s on node %s, and %d of %d on others",
			runs.onNew.Failed, runs.onNew.Of, key, runs.lastFailure.Key, runs.lastFailure.Node, runs.onOld.Failed, runs.onOld.Of)
		lately := runs.lastFailure.At.After(r.recently())
		neverWell := runs.onNew.Failed == runs.onNew.Of
		stoppedWorking := !neverWell && runs.failedInARow >= brokenRuns
		wellOnOld := runs.onOld.Failed < runs.onOld.Of
		switch {
		case runs.onNew.FailsAlways(runs.onOld), runs.onNew.FarExceeds(runs.onOld):
			all.failure = cmp.Or(all.failure, failed(v1.FailureWorkloadsUnhealthy, "%s", evidence).failure)
		case lately && stoppedWorking, lately && neverWell && (wellOnOld || runs.onOld.Of == 0 && !slices.ContainsFunc(r.fresh, r.serves)):
			all.doubt = cmp.Or(all.doubt, evidence)
		}
	}
	return all
}

// tallyRuns returns the kinds of Job that have failed on new nodes.
func (r *run) tallyRuns() map[string]*runs {
	byVersion, isNew := map[string]*runs{}, sets.New[string]()
	for _, n := range r.fresh {
		isNew.Insert(n.Name())
		for _, p := range r.finishedOn(n) {
			if p.Outcome == cluster.Failed && cluster.IsJobVersion(p.Version) && !leavingBlamelessly(n) {
				byVersion[p.Version] = &runs{}
			}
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
		byVersion[p.Version].count(p, isNew.Has(p.Node) && !p.At.Before(r.status.StartedAt.Time))
	}
	return byVersion
}
