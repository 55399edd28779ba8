package drain

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// stuckAfter is how long past its grace period a terminating pod is waited for.
const stuckAfter = time.Minute

// Drain is the state of one node's drain.
type Drain struct {
	Policy
	Pods      []*corev1.Pod
	Budgets   *Budgets
	StartedAt time.Time
	// Deadline is when the instance ends, or zero. Each pod is deleted in time to have its grace period.
	Deadline time.Time
	// Force deletes pods, still in order, whatever protects them.
	Force bool
}

// ForNode returns the drain of a leaving node, without a deadline or force.
func ForNode(s *cluster.Snapshot, n *cluster.Node, budgets *Budgets) Drain {
	departure := n.Claim.Status.Departure
	d := Drain{Policy: PolicyFor(s, s.Pool(n.Pool()), n, departure.Reason, departure.Rollback), Budgets: budgets}
	if departure.DrainStartedAt != nil {
		d.StartedAt = departure.DrainStartedAt.Time
	}
	for _, pod := range n.Pods {
		// A kubelet that does not answer will never confirm that a pod has stopped.
		if pod.DeletionTimestamp == nil || !Unreachable(n.Node) {
			d.Pods = append(d.Pods, pod.Pod)
		}
	}
	return d
}

// OverridesBudgets reports whether the user has said that the drain ends whatever budgets say.
func (d Drain) OverridesBudgets() bool {
	return !d.Deadline.IsZero() || d.Force || d.MaxEvictionAttempts > 0 && d.OnEvictionFailure == v1.EvictionForce
}

// BlockedPod is a pod that cannot leave yet.
type BlockedPod struct {
	Pod *corev1.Pod
	Blocker
}

// Deletion is a pod to remove without asking the Eviction API.
type Deletion struct {
	Pod   *corev1.Pod
	Grace time.Duration
}

// Step is what to do now.
type Step struct {
	// Evict lists the pods whose eviction should succeed, lowest priority first and then largest first.
	Evict  []*corev1.Pod
	Delete []Deletion
	// Refused lists the pods whose turn it is and whose disruption budgets forbid it.
	Refused []BlockedPod
	// Protected lists the pods that Protection shields, whether or not it is their turn.
	Protected []BlockedPod
	// Terminating lists the pods that are on their way out.
	Terminating []*corev1.Pod
	// Done means that no pod is left to wait for.
	Done bool
	// Next is when the step changes by time alone, or zero.
	Next time.Time
}

// Step returns what the drain does at this time. Each tier of pods waits until the one before is gone.
func (d Drain) Step(now time.Time) Step {
	pods := d.remaining(now)
	step := Step{Done: len(pods) == 0}
	for _, pod := range pods {
		d.place(&step, pod, d.tier(pod) == d.tier(pods[0]), now)
	}
	return step
}

// remaining returns the pods that the drain waits for, in the order in which they go.
func (d Drain) remaining(now time.Time) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, pod := range d.Pods {
		switch {
		case finished(pod):
		case pod.DeletionTimestamp != nil && !now.Before(pod.DeletionTimestamp.Add(stuckAfter)):
		case d.left(pod) && (d.Force || d.Protection(pod, now) == nil && d.keepsNode(pod, d.Budgets) == nil):
		default:
			pods = append(pods, pod)
		}
	}
	requests := make(map[*corev1.Pod]corev1.ResourceList, len(pods))
	for _, pod := range pods {
		requests[pod] = resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	}
	// Large pods go before small ones, which would otherwise take the only gaps that fit them.
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		ofA, ofB := requests[a], requests[b]
		return cmp.Or(cmp.Compare(d.tier(a), d.tier(b)), cmp.Compare(priority(a), priority(b)),
			ofB.Cpu().Cmp(*ofA.Cpu()), ofB.Memory().Cmp(*ofA.Memory()),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}

// left reports whether the pod ends with the instance. A pod that tolerates every taint may be
// scheduled straight back, so one that arrived during the drain is not evicted again.
func (d Drain) left(pod *corev1.Pod) bool {
	return d.stays(pod) || CameBack(pod, d.StartedAt)
}

func (d Drain) place(step *Step, pod *corev1.Pod, itsTurn bool, now time.Time) {
	if pod.DeletionTimestamp != nil {
		step.Terminating = append(step.Terminating, pod)
		step.wakeAt(pod.DeletionTimestamp.Add(stuckAfter))
		return
	}
	grace := GracePeriod(pod)
	if !d.Deadline.IsZero() {
		lastCall := d.Deadline.Add(-grace)
		if !now.Before(lastCall) {
			// A grace period of zero would drop the pod from the API while it may still run.
			step.Delete = append(step.Delete, Deletion{pod, max(d.Deadline.Sub(now), time.Second)})
			return
		}
		step.wakeAt(lastCall)
	}
	if o := d.Protection(pod, now); o != nil && !d.Force {
		step.Protected = append(step.Protected, BlockedPod{pod, *o})
		step.wakeAt(o.Until)
		return
	}
	if !itsTurn {
		return
	}
	switch o := d.Budgets.obstacle(pod); {
	case d.Force, d.disposable(pod), o != nil && d.beyondBudget(pod, now):
		step.Delete = append(step.Delete, Deletion{pod, grace})
	case o != nil:
		step.Refused = append(step.Refused, BlockedPod{pod, *o})
	default:
		step.Evict = append(step.Evict, pod)
	}
}

func (s *Step) wakeAt(at time.Time) {
	if !at.IsZero() && (s.Next.IsZero() || at.Before(s.Next)) {
		s.Next = at
	}
}
