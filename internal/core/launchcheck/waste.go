package launchcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	// maxMessageLength bounds a record's message, which may quote kube-scheduler.
	maxMessageLength = 600
	// After repeated failed starts, the next launch waits for as long as they have gone on, within these bounds.
	// An outage then costs few instances, and its end is still noticed the same day.
	minRetryPause = 30 * time.Minute
	maxRetryPause = 6 * time.Hour
)

// wasteAction is what one more miss does to the record of its revision and pod shape. A record moves through these states,
// which the methods of v1.WastedLaunch tell apart:
//
//	no record ─count─► OnTrial ─count─► Exhausted ─endPauses─► TryingAgain ─count─► Exhausted
//
// From any state, resolveWaste sets LandedAt once such a pod runs. That lifts the limit, until a further miss counts or restarts.
type wasteAction int

const (
	// ignore: the node's launch is counted already.
	ignore wasteAction = iota
	// backdate: the same, but the node may have joined before the one on record. Nodes are not checked in the order
	// in which they joined, and a later launch can learn from the first that did.
	backdate
	// count: the launch is one more that was wasted.
	count
	// restart: launches have worked since the last failed start, so this one is the first of a new series.
	restart
)

func nextWasteAction(w *v1.WastedLaunch, n *cluster.Node, m *miss) wasteAction {
	launched := timeutil.APITime(n.Created())
	// A launch that was under way when the last node joined could not learn from that node.
	couldLearn := !launched.Before(&w.JoinedAt)
	// Yet two nodes that show the same taint or label are proof enough where no other family is left to try.
	sameFault := w.Claim != n.Claim.Name && len(m.taints)+len(m.labels) > 0 && w.Message == wasteMessage(w.Claim, m)
	switch {
	case m.failedToStart && w.FailedToStart && w.LandedAt != nil && couldLearn:
		return restart
	case w.Count == 0, couldLearn && launched.After(w.LaunchedAt.Time), sameFault && w.OnTrial() && allowsOneFamily(n.Claim):
		return count
	case !m.failedToStart && !w.FailedToStart && !launched.Before(&w.LaunchedAt):
		return backdate
	}
	return ignore
}

// recordWaste records the node's launch as wasted for the missed pod's shape, unless the node runs another pod of that shape.
func (r *review) recordWaste(n *cluster.Node, m *miss) {
	shape := r.snapshot.PodShapeOf(m.pod)
	if r.runsShape(n, m.pod.Namespace, shape) {
		return
	}
	empty := v1.WastedLaunch{Revision: n.Claim.Spec.Revision, PodShape: shape, FirstLaunchedAt: *timeutil.APITime(n.Created())}
	i := slices.IndexFunc(r.status.Wasted, func(w v1.WastedLaunch) bool { return w.Revision == empty.Revision && w.PodShape == shape })
	if i < 0 {
		i = len(r.status.Wasted)
		r.status.Wasted = append(r.status.Wasted, empty)
	}
	w := &r.status.Wasted[i]
	switch nextWasteAction(w, n, m) {
	case backdate:
		w.JoinedAt.Time = timeutil.Earlier(w.JoinedAt.Time, n.Node.CreationTimestamp.Time)
	case restart:
		*w = empty
		r.countLaunch(w, n, m)
	case count:
		r.countLaunch(w, n, m)
	}
}

// countLaunch makes the node the record's latest wasted launch.
func (r *review) countLaunch(w *v1.WastedLaunch, n *cluster.Node, m *miss) {
	// A node that never started may have met an outage, whose end only another launch can show.
	mayBeOutage := m.failedToStart || w.FailedToStart
	*w = v1.WastedLaunch{
		Revision: w.Revision, PodShape: w.PodShape, FirstLaunchedAt: w.FirstLaunchedAt, Count: w.Count + 1,
		Pod: m.pod.Key(), Claim: n.Claim.Name, Message: wasteMessage(n.Claim.Name, m),
		LaunchedAt: *timeutil.APITime(n.Created()), FailedToStart: m.failedToStart,
	}
	if m.failedToStart {
		w.JoinedAt = *timeutil.APITime(n.Departure().StartedAt.Time)
		w.StartedFamilies = r.startedFamilies(w.Revision)
	} else {
		w.JoinedAt = *timeutil.APITime(n.Node.CreationTimestamp.Time)
	}
	if mayBeOutage && w.Repeated() {
		pause := min(max(w.JoinedAt.Sub(w.FirstLaunchedAt.Time), minRetryPause), maxRetryPause)
		w.NextTryAt = timeutil.APITime(w.JoinedAt.Add(pause))
	}
	if !m.tooSmall && !m.failedToStart {
		r.avoid(n, v1.LabelInstanceFamily, w.PodShape)
	}
}

func (r *review) runsShape(n *cluster.Node, namespace, shape string) bool {
	return slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool {
		return p.Namespace == namespace && p.Movable() && r.snapshot.PodShapeOf(p) == shape
	})
}

func (r *review) startedFamilies(revision string) []string {
	var families []string
	for _, n := range r.readyNodes(revision) {
		families = append(families, instanceLabel(n, v1.LabelInstanceFamily))
	}
	slices.Sort(families)
	return slices.Compact(families)
}

// endPauses gives one more node to each shape whose pause has ended. Without it, an outage would stop a pool until a person came.
func (r *review) endPauses() {
	for i := range r.status.Wasted {
		w := &r.status.Wasted[i]
		if w.Exhausted() && w.NextTryAt != nil && !r.now.Before(w.NextTryAt.Time) {
			w.TryingAgain = true
			r.renewAvoidance(w)
		}
	}
}

func allowsOneFamily(claim *v1.NodeClaim) bool {
	family, _, _ := strings.Cut(claim.Status.Instance.Type, ".")
	return !slices.ContainsFunc(claim.Spec.InstanceTypes, func(name string) bool { return !strings.HasPrefix(name, family+".") })
}

func wasteMessage(claim string, m *miss) string {
	return format.Truncate(fmt.Sprintf("the node of NodeClaim %s %s", claim, m.message), maxMessageLength)
}

// resolveWaste lifts the limit on each shape that has come to run after all.
func (r *review) resolveWaste() {
	for i := range r.status.Wasted {
		w := &r.status.Wasted[i]
		for _, n := range r.nodes {
			if !r.disproves(n, w) {
				continue
			}
			r.stopAvoiding(n, w.PodShape)
			if w.Repeated() {
				r.blameOnlyFamily(w)
			}
			w.LandedAt = cmp.Or(w.LandedAt, timeutil.APITime(r.now))
			// The taints and labels of such nodes keep no pod from a launch until two nodes have shown them again.
			if d := r.differenceFor(n); d != nil {
				d.Confirmed = false
			}
		}
	}
}

// disproves reports whether a pod on the node shows that the cause has passed. One that ran there before the last launch was wasted does not.
func (r *review) disproves(n *cluster.Node, w *v1.WastedLaunch) bool {
	if n.Claim.Spec.Revision != w.Revision || n.Created().Before(w.FirstLaunchedAt.Time) {
		return false
	}
	cameAfterWaste := func(p *cluster.Pod) bool {
		if w.FailedToStart {
			return !n.Created().Before(w.JoinedAt.Time)
		}
		ofLastLaunchOrLater := !n.Created().Add(statusLag).Before(w.LaunchedAt.Time)
		return ofLastLaunchOrLater || !p.BoundAt().Before(w.JoinedAt.Time)
	}
	return slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool { return cameAfterWaste(p) && p.Movable() && r.snapshot.HasPodShape(p, w) })
}
