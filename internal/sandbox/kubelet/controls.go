package kubelet

import "time"

// Behavior applies to instances that start from now on.
type Behavior struct {
	// BootTime is how long a running instance takes to register. Each takes up to BootJitter longer.
	BootTime, BootJitter time.Duration
	// DeviceDelay is how long after registering a node reports its GPUs and other devices.
	DeviceDelay time.Duration
	// RequireCNI keeps a node NotReady until it has a pod with the label k8s-app=aws-node.
	RequireCNI bool
}

// Annotations on a pod that say how its containers behave. They may be changed while it runs.
const (
	// AnnotationState is one of the Pod states below. Without it a pod runs and is ready.
	AnnotationState = "sandbox.tenon.sh/state"
	// AnnotationReadyAfter is how long the pod runs before it is ready, such as 5s.
	AnnotationReadyAfter = "sandbox.tenon.sh/ready-after"
	// AnnotationRunFor is how long the pod runs before it succeeds.
	AnnotationRunFor = "sandbox.tenon.sh/run-for"
	// AnnotationStopAfter is how long the pod takes to stop, up to its grace period.
	AnnotationStopAfter = "sandbox.tenon.sh/stop-after"
)

// Values of AnnotationState.
const (
	PodPending   = "pending"
	PodNotReady  = "not-ready"
	PodCrashing  = "crashing"
	PodSucceeded = "succeeded"
	PodFailed    = "failed"
)

// AnnotationNodeState on a Node is one of the Node states below. It also gives
// a kubelet to a Node that was made by hand and has no instance.
const AnnotationNodeState = "sandbox.tenon.sh/node-state"

// Values of AnnotationNodeState.
const (
	NodeReady = "ready"
	// NodeNotReady reports Ready=False. Its pods turn unready and can still be deleted.
	NodeNotReady = "not-ready"
	// NodeUnreachable turns Ready=Unknown at once. It stops its heartbeat, and its pods never finish terminating.
	NodeUnreachable = "unreachable"
)

// Tags on an instance, read when it boots, that make it differ from its neighbours.
const (
	// TagBootTime replaces Behavior.BootTime.
	TagBootTime = "sandbox.tenon.sh/boot-time"
	// TagNodeState is the Node's first AnnotationNodeState.
	TagNodeState = AnnotationNodeState
	// TagRequireCNI, set to true, stands in for Behavior.RequireCNI.
	TagRequireCNI = "sandbox.tenon.sh/require-cni"
	// TagHiddenMemory is a quantity of memory that the image takes for itself, such as 2Gi.
	TagHiddenMemory = "sandbox.tenon.sh/hidden-memory"
	// TagDevices adds or overrides extended resources, as a device plugin would: nvidia.com/gpu=4,example.com/a=1.
	TagDevices = "sandbox.tenon.sh/devices"
)

// The label of the pods that set up a node's network.
const (
	CNILabel = "k8s-app"
	CNIName  = "aws-node"
)

// durationOr reads an annotation or tag, and ignores one that is not a duration.
func durationOr(text string, fallback time.Duration) time.Duration {
	if d, err := time.ParseDuration(text); err == nil {
		return d
	}
	return fallback
}
