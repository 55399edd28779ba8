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
	// retention is how long a wasted launch counts while no pod waits because of it. A verdict that nobody has
	// looked at must not keep next month's pod from its node.
	retention = 24 * time.Hour
	// maxRecords bounds each list in the pool's status. The oldest entries go first.
	maxRecords = 50
)

// review is the working state of one pool's review.
type review struct {
	*Checker
	pool   *cluster.Pool
	status v1.LaunchStatus
	// nodes are the pool's that count, in the order of their launch.
	nodes []*cluster.Node
}

// Apply gives the snapshot's pools the status that Review would. Provisioning calls it, so
// that it never plans a node's successor before the lesson of that node has been stored.
func (s *Checker) Apply() {
	reviewed := make([]v1.LaunchStatus, len(s.snapshot.Pools))
	for i, pool := range s.snapshot.Pools {
		reviewed[i] = s.Review(pool)
	}
	for i, pool := range s.snapshot.Pools {
		changed := *pool.NodePool
		changed.Status.Launches = reviewed[i]
		pool.NodePool = &changed
	}
}

// Review returns the pool's status.launches with what its nodes show now. Reviewing the result again changes nothing.
func (s *Checker) Review(pool *cluster.Pool) v1.LaunchStatus {
	r := &review{Checker: s, pool: pool, status: *pool.Status.Launches.DeepCopy()}
	r.forgetOutdated()
	hasLessons := !r.status.Empty()
	for _, n := range s.snapshot.Nodes {
		counts := n.Pool() == pool.Name && n.Claim.Status.Instance != nil && r.launchesFrom(n.Claim.Spec.Revision)
		retriedSince := r.status.RetriedAt != nil && r.status.RetriedAt.After(n.Created())
		if counts && !retriedSince && (hasLessons || isNew(n, s.now) || failedToStart(n)) {
			r.nodes = append(r.nodes, n)
		}
	}
	slices.SortFunc(r.nodes, func(a, b *cluster.Node) int {
		return cmp.Or(timeutil.Stamp(a.Created()).Compare(timeutil.Stamp(b.Created()).Time), strings.Compare(a.Claim.Name, b.Claim.Name))
	})
	missed := map[*cluster.Node][]*miss{}
	for _, n := range r.nodes {
		if failedToStart(n) {
			r.avoidAfterFailedStart(n)
		}
		if isNew(n, s.now) || failedToStart(n) {
			missed[n] = r.checkNode(n)
		}
	}
	r.resolveWaste()
	r.endPauses()
	r.updateDifferences(missed)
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
	return v1.LaunchStatus{RetriedAt: timeutil.Stamp(now)}
}

func (r *review) launchesFrom(revision string) bool {
	rollout := &r.pool.Status.Rollout
	return revision == rollout.TargetRevision || revision == rollout.StableRevision || slices.Contains(r.pool.Status.LaunchRevisions, revision)
}

// forgetOutdated drops what was learnt of other revisions, of other DaemonSets, or too long ago.
func (r *review) forgetOutdated() {
	s := &r.status
	if s.Empty() {
		return
	}
	changed := s.DaemonSets != r.digestOfDaemonSets()
	if changed {
		s.RetriedAt = timeutil.Stamp(r.now)
	}
	stalled := meta.FindStatusCondition(r.pool.Status.Conditions, v1.ConditionStalled)
	awaited := stalled != nil && stalled.Reason == v1.ReasonLaunchesWasted
	stale := func(launchedAt metav1.Time) bool {
		return changed || !awaited && r.now.Sub(launchedAt.Time) > retention
	}

	s.Wasted = slices.DeleteFunc(s.Wasted, func(w v1.WastedLaunch) bool {
		// A node that turns its pods out again soon after they landed is wasted too.
		proven := w.LandedAt != nil && r.now.Sub(w.LandedAt.Time) > 2*observationWindow
		return !r.launchesFrom(w.Revision) || proven || stale(w.LaunchedAt)
	})
	s.Avoided = slices.DeleteFunc(s.Avoided, func(a v1.AvoidedNodes) bool {
		return !r.launchesFrom(a.Revision) || r.now.Sub(a.Until.Time) > retention
	})
	for i := range s.Differences {
		d := &s.Differences[i]
		if stale(d.LaunchedAt) {
			d.Confirmed = false
		}
		if changed {
			d.Residents = slices.DeleteFunc(d.Residents, func(r v1.Resident) bool { return r.Workload.Kind == cluster.KindDaemonSet })
		}
	}
	s.Differences = slices.DeleteFunc(s.Differences, func(d v1.NodeDifference) bool { return !r.launchesFrom(d.Revision) })
}

// digestOfDaemonSets leaves out those whose node selector contradicts the pool's labels.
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
