package launchcheck

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	// retention is how long a wasted launch counts while no pod waits because of it. An old failure that nobody has
	// looked at must not keep next month's pod from its node.
	retention = 24 * time.Hour
	// resolvedRetention is how long a wasted launch is kept after a pod of its shape has come to run.
	// If the node turns such pods out again within that time, the count goes on.
	resolvedRetention = 2 * observationWindow
	// maxRecords bounds each list in the pool's status. The oldest entries go first.
	maxRecords = 50
)

// review is the working state of one pool's review.
type review struct {
	*Checker
	pool   *cluster.Pool
	status v1.LaunchStatus
	// nodes are those of the pool that can tell something, in the order of their launch.
	nodes []*cluster.Node
}

// Apply gives the snapshot's pools the status that Review would. Provisioning calls it, so that it
// never plans a node's successor without what that node has shown, even before that is stored.
func (c *Checker) Apply() {
	reviewed := make([]v1.LaunchStatus, len(c.snapshot.Pools))
	for i, pool := range c.snapshot.Pools {
		reviewed[i] = c.Review(pool)
	}
	for i, pool := range c.snapshot.Pools {
		changed := *pool.NodePool
		changed.Status.Launches = reviewed[i]
		pool.NodePool = &changed
	}
}

// Review returns the pool's status.launches, updated with what its nodes show. Reviewing the result again changes nothing.
func (c *Checker) Review(pool *cluster.Pool) v1.LaunchStatus {
	r := &review{Checker: c, pool: pool, status: *pool.Status.Launches.DeepCopy()}
	r.forgetOutdated()
	r.nodes = r.relevantNodes()
	misses := map[*cluster.Node][]*miss{}
	for _, n := range r.nodes {
		if failedToStart(n) {
			r.avoidAfterFailedStart(n)
		}
		if r.needsCheck(n) {
			misses[n] = c.missesOf(n)
			for _, m := range misses[n] {
				r.recordWaste(n, m)
			}
		}
	}
	r.resolveWaste()
	r.endPauses()
	r.updateDifferences(misses)
	r.stopAvoidingStarted()

	r.status.Wasted = keepNewest(r.status.Wasted)
	r.status.Differences = keepNewest(r.status.Differences)
	r.status.Avoided = keepNewest(r.status.Avoided)
	r.status.DaemonSets = ""
	if !r.status.Empty() {
		r.status.DaemonSets = r.digestOfDaemonSets()
	}
	return r.status
}

func (r *review) needsCheck(n *cluster.Node) bool { return isNew(n, r.now) || failedToStart(n) }

// relevantNodes returns the pool's launched nodes of the revisions in use, since the last retry, in the order of their launch.
func (r *review) relevantNodes() []*cluster.Node {
	// Older nodes matter only where there are records that they could correct.
	hasRecords := !r.status.Empty()
	var nodes []*cluster.Node
	for _, n := range r.snapshot.Nodes {
		launched := n.Pool() == r.pool.Name && n.Claim.Status.Instance != nil && r.launchesFrom(n.Claim.Spec.Revision)
		retriedSince := r.status.RetriedAt != nil && r.status.RetriedAt.After(n.Created())
		if !launched || retriedSince {
			continue
		}
		if hasRecords || r.needsCheck(n) {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, func(a, b *cluster.Node) int {
		return cmp.Or(timeutil.APITime(a.Created()).Compare(timeutil.APITime(b.Created()).Time), strings.Compare(a.Claim.Name, b.Claim.Name))
	})
	return nodes
}

func keepNewest[T any](records []T) []T {
	if len(records) == 0 {
		return nil
	}
	return records[max(0, len(records)-maxRecords):]
}

// Retry returns the status of a pool that a person has given another try.
func Retry(status v1.LaunchStatus, now time.Time) v1.LaunchStatus {
	if status.Empty() {
		return status
	}
	return v1.LaunchStatus{RetriedAt: timeutil.APITime(now)}
}

func (r *review) launchesFrom(revision string) bool {
	rollout := &r.pool.Status.Rollout
	return revision == rollout.TargetRevision || revision == rollout.StableRevision || slices.Contains(r.pool.Status.LaunchRevisions, revision)
}

// forgetOutdated drops what was learnt of other revisions, with other DaemonSets, or too long ago.
func (r *review) forgetOutdated() {
	s := &r.status
	if s.Empty() {
		return
	}
	// A DaemonSet may be what taints or labels the nodes, so a change of one counts as a retry.
	daemonSetsChanged := s.DaemonSets != r.digestOfDaemonSets()
	if daemonSetsChanged {
		s.RetriedAt = timeutil.APITime(r.now)
	}
	stalled := meta.FindStatusCondition(r.pool.Status.Conditions, v1.ConditionStalled)
	podsWait := stalled != nil && stalled.Reason == v1.ReasonLaunchesWasted
	stale := func(launchedAt metav1.Time) bool {
		expired := !podsWait && r.now.Sub(launchedAt.Time) > retention
		return daemonSetsChanged || expired
	}

	s.Wasted = slices.DeleteFunc(s.Wasted, func(w v1.WastedLaunch) bool {
		resolved := w.LandedAt != nil && r.now.Sub(w.LandedAt.Time) > resolvedRetention
		return !r.launchesFrom(w.Revision) || resolved || stale(w.LaunchedAt)
	})
	s.Avoided = slices.DeleteFunc(s.Avoided, func(a v1.AvoidedNodes) bool {
		return !r.launchesFrom(a.Revision) || r.now.Sub(a.Until.Time) > retention
	})
	s.Differences = slices.DeleteFunc(s.Differences, func(d v1.NodeDifference) bool { return !r.launchesFrom(d.Revision) })
	for i := range s.Differences {
		d := &s.Differences[i]
		if stale(d.LaunchedAt) {
			d.Confirmed = false
		}
		if daemonSetsChanged {
			d.Residents = slices.DeleteFunc(d.Residents, func(r v1.Resident) bool { return r.Workload.Kind == cluster.KindDaemonSet })
		}
	}
}

// digestOfDaemonSets changes whenever a DaemonSet that may run in the pool is added, edited or removed.
func (r *review) digestOfDaemonSets() string {
	own := labels.Merge(r.pool.Spec.Template.Metadata.LabelSet(), cluster.OwnLabels(r.pool.Name))
	sum := fnv.New64a()
	for _, ds := range r.snapshot.DaemonSets {
		if !labels.Conflicts(own, ds.Spec.Template.Spec.NodeSelector) {
			fmt.Fprintln(sum, ds.Namespace, ds.Name, ds.UID, ds.Generation)
		}
	}
	return fmt.Sprintf("%016x", sum.Sum64())
}
