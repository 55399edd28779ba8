package scheduler

import (
	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Plan says where pods go.
type Plan struct {
	// Nodes are to be launched.
	Nodes []NewNode
	// Placed pods fit on nodes that exist or are starting.
	Placed []Placement
	// Pending pods fit nowhere.
	Pending []Pending
	// Shortfalls are the minNodes and headroom that cannot be kept.
	Shortfalls []Shortfall
	// OverLimit is true if launching Nodes before the removed nodes are gone would exceed a limit.
	// Only a Request with Surge gives such a plan.
	OverLimit bool

	outcome *outcome
}

// NewNode is a node to launch. Type, Zone, CapacityType and Price describe the cheapest
// choice in the zone that Spec prefers.
type NewNode struct {
	Spec         v1.NodeClaimSpec
	Type         *catalog.InstanceType
	Zone         string
	CapacityType string
	// Price is in dollars an hour.
	Price float64
	Pods  []*cluster.Pod
}

// Placement is a pod on a node of the snapshot.
type Placement struct {
	Pod  *cluster.Pod
	Node *cluster.Node
}

// Pending is a pod that fits nowhere.
type Pending struct {
	Pod *cluster.Pod
	// Reason names the constraint that failed, with counts, and what would fix it.
	Reason string
	// Causes is Reason with one sentence for each cause. It is nil if Reason is the only one.
	Causes []string
	// Temporary is true if a pool could serve the pod but for a limit, a shortage, an avoided zone or failing launches.
	Temporary bool
}

// Shortfall is capacity that a pool should keep ahead of demand and cannot.
type Shortfall struct {
	Pool   string
	Reason string
}

// Complete reports whether every pod has a place, and minNodes and headroom are kept.
func (p *Plan) Complete() bool { return len(p.Pending) == 0 && len(p.Shortfalls) == 0 }

// WhyIncomplete returns the first reason why the plan is not complete, or "".
func (p *Plan) WhyIncomplete() string {
	switch {
	case len(p.Pending) > 0:
		return "pod " + p.Pending[0].Pod.Key() + ": " + p.Pending[0].Reason
	case len(p.Shortfalls) > 0:
		return p.Shortfalls[0].Reason
	}
	return ""
}

// Price returns what the new nodes cost together, in dollars an hour.
func (p *Plan) Price() float64 {
	var sum float64
	for i := range p.Nodes {
		sum += p.Nodes[i].Price
	}
	return sum
}

// Request asks where the pods of some nodes would go without them. Pods move only to nodes that
// are Ready and staying, or to new ones.
type Request struct {
	// Remove are nodes of the snapshot. One that is already leaving, or that an applied plan removes, is
	// accounted for and adds nothing to the plan.
	Remove []*cluster.Node
	// Avoid, where set, names further nodes that must not take pods.
	Avoid func(*cluster.Node) bool
	// NoLaunch allows no new node. It is the cheapest question to ask.
	NoLaunch bool
	// MaxNodes, where positive, is the most new nodes allowed.
	MaxNodes int
	// MaxPrice, where positive, is the most that the new nodes may cost together, in dollars an hour,
	// whichever of their choices EC2 takes.
	MaxPrice float64
	// Revisions names, by pool, the one of its launch revisions that new nodes must come from.
	Revisions map[string]string
	// ExcludePools get no new nodes.
	ExcludePools []string
	// Surge judges limits as they will stand once the removed nodes, and all that are leaving, are gone.
	Surge bool
}
