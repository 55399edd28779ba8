package scheduler

import (
	"cmp"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/lp"
)

// group is pods that no rule can tell apart. They are placed in order.
type group struct {
	requests     cluster.Resources
	size, placed int
	// rules are those in force at the present rung, other pods' anti-affinity included.
	rules   []rule
	perHost int
	// counted are the tallies that its pods add to, and repelling those that keep them away.
	counted, repelling []*tally
	// byType are those of its tallies to which a node's instance type can matter.
	byType []*tally

	class   *class
	variant *variant
	pods    []*cluster.Pod
	task
	// spare is true of stand-ins for minNodes and headroom, which have no pods.
	spare bool
	// waived are preferences that it skips.
	waived preferences
	// refused is true if it needs a launch that the request rules out.
	refused bool
	// vector is requests in the dimensions of the lane that is being packed.
	vector lp.Vector
}

// task says how a pod is to be placed.
type task struct {
	// promised is where an earlier plan or kube-scheduler has put it.
	promised *host
	// running is true of a pod that has a node now.
	running bool
	// roomOnly is true of a pod that keeps its room but gets no new node.
	roomOnly bool
}

type entry struct {
	pod *cluster.Pod
	task
}

func (g *group) left() int { return g.size - g.placed }

// groupsOf sorts pods into groups, the largest first.
func (s *Scheduler) groupsOf(entries []entry) []*group {
	// Every pod's tallies must exist before any pod is matched against them.
	classes := make([]*class, len(entries))
	for i, e := range entries {
		if classes[i] = s.simulated[e.pod]; classes[i] == nil {
			requests := s.requestsOf(e.pod)
			if classes[i] = s.classOf(e.pod, &requests); s.simulated != nil {
				s.simulated[e.pod] = classes[i]
			}
		}
	}
	type groupKey struct {
		class                *class
		cpu, memory, storage int64
		rest                 string
		task
	}
	var groups []*group
	var counted, repelling []*tally
	byKey := map[groupKey]*group{}
	for i, e := range entries {
		requests := s.requestsOf(e.pod)
		counted, repelling = s.talliesOf(e.pod, counted[:0], repelling[:0])
		s.key = s.key[:0]
		for _, a := range requests.Extended {
			s.key = appendNumbers(s.key, a.Value)
		}
		for _, t := range counted {
			s.key = appendNumbers(s.key, int64(t.id))
		}
		for _, t := range repelling {
			s.wake(t)
			s.key = appendNumbers(s.key, -1, int64(t.id))
		}
		key := groupKey{classes[i], requests.CPU, requests.Memory, requests.Storage, string(s.key), e.task}
		g := byKey[key]
		if g == nil {
			g = &group{class: classes[i], requests: requests, task: e.task, counted: slices.Clone(counted), repelling: slices.Clone(repelling)}
			byKey[key] = g
			groups = append(groups, g)
		}
		g.pods = append(g.pods, e.pod)
		g.size++
	}
	return largestFirst(groups)
}

func largestFirst(groups []*group) []*group {
	type sized struct {
		size  int64
		index int
	}
	order := make([]sized, len(groups))
	for i, g := range groups {
		order[i] = sized{bulk(&g.requests), i}
	}
	slices.SortFunc(order, func(a, b sized) int { return cmp.Or(cmp.Compare(b.size, a.size), a.index-b.index) })
	sorted := make([]*group, len(groups))
	for i, o := range order {
		sorted[i] = groups[o.index]
	}
	return sorted
}

// bulk is a rough size, in which one CPU weighs as much as 4 GiB.
func bulk(r *cluster.Resources) int64 { return r.CPU + r.Memory>>22 }

func (s *Scheduler) requestsOf(p *cluster.Pod) cluster.Resources {
	if len(p.VolumeClaims) == 0 {
		return p.Requests
	}
	return s.storage().requests(p)
}

// insistOn takes the preferences as requirements, and drops the others.
func (g *group) insistOn(kept preferences) {
	kept &^= g.waived
	g.variant, g.rules = g.class.variant(kept), nil
	for _, r := range g.class.rules {
		if r.preference == 0 || kept&r.preference != 0 {
			r.self = slices.Contains(g.counted, r.tally)
			r.foresight = r.kind == cluster.Spread && (r.preference != 0 || kept&g.class.foresight != 0)
			g.rules = append(g.rules, r)
		}
	}
	for _, t := range g.repelling {
		g.rules = append(g.rules, rule{kind: cluster.AntiAffinity, tally: t})
	}
	g.perHost = g.mostPerHost()
	g.byType = slices.DeleteFunc(g.tallies(nil), func(t *tally) bool { return !t.byType() })
}

// waiveBroken skips the preferences for one pod a node that a running workload already breaks.
// Insisting on them would pin every node that it runs on.
func (g *group) waiveBroken(foresightToo bool) {
	for i := range g.class.rules {
		switch r := &g.class.rules[i]; {
		case !r.crowded():
		case r.preference != 0:
			g.waived |= r.preference
		case r.kind == cluster.Spread && foresightToo:
			g.waived |= g.class.foresight
		}
	}
}
