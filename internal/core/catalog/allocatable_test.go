package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

func TestEstimateMatchesWorkedExamplesAndStaysUnderRealNodes(t *testing.T) {
	for _, tc := range []struct {
		name                          string
		pods, oneReserved, prefixed   int64
		milliCPU, memoryMiB, realNode int64
	}{
		{"t3.medium", 17, 12, 110, 1930, 3246, 3309},
		{"m5.large", 29, 20, 110, 1930, 6903, 7091},
		{"m6g.large", 29, 20, 110, 1930, 6844, 0},
		{"m5.xlarge", 58, 44, 110, 3920, 14162, 14553},
		{"i4i.32xlarge", 737, 688, 250, 127610, 961470, 1007423},
	} {
		t.Run(tc.name, func(t *testing.T) {
			it := typeOf(t, tc.name, revisionOf("al2023@latest"))
			assert.Equal(t, tc.pods, it.Allocatable.Pods().Value())
			assert.Equal(t, tc.milliCPU, it.Allocatable.Cpu().MilliValue())
			assert.Equal(t, tc.memoryMiB, memoryMiB(it))
			if tc.realNode > 0 {
				assert.LessOrEqual(t, memoryMiB(it), tc.realNode)
			}
			assert.LessOrEqual(t, it.Allocatable.StorageEphemeral().Value(), int64(18242267924), "what a real node has of 20Gi")
			assert.InEpsilon(t, 18242267924, it.Allocatable.StorageEphemeral().Value(), 0.02)

			pods := func(n v1.Networking) int64 {
				return typeOf(t, tc.name, revisionOf("al2023@latest", func(r *revision) { r.Resolved.Networking = n })).Allocatable.Pods().Value()
			}
			assert.Equal(t, tc.oneReserved, pods(v1.Networking{ReservedInterfaces: 1}))
			assert.Equal(t, tc.prefixed, pods(v1.Networking{PrefixDelegation: true}))
		})
	}
}

func kubelet(k v1.KubeletConfiguration) func(*revision) {
	return func(r *revision) { r.Class.Kubelet = &k }
}

func list(pairs ...string) corev1.ResourceList {
	l := corev1.ResourceList{}
	for i := 0; i < len(pairs); i += 2 {
		l[corev1.ResourceName(pairs[i])] = resource.MustParse(pairs[i+1])
	}
	return l
}

func TestAllocatableFollowsTheClass(t *testing.T) {
	prefixes := func(r *revision) { r.Resolved.Networking.PrefixDelegation = true }
	maxPods := kubelet(v1.KubeletConfiguration{MaxPods: new(int32(110))})
	for name, tc := range map[string]struct {
		alias v1.AMIAlias
		shape string
		edit  func(*revision)
		want  corev1.ResourceList
	}{
		"only the default network card counts":       {"al2023@latest", "p5.48xlarge", nil, list("pods", "100", "nvidia.com/gpu", "8", "vpc.amazonaws.com/efa", "32")},
		"Amazon Linux reserves by interfaces":        {"al2023@latest", "m5.xlarge", maxPods, list("pods", "110", "memory", "14162Mi")},
		"Bottlerocket reserves by its pod limit":     {"bottlerocket@latest", "m5.xlarge", maxPods, list("pods", "110", "memory", "13590Mi")},
		"a custom image may reserve by either":       {"al2023@latest", "m5.xlarge", func(r *revision) { maxPods(r); r.Class.AMIFamily = v1.FamilyCustom }, list("memory", "13590Mi")},
		"prefixes need Nitro":                        {"al2023@latest", "m4.large", prefixes, list("pods", "20")},
		"prefixes below the cap":                     {"al2023@latest", "t3.micro", prefixes, list("pods", "34")},
		"IPv6 uses prefixes":                         {"al2023@latest", "m5.large", func(r *revision) { r.Resolved.Cluster.ServiceCIDR = "fd00::/108" }, list("pods", "110")},
		"podsPerCore lowers the limit":               {"al2023@latest", "m5.large", kubelet(v1.KubeletConfiguration{PodsPerCore: new(int32(5))}), list("pods", "10")},
		"Windows has one interface":                  {"windows2022@latest", "m5.large", nil, list("pods", "11", "vpc.amazonaws.com/PrivateIPv4Address", "9")},
		"Windows keeps 2 GiB":                        {"windows2022@latest", "m5.large", nil, list("memory", "5429Mi")},
		"of which the system's share is a part":      {"windows2022@latest", "m5.large", kubelet(v1.KubeletConfiguration{SystemReserved: list("memory", "1Gi")}), list("memory", "5429Mi")},
		"Neuron devices and cores":                   {"al2023@latest", "inf2.xlarge", nil, list("aws.amazon.com/neuron", "1", "aws.amazon.com/neuroncore", "2")},
		"a reservation replaces only its own amount": {"al2023@latest", "m5.large", kubelet(v1.KubeletConfiguration{KubeReserved: list("cpu", "500m", "pid", "1000")}), list("cpu", "1500m", "memory", "6903Mi")},
		"system reservations add":                    {"al2023@latest", "m5.large", kubelet(v1.KubeletConfiguration{SystemReserved: list("memory", "903Mi")}), list("memory", "6000Mi")},
		"hard thresholds count and soft ones do not": {"al2023@latest", "m5.large", kubelet(v1.KubeletConfiguration{
			EvictionHard: map[string]v1.EvictionThreshold{"memory.available": "1003Mi"}, EvictionSoft: map[string]v1.EvictionThreshold{"memory.available": "50%"},
		}), list("memory", "6000Mi")},
		"a threshold of 100% is off": {"al2023@latest", "m5.large", kubelet(v1.KubeletConfiguration{EvictionHard: map[string]v1.EvictionThreshold{"memory.available": "100%"}}), list("memory", "7003Mi")},
	} {
		t.Run(name, func(t *testing.T) {
			it := typeOf(t, tc.shape, revisionOf(tc.alias, tc.edit))
			for resource, want := range tc.want {
				got := it.Allocatable[resource]
				assert.Zero(t, want.Cmp(got), "%s is %s, not %s", resource, &got, &want)
			}
		})
	}
}

func TestPodStorageFollowsTheDisks(t *testing.T) {
	const gi = 1 << 30
	disk := func(device, size string, root bool) func(*revision) {
		return func(r *revision) {
			r.Class.BlockDeviceMappings = append(r.Class.BlockDeviceMappings,
				v1.BlockDeviceMapping{DeviceName: device, RootVolume: root, EBS: v1.BlockDevice{VolumeSize: new(resource.MustParse(size))}})
		}
	}
	raid := func(r *revision) { r.Class.InstanceStorePolicy = v1.InstanceStoreRAID0 }
	base := func(r *revision) {
		r.Resolved.LaunchTemplate = &v1.BaseTemplate{VolumeGiB: map[string]int64{"/dev/xvda": 70}}
	}
	for name, tc := range map[string]struct {
		rev   *revision
		shape string
		want  int64
	}{
		"the root volume":                   {revisionOf("al2023@latest", disk("/dev/xvda", "100Gi", false)), "m5.large", 100 * gi},
		"another volume does not count":     {revisionOf("al2023@latest", disk("/dev/xvdf", "100Gi", false)), "m5.large", 20 * gi},
		"unless it is marked":               {revisionOf("al2023@latest", disk("/dev/xvdf", "100Gi", true)), "m5.large", 100 * gi},
		"Bottlerocket's data volume":        {revisionOf("bottlerocket@latest", disk("/dev/xvda", "8Gi", false), disk("/dev/xvdb", "60Gi", false)), "m5.large", 60 * gi},
		"Windows":                           {revisionOf("windows2025@latest"), "m5.large", 50 * gi},
		"local disks as RAID0":              {revisionOf("al2023@latest", raid), "m5d.large", 75e9},
		"RAID0 on a type without any":       {revisionOf("al2023@latest", raid), "m5.large", 20 * gi},
		"local disks alone add nothing":     {revisionOf("al2023@latest"), "m5d.large", 20 * gi},
		"a launch template's volume":        {revisionOf("al2023@latest", base), "m5.large", 70 * gi},
		"the class wins over the template":  {revisionOf("al2023@latest", base, disk("/dev/xvda", "30Gi", false)), "m5.large", 30 * gi},
		"an image built on a larger volume": {revisionOf("al2023@latest", func(r *revision) { r.Resolved.AMIs[0].RootVolumeGiB = 45 }), "m5.large", 45 * gi},
	} {
		t.Run(name, func(t *testing.T) {
			got := typeOf(t, tc.shape, tc.rev).Capacity.StorageEphemeral().Value()
			assert.Less(t, got, tc.want)
			assert.InEpsilon(t, tc.want, got, 0.011)
		})
	}
}

func TestRealNodesCorrectTheEstimate(t *testing.T) {
	rev := revisionOf("al2023@latest")
	market := marketOf(t, "t3.small", "m5.large", "m5a.large", "m6g.large", "m5.xlarge")
	instance := &v1.Instance{Type: "m5.large", ImageID: rev.Resolved.AMIs[0].ID}
	node := func(memory string) *corev1.Node {
		return &corev1.Node{Status: corev1.NodeStatus{
			Capacity: list("memory", "7764Mi"), Allocatable: list("memory", memory, "hugepages-2Mi", "0", "nvidia.com/gpu", "1"),
		}}
	}
	memory := func(rev *revision, o catalog.Observed, name string) int64 {
		return memoryMiB(named(t, catalog.Types(market, rev, nil, o), name))
	}

	roomy, changed := catalog.Observed(nil).With(rev, instance, node("7091Mi"))
	require.True(t, changed)
	assert.EqualValues(t, 7091, memory(rev, roomy, "m5.large"))
	assert.EqualValues(t, 6903, memory(rev, roomy, "m5a.large"), "room on one type promises none on another")
	assert.NotContains(t, named(t, catalog.Types(market, rev, nil, roomy), "m5.large").Allocatable, catalog.ResourceNVIDIAGPU)
	_, changed = roomy.With(rev, instance, node("7092Mi"))
	assert.False(t, changed, "a slightly larger node of a known kind")

	otherClass := revisionOf("al2023@latest", func(r *revision) { r.Template.Spec.NodeClassRef.Name = "other" })
	both, _ := roomy.With(otherClass, &v1.Instance{Type: "m5a.large", ImageID: instance.ImageID}, node("3903Mi"))
	assert.EqualValues(t, 3903, memory(otherClass, both, "m5.large"), "another class's roomy node does not vouch for this one")

	tight, changed := roomy.With(rev, instance, node("5903Mi"))
	require.True(t, changed)
	assert.EqualValues(t, 7091, memory(rev, roomy, "m5.large"), "shared observations stay as they were")
	assert.EqualValues(t, 5903, memory(rev, tight, "m5.large"))
	assert.EqualValues(t, 5903, memory(rev, tight, "m5a.large"), "a pod that missed one type must not try its siblings")
	assert.EqualValues(t, 5844, memory(rev, tight, "m6g.large"))
	assert.EqualValues(t, 13162, memory(rev, tight, "m5.xlarge"))
	assert.InDelta(t, memory(rev, nil, "t3.small")-250, memory(rev, tight, "t3.small"), 1, "a small type loses its share")

	retagged := revisionOf("al2023@latest", func(r *revision) { r.Class.Tags = map[string]string{"a": "b"} })
	assert.EqualValues(t, 5903, memory(retagged, tight, "m5.large"))
	assert.EqualValues(t, 6903, memory(revisionOf("al2023@latest", func(r *revision) { r.Resolved.AMIs[0].ID = "ami-new" }), tight, "m5a.large"))
	assert.EqualValues(t, 6903, memory(revisionOf("al2023@latest", func(r *revision) { r.Class.UserData = "#!/bin/sh" }), tight, "m5.large"))
}
