package scheduler

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// daemon is a pod that comes with a node: a DaemonSet's, or another that earlier nodes were seen to get.
type daemon struct {
	*cluster.Pod
	placement *placement
	// unmanaged is true if no DaemonSet makes it, so that its name differs from node to node.
	unmanaged bool
}

func (s *Scheduler) newDaemons() []*daemon {
	var differences []*v1.NodeDifference
	for _, p := range s.pools {
		for i := range p.Status.Launches.Differences {
			differences = append(differences, &p.Status.Launches.Differences[i])
		}
	}
	var daemons []*daemon
	for _, ds := range s.snapshot.DaemonSets {
		if ds.DeletionTimestamp == nil {
			daemons = append(daemons, s.daemonOf(ds, differences))
		}
	}
	for _, d := range differences {
		for _, r := range d.Residents {
			if r.Workload.Kind == cluster.KindPod {
				pod := cluster.NewPod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.Workload.Namespace, Name: r.Workload.Name}})
				pod.Requests, pod.Ports = cluster.NewResources(r.Requests), r.Ports
				daemons = append(daemons, &daemon{pod, &placement{clauses: []clause{{terms: []requirement.Set{nodesWith(d)}}}, tolerant: true}, true})
			}
		}
	}
	return daemons
}

// daemonOf takes from the template where a DaemonSet's pods go, and from a real pod how large they are.
func (s *Scheduler) daemonOf(ds *appsv1.DaemonSet, differences []*v1.NodeDifference) *daemon {
	pod := s.snapshot.TemplatePodOf(ds)
	clauses := nodeClauses(&pod.Spec)
	for _, d := range differences {
		for i := range clauses {
			clauses[i].terms = append(clauses[i].terms, termsOn(d, clauses[i].terms)...)
		}
		if at := slices.IndexFunc(d.Residents, func(r v1.Resident) bool { return r.Workload == workloadOf(ds) }); at >= 0 {
			pod.Requests, pod.Ports = cluster.NewResources(d.Residents[at].Requests), d.Residents[at].Ports
		}
	}
	if live := s.snapshot.LivePodOf(ds); live != nil {
		pod.Requests, pod.Ports = live.Requests, live.Ports
	}
	return &daemon{Pod: pod, placement: &placement{clauses: clauses, tolerations: pod.Spec.Tolerations, features: s.featuresNeeded(pod.Pod)}}
}

func workloadOf(ds *appsv1.DaemonSet) v1.Workload {
	return v1.Workload{Kind: cluster.KindDaemonSet, Namespace: ds.Namespace, Name: ds.Name}
}

// termsOn returns the terms that nodes with the difference meet by a label that nobody declared, each narrowed to those nodes.
func termsOn(d *v1.NodeDifference, terms []requirement.Set) []requirement.Set {
	var met []requirement.Set
	for _, term := range terms {
		rest := slices.DeleteFunc(slices.Clone(term), func(r v1.Requirement) bool {
			holds, known := holdsOn(d, r)
			return known && holds
		})
		if len(rest) < len(term) {
			met = append(met, append(rest, nodesWith(d)...))
		}
	}
	return met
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
	for _, p := range h.node.Pods {
		h.ports = append(h.ports, p.Ports...)
	}
	for _, d := range s.missingDaemons(h) {
		// One that a running node has no room for stays pending, and must not make the node look full.
		if h.starting || h.free.Fits(&d.Requests) {
			h.awaited = append(h.awaited, d)
			h.free.Add(&d.Requests, -1)
			h.ports = append(h.ports, d.Ports...)
		}
	}
	h.free = s.storage().withFreeAttachments(h.free, h.node)
}

// missingDaemons returns the pods that are due on an existing host and not there.
func (s *Scheduler) missingDaemons(h *host) []*daemon {
	var present []v1.Workload
	for _, p := range h.node.Pods {
		if p.Daemon() {
			present = append(present, p.Workload())
		}
	}
	var missing []*daemon
	for _, d := range s.daemons() {
		due := !slices.Contains(present, v1.Workload{Kind: cluster.KindDaemonSet, Namespace: d.Namespace, Name: d.Name})
		if d.unmanaged {
			due = h.starting && !slices.ContainsFunc(h.node.Residents(), unmanaged)
		}
		if due && d.placement.matches(h, true) {
			missing = append(missing, d)
		}
	}
	return missing
}

func unmanaged(p *cluster.Pod) bool {
	_, managed := p.DaemonSet()
	return !managed
}
