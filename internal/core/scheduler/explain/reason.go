// Package explain says why a pod gets no node, in a sentence that names the constraint and what would fix it.
//
// It decides nothing. For each template it starts from all that could be launched, and applies
// the scheduler's own checks one at a time, until one leaves nothing. Start reading at [Pools.Explain].
package explain

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
)

// Reason is why a pod gets no node.
type Reason struct {
	Step Step
	Text string
}

// Step is the kind of check that refused a pod. A pod that fails a later one has come nearer to a node.
type Step int

// The steps, from the farthest to the nearest.
const (
	AtPool Step = iota
	// AtTaint also stands for a pool whose requirements match no offering.
	AtTaint
	AtLabel
	// AtHistory is a selector that explains itself, such as one that comes from a failed move or launch.
	AtHistory
	AtFeature
	AtSize
	AtOptIn
	AtTopology
	// These pass with time, or when other nodes go.
	AtLaunch
	AtOffering
	AtLimit
)

// Temporary reports whether the pod may get a node without any change to it or to a pool.
func (r Reason) Temporary() bool { return r.Step >= AtLaunch }

func reasonf(step Step, format string, args ...any) *Reason {
	return &Reason{step, fmt.Sprintf(format, args...)}
}

// Pod is what the scheduler has asked on behalf of a pod.
type Pod struct {
	Constraints *filter.Constraints
	Requests    cluster.Resources
	// TopologyKeys are those of all its topology constraints, and Topology are the constraints in force.
	TopologyKeys []string
	Topology     []topology.Constraint
	// Satisfies reports whether one of Topology would let the pod on an empty new node of the type.
	Satisfies func(c *topology.Constraint, target *offering.Target, typ int) bool
}

// Pools are the pools as a plan has left them.
type Pools struct {
	All   []*offering.Pool
	Usage *offering.Usage
	// Surge leaves the nodes that are leaving out of the limits.
	Surge bool
	// Excluded names pools that were not to launch.
	Excluded []string
	// MayLaunch reports whether the plan could use the template.
	MayLaunch func(*offering.Template) bool
}

// poolsShown is how many pools a reason describes. It has to fit in an event.
const poolsShown = 3

// Explain says why no pool launches a node for the pod, starting with the pools that came nearest.
// coversSmaller is true if the same reason holds for like pods that request less.
func (ps Pools) Explain(pod *Pod) (reason Reason, coversSmaller bool) {
	if len(ps.All) == 0 {
		return Reason{AtPool, "there is no NodePool; create one"}, false
	}
	var reasons []Reason
	for _, p := range ps.All {
		reasons = append(reasons, ps.ExplainPool(p, pod))
	}
	slices.SortStableFunc(reasons, func(a, b Reason) int { return cmp.Compare(b.Step, a.Step) })
	reason = reasons[0]
	for _, other := range reasons[1:min(len(reasons), poolsShown)] {
		reason.Text += ". Also, " + other.Text
	}
	if more := len(reasons) - poolsShown; more > 0 {
		reason.Text += ". Nor does it suit " + format.Count(more, "other pool")
	}
	sizeMayMatter := slices.ContainsFunc(reasons, func(r Reason) bool { return r.Step >= AtSize && !r.Temporary() })
	return reason, reason.Temporary() && !sizeMayMatter && len(pod.Topology) == 0
}

// ExplainPool says why one pool launches no node for the pod, by the template that came nearest.
func (ps Pools) ExplainPool(p *offering.Pool, pod *Pod) Reason {
	name := "pool " + p.Name
	switch {
	case p.Closing():
		return Reason{AtPool, name + " is being deleted"}
	case slices.Contains(ps.Excluded, p.Name):
		return Reason{AtPool, name + " is left out"}
	}
	nearest := Reason{AtPool, name + " cannot launch; its Ready condition says why"}
	if ready := meta.FindStatusCondition(p.Status.Conditions, v1.ConditionReady); ready != nil && ready.Reason == v1.ReasonNoInstanceTypes {
		nearest.Text = name + " cannot launch: " + ready.Message
	}
	for _, t := range p.Templates {
		if !ps.MayLaunch(t) {
			continue
		}
		d := diagnosis{pod: pod, template: t, pool: name, usage: ps.Usage, surge: ps.Surge}
		if r := d.run(); r.Step > nearest.Step {
			nearest = *r
		}
	}
	return nearest
}
