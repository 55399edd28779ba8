// Package standin plays the parts of Kubernetes that Tenon works beside: kube-scheduler, the
// controllers of kube-controller-manager and the kubelets. Each follows the rules of the real
// one, shares no code with Tenon, and runs only when something has changed or a timer is up.
package standin

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/test/simulation/sim/agenda"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

type key = client.ObjectKey

// StartControlPlane starts kube-scheduler and the controllers.
func StartControlPlane(s *apiserver.Store, a *agenda.Agenda, random *rand.Rand) {
	startScheduler(s, a, random)
	startReplicaSets(s, a)
	startDeployments(s, a)
	startStatefulSets(s, a)
	startDaemonSets(s, a)
	startJobs(s, a)
	startCronJobs(s, a)
	startBudgets(s, a)
	startNodeLifecycle(s, a)
	startGarbageCollector(s, a)
}

// watch reports the changes to one kind. old is nil for a new object, and now for one that is gone.
func watch[T client.Object](s *apiserver.Store, do func(old, now T)) {
	s.Watch(func(c apiserver.Change) {
		old, wasOne := c.Old.(T)
		now, isOne := c.New.(T)
		if wasOne || isOne {
			do(old, now)
		}
	})
}

// control returns a queue that syncs an object of a kind when its spec or an object that it controls changes.
func control[T client.Object](s *apiserver.Store, a *agenda.Agenda, kind string, sync func(T)) *agenda.Queue[key] {
	queue := agenda.NewQueue(a, func(k key) {
		var none T
		if obj := apiserver.Get[T](s, k.Namespace, k.Name); client.Object(obj) != client.Object(none) {
			sync(obj)
		}
	})
	s.Watch(func(c apiserver.Change) {
		if obj, ok := c.New.(T); ok && (c.Old == nil || c.Old.GetGeneration() != obj.GetGeneration()) {
			queue.Add(client.ObjectKeyFromObject(obj))
		}
		for _, obj := range []client.Object{c.Old, c.New} {
			if obj == nil {
				continue
			}
			if owner := metav1.GetControllerOfNoCopy(obj); owner != nil && owner.Kind == kind {
				queue.Add(key{Namespace: obj.GetNamespace(), Name: owner.Name})
			}
		}
	})
	return queue
}

func startGarbageCollector(s *apiserver.Store, a *agenda.Agenda) {
	w := s.As("garbage-collector")
	queue := agenda.NewQueue(a, func(owner types.UID) {
		for _, obj := range s.Dependents(owner) {
			w.Delete(obj, nil)
		}
	})
	s.Watch(func(c apiserver.Change) {
		if c.New == nil {
			queue.Add(c.Old.GetUID())
		}
	})
}

func ownedBy(owner client.Object, kind schema.GroupVersionKind) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)}
}

func appsKind(kind string) schema.GroupVersionKind { return appsv1.SchemeGroupVersion.WithKind(kind) }

func newPod(owner client.Object, kind schema.GroupVersionKind, template *corev1.PodTemplateSpec) *corev1.Pod {
	template = template.DeepCopy()
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: owner.GetNamespace(), GenerateName: owner.GetName() + "-",
			Labels: template.Labels, Annotations: template.Annotations, OwnerReferences: ownedBy(owner, kind),
		},
		Spec: template.Spec,
	}
}

// with returns a copy of labels that has one more.
func with(labels map[string]string, key, value string) map[string]string {
	more := map[string]string{}
	maps.Copy(more, labels)
	more[key] = value
	return more
}

// templateHashes remembers the hash of each workload's template, for its current generation.
type templateHashes map[generation]string

type generation struct {
	uid    types.UID
	number int64
}

func (h templateHashes) of(owner client.Object, template *corev1.PodTemplateSpec) string {
	g := generation{owner.GetUID(), owner.GetGeneration()}
	if h[g] == "" {
		sum := fnv.New32a()
		// A template always has a JSON form, and a hash takes any bytes.
		_ = json.NewEncoder(sum).Encode(template)
		h[g] = utilrand.SafeEncodeString(fmt.Sprint(sum.Sum32()))
	}
	return h[g]
}

// scaled turns a count or a percentage into a count. The API server would have refused any other value.
func scaled(share *intstr.IntOrString, total int32, roundUp bool) int32 {
	n, err := intstr.GetScaledValueFromIntOrPercent(share, int(total), roundUp)
	if err != nil {
		panic(err)
	}
	return int32(n)
}

func only[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func count[T any](items []T, counts func(T) bool) int32 {
	var n int32
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

func healthy(pod *corev1.Pod) bool { return apiserver.Active(pod) && apiserver.Ready(pod) }
