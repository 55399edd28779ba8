package preview

import (
	"cmp"
	"slices"
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// unknowns are the figures of a pool that cannot be known, and why.
type unknowns struct {
	figures figures
	why     []string
}

func (u unknowns) has(f figures) bool { return u.figures&f != 0 }

func (u *unknowns) add(f figures, why string) {
	u.figures |= f
	if f != 0 && !slices.Contains(u.why, why) {
		u.why = append(slices.Clip(u.why), why)
	}
}

func (u unknowns) String() string { return strings.Join(u.why, "; ") }

// unknownIn returns the unknown values of the pool, its class and the settings.
func (c Change) unknownIn(pool *v1.NodePool) []UnknownValue {
	return sliceutil.Filter(c.Unknown, func(u UnknownValue) bool {
		switch u.Kind {
		case v1.KindNodePool:
			return u.Name == pool.Name
		case v1.KindEC2NodeClass:
			return u.Name == pool.Spec.Template.Spec.NodeClassRef.Name
		}
		return u.Kind == v1.KindClusterSettings
	})
}

// unknownsOf returns what the pool's own unknown values, and a class that is not resolved, keep from being known.
func (s *simulation) unknownsOf(a *poolChange) unknowns {
	var u unknowns
	if a.action == Delete || a.action == None {
		return u
	}
	values := s.change.unknownIn(a.declared.NodePool)
	var fields []v1.DriftField
	for _, value := range values {
		d := s.dependencyOf(a, value)
		u.add(d.figures|a.figuresOfDrift(d.field), value.String())
		fields = append(fields, d.field)
	}
	if a.unresolved != "" {
		why := a.unresolved
		if len(u.why) > 0 {
			// A class that lacks a value cannot resolve, which says nothing of how it will with the value.
			why = u.why[0]
		}
		u.add(figureRevision|figureReplace|figureRoom, why)
	}
	anyField := slices.ContainsFunc(values, func(value UnknownValue) bool { return s.dependencyOf(a, value).figures&figureReplace != 0 })
	if a.deleted() || len(a.nodes) == 0 || !anyField && a.allReplacedDespite(fields) {
		u.figures &^= figureReplace | figureInPlace
	}
	u.figures = a.withConsequences(u.figures)
	return u
}

// figuresOfDrift returns what depends on a field of drift, which may be empty.
func (a *poolChange) figuresOfDrift(field v1.DriftField) figures {
	switch {
	case field == "":
		return 0
	case slices.Contains(a.declared.Spec.Rollout.Ignore, field):
		return figureRevision
	case drift.ActionFor(field) == v1.DriftInPlace:
		return figureRevision | figureInPlace
	}
	return figureRevision | figureReplace
}

// allReplacedDespite reports whether every node is replaced, whatever values the fields get.
func (a *poolChange) allReplacedDespite(fields []v1.DriftField) bool {
	return !slices.ContainsFunc(a.nodes, func(n *cluster.Node) bool {
		return a.forecast.Drift[n.Claim.Name].Without(fields).Action() != v1.DriftReplace
	})
}

// withConsequences adds the figures that follow from the unknown ones, and drops those that there is nothing to.
func (a *poolChange) withConsequences(f figures) figures {
	if f&figureReplace != 0 {
		return f | figureInPlace | figureWaves | figureTimes | figureApproval | figureSettled
	}
	if f&(figureWaves|figureRules) != 0 {
		f |= figureTimes
	}
	if f&(figureRoom|figureLaunch|figurePrices) != 0 {
		f |= figureSettled
	}
	if len(a.forecast.Waves) == 0 {
		f &^= figureWaves | figureTimes | figureApproval
	}
	if a.deleted() {
		// The old pool is drained under the rules that it has stored.
		f &^= figureRules
	}
	return f
}

// findFleetUnknowns notes the unknown values that bear on every pool, since pods move between pools.
func (s *simulation) findFleetUnknowns() {
	// With no node and no pod, nothing happens in any pool that keeps no spare capacity.
	idle := len(s.after.Pending) == 0 && !slices.ContainsFunc(s.pools, func(a *poolChange) bool {
		return len(s.after.NodesOf(a.pool.Name)) > 0 || a.declared.KeepsSpareCapacity() || a.unknown.has(figureLaunch)
	})
	for _, a := range s.pools {
		if idle {
			a.unknown.figures &= figureRevision | figureRoom
			continue
		}
		if a.unknown.has(figureRoom) {
			s.whyRoomUnknown = cmp.Or(s.whyRoomUnknown, a.unknown.String())
		}
		if a.unknown.has(figureSettled) {
			s.whySettledUnknown = cmp.Or(s.whySettledUnknown, a.unknown.String())
		}
	}
}

// figuresUnknownIn adds to the pool's own unknown figures those that depend on other pools, or on a projection that is missing.
func (s *simulation) figuresUnknownIn(a *poolChange, m moves) unknowns {
	u := a.unknown
	if m.needsOtherPools && s.whyRoomUnknown != "" && !u.has(figureRoom) {
		u.add(figureRoom, s.whyRoomUnknown)
	}
	// Which pool launches for pending pods, or how many nodes headroom takes, depends on what the pools can launch.
	sizedByPods := len(s.after.Pending) > 0 || a.declared.Spec.Headroom != nil
	if u.has(figureRoom) && sizedByPods {
		u.figures |= figureLaunch
	}
	if s.settled == nil && !u.has(figureSettled) {
		u.add(figureSettled, s.whySettledUnknown)
	}
	return u
}

// blank takes the unknown figures out of a pool's preview, and says why if any is then missing.
func (u unknowns) blank(p *Pool) {
	if u.has(figureRevision) {
		p.Revision = ""
	}
	if u.has(figureReplace) {
		p.Replace, p.Consolidate = nil, nil
		p.ReplacedNodes = []string{}
	}
	if u.has(figureInPlace) {
		p.InPlace = nil
	}
	if u.has(figureWaves) {
		p.Waves = []int32{}
	}
	if u.has(figureTimes) {
		p.Start, p.End = time.Time{}, time.Time{}
	}
	if u.has(figureApproval) {
		p.OverLimit = false
	}
	if u.has(figureLaunch) {
		p.Launch = nil
	}
	u.blankMoves(p)
	missing := slices.Contains([]*int{p.Replace, p.InPlace, p.Blocked, p.Launch, p.Consolidate}, nil) ||
		p.CostPerHourAfter == nil || p.CostPerHourSettled == nil || u.has(figureWaves|figureTimes|figureApproval)
	if missing {
		p.Unknown = u.String()
	}
}

// blankMoves takes out what depends on where pods go, and on what nodes cost.
func (u unknowns) blankMoves(p *Pool) {
	replaces := p.Replace == nil || *p.Replace > 0
	launches := p.Launch == nil || *p.Launch > 0
	if u.has(figureReplace) || u.has(figureRoom) && replaces {
		p.Blocked, p.CostPerHourAfter = nil, nil
		p.Blockers, p.PodsMovedTo = nil, nil
		p.CostPerHourMoved = 0
	}
	if u.has(figureRoom) {
		p.AtRisk = nil
	}
	repriced := u.has(figurePrices) && *p.Nodes > 0
	recreated := p.Action == Replace && p.CostPerHourSettled == nil
	if repriced || recreated || u.has(figureRoom|figureLaunch) && launches {
		p.CostPerHourAfter = nil
	}
}
