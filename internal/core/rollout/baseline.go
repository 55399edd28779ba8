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
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// maxWorkloads bounds the workloads that the pool's status records. Others are judged while they have pods on old nodes.
const maxWorkloads = 500

func daemonSetKey(namespace, name string) string { return "DaemonSet " + namespace + "/" + name }

// podCounts counts the pods of one version of a workload.
type podCounts struct {
	// pods counts those that have a node, and troubled those of them that crash or are slow.
	pods, ready, troubled int
	// starting counts those that have no node yet, or are on their way to Ready.
	starting int
	// readySince is when the pod that has been Ready for longest turned so.
	readySince time.Time
}

func (c podCounts) rate() health.Rate { return health.Rate{Failed: c.troubled, Of: c.pods} }

func (c podCounts) plus(pod *cluster.Pod, state health.Pod) podCounts {
	bound := pod.Spec.NodeName != ""
	if bound {
		c.pods++
	}
	if bound && state.Troubled() {
		c.troubled++
	}
	switch {
	case pod.Ready():
		c.ready++
		c.readySince = timeutil.Earlier(c.readySince, health.ReadinessChangedAt(pod.Pod))
	case !bound || !state.Sick():
		c.starting++
	}
	return c
}

// countPods counts, by version, the pods of the nodes and the pending ones.
func (r *rollout) countPods(nodes []*cluster.Node, pending []*cluster.Pod) map[string]podCounts {
	counts := map[string]podCounts{}
	add := func(pods []*cluster.Pod) {
		for _, pod := range pods {
			if version := pod.Version(); version != "" && !pod.Terminating() {
				counts[version] = counts[version].plus(pod, r.timing.Pod(pod.Pod, r.now))
			}
		}
	}
	for _, n := range nodes {
		add(n.Pods)
	}
	add(pending)
	return counts
}

// baselineNodes returns the nodes of the whole cluster that the new ones are compared with. It leaves out those
// whose pods may suffer from the node: unready and rejected nodes, those of another pool's unproven target, and those
// that have this rollout's change without having baked it, as a new pool's do.
func (r *rollout) baselineNodes() []*cluster.Node {
	newNodes := sets.New(r.newNodes...)
	changed := r.revisionsWithTheChange()
	return sliceutil.Filter(r.snapshot.Nodes, func(n *cluster.Node) bool {
		if newNodes.Has(n) || !n.Ready() {
			return false
		}
		pool := r.snapshot.Pool(n.Pool())
		if pool == nil {
			return true
		}
		runsImage := func(image v1.BakedImage) bool { return image.ID == n.Claim.Status.Instance.ImageID }
		if changed.Has(n.Claim.Spec.Revision) && !slices.ContainsFunc(pool.Status.BakedImages, runsImage) {
			return false
		}
		return !slices.Contains(pool.Status.Rollout.RejectedNodes, n.Claim.Name) && !r.unprovenElsewhere(n.Claim.Spec.Revision)
	})
}

// revisionsWithTheChange returns the other pools' revisions that have a new image of this rollout, or its change of the class.
func (r *rollout) revisionsWithTheChange() sets.Set[string] {
	names := sets.New[string]()
	if !changesClass(r.pool.NodePool, r.stable, r.target) {
		return names
	}
	images := r.newImages()
	for name, theirs := range r.snapshot.Revisions {
		if theirs.Spec.NodePool == r.pool.Name {
			continue
		}
		hasNewImage := slices.ContainsFunc(images, func(image v1.AMI) bool { return hasImage(theirs, image.ID) })
		if hasNewImage || len(drift.ClassChanges(&theirs.Spec, &r.target.Spec, nil)) == 0 {
			names.Insert(name)
		}
	}
	return names
}

// unprovenElsewhere reports whether another pool is trying the revision, or has failed it.
func (r *rollout) unprovenElsewhere(revision string) bool {
	return slices.ContainsFunc(r.snapshot.Pools, func(pool *cluster.Pool) bool {
		theirs := &pool.Status.Rollout
		return pool.Name != r.pool.Name && theirs.StartedAt != nil && revision == theirs.TargetRevision && revision != theirs.StableRevision
	})
}

// recordWorkloadHealth records what is healthy on newly released nodes, since it may soon have no pod on an old node to compare with.
// status.rollout.workloads maps each such version to the Ready pods that it must have again before the wave bakes.
func (r *rollout) recordWorkloadHealth(released []*cluster.Node) {
	if len(released) == 0 || !r.gated() {
		return
	}
	s := r.status
	if s.Workloads == nil {
		s.Workloads = map[string]int32{}
	}
	everywhere := r.countPods(r.snapshot.Nodes, r.snapshot.Pending)
	for version, here := range r.countPods(released, nil) {
		if here.ready > 0 {
			s.Workloads[version] = max(s.Workloads[version], int32(everywhere[version].ready))
		}
	}
	// The change may be what gives a DaemonSet its first pod.
	running := r.runningDaemonSets()
	for _, set := range r.snapshot.DaemonSets {
		if key := daemonSetKey(set.Namespace, set.Name); !running.Has(key) {
			s.Workloads[key] = 0
		}
	}
	keepLargest(s.Workloads)
	r.recordSickPods(released)
}

// wasHealthy reports whether the version was recorded as healthy before its wave. That is in the status, so it outlasts
// a restart of the controller, which the list of finished pods does not.
func (r *rollout) wasHealthy(version string) bool {
	_, remembered := r.status.Workloads[version]
	return remembered
}

// stopWaitingForSickWorkloads lets the wave bake without a workload whose pods have all turned sick before they left their released nodes.
func (r *rollout) stopWaitingForSickWorkloads() {
	s := r.status
	for version, c := range r.countPods(r.released(), nil) {
		if c.ready == 0 && c.pods > int(s.SickPods[version]) && r.wasHealthy(version) {
			s.Workloads[version] = 0
		}
	}
}

func (r *rollout) runningDaemonSets() sets.Set[string] {
	running := sets.New[string]()
	for _, n := range r.snapshot.Nodes {
		for _, pod := range n.Pods {
			if pod.Daemon() {
				running.Insert(daemonSetKey(pod.Namespace, pod.Workload().Name))
			}
		}
	}
	return running
}

// recordSickPods records how many pods of each version were sick before they moved, since those will be no better on new nodes.
// On a released node, any pod that is not Ready counts, because it will be gone before it can show more.
func (r *rollout) recordSickPods(released []*cluster.Node) {
	leaving := r.countPods(released, nil)
	sick := map[string]int32{}
	maps.Copy(sick, r.status.SickPods)
	for version, c := range r.countPods(r.baselineNodes(), nil) {
		notYetReady := leaving[version].pods - leaving[version].ready - leaving[version].troubled
		if count := int32(c.troubled + max(notYetReady, 0)); count > sick[version] {
			sick[version] = count
		}
	}
	keepLargest(sick)
	if len(sick) > 0 {
		r.status.SickPods = sick
	}
}

// keepLargest deletes all but the maxWorkloads largest counts.
func keepLargest(counts map[string]int32) {
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for _, key := range keys[min(len(keys), maxWorkloads):] {
		delete(counts, key)
	}
}

// podsRecheckInterval is how often a wave that waits for pods looks again. A pod can run out of time without any event.
const podsRecheckInterval = time.Minute

// whyPodsNotReady says what the bake waits for: a canary that is starting, or a workload that has fewer Ready pods
// than before the wave, and either more on the way or only failing ones.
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
	counts := r.countPods(r.snapshot.Nodes, r.snapshot.Pending)
	for _, version := range slices.Sorted(maps.Keys(s.Workloads)) {
		c := counts[version]
		// Jobs come and go, so their number says nothing.
		if cluster.IsJobVersion(version) || c.ready >= int(s.Workloads[version]) {
			continue
		}
		allFail := c.ready == 0 && c.troubled > int(s.SickPods[version])
		if c.starting > 0 || allFail {
			r.requeueAt(r.now.Add(podsRecheckInterval))
			return fmt.Sprintf("%s has %d of %d pods ready", version, c.ready, s.Workloads[version])
		}
	}
	return ""
}
