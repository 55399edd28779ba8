package termination

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// The time between two polls of EC2 is a share of the wait so far, within bounds. So an instance that ends
// quickly is noticed quickly, and a slow one uses little of the account's request quota.
const (
	ec2PollDivisor     = 4
	minEC2PollInterval = 250 * time.Millisecond
	maxEC2PollInterval = 5 * time.Second
)

// terminator is the loop "termination". It terminates the instances of drained nodes, and removes Node and claim only
// once EC2 confirms the end. Until then the pods may still run, and a StatefulSet must not start a second copy of one.
// It also watches the other leaving nodes that look dead, and sets the phase Terminating if their instances are down.
type terminator struct {
	client     client.Client
	claims     *claims.Manager
	instances  Instances
	podDeleter podDeleter
	snapshot   func() *cluster.Snapshot
	clock      clock.PassiveClock
	metrics    *metrics

	// tracked holds the instances that are being polled, by ID. Losing it in a restart costs repeated calls.
	tracked map[string]*trackedInstance
}

type trackedInstance struct {
	// since is when polling began, or when the phase became Terminating.
	since      time.Time
	nextPollAt time.Time
	// shouldTerminate is true in the phase Terminating. Before that, the instance is polled only to see if it has died.
	shouldTerminate bool
	// terminateAccepted is true once EC2 has accepted the request.
	terminateAccepted bool
	// done is true once the claim is removed, which the next snapshot may not show yet.
	done bool
}

func (r *Reconciler) newTerminator() *terminator {
	return &terminator{
		client: r.Client, claims: r.Claims, instances: r.Instances, podDeleter: r.newPodDeleter(),
		snapshot: r.State.Snapshot, clock: r.Clock, metrics: r.metrics,
	}
}

// reconcile is one pass. Between polls it returns loop.ErrSkipped, because a success
// there would make a loop whose every call to EC2 fails seem healthy.
func (t *terminator) reconcile(ctx context.Context) (time.Duration, error) {
	snapshot := t.snapshot()
	now := t.clock.Now()
	timer := &requeueTimer{now: now}
	nodes := t.track(snapshot.Nodes, now)
	if len(nodes) == 0 {
		return 0, nil
	}

	// One call serves many instances, so all are polled as soon as one is due.
	anyDue := false
	for _, n := range nodes {
		due := timer.dueOrRequeue(t.tracked[instanceID(n)].nextPollAt)
		anyDue = anyDue || due
	}
	if !anyDue {
		return timer.remaining(t.clock.Now()), loop.ErrSkipped
	}
	for _, tracked := range t.tracked {
		interval := now.Sub(tracked.since) / ec2PollDivisor
		tracked.nextPollAt = now.Add(min(max(interval, minEC2PollInterval), maxEC2PollInterval))
		timer.requeueAt(tracked.nextPollAt)
	}
	err := t.terminateAndPoll(ctx, nodes, now)
	return timer.remaining(t.clock.Now()), err
}

// track brings t.tracked up to date, and returns the nodes whose instances are not done.
func (t *terminator) track(all []*cluster.Node, now time.Time) []*cluster.Node {
	previous := t.tracked
	t.tracked = map[string]*trackedInstance{}
	var nodes []*cluster.Node
	for _, n := range all {
		if !needsPolling(n) {
			continue
		}
		shouldTerminate := n.Departure().Phase == v1.PhaseTerminating
		tracked := previous[instanceID(n)]
		if tracked == nil || tracked.shouldTerminate != shouldTerminate {
			tracked = &trackedInstance{since: now, shouldTerminate: shouldTerminate}
		}
		t.tracked[instanceID(n)] = tracked
		if !tracked.done {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// needsPolling is true in the phase Terminating. It is also true earlier in a departure if the instance may have died,
// since a drain would wait for ever for its pods. The Node then stops being Ready, or the cloud controller deletes it.
func needsPolling(n *cluster.Node) bool {
	d := n.Departure()
	if d == nil || n.Claim.Status.Instance == nil || n.Claim.DepartureRestored() {
		return false
	}
	return d.Phase == v1.PhaseTerminating || !n.Ready() || n.Node.DeletionTimestamp != nil
}

func instanceID(n *cluster.Node) string { return n.Claim.Status.Instance.ID }

// terminateAndPoll makes the pass's calls to EC2, and acts on the answer for each node.
// It returns the errors of those calls as well as showing them on the claims.
func (t *terminator) terminateAndPoll(ctx context.Context, nodes []*cluster.Node, now time.Time) error {
	terminateErrs := t.requestTerminations(ctx, nodes)
	ids := claims.InstanceIDs(nodes)
	var ec2Errs []error
	for _, id := range ids {
		// That an instance is another cluster's is an answer, which advanceTerminating acts on.
		if err := terminateErrs[id]; !errors.Is(err, instances.ErrNotOwned) {
			ec2Errs = append(ec2Errs, err)
		}
	}
	found, getErr := t.instances.Get(ctx, ids...)
	writeErr := loop.ParallelDo(nodes, func(n *cluster.Node) error {
		if getErr != nil {
			return t.showEC2Error(ctx, n, getErr)
		}
		instance, listed := found[instanceID(n)]
		// EC2 may not list an instance that it has only just launched, so only an older one's absence means anything.
		vanished := !listed && now.Sub(n.Claim.Status.Instance.LaunchedAt.Time) >= instances.VisibilityLag
		if t.tracked[instanceID(n)].shouldTerminate {
			terminateErr := terminateErrs[instanceID(n)]
			presumedEnded := vanished && terminateErr == nil
			return t.advanceTerminating(ctx, n, instance.Terminated() || presumedEnded, terminateErr, now)
		}
		presumedDead := vanished && !n.Ready()
		if instance.Down() || presumedDead {
			return markTerminating(ctx, t.claims, n)
		}
		return nil
	})
	return errors.Join(errors.Join(ec2Errs...), getErr, writeErr)
}

// requestTerminations asks EC2 for the terminations that it has not accepted yet, and returns its errors by
// instance ID. An instance that EC2 does not know is no error, but it is asked for again in case it is only new.
func (t *terminator) requestTerminations(ctx context.Context, nodes []*cluster.Node) map[string]error {
	var ids []string
	for _, n := range nodes {
		if tracked := t.tracked[instanceID(n)]; tracked.shouldTerminate && !tracked.terminateAccepted {
			ids = append(ids, instanceID(n))
		}
	}
	errs := t.instances.TerminateAll(ctx, ids)
	for _, id := range ids {
		t.tracked[id].terminateAccepted = errs[id] == nil
	}
	maps.DeleteFunc(errs, func(_ string, err error) bool { return errors.Is(err, instances.ErrNotFound) })
	return errs
}

// advanceTerminating takes the next step for a node in the phase Terminating.
func (t *terminator) advanceTerminating(ctx context.Context, n *cluster.Node, instanceEnded bool, terminateErr error, now time.Time) error {
	tracked := t.tracked[instanceID(n)]
	if errors.Is(terminateErr, instances.ErrNotOwned) {
		err := t.claims.Disown(ctx, instanceID(n), n.Claim, n.Node)
		tracked.done = err == nil
		return err
	}
	// The claim's finalizer keeps it until the instance has ended.
	if err := kube.Delete(ctx, t.client, n.Claim); err != nil {
		return err
	}
	switch {
	case instanceEnded:
		err := t.removeNodeAndClaim(ctx, n, now)
		tracked.done = err == nil
		return err
	case terminateErr != nil:
		return t.showEC2Error(ctx, n, terminateErr)
	}
	// EC2 is answering, so any error that an earlier pass has shown is taken off the claim.
	return recordWaiting(ctx, t.claims, n, "", n.Departure().Moves)
}

// showEC2Error puts an error from EC2 on a claim in the phase Terminating. In any other
// phase, status.departure.waiting belongs to the loop "drain".
func (t *terminator) showEC2Error(ctx context.Context, n *cluster.Node, ec2Err error) error {
	if n.Departure().Phase != v1.PhaseTerminating || ctx.Err() != nil {
		return nil
	}
	changed, err := updateDeparture(ctx, t.claims, n, func(d *v1.Departure) { d.Waiting = aws.Explain(ec2Err) })
	if changed {
		t.claims.Announce(n.Claim, corev1.EventTypeWarning, "TerminationFailed", aws.Explain(ec2Err))
	}
	return err
}

// removeNodeAndClaim removes the claim's finalizer last, because it is the claim that makes a pass try again after a crash.
func (t *terminator) removeNodeAndClaim(ctx context.Context, n *cluster.Node, now time.Time) error {
	if n.Node != nil {
		if err := t.claims.RemoveNode(ctx, n.Node); err != nil {
			return err
		}
		for _, pod := range podsToDeleteWithNode(n) {
			if err := t.podDeleter.delete(ctx, pod.Pod, client.GracePeriodSeconds(0)); err != nil {
				return err
			}
		}
	}
	if err := t.claims.RemoveFinalizer(ctx, n.Claim); err != nil {
		return err
	}
	d := n.Departure()
	t.metrics.terminated.WithLabelValues(n.Claim.Spec.NodePool, string(d.Reason)).Inc()
	t.metrics.duration.WithLabelValues(string(d.Reason)).Observe(now.Sub(d.StartedAt.Time).Seconds())
	t.claims.Announce(n.Claim, corev1.EventTypeNormal, "Terminated", fmt.Sprintf("Instance %s is gone (%s)", instanceID(n), d.Reason))
	return nil
}

// podsToDeleteWithNode returns the pods to delete by force once the instance has ended. Kubernetes would take a minute to
// collect them, and until then no StatefulSet replaces its pod and volumes stay in use. It leaves out only the
// terminating pods of Deployments that have no volume claims, since nothing waits for those.
func podsToDeleteWithNode(n *cluster.Node) []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(n.Pods), func(p *cluster.Pod) bool {
		return p.Terminating() && len(p.VolumeClaims) == 0 && p.Workload().Kind == "Deployment"
	})
}
