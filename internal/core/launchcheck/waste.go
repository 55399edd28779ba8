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
	// maxMessageLength bounds what is kept of kube-scheduler's message.
	maxMessageLength = 600
	// The pause after failed starts is as long as they have gone on, within these bounds.
	minRetryPause = 30 * time.Minute
	maxRetryPause = 6 * time.Hour
)

// checkNode returns the pods that a new node does not take, and counts its launch as wasted on each shape of which it has none.
func (r *review) checkNode(n *cluster.Node) []*miss {
	var misses []*miss
	// Replicas are alike, and a node may be launched for hundreds.
	type replicas struct {
		version     string
		cpu, memory int64
		refused     bool
	}
	checked := map[replicas]bool{}
	// A departure is called off unless all its pods fit, so a replacement that holds only some is of no use.
	tooSmall := len(n.Claim.Spec.Replaces) > 0 && n.Ready() && !n.Leaving() && len(n.Pods) == len(n.Residents()) && !r.fitsExpectedPods(n)
	for _, p := range r.expectedPods(n) {
		like := replicas{cmp.Or(p.Version(), p.Key()), p.Requests.CPU, p.Requests.Memory, p.RefusedAt().IsZero()}
		if checked[like] && len(p.VolumeClaims) == 0 {
			continue
		}
		checked[like] = true
		m := r.missOf(p, n)
		if m == nil && tooSmall {
			m = &miss{pod: p, message: "has too little room for the pods of the node that it was to replace", tooSmall: true}
		}
		if m == nil {
			continue
		}
		misses = append(misses, m)
		if shape := r.snapshot.ShapeOf(p); !r.runsShape(n, p.Namespace, shape) {
			r.recordWaste(n, m, shape)
		}
	}
	return misses
}

func (r *review) runsShape(n *cluster.Node, namespace, shape string) bool {
	return slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool {
		return p.Namespace == namespace && p.Movable() && r.snapshot.ShapeOf(p) == shape
	})
}

func (r *review) recordWaste(n *cluster.Node, m *miss, shape string) {
	revision, launched := n.Claim.Spec.Revision, *timeutil.Stamp(n.Created())
	i := slices.IndexFunc(r.status.Wasted, func(w v1.WastedLaunch) bool { return w.Revision == revision && w.PodShape == shape })
	if i < 0 {
		i = len(r.status.Wasted)
		r.status.Wasted = append(r.status.Wasted, v1.WastedLaunch{Revision: revision, PodShape: shape, FirstLaunchedAt: launched})
	}
	w := &r.status.Wasted[i]
	// Where launches have worked since the last failed start, another is not the second in a row.
	if m.failedToStart && w.FailedToStart && w.LandedAt != nil && !launched.Before(&w.JoinedAt) {
		*w = v1.WastedLaunch{Revision: revision, PodShape: shape, FirstLaunchedAt: launched}
	}
	// A launch that was under way when the last node joined could not learn from it. Two nodes that show the same
	// taint or label leave no doubt, though, where no other family is left to try.
	anotherTry := w.Count == 0 || launched.After(w.LaunchedAt.Time) && !launched.Before(&w.JoinedAt)
	secondWitness := w.OnTrial() && w.Claim != n.Claim.Name && len(m.taints)+len(m.labels) > 0 && w.Message == wasteMessage(w.Claim, m) && allowsOneFamily(n.Claim)
	if !anotherTry && !secondWitness {
		// Nodes are not judged in the order in which they joined, and a launch can learn from the first that did.
		if !m.failedToStart && !w.FailedToStart && !launched.Before(&w.LaunchedAt) {
			w.JoinedAt.Time = timeutil.Earlier(w.JoinedAt.Time, n.Node.CreationTimestamp.Time)
		}
		return
	}
	// A node that never started showed nothing of how it would have taken the pod.
	mayPass := m.failedToStart || w.FailedToStart
	*w = v1.WastedLaunch{
		Revision: revision, PodShape: shape, Pod: m.pod.Key(), Count: w.Count + 1, Claim: n.Claim.Name, Message: wasteMessage(n.Claim.Name, m),
		FirstLaunchedAt: w.FirstLaunchedAt, LaunchedAt: launched, FailedToStart: m.failedToStart,
	}
	if m.failedToStart {
		w.JoinedAt = *timeutil.Stamp(n.Claim.Status.Departure.StartedAt.Time)
		w.StartedFamilies = r.startedFamilies(revision)
	} else {
		w.JoinedAt = *timeutil.Stamp(n.Node.CreationTimestamp.Time)
	}
	if mayPass && w.Repeated() {
		pause := min(max(w.JoinedAt.Sub(w.FirstLaunchedAt.Time), minRetryPause), maxRetryPause)
		w.NextTryAt = timeutil.Stamp(w.JoinedAt.Add(pause))
	}
	if !m.tooSmall && !m.failedToStart {
		r.avoid(n, v1.LabelInstanceFamily, shape)
	}
}

func (r *review) startedFamilies(revision string) []string {
	var families []string
	for _, n := range r.snapshot.NodesOf(r.pool.Name) {
		if n.Claim.Spec.Revision == revision && n.Ready() {
			families = append(families, instanceLabel(n, v1.LabelInstanceFamily))
		}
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
				r.avoidForGood(w)
			}
			w.LandedAt = cmp.Or(w.LandedAt, timeutil.Stamp(r.now))
			r.unconfirmDifference(n)
		}
	}
}

// disproves reports whether a pod on the node shows that the cause has passed. One that landed before the last launch was wasted does not.
func (r *review) disproves(n *cluster.Node, w *v1.WastedLaunch) bool {
	if n.Claim.Spec.Revision != w.Revision || n.Created().Before(w.FirstLaunchedAt.Time) {
		return false
	}
	return slices.ContainsFunc(n.Pods, func(p *cluster.Pod) bool {
		news := !n.Created().Add(statusLag).Before(w.LaunchedAt.Time) || !p.BoundAt().Before(w.JoinedAt.Time)
		if w.FailedToStart {
			news = !n.Created().Before(w.JoinedAt.Time)
		}
		return news && p.Movable() && r.snapshot.HasShape(p, w)
	})
}
