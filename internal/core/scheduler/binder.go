package scheduler

import (
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Binder runs kube-scheduler's filters for one pod at a time, and leaves the choice among the nodes to its caller.
// It is not safe for concurrent use.
type Binder struct {
	state   *state
	batchOf map[*cluster.Pod]*podBatch
}

// NewBinder starts from the snapshot without the pods of its leaving nodes. As for kube-scheduler, those nodes still count
// as domains of a spread. The pods are all those that it will be asked about.
func NewBinder(snapshot *cluster.Snapshot, pods []*cluster.Pod, now time.Time) *Binder {
	s := newScheduler(snapshot, now)
	toPlace := make([]podToPlace, len(pods))
	for i, p := range pods {
		toPlace[i].pod = p
	}
	binder := &Binder{state: s.state, batchOf: make(map[*cluster.Pod]*podBatch, len(pods))}
	for _, batch := range s.classifier.batchesOf(toPlace) {
		for _, p := range batch.pods {
			binder.batchOf[p] = batch
		}
	}
	for _, n := range s.state.nodes {
		if n.existing.goingAway() {
			n.removed = true
			s.state.topology.AddPodsOf(&n.topology, -1)
		}
	}
	return binder
}

// Feasible returns those of the nodes that can take the pod. If some meet all its preferences too, it returns only those.
func (b *Binder) Feasible(p *cluster.Pod, nodes []*cluster.Node) []*cluster.Node {
	batch := b.batchOf[p]
	if batch.class.unsupported != "" {
		return nil
	}
	// kube-scheduler knows only the domains that have a node.
	if all := batch.class.levels[0] &^ batch.class.countLaunchableDomains; all != 0 {
		if preferred := b.admitting(batch, all, nodes); len(preferred) > 0 {
			return preferred
		}
	}
	return b.admitting(batch, 0, nodes)
}

func (b *Binder) admitting(batch *podBatch, kept preferences, nodes []*cluster.Node) []*cluster.Node {
	batch.requirePreferences(kept)
	var admitting []*cluster.Node
	for _, node := range nodes {
		n := b.state.infoOf[node]
		if !node.Ready() || n.removed || !n.mayHaveRoom(batch.requests.CPU, batch.requests.Memory) {
			continue
		}
		n.countOverhead()
		if n.free.Fits(&batch.requests) && n.satisfiesPodConstraints(batch) && n.satisfiesNodeConstraints(batch.relaxation.constraints) {
			admitting = append(admitting, node)
		}
	}
	return admitting
}

// Bind puts the pod on the node, without any check.
func (b *Binder) Bind(p *cluster.Pod, n *cluster.Node) {
	batch := b.batchOf[p]
	batch.requirePreferences(0)
	b.state.assign(batch, b.state.infoOf[n], 1)
}

// Free returns the room that is left on the node.
func (b *Binder) Free(n *cluster.Node) cluster.Resources { return b.state.infoOf[n].free }

// AwaitedDaemons returns the pods that are due to come with the node, and are not there yet.
func (b *Binder) AwaitedDaemons(n *cluster.Node) []*cluster.Pod {
	return b.state.infoOf[n].AwaitedDaemons()
}
