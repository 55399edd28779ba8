package catalog

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// OptIn is a set of the kinds of capacity that Tenon buys only when a pool or a pod asks for them. They would often
// win on price or size, but each can break a workload or a budget that was not made for it.
type OptIn uint8

// The opt-in kinds.
const (
	Spot OptIn = 1 << iota
	ARM64
	Burstable
	// Tiny types have less than 2 GiB of memory.
	Tiny
	// GPUSlice types have a fraction of a GPU, which their nodes report as a whole one.
	GPUSlice
	// HighMemory types are EC2's u families, and any with more than 3 TiB of memory.
	HighMemory

	everyOptIn = HighMemory<<1 - 1
)

const (
	// minMemoryMiB is what the kubelet, the system and EKS's DaemonSets need to leave room for pods.
	minMemoryMiB = 2 << 10
	// maxMemoryMiB is the most that a type of the general families c, m and r has.
	maxMemoryMiB = 3 << 20
)

// optInKinds returns the kinds that an instance type belongs to.
func optInKinds(t *InstanceType) OptIn {
	var kinds OptIn
	shape := t.Shape
	category := t.Labels[v1.LabelInstanceCategory]
	if t.Labels[corev1.LabelArchStable] == "arm64" {
		kinds |= ARM64
	}
	// EC2 does not mark t1 as burstable, although it is.
	if shape.Burstable || category == "t" {
		kinds |= Burstable
	}
	if shape.MemoryMiB < minMemoryMiB {
		kinds |= Tiny
	}
	// EC2 has reported a count of zero for whole GPUs too, so the f in g6f is the surer sign.
	if shape.GPU.Count > 0 && strings.HasSuffix(shape.Family(), "f") {
		kinds |= GPUSlice
	}
	if category == "u" || shape.MemoryMiB > maxMemoryMiB {
		kinds |= HighMemory
	}
	return kinds
}

// String describes capacity of all the kinds at once, as in "spot, arm64".
func (o OptIn) String() string {
	var names []string
	for i, name := range []string{"spot", "arm64", "burstable", "under 2 GiB", "a slice of a GPU", "a high-memory giant"} {
		if o&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// Advice returns the labels and values to name in order to ask for a type of these kinds.
func (o OptIn) Advice(t *InstanceType) string {
	var labels []string
	if o&Spot != 0 {
		labels = append(labels, v1.LabelCapacityType+"="+v1.CapacitySpot)
	}
	switch o &^ Spot {
	case 0:
	case ARM64:
		labels = append(labels, corev1.LabelArchStable+"=arm64")
	default:
		labels = append(labels, fmt.Sprintf("%s=%s", v1.LabelInstanceFamily, t.Shape.Family()))
	}
	return strings.Join(labels, " and ")
}

// Compare orders sets by their size, so that the one that needs the fewest opt-ins comes first.
func (o OptIn) Compare(other OptIn) int {
	return cmp.Or(cmp.Compare(bits.OnesCount8(uint8(o)), bits.OnesCount8(uint8(other))), cmp.Compare(o, other))
}

// OptedIn holds the opt-ins that a pool or a pod has made. The zero value has none.
type OptedIn struct {
	Kinds OptIn
	// Devices is true if GPUs or accelerators are wanted. A type that is bought for those may have any amount of memory.
	Devices bool
	// named holds the instance families and types that are listed by name. That opts in to them, whatever their kinds.
	named sets.Set[string]
}

// OptedInByPool returns what a revision of a pool asks for.
func OptedInByPool(rev *v1.NodePoolRevisionSpec) OptedIn {
	asked := OptedInBy(requirement.ForTemplate(&rev.Template))
	// Whoever selects only arm64 images has named the architecture. No alias does that.
	images := rev.Resolved.AMIs
	if len(images) > 0 && !slices.ContainsFunc(images, func(a v1.AMI) bool { return a.Architecture != "arm64" }) {
		asked.Kinds |= ARM64
	}
	return asked
}

// OptedInByPod returns what a pod's node selector and node affinity ask for.
func OptedInByPod(requirements requirement.Set) OptedIn {
	// A pod that lists both architectures, as CoreDNS does, only says that it runs on either. An arm64 node
	// bought for it would also be given the pods that run on amd64 alone.
	allowsAMD64 := func(r v1.Requirement) bool {
		return r.Key == corev1.LabelArchStable && slices.Contains(r.Values, "amd64")
	}
	return OptedInBy(slices.DeleteFunc(requirement.New(requirements...), allowsAMD64))
}

// OptedInBy returns what the requirements name. Only the operator In names anything.
func OptedInBy(requirements requirement.Set) OptedIn {
	var asked OptedIn
	var named []string
	for _, r := range requirements {
		if r.Operator != v1.OpIn {
			continue
		}
		switch {
		case r.Key == v1.LabelCapacityType && slices.Contains(r.Values, v1.CapacitySpot):
			asked.Kinds |= Spot
		case r.Key == corev1.LabelArchStable && slices.Contains(r.Values, "arm64"):
			asked.Kinds |= ARM64
		case r.Key == v1.LabelInstanceFamily, r.Key == corev1.LabelInstanceTypeStable:
			named = append(named, r.Values...)
		case r.Key == v1.LabelInstanceGPUName:
			asked.Devices = true
		}
	}
	if len(named) > 0 {
		asked.named = sets.New(named...)
	}
	return asked
}

// Empty reports whether nothing has been asked for.
func (a *OptedIn) Empty() bool { return a.Kinds == 0 && !a.Devices && len(a.named) == 0 }

// Missing returns the opt-ins that are still missing to buy the type as the capacity type.
func (a *OptedIn) Missing(t *InstanceType, capacityType string) OptIn {
	var kinds OptIn
	if !a.named.Has(t.Shape.Family()) && !a.named.Has(t.Shape.Name) {
		kinds = optInKinds(t)
	}
	if a.Devices && t.Shape.GPU.Count+t.Shape.Accelerator.Count > 0 {
		kinds &^= HighMemory
	}
	if capacityType == v1.CapacitySpot {
		kinds |= Spot
	}
	return kinds &^ a.Kinds
}

// MissingOptIns returns the smallest set of opt-ins that a pool lacks before it can launch any node, and an example of a
// type that they would allow. The set is empty if the pool can launch already, or if no opt-in would help.
func MissingOptIns(rev *v1.NodePoolRevisionSpec, types []*InstanceType) (OptIn, *InstanceType) {
	asked := OptedInByPool(rev)
	requirements := requirement.ForTemplate(&rev.Template)
	asked.Devices = true
	// canLaunch reports whether the requirements, minValues included, can be met with these further opt-ins.
	canLaunch := func(more OptIn) (example *InstanceType, ok bool) {
		values := newMinValuesCounter(requirements)
		for t, offering := range Allowed(requirements, types) {
			unasked := asked.Missing(t, offering.CapacityType)
			if unasked&^more != 0 {
				continue
			}
			if example == nil || unasked == more {
				example = t
			}
			values.add(t, offering)
			if values.satisfied() {
				return example, true
			}
		}
		return nil, false
	}
	if _, ok := canLaunch(0); ok {
		return 0, nil
	}
	if _, ok := canLaunch(everyOptIn); !ok {
		return 0, nil
	}
	var choices []OptIn
	for more := OptIn(1); more <= everyOptIn; more++ {
		choices = append(choices, more)
	}
	slices.SortFunc(choices, OptIn.Compare)
	for _, more := range choices {
		if example, ok := canLaunch(more); ok {
			return more, example
		}
	}
	return 0, nil
}
