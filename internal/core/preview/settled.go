package preview

import (
	"slices"

	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/preview/projection"
)

const tooLarge = "too many pods would move to work out where the fleet settles"

// project lets the fleet come to rest with the change, and without it. Only the difference is the change's doing.
func (s *simulation) project() {
	if s.whySettledUnknown != "" {
		return
	}
	approved := *s.after
	approved.Pools = nil
	recreated := map[string]*v1.NodePool{}
	for _, a := range s.pools {
		approved.Pools = append(approved.Pools, a.approved())
		if a.action == Replace {
			recreated[a.pool.Name] = a.declared.NodePool
		}
	}
	s.settled = projection.Run(projection.Input{Snapshot: &approved, Recreated: recreated, Types: s.typesAfter, Now: s.now})
	if s.settled != nil {
		s.settledWithout = projection.Run(projection.Input{Snapshot: s.before, Types: s.typesBefore, Now: s.now})
	}
	if s.settledWithout == nil {
		s.settled = nil
		s.whySettledUnknown = tooLarge
	}
}

// approved returns the pool as if a person had let its rollout go ahead, since that person wants to know what would follow.
func (a *poolChange) approved() *cluster.Pool {
	if !a.rollsOut() {
		return a.pool
	}
	pool := *a.pool
	pool.NodePool = pool.DeepCopy()
	pool.Spec.Rollout.Paused = false
	pool.Spec.Rollout.PromotedRevision = a.target.Name
	delete(pool.Annotations, v1.AnnotationRolloutPaused)
	return &pool
}

// addSettled adds the nodes that would go besides those that the rollout replaces, and the pool's size in the end.
func (s *simulation) addSettled(a *poolChange, p *Pool) {
	if len(a.nodes) == len(a.forecast.Replace) {
		p.Consolidate = new(0)
	}
	if s.settled == nil {
		return
	}
	otherReasons := textCounts{}
	for _, n := range a.nodes {
		reason, leaves := s.settled.Left[n.Claim.Name]
		if !leaves || slices.Contains(a.forecast.Replace, n) {
			continue
		}
		_, leavesAnyway := s.settledWithout.Left[n.Claim.Name]
		consolidated := reason == v1.ReasonEmpty || reason == v1.ReasonUnderutilized
		switch {
		case consolidated && leavesAnyway:
			p.ConsolidateAnyway++
		case consolidated:
			p.ConsolidatedNodes = append(p.ConsolidatedNodes, n.Name())
		case !leavesAnyway:
			// An edit can also expire nodes, or take a rollout back.
			p.ReplacedNodes = append(p.ReplacedNodes, n.Name())
			otherReasons[string(reason)]++
		}
	}
	slices.Sort(p.ReplacedNodes)
	p.Replace = new(len(p.ReplacedNodes))
	for _, n := range a.forecast.InPlace {
		if slices.Contains(p.ReplacedNodes, n.Name()) {
			*p.InPlace--
		}
	}
	p.Reasons = append(p.Reasons, otherReasons.lines(counted)...)
	p.Consolidate = new(len(p.ConsolidatedNodes))

	size := s.settled.Pools[p.Name]
	p.NodesSettled = &size.Nodes
	p.CostPerHourSettled = new(roundCost(size.Cost))
	p.CostPerHourWithoutChange = new(roundCost(s.settledWithout.Pools[p.Name].Cost))
	if a.action == Replace {
		// Nothing is consolidated in between: the new pool launches what its pods need.
		p.CostPerHourAfter = p.CostPerHourSettled
	}
}

// changesUnedited reports whether the change is known to reach a pool that it does not edit.
func (s *simulation) changesUnedited(p *Pool) bool {
	if s.settled == nil {
		return ptr.Deref(p.Launch, 0) > 0
	}
	return !p.Quiet()
}
