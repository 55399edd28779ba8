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

// Refusals times the unschedulable pods that plans put on nodes which are up. It lives in memory, and losing it delays a verdict. The zero value is ready.
type Refusals struct{ waits map[types.UID]bindWait }

type bindWait struct{ since, until time.Time }

// Refused is a pod that no node has taken of those that were up at a time.
type Refused struct {
	Pod *cluster.Pod
	At  time.Time
}

// Step returns the pods that kube-scheduler has had its time for, and when the next will have had it.
func (r *Refusals) Step(s *cluster.Snapshot, plan *scheduler.Plan, now time.Time) (refused []Refused, next time.Time) {
	waits := map[types.UID]bindWait{}
	patience := bindTimeout + time.Duration(len(s.Pending))*bindTimeoutPerPod
	unsettled := unsettledNamespaces(plan)
	for _, placed := range plan.Placed {
		p, n := placed.Pod, placed.Node
		if p.Spec.NodeName != "" || !p.Unschedulable() || !acceptsPods(n, p) || AwaitedVolume(s, p) != "" || dependsOnOthers(p) && unsettled[p.Namespace] {
			continue
		}
		w, known := r.waits[p.UID]
		if !known || n.UpSince().After(w.since) {
			w = bindWait{since: now}
		}
		w.until = timeutil.Later(w.until, w.since.Add(patience))
		waits[p.UID] = w
		if !now.Before(w.until) {
			refused = append(refused, Refused{p, w.since})
		} else {
			next = timeutil.Earlier(next, w.until)
		}
	}
	r.waits = waits
	return refused, next
}

// acceptsPods reports whether the node takes pods, and nothing that Tenon or a preemption has under way keeps this one off.
func acceptsPods(n *cluster.Node, p *cluster.Pod) bool {
	if !n.Ready() || n.ReplacementHold() == cluster.HeldByCordon || cluster.HasTaint(n.Node, v1.TaintClosed) {
		return false
	}
	return p.Status.NominatedNodeName != n.Name() || !slices.ContainsFunc(n.Pods, (*cluster.Pod).Terminating)
}

// AwaitedVolume names a claim for which kube-scheduler has chosen a node that is still there, and whose volume is yet to be made. It returns "" if the pod has none.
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

// dependsOnOthers reports whether a pod may fit only once other pods have moved or landed. Other schedulers often bind pods in gangs.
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
