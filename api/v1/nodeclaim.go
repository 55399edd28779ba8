package v1

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeClaim stands for one instance, from before its launch until it is gone. The controller
// writes it. Deleting it drains the node and terminates the instance.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=tclaim,categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.status.instance.id`
// +kubebuilder:printcolumn:name="Pool",type=string,JSONPath=`.spec.nodePool`
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.status.instance.type`
// +kubebuilder:printcolumn:name="Capacity",type=string,JSONPath=`.status.instance.capacityType`
// +kubebuilder:printcolumn:name="Zone",type=string,JSONPath=`.status.instance.zone`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.status.nodeName`
// +kubebuilder:printcolumn:name="Initialized",type=string,JSONPath=`.status.conditions[?(@.type=="Initialized")].status`
// +kubebuilder:printcolumn:name="Leaving",type=string,JSONPath=`.status.departure.reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Instance",type=string,JSONPath=`.status.instance.id`,priority=1
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.spec.revision`,priority=1
type NodeClaim struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a claim cannot be changed; delete it to get another"
	Spec NodeClaimSpec `json:"spec"`
	// +optional
	Status NodeClaimStatus `json:"status,omitzero"`
}

// NodeClaimSpec says what to launch. Any of its instance types, in any of its zones and
// capacity types, holds its pods.
type NodeClaimSpec struct {
	// The pool's name.
	NodePool string `json:"nodePool"`
	// The NodePoolRevision that the instance is launched from.
	Revision string `json:"revision"`
	// The instance types to choose from, cheapest first.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	InstanceTypes []string `json:"instanceTypes"`
	// The zones to choose from. The first is preferred, to balance the pool.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	Zones []string `json:"zones"`
	// The capacity types to choose from. Reserved is tried first, then spot, then on-demand.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=3
	CapacityTypes []string `json:"capacityTypes"`
	// The values chosen for labels that the pool leaves open, other than type, zone and capacity type.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// What the planned pods and DaemonSets request together.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// The pods that the node is launched for, as namespace/name.
	// +optional
	Pods []string `json:"pods,omitempty"`
	// The claims whose nodes this one takes over from.
	// +optional
	Replaces []string `json:"replaces,omitempty"`
}

// NodeClaimStatus is what has become of a claim.
type NodeClaimStatus struct {
	// The instance, once it is launched.
	// +optional
	Instance *Instance `json:"instance,omitempty"`
	// The Node, once it has registered.
	// +optional
	NodeName string `json:"nodeName,omitempty"`
	// The revision last applied in place. Empty means the one it was launched from.
	// +optional
	AppliedRevision string `json:"appliedRevision,omitempty"`
	// In-place updates that are partial or unfinished.
	// +optional
	InPlace InPlaceStatus `json:"inPlace,omitzero"`
	// How the node differs from its pool's declaration.
	// +optional
	Drift []Difference `json:"drift,omitempty"`
	// What blocks the node's removal.
	// +optional
	Blocker *Blocker `json:"blocker,omitempty"`
	// Why the node is being removed, and how far that has got.
	// +optional
	Departure *Departure `json:"departure,omitempty"`
	// The last departure that was called off.
	// +optional
	Abandoned *Abandonment `json:"abandoned,omitempty"`
	// When a pod other than a DaemonSet's last left the node.
	// +optional
	LastPodLeftAt *metav1.Time `json:"lastPodLeftAt,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Instance is a claim's EC2 instance.
type Instance struct {
	ID           string      `json:"id"`
	LaunchedAt   metav1.Time `json:"launchedAt"`
	Type         string      `json:"type"`
	Zone         string      `json:"zone"`
	CapacityType string      `json:"capacityType"`
	ImageID      string      `json:"imageID"`
	SubnetID     string      `json:"subnetID"`
	// The capacity reservation that it runs in.
	// +optional
	ReservationID string `json:"reservationID,omitempty"`
	// Its price when launched, in dollars an hour.
	// +optional
	PricePerHour string `json:"pricePerHour,omitempty"`
	// The well-known labels of its type and offering.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// The estimate of its node's capacity, which stands in until the node reports its own.
	// +optional
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	// The estimate of its node's allocatable resources.
	// +optional
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
}

// Price returns PricePerHour as a number, or 0 where it is unknown.
func (i *Instance) Price() float64 {
	price, _ := strconv.ParseFloat(i.PricePerHour, 64)
	return price
}

// Reached reports whether the condition, such as ConditionInitialized, is true.
func (c *NodeClaim) Reached(condition string) bool {
	return meta.IsStatusConditionTrue(c.Status.Conditions, condition)
}

// CurrentRevision returns the revision last applied in place, or else the one it was launched from.
func (c *NodeClaim) CurrentRevision() string {
	if c.Status.AppliedRevision != "" {
		return c.Status.AppliedRevision
	}
	return c.Spec.Revision
}

// Leaving reports whether the claim is deleted or its node is being disrupted.
func (c *NodeClaim) Leaving() bool {
	return c.DeletionTimestamp != nil || c.Status.Departure != nil
}

// NodeClaimList is a list of NodeClaim objects.
// +kubebuilder:object:root=true
type NodeClaimList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NodeClaim `json:"items"`
}
