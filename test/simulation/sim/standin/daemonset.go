package standin

import (
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/test/simulation/sim/agenda"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// daemonSets keeps one pod on each eligible node. A changed template reaches new pods only.
type daemonSets struct {
	w      apiserver.Writer
	hashes templateHashes
}

func startDaemonSets(s *apiserver.Store, a *agenda.Agenda) {
	c := &daemonSets{w: s.As("daemonset-controller"), hashes: templateHashes{}}
	queue := control(s, a, "DaemonSet", c.sync)
	watch(s, func(_, _ *corev1.Node) {
		for _, set := range apiserver.List[*appsv1.DaemonSet](s) {
			queue.Add(client.ObjectKeyFromObject(set))
		}
	})
}

func (c *daemonSets) sync(set *appsv1.DaemonSet) {
	pods := map[string]*corev1.Pod{}
	for _, pod := range apiserver.Owned[*corev1.Pod](c.w.Store, set) {
		pods[pinnedNode(pod)] = pod
		stranded := pod.Spec.NodeName == "" && apiserver.Get[*corev1.Node](c.w.Store, "", pinnedNode(pod)) == nil
		if stranded || apiserver.Finished(pod) {
			c.w.Delete(pod, nil)
		}
	}
	tolerations := daemonTolerations(&set.Spec.Template.Spec)
	affinity := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: set.Spec.Template.Spec})
	status := appsv1.DaemonSetStatus{ObservedGeneration: set.Generation}
	for _, node := range apiserver.List[*corev1.Node](c.w.Store) {
		matches, err := affinity.Match(node)
		matches = matches && err == nil
		pod := pods[node.Name]
		switch {
		case pod == nil && matches && admitsByTaints(node, tolerations):
			pod = c.create(set, node, tolerations)
		case pod == nil:
			continue
		case !matches:
			c.w.Delete(pod, nil)
			continue
		}
		status.DesiredNumberScheduled++
		status.CurrentNumberScheduled++
		status.UpdatedNumberScheduled++
		if apiserver.Ready(pod) {
			status.NumberReady++
			status.NumberAvailable++
		}
	}
	if !reflect.DeepEqual(status, set.Status) {
		set = apiserver.Shallow(set)
		set.Status = status
		c.w.Update(set)
	}
}

func (c *daemonSets) create(set *appsv1.DaemonSet, node *corev1.Node, tolerations []corev1.Toleration) *corev1.Pod {
	pod := newPod(set, appsKind("DaemonSet"), &set.Spec.Template)
	pod.Labels = with(pod.Labels, appsv1.ControllerRevisionHashLabelKey, c.hashes.of(set, &set.Spec.Template))
	pod.Spec.Tolerations = tolerations
	byName := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Name}}
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{byName}}},
		},
	}}
	c.w.Create(pod)
	return pod
}

// pinnedNode returns the one node that a pod's affinity names, as a DaemonSet's pod does, or "".
func pinnedNode(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return ""
	}
	terms := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	if len(terms) != 1 || len(terms[0].MatchFields) != 1 || terms[0].MatchFields[0].Operator != corev1.NodeSelectorOpIn {
		return ""
	}
	return terms[0].MatchFields[0].Values[0]
}

func daemonTolerations(spec *corev1.PodSpec) []corev1.Toleration {
	tolerations := slices.Clone(spec.Tolerations)
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			tolerations = append(tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	add(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	return tolerations
}
