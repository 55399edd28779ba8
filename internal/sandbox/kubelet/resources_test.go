package kubelet

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/nodedeclaredfeatures/features"

	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/userdata"
)

func instanceOf(shape catalog.Shape, family awssim.Family) *awssim.Instance {
	return &awssim.Instance{
		Type: shape.Name, Shape: &shape, Image: awssim.Image{Family: family},
		Disks: []awssim.Disk{{Device: "/dev/xvda", SizeGiB: 20}, {Device: "/dev/xvdb", SizeGiB: 50}},
	}
}

func m5Large() catalog.Shape {
	return catalog.Shape{Name: "m5.large", VCPUs: 2, MemoryMiB: 8192, Interfaces: 3, IPv4PerInterface: 10, InstanceStoreGB: 75}
}

func withheld(capacity, allocatable corev1.ResourceList) int64 {
	return (capacity.Memory().Value() - allocatable.Memory().Value()) / mib
}

// The figures are from real EKS nodes.
func TestResourcesAreCloseToRealNodes(t *testing.T) {
	for _, tc := range []struct {
		shape                           catalog.Shape
		maxPods, pods, millicores       int64
		capacityKiB, realAllocatableKiB int64
	}{
		{catalog.Shape{Name: "t3.medium", VCPUs: 2, MemoryMiB: 4096, Interfaces: 3, IPv4PerInterface: 6}, 0, 17, 1930, 3943376, 3388368},
		{m5Large(), 0, 29, 1930, 7951036, 7260860},
		{catalog.Shape{Name: "m5.xlarge", VCPUs: 4, MemoryMiB: 16384, Interfaces: 4, IPv4PerInterface: 15}, 110, 110, 3920, 15919124, 14902292},
	} {
		t.Run(tc.shape.Name, func(t *testing.T) {
			capacity, allocatable, err := resources(instanceOf(tc.shape, awssim.AL2), &userdata.Boot{Kubelet: userdata.Kubelet{MaxPods: tc.maxPods}})
			require.NoError(t, err)
			assert.Equal(t, tc.pods, allocatable.Pods().Value())
			assert.Equal(t, tc.millicores, allocatable.Cpu().MilliValue())
			assert.InEpsilon(t, tc.capacityKiB*kib, capacity.Memory().Value(), 0.005)
			assert.Equal(t, (tc.capacityKiB-tc.realAllocatableKiB)/kib, withheld(capacity, allocatable))
			assert.EqualValues(t, 18242267924, allocatable.StorageEphemeral().Value())
		})
	}
}

func TestUserDataChangesResources(t *testing.T) {
	bottlerocket := instanceOf(m5Large(), awssim.Bottlerocket)
	capacity, allocatable, err := resources(bottlerocket, &userdata.Boot{ReserveForMaxPods: true, Kubelet: userdata.Kubelet{MaxPods: 110}})
	require.NoError(t, err)
	assert.EqualValues(t, 255+11*110+100, withheld(capacity, allocatable))
	assert.InEpsilon(t, 50*gib, capacity.StorageEphemeral().Value(), 0.001, "pods live on the data volume")

	capacity, allocatable, err = resources(instanceOf(m5Large(), awssim.AL2023), &userdata.Boot{RAID0: true, Kubelet: userdata.Kubelet{
		PodsPerCore:    4,
		KubeReserved:   map[string]string{"memory": "1Gi"},
		SystemReserved: map[string]string{"memory": "200Mi", "cpu": "30m"},
		EvictionHard:   map[string]string{"memory.available": "300Mi"},
	}})
	require.NoError(t, err)
	assert.EqualValues(t, 1024+200+300, withheld(capacity, allocatable))
	assert.EqualValues(t, 1900, allocatable.Cpu().MilliValue())
	assert.EqualValues(t, 8, allocatable.Pods().Value())
	assert.InEpsilon(t, 75e9, capacity.StorageEphemeral().Value(), 0.001)

	_, _, err = resources(bottlerocket, &userdata.Boot{Kubelet: userdata.Kubelet{KubeReserved: map[string]string{"memory": "9Gi"}}})
	assert.ErrorContains(t, err, "more memory")
}

func TestDevicesNeedTheirImage(t *testing.T) {
	gpu := catalog.Shape{GPU: catalog.Device{Manufacturer: "NVIDIA", Count: 4}}
	neuron := catalog.Shape{Accelerator: catalog.Device{Manufacturer: "AWS", Count: 1, Cores: 2}}
	for name, tc := range map[string]struct {
		instance awssim.Instance
		want     map[corev1.ResourceName]int64
	}{
		"no driver": {awssim.Instance{Shape: &gpu, Image: awssim.Image{Variant: "standard"}}, nil},
		"NVIDIA with EFA": {
			awssim.Instance{Shape: &gpu, Image: awssim.Image{Variant: "nvidia"}, EFAInterfaces: 1},
			map[corev1.ResourceName]int64{"nvidia.com/gpu": 4, "vpc.amazonaws.com/efa": 1},
		},
		"time slices": {
			awssim.Instance{Shape: &gpu, Image: awssim.Image{Variant: "nvidia"}, Tags: map[string]string{TagDevices: "nvidia.com/gpu=16"}},
			map[corev1.ResourceName]int64{"nvidia.com/gpu": 16},
		},
		"Neuron": {
			awssim.Instance{Shape: &neuron, Image: awssim.Image{Variant: "neuron"}},
			map[corev1.ResourceName]int64{"aws.amazon.com/neuron": 1, "aws.amazon.com/neuroncore": 2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := devices(&tc.instance)
			require.NoError(t, err)
			assert.Len(t, got, len(tc.want))
			for device, count := range tc.want {
				assert.Equal(t, count, got.Name(device, resource.DecimalSI).Value(), device)
			}
		})
	}
}

func TestDeclaredFeaturesFollowVersionAndGates(t *testing.T) {
	const restart = "RestartAllContainersOnContainerExits"
	assert.Empty(t, declaredFeatures("1.34", map[string]bool{"NodeDeclaredFeatures": true, restart: true}))
	assert.Empty(t, declaredFeatures("1.35", map[string]bool{restart: true}))
	assert.Equal(t, []string{restart}, declaredFeatures("1.35", map[string]bool{"NodeDeclaredFeatures": true, restart: true}))
	assert.Contains(t, declaredFeatures("1.37", nil), restart)
	assert.NotContains(t, declaredFeatures("1.37", map[string]bool{restart: false}), restart)

	all, names := map[string]bool{}, []string{}
	for _, feature := range features.AllFeatures {
		all[feature.Name()], names = true, append(names, feature.Name())
	}
	slices.Sort(names)
	assert.Equal(t, names, declaredFeatures("1.37", all), "the table covers every feature that Kubernetes defines")
}
