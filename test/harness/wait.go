package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/budget"
)

// TimeoutVariable changes how long a wait may take, as in TENON_TEST_TIMEOUT=30s.
const TimeoutVariable = "TENON_TEST_TIMEOUT"

const (
	defaultTimeout = 3 * time.Minute
	firstPoll      = 25 * time.Millisecond
	slowestPoll    = 400 * time.Millisecond
)

// Eventually waits until check returns nil. On a timeout it fails the test with check's last error.
func (h *Test) Eventually(what string, check func() error) {
	h.T.Helper()
	timeout, err := time.ParseDuration(os.Getenv(TimeoutVariable))
	if err != nil {
		timeout = defaultTimeout
	}
	deadline := time.Now().Add(timeout)
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			h.T.Fatalf("waited %s for %s: %v", timeout, what, err)
		}
		time.Sleep(pause)
	}
}

// Until is Eventually for a plain condition.
func (h *Test) Until(what string, holds func() bool) {
	h.T.Helper()
	h.Eventually(what, func() error { return errorUnless(holds()) })
}

// WaitFor reads an object in place until it exists and the condition holds.
func (h *Test) WaitFor(object client.Object, what string, holds func() bool) {
	h.T.Helper()
	h.waitObject(object, what, func() error { return errorUnless(holds()) })
}

func (h *Test) waitObject(object client.Object, what string, check func() error) {
	h.T.Helper()
	h.Eventually(describeObject(object)+": "+what, func() error {
		if err := h.refresh(object); err != nil {
			return err
		}
		return check()
	})
}

func errorUnless(holds bool) error {
	if !holds {
		return errors.New("it is not so")
	}
	return nil
}

// WaitCondition waits until an object has a condition, as of its current generation, and returns it.
func (h *Test) WaitCondition(object client.Object, kind string, status metav1.ConditionStatus) metav1.Condition {
	h.T.Helper()
	var found *metav1.Condition
	h.waitObject(object, kind+"="+string(status), func() error {
		found = meta.FindStatusCondition(conditionsOf(object), kind)
		switch {
		case found == nil:
			return errors.New("it has no such condition")
		case found.ObservedGeneration != 0 && found.ObservedGeneration < object.GetGeneration():
			return fmt.Errorf("the condition is of generation %d, not %d", found.ObservedGeneration, object.GetGeneration())
		case found.Status != status:
			return fmt.Errorf("it is %s: %s: %s", found.Status, found.Reason, found.Message)
		}
		return nil
	})
	return *found
}

// InPhase reports whether the rollout of the latest edits is in the phase. Until an edit of the class is resolved,
// the status still shows the phase of the rollout before.
func InPhase(pool *v1.NodePool, class *v1.EC2NodeClass, phase v1.RolloutPhase) bool {
	ready := meta.FindStatusCondition(pool.Status.Conditions, v1.ConditionReady)
	resolved := ready != nil && ready.Reason != v1.ReasonNodeClassPending
	return pool.Judged(class) && resolved && pool.Status.Rollout.Phase == phase
}

// conditionsOf reads status.conditions of any kind.
func conditionsOf(object client.Object) []metav1.Condition {
	var view struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if data, err := json.Marshal(object); err != nil || json.Unmarshal(data, &view) != nil {
		return nil
	}
	return view.Status.Conditions
}

// WaitGone waits until objects no longer exist.
func (h *Test) WaitGone(objects ...client.Object) {
	h.T.Helper()
	for _, object := range objects {
		h.Eventually(describeObject(object)+" to go", func() error {
			err := h.refresh(object)
			if apierrors.IsNotFound(err) {
				return nil
			}
			return errors.Join(err, fmt.Errorf("it has the finalizers %v", object.GetFinalizers()))
		})
	}
}

// WaitClaims waits until a pool has exactly n claims, all initialized and none leaving.
func (h *Test) WaitClaims(pool string, n int) []v1.NodeClaim {
	h.T.Helper()
	var claims []v1.NodeClaim
	h.Eventually(fmt.Sprintf("pool %s to settle on %d nodes", pool, n), func() error {
		all := h.Claims(pool)
		claims = slices.DeleteFunc(slices.Clone(all), func(c v1.NodeClaim) bool { return c.Leaving() || !c.Reached(v1.ConditionInitialized) })
		if len(all) != n || len(claims) != n {
			return fmt.Errorf("it has %d claims, of which %d are initialized and staying", len(all), len(claims))
		}
		return nil
	})
	return claims
}

// WaitAvailable waits until a Deployment's pods are exactly its current replicas, all ready, and returns them.
func (h *Test) WaitAvailable(deployment *appsv1.Deployment) []corev1.Pod {
	h.T.Helper()
	h.WaitFor(deployment, "every replica available", func() bool {
		want, status := *deployment.Spec.Replicas, deployment.Status
		return status.ObservedGeneration >= deployment.Generation &&
			status.Replicas == want && status.UpdatedReplicas == want && status.AvailableReplicas == want
	})
	return h.WaitPods(deployment.Name, int(*deployment.Spec.Replicas))
}

// WaitPods waits until exactly n of the pods with this name are ready and not terminating, and returns those.
func (h *Test) WaitPods(name string, n int) []corev1.Pod {
	h.T.Helper()
	var ready []corev1.Pod
	h.Eventually(fmt.Sprintf("%d ready pods of %s", n, name), func() error {
		ready = slices.DeleteFunc(h.Pods(name), func(pod corev1.Pod) bool { return !budget.Healthy(&pod) })
		if len(ready) != n {
			return fmt.Errorf("there are %d", len(ready))
		}
		return nil
	})
	return ready
}

// WaitEvent waits for an event with this reason about an object, and returns it.
func (h *Test) WaitEvent(object client.Object, reason string) corev1.Event {
	h.T.Helper()
	var events []corev1.Event
	h.Until(fmt.Sprintf("the event %s about %s", reason, describeObject(object)), func() bool {
		events = slices.DeleteFunc(h.Events(object), func(e corev1.Event) bool { return e.Reason != reason })
		return len(events) > 0
	})
	return events[0]
}

// WatchBudget fails the test if, from now until stop or the test's end, a healthy
// pod is removed although the budget, at its present size, has none to spare.
func (h *Test) WatchBudget(pdb *policyv1.PodDisruptionBudget) (stop func()) {
	h.T.Helper()
	h.WaitFor(pdb, "its pods counted", func() bool { return pdb.Status.ObservedGeneration >= pdb.Generation && pdb.Status.ExpectedPods > 0 })
	selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
	require.NoError(h.T, err)
	return h.watchHealthy(pdb.Namespace, selector, int(pdb.Status.DesiredHealthy))
}

// WatchReady is WatchBudget for the pods with this name, which need no budget.
func (h *Test) WatchReady(name string, least int) (stop func()) {
	h.T.Helper()
	return h.watchHealthy(h.Name, labels.SelectorFromSet(appLabels(name)), least)
}

func (h *Test) watchHealthy(namespace string, selector labels.Selector, least int) (stop func()) {
	h.T.Helper()
	watcher, err := budget.Watch(h.T.Context(), h.Clientset, namespace, selector, least)
	require.NoError(h.T, err)
	stop = sync.OnceFunc(func() { assert.NoError(h.T, watcher.Stop(context.Background()), "the pods with %s", selector) })
	h.T.Cleanup(stop)
	return stop
}
