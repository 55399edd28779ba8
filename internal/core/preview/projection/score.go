package projection

import (
	"math"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// These are from kube-scheduler's default profile, in which each plugin scores a node from 0 to its weight.
const (
	taintWeight  = 3
	spreadWeight = 2
	// defaultSpreadBase is what the skews of the default spread, 3 by host and 5 by zone, add to every node's count.
	defaultSpreadBase = (3 - 1) + (5 - 1)
)

// scorer chooses among the nodes that can take a pod. kube-scheduler knows nothing of Tenon's plans, and where it
// puts pods decides which nodes can be consolidated next.
type scorer struct {
	binder *scheduler.Binder
	zones  int
	// replicas is kept for the workloads that have pods to bind.
	replicas map[v1.Workload]*replicaCounts
}

type replicaCounts struct {
	byNode map[*cluster.Node]int
	byZone map[string]int
}

func newScorer(s *cluster.Snapshot, pods []*cluster.Pod, binder *scheduler.Binder) *scorer {
	c := &scorer{binder: binder, replicas: map[v1.Workload]*replicaCounts{}}
	for _, p := range pods {
		// A pod that declares any spread gets no default.
		if p.Replica() && len(p.Spec.TopologySpreadConstraints) == 0 && c.replicas[p.Workload()] == nil {
			c.replicas[p.Workload()] = &replicaCounts{byNode: map[*cluster.Node]int{}, byZone: map[string]int{}}
		}
	}
	zones := map[string]bool{}
	for _, n := range s.Nodes {
		zones[n.Zone()] = true
		for _, p := range n.Pods {
			c.add(p, n)
		}
	}
	c.zones = len(zones)
	return c
}

func (c *scorer) add(p *cluster.Pod, n *cluster.Node) { c.count(p, n, 1) }

func (c *scorer) remove(p *cluster.Pod, n *cluster.Node) { c.count(p, n, -1) }

func (c *scorer) count(p *cluster.Pod, n *cluster.Node, change int) {
	if counts := c.replicas[p.Workload()]; counts != nil {
		counts.byNode[n] += change
		counts.byZone[n.Zone()] += change
	}
}

// best scores as the plugins NodeResourcesFit, NodeResourcesBalancedAllocation, PodTopologySpread and TaintToleration do together.
func (c *scorer) best(p *cluster.Pod, nodes []*cluster.Node) *cluster.Node {
	scores := c.spreadScores(p, nodes)
	for i, n := range nodes {
		free, allocatable := c.binder.Free(n), n.Allocatable()
		cpu := float64(free.CPU-p.Requests.CPU) / float64(max(allocatable.CPU, 1))
		memory := float64(free.Memory-p.Requests.Memory) / float64(max(allocatable.Memory, 1))
		scores[i] += (cpu+memory)/2 + 1 - math.Abs(cpu-memory)/2
		if !n.IsDisruptionCandidate() {
			scores[i] += taintWeight
		}
	}
	return nodes[slices.Index(scores, slices.Max(scores))]
}

// spreadScores favours the hosts and zones that have the fewest of the pod's replicas.
func (c *scorer) spreadScores(p *cluster.Pod, nodes []*cluster.Node) []float64 {
	scores := make([]float64, len(nodes))
	counts := c.replicas[p.Workload()]
	if counts == nil {
		return scores
	}
	hostWeight, zoneWeight := math.Log(float64(len(nodes)+2)), math.Log(float64(c.zones+2))
	for i, n := range nodes {
		scores[i] = math.Round(float64(counts.byNode[n])*hostWeight + float64(counts.byZone[n.Zone()])*zoneWeight + defaultSpreadBase)
	}
	least, most := slices.Min(scores), slices.Max(scores)
	for i := range scores {
		scores[i] = spreadWeight * (most + least - scores[i]) / most
	}
	return scores
}
