package catalog

import (
	"cmp"
	"maps"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Extended resources that follow from an instance type's hardware.
const (
	ResourceNVIDIAGPU      corev1.ResourceName = "nvidia.com/gpu"
	ResourceAMDGPU         corev1.ResourceName = "amd.com/gpu"
	ResourceGaudi          corev1.ResourceName = "habana.ai/gaudi"
	ResourceNeuron         corev1.ResourceName = "aws.amazon.com/neuron"
	ResourceNeuronCore     corev1.ResourceName = "aws.amazon.com/neuroncore"
	ResourceEFA            corev1.ResourceName = "vpc.amazonaws.com/efa"
	ResourceWindowsAddress corev1.ResourceName = "vpc.amazonaws.com/PrivateIPv4Address"
)

const (
	// usableStoragePercent allows for partitions and filesystem metadata, which take under 1% of a device.
	usableStoragePercent = 99
	// kernelMemoryPermille is the share of the advertised memory that firmware and the kernel are taken to keep.
	// Measured nodes keep between 3% and 6.5%.
	kernelMemoryPermille = 75
	// gravitonReservedMiB is what Graviton instances keep on top of that.
	gravitonReservedMiB = 64
	// EKS's images reserve this much memory for the kubelet, and this much more for each pod that the node may run.
	kubeReservedBaseMiB, kubeReservedPerPodMiB = 255, 11
)

// estimateResources works out what a node will report. It errs on the low side, since a
// node that is smaller than planned is a wasted launch.
func estimateResources(shape *Shape, rev *v1.NodePoolRevisionSpec, image *v1.AMI) (capacity, allocatable corev1.ResourceList) {
	capacity = deviceResources(shape, rev)
	capacity[corev1.ResourceCPU] = decimalQuantity(shape.VCPUs)
	capacity[corev1.ResourcePods] = decimalQuantity(MaxPods(shape, rev))
	capacity[corev1.ResourceMemory] = binaryQuantity(kernelMemoryMiB(shape) * mib)
	storageMiB := podStorageBytes(shape, rev, image) / 100 * usableStoragePercent / mib
	capacity[corev1.ResourceEphemeralStorage] = binaryQuantity(storageMiB * mib)

	kubelet := cmp.Or(rev.Class.Kubelet, &v1.KubeletConfiguration{})
	allocatable = maps.Clone(capacity)
	for _, reserved := range []corev1.ResourceList{KubeReserved(shape, rev), kubelet.SystemReserved, evictionThresholds(kubelet, capacity)} {
		for name, amount := range reserved {
			subtract(allocatable, name, units(name, amount))
		}
	}
	return capacity, allocatable
}

// subtract takes an amount, as units gives it, from a resource that the list has. It stops at zero.
func subtract(list corev1.ResourceList, name corev1.ResourceName, amount int64) {
	before, ok := list[name]
	if !ok {
		return
	}
	left := max(units(name, before)-amount, 0)
	if name == corev1.ResourceCPU {
		list[name] = *resource.NewMilliQuantity(left, resource.DecimalSI)
	} else {
		list[name] = *resource.NewQuantity(left, before.Format)
	}
}

// kernelMemoryMiB returns the memory that the kernel reports, which is less than EC2 advertises.
func kernelMemoryMiB(shape *Shape) int64 {
	memory := shape.MemoryMiB
	if shape.Arch == "arm64" {
		memory -= gravitonReservedMiB
	}
	return memory - (memory*kernelMemoryPermille+999)/1000 // Rounds the overhead up.
}

// windowsReservedMemory is the least that AWS advises keeping from pods on Windows, which pages instead of killing them.
const windowsReservedMemory = 2 * gib

// KubeReserved returns what a node sets aside for the kubelet: the defaults of EKS's images, overridden by the class's
// amounts.
func KubeReserved(shape *Shape, rev *v1.NodePoolRevisionSpec) corev1.ResourceList {
	// 60m of the first core, 10m of the second, 5m of the next two and 2.5m of each further one.
	cores := func(from, to int64) int64 { return max(min(shape.VCPUs, to)-from, 0) }
	milli := 60*cores(0, 1) + 10*cores(1, 2) + 5*cores(2, 4) + (5*cores(4, shape.VCPUs)+1)/2
	kubelet := cmp.Or(rev.Class.Kubelet, &v1.KubeletConfiguration{})
	memory := (kubeReservedBaseMiB + kubeReservedPerPodMiB*podsReservedFor(shape, rev)) * mib
	if rev.Class.Family().Windows() {
		memory = max(memory, windowsReservedMemory-kubelet.SystemReserved.Memory().Value())
	}
	reserved := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(milli, resource.DecimalSI),
		corev1.ResourceMemory:           binaryQuantity(memory),
		corev1.ResourceEphemeralStorage: binaryQuantity(gib),
	}
	maps.Copy(reserved, kubelet.KubeReserved)
	return reserved
}

// evictionThresholds returns the hard eviction thresholds. Soft ones do not lower allocatable.
func evictionThresholds(kubelet *v1.KubeletConfiguration, capacity corev1.ResourceList) corev1.ResourceList {
	resolve := func(signal string, fallback v1.EvictionThreshold, total *resource.Quantity) resource.Quantity {
		threshold, ok := kubelet.EvictionHard[signal]
		if !ok {
			threshold = fallback
		}
		if digits, relative := strings.CutSuffix(string(threshold), "%"); relative {
			percent, _ := strconv.ParseFloat(digits, 64)
			// The kubelet takes 100% to mean that the signal is off.
			return binaryQuantity(int64(math.Ceil(float64(total.Value()) * math.Mod(percent, 100) / 100)))
		}
		amount, _ := resource.ParseQuantity(string(threshold))
		return amount
	}
	return corev1.ResourceList{
		corev1.ResourceMemory:           resolve("memory.available", "100Mi", capacity.Memory()),
		corev1.ResourceEphemeralStorage: resolve("nodefs.available", "10%", capacity.StorageEphemeral()),
	}
}

// deviceResources returns the extended resources that the usual device plugins report on a shape.
func deviceResources(shape *Shape, rev *v1.NodePoolRevisionSpec) corev1.ResourceList {
	list := corev1.ResourceList{}
	add := func(name corev1.ResourceName, n int64) {
		if n > 0 {
			list[name] = decimalQuantity(n)
		}
	}
	switch labelValue(shape.GPU.Manufacturer) {
	case "nvidia":
		add(ResourceNVIDIAGPU, shape.GPU.Count)
	case "amd":
		add(ResourceAMDGPU, shape.GPU.Count)
	case "habana":
		add(ResourceGaudi, shape.GPU.Count)
	}
	if labelValue(shape.Accelerator.Manufacturer) == "aws" {
		add(ResourceNeuron, shape.Accelerator.Count)
		add(ResourceNeuronCore, shape.Accelerator.Count*shape.Accelerator.Cores)
	}
	if rev.Class.Family().Windows() {
		add(ResourceWindowsAddress, podAddresses(shape, rev))
	} else {
		add(ResourceEFA, efaInterfaces(shape, rev.Class.NetworkInterfaces))
	}
	return list
}

func efaInterfaces(shape *Shape, declared []v1.NetworkInterface) int64 {
	if len(declared) == 0 {
		return shape.EFAInterfaces
	}
	var n int64
	for _, i := range declared {
		if i.InterfaceType == v1.InterfaceEFAOnly {
			n++
		}
	}
	return n
}

func decimalQuantity(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.DecimalSI) }

func binaryQuantity(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }
