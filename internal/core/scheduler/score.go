package scheduler

import (
	"math"
	"slices"

	"github.com/tenon-sh/tenon/internal/core/scheduler/lp"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
)

const (
	// podSlotShare is the share of the demand's value that is added to its pod slots, so that a pod which requests nothing else is worth placing.
	podSlotShare = 1e-4
	// equalWorkShare is the share by which the work of two nodes may differ and still count as equal, so that price decides.
	equalWorkShare = 0.001
	// maxSeedOptionsPerTarget bounds the trials for one seed.
	maxSeedOptionsPerTarget = 32
)

// penalty rules an option out as long as another has a lower one, whatever their prices.
type penalty int

// The penalties, from the lightest to the heaviest. They add up.
const (
	// tooLarge holds more than the even shares of the demand that a node is held to.
	tooLarge penalty = 1 << iota
	// tooSmall would use up the nodes that a limit leaves before the pods are placed.
	tooSmall
	// perNodeInZone counts for each of the pool's nodes in the zone, while the pool is below minNodes.
	perNodeInZone
)

// scorer chooses the next node for a backlog. An option's score is its work per dollar: the value of the pods that
// it would take, over its price. Pods are valued at the shadow prices of their requests, which are what
// each resource costs in the cheapest fractional fleet for the whole backlog.
type scorer struct {
	state   *state
	budget  *budget
	set     *optionSet
	backlog *backlog
	// chunksLeft counts this chunk and those that follow, which need their share of a limited number of nodes.
	chunksLeft int
	// evenShares, where positive, is the most that a node should hold, in even shares of the demand among the nodes that constraints call for.
	evenShares int

	// The rest describes the present choice.
	shadowPrices lp.Vector
	offers       []lp.Offer
	// candidates are the options that take the seed and have the lowest penalty, smallest first.
	candidates []scoredOption
}

// scoredOption is a candidate for the next node.
type scoredOption struct {
	node    *nodeOption
	penalty penalty
	// nodesInZone is how many nodes its pool has in its zone.
	nodesInZone int
	// scoreBound is the score that it would have if it were filled completely. It spares most trials.
	scoreBound float64
	// score is 0 until a trial has found it.
	score float64
}

func (c *scoredOption) price() float64 { return c.node.option.Price }

// reset readies the scorer for a chunk, keeping its memory.
func (s *scorer) reset(st *state, b *budget, set *optionSet, l *backlog, chunksLeft int) {
	*s = scorer{state: st, budget: b, set: set, backlog: l, chunksLeft: chunksLeft, offers: s.offers, candidates: s.candidates}
}

// choose returns the option that has the best score, or a smaller one that is nearly as good. Where a limit leaves too
// few nodes for the backlog, it returns the one that does the most work instead. It returns nil if no node takes the seed.
func (s *scorer) choose() *offering.Option {
	s.findCandidates(s.set.paretoOptions())
	if len(s.candidates) == 0 {
		s.findCandidates(s.optionsForSeed())
	}
	if len(s.candidates) == 0 {
		return nil
	}
	s.findShadowPrices()
	if s.candidates[0].penalty&tooSmall != 0 {
		return s.mostWork()
	}
	// A node that comes near the highest bound is near the best score, whatever that is.
	highestBound := 0.0
	for i := range s.candidates {
		highestBound = max(highestBound, s.candidates[i].scoreBound)
	}
	if o := s.smallestScoring(nearlyAsGood * highestBound); o != nil {
		return o
	}
	return s.smallestScoring(nearlyAsGood * s.bestScore())
}

// findCandidates filters the options. It also collects all that the budget allows as offers for the linear program.
func (s *scorer) findCandidates(options []*nodeOption) {
	s.offers = s.offers[:0]
	s.candidates = s.candidates[:0]
	seed := s.backlog.seed
	lowest := penalty(math.MaxInt)
	for _, o := range options {
		if !s.budget.allows(&o.option) {
			continue
		}
		if offer := s.offerOf(o); len(s.offers) == 0 || s.offers[len(s.offers)-1] != offer {
			s.offers = append(s.offers, offer)
		}
		if !o.option.Room.Fits(&seed.requests) || !s.state.podConstraintsAllow(seed, &o.option) {
			continue
		}
		c := s.candidateOf(o)
		if c.penalty < lowest {
			lowest = c.penalty
			s.candidates = s.candidates[:0]
		}
		if c.penalty == lowest {
			s.addCandidate(c)
		}
	}
}

// optionsForSeed returns options made for the seed alone. They serve where no Pareto option takes it,
// because of a limit, minValues or a topology constraint over a label of the instance type.
func (s *scorer) optionsForSeed() []*nodeOption {
	var options []*nodeOption
	seed := s.backlog.seed
	for _, c := range s.set.choices {
		target := c.Target
		if !s.budget.allowsTarget(target) {
			continue
		}
		types := s.budget.typesHolding(target, c.Types, &seed.requests)
		found := 0
		for _, i := range target.Capacity.ByPrice {
			if !types.Has(i) {
				continue
			}
			bare := offering.Option{Target: target, Type: i}
			if !s.state.podConstraintsAllow(seed, &bare) {
				continue
			}
			o, ok := target.Option(i, topology.Equivalent(&bare, target, types, seed.topology.AppendCounters(nil)))
			if !ok {
				break
			}
			options = append(options, s.set.nodeOption(o))
			found++
			if found == maxSeedOptionsPerTarget {
				break
			}
		}
	}
	sortSmallestFirst(options)
	return options
}

// offerOf returns the option's price, and as much of its room as the backlog could use.
func (s *scorer) offerOf(o *nodeOption) lp.Offer {
	offer := lp.Offer{Price: o.option.Price, Supply: o.supply}
	for d, usable := range &s.backlog.nodeDemand {
		if usable < offer.Supply[d] {
			offer.Supply[d] = usable
		}
	}
	return offer
}

// candidateOf returns the option with its penalty, and no score yet.
func (s *scorer) candidateOf(o *nodeOption) scoredOption {
	pool, demand := o.option.Target.Template.Pool, &s.backlog.demand
	c := scoredOption{node: o, nodesInZone: pool.NodesIn(o.option.Target.Zone())}
	if pool.BelowMinNodes() {
		c.penalty = perNodeInZone * penalty(c.nodesInZone)
	}
	maxShare := float64(s.evenShares) / demand[dimNodes]
	if maxShare > 0 && o.supply[dimCPU] > demand[dimCPU]*maxShare && o.supply[dimMemory] > demand[dimMemory]*maxShare {
		c.penalty |= tooLarge
	}
	if nodesLeft := s.budget.nodesLeft(pool); nodesLeft < offering.Unlimited {
		minShare := float64(s.chunksLeft) / float64(nodesLeft)
		for d, supply := range &o.supply {
			if d != dimNodes && supply < min(s.backlog.nodeDemand[d], demand[d]*minShare) {
				c.penalty |= tooSmall
			}
		}
	}
	return c
}

// addCandidate appends a candidate. Where the same node has the same price in several zones, the pool's emptiest zone
// comes first. Unless location matters to some pod, only that one is kept.
func (s *scorer) addCandidate(c scoredOption) {
	i := len(s.candidates)
	for ; i > 0; i-- {
		other := &s.candidates[i-1]
		a, b := &other.node.option, &c.node.option
		if a.Type != b.Type || a.Target.Template != b.Target.Template || a.Price != b.Price {
			break
		}
		if !s.backlog.locationMatters && other.node.supply == c.node.supply {
			if c.nodesInZone < other.nodesInZone {
				*other = c
			}
			return
		}
		if other.nodesInZone <= c.nodesInZone {
			break
		}
	}
	s.candidates = slices.Insert(s.candidates, i, c)
}

// findShadowPrices prices the resources, and bounds each candidate's score.
func (s *scorer) findShadowPrices() {
	demand := &s.backlog.demand
	prices := lp.ShadowPrices(s.offers, *demand)
	prices[dimPods] += podSlotShare * prices.Dot(demand) / demand[dimPods]
	if demand[dimNodes] <= 1 {
		// Any demand needs one node. Its value goes to the pods, so that a node earns it only by taking them.
		prices[dimPods] += prices[dimNodes] / demand[dimPods]
		prices[dimNodes] = 0
	}
	s.shadowPrices = prices
	for i := range s.candidates {
		c := &s.candidates[i]
		offer := s.offerOf(c.node)
		c.scoreBound = priceTolerance * prices.Dot(&offer.Supply) / offer.Price
	}
}

// smallestScoring returns the smallest candidate that has at least the score, or nil.
func (s *scorer) smallestScoring(score float64) *offering.Option {
	for i := range s.candidates {
		if c := &s.candidates[i]; c.scoreBound >= score && s.score(c) >= score {
			return &c.node.option
		}
	}
	return nil
}

// bestScore tries candidates in the order of their bounds, until no bound is above the best score found.
func (s *scorer) bestScore() float64 {
	best := 0.0
	for i := range s.candidates {
		best = max(best, s.candidates[i].score)
	}
	for {
		var next *scoredOption
		bound := best
		for i := range s.candidates {
			if c := &s.candidates[i]; c.score == 0 && c.scoreBound > bound {
				next, bound = c, c.scoreBound
			}
		}
		if next == nil {
			return best
		}
		best = max(best, s.score(next))
	}
}

// mostWork returns the candidate whose pods would be worth the most, and the cheapest of equals.
func (s *scorer) mostWork() *offering.Option {
	var best *offering.Option
	most := 0.0
	for i := range s.candidates {
		c := &s.candidates[i]
		work := s.score(c) * c.price()
		switch {
		case best == nil, work > most*(1+equalWorkShare), work > most*(1-equalWorkShare) && c.price() < best.Price:
			best, most = &c.node.option, work
		}
	}
	return best
}

// score returns the candidate's score, from a trial on first need.
func (s *scorer) score(c *scoredOption) float64 {
	if c.score == 0 {
		load := s.trialLoad(&c.node.option)
		load[dimNodes] = 1
		c.score = max(s.shadowPrices.Dot(&load)/c.price(), math.SmallestNonzeroFloat64)
	}
	return c.score
}

// trialLoad fills a draft node of the option, undoes that, and returns what it held.
func (s *scorer) trialLoad(o *offering.Option) lp.Vector {
	mark := s.state.mark()
	n := s.state.draftNode(o)
	s.backlog.fill(s.state, n)
	load := s.set.vector(&n.load)
	s.state.rollback(mark)
	s.state.discardDraft()
	return load
}

// singleNodeForRest returns the cheapest candidate below a price that takes the whole backlog, unless that is the chosen one.
func (s *scorer) singleNodeForRest(chosen *offering.Option, below float64) *offering.Option {
	demand := &s.backlog.demand
	var cheapest *offering.Option
	for i := range s.candidates {
		if c := &s.candidates[i]; c.price() < below && c.node.supply.Covers(demand) {
			cheapest, below = &c.node.option, c.price()
		}
	}
	if cheapest == nil || cheapest == chosen || s.trialLoad(cheapest)[dimPods] < demand[dimPods] {
		return nil
	}
	return cheapest
}
