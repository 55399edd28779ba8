// Package budget watches the pods behind a PodDisruptionBudget and notices when
// it is broken. It counts for itself, trusting neither Tenon nor the budget's status.
package budget

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// Watcher counts a workload's healthy pods after every change.
type Watcher struct {
	client    kubernetes.Interface
	namespace string
	selector  labels.Selector
	stop      func()
	counter   podCounter
}

// Watch starts a watcher that records a breach whenever removing a healthy pod leaves fewer than minHealthy.
func Watch(ctx context.Context, client kubernetes.Interface, namespace string, selector labels.Selector, minHealthy int) (*Watcher, error) {
	w := &Watcher{client: client, namespace: namespace, selector: selector, counter: podCounter{min: minHealthy, healthy: sets.New[string]()}}
	informer := coreinformers.NewFilteredPodInformer(client, namespace, 0, nil,
		func(options *metav1.ListOptions) { options.LabelSelector = selector.String() })
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(pod any) { w.counter.observe(pod.(*corev1.Pod)) },
		UpdateFunc: func(_, pod any) { w.counter.observe(pod.(*corev1.Pod)) },
		DeleteFunc: func(pod any) {
			if name, err := cache.DeletionHandlingObjectToName(pod); err == nil {
				w.counter.remove(name.Name)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var group wait.Group
	group.StartWithContext(running, informer.RunWithContext)
	w.stop = func() {
		cancel()
		group.Wait()
	}
	if !cache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
		w.stop()
		return nil, ctx.Err()
	}
	return w, nil
}

// Stop ends the watch and returns every breach. A pod that still looks healthy
// although its Node is gone counts as a breach, because it was never drained.
func (w *Watcher) Stop(ctx context.Context) error {
	w.stop()
	// Pods are read second, so that one that was drained in between is not blamed.
	nodes, err := w.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	pods, err := w.client.CoreV1().Pods(w.namespace).List(ctx, metav1.ListOptions{LabelSelector: w.selector.String()})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		hasNode := slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return node.Name == pod.Spec.NodeName })
		if Healthy(&pod) && !hasNode && w.counter.healthy.Has(pod.Name) {
			w.counter.breaches = append(w.counter.breaches, fmt.Errorf("node %s went without a drain of pod %s", pod.Spec.NodeName, pod.Name))
		}
	}
	return errors.Join(w.counter.breaches...)
}

// Healthy reports whether a pod counts towards a budget: it is ready and not terminating.
func Healthy(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

type podCounter struct {
	min      int
	healthy  sets.Set[string]
	breaches []error
}

func (c *podCounter) observe(pod *corev1.Pod) {
	switch {
	case Healthy(pod):
		c.healthy.Insert(pod.Name)
	case pod.DeletionTimestamp != nil:
		c.remove(pod.Name)
	default: // A pod that fails by itself is no disruption.
		c.healthy.Delete(pod.Name)
	}
}

func (c *podCounter) remove(name string) {
	if !c.healthy.Has(name) {
		return
	}
	c.healthy.Delete(name)
	if c.healthy.Len() < c.min {
		c.breaches = append(c.breaches, fmt.Errorf("removing pod %s left %d healthy, and the budget wants %d", name, c.healthy.Len(), c.min))
	}
}
