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

// daemonGrace is the time that kube-scheduler gets to bind a DaemonSet's pod, or to preempt others for it.
const daemonGrace = 10 * time.Second

// DaemonState says what Tenon does about a DaemonSet's pending pod.
type DaemonState int

// The states of a DaemonSet's pending pod.
const (
	// DaemonLeftAlone: it may yet be bound, or its node is not one for Tenon to act on.
	DaemonLeftAlone DaemonState = iota
	// DaemonStuck: replacing its node would not help, or something holds that up.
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

	// lack is what the node is short of, if anything.
	lack string
}

// daemonsOf returns the snapshot's pending DaemonSet pods, with their nodes.
func daemonsOf(s *cluster.Snapshot) []*PendingDaemon {
	var all []*PendingDaemon
	for _, pod := range s.Pending {
		if !pod.Daemon() || pod.Terminating() {
			continue
		}
		d := &PendingDaemon{Pod: pod, Node: s.Node(nodeNamedBy(pod))}
		if d.Node != nil {
			d.lack = scheduler.Insufficiency(d.Node, pod)
		}
		all = append(all, d)
	}
	return all
}

// nodeNamedBy reads the node affinity with which the DaemonSet controller ties a pod to its node.
func nodeNamedBy(pod *cluster.Pod) string {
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

// surveyDaemons finds the DaemonSet pods that a new node would give room. It marks them DaemonGetsRoom, and tells the others why not.
func (a *arbiter) surveyDaemons() {
	a.Daemons = daemonsOf(a.snapshot)
	var refused []*PendingDaemon
	// Where a pod is refused by a node that has room, room is not what its DaemonSet lacks.
	refusedWithRoom := map[string]*cluster.Node{}
	for _, d := range a.Daemons {
		if d.Message = a.leaveAlone(d); d.Message != "" {
			continue
		}
		refused = append(refused, d)
		if d.lack == "" {
			refusedWithRoom[d.Pod.Version()] = d.Node
		}
	}
	a.recallDaemonTries(refused)
	for _, d := range refused {
		d.State = DaemonStuck
		if d.lack == "" {
			d.Message = fmt.Sprintf("node %s has room for it, so a new node would not help; its FailedScheduling event says what keeps it off", d.Node.Name())
		} else if obstacle := a.daemonObstacle(d, refusedWithRoom[d.Pod.Version()]); obstacle != "" {
			d.Message = fmt.Sprintf("node %s %s, and is not replaced: %s", d.Node.Name(), d.lack, obstacle)
		} else {
			d.State = DaemonGetsRoom
		}
	}
}

// leaveAlone returns why it is too early to act for the pod, or not for Tenon to act, or "".
func (a *arbiter) leaveAlone(d *PendingDaemon) string {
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
	case pod.CreationTimestamp.Time.Before(a.Ledger.Since):
		return fmt.Sprintf("it was pending before Tenon was upgraded, and an upgrade replaces no node; delete it to have room made on node %s", n.Name())
	case !admits(n, pod):
		return fmt.Sprintf("node %s has a taint that it does not tolerate, or lacks a label that it selects", n.Name())
	case len(pod.Spec.SchedulingGates) > 0:
		return "it has scheduling gate " + pod.Spec.SchedulingGates[0].Name
	case pod.Status.NominatedNodeName != "":
		return fmt.Sprintf("kube-scheduler is making room for it on node %s", n.Name())
	case d.lack == "" && slices.ContainsFunc(n.Pods, (*cluster.Pod).Terminating):
		return fmt.Sprintf("node %s will have room for it once its terminating pods are gone", n.Name())
	}
	due := timeutil.Later(pod.CreationTimestamp.Time, n.InitializedAt()).Add(daemonGrace)
	if a.checkAt(due); a.now.Before(due) || !pod.Unschedulable() {
		return fmt.Sprintf("kube-scheduler may yet bind it to node %s", n.Name())
	}
	return ""
}

// daemonObstacle returns why replacing the node would not help the pod that it lacks room for, or "".
// Roomy is a node that has room for a pod of the same template and refuses it, if there is one.
func (a *arbiter) daemonObstacle(d *PendingDaemon, roomy *cluster.Node) string {
	if roomy != nil {
		return fmt.Sprintf("the DaemonSet's pod is refused by node %s too, which has room", roomy.Name())
	}
	if obstacle := a.planner().WhyDaemonCannotRun(d.Node, d.Pod); obstacle != "" {
		return obstacle
	}
	if failedOn := a.Ledger.DaemonTries[a.daemonTryKey(d)].FailedOn; failedOn != "" {
		return fmt.Sprintf("the DaemonSet's pod was refused by %s too, which was launched to give it room; "+
			"change or restart the DaemonSet, or change the pool, to have it tried again", failedOn)
	}
	if a.in.Canaries.Has(d.Node.Claim.Name) {
		return "it is a canary, which the pool's rollout has yet to judge"
	}
	return ""
}

// crowded nominates the pool's nodes that lack room for a DaemonSet's pod.
func (a *arbiter) crowded(p *pool) []Candidate {
	var nominations []Candidate
	seen := map[*cluster.Node]bool{}
	for _, d := range a.Daemons {
		if d.State != DaemonGetsRoom || d.Node.Pool() != p.Name || seen[d.Node] {
			continue
		}
		seen[d.Node] = true
		nominations = append(nominations, Candidate{
			Node: d.Node, Reason: v1.ReasonDaemonSetPending, MaxSurge: p.Spec.Rollout.Surge(p.meter.fleet),
			Message: fmt.Sprintf("%s cannot run, because the node %s", d.Pod.Workload(), d.lack),
		})
	}
	return nominations
}

// reportDaemons tells the pods whose nodes were nominated what has come of that.
func (a *arbiter) reportDaemons() {
	for _, d := range a.Daemons {
		if d.State != DaemonGetsRoom {
			continue
		}
		lack := fmt.Sprintf("node %s %s", d.Node.Name(), d.lack)
		switch hold := a.Verdicts[d.Node.Claim.Name].Blocker; {
		case hold == nil:
			d.Message = lack + ", so its pods move to nodes that have room for the DaemonSet too"
		case hold.Queued():
			d.Message = lack + ", and is replaced in its turn: " + hold.Message
		default:
			d.State = DaemonStuck
			d.Message = lack + ", and cannot be replaced now: " + hold.Message
		}
	}
}

// stillCrowded returns a hold if the node no longer lacks room for any DaemonSet's pod.
func (a *arbiter) stillCrowded(n *cluster.Node) *Blocker {
	for _, pod := range a.snapshot.Pending {
		if pod.Daemon() && !pod.Terminating() && nodeNamedBy(pod) == n.Name() && scheduler.Insufficiency(n, pod) != "" {
			return nil
		}
	}
	return holdf(HeldByActivity, "no DaemonSet's pod lacks room on the node any more")
}
