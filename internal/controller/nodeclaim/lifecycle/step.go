package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	// readyPatience is how long a node is kept closed to pods while it is not Ready. It is
	// opened anyway after that, in case its network plugin does not tolerate the taint.
	readyPatience = 30 * time.Second
	// daemonPatience is how long a node that could take pods is kept from them until its DaemonSets' pods are bound.
	daemonPatience = 5 * time.Second
	// refusalPatience is how long an agent gets to lift a taint that the pool does not declare, to add a label or to
	// register its driver. It gets provenPatience where another node of the pool shows that it will.
	refusalPatience = 30 * time.Second
	provenPatience  = 5 * time.Minute
	// lateGrace is the least time that a node gets after it registers, which may be late if no controller was running.
	lateGrace = 2 * time.Minute
)

// state is where a claim stands between its launch and its initialization. It is not stored, but
// seen in the claim and its Node. docs/architecture.md has the diagram.
type stage int

const (
	// booting has an instance, and no Node yet.
	booting stage = iota
	// registering has a Node that is yet to get its labels, taints and finalizer.
	registering
	// opening has a Node whose taint still keeps pods off.
	opening
	// initializing has a Node that is not Ready, has a startup taint, or lacks a resource.
	initializing
	// awaitingControlPlane has a Ready Node that is still tainted as not Ready.
	awaitingControlPlane
	// usable has only to get its DaemonSets' pods, to lose what would turn its own pods away, and to be marked as initialized.
	usable
)

type action int

const (
	wait action = iota
	// register gives the Node its labels, annotations, taints and finalizer.
	register
	// open nominates the planned pods, and lifts the taint that kept pods off.
	open
	// cordon lifts that taint, and cordons the Node. Only DaemonSets' pods get on, and so they cannot lose their room.
	cordon
	// uncordon nominates the planned pods, and lifts that cordon.
	uncordon
	initialize
	giveUp
)

// step is what a starting node needs next. The condition, reason and message say
// what it is waiting for or, with giveUp, why it failed.
type step struct {
	do                         action
	condition, reason, message string
	// until is when a wait ends by itself, or zero.
	until time.Time
}

// surroundings answers what a node's next step depends on besides the node itself.
type surroundings interface {
	// AwaitedDaemon names a DaemonSet whose pod will run on the node and is not there yet, or returns "".
	AwaitedDaemon(*cluster.Node) string
	// Refusal says what would keep a pod that the node was launched for off it, and whether that is known to pass.
	Refusal(*cluster.Node) (refusal string, passes bool)
	// KeptOffByCordon reports whether a pending pod tolerates all that the node has but a cordon. It may be an agent that the node waits for.
	KeptOffByCordon(*cluster.Node) bool
	// UsableSince returns when the node was first seen to be usable.
	UsableSince(*cluster.Node) time.Time
}

// starting reports whether a node is launched and on its way to being initialized.
func starting(n *cluster.Node) bool {
	return n.Claim != nil && n.Claim.Status.Instance != nil && n.Revision != nil &&
		!n.Leaving() && !n.Claim.Reached(v1.ConditionInitialized)
}

// stateOf returns the state of a node that is starting.
func stateOf(n *cluster.Node) stage {
	switch {
	case n.Node == nil:
		return booting
	case !n.Claim.Reached(v1.ConditionRegistered):
		return registering
	case closed(n.Node):
		return opening
	}
	if reason, _ := lacking(n); reason != "" {
		return initializing
	}
	if cluster.HasTaint(n.Node, corev1.TaintNodeNotReady) || cluster.HasTaint(n.Node, corev1.TaintNodeUnreachable) {
		return awaitingControlPlane
	}
	return usable
}

func next(n *cluster.Node, around surroundings, now time.Time) step {
	stage := stateOf(n)
	switch stage {
	case booting:
		return whileBooting(n, now)
	case registering:
		return step{do: register}
	case opening:
		return whileOpening(n, around, now)
	}
	if ownsCordon(n) && stage != usable && around.KeptOffByCordon(n) {
		return step{do: uncordon}
	}
	switch stage {
	case initializing:
		// The other pods need not wait for a device, and one that a DRA driver serves shows only once a pod has it.
		if reason, _ := lacking(n); reason == reasonResourceMissing && ownsCordon(n) {
			return whileUsable(n, around, now)
		}
		return whileInitializing(n, now)
	case awaitingControlPlane:
		// There is no deadline: another node would wait as long, and the image is not to blame.
		return step{condition: v1.ConditionInitialized, reason: "ControlPlaneBehind",
			message: "it is Ready, and kube-controller-manager has yet to lift the taint that says it is not"}
	}
	return whileUsable(n, around, now)
}

// ownsCordon reports whether the node has the cordon that the step cordon sets. That of a replacement is the executor's to lift.
func ownsCordon(n *cluster.Node) bool {
	return n.ReplacementHold() == cluster.HeldByCordon && len(n.Claim.Spec.Replaces) == 0
}

func whileUsable(n *cluster.Node, around surroundings, now time.Time) step {
	since := around.UsableSince(n)
	if until := since.Add(daemonPatience); n.ReplacementHold() == cluster.HeldByCordon && now.Before(until) && around.AwaitedDaemon(n) != "" {
		return step{until: until}
	}
	if ownsCordon(n) {
		return step{do: uncordon}
	}
	refusal, passes := around.Refusal(n)
	until := since.Add(refusalPatience)
	if passes {
		until = since.Add(provenPatience)
	}
	if refusal != "" && now.Before(until) {
		return step{condition: v1.ConditionInitialized, reason: "RefusesPods", message: "it " + refusal, until: until}
	}
	return step{do: initialize}
}

func whileBooting(n *cluster.Node, now time.Time) step {
	if deadline := startupDeadline(n); now.Before(deadline) {
		return step{until: deadline}
	}
	instance := n.Claim.Status.Instance
	return step{do: giveUp, condition: v1.ConditionRegistered, reason: v1.ReasonRegistrationTimedOut, message: fmt.Sprintf(
		"instance %s (image %s) did not join within %s; check the image, the user data, the node role's access entry and the route to the API server",
		instance.ID, instance.ImageID, startupTimeout(n))}
}

func whileOpening(n *cluster.Node, around surroundings, now time.Time) step {
	openAt := n.Node.CreationTimestamp.Add(min(readyPatience, startupTimeout(n)/2))
	if !cluster.ReportsReady(n.Node) && now.Before(openAt) {
		return step{until: openAt}
	}
	// kube-scheduler clears a nomination to a node that cannot take the pod yet.
	reason, _ := lacking(n)
	early := reason != "" && reason != reasonResourceMissing
	if len(n.Claim.Spec.Replaces) == 0 && (early || around.AwaitedDaemon(n) != "") {
		return step{do: cordon}
	}
	return step{do: open}
}

func whileInitializing(n *cluster.Node, now time.Time) step {
	reason, message := lacking(n)
	timeout := startupTimeout(n)
	registered := meta.FindStatusCondition(n.Claim.Status.Conditions, v1.ConditionRegistered).LastTransitionTime
	deadline := timeutil.Later(startupDeadline(n), registered.Add(min(timeout, lateGrace)))
	if now.Before(deadline) {
		return step{condition: v1.ConditionInitialized, reason: reason, message: message, until: deadline}
	}
	return step{do: giveUp, condition: v1.ConditionInitialized, reason: v1.ReasonInitializationTimedOut,
		message: fmt.Sprintf("node %s (image %s) was not usable within %s: %s", n.Node.Name, n.Claim.Status.Instance.ImageID, timeout, message)}
}

func startupTimeout(n *cluster.Node) time.Duration {
	return n.Revision.Spec.Template.Spec.TimeToStart()
}

func startupDeadline(n *cluster.Node) time.Time {
	// A claim that adopted its instance is younger than it.
	return timeutil.Later(n.Claim.Status.Instance.LaunchedAt.Time, n.Claim.CreationTimestamp.Time).Add(startupTimeout(n))
}

const reasonResourceMissing = "ResourceMissing"

// lacking returns what keeps a registered node from being initialized, if anything.
func lacking(n *cluster.Node) (reason, message string) {
	if !cluster.ReportsReady(n.Node) {
		return "NodeNotReady", "it is not Ready; check that the network plugin runs on it"
	}
	startup := v1.CoreTaints(n.Revision.Spec.Template.Spec.StartupTaints)
	for _, taint := range n.Node.Spec.Taints {
		if taint.Key == cluster.TaintUninitialized || slices.ContainsFunc(startup, func(s corev1.Taint) bool { return s.MatchTaint(&taint) }) {
			return "StartupTaint", fmt.Sprintf("it still has the taint %s", taint.ToString())
		}
	}
	for _, wanted := range cluster.NewResources(n.Claim.Spec.Requests).Extended {
		// A DRA driver reports nothing on the Node, but kube-scheduler binds no pod to a node that lacks its device.
		reported := n.Node.Status.Allocatable[wanted.Name]
		present := !reported.IsZero() || n.Requested.Get(wanted.Name) > 0
		if wanted.Value > 0 && !present && strings.Contains(string(wanted.Name), "/") {
			return reasonResourceMissing, fmt.Sprintf("it does not report %s; check that its device plugin runs on it", wanted.Name)
		}
	}
	return "", ""
}

func closed(node *corev1.Node) bool { return slices.ContainsFunc(node.Spec.Taints, unregistered) }

func unregistered(taint corev1.Taint) bool {
	return taint.Key == v1.TaintUnregistered || taint.Key == v1.TaintKarpenterUnregistered
}
