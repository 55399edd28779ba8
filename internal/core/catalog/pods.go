package catalog

import v1 "github.com/tenon-sh/tenon/api/v1"

const (
	// hostNetworkPods is the room for the CNI and kube-proxy, which take no address.
	hostNetworkPods = 2
	// addressesPerPrefix is the size of the /28 prefixes that EC2 delegates.
	addressesPerPrefix = 16
	// AWS recommends at most smallNodeMaxPods pods on up to smallNodeVCPUs, and largeNodeMaxPods above that.
	smallNodeVCPUs   = 30
	smallNodeMaxPods = 110
	largeNodeMaxPods = 250
)

// MaxPods returns the pod limit that nodes of a shape are started with.
func MaxPods(shape *Shape, rev *v1.NodePoolRevisionSpec) int64 {
	pods := podAddresses(shape, rev) + hostNetworkPods
	if usesPrefixes(shape, rev) {
		pods = min(pods, recommendedPods(shape))
	}
	if k := rev.Class.Kubelet; k != nil {
		if k.MaxPods != nil && *k.MaxPods > 0 {
			pods = int64(*k.MaxPods)
		}
		if k.PodsPerCore != nil && *k.PodsPerCore > 0 {
			pods = min(pods, int64(*k.PodsPerCore)*shape.VCPUs)
		}
	}
	return pods
}

// recommendedPods is AWS's cap for nodes that have more addresses than they can run pods.
func recommendedPods(shape *Shape) int64 {
	if shape.VCPUs > smallNodeVCPUs {
		return largeNodeMaxPods
	}
	return smallNodeMaxPods
}

// podAddresses counts the addresses left for pods: each interface keeps one for itself.
func podAddresses(shape *Shape, rev *v1.NodePoolRevisionSpec) int64 {
	slots := podInterfaces(shape, rev) * (shape.IPv4PerInterface - 1)
	if usesPrefixes(shape, rev) {
		return slots * addressesPerPrefix
	}
	return slots
}

func podInterfaces(shape *Shape, rev *v1.NodePoolRevisionSpec) int64 {
	if rev.Class.Family().Windows() {
		return 1
	}
	n := shape.Interfaces - int64(rev.Resolved.Networking.ReservedInterfaces)
	for _, i := range rev.Class.NetworkInterfaces {
		if i.NetworkCardIndex == 0 && i.InterfaceType == v1.InterfaceEFAOnly {
			n--
		}
	}
	return n
}

// usesPrefixes reports whether pods get addresses from delegated prefixes, as they always do on IPv6.
func usesPrefixes(shape *Shape, rev *v1.NodePoolRevisionSpec) bool {
	wanted := rev.Resolved.Networking.PrefixDelegation || IPv6(rev.Resolved.Cluster)
	return wanted && shape.nitro()
}

// podsReservedFor returns the pod count from which the image works out the memory that it reserves.
func podsReservedFor(shape *Shape, rev *v1.NodePoolRevisionSpec) int64 {
	// Amazon Linux ignores the configured limit here.
	eniLimit := shape.Interfaces*(shape.IPv4PerInterface-1) + hostNetworkPods
	switch rev.Class.Family() {
	case v1.FamilyAL2023, v1.FamilyAL2:
		return eniLimit
	case v1.FamilyCustom:
		return max(eniLimit, MaxPods(shape, rev))
	}
	return MaxPods(shape, rev)
}
