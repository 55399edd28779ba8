package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// OwnLabels returns the labels that Tenon has put on every node of a pool once it is initialized.
func OwnLabels(pool string) map[string]string {
	return map[string]string{v1.LabelNodePool: pool, v1.LabelKarpenterNodePool: pool, v1.LabelRegistered: "true", v1.LabelInitialized: "true"}
}

// PlannedLabels returns the labels that the node's launch is known to give it. Later sources override earlier ones.
func (n *Node) PlannedLabels() map[string]string {
	labels := OwnLabels(n.Pool())
	if n.Revision != nil {
		maps.Copy(labels, n.Revision.Spec.Template.Metadata.LabelSet())
	}
	maps.Copy(labels, n.Claim.Spec.Labels)
	if instance := n.Claim.Status.Instance; instance != nil {
		maps.Copy(labels, instance.Labels)
	}
	return labels
}

// predictUnreported fills in the labels and resources that a starting node has yet to report. The Node's own labels override all.
func (n *Node) predictUnreported(types []*catalog.InstanceType) {
	labels := n.PlannedLabels()
	if instance := n.Claim.Status.Instance; instance != nil {
		n.allocatable = fillFromEstimate(n.allocatable, instance.Allocatable)
	} else {
		n.predictBeforeLaunch(types, labels)
	}
	maps.Copy(labels, n.labels)
	n.labels = labels
}

// fillFromEstimate returns the reported resources, with the estimate for each one that is missing or zero.
func fillFromEstimate(reported Resources, estimate corev1.ResourceList) Resources {
	for name, q := range estimate {
		if reported.Get(name) == 0 {
			reported = reported.With(name, Units(name, q))
		}
	}
	return reported
}

// predictBeforeLaunch assumes the worst of the instance types that EC2 may pick for the claim: the least allocatable,
// and the most capacity to count against limits. The price is that of the cheapest offering.
func (n *Node) predictBeforeLaunch(types []*catalog.InstanceType, labels map[string]string) {
	spec := &n.Claim.Spec
	var typeLabels, offeringLabels []map[string]string
	for _, t := range types {
		if !slices.Contains(spec.InstanceTypes, t.Shape.Name) {
			continue
		}
		if allocatable := NewResources(t.Allocatable); len(typeLabels) == 0 {
			n.allocatable = allocatable
		} else {
			n.allocatable = n.allocatable.Min(allocatable)
		}
		n.capacity = n.capacity.Max(NewResources(t.Capacity))
		typeLabels = append(typeLabels, t.Labels)
		for _, o := range t.Offerings {
			if !slices.Contains(spec.Zones, o.Zone) || !slices.Contains(spec.CapacityTypes, o.CapacityType) {
				continue
			}
			if !slices.ContainsFunc(offeringLabels, func(seen map[string]string) bool { return maps.Equal(seen, o.Labels) }) {
				offeringLabels = append(offeringLabels, o.Labels)
			}
			if n.price == 0 || o.Price < n.price {
				n.price = o.Price
			}
		}
	}
	n.UndecidedLabels = map[string][]PossibleValue{}
	n.predictLabels(labels, typeLabels)
	n.predictLabels(labels, offeringLabels)
}

// predictLabels takes the label sets that the node may end up with. It adds to labels those that all sets agree on,
// and records the rest as undecided.
func (n *Node) predictLabels(labels map[string]string, options []map[string]string) {
	for _, option := range options {
		for key := range option {
			if _, decided := labels[key]; decided || n.UndecidedLabels[key] != nil {
				continue
			}
			var values []PossibleValue
			for _, other := range options {
				value, present := other[key]
				if p := (PossibleValue{value, present}); !slices.Contains(values, p) {
					values = append(values, p)
				}
			}
			if len(values) == 1 {
				labels[key] = values[0].Value
			} else {
				n.UndecidedLabels[key] = values
			}
		}
	}
}
