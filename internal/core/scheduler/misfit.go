package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// Inspection answers questions about single nodes of a snapshot. It costs nothing until the first is asked.
type Inspection struct{ scheduler func() *Scheduler }

// Inspect returns an Inspection. It is not safe for concurrent use.
func Inspect(snapshot *cluster.Snapshot, now time.Time) Inspection {
	return Inspection{sync.OnceValue(func() *Scheduler { return newScheduler(snapshot, now) })}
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
	s := in.scheduler()
	return s.misfit(p, s.hostOf[n])
}

// MismatchNow judges a node as it would be if nothing about it changed any more.
func (in Inspection) MismatchNow(p *cluster.Pod, n *cluster.Node) Mismatch {
	s := in.scheduler()
	h := *s.hostOf[n]
	h.starting = false
	h.taints = lastingTaints(&h)
	return s.misfit(p, &h)
}

func (s *Scheduler) misfit(p *cluster.Pod, h *host) Mismatch {
	var m Mismatch
	wants := &placement{tolerations: p.Spec.Tolerations}
	for i := range h.taints {
		if wants.untolerated(h.taints[i:i+1]) != nil {
			m.Taints = append(m.Taints, h.taints[i])
		}
	}
	volumes, _ := s.storage().clauses(p) // A pod with an obstacle has none, and no node is to blame.
	for _, c := range slices.Concat(nodeClauses(&p.Spec), volumes, topologyClauses(p)) {
		if slices.ContainsFunc(c.terms, func(term requirement.Set) bool { return h.meets(term, false) }) {
			continue
		}
		for _, r := range slices.Concat(c.terms...) {
			if !h.meets(requirement.Set{r}, false) {
				m.Labels = append(m.Labels, r.Key)
			}
		}
	}
	for _, driver := range s.storage().driversFor(p) {
		if h.lacksDriver(driver) {
			m.Driver = driver
		}
	}
	m.Insufficiency = s.lack(p, h)
	return m
}

func (s *Scheduler) lack(p *cluster.Pod, h *host) string {
	residents := h.node.Residents()
	for _, d := range s.missingDaemons(h) {
		if h.starting {
			residents = append(residents, d.Pod)
		}
	}
	free := s.storage().withAttachLimits(h.node.Allocatable(), h.node)
	for _, other := range residents {
		if portsClash(p.Ports, other.Ports) {
			return "has given its host port to pod " + other.Key()
		}
		if s.repel(p, other) || s.repel(other, p) {
			return "runs pod " + other.Key() + ", from which anti-affinity keeps it apart"
		}
		free.Add(&other.Requests, -1)
	}
	for _, need := range s.requestsOf(p).Amounts() {
		if left := max(free.Get(need.Name), 0); need.Value > left {
			return fmt.Sprintf("has %s left%s, and the pod needs %s", roughly(need.Name, left), beside(residents, need.Name), describeAmount(need))
		}
	}
	for _, feature := range s.featuresNeeded(p.Pod) {
		if !h.declares(feature) {
			return "does not declare the feature " + feature
		}
	}
	return ""
}

func (s *Scheduler) repel(p, other *cluster.Pod) bool {
	return slices.ContainsFunc(p.InverseAntiAffinities, func(r cluster.InverseAntiAffinity) bool { return r.Term.Selector.Matches(other, s.snapshot.Namespaces) })
}

// beside names the pods that take most of a resource.
func beside(pods []*cluster.Pod, name corev1.ResourceName) string {
	const shown = 3
	pods = slices.DeleteFunc(slices.Clone(pods), func(p *cluster.Pod) bool { return p.Requests.Get(name) == 0 })
	if len(pods) == 0 {
		return ""
	}
	slices.SortStableFunc(pods, func(a, b *cluster.Pod) int { return int(b.Requests.Get(name) - a.Requests.Get(name)) })
	var keys []string
	for _, p := range pods[:min(len(pods), shown)] {
		keys = append(keys, p.Key())
	}
	return " beside " + strings.Join(keys, ", ")
}

// AwaitedDaemon names a DaemonSet whose pod will run on the node and is not there yet, or returns "".
func (in Inspection) AwaitedDaemon(n *cluster.Node) string {
	s := in.scheduler()
	if missing := s.missingDaemons(s.hostOf[n]); len(missing) > 0 {
		return missing[0].Key()
	}
	return ""
}
