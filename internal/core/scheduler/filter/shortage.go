package filter

import "github.com/tenon-sh/tenon/internal/core/cluster"

// Shortage is what other pods on a node deny a pod. One of PortHeldBy, RepelledBy and Need is set.
type Shortage struct {
	// PortHeldBy holds a host port that the pod needs.
	PortHeldBy *cluster.Pod
	// RepelledBy is kept apart from the pod by anti-affinity.
	RepelledBy *cluster.Pod
	// Need is a request of which the node has only Left.
	Need cluster.Amount
	Left int64
}

// FirstShortage returns why a pod with the ports and requests does not fit beside the neighbours on a node
// that has so much allocatable, or nil if it fits. repels, if set, says whom anti-affinity keeps the pod from.
func FirstShortage(ports HostPorts, requests, allocatable cluster.Resources, neighbours []*cluster.Pod, repels func(*cluster.Pod) bool) *Shortage {
	free := allocatable
	for _, other := range neighbours {
		if ports.Conflict(other.Ports) {
			return &Shortage{PortHeldBy: other}
		}
		if repels != nil && repels(other) {
			return &Shortage{RepelledBy: other}
		}
		free.Add(&other.Requests, -1)
	}
	for _, need := range requests.Amounts() {
		if left := max(free.Get(need.Name), 0); need.Value > left {
			return &Shortage{Need: need, Left: left}
		}
	}
	return nil
}
