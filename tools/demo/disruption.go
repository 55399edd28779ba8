package main

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/tenon-sh/tenon/internal/sandbox/budget"
)

// disruption records how badly a rollout disrupted the Deployment.
type disruption struct {
	fewestReady int
	// crashed names the pods that have restarted.
	crashed sets.Set[string]
}

// watchDisruption follows every change of a pod until stop is called, since polling could miss a dip.
// All replicas must be Ready at the start.
func watchDisruption(ctx context.Context, client kubernetes.Interface) (stop func() disruption, err error) {
	seen := disruption{fewestReady: replicas, crashed: sets.New[string]()}
	readyPods := sets.New[string]()
	remove := func(name string) {
		if readyPods.Has(name) {
			readyPods.Delete(name)
			seen.fewestReady = min(seen.fewestReady, readyPods.Len())
		}
	}
	observe := func(pod *corev1.Pod) {
		if slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }) {
			seen.crashed.Insert(pod.Name)
		}
		if budget.Healthy(pod) {
			readyPods.Insert(pod.Name)
		} else {
			remove(pod.Name)
		}
	}
	informer := coreinformers.NewPodInformer(client, metav1.NamespaceDefault, 0, nil)
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(pod any) { observe(pod.(*corev1.Pod)) },
		UpdateFunc: func(_, pod any) { observe(pod.(*corev1.Pod)) },
		DeleteFunc: func(pod any) {
			if name, err := cache.DeletionHandlingObjectToName(pod); err == nil {
				remove(name.Name)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	running, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		informer.RunWithContext(running)
	}()
	stop = func() disruption {
		cancel()
		<-done
		return seen
	}
	if !cache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
		stop()
		return nil, ctx.Err()
	}
	return stop, nil
}
