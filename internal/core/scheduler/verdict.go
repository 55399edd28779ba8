package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
)

// verdict is why a pool does not serve a pod.
type verdict struct {
	hurdle hurdle
	text   string
}

// hurdle is how far a pod got in a pool. A later one is nearer to a node.
type hurdle int

const (
	atPool hurdle = iota
	atTaint
	atLabel
	atFailedMove
	atFeature
	atSize
	atOptIn
	atRule
	// The rest pass with time, or with other nodes.
	atLaunch
	atOffering
	atLimit
)

func (v verdict) temporary() bool { return v.hurdle >= atLaunch }

// stoppage is a temporary verdict and the requests that it was reached for.
type stoppage struct {
	verdict
	requests cluster.Resources
}

// verdict explains why a group has pods left, by the pools that came nearest to serving it.
func (r *run) verdict(g *group) verdict {
	const shown = 3
	switch {
	case g.class.obstacle != "":
		return verdict{atPool, g.class.obstacle}
	case r.NoLaunch:
		return verdict{atPool, "no other node has room for it and suits it"}
	case g.refused:
		return verdict{atPool, fmt.Sprintf("needs more than %s", format.Count(r.MaxNodes, "new node"))}
	case len(r.pools) == 0:
		return verdict{atPool, "there is no NodePool; create one"}
	}
	// When a limit or a shortage stops thousands of pods, the largest of a class speak for the rest.
	for _, known := range r.stopped[g.class] {
		if len(g.rules) == 0 && known.requests.Fits(&g.requests) {
			return known.verdict
		}
	}
	var verdicts []verdict
	for _, p := range r.pools {
		verdicts = append(verdicts, r.verdictOn(p, g))
	}
	slices.SortStableFunc(verdicts, func(a, b verdict) int { return cmp.Compare(b.hurdle, a.hurdle) })
	v := verdicts[0]
	for _, other := range verdicts[1:min(len(verdicts), shown)] {
		v.text += ". Also, " + other.text
	}
	if more := len(verdicts) - shown; more > 0 {
		v.text += fmt.Sprintf(". Nor does it suit %s", format.Count(more, "other pool"))
	}
	if len(g.rules) == 0 && !slices.ContainsFunc(verdicts, func(v verdict) bool { return v.hurdle >= atSize && !v.temporary() }) && v.temporary() {
		r.stopped[g.class] = append(r.stopped[g.class], stoppage{v, g.requests})
	}
	return v
}

func (r *run) verdictOn(p *pool, g *group) verdict {
	switch {
	case p.Closing():
		return verdict{atPool, "pool " + p.Name + " is being deleted"}
	case slices.Contains(r.ExcludePools, p.Name):
		return verdict{atPool, "pool " + p.Name + " is left out"}
	}
	best := verdict{atPool, "pool " + p.Name + " cannot launch; its Ready condition says why"}
	if ready := meta.FindStatusCondition(p.Status.Conditions, v1.ConditionReady); ready != nil && ready.Reason == v1.ReasonNoInstanceTypes {
		best.text = "pool " + p.Name + " cannot launch: " + ready.Message
	}
	for _, t := range p.templates {
		if r.launches(t) {
			if v := (&inquiry{run: r, template: t, group: g, pool: "pool " + p.Name}).verdict(); v.hurdle > best.hurdle {
				best = v
			}
		}
	}
	return best
}
