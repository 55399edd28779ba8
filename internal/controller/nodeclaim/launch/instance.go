package launch

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// Describe returns an instance as its claim records it. types are those of its
// revision, and chosen are labels that pick among offerings, such as the tenancy.
// An instance whose type has left the catalogue is described with what EC2 says alone.
func Describe(in instances.Instance, types []*catalog.InstanceType, chosen map[string]string) *v1.Instance {
	it := typeNamed(types, in.Type)
	// An open reservation of the account absorbs on-demand instances unasked.
	if in.CapacityType == v1.CapacityReserved &&
		(it == nil || !slices.ContainsFunc(it.Offerings, func(o catalog.Offering) bool { return o.ReservationID == in.ReservationID })) {
		in.CapacityType, in.ReservationID = v1.CapacityOnDemand, ""
	}
	out := &v1.Instance{
		ID: in.ID, LaunchedAt: metav1.NewTime(in.LaunchedAt),
		Type: in.Type, Zone: in.Zone, CapacityType: in.CapacityType,
		ImageID: in.ImageID, SubnetID: in.SubnetID, ReservationID: in.ReservationID,
		Labels: map[string]string{
			corev1.LabelInstanceTypeStable: in.Type, corev1.LabelTopologyZone: in.Zone, v1.LabelCapacityType: in.CapacityType,
		},
	}
	if it == nil {
		return out
	}
	maps.Copy(out.Labels, it.Labels)
	out.Capacity, out.Allocatable = it.Capacity.DeepCopy(), it.Allocatable.DeepCopy()
	for _, o := range it.Offerings {
		if o.Zone == in.Zone && o.CapacityType == in.CapacityType && o.ReservationID == in.ReservationID && agrees(chosen, o.Labels) {
			maps.Copy(out.Labels, o.Labels)
			out.PricePerHour = strconv.FormatFloat(o.Price, 'f', -1, 32)
			break
		}
	}
	return out
}

func typeNamed(types []*catalog.InstanceType, name string) *catalog.InstanceType {
	for _, it := range types {
		if it.Shape.Name == name {
			return it
		}
	}
	return nil
}
