package termination

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// recheck starts the drains of an action's nodes, which are tainted, unless they should stay after all.
func (p *pass) recheck(ctx context.Context, nodes []*cluster.Node) error {
	for _, n := range nodes {
		if current, err := p.podsAreCurrent(ctx, n); err != nil || !current {
			return err
		}
	}
	if blocker := p.rechecker().Recheck(nodes); blocker != nil {
		return p.abandon(ctx, setback{cause: blocker.Reason, message: blocker.Message}, nodes...)
	}
	return each(nodes, func(n *cluster.Node) error { return p.startDrain(ctx, n) })
}

// replacements returns the replacements that are still starting, or else why one never will serve.
func (p *pass) replacements(d *v1.Departure) (starting []string, failure *setback) {
	for _, name := range d.Replacements {
		n := p.snapshot.Node(name)
		problem := ""
		switch {
		case n == nil || n.Claim == nil:
			problem = "is gone"
		case n.Claim.Status.Departure != nil:
			problem = "is leaving: " + n.Claim.Status.Departure.Message
		case n.Claim.Leaving():
			problem = "was deleted"
		case d.DrainFirst:
		case !n.Claim.Reached(v1.ConditionInitialized):
			starting = append(starting, name)
		case !n.Ready() || n.Cordoned():
			problem = "takes no pods"
		}
		if problem != "" {
			return nil, &setback{cause: causeReplacementFailed, message: fmt.Sprintf("replacement %s %s", name, problem)}
		}
	}
	return starting, nil
}

// podsAreCurrent reports whether the snapshot knows every pod that the API server has on
// the node. A step that cannot be undone waits for that, and another pass is asked for.
func (p *pass) podsAreCurrent(ctx context.Context, n *cluster.Node) (bool, error) {
	if n.Node == nil {
		return true, nil
	}
	live, err := p.livePods(ctx, n.Node)
	if err != nil {
		return false, err
	}
	for i := range live {
		pod := &live[i]
		active := pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed && pod.DeletionTimestamp == nil
		if active && !slices.ContainsFunc(n.Pods, func(known *cluster.Pod) bool { return known.UID == pod.UID }) {
			p.againIn(pollPeriod)
			return false, nil
		}
	}
	return true, nil
}

func (p *pass) livePods(ctx context.Context, node *corev1.Node) ([]corev1.Pod, error) {
	var pods corev1.PodList
	if err := p.APIReader.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name}); err != nil {
		return nil, fmt.Errorf("list the pods of %s: %w", node.Name, err)
	}
	return pods.Items, nil
}

func each(nodes []*cluster.Node, do func(*cluster.Node) error) error {
	for _, n := range nodes {
		if err := do(n); err != nil {
			return err
		}
	}
	return nil
}
