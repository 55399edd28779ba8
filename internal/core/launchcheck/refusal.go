package launchcheck

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	// bindTimeout is how long kube-scheduler gets to bind a pod to a node that has room for it. It tries a pod again within 10 seconds.
	bindTimeout = 30 * time.Second
	// bindTimeoutPerPod is added for each pod in its queue. At its default rate limit it needs a fifth of that.
	bindTimeoutPerPod = 100 * time.Millisecond
)

// RefusalTracker times the unschedulable pods that plans put on nodes which are up. It lives in memory only,
// since losing it just makes each pod wait once more. The zero value is ready to use.
type RefusalTracker struct{ waits map[types.UID]bindWait }

type bindWait struct{ since, until time.Time }

// RefusedPod is a pod that kube-scheduler has not bound to any of the nodes that were up by the time At.
type RefusedPod struct {
	Pod *cluster.Pod
	At  time.Time
}

// Step returns the pods that kube-scheduler has failed to bind in time, and the next deadline of the others.
func (r *RefusalTracker) Step(s *cluster.Snapshot, plan *scheduler.Plan, now time.Time) (refused []RefusedPod, next time.Time) {
	waits := map[types.UID]bindWait{}
	timeout := bindTimeout + time.Duration(len(s.Pending))*bindTimeoutPerPod
	unsettled := unsettledNamespaces(plan)
	for _, placed := range plan.Placed {
		p, n := placed.Pod, placed.Node
		if p.Spec.NodeName != "" || !p.Unschedulable() || !acceptsPod(n, p) {
			continue
		}
		waitsForOthers := unsettled[p.Namespace] && dependsOnOthers(p)
		if waitsForOthers || AwaitedVolume(s, p) != "" {
			continue
		}
		w, known := r.waits[p.UID]
		if !known || n.UpSince().After(w.since) {
			w = bindWait{since: now}
		}
		w.until = timeutil.Later(w.until, w.since.Add(timeout))
		waits[p.UID] = w
		if now.Before(w.until) {
			next = timeutil.Earlier(next, w.until)
		} else {
			refused = append(refused, RefusedPod{Pod: p, At: w.since})
		}
	}
	r.waits = waits
	return refused, next
}

// acceptsPod reports whether the node is Ready, and nothing that Tenon or a preemption has under way keeps the pod off.
func acceptsPod(n *cluster.Node, p *cluster.Pod) bool {
	if !n.Ready() || n.ReplacementHold() == cluster.HeldByCordon || cluster.HasTaint(n.Node, v1.TaintClosed) {
		return false
	}
	preempting := p.Status.NominatedNodeName == n.Name() && slices.ContainsFunc(n.Pods, (*cluster.Pod).Terminating)
	return !preempting
}

// AwaitedVolume names a PersistentVolumeClaim of the pod whose volume is yet to be provisioned,
// for a node that kube-scheduler has chosen and that is still there. It returns "" if the pod has none.
func AwaitedVolume(s *cluster.Snapshot, p *cluster.Pod) string {
	for _, name := range p.VolumeClaims {
		claim := s.VolumeClaims[types.NamespacedName{Namespace: p.Namespace, Name: name}]
		if claim == nil || claim.Status.Phase == corev1.ClaimBound {
			continue
		}
		if node := claim.Annotations[volume.AnnSelectedNode]; node != "" && s.Node(node) != nil {
			return name
		}
	}
	return ""
}

// dependsOnOthers reports whether a pod may fit only once other pods have moved or been bound. Other schedulers often bind pods in gangs.
func dependsOnOthers(p *cluster.Pod) bool {
	otherScheduler := p.Spec.SchedulerName != "" && p.Spec.SchedulerName != corev1.DefaultSchedulerName
	return otherScheduler || slices.ContainsFunc(p.TopologyTerms, func(t cluster.TopologyTerm) bool { return !t.Preferred })
}

// unsettledNamespaces returns those in which the plan counts on pods to move, or on nodes to start.
func unsettledNamespaces(plan *scheduler.Plan) map[string]bool {
	unsettled := map[string]bool{}
	for _, placed := range plan.Placed {
		if placed.Pod.Spec.NodeName != "" || !placed.Node.Initialized() {
			unsettled[placed.Pod.Namespace] = true
		}
	}
	for i := range plan.Nodes {
		for _, p := range plan.Nodes[i].Pods {
			unsettled[p.Namespace] = true
		}
	}
	return unsettled
}
