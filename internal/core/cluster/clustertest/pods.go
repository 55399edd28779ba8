package clustertest

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// PodOption edits a pod as it is built.
type PodOption = func(*corev1.Pod)

// Pod returns an unschedulable pod in namespace default, labelled app=<name>, that a ReplicaSet of the
// same name owns. It is in no cluster until it is given to Add or Node.
func Pod(name, cpu string, options ...PodOption) *corev1.Pod {
	return replica(name, name, cpu, options)
}

// Pods returns pods <app>-0, <app>-1 and so on, labelled app=<app>, of one ReplicaSet.
func Pods(app string, replicas int, cpu string, options ...PodOption) []*corev1.Pod {
	pods := make([]*corev1.Pod, replicas)
	for i := range pods {
		pods[i] = replica(app, fmt.Sprintf("%s-%d", app, i), cpu, options)
	}
	return pods
}

func replica(app, name, cpu string, options []PodOption) *corev1.Pod {
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: metav1.NamespaceDefault, UID: types.UID(name), Labels: map[string]string{"app": app}, CreationTimestamp: created(),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, UID: types.UID(app), Controller: new(true)}},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "app", Resources: corev1.ResourceRequirements{Requests: List("cpu", cpu)}}}},
		Status: corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
		}},
	}
	for _, edit := range options {
		edit(p)
	}
	return p
}

// Pending adds pods that wait for a node.
func (c *Cluster) Pending(pods ...*corev1.Pod) {
	for _, p := range pods {
		c.Add(p)
	}
}

// Bind makes the pod run, Ready, on the node, and returns it.
func Bind(p *corev1.Pod, node string) *corev1.Pod {
	p.Spec.NodeName = node
	p.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: new(created()), Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: created()},
		{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: created()},
	}}
	return p
}

// DaemonSet adds a DaemonSet whose template is Pod(name, cpu, options...).
func (c *Cluster) DaemonSet(name, cpu string, options ...PodOption) *appsv1.DaemonSet {
	p := Pod(name, cpu, options...)
	ds := &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: p.Namespace},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: p.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: p.Labels}, Spec: p.Spec},
		},
	}
	c.Add(ds)
	return ds
}

// Request adds a request, such as memory.
func Request(name, quantity string) PodOption {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Requests[corev1.ResourceName(name)] = List(name, quantity)[corev1.ResourceName(name)]
	}
}

// OwnedBy changes the kind of the pod's owner, such as to DaemonSet or Job.
func OwnedBy(kind string) PodOption {
	return func(p *corev1.Pod) { p.OwnerReferences[0].Kind = kind }
}

// Annotate adds an annotation.
func Annotate(key, value string) PodOption {
	return func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, key, value) }
}

// Select adds a node selector.
func Select(key, value string) PodOption {
	return func(p *corev1.Pod) {
		if p.Spec.NodeSelector == nil {
			p.Spec.NodeSelector = map[string]string{}
		}
		p.Spec.NodeSelector[key] = value
	}
}

// Tolerate tolerates every taint with the key.
func Tolerate(key string) PodOption {
	return func(p *corev1.Pod) {
		p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
}

// App selects the pods of an app.
func App(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

// Spread demands a skew of at most 1 among the pods of the pod's own app.
func Spread(topologyKey string) PodOption {
	return func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints = append(p.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: topologyKey, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: App(p.Labels["app"]),
		})
	}
}

// Affinity returns the pod's affinity, with all three parts present.
func Affinity(p *corev1.Pod) *corev1.Affinity {
	if p.Spec.Affinity == nil {
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}, PodAffinity: &corev1.PodAffinity{}, PodAntiAffinity: &corev1.PodAntiAffinity{}}
	}
	return p.Spec.Affinity
}

// Apart keeps the pod out of every domain that runs a pod of the app.
func Apart(topologyKey, app string) PodOption {
	return func(p *corev1.Pod) {
		terms := &Affinity(p).PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		*terms = append(*terms, corev1.PodAffinityTerm{TopologyKey: topologyKey, LabelSelector: App(app)})
	}
}

// Beside keeps the pod in a domain that runs a pod of the app.
func Beside(topologyKey, app string) PodOption {
	return func(p *corev1.Pod) {
		terms := &Affinity(p).PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		*terms = append(*terms, corev1.PodAffinityTerm{TopologyKey: topologyKey, LabelSelector: App(app)})
	}
}

// Queued makes a pod that has waited this long for kube-scheduler's first attempt.
func Queued(age time.Duration) PodOption {
	return func(p *corev1.Pod) {
		p.Spec.SchedulerName = corev1.DefaultSchedulerName
		p.Status.Conditions = nil
		p.CreationTimestamp.Time = Now().Add(-age)
	}
}
