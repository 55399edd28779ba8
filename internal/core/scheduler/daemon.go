package scheduler

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// daemon is a pod that comes with a node: a DaemonSet's, or another that earlier nodes were seen to get.
type daemon struct {
	pod         *cluster.Pod
	constraints *filter.Constraints
	// unmanaged is true if no DaemonSet makes it, so that its name differs from node to node.
	unmanaged bool
}

func findDaemons(in *inputs) []daemon {
	var differences []*v1.NodeDifference
	for _, p := range in.pools {
		for i := range p.Status.Launches.Differences {
			differences = append(differences, &p.Status.Launches.Differences[i])
		}
	}
	var daemons []daemon
	for _, ds := range in.snapshot.DaemonSets {
		if ds.DeletionTimestamp == nil {
			daemons = append(daemons, daemonOf(in, ds, differences))
		}
	}
	for _, d := range differences {
		for _, r := range d.Residents {
			if r.Workload.Kind != cluster.KindPod {
				continue
			}
			pod := cluster.NewPod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: r.Workload.Namespace, Name: r.Workload.Name}})
			pod.Requests, pod.Ports = cluster.NewResources(r.Requests), r.Ports
			spec := filter.Spec{Selectors: []filter.Selector{{Terms: []requirement.Set{nodesWith(d)}}}, Taints: filter.Taints{IgnoreAll: true}}
			daemons = append(daemons, daemon{pod: pod, constraints: filter.New(spec), unmanaged: true})
		}
	}
	return daemons
}

// daemonOf takes from a DaemonSet's template where its pods go. It takes their size from a real pod if it can, since admission may have changed that.
func daemonOf(in *inputs, ds *appsv1.DaemonSet, differences []*v1.NodeDifference) daemon {
	pod := in.snapshot.TemplatePodOf(ds)
	spec := filterSpecOf(pod, nil, in.featuresNeeded(pod))
	for _, d := range differences {
		for i := range spec.Selectors {
			s := &spec.Selectors[i]
			s.Terms = append(s.Terms, termsMetByDifference(d, s.Terms)...)
		}
		if i := slices.IndexFunc(d.Residents, func(r v1.Resident) bool { return r.Workload == daemonSetNamed(ds.Namespace, ds.Name) }); i >= 0 {
			pod.Requests, pod.Ports = cluster.NewResources(d.Residents[i].Requests), d.Residents[i].Ports
		}
	}
	if live := in.snapshot.LivePodOf(ds); live != nil {
		pod.Requests, pod.Ports = live.Requests, live.Ports
	}
	spec.Ports = nil // A daemon is not kept off a node by the ports of the others.
	return daemon{pod: pod, constraints: filter.New(spec)}
}

func daemonSetNamed(namespace, name string) v1.Workload {
	return v1.Workload{Kind: cluster.KindDaemonSet, Namespace: namespace, Name: name}
}

// termsMetByDifference returns the terms that nodes with the difference meet by a label that nobody declared, each narrowed to those nodes.
func termsMetByDifference(d *v1.NodeDifference, terms []requirement.Set) []requirement.Set {
	var met []requirement.Set
	for _, term := range terms {
		rest := slices.DeleteFunc(slices.Clone(term), func(r v1.Requirement) bool {
			holds, known := holdsWithDifference(d, r)
			return known && holds
		})
		if len(rest) < len(term) {
			met = append(met, append(rest, nodesWith(d)...))
		}
	}
	return met
}

func (in *inputs) daemonPods(yield func(*cluster.Pod) bool) {
	for _, d := range in.daemons() {
		if !yield(d.pod) {
			return
		}
	}
}

// daemonsAt returns each daemon with the types of the target that it selects.
func daemonsAt(t *offering.Target, daemons []daemon) []offering.Daemon {
	var at []offering.Daemon
	for _, d := range daemons {
		at = append(at, offering.Daemon{Pod: d.pod, Types: d.constraints.Passing(t)})
	}
	return at
}

// missingDaemons returns the pods that are due on the node and are not there.
func missingDaemons(e *existingNode) []*cluster.Pod {
	var present []v1.Workload
	for _, p := range e.node.Pods {
		if p.Daemon() {
			present = append(present, p.Workload())
		}
	}
	var missing []*cluster.Pod
	for _, d := range e.inputs.daemons() {
		due := !slices.Contains(present, daemonSetNamed(d.pod.Namespace, d.pod.Name))
		if d.unmanaged {
			due = e.initializing && !slices.ContainsFunc(e.node.Residents(), isUnmanaged)
		}
		if due && e.mayPass(d.constraints) {
			missing = append(missing, d.pod)
		}
	}
	return missing
}

func isUnmanaged(p *cluster.Pod) bool {
	_, managed := p.DaemonSet()
	return !managed
}
