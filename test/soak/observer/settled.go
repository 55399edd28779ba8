package observer

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
)

// Unsettled returns what keeps the cluster from being at rest: with every pod running but the sick ones, every
// instance claimed, and every pool converged or stalled because its image is one of the bad ones.
func (o *Observer) Unsettled() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	var open []string
	for _, pod := range o.pods {
		if !healthy(pod) && !o.config.Sick(pod) {
			open = append(open, fmt.Sprintf("pod %s on %q is not ready", pod.Name, pod.Spec.NodeName))
		}
	}
	for name, node := range o.nodes {
		closed := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule })
		if closed || node.Spec.Unschedulable || !ready(node) {
			open = append(open, fmt.Sprintf("node %s takes no pods", name))
		}
	}
	for _, i := range o.config.Instances() {
		if i.Alive && !i.Foreign && o.machine(i.ID).claim == "" {
			open = append(open, fmt.Sprintf("instance %s has no claim", i.ID))
		}
	}
	for name := range o.pools {
		open = append(open, o.unconverged(name)...)
	}
	slices.SortFunc(open, strings.Compare)
	return open
}

func (o *Observer) unconverged(name string) (open []string) {
	status, declared := &o.pools[name].Status, &o.declared[name][len(o.declared[name])-1]
	stalled := meta.IsStatusConditionTrue(status.Conditions, "Stalled") && o.config.BadImage(declared.image)
	if status.ObservedGeneration != o.pools[name].Metadata.Generation || !stalled && !meta.IsStatusConditionTrue(status.Conditions, "RolledOut") {
		open = append(open, fmt.Sprintf("pool %s is in phase %s: %v", name, status.Rollout.Phase, status.Conditions))
	}
	for _, c := range o.claims {
		if c.Spec.NodePool != name {
			continue
		}
		switch instance := o.truth(c.Status.Instance.ID); {
		case !c.initialized() || !instance.Alive || c.Status.Departure.Reason != "":
			open = append(open, fmt.Sprintf("claim %s is starting or leaving: %+v", c.Metadata.Name, c.Status.Departure))
		case instance.BadImage || !stalled && !declared.admits(&instance):
			open = append(open, fmt.Sprintf("claim %s has image %s in %s", c.Metadata.Name, instance.Image, instance.Zone))
		}
	}
	return open
}
