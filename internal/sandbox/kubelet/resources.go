package kubelet

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/userdata"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30

	// filesystemOverhead is what a real 20 GiB volume lost to its partition table and filesystem.
	filesystemOverhead = 12308 * kib
	// kubeletMaxPods is the kubelet's own default, which only Windows images leave in place.
	kubeletMaxPods = 110
)

// resources works out a node's capacity and allocatable as its image and
// kubelet would. It must not use the product's estimate, which it is there to test.
func resources(instance *awssim.Instance, boot *userdata.Boot) (capacity, allocatable corev1.ResourceList, err error) {
	hidden, err := resource.ParseQuantity(cmp.Or(instance.Tags[TagHiddenMemory], "0"))
	if err != nil {
		return nil, nil, fmt.Errorf("tag %s: %w", TagHiddenMemory, err)
	}
	capacity = corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(instance.Shape.VCPUs, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(max(0, visibleMemory(instance)-hidden.Value()), resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(podStorage(instance, boot), resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(maxPods(instance, boot), resource.DecimalSI),
	}
	kubeReserved := defaultReserved(instance, boot)
	maps.Copy(kubeReserved, boot.KubeReserved)
	eviction := map[string]string{
		"memory":            cmp.Or(boot.EvictionHard["memory.available"], "100Mi"),
		"ephemeral-storage": cmp.Or(boot.EvictionHard["nodefs.available"], "10%"),
	}
	allocatable = maps.Clone(capacity)
	for name, total := range capacity {
		left := total.DeepCopy()
		for _, withheld := range []map[string]string{kubeReserved, boot.SystemReserved, eviction} {
			amount, err := parseAmount(cmp.Or(withheld[string(name)], "0"), total)
			if err != nil {
				return nil, nil, fmt.Errorf("the kubelet's reservation of %s: %w", name, err)
			}
			left.Sub(amount)
		}
		if left.Sign() < 0 {
			return nil, nil, fmt.Errorf("the kubelet refuses to reserve more %s than the %s there is", name, total.String())
		}
		allocatable[name] = left
	}
	return capacity, allocatable, nil
}

// parseAmount reads a quantity, or a percentage of total at the kubelet's precision.
func parseAmount(text string, total resource.Quantity) (resource.Quantity, error) {
	number, isPercentage := strings.CutSuffix(text, "%")
	if !isPercentage {
		return resource.ParseQuantity(text)
	}
	percent, err := strconv.ParseFloat(number, 32)
	if percent == 100 { // The kubelet's way to turn a threshold off.
		percent = 0
	}
	return *resource.NewQuantity(int64(float64(total.Value())*float64(float32(percent)/100)), resource.BinarySI), err
}

// visibleMemory is what the kernel sees: 3% to 6.5% less than EC2 advertises,
// with small machines losing most, and differing a little by type and family.
func visibleMemory(instance *awssim.Instance) int64 {
	advertised := instance.Shape.MemoryMiB * mib
	lost := 0.031
	switch {
	case advertised <= 4*gib:
		lost = 0.059
	case advertised <= 32*gib:
		lost = 0.050
	case advertised <= 256*gib:
		lost = 0.040
	}
	lost += 0.004 * hashFraction(instance.Type+string(instance.Image.Family))
	const page = 4 * kib
	return int64(float64(advertised)*(1-lost)) / page * page
}

func podStorage(instance *awssim.Instance, boot *userdata.Boot) int64 {
	size := int64(0)
	for i, disk := range instance.Disks {
		isDataVolume := instance.Image.Family == awssim.Bottlerocket && disk.Device == "/dev/xvdb"
		if i == 0 || isDataVolume {
			size = disk.SizeGiB * gib
		}
	}
	if boot.RAID0 && instance.Shape.InstanceStoreGB > 0 {
		size = instance.Shape.InstanceStoreGB * 1e9
	}
	return max(0, size-filesystemOverhead) / kib * kib
}

// podsByInterfaces is the limit that a Linux image works out for itself.
func podsByInterfaces(instance *awssim.Instance) int64 {
	return instance.Shape.Interfaces*(instance.Shape.IPv4PerInterface-1) + 2
}

func maxPods(instance *awssim.Instance, boot *userdata.Boot) int64 {
	pods := cmp.Or(boot.MaxPods, podsByInterfaces(instance))
	if instance.Image.Family == awssim.Windows {
		pods = cmp.Or(boot.MaxPods, kubeletMaxPods)
	}
	if boot.PodsPerCore > 0 {
		pods = min(pods, boot.PodsPerCore*instance.Shape.VCPUs)
	}
	return pods
}

// defaultReserved returns the kubeReserved that an image sets where user data does not.
func defaultReserved(instance *awssim.Instance, boot *userdata.Boot) map[string]string {
	if instance.Image.Family == awssim.Windows {
		return map[string]string{}
	}
	pods := podsByInterfaces(instance)
	if boot.ReserveForMaxPods {
		pods = maxPods(instance, boot)
	}
	cores := instance.Shape.VCPUs
	// EKS images reserve 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest.
	millicores := 60 + 10*min(cores-1, 1) + 5*min(max(cores-2, 0), 2) + 5*max(cores-4, 0)/2
	return map[string]string{
		"cpu":               fmt.Sprintf("%dm", millicores),
		"memory":            fmt.Sprintf("%dMi", 255+11*pods),
		"ephemeral-storage": "1Gi",
	}
}

// devices are the extended resources that plugins report, given an image with the right drivers.
func devices(instance *awssim.Instance) (corev1.ResourceList, error) {
	shape := instance.Shape
	image := instance.Image
	list := corev1.ResourceList{}
	add := func(name corev1.ResourceName, count int64, works bool) {
		if works && count > 0 {
			list[name] = *resource.NewQuantity(count, resource.DecimalSI)
		}
	}
	maker := strings.ToLower(shape.GPU.Manufacturer)
	hasNVIDIADriver := image.Variant == "nvidia" || image.Variant == "gpu"
	add("nvidia.com/gpu", shape.GPU.Count, maker == "nvidia" && hasNVIDIADriver)
	add("amd.com/gpu", shape.GPU.Count, maker == "amd")
	add("habana.ai/gaudi", shape.GPU.Count, maker == "habana")
	hasNeuronDriver := image.Variant == "neuron" || image.Variant == "gpu" || image.Family == awssim.Bottlerocket
	neuron := strings.EqualFold(shape.Accelerator.Manufacturer, "aws") && hasNeuronDriver
	add("aws.amazon.com/neuron", shape.Accelerator.Count, neuron)
	add("aws.amazon.com/neuroncore", shape.Accelerator.Count*shape.Accelerator.Cores, neuron)
	add("vpc.amazonaws.com/efa", int64(instance.EFAInterfaces), true)
	add("vpc.amazonaws.com/PrivateIPv4Address", shape.IPv4PerInterface-1, image.Family == awssim.Windows)
	for pair := range strings.FieldsFuncSeq(instance.Tags[TagDevices], func(r rune) bool { return r == ',' }) {
		name, count, _ := strings.Cut(pair, "=")
		quantity, err := resource.ParseQuantity(count)
		if err != nil {
			return nil, fmt.Errorf("tag %s: %s: %w", TagDevices, name, err)
		}
		list[corev1.ResourceName(name)] = quantity
	}
	return list, nil
}
