package termination

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

const (
	// attemptInterval is the time between the attempts that a pool's maxEvictionAttempts counts, so that users
	// can read that setting as a duration.
	attemptInterval = 10 * time.Second
	// removalRequestTTL is how long the answer to a pod's eviction or deletion is remembered, so that each attempt asks once.
	removalRequestTTL = attemptInterval
	// blockedWarningDelay spares a drain the event DrainBlocked while its first attempt lasts.
	blockedWarningDelay = attemptInterval
	// budgetRaceDelay is the wait after another eviction has just used up a pod's budget. It need only outlast the cache's lag.
	budgetRaceDelay = 250 * time.Millisecond
	// evictionTimeout cuts short the client's own retries, which would hold up every other drain.
	evictionTimeout = 5 * time.Second
	// blockedWarningInterval keeps a drain that is blocked for hours from flooding its node's events.
	blockedWarningInterval = 5 * time.Minute
)

// evict surges, evicts or deletes the pods that may leave the node in this pass. Once the pool's maxEvictionAttempts
// are used up, it deletes the refused pods if the pool says to force them, or else abandons a voluntary departure.
//
// The moves are stored before any pod is touched, so the next leader waits for the successors even after a crash.
// A crash loses only this pass's update of the attempt count and the waiting message.
func (p *pass) evict(ctx context.Context, n *cluster.Node, moves []v1.Move) error {
	departure := n.Departure()
	plan := p.drainPlans[n]
	blocked := slices.Concat(plan.nextPods.Protected, plan.permit.Blocked)

	movesChanged := !equality.Semantic.DeepEqual(moves, departure.Moves)
	if movesChanged {
		stored, err := updateDeparture(ctx, p.claims, n, func(d *v1.Departure) {
			d.Moves = moves
			d.Waiting = waitingMessage(slices.Concat(blocked, plan.permit.Refused))
		})
		if err != nil || !stored {
			return err
		}
	}

	for _, pod := range p.withoutDeferred(n, plan.permit.Surge) {
		if err := p.supersede(ctx, pod); err != nil {
			return err
		}
	}
	anyEvicted, refused := p.requestEvictions(ctx, n, p.withoutDeferred(n, plan.permit.Evict))
	refused = append(refused, plan.permit.Refused...)

	attempts := failedAttempts{count: departure.EvictionAttempts, lastAt: departure.LastAttemptAt}
	maxAttempts := plan.drain.MaxEvictionAttempts
	if anyEvicted || len(plan.nextPods.Terminating) > 0 {
		attempts = failedAttempts{}
	} else if len(refused) > 0 && attempts.count < maxAttempts && p.timer.dueOrRequeue(attempts.nextAt()) {
		attempts = failedAttempts{count: attempts.count + 1, lastAt: new(metav1.NewTime(p.now))}
	}
	outOfAttempts := len(refused) > 0 && maxAttempts > 0 && attempts.count >= maxAttempts

	toDelete := slices.Clone(plan.nextPods.Delete)
	if outOfAttempts && plan.drain.OnEvictionFailure == v1.EvictionForce {
		for _, r := range refused {
			toDelete = append(toDelete, drain.Deletion{Pod: r.Pod, Grace: drain.GracePeriod(r.Pod)})
		}
	} else if outOfAttempts && departure.Reason.Voluntary() {
		message := fmt.Sprintf("gave up after %d eviction attempts: %s", attempts.count, waitingMessage(refused))
		return p.abandon(ctx, abortReason{cause: causeEvictionsRefused, message: message}, n)
	}
	deleteErr := p.deletePods(ctx, n, toDelete)

	// If the moves were written above, a second write would conflict with that one. The next pass, which it triggers, makes up for it.
	var updateErr error
	if !movesChanged {
		_, updateErr = updateDeparture(ctx, p.claims, n, func(d *v1.Departure) {
			d.EvictionAttempts = attempts.count
			d.LastAttemptAt = attempts.lastAt
			d.Waiting = waitingMessage(slices.Concat(refused, blocked))
			d.DrainedAt = nil
		})
	}
	if !anyEvicted {
		p.warnIfBlocked(n, slices.Concat(refused, plan.nextPods.Protected))
	}
	return errors.Join(deleteErr, updateErr)
}

// failedAttempts counts the attempts in a row in which evictions were refused and no pod left.
type failedAttempts struct {
	count  int32
	lastAt *metav1.Time
}

// nextAt returns the time from which a refusal counts as a further attempt.
func (a failedAttempts) nextAt() time.Time {
	if a.lastAt == nil {
		return time.Time{}
	}
	return a.lastAt.Add(attemptInterval)
}

// warnIfBlocked records the event DrainBlocked, unless the drain has only just begun or has had the event lately.
func (p *pass) warnIfBlocked(n *cluster.Node, blocked []drain.BlockedPod) {
	if len(blocked) == 0 || !p.timer.dueOrRequeue(p.drainPlans[n].drain.StartedAt.Add(blockedWarningDelay)) {
		return
	}
	if _, warned := p.memory.warnedClaims.get(n.Claim.UID); !warned {
		p.memory.warnedClaims.set(n.Claim.UID, struct{}{}, p.now.Add(blockedWarningInterval))
		p.claims.Announce(n.Claim, corev1.EventTypeWarning, "DrainBlocked", waitingMessage(blocked))
	}
}

// waitingMessage says what a drain waits for. The order of the pods does not change it, which saves status writes.
func waitingMessage(blocked []drain.BlockedPod) string {
	if len(blocked) == 0 {
		return "pods are stopping"
	}
	first := blocked[0].Message
	for _, b := range blocked {
		first = min(first, b.Message)
	}
	if len(blocked) > 1 {
		return fmt.Sprintf("%s (and %d more)", first, len(blocked)-1)
	}
	return first
}

// requestEvictions asks to evict pods whose PodDisruptionBudgets, by the snapshot, allow it.
// It returns those that are refused all the same, now or by a recent request.
func (p *pass) requestEvictions(ctx context.Context, n *cluster.Node, pods []*cluster.Pod) (anyEvicted bool, refused []drain.BlockedPod) {
	reason := n.Departure().Reason
	spentBudgets := sets.New[types.UID]()
	for _, candidate := range pods {
		pod := candidate.Pod
		// Kubernetes evicts no pod that has several budgets, so only the first matters.
		budgets := p.budgets().Matching(pod)
		if len(budgets) > 0 && spentBudgets.Has(budgets[0].UID) {
			continue
		}
		p.timer.requeueAfter(pollInterval)
		if _, requested := p.memory.removalRequests.get(pod.UID); !requested {
			err := p.requestEviction(ctx, pod)
			switch {
			case err == nil:
				anyEvicted = true
				p.memory.removalRequests.set(pod.UID, "", p.now.Add(removalRequestTTL))
				p.metrics.drainedPods.WithLabelValues(n.Claim.Spec.NodePool, string(reason), "evicted").Inc()
				p.events.Eventf(pod, nil, corev1.EventTypeNormal, "Evicted", "Evict", "Node %s is leaving: %s", n.Name(), reason)
			case apierrors.IsNotFound(err) || apierrors.IsConflict(err):
				// The pod is gone, or another has taken its name.
			case apierrors.IsTooManyRequests(err) && len(budgets) > 0:
				spentBudgets.Insert(budgets[0].UID)
				p.rememberRefusal(pod, err, budgetRaceDelay)
			default:
				p.rememberRefusal(pod, err, removalRequestTTL)
			}
		}
		if refusal, _ := p.memory.removalRequests.get(pod.UID); refusal != "" {
			refused = append(refused, drain.BlockedPod{Pod: pod, Blocker: drain.Blocker{Message: refusal}})
		}
	}
	return anyEvicted, refused
}

func (p *pass) rememberRefusal(pod *corev1.Pod, err error, retryAfter time.Duration) {
	// A webhook's answer may be of any length, and this ends up in the claim's status.
	refusal := fmt.Sprintf("the eviction of pod %s was refused: %.300s", drain.Name(pod), err.Error())
	p.memory.removalRequests.set(pod.UID, refusal, p.now.Add(retryAfter))
}

// requestEviction finishes a request that it has begun even if the controller is stopping. One that is cut short
// may have spent the pod's budget without removing the pod, and Kubernetes gives that back only after two minutes.
func (p *pass) requestEviction(ctx context.Context, pod *corev1.Pod) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), evictionTimeout)
	defer cancel()
	name := metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}
	// A StatefulSet's new pod has the name of the old one.
	options := &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	return p.client.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: name}, &policyv1.Eviction{ObjectMeta: name, DeleteOptions: options})
}

// deletePods removes pods without the Eviction API. Drain.Step picks those that need their grace period before the
// deadline, all pods of a pool that is emptied by force, unready pods in a rollback, and failed pods that a budget keeps on
// a drifted node. evict adds those whose evictions were refused too often, if the pool says to force them.
func (p *pass) deletePods(ctx context.Context, n *cluster.Node, toDelete []drain.Deletion) error {
	reason := n.Departure().Reason
	var errs []error
	for _, d := range toDelete {
		if refusal, requested := p.memory.removalRequests.get(d.Pod.UID); requested && refusal == "" {
			continue
		}
		if err := p.podDeleter.delete(ctx, d.Pod, client.GracePeriodSeconds(math.Ceil(d.Grace.Seconds()))); err != nil {
			errs = append(errs, err)
			continue
		}
		p.memory.removalRequests.set(d.Pod.UID, "", p.now.Add(removalRequestTTL))
		p.metrics.drainedPods.WithLabelValues(n.Claim.Spec.NodePool, string(reason), "deleted").Inc()
		p.events.Eventf(d.Pod, nil, corev1.EventTypeWarning, "Deleted", "Delete", "Node %s is leaving and cannot wait for an eviction: %s", n.Name(), reason)
	}
	return errors.Join(errs...)
}
