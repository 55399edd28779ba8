package cluster

import (
	"cmp"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// DaemonSet returns the name of the apps/v1 DaemonSet that controls the pod. Other groups have kinds of that name too.
func (p *Pod) DaemonSet() (_ types.NamespacedName, ok bool) {
	if !p.daemon {
		return types.NamespacedName{}, false
	}
	owner := metav1.GetControllerOfNoCopy(p.Pod)
	ok = owner.APIVersion == "" || owner.APIVersion == appsv1.SchemeGroupVersion.String()
	return types.NamespacedName{Namespace: p.Namespace, Name: owner.Name}, ok
}

// labelTemplateGeneration is on each pod of a DaemonSet. The DaemonSet has its present value in an annotation.
const labelTemplateGeneration = "pod-template-generation"

// KindDaemonSet is the kind of the workload of a DaemonSet's pod.
const KindDaemonSet = "DaemonSet"

// TemplatePodOf returns a pod made from the DaemonSet's template, under the DaemonSet's name.
func (s *Snapshot) TemplatePodOf(ds *appsv1.DaemonSet) *Pod {
	pod := &corev1.Pod{ObjectMeta: ds.Spec.Template.ObjectMeta, Spec: WithDefaultRequests(ds.Spec.Template.Spec, s.LimitRanges[ds.Namespace])}
	pod.Namespace, pod.Name = ds.Namespace, ds.Name
	return NewPod(pod)
}

// LivePodOf returns the newest real pod that was made from the DaemonSet's current template, or nil. Unlike the
// template, it has what admission webhooks add.
func (s *Snapshot) LivePodOf(ds *appsv1.DaemonSet) *Pod {
	p := s.DaemonPods[types.NamespacedName{Namespace: ds.Namespace, Name: ds.Name}]
	if p == nil || p.Labels[labelTemplateGeneration] != ds.Annotations[appsv1.DeprecatedTemplateGeneration] {
		return nil
	}
	return p
}

// recordDaemonPod keeps the newest pod of each DaemonSet, even after it has gone.
func (c *Cache) recordDaemonPod(p *Pod) {
	name, ok := p.DaemonSet()
	if !ok {
		return
	}
	if known := c.daemonPods[name]; known == nil || compareAge(p, known) >= 0 {
		c.daemonPods[name] = p
	}
}

// compareAge puts the newer of two DaemonSet pods last. Ties are broken so that the order of their arrival does not matter.
func compareAge(a, b *Pod) int {
	generation := func(p *Pod) int {
		n, _ := strconv.Atoi(p.Labels[labelTemplateGeneration]) // Without the label, all are of one generation.
		return n
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(generation(a), generation(b)), cmp.Compare(a.Key(), b.Key()))
}
