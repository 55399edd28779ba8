package health

import corev1 "k8s.io/api/core/v1"

// AcceleratedHardwareReady is the condition in which the EKS node monitoring agent reports on GPUs and the like.
const AcceleratedHardwareReady corev1.NodeConditionType = "AcceleratedHardwareReady"

// Broken reports whether the condition says that the node is not Ready, or that the EKS node monitoring agent has found a fault.
func Broken(c corev1.NodeCondition) bool {
	switch c.Type {
	case corev1.NodeReady:
		return c.Status != corev1.ConditionTrue
	case "StorageReady", "NetworkingReady", "KernelReady", "ContainerRuntimeReady", AcceleratedHardwareReady:
		return c.Status == corev1.ConditionFalse
	}
	return false
}

// UnderPressure reports whether the condition says that the node is short of something that its pods need.
func UnderPressure(c corev1.NodeCondition) bool {
	switch c.Type {
	case corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable:
		return c.Status == corev1.ConditionTrue
	}
	return false
}
