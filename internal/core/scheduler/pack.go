package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// Choosing a node takes time for every waiting batch. So many pods are packed in chunks, and time grows only in step with their number.
const (
	maxPodsPerChunk    = 10_000
	maxBatchesPerChunk = 1024
	// minBatchesPerChunk goes before maxPodsPerChunk, because a chunk needs pods of many sizes to fill its nodes.
	minBatchesPerChunk = 128
)

// nearlyAsGood is the share within which two costs count as equal. The smaller node or the simpler plan then wins,
// because a small node is easier to fill and less is lost with it.
const nearlyAsGood = 0.99

// Where constraints such as anti-affinity set the number of nodes, taking the best node each time puts all other pods on the
// first few and leaves the rest nearly empty. Packing is then tried again with each node held to a few even shares.
// An even share is the demand divided by the number of nodes that the constraints call for.
const (
	// minNodesToShare is the fewest nodes over which that can pay.
	minNodesToShare = 3
	// maxNodesPerNeeded is how many nodes a plan may have for each that constraints call for. With more, size sets their number.
	maxNodesPerNeeded = 1.5
	// maxEvenShares is the most even shares that a node is held to. Every whole number up to it is tried.
	maxEvenShares = 2
)

// packer adds new nodes, one at a time, for batches that have the same option set.
type packer struct {
	state   *state
	budget  *budget
	resizer *resizer
	scorer  *scorer
	// receivers are the existing nodes that may take pods.
	receivers []*nodeInfo

	set     *optionSet
	backlog backlog
}

// pack places as many of the batches' pods on new nodes as the option set and the budget allow.
func (p *packer) pack(set *optionSet, batches []*podBatch) {
	p.set = set
	for _, b := range batches {
		b.vector = set.vector(&b.requests)
	}
	chunks := splitIntoChunks(batches)
	for i, chunk := range chunks {
		p.fitOrUpsizeNewNodes(chunk)
		p.scorer.reset(p.state, p.budget, set, &p.backlog, len(chunks)-i)
		p.packCheapest(chunk)
	}
}

// fitOrUpsizeNewNodes puts pods on the nodes that the cycle has added already, and upsizes those where that is cheaper than another node.
func (p *packer) fitOrUpsizeNewNodes(batches []*podBatch) {
	p.state.fit(batches, p.budget.newNodes())
	p.resizer.upsizeIfCheaper(batches, p.set)
}

// splitIntoChunks deals the batches into chunks that each have all sizes, and about the same CPU and memory.
func splitIntoChunks(batches []*podBatch) [][]*podBatch {
	var pods int
	var cpu, memory float64
	for _, b := range batches {
		pods += b.left()
		cpu += float64(b.left()) * b.vector[dimCPU]
		memory += float64(b.left()) * b.vector[dimMemory]
	}
	splitsForPods := min((pods-1)/maxPodsPerChunk, len(batches)/minBatchesPerChunk)
	splitsForBatches := (len(batches) - 1) / maxBatchesPerChunk
	chunks := make([][]*podBatch, 1+max(splitsForPods, splitsForBatches))
	if len(chunks) == 1 {
		return [][]*podBatch{batches}
	}
	// tinyShare makes batches that request nothing take turns too.
	const tinyShare = 1e-12
	type share struct{ cpu, memory float64 }
	shares := make([]share, len(chunks))
	for _, b := range batches {
		n := float64(b.left())
		own := share{n*b.vector[dimCPU]/(cpu+1) + tinyShare, n * b.vector[dimMemory] / (memory + 1)}
		// The batch goes to the chunk that has least of what it needs.
		best, least := 0, math.Inf(1)
		for i, s := range shares {
			if overlap := s.cpu*own.cpu + s.memory*own.memory; overlap < least {
				best, least = i, overlap
			}
		}
		chunks[best] = append(chunks[best], b)
		shares[best].cpu += own.cpu
		shares[best].memory += own.memory
	}
	return chunks
}

// packing is the result of one attempt at a chunk.
type packing struct {
	evenShares int
	podsLeft   int
	price      float64
}

// packCheapest packs a chunk. Where constraints set the number of nodes, it tries even shares too and keeps the best result.
func (p *packer) packCheapest(chunk []*podBatch) {
	start := p.state.mark()
	nodesBefore := len(p.state.nodes)
	needed := 0
	for _, b := range chunk {
		needed = max(needed, b.nodesNeeded())
	}
	attempt := func(evenShares int) packing {
		p.state.rollback(start)
		p.scorer.evenShares = evenShares
		p.backlog.batches = append(p.backlog.batches[:0], chunk...)
		p.packGreedily()
		result := packing{evenShares: evenShares, price: p.budget.spent()}
		for _, b := range chunk {
			result.podsLeft += b.left()
		}
		return result
	}
	best := attempt(0)
	added := len(p.state.nodes) - nodesBefore
	if needed < minNodesToShare || float64(added) > maxNodesPerNeeded*float64(needed) {
		return
	}
	for shares := 1; shares <= maxEvenShares; shares++ {
		result := attempt(shares)
		if cmp.Or(cmp.Compare(result.podsLeft, best.podsLeft), cmp.Compare(result.price, best.price)) < 0 {
			best = result
		}
	}
	// The state holds the last attempt, so any other has to be made again.
	if best.evenShares != maxEvenShares {
		attempt(best.evenShares)
	}
}

// shortcut is a point in a packing at which one node would have taken all the pods left.
type shortcut struct {
	mark    int
	batches []*podBatch
	option  *offering.Option
	// total is the price of that node and those before it.
	total float64
}

// packGreedily adds the best node for the backlog and fills it, until no pod is left that a node would take.
// That can leave a tail of small nodes which one larger node would have saved, so it goes back if a shortcut turns out cheaper.
func (p *packer) packGreedily() {
	best := shortcut{total: math.Inf(1)}
	spent := 0.0
	for p.backlog.update() {
		chosen := p.scorer.choose()
		if chosen == nil {
			p.dropSeed()
			continue
		}
		mark := p.state.mark()
		if last := p.scorer.singleNodeForRest(chosen, best.total-spent); last != nil {
			best = shortcut{mark: mark, batches: slices.Clone(p.backlog.batches), option: last, total: spent + last.Price}
		}
		n := p.state.addNode(chosen)
		p.backlog.fill(p.state, n)
		if len(n.assignments) == 0 {
			// Unlike a draft, a real node adds its topology domains, which can turn a spread against the seed.
			p.state.rollback(mark)
			p.dropSeed()
			continue
		}
		spent += chosen.Price
		p.retryAllNodes(n)
	}
	if best.total < nearlyAsGood*spent {
		p.state.rollback(best.mark)
		p.backlog.batches = best.batches
		p.backlog.update()
		p.backlog.fill(p.state, p.state.addNode(best.option))
	}
}

// dropSeed gives up on the seed, and with it on every batch that is too large for what the limits leave.
func (p *packer) dropSeed() {
	var largest cluster.Resources
	for _, c := range p.set.choices {
		if p.budget.allowsTarget(c.Target) {
			largest = largest.Max(p.budget.maxRoom(c.Target, c.Types))
		}
	}
	p.backlog.batches = slices.DeleteFunc(p.backlog.batches, func(b *podBatch) bool { return b == p.backlog.seed || !largest.Fits(&b.requests) })
}

// retryAllNodes offers all nodes, existing and new, again to the batches that have pods on n.
// Those pods may have raised a spread's minimum, so that a node which refused the rest now takes them.
func (p *packer) retryAllNodes(n *nodeInfo) {
	var batches []*podBatch
	for _, a := range n.assignments {
		if a.batch.dependsOnOrder() && !slices.Contains(batches, a.batch) {
			batches = append(batches, a.batch)
		}
	}
	p.state.fit(batches, p.receivers)
	p.fitOrUpsizeNewNodes(batches)
}
