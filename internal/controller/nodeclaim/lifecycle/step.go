package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	// readyTimeout is how long a node that is not Ready keeps the unregistered taint. It loses it anyway
	// after that, in case its network plugin does not tolerate the taint.
	readyTimeout = 30 * time.Second
	// daemonTimeout is how long a node that could take pods stays cordoned for its DaemonSets' pods, which could lose their room otherwise.
	daemonTimeout = 5 * time.Second
	// refusalTimeout is how long an agent gets to lift a taint that the pool does not declare, to add a label or to
	// register its driver. It gets temporaryRefusalTimeout where another node of the pool shows that it will.
	refusalTimeout          = 30 * time.Second
	temporaryRefusalTimeout = 5 * time.Minute
	// minTimeToInitialize is the least time that a node gets after it registers, which may be late if no controller was running.
	minTimeToInitialize = 2 * time.Minute
)

// startupState is where a claim stands between its launch and its initialization. It is not stored, but
// read from the claim and its Node. docs/architecture.md has the diagram.
//
// A node that cannot take its pods at the end of opening is cordoned. So each later state has a
// rule for when that cordon is lifted, and a node is never initialized with it.
type startupState int

const (
	// booting has an instance, and no Node yet.
	booting startupState = iota
	// registering has a Node that is yet to get its labels, taints and finalizer.
	registering
	// opening has a Node with the unregistered taint, which keeps pods off.
	opening
	// initializing has a Node that is not Ready, has a startup taint, or lacks a resource.
	initializing
	// awaitingControlPlane has a Ready Node that is still tainted as not Ready.
	awaitingControlPlane
	// usable has a working Node. It may still wait for its DaemonSets' pods, or for an agent to let its planned pods on.
	usable
)

type action int

const (
	wait action = iota
	// register gives the Node its labels, annotations, taints and finalizer.
	register
	// removeUnregisteredTaint nominates the planned pods, and lets all pods on.
	removeUnregisteredTaint
	// cordon exchanges that taint for a cordon. Only DaemonSets' pods get on, and so they cannot lose their room.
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

// isStarting reports whether a node is launched and on its way to being initialized.
func isStarting(n *cluster.Node) bool {
	return claims.HasInstance(n) && n.Revision != nil &&
		!n.Leaving() && !n.Claim.Reached(v1.ConditionInitialized)
}

// stateOf returns the state of a node that is starting.
func stateOf(n *cluster.Node) startupState {
	switch {
	case n.Node == nil:
		return booting
	case !n.Claim.Reached(v1.ConditionRegistered):
		return registering
	case hasUnregisteredTaint(n.Node):
		return opening
	}
	if reason, _ := whyNotInitialized(n); reason != "" {
		return initializing
	}
	if cluster.HasTaint(n.Node, corev1.TaintNodeNotReady) || cluster.HasTaint(n.Node, corev1.TaintNodeUnreachable) {
		return awaitingControlPlane
	}
	return usable
}

// next decides what a starting node needs.
func next(n *cluster.Node, env environment, now time.Time) step {
	switch stateOf(n) {
	case booting:
		return whileBooting(n, now)
	case registering:
		return step{do: register}
	case opening:
		return whileOpening(n, env, now)
	case initializing:
		return whileInitializing(n, env, now)
	case awaitingControlPlane:
		return whileAwaitingControlPlane(n, env)
	default:
		return whileUsable(n, env, now)
	}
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

func whileOpening(n *cluster.Node, env environment, now time.Time) step {
	openAt := n.Node.CreationTimestamp.Add(min(readyTimeout, startupTimeout(n)/2))
	if !cluster.ReportsReady(n.Node) && now.Before(openAt) {
		return step{until: openAt}
	}
	// kube-scheduler clears a nomination to a node that cannot take the pod yet.
	reason, _ := whyNotInitialized(n)
	cannotTakePods := reason != "" && reason != reasonResourceMissing
	isReplacement := len(n.Claim.Spec.Replaces) > 0
	switch {
	case isReplacement:
		// It has had a cordon since it registered.
	case cannotTakePods, env.AwaitedDaemon(n) != "":
		return step{do: cordon}
	}
	return step{do: removeUnregisteredTaint}
}

func whileInitializing(n *cluster.Node, env environment, now time.Time) step {
	if cordonMayBlockAgent(n, env) {
		return step{do: uncordon}
	}
	reason, message := whyNotInitialized(n)
	// The other pods need not wait for a device, and one that a DRA driver serves shows only once a pod has it.
	if reason == reasonResourceMissing && hasStartupCordon(n) {
		return whileUsable(n, env, now)
	}
	timeout := startupTimeout(n)
	registered := meta.FindStatusCondition(n.Claim.Status.Conditions, v1.ConditionRegistered).LastTransitionTime
	deadline := timeutil.Later(startupDeadline(n), registered.Add(min(timeout, minTimeToInitialize)))
	if now.Before(deadline) {
		return step{condition: v1.ConditionInitialized, reason: reason, message: message, until: deadline}
	}
	return step{do: giveUp, condition: v1.ConditionInitialized, reason: v1.ReasonInitializationTimedOut,
		message: fmt.Sprintf("node %s (image %s) was not usable within %s: %s", n.Node.Name, n.Claim.Status.Instance.ImageID, timeout, message)}
}

// whileAwaitingControlPlane has no deadline: another node would wait as long, and the image is not to blame.
func whileAwaitingControlPlane(n *cluster.Node, env environment) step {
	if cordonMayBlockAgent(n, env) {
		return step{do: uncordon}
	}
	return step{condition: v1.ConditionInitialized, reason: "ControlPlaneBehind",
		message: "it is Ready, and kube-controller-manager has yet to lift the taint that says it is not"}
}

func whileUsable(n *cluster.Node, env environment, now time.Time) step {
	since := env.ObserveUsable(n)
	cordoned := n.ReplacementHold() == cluster.HeldByCordon
	if until := since.Add(daemonTimeout); cordoned && now.Before(until) && env.AwaitedDaemon(n) != "" {
		return step{until: until}
	}
	if hasStartupCordon(n) {
		return step{do: uncordon}
	}
	refusal, temporary := env.WhyRefusesPods(n)
	until := since.Add(refusalTimeout)
	if temporary {
		until = since.Add(temporaryRefusalTimeout)
	}
	if refusal != "" && now.Before(until) {
		return step{condition: v1.ConditionInitialized, reason: "RefusesPods", message: "it " + refusal, until: until}
	}
	return step{do: initialize}
}

// hasStartupCordon reports whether the node has the cordon that the action cordon sets.
// A replacement has the same cordon, which package termination lifts.
func hasStartupCordon(n *cluster.Node) bool {
	return n.ReplacementHold() == cluster.HeldByCordon && len(n.Claim.Spec.Replaces) == 0
}

// cordonMayBlockAgent reports whether the cordon alone keeps a pod off, which may be the agent that the node waits for.
func cordonMayBlockAgent(n *cluster.Node, env environment) bool {
	return hasStartupCordon(n) && env.KeptOffByCordon(n)
}

func startupTimeout(n *cluster.Node) time.Duration {
	return n.Revision.Spec.Template.Spec.TimeToStart()
}

func startupDeadline(n *cluster.Node) time.Time {
	// A claim that adopted its instance is younger than it.
	return timeutil.Later(n.Claim.Status.Instance.LaunchedAt.Time, n.Claim.CreationTimestamp.Time).Add(startupTimeout(n))
}

const reasonResourceMissing = "ResourceMissing"

// whyNotInitialized returns what keeps a registered node from being initialized, if anything.
func whyNotInitialized(n *cluster.Node) (reason, message string) {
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

func hasUnregisteredTaint(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, isUnregisteredTaint)
}

func isUnregisteredTaint(taint corev1.Taint) bool {
	return taint.Key == v1.TaintUnregistered || taint.Key == v1.TaintKarpenterUnregistered
}
