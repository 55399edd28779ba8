package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// WithDefaultRequests returns the spec with the requests that the API server would give a pod made from it. A missing
// request defaults to the limit, or else to what the namespace's LimitRanges say.
func WithDefaultRequests(spec corev1.PodSpec, ranges []*corev1.LimitRange) corev1.PodSpec {
	applyDefaults := func(containers []corev1.Container) []corev1.Container {
		containers = slices.Clone(containers)
		for i := range containers {
			r := &containers[i].Resources
			r.Requests = withDefaults(r.Requests, r.Limits)
			for _, lr := range ranges {
				for _, item := range lr.Spec.Limits {
					if item.Type == corev1.LimitTypeContainer {
						r.Requests = withDefaults(r.Requests, item.DefaultRequest, item.Default, item.Max, item.Min)
					}
				}
			}
		}
		return containers
	}
	spec.Containers, spec.InitContainers = applyDefaults(spec.Containers), applyDefaults(spec.InitContainers)
	if spec.Resources != nil {
		containers := resourcehelper.AggregateContainerRequests(&corev1.Pod{Spec: spec}, resourcehelper.PodResourcesOptions{})
		spec.Resources = &corev1.ResourceRequirements{
			Limits:   spec.Resources.Limits,
			Requests: withDefaults(spec.Resources.Requests, containers, spec.Resources.Limits),
		}
	}
	return spec
}

// withDefaults returns a copy of the list in which each missing resource has its first default.
func withDefaults(list corev1.ResourceList, defaults ...corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	for _, d := range slices.Backward(defaults) {
		maps.Copy(merged, d)
	}
	maps.Copy(merged, list)
	return merged
}
