package catalog

import (
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// InstanceType is a shape as one revision of one pool would launch it.
// Values are shared between snapshots and never changed.
type InstanceType struct {
	Shape *Shape
	// Labels are the well-known labels that do not depend on the offering.
	Labels      map[string]string
	Capacity    corev1.ResourceList
	Allocatable corev1.ResourceList
	// ImageID is the revision's image for this type.
	ImageID string
	// KubeletVersion is the image's, such as "1.37"; empty where it is not known.
	KubeletVersion string
	Offerings      []Offering
}

// TypeNamed returns the type that has the name, or nil.
func TypeNamed(types []*InstanceType, name string) *InstanceType {
	for _, t := range types {
		if t.Shape.Name == name {
			return t
		}
	}
	return nil
}

// Label returns a well-known label of a node that is bought through one of the type's offerings.
func (t *InstanceType) Label(o *Offering, key string) (value string, present bool) {
	if value, present = t.Labels[key]; !present {
		value, present = o.Labels[key]
	}
	return value, present
}

// Offering is one way to buy an instance type.
type Offering struct {
	Zone         string
	CapacityType string
	// Labels are the well-known labels that depend on the offering: zone, zone
	// ID, region, capacity type, tenancy and reservation.
	Labels map[string]string
	// Price is in dollars an hour, after the cluster's price adjustments.
	Price float64
	// Unavailable is true while launches of this offering are backed off.
	Unavailable bool
	// Refusal says why it is unavailable and what would help, unless it is simply sold out.
	Refusal string
	// ReservationID and ReservationSlots, the free places in it, are set on reserved offerings.
	ReservationID    string
	ReservationSlots int
}

// AgreesWith reports whether the offering has no other value for any of the labels.
func (o Offering) AgreesWith(labels map[string]string) bool {
	for key, value := range labels {
		if offered, ok := o.Labels[key]; ok && offered != value {
			return false
		}
	}
	return true
}

// ReservationKind tells apart the reservations that EC2 launches into in different ways.
// Its values are EC2's market types.
type ReservationKind string

// The kinds other than the ordinary reservation, whose kind is empty.
const (
	ReservationBlock         ReservationKind = "capacity-block"
	ReservationInterruptible ReservationKind = "interruptible-capacity-reservation"
)

// ReservationKind returns the kind of the offering's reservation, if it has one.
func (o Offering) ReservationKind() ReservationKind {
	switch {
	case o.Labels[v1.LabelReservationType] == string(ReservationBlock):
		return ReservationBlock
	case o.Labels[v1.LabelReservationInterruptible] == "true":
		return ReservationInterruptible
	}
	return ""
}
