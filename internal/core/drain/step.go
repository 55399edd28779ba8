package drain

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// stuckAfter is how long past its grace period a terminating pod is waited for. One that a finalizer keeps must not keep the node.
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
	departure := n.Departure()
	d := Drain{Policy: PolicyFor(s, s.Pool(n.Pool()), n, departure.Reason, departure.Rollback), Budgets: budgets}
	if departure.DrainStartedAt != nil {
		d.StartedAt = departure.DrainStartedAt.Time
	}
	for _, pod := range n.Pods {
		// A kubelet that does not answer will never confirm that a pod has stopped.
		neverConfirmed := pod.DeletionTimestamp != nil && Unreachable(n.Node)
		if !neverConfirmed {
			d.Pods = append(d.Pods, pod.Pod)
		}
	}
	return d
}

// OverridesBudgets reports whether the user has said that the drain ends whatever budgets say.
func (d Drain) OverridesBudgets() bool {
	return !d.Deadline.IsZero() || d.Force || d.ForcesEvictions()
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
	// Refused lists the pods of the current tier whose disruption budgets forbid an eviction.
	Refused []BlockedPod
	// Protected lists the pods of any tier that Protection keeps.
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
		inCurrentTier := d.tier(pod) == d.tier(pods[0])
		d.addToStep(&step, pod, inCurrentTier, now)
	}
	return step
}

// remaining returns the pods that the drain waits for, in the order in which they go.
func (d Drain) remaining(now time.Time) []*corev1.Pod {
	pods := sliceutil.Filter(d.Pods, func(pod *corev1.Pod) bool { return d.waitsFor(pod, now) })
	requests := make(map[*corev1.Pod]corev1.ResourceList, len(pods))
	for _, pod := range pods {
		requests[pod] = resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	}
	// Large pods go before small ones, which would otherwise take the only gaps that fit them.
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		ofA, ofB := requests[a], requests[b]
		return cmp.Or(cmp.Compare(d.tier(a), d.tier(b)), cmp.Compare(corev1helpers.PodPriority(a), corev1helpers.PodPriority(b)),
			ofB.Cpu().Cmp(*ofA.Cpu()), ofB.Memory().Cmp(*ofA.Memory()),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}

// waitsFor reports whether the drain is not done while the pod is there.
func (d Drain) waitsFor(pod *corev1.Pod, now time.Time) bool {
	stuck := pod.DeletionTimestamp != nil && !now.Before(pod.DeletionTimestamp.Add(stuckAfter))
	if cluster.HasFinished(pod) || stuck {
		return false
	}
	// A pod that tolerates every taint may be scheduled straight back, so one that arrived during the drain is not evicted again.
	if !d.endsWithInstance(pod) && !CameBack(pod, d.StartedAt) {
		return true
	}
	// The pod will end with the instance, so the drain waits only while something protects it.
	if d.Force {
		return false
	}
	return d.Protection(pod, now) != nil || d.unmovableBlocker(pod, d.Budgets) != nil
}

func (d Drain) addToStep(step *Step, pod *corev1.Pod, inCurrentTier bool, now time.Time) {
	if pod.DeletionTimestamp != nil {
		step.Terminating = append(step.Terminating, pod)
		step.checkAgainAt(pod.DeletionTimestamp.Add(stuckAfter))
		return
	}
	grace := GracePeriod(pod)
	if !d.Deadline.IsZero() {
		deleteAt := d.Deadline.Add(-grace)
		if !now.Before(deleteAt) {
			// A grace period of zero would drop the pod from the API while it may still run.
			step.Delete = append(step.Delete, Deletion{pod, max(d.Deadline.Sub(now), time.Second)})
			return
		}
		step.checkAgainAt(deleteAt)
	}
	if b := d.Protection(pod, now); b != nil && !d.Force {
		step.Protected = append(step.Protected, BlockedPod{pod, *b})
		step.checkAgainAt(b.Until)
		return
	}
	if !inCurrentTier {
		return
	}
	b := d.Budgets.blocker(pod)
	overridesBudget := b != nil && d.failedOnDriftedNode(pod, now)
	switch {
	case d.Force || d.deletedInRollback(pod) || overridesBudget:
		step.Delete = append(step.Delete, Deletion{pod, grace})
	case b != nil:
		step.Refused = append(step.Refused, BlockedPod{pod, *b})
	default:
		step.Evict = append(step.Evict, pod)
	}
}

func (s *Step) checkAgainAt(t time.Time) { s.Next = timeutil.Earlier(s.Next, t) }
