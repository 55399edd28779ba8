package launchcheck

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	// shortAvoidance is how long a family or a zone is avoided after one failure, which may have been bad luck.
	shortAvoidance = time.Hour
	// longAvoidance is how long a family is avoided that fails again while others work. Most revisions do not last as long.
	longAvoidance = 30 * 24 * time.Hour
)

// avoidAfterFailedStart avoids the family and the zone of an instance that never became a usable node, unless other nodes vouch for them.
func (r *review) avoidAfterFailedStart(n *cluster.Node) {
	initialized := meta.FindStatusCondition(n.Claim.Status.Conditions, v1.ConditionInitialized)
	reclaimed := initialized != nil && initialized.Reason == v1.ReasonNoCapacity
	// A Ready node lacks an agent or a device plugin, which is no fault of its machine or its network.
	if reclaimed || n.Node != nil && cluster.ReportsReady(n.Node) {
		return
	}
	for _, key := range []string{v1.LabelInstanceFamily, corev1.LabelTopologyZone} {
		if !r.anyReady(n.Claim.Spec.Revision, func(other *cluster.Node) bool { return instanceLabel(other, key) == instanceLabel(n, key) }) {
			r.avoid(n, key, "")
		}
	}
}

func instanceLabel(n *cluster.Node, key string) string { return n.Claim.Status.Instance.Labels[key] }

// anyReady reports whether the pool has a Ready node of the revision that passes the test.
func (r *review) anyReady(revision string, test func(*cluster.Node) bool) bool {
	return slices.ContainsFunc(r.snapshot.NodesOf(r.pool.Name), func(n *cluster.Node) bool {
		return n.Claim.Spec.Revision == revision && n.Ready() && test(n)
	})
}

// avoid has pods of the shape, or all for "", keep off new nodes that share a label with this one.
func (r *review) avoid(n *cluster.Node, key, shape string) {
	entry := v1.AvoidedNodes{
		Revision: n.Claim.Spec.Revision, Key: key, Value: instanceLabel(n, key), PodShape: shape,
		LaunchedAt: *timeutil.Stamp(n.Created()), At: *timeutil.Stamp(r.now), Until: *timeutil.Stamp(r.now.Add(shortAvoidance)),
	}
	i := slices.IndexFunc(r.status.Avoided, func(a v1.AvoidedNodes) bool { return a.PodShape == shape && a.Key == key && covers(a, n) })
	switch {
	case entry.Value == "":
	case i < 0:
		r.status.Avoided = append(r.status.Avoided, entry)
	case launchedAfter(n, r.status.Avoided[i]):
		// In an outage every family fails in turn, and a zone recovers.
		last := r.status.Avoided[i]
		othersWork := r.anyReady(entry.Revision, func(other *cluster.Node) bool { return launchedAfter(other, last) && !covers(last, other) })
		if key == v1.LabelInstanceFamily && othersWork {
			entry.Until = *timeutil.Stamp(r.now.Add(longAvoidance))
		}
		r.status.Avoided[i] = entry
	}
}

func covers(a v1.AvoidedNodes, n *cluster.Node) bool {
	return a.Revision == n.Claim.Spec.Revision && a.Value == instanceLabel(n, a.Key)
}

func launchedAfter(n *cluster.Node, a v1.AvoidedNodes) bool {
	return n.Created().After(a.LaunchedAt.Time) && !n.Created().Add(statusLag).Before(a.At.Time)
}

// statusLag covers the moment by which provisioning can be ahead of the stored status.
const statusLag = 5 * time.Second

// stopAvoidingStarted stops avoiding a family or a zone in which a node has started since.
func (r *review) stopAvoidingStarted() {
	r.status.Avoided = slices.DeleteFunc(r.status.Avoided, func(a v1.AvoidedNodes) bool {
		return a.PodShape == "" && slices.ContainsFunc(r.nodes, func(n *cluster.Node) bool { return n.Ready() && covers(a, n) })
	})
}

// stopAvoiding ends a shape's avoidance of nodes like this one, on which it runs.
func (r *review) stopAvoiding(n *cluster.Node, shape string) {
	r.status.Avoided = slices.DeleteFunc(r.status.Avoided, func(a v1.AvoidedNodes) bool { return a.PodShape == shape && covers(a, n) })
}

// renewAvoidance keeps a later try off the families and zones that have failed since the first, which the pause may have outlasted.
func (r *review) renewAvoidance(w *v1.WastedLaunch) {
	for i := range r.status.Avoided {
		if a := &r.status.Avoided[i]; a.Revision == w.Revision && !a.At.Before(&w.FirstLaunchedAt) {
			a.Until = *timeutil.Stamp(timeutil.Later(a.Until.Time, r.now.Add(shortAvoidance)))
		}
	}
}

// avoidForGood keeps a shape off a family that has refused it twice, now that it runs on another.
func (r *review) avoidForGood(w *v1.WastedLaunch) {
	var refusing []*v1.AvoidedNodes
	for i := range r.status.Avoided {
		if a := &r.status.Avoided[i]; a.Revision == w.Revision && a.PodShape == w.PodShape {
			refusing = append(refusing, a)
		}
	}
	if len(refusing) == 1 {
		refusing[0].Until = *timeutil.Stamp(r.now.Add(longAvoidance))
	}
}
