package explain

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/explain"
)

// PodState is what becomes of a pod.
type PodState string

// The states of a pod.
const (
	PodUnschedulable PodState = "Unschedulable"
	// PodUnknown is for a pending pod while AWS cannot be read and no event tells of it.
	PodUnknown   PodState = "Unknown"
	PodNeedsNode PodState = "NeedsNode"
	PodWaiting   PodState = "WaitingForNode"
	PodQueued    PodState = "WaitingForScheduler"
	PodFits      PodState = "Fits"
	PodScheduled PodState = "Scheduled"
	// PodNodeMissing is for a pod that is bound to a node that does not exist.
	PodNodeMissing PodState = "NodeMissing"
	// PodTerminating is for a pod that was deleted before it had a node.
	PodTerminating PodState = "Terminating"
	PodFinished    PodState = "Finished"
)

// Pod says which node a pod gets, or what keeps it from one.
type Pod struct {
	Pod     string   `json:"pod"`
	State   PodState `json:"state"`
	Message string   `json:"message"`
	// Causes has one sentence for each, in words that also fit other pods.
	Causes []string `json:"causes"`
	Node   string   `json:"node,omitempty"`
	Pool   string   `json:"pool,omitempty"`
}

func newPod(pod *cluster.Pod, state PodState, cause string) *Pod {
	return &Pod{Pod: pod.Key(), State: state, Message: cause, Causes: []string{cause}}
}

func (p *Pod) on(n *cluster.Node) *Pod {
	if n != nil {
		p.Node = n.Name()
		p.Pool = n.Pool()
	}
	return p
}

// saying gives the pod a message with more detail than its cause.
func (p *Pod) saying(template string, args ...any) *Pod {
	p.Message = fmt.Sprintf(template, args...)
	return p
}

// WriteText implements Report.
func (p *Pod) WriteText(w io.Writer) error {
	lines := p.Causes
	if len(lines) == 1 {
		lines = []string{p.Message}
	}
	fmt.Fprintf(w, "%s: %s\n", p.Pod, p.State)
	for _, line := range lines {
		fmt.Fprintf(w, "  %s\n", format.OneLine(line))
	}
	return nil
}

// Pod explains one pod. One that no scheduler has tried yet is planned as if it had been.
func (v *View) Pod(pod *cluster.Pod) *Pod {
	report := v.Pods([]*cluster.Pod{pod})[0]
	if report.State == PodQueued && v.marketErr == nil {
		return v.plannedPods(pod)[pod]
	}
	return report
}

// Pods explains pods of the snapshot, all by the one plan that the controller makes.
func (v *View) Pods(pods []*cluster.Pod) []*Pod {
	var planned, daemons map[*cluster.Pod]*Pod
	if v.marketErr == nil && slices.ContainsFunc(pods, v.NeedsPlan) {
		planned = v.plannedPods(nil)
	}
	if v.marketErr == nil && slices.ContainsFunc(pods, func(p *cluster.Pod) bool { return p.Daemon() && needsNode(p) }) {
		daemons = v.pendingDaemons()
	}
	reports := make([]*Pod, len(pods))
	for i, pod := range pods {
		switch leftOut := v.leftOutPod(pod); {
		case leftOut != nil:
			reports[i] = leftOut
		case pod.Spec.NodeName != "":
			reports[i] = v.scheduledPod(pod, planned[pod])
		case planned[pod] != nil:
			reports[i] = planned[pod]
		case daemons[pod] != nil:
			reports[i] = daemons[pod]
		default:
			reports[i] = v.unplannedPod(pod)
		}
	}
	return reports
}

// NeedsPlan reports whether the pod has no node, or will soon need another.
func (v *View) NeedsPlan(pod *cluster.Pod) bool {
	if pod.Spec.NodeName == "" || hasFinished(pod) {
		return needsNode(pod)
	}
	n := v.Snapshot.Node(pod.Spec.NodeName)
	return n != nil && n.Leaving()
}

// plannedPods explains every pod that the plan has considered.
func (v *View) plannedPods(extra *cluster.Pod) map[*cluster.Pod]*Pod {
	// Provision changes the pools, which the other decisions must see as they are stored.
	s := *v.Snapshot
	s.Pools = nil
	for _, pool := range v.Snapshot.Pools {
		s.Pools = append(s.Pools, new(*pool))
	}
	decision := launchcheck.Provision(&s, v.Now, extra)
	reports := map[*cluster.Pod]*Pod{}
	for _, placed := range decision.Plan.Placed {
		reports[placed.Pod] = v.placedPod(placed.Pod, placed.Node).on(placed.Node)
	}
	for i := range decision.Plan.Nodes {
		for _, pod := range decision.Plan.Nodes[i].Pods {
			reports[pod] = launchedPod(pod, &decision.Plan.Nodes[i])
		}
	}
	for _, pending := range slices.Concat(decision.Plan.Pending, decision.Held) {
		report := newPod(pending.Pod, PodUnschedulable, pending.Reason)
		if len(pending.Causes) > 0 {
			report.Causes = pending.Causes
		}
		reports[pending.Pod] = report
	}
	return reports
}

func (v *View) placedPod(pod *cluster.Pod, n *cluster.Node) *Pod {
	if claim := launchcheck.AwaitedVolume(v.Snapshot, pod); claim != "" {
		return newPod(pod, PodFits, fmt.Sprintf("it waits for the volume of PersistentVolumeClaim %s to be made; if that lasts, check that its provisioner runs", claim))
	}
	if n.Initialized() {
		const consequence = "has room for it, so no node is launched; if it stays pending, its FailedScheduling event says why"
		return newPod(pod, PodFits, "a node "+consequence).saying("node %s %s", n.Name(), consequence)
	}
	if heldUp := cluster.HeldUpLaunch(n.Claim); heldUp != nil {
		return newPod(pod, PodWaiting, fmt.Sprintf("its node of pool %s has no instance yet: %s", n.Pool(), heldUp.Message)).
			saying("it is planned on NodeClaim %s, which has no instance yet: %s", n.Claim.Name, heldUp.Message)
	}
	age := v.Now.Sub(n.Created()).Round(time.Second)
	if n.Claim.Status.Instance == nil {
		return newPod(pod, PodWaiting, fmt.Sprintf("its node of pool %s has no instance yet", n.Pool())).
			saying("it is planned on NodeClaim %s, which has waited %s for an instance", n.Claim.Name, age)
	}
	return newPod(pod, PodWaiting, fmt.Sprintf("its node of pool %s is starting", n.Pool())).
		saying("it is planned on NodeClaim %s, which has been starting for %s", n.Claim.Name, age)
}

func launchedPod(pod *cluster.Pod, n *scheduler.NewNode) *Pod {
	report := newPod(pod, PodNeedsNode, fmt.Sprintf("pool %s can launch a node for it", n.Spec.NodePool))
	report.Pool = n.Spec.NodePool
	if !pod.Unschedulable() && pod.Spec.NodeName == "" && pod.Spec.SchedulerName != corev1.DefaultSchedulerName {
		return report.saying("it gets a node once its scheduler %s finds it unschedulable; if that lasts, check that the scheduler runs", pod.Spec.SchedulerName)
	}
	return report.saying("%s, such as %s %s in %s at $%.4f an hour", report.Message, n.CapacityType, n.Type.Shape.Name, n.Zone, n.Price)
}

// scheduledPod explains a pod that has a node. successor is the plan for it if that node is leaving, or nil.
func (v *View) scheduledPod(pod *cluster.Pod, successor *Pod) *Pod {
	n := v.Snapshot.Node(pod.Spec.NodeName)
	report := newPod(pod, PodScheduled, "it is on node "+pod.Spec.NodeName).on(n)
	report.Node = pod.Spec.NodeName
	unready := whyNotReady(pod, v.Now)
	report.Message += unready
	switch d := n.Departure(); {
	case d != nil:
		report.saying("it is on node %s, which is leaving as %s%s", report.Node, d.Reason, unready)
	case !n.Ready():
		report.saying("it is on node %[1]s, which is not Ready; see 'tenon explain %[1]s'", report.Node)
	case n.Claim == nil:
		report.Causes = []string{"it is on a node that is not Tenon's" + unready}
		return report
	default:
		report.Causes = []string{"it is on a node of pool " + n.Pool() + unready}
		return report
	}
	report.Causes = []string{report.Message}
	if successor != nil && successor.State == PodUnschedulable {
		for _, cause := range successor.Causes {
			report.Causes = append(report.Causes, "its successor will get no node: "+cause)
		}
	}
	return report
}

// whyNotReady returns a clause to follow a sentence about the pod's node, or "" for a pod that is Ready.
func whyNotReady(pod *cluster.Pod, now time.Time) string {
	const notReady = "; the pod is not Ready, because "
	switch h := health.TimingOf(&v1.Rollout{}).Pod(pod.Pod, now); {
	case pod.Terminating():
		return "; the pod is stopping"
	case pod.Ready():
		return ""
	case h.Crashes:
		return notReady + "it " + h.Trouble
	}
	for _, c := range pod.Status.ContainerStatuses {
		switch {
		case c.State.Waiting != nil && c.State.Waiting.Reason != "":
			return fmt.Sprintf("%scontainer %s is in %s", notReady, c.Name, c.State.Waiting.Reason)
		case c.State.Terminated != nil:
			return fmt.Sprintf("%scontainer %s has exited with code %d", notReady, c.Name, c.State.Terminated.ExitCode)
		}
	}
	if pod.Status.Phase == corev1.PodPending {
		return notReady + "its containers have not started"
	}
	return notReady + "a probe or a readiness gate has not passed"
}

// unplannedPod explains a pending pod that no plan has considered.
func (v *View) unplannedPod(pod *cluster.Pod) *Pod {
	if why := scheduler.WhyUnsupported(pod); why != "" {
		return newPod(pod, PodUnschedulable, why)
	}
	switch {
	case !pod.Unschedulable():
		return newPod(pod, PodQueued, fmt.Sprintf("its scheduler %s has not found it unschedulable yet; if that lasts, check that the scheduler runs", pod.Spec.SchedulerName))
	case v.marketErr == nil:
		return newPod(pod, PodUnschedulable, "no node is launched for it, because it is superseded or belongs to one node")
	}
	for _, n := range v.Snapshot.Nodes {
		if n.Claim != nil && !n.Initialized() && !n.Leaving() && slices.Contains(n.Claim.Spec.Pods, pod.Key()) {
			return v.placedPod(pod, n).on(n)
		}
	}
	if message := v.told[pod.UID]; message != "" {
		report := newPod(pod, PodUnschedulable, message)
		report.Causes = strings.Split(message, explain.CauseSeparator)
		return report
	}
	if v.eventsErr != nil {
		return newPod(pod, PodUnknown, "the cause cannot be read from here; that takes AWS credentials, or permission to list events")
	}
	return newPod(pod, PodUnknown, "the cause cannot be read from here without AWS credentials, since no event of the pod gives it")
}

// pendingDaemons makes a disruption decision, since a DaemonSet's pod can run on one node only, which may have to be replaced.
func (v *View) pendingDaemons() map[*cluster.Pod]*Pod {
	reports := map[*cluster.Pod]*Pod{}
	for _, d := range v.decideDisruption().Daemons {
		state := PodUnschedulable
		switch {
		case d.State == disruption.DaemonGetsRoom:
			state = PodNeedsNode
		case d.State == disruption.DaemonLeftAlone && d.Node != nil && !d.Node.Initialized():
			state = PodWaiting
		}
		reports[d.Pod] = newPod(d.Pod, state, d.Message).on(d.Node)
	}
	return reports
}
