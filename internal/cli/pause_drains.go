package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

const (
	// stopTimeout outlasts a change of leader. A controller that runs needs less than a second.
	stopTimeout = 30 * time.Second
	stopPoll    = 250 * time.Millisecond
)

// pausedDrains tells what a pause has done to the departures under way.
type pausedDrains struct {
	kube   client.Client
	target scope
	out    io.Writer
}

// leavingNode is a node of Tenon's, or one that a migration drains.
type leavingNode struct {
	name      string
	departure *v1.Departure
}

// stoppable reports whether the node could have stayed, and its instance has not been told to end.
func (n leavingNode) stoppable() bool {
	return n.departure.Reason.Voluntary() && n.departure.Phase != v1.PhaseTerminating
}

func (p pausedDrains) leaving(ctx context.Context) ([]leavingNode, error) {
	var claims v1.NodeClaimList
	var migrated corev1.NodeList
	if err := errors.Join(p.kube.List(ctx, &claims), p.kube.List(ctx, &migrated, client.HasLabels{v1.LabelDeparting})); err != nil {
		return nil, fmt.Errorf("the pause is in force, but the nodes cannot be read: %w", err)
	}
	for i := range migrated.Items {
		node := &migrated.Items[i]
		claims.Items = append(claims.Items, *cluster.ForeignDepartureOf(node).PlaceholderClaim(node))
	}
	var leaving []leavingNode
	for i := range claims.Items {
		claim := &claims.Items[i]
		inScope := p.target.pool == "" || p.target.pool == claim.Spec.NodePool
		if inScope && claim.Status.Departure != nil && claim.Status.NodeName != "" {
			leaving = append(leaving, leavingNode{claim.Status.NodeName, claim.Status.Departure})
		}
	}
	return leaving, nil
}

// mention is for a pause without --now. That has done its work already, so a failed read is no failure of the command.
func (p pausedDrains) mention(ctx context.Context) {
	leaving, err := p.leaving(ctx)
	if err != nil {
		fmt.Fprintf(p.out, "Note: %v\n", err)
	}
	draining := sliceutil.Filter(leaving, func(n leavingNode) bool { return n.stoppable() && !n.departure.Tentative() })
	if len(draining) > 0 {
		fmt.Fprintf(p.out, "Still draining: %s. '%s --now' stops that too.\n", format.Count(len(draining), "node"), p.target.command("pause"))
	}
	p.writeUnstoppable(leaving)
}

// awaitStop waits until the controller has called off every departure that it can.
func (p pausedDrains) awaitStop(ctx context.Context) error {
	first, err := p.leaving(ctx)
	if err != nil {
		return err
	}
	leaving := first
	if leader, err := controller.Leader(ctx, p.kube); err == nil && !leader.Held && slices.ContainsFunc(leaving, leavingNode.stoppable) {
		fmt.Fprintln(p.out, "No controller is running, so no pod is being evicted. The next to run calls the drains off, and opens their nodes again.")
		p.writeUnstoppable(leaving)
		return nil
	}
	err = wait.PollUntilContextTimeout(ctx, stopPoll, stopTimeout, true, func(context.Context) (_ bool, err error) {
		leaving, err = p.leaving(ctx)
		return !slices.ContainsFunc(leaving, leavingNode.stoppable), err
	})
	if wait.Interrupted(err) {
		left := len(sliceutil.Filter(leaving, leavingNode.stoppable))
		return fmt.Errorf("the pause is in force, but the controller has not stopped %s within %s; see 'tenon status', and check that it is as new as this command",
			format.Count(left, "drain"), stopTimeout)
	}
	if err != nil {
		return err
	}
	stopped := sliceutil.Filter(first, func(n leavingNode) bool {
		return n.stoppable() && !slices.ContainsFunc(leaving, func(other leavingNode) bool { return other.name == n.name })
	})
	for _, n := range stopped {
		fmt.Fprintf(p.out, "Stopped: node %s was leaving as %s. It stays, with the pods that it has left.\n", n.name, n.departure.Reason)
	}
	if len(stopped) == 0 {
		fmt.Fprintln(p.out, "No drain was under way that a pause can stop.")
	} else {
		fmt.Fprintf(p.out, "Pods that were already evicted are not brought back. '%s' carries on.\n", p.target.command("resume"))
	}
	p.writeUnstoppable(leaving)
	fmt.Fprintln(p.out, "No pause stops a spot interruption, a repair, maxLifetime, a deleted Node or a forced deletion.")
	return nil
}

func (p pausedDrains) writeUnstoppable(leaving []leavingNode) {
	for _, n := range leaving {
		switch d := n.departure; {
		case n.stoppable():
		case d.Phase == v1.PhaseTerminating:
			fmt.Fprintf(p.out, "Not stopped: node %s (%s), whose instance is already ending.\n", n.name, d.Reason)
		default:
			fmt.Fprintf(p.out, "Not stopped: node %s must go (%s): %s\n", n.name, d.Reason, format.OneLine(d.Message))
		}
	}
}
