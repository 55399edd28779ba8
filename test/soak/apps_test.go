package soak_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/budget"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/harness"
	"github.com/tenon-sh/tenon/test/soak/observer"
)

// The Deployments of a fixed size. Only the first has a disruption budget.
const (
	guarded   = "guarded"
	unguarded = "unguarded"
	single    = "single"
	slow      = "slow"
	sickly    = "sickly"
	// A canary needs work to be judged by, so these keep the other pools from being idle.
	spotBase     = "spot-base"
	windowedBase = "windowed-base"
)

const (
	// slowStart is longer than the pools' toleration and bake time.
	slowStart = 5 * time.Second
	// noticeTime is longer than a watch is ever held back.
	noticeTime = 5 * time.Second
)

// workloads have the default strategy, which takes down a quarter of the pods, and at least one.
func workloads() map[string]observer.Workload {
	return map[string]observer.Workload{
		guarded:      {Replicas: 4, MinAvailable: 3},
		unguarded:    {Replicas: 3, MaxUnavailable: 1},
		single:       {Replicas: 1},
		slow:         {Replicas: 2, MaxUnavailable: 1},
		sickly:       {Replicas: 3, MaxUnavailable: 1},
		spotBase:     {Replicas: 2, MaxUnavailable: 1},
		windowedBase: {Replicas: 1},
	}
}

func (w *world) app(name, pool string, replicas int32, cpu string) *appsv1.Deployment {
	d := w.Deployment(name, replicas, cpu)
	d.Spec.Template.Spec.NodeSelector = map[string]string{v1.LabelNodePool: pool}
	return d
}

func (w *world) fixedApp(name, pool, cpu string, readyAfter time.Duration) *appsv1.Deployment {
	d := w.app(name, pool, int32(workloads()[name].Replicas), cpu)
	d.Spec.Template.Annotations[kubelet.AnnotationReadyAfter] = readyAfter.String()
	return d
}

func (w *world) deployApps() {
	slowStarter := w.fixedApp(slow, steady, "50m", slowStart)
	slowStarter.Spec.Template.Spec.Containers[0].StartupProbe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"true"}}},
		PeriodSeconds: 1, FailureThreshold: int32(2 * slowStart.Seconds()),
	}
	w.Create(
		w.fixedApp(guarded, steady, "1100m", time.Second), w.Budget(guarded, int32(workloads()[guarded].MinAvailable)),
		w.fixedApp(unguarded, steady, "50m", time.Second), w.fixedApp(single, steady, "50m", time.Second),
		slowStarter, w.fixedApp(sickly, steady, "50m", 0),
		w.fixedApp(spotBase, spot, "300m", 0), w.fixedApp(windowedBase, windowed, "300m", 0), w.DaemonSet("agent", "50m"),
	)
	w.apps = []*appsv1.Deployment{
		w.app("api", steady, 2, "1700m"), w.app("web", steady, 2, "400m"),
		w.app("batch", spot, 2, "1500m"), w.app("queue", spot, 2, "600m"), w.app("report", windowed, 1, "900m"),
	}
	for _, d := range w.apps {
		w.Create(d)
	}
}

func sick(pod *corev1.Pod) bool {
	return pod.Annotations[kubelet.AnnotationState] == kubelet.PodCrashing
}

// sicken makes one pod crash until it is replaced. It does so only between rollouts, since nothing
// tells a pod that turns sick on a new node from one that the node has broken.
func (w *world) sicken(ctx context.Context, random *rand.Rand) bool {
	var pods corev1.PodList
	if !w.rolledOut(ctx, steady) || w.Client.List(ctx, &pods, client.MatchingLabels{"app": sickly}) != nil {
		return false
	}
	if len(pods.Items) == 0 || slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return !budget.Healthy(&pod) }) {
		return false
	}
	pod := pick(random, pods.Items)
	w.journal.Println("sicken", pod.Name)
	defer last(ctx, noticeTime)
	return w.change(ctx, &pod, func() { pod.Annotations[kubelet.AnnotationState] = kubelet.PodCrashing })
}

func (w *world) rolledOut(ctx context.Context, name string) bool {
	var pool v1.NodePool
	var class v1.EC2NodeClass
	if w.Client.Get(ctx, client.ObjectKey{Name: name}, &pool) != nil || w.Client.Get(ctx, client.ObjectKey{Name: w.Name}, &class) != nil {
		return false
	}
	return harness.InPhase(&pool, &class, v1.PhaseComplete)
}
