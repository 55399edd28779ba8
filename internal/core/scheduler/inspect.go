package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/explain"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// Inspection answers questions about single nodes of a snapshot. It costs nothing until the first is asked.
type Inspection struct{ inputs func() *inputs }

// Inspect returns an Inspection. It is not safe for concurrent use.
func Inspect(snapshot *cluster.Snapshot, now time.Time) Inspection {
	return Inspection{sync.OnceValue(func() *inputs { return newInputs(snapshot, now) })}
}

// Mismatch is why a node would not take a pod even if nothing but its residents ran there.
type Mismatch struct {
	// Taints are those that the pod does not tolerate.
	Taints []corev1.Taint
	// Labels are the keys of those that do not meet the pod's demands.
	Labels []string
	// Driver is a CSI driver that the pod needs, and that runs on other nodes but not on this one.
	Driver string
	// Insufficiency completes a sentence about a node that is short of a resource, a host port or a feature.
	Insufficiency string
}

// Mismatch judges a node that has joined as a plan does. So a starting one is trusted to lose its taints and to get its drivers.
func (in Inspection) Mismatch(p *cluster.Pod, n *cluster.Node) Mismatch {
	e := newExistingNode(in.inputs(), n)
	return findMismatch(p, &e)
}

// MismatchNow judges a node as it would be if nothing about it changed any more.
func (in Inspection) MismatchNow(p *cluster.Pod, n *cluster.Node) Mismatch {
	e := newExistingNode(in.inputs(), n)
	e.initializing = false
	e.taints = e.lastingTaints()
	return findMismatch(p, &e)
}

// AwaitedDaemon names a DaemonSet whose pod will run on the node and is not there yet, or returns "".
func (in Inspection) AwaitedDaemon(n *cluster.Node) string {
	e := newExistingNode(in.inputs(), n)
	if missing := missingDaemons(&e); len(missing) > 0 {
		return missing[0].Key()
	}
	return ""
}

func findMismatch(p *cluster.Pod, e *existingNode) Mismatch {
	m := Mismatch{Insufficiency: shortageBesideResidents(p, e)}
	volumes, _ := e.inputs.volumes().Selectors(p) // No node is to blame for a problem with a volume.
	spec := filterSpecOf(p, append(volumes, topologyKeySelectors(p)...), e.inputs.featuresNeeded(p))
	for _, f := range filter.New(spec).Filters() {
		if f.Passing(e).Empty() {
			m.addRefusal(f, e)
		}
	}
	for _, driver := range e.inputs.volumes().DriversFor(p) {
		if e.lacksDriver(driver) {
			m.Driver = driver
		}
	}
	return m
}

// addRefusal notes what about the node makes it fail the filter.
func (m *Mismatch) addRefusal(f filter.Filter, e *existingNode) {
	switch f := f.(type) {
	case *filter.Taints:
		m.Taints = slices.DeleteFunc(slices.Clone(e.taints), func(t corev1.Taint) bool { return !f.Refuses(&t) })
	case *filter.Selector:
		for _, r := range slices.Concat(f.Terms...) {
			if e.Meeting(r).Empty() {
				m.Labels = append(m.Labels, r.Key)
			}
		}
	case filter.Feature:
		m.Insufficiency = cmp.Or(m.Insufficiency, "does not declare the feature "+string(f))
	default:
		m.Insufficiency = cmp.Or(m.Insufficiency, fmt.Sprintf("does not pass the filter %T", f))
	}
}

// shortageBesideResidents says why the pod does not fit beside the pods that come with the node, or returns "".
func shortageBesideResidents(p *cluster.Pod, e *existingNode) string {
	in := e.inputs
	residents := e.node.Residents()
	if e.initializing {
		residents = append(residents, missingDaemons(e)...)
	}
	repels := func(a, b *cluster.Pod) bool {
		return slices.ContainsFunc(a.InverseAntiAffinities, func(r cluster.InverseAntiAffinity) bool { return r.Term.Selector.Matches(b, in.snapshot.Namespaces) })
	}
	keptApart := func(other *cluster.Pod) bool { return repels(p, other) || repels(other, p) }
	if s := filter.FirstShortage(p.Ports, in.requestsOf(p), in.volumes().Allocatable(e.node), residents, keptApart); s != nil {
		return explain.Shortage(s, residents)
	}
	return ""
}

// Insufficiency says what the node is short of for the pod, as in "has too little cpu left", or returns "" if it has room.
// Pods that are terminating take none.
func Insufficiency(n *cluster.Node, pod *cluster.Pod) string {
	staying := slices.DeleteFunc(slices.Clone(n.Pods), (*cluster.Pod).Terminating)
	if s := filter.FirstShortage(pod.Ports, pod.Requests, n.Allocatable(), staying, nil); s != nil {
		return explain.BriefShortage(s)
	}
	return ""
}

// WhyDaemonCannotRun returns why a DaemonSet's pod, for which a pool's node lacks room, would not run on a new node of that pool either.
// It returns "" if it would.
func (s *Scheduler) WhyDaemonCannotRun(n *cluster.Node, pod *cluster.Pod) string {
	if why := s.classifier.deriveNeeds(pod).unsupported; why != "" {
		return "the pod " + why
	}
	for _, other := range n.Pods {
		comesWithNode := !other.Movable() && !other.Terminating()
		if comesWithNode && other.Workload() != pod.Workload() && filter.HostPorts(pod.Ports).Conflict(other.Ports) {
			return fmt.Sprintf("%s would hold the port on a new node too; change one of the ports", other.Workload())
		}
	}
	for _, need := range pod.Requests.Extended {
		if n.Allocatable().Get(need.Name) == 0 {
			return fmt.Sprintf("the node offers no %s at all; limit the DaemonSet to nodes that do", need.Name)
		}
	}
	p := s.inputs.poolByName[n.Pool()]
	if p == nil || len(p.Templates) == 0 {
		return fmt.Sprintf("pool %s cannot launch a node", n.Pool())
	}
	switch selected, fits := daemonOnNewNodes(p, pod); {
	case !selected:
		return fmt.Sprintf("the DaemonSet would not select a new node of pool %s; put the labels that it selects in the pool's template", p.Name)
	case !fits:
		return fmt.Sprintf("no instance type of pool %s holds it beside the other DaemonSets; allow a larger type, or lower its requests", p.Name)
	}
	return ""
}

// daemonOnNewNodes reports whether the pod's DaemonSet selects some new node of the pool, and whether one of those has room for the pod.
func daemonOnNewNodes(p *offering.Pool, pod *cluster.Pod) (selected, fits bool) {
	owner := pod.Workload()
	isOwn := func(d offering.Daemon) bool { return d.Pod.Namespace == owner.Namespace && d.Pod.Name == owner.Name }
	for _, t := range p.Templates {
		for _, target := range filter.New(filter.Spec{}).Targets(t, nil) {
			at := slices.IndexFunc(target.Daemons(), isOwn)
			if at < 0 {
				continue
			}
			d := target.Daemons()[at]
			selected = selected || !d.Types.Empty()
			for i := range d.Types.And(target.Viable).All() {
				room := target.Room[i]
				room.Add(&d.Pod.Requests, 1)
				if room.Fits(&pod.Requests) {
					return true, true
				}
			}
		}
	}
	return selected, false
}
