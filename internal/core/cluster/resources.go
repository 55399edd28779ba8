package cluster

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Resources is a ResourceList as integers: thousandths for CPU, whole units for the rest.
// Its methods never change Extended in place, so copies may share it.
type Resources struct {
	CPU, Memory, Pods, Storage int64
	// Extended holds every other resource, huge pages included, sorted by name.
	Extended []Amount
}

// Amount is how much there is of one resource.
type Amount struct {
	Name  corev1.ResourceName
	Value int64
}

// MaxQuantity is more than any node has of anything. Larger quantities are cut to it, so that sums do not overflow.
const MaxQuantity = 1 << 50

// NewResources converts a ResourceList.
func NewResources(list corev1.ResourceList) Resources {
	var r Resources
	for name, q := range list {
		r = r.With(name, Units(name, q))
	}
	return r
}

// Units returns a quantity in the units that Resources uses for the resource, rounded up.
func Units(name corev1.ResourceName, q resource.Quantity) int64 {
	switch approx := q.AsApproximateFloat64(); {
	case approx <= 0:
		return 0
	case approx >= MaxQuantity:
		return MaxQuantity
	case name == corev1.ResourceCPU:
		return min(q.MilliValue(), MaxQuantity)
	}
	return q.Value()
}

// Quantity is the reverse of Units.
func Quantity(name corev1.ResourceName, units int64) *resource.Quantity {
	switch {
	case name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(units, resource.DecimalSI)
	case name == corev1.ResourceMemory, name == corev1.ResourceEphemeralStorage, strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix):
		return resource.NewQuantity(units, resource.BinarySI)
	}
	return resource.NewQuantity(units, resource.DecimalSI)
}

// Amounts returns the resources that are not zero.
func (r Resources) Amounts() []Amount {
	all := append([]Amount{
		{corev1.ResourceCPU, r.CPU}, {corev1.ResourceMemory, r.Memory},
		{corev1.ResourcePods, r.Pods}, {corev1.ResourceEphemeralStorage, r.Storage},
	}, r.Extended...)
	return slices.DeleteFunc(all, func(a Amount) bool { return a.Value == 0 })
}

// List converts r to a ResourceList, leaving out what is zero.
func (r Resources) List() corev1.ResourceList {
	list := corev1.ResourceList{}
	for _, a := range r.Amounts() {
		list[a.Name] = *Quantity(a.Name, a.Value)
	}
	return list
}

// Get returns the amount of one resource.
func (r Resources) Get(name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return r.CPU
	case corev1.ResourceMemory:
		return r.Memory
	case corev1.ResourcePods:
		return r.Pods
	case corev1.ResourceEphemeralStorage:
		return r.Storage
	}
	for _, a := range r.Extended {
		if a.Name == name {
			return a.Value
		}
	}
	return 0
}

// With returns r with one resource set.
func (r Resources) With(name corev1.ResourceName, value int64) Resources {
	switch name {
	case corev1.ResourceCPU:
		r.CPU = value
	case corev1.ResourceMemory:
		r.Memory = value
	case corev1.ResourcePods:
		r.Pods = value
	case corev1.ResourceEphemeralStorage:
		r.Storage = value
	default:
		i, found := slices.BinarySearchFunc(r.Extended, name, func(a Amount, name corev1.ResourceName) int {
			return strings.Compare(string(a.Name), string(name))
		})
		if found {
			r.Extended = slices.Clone(r.Extended)
			r.Extended[i].Value = value
		} else if value != 0 {
			r.Extended = slices.Insert(slices.Clip(r.Extended), i, Amount{name, value})
		}
	}
	return r
}

// Add adds o multiplied by times. A negative multiplier subtracts.
func (r *Resources) Add(o *Resources, times int64) {
	r.CPU += o.CPU * times
	r.Memory += o.Memory * times
	r.Pods += o.Pods * times
	r.Storage += o.Storage * times
	for _, a := range o.Extended {
		*r = r.With(a.Name, r.Get(a.Name)+a.Value*times)
	}
}

// Max returns the larger amount of each resource.
func (r Resources) Max(o Resources) Resources {
	r.CPU = max(r.CPU, o.CPU)
	r.Memory = max(r.Memory, o.Memory)
	r.Pods = max(r.Pods, o.Pods)
	r.Storage = max(r.Storage, o.Storage)
	for _, a := range o.Extended {
		if a.Value > r.Get(a.Name) {
			r = r.With(a.Name, a.Value)
		}
	}
	return r
}

// Min returns the smaller amount of each resource.
func (r Resources) Min(o Resources) Resources {
	r.CPU = min(r.CPU, o.CPU)
	r.Memory = min(r.Memory, o.Memory)
	r.Pods = min(r.Pods, o.Pods)
	r.Storage = min(r.Storage, o.Storage)
	for _, a := range r.Extended {
		if value := o.Get(a.Name); value < a.Value {
			r = r.With(a.Name, value)
		}
	}
	return r
}

// Fits reports whether r has room for the request. As in kube-scheduler, a resource that
// is not requested may be overdrawn.
func (r *Resources) Fits(request *Resources) bool {
	if request.CPU > max(r.CPU, 0) || request.Memory > max(r.Memory, 0) || request.Pods > max(r.Pods, 0) || request.Storage > max(r.Storage, 0) {
		return false
	}
	for _, a := range request.Extended {
		if a.Value > max(r.Get(a.Name), 0) {
			return false
		}
	}
	return true
}

// FitCount returns how often the request fits in r.
func (r *Resources) FitCount(request *Resources) int {
	n := int64(math.MaxInt32)
	limit := func(have, want int64) {
		if want > 0 {
			n = min(n, max(have, 0)/want)
		}
	}
	limit(r.CPU, request.CPU)
	limit(r.Memory, request.Memory)
	limit(r.Pods, request.Pods)
	limit(r.Storage, request.Storage)
	for _, a := range request.Extended {
		limit(r.Get(a.Name), a.Value)
	}
	return int(n)
}

// CountAgainst returns how much a node of capacity r counts against a pool's limit on the resource.
func (r Resources) CountAgainst(limit corev1.ResourceName) int64 {
	if limit == v1.ResourceNodes {
		return 1
	}
	return r.Get(limit)
}
