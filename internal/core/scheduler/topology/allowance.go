package topology

import (
	"iter"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// skewAllowance lets one domain of a spread run ahead of the others, because the pods that are still waiting
// will bring every domain up to level. Nodes are filled one at a time, so without it each new
// node could take only maxSkew pods of the workload.
type skewAllowance struct {
	level int32
	// waiting is how many pods are yet to be placed, and missing how many the domains lack to reach level.
	waiting, missing int32
}

func (a *skewAllowance) granted() bool { return a.level > 0 }

// admits reports whether a domain that has so many pods may take another. It may pass the level only with a pod that no other domain needs.
func (a *skewAllowance) admits(count, maxSkew int32) bool {
	if count < a.level {
		return true
	}
	return count < a.level+maxSkew && a.waiting > a.missing
}

// record notes that n pods join a domain that had before.
func (a *skewAllowance) record(before, n int32) {
	if a.granted() {
		a.waiting -= n
		a.missing += max(0, a.level-before-n) - max(0, a.level-before)
	}
}

// Allowances let spread constraints be broken while pods are being placed, as long as they hold at the end.
// With 30 pods waiting and three empty zones, each zone may take 10 at once.
//
// Call Grant, place the pods, and call Revoke. If that fails, undo the placements and try again.
type Allowances []grant

type grant struct {
	constraint *Constraint
	waiting    int32
	// level is what was granted last, and maxLevel the most that earlier attempts have shown to be possible.
	level, maxLevel int32
}

// NewAllowances takes the profiles of the waiting pods, each with their number. A spread gets an allowance only if it
// binds all the waiting pods that it counts, and no other spread does. Only then is there sure to be
// an order in which kube-scheduler accepts them.
func NewAllowances(waiting iter.Seq2[*Profile, int]) Allowances {
	var constraints []*Constraint
	pods := map[*Counter]int32{}
	excluded := sets.New[*Counter]()
	for p, count := range waiting {
		sole := p.soleSpread()
		for _, counter := range p.matches.Counting {
			switch {
			case counter.spread == nil || counter.key.perNode:
				continue
			case sole == nil || sole.Counter != counter:
				excluded.Insert(counter)
			case pods[counter] == 0:
				constraints = append(constraints, sole)
			}
			pods[counter] += int32(count)
		}
	}
	// A spread that shares the counter, but counts other pods than its own or over other domains, must see the true counts.
	for p := range waiting {
		for i := range p.Enforced {
			c := &p.Enforced[i]
			if c.Kind != cluster.Spread || pods[c.Counter] == 0 {
				continue
			}
			if !c.countsSelf || !slices.ContainsFunc(constraints, c.sameDomains) {
				excluded.Insert(c.Counter)
			}
		}
	}
	var all Allowances
	for _, c := range constraints {
		if !excluded.Has(c.Counter) {
			all = append(all, grant{constraint: c, waiting: pods[c.Counter], maxLevel: math.MaxInt32})
		}
	}
	return all
}

// soleSpread returns the only enforced spread that compares domains, or nil if there are none or several.
func (p *Profile) soleSpread() *Constraint {
	var sole *Constraint
	for i := range p.Enforced {
		if c := &p.Enforced[i]; c.Kind == cluster.Spread && !c.capsPodsPerNode() {
			if sole != nil {
				return nil
			}
			sole = c
		}
	}
	return sole
}

func (c *Constraint) sameDomains(o *Constraint) bool {
	return c.Counter == o.Counter && c.countLaunchable == o.countLaunchable && c.MinDomains == o.MinDomains
}

// Grant gives each spread the highest level that its waiting pods can bring all domains to.
func (all Allowances) Grant() {
	for i := range all {
		g := &all[i]
		a := g.highest()
		g.constraint.Counter.allowance = a
		g.level = a.level
	}
}

// Revoke ends the allowances, and reports whether every domain has reached its level.
// Where one has not, the next Grant goes no higher than it got.
func (all Allowances) Revoke() bool {
	met := true
	for i := range all {
		g := &all[i]
		g.constraint.Counter.allowance = skewAllowance{}
		if counts := g.sortedCounts(); len(counts) > 0 && counts[0] < g.level {
			g.maxLevel = counts[0]
			met = false
		}
	}
	return met
}

func (g *grant) sortedCounts() []int32 {
	var counts []int32
	for d := range g.constraint.domains {
		counts = append(counts, g.constraint.Counter.pods.at(d))
	}
	slices.Sort(counts)
	return counts
}

func (g *grant) highest() skewAllowance {
	counts := g.sortedCounts()
	if len(counts) == 0 || int32(len(counts)) < g.constraint.MinDomains {
		return skewAllowance{}
	}
	a := skewAllowance{level: counts[0], waiting: g.waiting}
	for a.level < g.maxLevel {
		below, _ := slices.BinarySearch(counts, a.level+1)
		if a.missing+int32(below) > g.waiting {
			break
		}
		a.level++
		a.missing += int32(below)
	}
	if a.missing == 0 {
		return skewAllowance{}
	}
	return a
}
