// Package offering describes the new nodes that pools can launch, and what their limits leave.
// It knows nothing of the pods that need nodes.
//
// Each type narrows the one before it, and they are best read in this order:
//
//   - A [Pool] has a [Template] for each revision that it may launch from.
//   - A Template has instance types, and a [CapacityPool] for each way to buy them, such as spot in one zone.
//   - A [Target] is a template in one capacity pool. It fixes all of a node but its instance type.
//   - An [Option] is a target with an instance type, and so a price.
//
// A template has hundreds of types, so questions about them are answered for all at once, as a [TypeSet].
package offering

import (
	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Pool is a NodePool with what it can launch, and with the nodes that it has or is planned to have.
type Pool struct {
	*cluster.Pool
	// Templates are in the order of the pool's launch revisions.
	Templates    []*Template
	AvoidedZones []string
	Limits       Limits

	nodes       int
	nodesByZone map[string]int
	// certainByZone leaves out the planned nodes that EC2 may still put in another zone.
	certainByZone map[string]int
	// typesByName indexes the types of the first launch revision. It is built on first need.
	typesByName map[string]*catalog.InstanceType
}

// NewPool returns a pool that has no nodes yet.
func NewPool(declared *cluster.Pool, avoidedZones []string, overhead *Overhead) *Pool {
	p := &Pool{
		Pool: declared, AvoidedZones: avoidedZones, Limits: newLimits(declared.Spec.Limits),
		nodesByZone: map[string]int{}, certainByZone: map[string]int{},
	}
	for rank := range p.Launch {
		p.Templates = append(p.Templates, newTemplate(p, rank, overhead))
	}
	return p
}

// AddNodes counts nodes that are, or will probably be, in the zone. A negative n takes them away.
func (p *Pool) AddNodes(zone string, n int) {
	p.nodes += n
	p.nodesByZone[zone] += n
}

// MarkZoneCertain notes that n of the counted nodes are certain to be in the zone.
func (p *Pool) MarkZoneCertain(zone string, n int) { p.certainByZone[zone] += n }

// NodeCount returns how many nodes the pool will have.
func (p *Pool) NodeCount() int { return p.nodes }

// NodesIn returns how many of the pool's nodes are, or will probably be, in the zone.
func (p *Pool) NodesIn(zone string) int { return p.nodesByZone[zone] }

// BelowMinNodes reports whether the pool has fewer nodes than its minNodes.
func (p *Pool) BelowMinNodes() bool { return p.nodes < int(p.Spec.MinNodes) }

// ZonesInUse returns in how many zones the pool is certain to have a node.
func (p *Pool) ZonesInUse() int {
	n := 0
	for zone, nodes := range p.certainByZone {
		if nodes > 0 && zone != "" {
			n++
		}
	}
	return n
}

// NeedsZone reports whether a node in the zone would help to spread the pool's minNodes.
func (p *Pool) NeedsZone(zone string) bool {
	return p.certainByZone[zone] == 0 && p.ZonesInUse() < int(p.Spec.MinNodes)
}

// OfferingOf returns today's offering of a running instance, or nil if it is not listed.
func (p *Pool) OfferingOf(instance *v1.Instance) *catalog.Offering {
	if p.typesByName == nil && len(p.Launch) > 0 {
		p.typesByName = map[string]*catalog.InstanceType{}
		for _, t := range p.Launch[0].Types {
			p.typesByName[t.Shape.Name] = t
		}
	}
	if t := p.typesByName[instance.Type]; t != nil {
		for i, o := range t.Offerings {
			if o.Zone == instance.Zone && o.CapacityType == instance.CapacityType && o.Labels[v1.LabelTenancy] == instance.Labels[v1.LabelTenancy] {
				return &t.Offerings[i]
			}
		}
	}
	return nil
}
