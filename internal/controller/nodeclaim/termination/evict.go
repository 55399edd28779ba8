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
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

const (
	// attemptPeriod is the time between the attempts that maxEvictionAttempts counts.
	attemptPeriod = 10 * time.Second
	// evictionTimeout cuts short the client's own retries, which would hold up every other drain.
	evictionTimeout = 5 * time.Second
)

// round is the outcome of one step's evictions.
type round struct {
	// removed counts the pods that were evicted or deleted.
	removed int
	refused []drain.BlockedPod
}

// evict carries out a plan, and keeps count of the attempts in a row that came to nothing. The moves are
// stored first, so that no crash lets a pod go uncounted.
func (p *pass) evict(ctx context.Context, n *cluster.Node, plan *drainPlan, moves []v1.Move) error {
	departure, d, step := n.Claim.Status.Departure, plan.Drain, plan.step
	held := slices.Concat(step.Protected, plan.permit.Blocked)
	recorded := !equality.Semantic.DeepEqual(moves, departure.Moves)
	if recorded {
		waiting := waitingFor(slices.Concat(held, plan.permit.Refused))
		stored, err := p.progress(ctx, n, func(d *v1.Departure) { d.Moves, d.Waiting = moves, waiting })
		if err != nil || !stored {
			return err
		}
	}
	for _, pod := range p.going(n, plan.permit.Surge) {
		if err := p.supersede(ctx, pod); err != nil {
			return err
		}
	}
	r := p.requestEvictions(ctx, n, p.going(n, plan.permit.Evict))
	r.refused = append(r.refused, plan.permit.Refused...)
	attempts, at := departure.EvictionAttempts, departure.LastAttemptAt
	switch {
	case r.removed > 0 || len(step.Terminating) > 0:
		attempts, at = 0, nil
	case len(r.refused) > 0 && attempts < d.MaxEvictionAttempts && (at == nil || p.reached(at.Add(attemptPeriod))):
		attempts, at = attempts+1, new(metav1.NewTime(p.now))
	}
	if d.MaxEvictionAttempts > 0 && attempts >= d.MaxEvictionAttempts && len(r.refused) > 0 {
		if d.OnEvictionFailure == v1.EvictionForce {
			for _, held := range r.refused {
				step.Delete = append(step.Delete, drain.Deletion{Pod: held.Pod, Grace: drain.GracePeriod(held.Pod)})
			}
		} else if departure.Reason.Voluntary() {
			message := fmt.Sprintf("gave up after %d eviction attempts: %s", attempts, waitingFor(r.refused))
			return p.abandon(ctx, setback{cause: causeEvictionsRefused, message: message}, n)
		}
	}
	deleteErr := p.deletePods(ctx, n, step.Delete)
	var err error
	// After a write of the moves, which brings on another pass, this one would only conflict.
	if !recorded {
		_, err = p.progress(ctx, n, func(d *v1.Departure) {
			d.EvictionAttempts, d.LastAttemptAt = attempts, at
			d.Waiting, d.DrainedAt = waitingFor(slices.Concat(r.refused, held)), nil
		})
	}
	blocked := slices.Concat(r.refused, step.Protected)
	if len(blocked) > 0 && r.removed == 0 && p.reached(d.StartedAt.Add(attemptPeriod)) && p.asked.begin(n.Claim.UID, p.now, 5*time.Minute) {
		p.Claims.Announce(n.Claim, corev1.EventTypeWarning, "DrainBlocked", waitingFor(blocked))
	}
	return errors.Join(deleteErr, err)
}

// requestEvictions asks for the evictions that should succeed. The others are not
// asked for, since the snapshot changes as soon as their budgets do.
func (p *pass) requestEvictions(ctx context.Context, n *cluster.Node, pods []*cluster.Pod) round {
	var r round
	spent := map[types.UID]bool{}
	for _, chosen := range pods {
		pod := chosen.Pod
		budgets := p.budgets().Matching(pod)
		if len(budgets) > 0 && spent[budgets[0].UID] {
			continue
		}
		p.againIn(pollPeriod)
		if refusal, recent := p.asked.outcome(pod.UID); recent {
			if refusal != "" {
				r.refused = append(r.refused, drain.BlockedPod{Pod: pod, Blocker: drain.Blocker{Message: refusal}})
			}
			continue
		}
		switch err := p.requestEviction(ctx, pod); {
		case err == nil:
			r.removed++
			p.asked.record(pod.UID, p.now.Add(attemptPeriod), "")
			p.metrics.pods.WithLabelValues(n.Claim.Spec.NodePool, string(n.Claim.Status.Departure.Reason), "evicted").Inc()
			p.Events.Eventf(pod, nil, corev1.EventTypeNormal, "Evicted", "Evict", "Node %s is leaving: %s", n.Name(), n.Claim.Status.Departure.Reason)
		case apierrors.IsNotFound(err) || apierrors.IsConflict(err):
		case apierrors.IsTooManyRequests(err) && len(budgets) > 0:
			// Another eviction has just used the budget, and the snapshot is about to show it.
			spent[budgets[0].UID] = true
			p.recordRefusal(&r, pod, err, pollPeriod/4)
		default:
			p.recordRefusal(&r, pod, err, attemptPeriod)
		}
	}
	return r
}

func (p *pass) recordRefusal(r *round, pod *corev1.Pod, err error, rest time.Duration) {
	refusal := fmt.Sprintf("the eviction of pod %s was refused: %.300s", drain.Name(pod), err.Error())
	p.asked.record(pod.UID, p.now.Add(rest), refusal)
	r.refused = append(r.refused, drain.BlockedPod{Pod: pod, Blocker: drain.Blocker{Message: refusal}})
}

// requestEviction sees a request through even if the controller is stopping. One that is cut short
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
	return p.Client.SubResource("eviction").Create(ctx, &corev1.Pod{ObjectMeta: name}, &policyv1.Eviction{ObjectMeta: name, DeleteOptions: options})
}

func (p *pass) deletePods(ctx context.Context, n *cluster.Node, deletions []drain.Deletion) error {
	var errs []error
	for _, d := range deletions {
		if refusal, recent := p.asked.outcome(d.Pod.UID); recent && refusal == "" {
			continue
		}
		if err := p.deletePod(ctx, d.Pod, client.GracePeriodSeconds(math.Ceil(d.Grace.Seconds()))); err != nil {
			errs = append(errs, err)
			continue
		}
		reason := n.Claim.Status.Departure.Reason
		p.asked.record(d.Pod.UID, p.now.Add(attemptPeriod), "")
		p.metrics.pods.WithLabelValues(n.Claim.Spec.NodePool, string(reason), "deleted").Inc()
		p.Events.Eventf(d.Pod, nil, corev1.EventTypeWarning, "Deleted", "Delete", "Node %s is leaving and cannot wait for an eviction: %s", n.Name(), reason)
	}
	return errors.Join(errs...)
}
