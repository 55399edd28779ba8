package scheduler

import (
	"cmp"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/lp"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
)

// podBatch is pods that nothing can tell apart: they have one class, the same requests, and are counted by the same selectors.
// They are placed in order, often many at a time.
type podBatch struct {
	// requests are those of one pod.
	requests cluster.Resources
	// count is how many pods it has. The first placed of them have a node.
	count, placed int
	// maxPerNode is how many of them one new node can take, room aside.
	maxPerNode int
	topology   topology.Profile
	// vector is requests in the dimensions of the option set that is being packed.
	vector lp.Vector

	class *podClass
	// relaxation is the one in force.
	relaxation *relaxation
	pods       []*cluster.Pod
	mode       placementMode
	// placeholder is true of a batch that holds room for minNodes or headroom. It has a count, but no pods.
	placeholder bool
	// waived are preferences that it never requires.
	waived preferences
	// launchDenied is true if it needs a launch that the request rules out.
	launchDenied bool
}

// placementMode is what a pod's present situation, rather than its spec, means for where it may go.
type placementMode struct {
	// nominatedNode is where an earlier plan or kube-scheduler has put it.
	nominatedNode *nodeInfo
	// running is true of a pod that has a node now.
	running bool
	// noNewNode is true of a pod for which room is kept, but nothing is launched.
	noNewNode bool
}

// podToPlace is a pod that needs a node.
type podToPlace struct {
	pod  *cluster.Pod
	mode placementMode
}

// batchKey is equal for the pods of one batch.
type batchKey struct {
	class                *podClass
	cpu, memory, storage int64
	// rest encodes the extended requests and the topology counters.
	rest string
	mode placementMode
}

// batchesOf sorts pods into batches, the largest pods first.
func (c *classifier) batchesOf(pods []podToPlace) []*podBatch {
	// Making a class makes its topology counters, and all of those must exist before any pod is matched against them.
	classes := make([]*podClass, len(pods))
	for i, p := range pods {
		classes[i] = c.classOf(p.pod)
	}
	var batches []*podBatch
	var matches topology.Matches
	byKey := map[batchKey]*podBatch{}
	for i, p := range pods {
		requests := c.inputs.requestsOf(p.pod)
		c.topology.Match(p.pod, &matches)
		c.key = c.key[:0]
		for _, a := range requests.Extended {
			c.key = c.key.Numbers(a.Value)
		}
		for _, counter := range matches.Counting {
			c.key = c.key.Numbers(int64(counter.ID()))
		}
		for _, counter := range matches.Repelling {
			// An inverse counter can be in both lists, so the key has to say in which.
			c.key = c.key.Numbers(-1, int64(counter.ID()))
		}
		key := batchKey{classes[i], requests.CPU, requests.Memory, requests.Storage, string(c.key), p.mode}
		b := byKey[key]
		if b == nil {
			b = &podBatch{class: classes[i], requests: requests, mode: p.mode, topology: topology.NewProfile(classes[i].topology, matches)}
			byKey[key] = b
			batches = append(batches, b)
		}
		b.pods = append(b.pods, p.pod)
		b.count++
	}
	return largestFirst(batches)
}

// largestFirst sorts by the size of one pod, and keeps the order of equals. It sorts indexes, which is several times faster than a stable sort.
func largestFirst(batches []*podBatch) []*podBatch {
	type sized struct {
		size  int64
		index int
	}
	order := make([]sized, len(batches))
	for i, b := range batches {
		order[i] = sized{roughSize(&b.requests), i}
	}
	slices.SortFunc(order, func(a, b sized) int { return cmp.Or(cmp.Compare(b.size, a.size), a.index-b.index) })
	sorted := make([]*podBatch, len(batches))
	for i, o := range order {
		sorted[i] = batches[o.index]
	}
	return sorted
}

// roughSize weighs a thousandth of a CPU like 4 MiB, which is the ratio of general-purpose instance types.
func roughSize(r *cluster.Resources) int64 {
	const log2Of4MiB = 22
	return r.CPU + r.Memory>>log2Of4MiB
}

func (b *podBatch) left() int { return b.count - b.placed }

func anyLeft(batches []*podBatch) bool {
	return slices.ContainsFunc(batches, func(b *podBatch) bool { return b.left() > 0 })
}

// nodesNeeded returns the fewest new nodes that the pods left need, room aside.
func (b *podBatch) nodesNeeded() int { return (b.left() + b.maxPerNode - 1) / b.maxPerNode }

// limitedOnlyByRoom reports whether a node that suits the pods takes as many as fit.
func (b *podBatch) limitedOnlyByRoom() bool { return b.topology.Unconstrained() && b.maxPerNode > 1 }

// dependsOnOrder reports whether the batch has pods left that a node may admit once more pods are placed.
func (b *podBatch) dependsOnOrder() bool { return b.left() > 0 && b.topology.DependsOnOrder() }

// requirePreferences takes the kept preferences as requirements, and drops the others.
func (b *podBatch) requirePreferences(kept preferences) {
	kept &^= b.waived
	b.relaxation = b.class.relaxedTo(kept)
	b.topology.Enforce(uint32(kept), kept&b.class.countLaunchableDomains != 0)
	b.maxPerNode = b.topology.MaxPerNode()
	if len(b.class.required.Ports) > 0 {
		b.maxPerNode = 1
	}
}

// waiveCrowdedPreferences drops a preferred spread or anti-affinity by hostname if the workload's running pods break it already.
// Otherwise none of their nodes could be removed without launching others. With requiredSpreadsToo, a required spread
// that is as crowded counts only the domains that have a node.
func (b *podBatch) waiveCrowdedPreferences(requiredSpreadsToo bool) {
	for i := range b.class.topology {
		switch c := &b.class.topology[i]; {
		case !c.AlreadyCrowded():
		case c.Preference != 0:
			b.waived |= preferences(c.Preference)
		case c.Kind == cluster.Spread && requiredSpreadsToo:
			b.waived |= b.class.countLaunchableDomains
		}
	}
}
