// Package topology checks the constraints that count other pods: topology spread, pod affinity and pod anti-affinity.
//
// A topology key, such as the zone, divides nodes into domains. A [Counter] counts the pods of one
// selector in each domain, and a [Constraint] judges a node by the count in its domain. A [Profile] holds
// the constraints of some like pods, and the counters that they add to. The [Tracker] makes all of these,
// so that equal terms share a counter. Start reading at [Profile.Admits].
package topology

import (
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// Node is a node as topology sees it. Exactly one of Existing and Option is set.
type Node struct {
	// ID is unique among the nodes, and is the node's domain under the hostname key.
	ID       int32
	Existing *cluster.Node
	Option   *offering.Option
	Info     NodeInfo

	// domains caches its domain under each key.
	domains []domain
}

// NodeInfo answers what only the scheduler knows about a node.
type NodeInfo interface {
	Label(key string) (value string, present bool)
	// MayPass reports whether the node passes the filters for some choice that is left to EC2.
	MayPass(*filter.Constraints) bool
	PlannedPods() []*cluster.Pod
	// AwaitedDaemons returns the pods that will come with the node and are not there yet.
	AwaitedDaemons() []*cluster.Pod
}

// ForgetLabels must be called when a new node gets another option.
func (n *Node) ForgetLabels() { n.domains = n.domains[:0] }

// domain numbers the values of one topology key.
type domain int32

const (
	// noDomain is that of a node which lacks the label.
	noDomain domain = -1
	// notCached marks an empty entry of Node.domains.
	notCached domain = -2
)

// key is a label that divides nodes into domains.
type key struct {
	name string
	// index is its place in Node.domains.
	index int
	// perNode is true of the hostname, under which each node is a domain of its own.
	perNode bool
	domains map[string]domain
}

func (k *key) domainNamed(value string, present bool) domain {
	if !present {
		return noDomain
	}
	d, ok := k.domains[value]
	if !ok {
		d = domain(len(k.domains))
		k.domains[value] = d
	}
	return d
}

func (k *key) domainOf(n *Node) domain {
	if k.perNode {
		return domain(n.ID)
	}
	for len(n.domains) <= k.index {
		n.domains = append(n.domains, notCached)
	}
	if n.domains[k.index] == notCached {
		n.domains[k.index] = k.domainNamed(n.Info.Label(k.name))
	}
	return n.domains[k.index]
}

// inlineDomains is enough for the zones of any region, so that only hostnames pay for a map.
const inlineDomains = 8

// counts holds a number for each domain.
type counts struct {
	inline   [inlineDomains]int32
	overflow map[domain]int32
	// total adds up all of them, and occupied counts those that are not zero.
	total, occupied int32
}

func (c *counts) at(d domain) int32 {
	if d < inlineDomains {
		return c.inline[d]
	}
	return c.overflow[d]
}

func (c *counts) add(d domain, n int32) {
	before := c.at(d)
	c.total += n
	switch {
	case before == 0:
		c.occupied++
	case before+n == 0:
		c.occupied--
	}
	switch {
	case d < inlineDomains:
		c.inline[d] += n
	case before+n == 0:
		delete(c.overflow, d)
	case c.overflow == nil:
		c.overflow = map[domain]int32{d: n}
	default:
		c.overflow[d] = before + n
	}
}

// all yields the domains whose count is not zero, in no fixed order.
func (c *counts) all(yield func(domain, int32) bool) {
	for d, n := range c.inline {
		if n != 0 && !yield(domain(d), n) {
			return
		}
	}
	for d, n := range c.overflow {
		if !yield(d, n) {
			return
		}
	}
}
