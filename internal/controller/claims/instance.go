package claims

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// HasInstance reports whether the node has a claim, and that claim an instance.
func HasInstance(n *cluster.Node) bool { return n.Claim != nil && n.Claim.Status.Instance != nil }

// InstanceIDs returns the IDs of the nodes' instances. Each node must have one.
func InstanceIDs(nodes []*cluster.Node) (ids []string) {
	for _, n := range nodes {
		ids = append(ids, n.Claim.Status.Instance.ID)
	}
	return ids
}

// InstanceStatus returns an instance as its claim records it. types are those of the claim's revision, and
// labels pick among their offerings, as by tenancy. An instance whose type has left the catalogue is
// described with what EC2 says alone.
func InstanceStatus(in instances.Instance, types []*catalog.InstanceType, labels map[string]string) *v1.Instance {
	instanceType := catalog.TypeNamed(types, in.Type)
	// An open reservation of the account absorbs on-demand instances unasked.
	if in.CapacityType == v1.CapacityReserved && !offersReservation(instanceType, in.ReservationID) {
		in.CapacityType = v1.CapacityOnDemand
		in.ReservationID = ""
	}
	status := &v1.Instance{
		ID: in.ID, LaunchedAt: metav1.NewTime(in.LaunchedAt),
		Type: in.Type, Zone: in.Zone, CapacityType: in.CapacityType,
		ImageID: in.ImageID, SubnetID: in.SubnetID, ReservationID: in.ReservationID,
		Labels: map[string]string{
			corev1.LabelInstanceTypeStable: in.Type, corev1.LabelTopologyZone: in.Zone, v1.LabelCapacityType: in.CapacityType,
		},
	}
	if instanceType == nil {
		return status
	}
	maps.Copy(status.Labels, instanceType.Labels)
	status.Capacity = instanceType.Capacity.DeepCopy()
	status.Allocatable = instanceType.Allocatable.DeepCopy()
	for _, o := range instanceType.Offerings {
		if o.Zone == in.Zone && o.CapacityType == in.CapacityType && o.ReservationID == in.ReservationID && o.AgreesWith(labels) {
			maps.Copy(status.Labels, o.Labels)
			status.PricePerHour = strconv.FormatFloat(o.Price, 'f', -1, 32)
			break
		}
	}
	return status
}

func offersReservation(instanceType *catalog.InstanceType, id string) bool {
	return instanceType != nil && slices.ContainsFunc(instanceType.Offerings, func(o catalog.Offering) bool { return o.ReservationID == id })
}
