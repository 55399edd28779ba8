package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cluster"
	"github.com/tenon-sh/tenon/internal/moment"
)

const (
	defaultStartupTimeout = 15 * time.Minute
	// readyPatience is how long a node is kept closed to pods while it is not Ready. It is
	// opened anyway after that, in case its network plugin does not tolerate the taint.
	readyPatience = 30 * time.Second
	// lateGrace is the least time that a node gets after it registers, which may be late if no controller was running.
	lateGrace = 2 * time.Minute
)

type action int

const (
	wait action = iota
	// register gives the Node its labels, annotations, taints and finalizer.
	register
	// open nominates the planned pods, and lifts the taint that kept pods off.
	open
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

// starting reports whether a node is launched and on its way to being initialized.
func starting(n *cluster.Node) bool {
	return n.Claim != nil && n.Claim.Status.Instance != nil && n.Revision != nil &&
		!n.Leaving() && !n.Claim.Reached(v1.ConditionInitialized)
}

func next(n *cluster.Node, now time.Time) step {
	claim := n.Claim
	timeout := n.Revision.Spec.Template.Spec.StartupTimeout.Or(defaultStartupTimeout)
	// A claim that adopted its instance is younger than it.
	deadline := moment.Later(claim.Status.Instance.LaunchedAt.Time, claim.CreationTimestamp.Time).Add(timeout)
	switch {
	case n.Node == nil && now.Before(deadline):
		return step{until: deadline}
	case n.Node == nil:
		return step{do: giveUp, condition: v1.ConditionRegistered, reason: v1.ReasonRegistrationTimedOut, message: fmt.Sprintf(
			"instance %s (image %s) did not join within %s; check the image, the user data, the node role's access entry and the route to the API server",
			claim.Status.Instance.ID, claim.Status.Instance.ImageID, timeout)}
	case !claim.Reached(v1.ConditionRegistered):
		return step{do: register}
	}
	if closed(n.Node) {
		if openAt := n.Node.CreationTimestamp.Add(min(readyPatience, timeout/2)); !cluster.ReportsReady(n.Node) && now.Before(openAt) {
			return step{until: openAt}
		}
		return step{do: open}
	}
	reason, message := lacking(n)
	switch {
	case reason != "":
	case cluster.HasTaint(n.Node, corev1.TaintNodeNotReady) || cluster.HasTaint(n.Node, corev1.TaintNodeUnreachable):
		// There is no deadline: another node would wait as long, and the image is not to blame.
		return step{condition: v1.ConditionInitialized, reason: "ControlPlaneBehind",
			message: "it is Ready, and kube-controller-manager has yet to lift the taint that says it is not"}
	default:
		return step{do: initialize}
	}
	registered := meta.FindStatusCondition(claim.Status.Conditions, v1.ConditionRegistered).LastTransitionTime
	if deadline = moment.Later(deadline, registered.Add(min(timeout, lateGrace))); now.Before(deadline) {
		return step{condition: v1.ConditionInitialized, reason: reason, message: message, until: deadline}
	}
	return step{do: giveUp, condition: v1.ConditionInitialized, reason: v1.ReasonInitializationTimedOut,
		message: fmt.Sprintf("node %s (image %s) was not usable within %s: %s", n.Node.Name, claim.Status.Instance.ImageID, timeout, message)}
}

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
		if have := n.Node.Status.Allocatable[wanted.Name]; wanted.Value > 0 && have.IsZero() && strings.Contains(string(wanted.Name), "/") {
			return "ResourceMissing", fmt.Sprintf("it does not report %s; check that its device plugin runs on it", wanted.Name)
		}
	}
	return "", ""
}

func closed(node *corev1.Node) bool { return slices.ContainsFunc(node.Spec.Taints, unregistered) }

func unregistered(taint corev1.Taint) bool {
	return taint.Key == v1.TaintUnregistered || taint.Key == v1.TaintKarpenterUnregistered
}
