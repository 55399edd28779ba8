package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// spareGoal asks that a pool keep its headroom, and at least so many nodes in so many zones.
type spareGoal struct {
	pool         *offering.Pool
	nodes, zones int
}

// keepSpareCapacity meets the goals, and notes where it cannot. It places placeholder pods, which hold room for pods that do not exist yet.
func (c *cycle) keepSpareCapacity(goals []spareGoal) {
	c.shortfalls = nil
	for _, goal := range goals {
		c.ensureMinNodes(goal)
		c.ensureHeadroom(goal.pool)
	}
}

func (c *cycle) ensureMinNodes(goal spareGoal) {
	p := goal.pool
	for p.NodeCount() < goal.nodes {
		b := c.classifier.placeholderPods(p, 1, cluster.Resources{})
		var o *offering.Option
		if !c.request.NoLaunch {
			o = c.cheapestInEmptiestZone(b, func(string) bool { return true })
		}
		if o == nil {
			c.addShortfall(p, fmt.Sprintf("has %d of its minNodes of %d", p.NodeCount(), p.Spec.MinNodes), b)
			return
		}
		c.addEmptyNode(o, b)
	}
	for p.ZonesInUse() < goal.zones {
		b := c.classifier.placeholderPods(p, 1, cluster.Resources{})
		o := c.cheapestInEmptiestZone(b, p.NeedsZone)
		if o == nil {
			return // Spreading is an aim, and no reason to keep a node that nothing could replace.
		}
		if c.request.NoLaunch {
			c.shortfalls = append(c.shortfalls, Shortfall{p.Name, fmt.Sprintf("pool %s spreads its minNodes over %d zones", p.Name, goal.zones)})
			return
		}
		c.addEmptyNode(o, b)
	}
}

func (c *cycle) addEmptyNode(o *offering.Option, b *podBatch) {
	n := c.state.addNode(o)
	n.whileEmpty = b.relaxation.constraints
}

// cheapestInEmptiestZone returns a node for a placeholder pod, from the first tier that has one in a wanted zone, or nil.
func (c *cycle) cheapestInEmptiestZone(b *podBatch, wanted func(zone string) bool) *offering.Option {
	nodesInZone := func(o offering.Option) int { return o.Target.Template.Pool.NodesIn(o.Target.Zone()) }
	for _, tier := range c.optionSets.tiers {
		set := c.optionSets.of(b, tier)
		if set == nil {
			continue
		}
		var options []offering.Option
		for _, choices := range set.choices {
			target := choices.Target
			if !c.budget.allowsTarget(target) || !wanted(target.Zone()) {
				continue
			}
			if o, ok := target.Cheapest(c.budget.typesHolding(target, choices.Types, &b.requests)); ok {
				options = append(options, o)
			}
		}
		if len(options) > 0 {
			return new(slices.MinFunc(options, func(x, y offering.Option) int {
				return cmp.Or(cmp.Compare(nodesInZone(x), nodesInZone(y)), cmp.Compare(x.Price, y.Price))
			}))
		}
	}
	return nil
}

// ensureHeadroom finds room for the pool's headroom, on any of its nodes that stay or on new ones.
func (c *cycle) ensureHeadroom(p *offering.Pool) {
	headroom := p.Spec.Headroom
	if headroom == nil {
		return
	}
	var nodes []*nodeInfo
	for _, n := range c.state.nodes {
		if n.pool == p && !n.removed {
			nodes = append(nodes, n)
		}
	}
	batches := []*podBatch{c.classifier.placeholderPods(p, int(headroom.Slots), cluster.NewResources(headroom.Requests))}
	if headroom.Percent > 0 {
		if demand := demandOn(nodes); demand.Pods > 0 {
			count := (demand.Pods*int64(headroom.Percent) + 99) / 100 // Rounded up.
			average := cluster.Resources{CPU: demand.CPU / demand.Pods, Memory: demand.Memory / demand.Pods}
			batches = append(batches, c.classifier.placeholderPods(p, int(count), average))
		}
	}
	batches = largestFirst(batches)
	c.place(batches, nodes)
	for _, b := range batches {
		if b.left() > 0 {
			c.addShortfall(p, fmt.Sprintf("has room for %d of the %d pods of its headroom", b.placed, b.count), b)
			return
		}
	}
}

// demandOn returns what the movable pods on the nodes request, those planned included.
func demandOn(nodes []*nodeInfo) cluster.Resources {
	var demand cluster.Resources
	for _, n := range nodes {
		if n.existing != nil {
			demand.Add(n.existing.movableRequests(), 1)
		}
		demand.Add(&n.load, 1)
	}
	return demand
}

func (c *cycle) addShortfall(p *offering.Pool, what string, b *podBatch) {
	reason := "pool " + p.Name + " " + what
	if !c.request.NoLaunch {
		reason += ": " + c.explainer.explainPool(p, b)
	}
	c.shortfalls = append(c.shortfalls, Shortfall{p.Name, reason})
}

// placeholderPods returns a batch that holds room in the pool.
func (c *classifier) placeholderPods(p *offering.Pool, count int, requests cluster.Resources) *podBatch {
	requests.Pods = 1
	extended := resourceNames(requests.Extended)
	key := fmt.Sprint(p.Name, extended)
	if c.placeholderClasses[key] == nil {
		c.placeholderClasses[key] = &podClass{required: c.placeholderSpec(p), extended: extended, levels: []preferences{0}}
	}
	b := &podBatch{class: c.placeholderClasses[key], requests: requests, count: count, placeholder: true}
	b.requirePreferences(0)
	return b
}

// placeholderSpec selects the pool and tolerates its taints. A placeholder is never relaxed, so
// it avoids what has failed to start only as far as that leaves it a node.
func (c *classifier) placeholderSpec(p *offering.Pool) filter.Spec {
	spec := corev1.PodSpec{NodeSelector: map[string]string{v1.LabelNodePool: p.Name}}
	for _, t := range p.Templates {
		for _, taint := range slices.Concat(t.Taints, undeclaredTaints(p)) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists})
		}
	}
	pod := cluster.NewPod(&corev1.Pod{Spec: spec})
	var avoided []filter.Selector
	for _, s := range c.history.awayFromFailedStarts(pod) {
		if more := append(slices.Clip(avoided), s); c.inputs.anyPoolPasses(pod, more) {
			avoided = more
		}
	}
	return filterSpecOf(pod, avoided, nil)
}
