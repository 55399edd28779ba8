package scheduler

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Insufficiency says what the node is short of for the pod, as in "has too little cpu left", or returns "" if it has room.
// Pods that are terminating take none.
func Insufficiency(n *cluster.Node, pod *cluster.Pod) string {
	free := n.Allocatable()
	for _, other := range n.Pods {
		if other.Terminating() {
			continue
		}
		if portsClash(pod.Ports, other.Ports) {
			return "has given a host port to pod " + other.Key()
		}
		free.Add(&other.Requests, -1)
	}
	for _, need := range pod.Requests.Amounts() {
		switch {
		case need.Value <= free.Get(need.Name):
		case need.Name == corev1.ResourcePods:
			return "has no pod slot left"
		default:
			return fmt.Sprintf("has too little %s left", need.Name)
		}
	}
	return ""
}

// WhyDaemonCannotRun returns why a DaemonSet's pod, for which a pool's node lacks room, would not run on a new node of that pool either.
// It returns "" if it would.
func (s *Scheduler) WhyDaemonCannotRun(n *cluster.Node, pod *cluster.Pod) string {
	if obstacle := s.classOf(pod, &pod.Requests).obstacle; obstacle != "" {
		return "the pod " + obstacle
	}
	for _, other := range n.Pods {
		if !other.Movable() && !other.Terminating() && other.Workload() != pod.Workload() && portsClash(pod.Ports, other.Ports) {
			return fmt.Sprintf("%s would hold the port on a new node too; change one of the ports", other.Workload())
		}
	}
	for _, need := range pod.Requests.Extended {
		if n.Allocatable().Get(need.Name) == 0 {
			return fmt.Sprintf("the node offers no %s at all; limit the DaemonSet to nodes that do", need.Name)
		}
	}
	p := s.poolNamed[n.Pool()]
	if p == nil || len(p.templates) == 0 {
		return fmt.Sprintf("pool %s cannot launch a node", n.Pool())
	}
	switch selected, fits := s.daemonFit(p, pod); {
	case !selected:
		return fmt.Sprintf("the DaemonSet would not select a new node of pool %s; put the labels that it selects in the pool's template", p.Name)
	case !fits:
		return fmt.Sprintf("no instance type of pool %s holds it beside the other DaemonSets; allow a larger type, or lower its requests", p.Name)
	}
	return ""
}

// daemonFit reports whether the pod's DaemonSet selects some new node of the pool, and whether one of those has room for the pod.
func (s *Scheduler) daemonFit(p *pool, pod *cluster.Pod) (selected, fits bool) {
	owner := pod.Workload()
	for _, t := range p.templates {
		for _, st := range s.sitesFor(t, &placement{}, nil) {
			at := slices.IndexFunc(st.daemons, func(d siteDaemon) bool { return d.Namespace == owner.Namespace && d.Name == owner.Name })
			if at < 0 {
				continue
			}
			d := st.daemons[at]
			selected = selected || !d.machines.empty()
			for i := range d.machines.and(st.viable).all() {
				room := st.room[i]
				room.Add(&d.Requests, 1)
				if room.Fits(&pod.Requests) {
					return true, true
				}
			}
		}
	}
	return selected, false
}
