package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/scheduler/lp"
)

// bid is a candidate for the next node.
type bid struct {
	*candidate
	// rank comes before price: lower is better.
	rank int
	// crowd is how many nodes the pool has in its zone.
	crowd int
	// ceiling is the work per dollar that it would do if it were filled completely, and
	// yield what a trial gave; 0 before one.
	ceiling, yield float64
}

// What worsens a candidate's rank, from the least to the most.
const (
	// tooLarge is ahead of the pace.
	tooLarge = 1 << iota
	// tooSmall would spend the nodes that a limit leaves before the pods are placed.
	tooSmall
	// perNeighbour counts for each node in its zone while the pool is below minNodes.
	perNeighbour
)

// choose returns the next node: the one that does the most work per dollar, or a smaller
// one that does nearly as much. It returns nil if no node takes the seed.
func (p *packer) choose() *bid {
	if !p.invite(p.lane.frontier) && !p.invite(p.tailored(p.lane, p.seed)) {
		return nil
	}
	if p.bids[0].rank&tooSmall != 0 {
		return p.roomiest()
	}
	top := slices.MaxFunc(p.bids, func(a, b bid) int { return cmp.Compare(a.ceiling, b.ceiling) }).ceiling
	if b := p.smallestYielding(nearly * top); b != nil {
		return b
	}
	best := 0.0
	for i := range p.bids {
		best = max(best, p.bids[i].yield)
	}
	for {
		var next *bid
		for i := range p.bids {
			if b := &p.bids[i]; b.yield == 0 && b.ceiling > best && (next == nil || b.ceiling > next.ceiling) {
				next = b
			}
		}
		if next == nil {
			return p.smallestYielding(nearly * best)
		}
		best = max(best, p.try(next))
	}
}

func (p *packer) smallestYielding(yield float64) *bid {
	for i := range p.bids {
		if b := &p.bids[i]; b.ceiling >= yield && p.try(b) >= yield {
			return b
		}
	}
	return nil
}

// roomiest returns the bid that takes the most work, and the cheapest of equals.
func (p *packer) roomiest() *bid {
	var best *bid
	most := 0.0
	for i := range p.bids {
		b := &p.bids[i]
		if work := p.try(b) * b.price; best == nil || work > most*1.001 || work > most*0.999 && b.price < best.price {
			best, most = b, work
		}
	}
	return best
}

// invite prices the resources and collects the best-ranked candidates that take the seed, in their order.
func (p *packer) invite(candidates []*candidate) bool {
	p.offers, p.bids = p.offers[:0], p.bids[:0]
	best := math.MaxInt
	for _, c := range candidates {
		if !p.usable(c.site) || !p.affords(c.site.template.pool, &c.charge) {
			continue
		}
		if last := len(p.offers) - 1; last < 0 || p.offers[last] != p.offerOf(c) {
			p.offers = append(p.offers, p.offerOf(c))
		}
		if !c.room.Fits(&p.seed.requests) || !p.welcomes(c.offer, p.seed) {
			continue
		}
		b := p.rank(c)
		if b.rank < best {
			best, p.bids = b.rank, p.bids[:0]
		}
		if b.rank == best {
			p.enter(b)
		}
	}
	if len(p.bids) == 0 {
		return false
	}
	p.worth = lp.ShadowPrices(p.offers, p.demand)
	// Every pod is worth a little, even where slots are plentiful and it requests nothing else.
	p.worth[dimPods] += 1e-4 * p.worth.Dot(&p.demand) / p.demand[dimPods]
	if p.demand[dimNodes] <= 1 {
		p.spreadNodeWorth()
	}
	for i := range p.bids {
		supply := p.offerOf(p.bids[i].candidate).Supply
		p.bids[i].ceiling = (1 + 1e-9) * p.worth.Dot(&supply) / p.bids[i].price
	}
	return true
}

// spreadNodeWorth shares the worth of the one node that any demand needs among its pods, so that a
// node earns it only by taking them.
func (p *packer) spreadNodeWorth() {
	p.worth[dimPods] += p.worth[dimNodes] / p.demand[dimPods]
	p.worth[dimNodes] = 0
}

// enter adds a bid. The same node at the same price in several zones goes to the emptiest first.
func (p *packer) enter(b bid) {
	i := len(p.bids)
	for ; i > 0; i-- {
		other := &p.bids[i-1]
		if other.machine != b.machine || other.site.template != b.site.template || other.price != b.price {
			break
		}
		if !p.sited && other.supply == b.supply {
			if b.crowd < other.crowd {
				*other = b
			}
			return
		}
		if other.crowd <= b.crowd {
			break
		}
	}
	p.bids = slices.Insert(p.bids, i, b)
}

func (p *packer) offerOf(c *candidate) lp.Offer {
	o := lp.Offer{Price: c.price}
	for d := range o.Supply {
		if o.Supply[d] = c.supply[d]; p.reach[d] < c.supply[d] {
			o.Supply[d] = p.reach[d]
		}
	}
	return o
}

func (p *packer) rank(c *candidate) bid {
	pool := c.site.template.pool
	b := bid{candidate: c, crowd: pool.zones[c.site.outlet.zone]}
	if pool.belowMinimum() {
		b.rank = perNeighbour * b.crowd
	}
	if share := p.pace / p.demand[dimNodes]; share > 0 && c.supply[dimCPU] > p.demand[dimCPU]*share && c.supply[dimMemory] > p.demand[dimMemory]*share {
		b.rank |= tooLarge
	}
	if left := p.nodesLeft(pool); left < math.MaxInt32 {
		share := float64(p.later+1) / float64(left)
		for d, supply := range c.supply {
			if d != dimNodes && supply < min(p.reach[d], p.demand[d]*share) {
				b.rank |= tooSmall
			}
		}
	}
	return b
}

// draft returns an empty node of the offer that is in no domain and no pool.
func (r *run) draft(o offer) *host {
	h := &r.scratch
	h.id = int32(len(r.hosts))
	h.become(o)
	return h
}

// welcomes reports whether the rules let a pod of the group onto an empty node of the offer.
func (r *run) welcomes(o offer, g *group) bool {
	if g.free() {
		return true
	}
	h := r.draft(o)
	r.countDaemons(h, 1)
	defer r.countDaemons(h, -1)
	return g.admits(h)
}

// try returns the work per dollar of the bid when it is filled.
func (p *packer) try(b *bid) float64 {
	if b.yield == 0 {
		load := p.trial(b.offer)
		load[dimNodes] = 1
		b.yield = max(p.worth.Dot(&load)/b.price, math.SmallestNonzeroFloat64)
	}
	return b.yield
}

// trial returns the load that a node of the offer would take.
func (p *packer) trial(o offer) lp.Vector {
	h, mark := p.draft(o), p.mark()
	p.countDaemons(h, 1)
	p.fill(h)
	load := p.lane.vector(&h.load)
	p.rollback(mark)
	p.countDaemons(h, -1)
	return load
}

// finisher returns the cheapest bid below a price that takes every waiting pod, if that is not the chosen one.
func (p *packer) finisher(chosen *bid, below float64) *bid {
	var last *bid
	for i := range p.bids {
		if b := &p.bids[i]; b.price < below && covers(&b.supply, &p.demand) {
			last, below = b, b.price
		}
	}
	if last == nil || last == chosen || p.trial(last.offer)[dimPods] < p.demand[dimPods] {
		return nil
	}
	return last
}
