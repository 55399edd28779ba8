package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// maxWorkloads bounds the pool's status. Others are judged while they have pods on old nodes.
const maxWorkloads = 500

func daemonSetKey(namespace, name string) string { return "DaemonSet " + namespace + "/" + name }

// podCounts counts the pods of one version of a workload.
type podCounts struct {
	// pods counts those that have a node.
	pods, ready, troubled int
	// starting have no node yet, or are starting.
	starting int
	// readySince is for how long one of them has been Ready.
	readySince time.Time
}

func (t podCounts) rate() health.Rate { return health.Rate{Failed: t.troubled, Of: t.pods} }

func (r *rollout) countPod(t podCounts, pod *cluster.Pod) podCounts {
	bound, state := pod.Spec.NodeName != "", r.timing.Pod(pod.Pod, r.Now)
	if bound {
		t.pods++
	}
	if bound && state.Troubled() {
		t.troubled++
	}
	switch {
	case pod.Ready():
		t.ready++
		t.readySince = timeutil.Earlier(t.readySince, health.ReadinessChangedAt(pod.Pod))
	case !bound || state.State != health.Failed && !state.Crashes:
		t.starting++
	}
	return t
}

// countPods counts, by version, the pods of the nodes and the pending ones.
func (r *rollout) countPods(nodes []*cluster.Node, pending []*cluster.Pod) map[string]podCounts {
	tallies := map[string]podCounts{}
	add := func(pods []*cluster.Pod) {
		for _, pod := range pods {
			if key := pod.Version(); key != "" && !pod.Terminating() {
				tallies[key] = r.countPod(tallies[key], pod)
			}
		}
	}
	for _, n := range nodes {
		add(n.Pods)
	}
	add(pending)
	return tallies
}

// baselineNodes returns the nodes whose pods those of the fresh ones are compared with.
func (r *rollout) baselineNodes() []*cluster.Node {
	fresh := sets.New(r.newNodes...)
	return slices.DeleteFunc(slices.Clone(r.Snapshot.Nodes), func(n *cluster.Node) bool { return fresh.Has(n) || r.suspect(n) })
}

// suspect reports whether a node's pods may suffer from the node, and so are no standard to judge by.
func (r *rollout) suspect(n *cluster.Node) bool {
	if !n.Ready() {
		return true
	}
	pool := r.Snapshot.Pool(n.Pool())
	if pool == nil {
		return false
	}
	return slices.Contains(pool.Status.Rollout.RejectedNodes, n.Claim.Name) || r.unprovenElsewhere(n.Claim.Spec.Revision)
}

// unprovenElsewhere reports whether another pool is trying the revision, or has failed it.
func (r *rollout) unprovenElsewhere(revision string) bool {
	return slices.ContainsFunc(r.Snapshot.Pools, func(pool *cluster.Pool) bool {
		theirs := &pool.Status.Rollout
		return pool.Name != r.Pool.Name && theirs.StartedAt != nil && revision == theirs.TargetRevision && revision != theirs.StableRevision
	})
}

// recordWorkloadHealth records what was healthy on newly released nodes, since it may soon have no pod
// on an old node to compare with, and what was sick, since that will be no better on new ones.
func (r *rollout) recordWorkloadHealth(released []*cluster.Node) {
	if len(released) == 0 || !r.gated() {
		return
	}
	s := r.status
	if s.Workloads == nil {
		s.Workloads = map[string]int32{}
	}
	everywhere := r.countPods(r.Snapshot.Nodes, r.Snapshot.Pending)
	for key, here := range r.countPods(released, nil) {
		if here.ready > 0 {
			s.Workloads[key] = max(s.Workloads[key], int32(everywhere[key].ready))
		}
	}
	// The change may be what gives a DaemonSet its first pod.
	running := r.runningDaemonSets()
	for _, set := range r.Snapshot.DaemonSets {
		if key := daemonSetKey(set.Namespace, set.Name); !running.Has(key) {
			s.Workloads[key] = 0
		}
	}
	keepLargest(s.Workloads)
	r.recordSickPods(released)
}

// stopWaitingForSickWorkloads stops counting on a workload whose pods have all turned sick before they left their released nodes.
func (r *rollout) stopWaitingForSickWorkloads() {
	s := r.status
	for key, t := range r.countPods(r.released(), nil) {
		if t.ready == 0 && t.pods > int(s.SickPods[key]) && r.wasHealthy(key) {
			s.Workloads[key] = 0
		}
	}
}

func (r *rollout) runningDaemonSets() sets.Set[string] {
	running := sets.New[string]()
	for _, n := range r.Snapshot.Nodes {
		for _, pod := range n.Pods {
			if pod.Daemon() {
				running.Insert(daemonSetKey(pod.Namespace, pod.Workload().Name))
			}
		}
	}
	return running
}

// recordSickPods takes a pod that is about to move for sick as soon as it is not Ready, since it will not be there to show more.
func (r *rollout) recordSickPods(released []*cluster.Node) {
	s, leaving := r.status, r.countPods(released, nil)
	sick := map[string]int32{}
	maps.Copy(sick, s.SickPods)
	for key, t := range r.countPods(r.baselineNodes(), nil) {
		undecided := leaving[key].pods - leaving[key].ready - leaving[key].troubled
		if count := int32(t.troubled + max(undecided, 0)); count > sick[key] {
			sick[key] = count
		}
	}
	keepLargest(sick)
	if len(sick) > 0 {
		s.SickPods = sick
	}
}

func keepLargest(counts map[string]int32) {
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for _, key := range keys[min(len(keys), maxWorkloads):] {
		delete(counts, key)
	}
}

// whyPodsNotReady names a workload that has fewer ready pods than before the wave, and more on the way or none at all.
func (r *rollout) whyPodsNotReady() string {
	s := r.status
	if s.BakeStartedAt != nil || !r.gated() || slices.ContainsFunc(r.released(), (*cluster.Node).Leaving) {
		return ""
	}
	if s.Wave == 1 {
		for _, name := range s.Canaries {
			if !r.byClaim[name].Initialized() {
				return "NodeClaim " + name + " is starting"
			}
		}
	}
	tallies := r.countPods(r.Snapshot.Nodes, r.Snapshot.Pending)
	for _, key := range slices.Sorted(maps.Keys(s.Workloads)) {
		t := tallies[key]
		allFail := t.ready == 0 && t.troubled > int(s.SickPods[key])
		// Jobs come and go, so their number says nothing.
		if (t.starting > 0 || allFail) && t.ready < int(s.Workloads[key]) && !cluster.IsJobVersion(key) {
			r.waitUntil(r.Now.Add(time.Minute))
			return fmt.Sprintf("%s has %d of %d pods ready", key, t.ready, s.Workloads[key])
		}
	}
	return ""
}
