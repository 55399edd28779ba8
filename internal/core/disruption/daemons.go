package disruption

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// daemonBindGrace is the time that kube-scheduler gets to bind a DaemonSet's pod, or to preempt others for it.
const daemonBindGrace = 10 * time.Second

// DaemonState says what Tenon does about a DaemonSet's pending pod.
type DaemonState int

// The states of a DaemonSet's pending pod.
const (
	// DaemonLeftAlone: it may yet be bound, or its node is not one for Tenon to act on.
	DaemonLeftAlone DaemonState = iota
	// DaemonStuck: replacing its node would not help, or the replacement is blocked.
	DaemonStuck
	// DaemonGetsRoom: its node is replaced, now or as soon as others have been.
	DaemonGetsRoom
)

// PendingDaemon is a DaemonSet's pod that is not bound to the node that it was made for.
type PendingDaemon struct {
	Pod *cluster.Pod
	// Node is nil if it is gone.
	Node    *cluster.Node
	State   DaemonState
	Message string

	// insufficiency completes a sentence about what the node is short of. It is empty if the node has room.
	insufficiency string
}

// pendingDaemons returns the snapshot's pending DaemonSet pods, with their nodes.
func pendingDaemons(s *cluster.Snapshot) []*PendingDaemon {
	var all []*PendingDaemon
	for _, pod := range s.Pending {
		if !pod.Daemon() || pod.Terminating() {
			continue
		}
		d := &PendingDaemon{Pod: pod, Node: s.Node(targetNodeName(pod))}
		if d.Node != nil {
			d.insufficiency = scheduler.Insufficiency(d.Node, pod)
		}
		all = append(all, d)
	}
	return all
}

// targetNodeName reads the node affinity with which the DaemonSet controller ties a pod to its node.
func targetNodeName(pod *cluster.Pod) string {
	a := pod.Spec.Affinity
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return ""
	}
	for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// classifyPendingDaemons marks as DaemonGetsRoom the pending DaemonSet pods that a new node would help.
// The others get a message that says why not.
func (a *arbiter) classifyPendingDaemons() {
	a.decision.Daemons = pendingDaemons(a.snapshot)
	var refused []*PendingDaemon
	// If a node that has room refuses a DaemonSet's pod, more room would not help its other pods either.
	refusedWithRoom := map[string]*cluster.Node{}
	for _, d := range a.decision.Daemons {
		d.Message = a.whyLeftAlone(d)
		if d.Message != "" {
			continue
		}
		refused = append(refused, d)
		if d.insufficiency == "" {
			refusedWithRoom[d.Pod.Version()] = d.Node
		}
	}
	a.updateDaemonAttempts(refused)
	for _, d := range refused {
		d.State = DaemonStuck
		if d.insufficiency == "" {
			d.Message = fmt.Sprintf("node %s has room for it, so a new node would not help; its FailedScheduling event says what keeps it off", d.Node.Name())
		} else if why := a.whyReplacingWouldNotHelp(d, refusedWithRoom[d.Pod.Version()]); why != "" {
			d.Message = fmt.Sprintf("node %s %s, and is not replaced: %s", d.Node.Name(), d.insufficiency, why)
		} else {
			d.State = DaemonGetsRoom
		}
	}
}

// whyLeftAlone returns why it is too early to act for the pod, or not for Tenon to act, or "".
func (a *arbiter) whyLeftAlone(d *PendingDaemon) string {
	n, pod := d.Node, d.Pod
	switch {
	case n == nil:
		return "the node that its DaemonSet made it for is gone"
	case n.Claim == nil || n.Foreign():
		return fmt.Sprintf("its DaemonSet made it for node %s, which is not Tenon's; its FailedScheduling event says what that node lacks", n.Name())
	case n.Leaving():
		return fmt.Sprintf("its DaemonSet made it for node %s, which is leaving", n.Name())
	case !n.Ready():
		return fmt.Sprintf("its DaemonSet made it for node %s, which is starting or not Ready", n.Name())
	case pod.CreationTimestamp.Time.Before(a.ledger.Since):
		return fmt.Sprintf("it was pending before Tenon was upgraded, and an upgrade replaces no node; delete it to have room made on node %s", n.Name())
	case !matchesLabelsAndTaints(n, pod):
		return fmt.Sprintf("node %s has a taint that it does not tolerate, or lacks a label that it selects", n.Name())
	case len(pod.Spec.SchedulingGates) > 0:
		return "it has scheduling gate " + pod.Spec.SchedulingGates[0].Name
	case pod.Status.NominatedNodeName != "":
		return fmt.Sprintf("kube-scheduler is making room for it on node %s", n.Name())
	case d.insufficiency == "" && slices.ContainsFunc(n.Pods, (*cluster.Pod).Terminating):
		return fmt.Sprintf("node %s will have room for it once its terminating pods are gone", n.Name())
	}
	graceEnd := timeutil.Later(pod.CreationTimestamp.Time, n.InitializedAt()).Add(daemonBindGrace)
	a.checkAgainAt(graceEnd)
	if a.now.Before(graceEnd) || !pod.Unschedulable() {
		return fmt.Sprintf("kube-scheduler may yet bind it to node %s", n.Name())
	}
	return ""
}

// whyReplacingWouldNotHelp returns why replacing the node would not help the pod that it lacks room for, or "".
// Refuser is a node that has room for a pod of the same template and refuses it, if there is one.
func (a *arbiter) whyReplacingWouldNotHelp(d *PendingDaemon, refuser *cluster.Node) string {
	if refuser != nil {
		return fmt.Sprintf("the DaemonSet's pod is refused by node %s too, which has room", refuser.Name())
	}
	if why := a.planner().WhyDaemonCannotRun(d.Node, d.Pod); why != "" {
		return why
	}
	if failedOn := a.ledger.DaemonAttempts[a.daemonAttemptKey(d)].FailedOn; failedOn != "" {
		return fmt.Sprintf("the DaemonSet's pod was refused by %s too, which was launched to give it room; "+
			"change or restart the DaemonSet, or change the pool, to have it tried again", failedOn)
	}
	if a.isCanary(d.Node) {
		return "it is a canary, which the pool's rollout has yet to judge"
	}
	return ""
}

// daemonCandidates returns the pool's nodes that lack room for a DaemonSet's pod.
func (a *arbiter) daemonCandidates(p *pool) []Candidate {
	var candidates []Candidate
	seen := map[*cluster.Node]bool{}
	for _, d := range a.decision.Daemons {
		if d.State != DaemonGetsRoom || d.Node.Pool() != p.Name || seen[d.Node] {
			continue
		}
		seen[d.Node] = true
		candidates = append(candidates, Candidate{
			Node: d.Node, Reason: v1.ReasonDaemonSetPending, MaxSurge: p.maxSurge(),
			Message: fmt.Sprintf("%s cannot run, because the node %s", d.Pod.Workload(), d.insufficiency),
		})
	}
	return candidates
}

// explainPendingDaemons says, for each pod whose node became a candidate, what was decided about that node.
func (a *arbiter) explainPendingDaemons() {
	for _, d := range a.decision.Daemons {
		if d.State != DaemonGetsRoom {
			continue
		}
		problem := fmt.Sprintf("node %s %s", d.Node.Name(), d.insufficiency)
		blocker := a.decision.Verdicts[d.Node.Claim.Name].Blocker
		switch {
		case blocker == nil:
			d.Message = problem + ", so its pods move to nodes that have room for the DaemonSet too"
		case blocker.Queued():
			d.Message = problem + ", and is replaced in its turn: " + blocker.Message
		default:
			d.State = DaemonStuck
			d.Message = problem + ", and cannot be replaced now: " + blocker.Message
		}
	}
}

func lacksRoomForDaemon(s *cluster.Snapshot, n *cluster.Node) bool {
	return slices.ContainsFunc(s.Pending, func(pod *cluster.Pod) bool {
		return pod.Daemon() && !pod.Terminating() && targetNodeName(pod) == n.Name() && scheduler.Insufficiency(n, pod) != ""
	})
}
