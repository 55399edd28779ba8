package cluster

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Learnt is what a Cache knows from Nodes and pods that may be gone, in the form in which it is published.
type Learnt struct {
	// DeclaredFeatures is by revision and image ID.
	DeclaredFeatures map[string]map[string][]string `json:"declaredFeatures,omitempty"`
	DaemonPods       []DaemonPodSize                `json:"daemonPods,omitempty"`
}

// DaemonPodSize is what a real pod of a DaemonSet takes of a node.
type DaemonPodSize struct {
	Namespace string `json:"namespace"`
	DaemonSet string `json:"daemonSet"`
	// Generation is that of the DaemonSet's template.
	Generation string                 `json:"generation,omitempty"`
	Requests   corev1.ResourceList    `json:"requests,omitempty"`
	Ports      []corev1.ContainerPort `json:"ports,omitempty"`
}

// Learnt returns what a Cache that is filled only now would lack.
func (c *Cache) Learnt() Learnt {
	c.mu.Lock()
	defer c.mu.Unlock()
	learnt := Learnt{DeclaredFeatures: maps.Clone(c.declaredFeatures)}
	for _, ds := range c.daemonSets.sorted() {
		if p := c.daemonPods[types.NamespacedName{Namespace: ds.Namespace, Name: ds.Name}]; p != nil {
			learnt.DaemonPods = append(learnt.DaemonPods, DaemonPodSize{
				Namespace: ds.Namespace, DaemonSet: ds.Name, Generation: p.Labels[labelTemplateGeneration], Requests: p.Requests.List(), Ports: p.Ports,
			})
		}
	}
	return learnt
}

// Recall takes in what another Cache has learnt. Call it once this one has every object, and before its first snapshot.
func (c *Cache) Recall(learnt Learnt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.Copy(c.declaredFeatures, learnt.DeclaredFeatures)
	for _, size := range learnt.DaemonPods {
		name := types.NamespacedName{Namespace: size.Namespace, Name: size.DaemonSet}
		ds := c.daemonSets.items[name]
		if ds == nil || ds.Annotations[appsv1.DeprecatedTemplateGeneration] != size.Generation {
			continue
		}
		p := NewPod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: size.Namespace, Name: size.DaemonSet, Labels: map[string]string{labelTemplateGeneration: size.Generation},
		}})
		p.Requests = NewResources(size.Requests)
		p.Ports = size.Ports
		c.daemonPods[name] = p
	}
}
