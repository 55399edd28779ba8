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
	// longAvoidance is how long a family is avoided that has failed twice while others work. Most revisions do not last as long.
	longAvoidance = 30 * 24 * time.Hour
	// statusLag is how far provisioning can be ahead of the stored status, since it reviews its own snapshot.
	// A node that was launched so shortly before an entry's time may have been planned with that entry.
	statusLag = 5 * time.Second
)

// avoidAfterFailedStart avoids the family and the zone of an instance that never became a usable node, unless the revision has a Ready node there.
func (r *review) avoidAfterFailedStart(n *cluster.Node) {
	initialized := meta.FindStatusCondition(n.Claim.Status.Conditions, v1.ConditionInitialized)
	reclaimed := initialized != nil && initialized.Reason == v1.ReasonNoCapacity
	// A Ready node lacks an agent or a device plugin, which is no fault of its instance or its network.
	if reclaimed || reportsReady(n) {
		return
	}
	ready := r.readyNodes(n.Claim.Spec.Revision)
	for _, key := range []string{v1.LabelInstanceFamily, corev1.LabelTopologyZone} {
		if !slices.ContainsFunc(ready, func(other *cluster.Node) bool { return instanceLabel(other, key) == instanceLabel(n, key) }) {
			r.avoid(n, key, "")
		}
	}
}

func instanceLabel(n *cluster.Node, key string) string { return n.Claim.Status.Instance.Labels[key] }

// readyNodes returns the pool's Ready nodes of the revision.
func (r *review) readyNodes(revision string) []*cluster.Node {
	return slices.DeleteFunc(r.snapshot.NodesOf(r.pool.Name), func(n *cluster.Node) bool { return n.Claim.Spec.Revision != revision || !n.Ready() })
}

// avoid keeps pods of the shape, or all pods for "", off new nodes that have this node's value for the label key.
func (r *review) avoid(n *cluster.Node, key, shape string) {
	entry := v1.AvoidedNodes{
		Revision: n.Claim.Spec.Revision, Key: key, Value: instanceLabel(n, key), PodShape: shape,
		LaunchedAt: *timeutil.APITime(n.Created()), At: *timeutil.APITime(r.now),
	}
	if entry.Value == "" {
		return
	}
	r.avoidFor(&entry, shortAvoidance)
	i := slices.IndexFunc(r.status.Avoided, func(a v1.AvoidedNodes) bool { return a.PodShape == shape && a.Key == key && covers(a, n) })
	if i < 0 {
		r.status.Avoided = append(r.status.Avoided, entry)
		return
	}
	last := r.status.Avoided[i]
	if !launchedAfter(n, last) {
		return // This node is part of the failure that is on record.
	}
	// A second failure is the family's fault only if others work, since in an outage every family fails in turn. A zone recovers.
	worksInstead := func(other *cluster.Node) bool { return launchedAfter(other, last) && !covers(last, other) }
	if key == v1.LabelInstanceFamily && slices.ContainsFunc(r.readyNodes(entry.Revision), worksInstead) {
		r.avoidFor(&entry, longAvoidance)
	}
	r.status.Avoided[i] = entry
}

// avoidFor makes the entry last for at least d from now.
func (r *review) avoidFor(a *v1.AvoidedNodes, d time.Duration) {
	a.Until = *timeutil.APITime(timeutil.Later(a.Until.Time, r.now.Add(d)))
}

func covers(a v1.AvoidedNodes, n *cluster.Node) bool {
	return a.Revision == n.Claim.Spec.Revision && a.Value == instanceLabel(n, a.Key)
}

// launchedAfter reports whether the node's launch was planned with the entry known.
func launchedAfter(n *cluster.Node, a v1.AvoidedNodes) bool {
	return n.Created().After(a.LaunchedAt.Time) && !n.Created().Add(statusLag).Before(a.At.Time)
}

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

// renewAvoidance keeps the launch after a pause off the families and zones that have failed before it. The pause may have outlasted their entries.
func (r *review) renewAvoidance(w *v1.WastedLaunch) {
	for i := range r.status.Avoided {
		if a := &r.status.Avoided[i]; a.Revision == w.Revision && !a.At.Before(&w.FirstLaunchedAt) {
			r.avoidFor(a, shortAvoidance)
		}
	}
}

// blameOnlyFamily is for a shape that has come to run after two wasted launches. If both were of one family, that family is
// at fault. avoid could not tell so at the second launch, because no other family had worked yet.
func (r *review) blameOnlyFamily(w *v1.WastedLaunch) {
	var avoided []*v1.AvoidedNodes
	for i := range r.status.Avoided {
		if a := &r.status.Avoided[i]; a.Revision == w.Revision && a.PodShape == w.PodShape {
			avoided = append(avoided, a)
		}
	}
	if len(avoided) == 1 {
		r.avoidFor(avoided[0], longAvoidance)
	}
}
