package termination

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// terminator ends the instances of drained nodes, and removes Node and claim once EC2 confirms it.
// Until then the pods may still run, and a StatefulSet must not start their twins.
type terminator struct {
	*Reconciler
	// watches holds the instances that are being polled, by ID. Losing it costs repeated calls.
	watches map[string]*watch
}

type watch struct {
	since, next time.Time
	terminating bool
	requested   bool
	released    bool
}

// Polls slow down as the wait grows.
const (
	fastestPoll = 250 * time.Millisecond
	slowestPoll = 5 * time.Second
)

func (t *terminator) pass(ctx context.Context) (time.Duration, error) {
	p := t.newPass(t.State.Snapshot())
	due := t.due(p)
	if len(due) == 0 {
		return p.finish()
	}
	refused := t.terminate(ctx, due)
	ids := make([]string, len(due))
	for i, n := range due {
		ids[i] = n.Claim.Status.Instance.ID
	}
	found, err := t.Instances.Get(ctx, ids...)
	for i, n := range due {
		instance, listed := found[ids[i]]
		w := t.watches[ids[i]]
		p.do(func() error {
			if err != nil {
				return p.heldUp(ctx, n, err)
			}
			vanished := !listed && p.now.Sub(n.Claim.Status.Instance.LaunchedAt.Time) >= instances.VisibilityLag
			return p.settle(ctx, n, w, instance, vanished, refused[ids[i]])
		})
	}
	return p.finish()
}

// due returns the nodes whose instances are to be looked at now: all of them if any is, since one call serves many.
func (t *terminator) due(p *pass) []*cluster.Node {
	var nodes []*cluster.Node
	watches, anyDue := map[string]*watch{}, false
	for _, n := range p.snapshot.Nodes {
		if !watched(n) {
			continue
		}
		id, terminating := n.Claim.Status.Instance.ID, n.Claim.Status.Departure.Phase == v1.PhaseTerminating
		w := t.watches[id]
		if w == nil || terminating != w.terminating {
			w = &watch{since: p.now, terminating: terminating}
		}
		if watches[id] = w; !w.released {
			nodes = append(nodes, n)
			anyDue = p.reached(w.next) || anyDue
		}
	}
	if t.watches = watches; !anyDue {
		return nil
	}
	for _, w := range watches {
		w.next = p.now.Add(min(max(p.now.Sub(w.since)/4, fastestPoll), slowestPoll))
		p.reached(w.next)
	}
	return nodes
}

// watched is also true of some draining nodes, because a drain would wait for ever on an instance
// that has died. Its Node then stops being Ready, or is deleted by the cloud controller.
func watched(n *cluster.Node) bool {
	if n.Claim == nil || n.Claim.Status.Instance == nil || n.Claim.Status.Departure == nil || n.Claim.DepartureRestored() {
		return false
	}
	return n.Claim.Status.Departure.Phase == v1.PhaseTerminating || !n.Ready() || n.Node.DeletionTimestamp != nil
}

// terminate asks EC2 to end the instances that it has not been asked to yet, and returns its refusals by ID.
func (t *terminator) terminate(ctx context.Context, nodes []*cluster.Node) map[string]error {
	var ids []string
	for _, n := range nodes {
		if id := n.Claim.Status.Instance.ID; t.watches[id].terminating && !t.watches[id].requested {
			ids = append(ids, id)
		}
	}
	refused := t.Instances.TerminateAll(ctx, ids)
	for _, id := range ids {
		t.watches[id].requested = refused[id] == nil
	}
	maps.DeleteFunc(refused, func(_ string, err error) bool { return errors.Is(err, instances.ErrNotFound) })
	return refused
}

func (p *pass) settle(ctx context.Context, n *cluster.Node, w *watch, instance instances.Instance, vanished bool, refusal error) error {
	if !w.terminating {
		if instance.Down() || vanished && !n.Ready() {
			return p.startTermination(ctx, n)
		}
		return nil
	}
	if errors.Is(refusal, instances.ErrNotOwned) {
		err := p.Claims.Disown(ctx, n.Claim.Status.Instance.ID, n.Claim, n.Node)
		w.released = err == nil
		return err
	}
	if err := kube.Delete(ctx, p.Client, n.Claim); err != nil {
		return err
	}
	if instance.Terminated() || vanished && refusal == nil {
		err := p.release(ctx, n)
		w.released = err == nil
		return err
	}
	if refusal != nil {
		return p.heldUp(ctx, n, refusal)
	}
	return p.wait(ctx, n, "", n.Claim.Status.Departure.Moves)
}

// heldUp shows an error from EC2 on a claim that is waiting for its termination.
func (p *pass) heldUp(ctx context.Context, n *cluster.Node, cause error) error {
	if n.Claim.Status.Departure.Phase != v1.PhaseTerminating || ctx.Err() != nil {
		return cause
	}
	changed, err := p.progress(ctx, n, func(d *v1.Departure) { d.Waiting = aws.Explain(cause) })
	if changed {
		p.Claims.Announce(n.Claim, corev1.EventTypeWarning, "TerminationFailed", aws.Explain(cause))
	}
	return err
}

// release removes the Node before the claim, which is what leads back here after a crash.
func (p *pass) release(ctx context.Context, n *cluster.Node) error {
	if n.Node != nil {
		if err := p.Claims.RemoveNode(ctx, n.Node); err != nil {
			return err
		}
		for _, pod := range podsToRemove(n) {
			if err := p.deletePod(ctx, pod.Pod, client.GracePeriodSeconds(0)); err != nil {
				return err
			}
		}
	}
	if err := p.Claims.RemoveFinalizer(ctx, n.Claim); err != nil {
		return err
	}
	d := n.Claim.Status.Departure
	p.metrics.removed.WithLabelValues(n.Claim.Spec.NodePool, string(d.Reason)).Inc()
	p.metrics.duration.WithLabelValues(string(d.Reason)).Observe(p.now.Sub(d.StartedAt.Time).Seconds())
	p.Claims.Announce(n.Claim, corev1.EventTypeNormal, "Terminated", fmt.Sprintf("Instance %s is gone (%s)", n.Claim.Status.Instance.ID, d.Reason))
	return nil
}

// podsToRemove returns the pods that go with their Node. Kubernetes would collect them a minute later, and until then
// no StatefulSet replaces its own and no volume is freed. A Deployment's other pods can wait once they are stopping.
func podsToRemove(n *cluster.Node) []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(n.Pods), func(p *cluster.Pod) bool {
		return p.Terminating() && len(p.VolumeClaims) == 0 && p.Workload().Kind == "Deployment"
	})
}
