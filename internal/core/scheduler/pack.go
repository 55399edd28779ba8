package scheduler

import (
	"cmp"
	"math"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/lp"
)

// A lane is packed in batches, so that time grows in step with the number of pods.
// Each keeps enough groups to mix their shapes.
const (
	fewestGroups = 128
	batchPods    = 10_000
	batchGroups  = 1024
)

// nearly is the share of the best work per dollar at which a smaller node is preferred.
const nearly = 0.99

// packer opens nodes, one at a time, for groups of one lane.
type packer struct {
	*run
	lane *lane
	// groups are waiting, largest first.
	groups []*group
	// later counts the batches that follow, which need their share of a limited number of nodes.
	later int
	// pace, where positive, is the most that a node should hold, as a multiple of an even share
	// of the demand among the nodes that rules call for.
	pace float64

	// The rest describes the next node.
	seed *group
	// urgent groups get a place on it before the others, and followers as soon as the pods they need have.
	urgent, followers []*group
	// demand is what the groups request, and reach the part of it that one node could take.
	demand, reach lp.Vector
	// worth is the price of each resource in the cheapest fractional fleet for the demand.
	worth lp.Vector
	// sited is true if it matters to some group where the node is.
	sited bool

	offers []lp.Offer
	bids   []bid
}

// pack opens nodes for groups that share a lane.
func (r *run) pack(l *lane, groups []*group) {
	l.survey()
	for _, g := range groups {
		g.vector = l.vector(&g.requests)
	}
	batches, p := deal(groups), &r.packer
	for i, batch := range batches {
		r.fit(batch, r.opened())
		r.absorb(batch, l)
		*p = packer{run: r, lane: l, later: len(batches) - i - 1, groups: p.groups, offers: p.offers, bids: p.bids}
		p.packBest(batch)
	}
}

// deal splits groups into batches that each have all sizes, and about the same CPU and memory.
func deal(groups []*group) [][]*group {
	var pods, cpu, memory float64
	for _, g := range groups {
		n := float64(g.left())
		pods, cpu, memory = pods+n, cpu+n*g.vector[dimCPU], memory+n*g.vector[dimMemory]
	}
	batches := make([][]*group, 1+max(min((int(pods)-1)/batchPods, len(groups)/fewestGroups), (len(groups)-1)/batchGroups))
	if len(batches) == 1 {
		return [][]*group{groups}
	}
	shares := make([][2]float64, len(batches))
	for _, g := range groups {
		n := float64(g.left())
		share := [2]float64{n*g.vector[dimCPU]/(cpu+1) + 1e-12, n * g.vector[dimMemory] / (memory + 1)}
		best, least := 0, math.Inf(1)
		for i, s := range shares {
			if overlap := s[0]*share[0] + s[1]*share[1]; overlap < least {
				best, least = i, overlap
			}
		}
		batches[best], shares[best] = append(batches[best], g), [2]float64{shares[best][0] + share[0], shares[best][1] + share[1]}
	}
	return batches
}

// packBest packs a batch. Where its rules, more than its size, set the number of nodes, it
// tries even paces as well and keeps the cheapest result.
func (p *packer) packBest(batch []*group) {
	mark, opened, needed := p.mark(), len(p.hosts), 0
	for _, g := range batch {
		needed = max(needed, g.hostsNeeded())
	}
	attempt := func(pace float64) (left int, price float64) {
		p.rollback(mark)
		p.pace, p.groups = pace, append(p.groups[:0], batch...)
		p.packAll()
		for _, g := range batch {
			left += g.left()
		}
		return left, p.spent()
	}
	fewest, lowest := attempt(0)
	if needed <= 2 || len(p.hosts)-opened > needed*3/2 {
		return
	}
	best := 0.0
	for _, pace := range []float64{1, 2} {
		if left, price := attempt(pace); left < fewest || left == fewest && price < lowest {
			best, fewest, lowest = pace, left, price
		}
	}
	if best != p.pace {
		attempt(best)
	}
}

// ending is a node that would take all the pods left at some point.
type ending struct {
	mark   int
	offer  offer
	groups []*group
	total  float64
}

func (p *packer) packAll() {
	best, spent := ending{total: math.Inf(1)}, 0.0
	for p.survey() {
		chosen := p.choose()
		if chosen == nil {
			p.dropSeed()
			continue
		}
		// Taking the best node each time can leave a tail that one larger node would have saved.
		if last := p.finisher(chosen, best.total-spent); last != nil {
			best = ending{p.mark(), last.offer, slices.Clone(p.groups), spent + last.price}
		}
		mark := p.mark()
		h := p.open(chosen.offer)
		// Unlike a draft, a real host adds its domains, which can turn a spread rule against the seed.
		if p.fill(h); len(h.guests) == 0 {
			p.rollback(mark)
			p.dropSeed()
			continue
		}
		spent += chosen.price
		p.revisit(h)
	}
	if best.total < nearly*spent {
		p.rollback(best.mark)
		p.groups = best.groups
		p.survey()
		p.fill(p.open(best.offer))
	}
}

// dropSeed gives up on the seed, and with it on every group that is too large for what the limits leave.
func (p *packer) dropSeed() {
	var ceiling cluster.Resources
	for _, o := range p.lane.options {
		if p.usable(o.site) {
			ceiling = ceiling.Max(p.ceiling(o.site, o.machines))
		}
	}
	p.groups = slices.DeleteFunc(p.groups, func(g *group) bool { return g == p.seed || !ceiling.Fits(&g.requests) })
}

// revisit offers the older hosts again to groups that a new host's pods may have let in.
func (p *packer) revisit(h *host) {
	var waiting []*group
	for _, guest := range h.guests {
		if g := guest.group; g.left() > 0 && g.waits() && !slices.Contains(waiting, g) {
			waiting = append(waiting, g)
		}
	}
	p.fit(waiting, p.receivers)
	p.fit(waiting, p.opened())
	p.absorb(waiting, p.lane)
}

// survey sums up the waiting groups and picks the seed: the pod that the next node must take.
// It reports whether any are left.
func (p *packer) survey() bool {
	p.groups = slices.DeleteFunc(p.groups, func(g *group) bool { return g.left() == 0 })
	if len(p.groups) == 0 {
		return false
	}
	p.demand, p.reach, p.seed, p.sited = lp.Vector{}, lp.Vector{}, p.groups[0], false
	p.urgent, p.followers = p.urgent[:0], p.followers[:0]
	for _, g := range p.groups {
		left, reach := float64(g.left()), float64(min(g.left(), g.perHost))
		for d, amount := range &g.vector {
			p.demand[d] += amount * left
			p.reach[d] += amount * reach
		}
		if g.free() {
			continue
		}
		p.sited = p.sited || slices.ContainsFunc(g.rules, func(r rule) bool { return !r.tally.topology.perHost })
		if g.hostsNeeded() > p.seed.hostsNeeded() {
			p.seed = g
		}
		if g.follows() {
			p.followers = append(p.followers, g)
		} else if g.hostsNeeded() > 1 {
			p.urgent = append(p.urgent, g)
		}
	}
	// Groups that need many hosts must keep pace with each other, or the last nodes hold one pod each.
	most := p.seed.hostsNeeded()
	p.urgent = slices.DeleteFunc(p.urgent, func(g *group) bool { return g.hostsNeeded()*4 < most*3 })
	slices.SortStableFunc(p.urgent, func(a, b *group) int { return cmp.Compare(b.hostsNeeded(), a.hostsNeeded()) })
	p.demand[dimNodes], p.reach[dimNodes] = float64(most), 1
	return true
}

func (g *group) hostsNeeded() int { return (g.left() + g.perHost - 1) / g.perHost }

// fill puts the seed and as many more pods as fit on a new host. It takes the largest pod that fits,
// from those that lean to memory or to CPU as the host's free room does.
func (p *packer) fill(h *host) {
	p.take(p.seed, h, 1)
	for _, g := range p.urgent {
		p.take(g, h, g.perHost)
	}
	p.takeFollowers(h)
	cpu, memory := float64(h.room.CPU), float64(h.room.Memory)
	var next [2]int
	for h.free.Pods > 0 {
		lean := leanOf(float64(h.free.Memory)*cpu, float64(h.free.CPU)*memory)
		if next[lean] == len(p.groups) {
			if lean = 1 - lean; next[lean] == len(p.groups) {
				return
			}
		}
		for ; next[lean] < len(p.groups); next[lean]++ {
			g := p.groups[next[lean]]
			if g.requests.CPU > h.free.CPU || g.requests.Memory > h.free.Memory || g.placed == g.size ||
				leanOf(g.vector[dimMemory]*cpu, g.vector[dimCPU]*memory) != lean {
				continue
			}
			// A few at a time, so that the other side gets its turn.
			if p.take(g, h, 1+int(min(h.free.CPU/max(g.requests.CPU, 1), h.free.Memory/max(g.requests.Memory, 1))/8)) {
				p.takeFollowers(h)
				break
			}
		}
	}
}

func leanOf(memory, cpu float64) int {
	if memory > cpu {
		return 1
	}
	return 0
}

func (p *packer) takeFollowers(h *host) {
	for _, g := range p.followers {
		p.take(g, h, g.left())
	}
}

// take puts up to most pods of the group on a host whose placement accepts them, and reports whether any went.
func (r *run) take(g *group, h *host, most int) bool {
	most = min(most, g.left())
	if most == 0 || !h.free.Fits(&g.requests) {
		return false
	}
	if g.free() {
		if most > 1 {
			most = min(most, h.free.FitCount(&g.requests))
		}
		r.put(g, h, most)
		return true
	}
	taken := 0
	for ; taken < most && h.free.Fits(&g.requests) && g.admits(h); taken++ {
		r.put(g, h, 1)
	}
	return taken > 0
}
