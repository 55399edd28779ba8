package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cluster"
)

// daemon is the pod that a DaemonSet would put on a node.
type daemon struct {
	*cluster.Pod
	placement *placement
}

func (s *Scheduler) newDaemons() []*daemon {
	var daemons []*daemon
	for _, ds := range s.snapshot.DaemonSets {
		if ds.DeletionTimestamp != nil {
			continue
		}
		pod := &corev1.Pod{ObjectMeta: ds.Spec.Template.ObjectMeta, Spec: cluster.Admit(ds.Spec.Template.Spec, s.snapshot.LimitRanges[ds.Namespace])}
		pod.Namespace, pod.Name = ds.Namespace, ds.Name
		daemons = append(daemons, &daemon{cluster.NewPod(pod), &placement{
			clauses: nodeClauses(&pod.Spec), tolerations: pod.Spec.Tolerations, features: s.featuresNeeded(pod),
		}})
	}
	return daemons
}

// awaited returns the DaemonSet pods that will run on the host and are not there yet.
func (s *Scheduler) awaited(h *host) []*daemon {
	var awaited []*daemon
	if h.site != nil {
		for _, d := range h.site.daemons {
			if d.machines.has(h.machine) {
				awaited = append(awaited, d.daemon)
			}
		}
		return awaited
	}
	s.settle(h)
	return h.awaited
}

// settle works out, on first need, what takes room on an existing host besides its pods' requests.
func (s *Scheduler) settle(h *host) {
	if h.settled {
		return
	}
	h.settled = true
	var present []v1.Workload
	for _, p := range h.node.Pods {
		h.ports = append(h.ports, p.Ports...)
		if p.Daemon() {
			present = append(present, p.Workload())
		}
	}
	for _, d := range s.daemons() {
		if slices.Contains(present, v1.Workload{Kind: "DaemonSet", Namespace: d.Namespace, Name: d.Name}) || !d.placement.matches(h, true) {
			continue
		}
		// One that a running node has no room for stays pending, and must not make the node look full.
		if !h.node.Initialized() || h.free.Holds(&d.Requests) {
			h.awaited = append(h.awaited, d)
			h.free.Add(&d.Requests, -1)
			h.ports = append(h.ports, d.Ports...)
		}
	}
	h.free = s.storage().withFreeAttachments(h.free, h.node)
}
