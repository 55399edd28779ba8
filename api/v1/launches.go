package v1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AnnotationRefusedAt marks a pod that kube-scheduler did not bind although a node had room for it. It holds a
// time. Tenon does not plan the pod onto any node that was up by then.
const AnnotationRefusedAt = "tenon.sh/refused-at"

// ReasonLaunchesWasted: pods are pending, and the nodes that the pool launched for such pods did not take
// them.
const ReasonLaunchesWasted = "LaunchesWasted"

// MostWastedLaunches is how many launches of one revision may be wasted on pods of one shape. The second
// launch shows whether the first failure was particular to one node or instance family.
const MostWastedLaunches = 2

// LaunchStatus is what a pool has learnt from launches that did not go as planned.
type LaunchStatus struct {
	// Launches whose nodes took none of the pods that they were launched for.
	// +optional
	Wasted []WastedLaunch `json:"wasted,omitempty"`
	// How real nodes differ from the estimate. New nodes are planned with these.
	// +optional
	Differences []NodeDifference `json:"differences,omitempty"`
	// Instance families and zones in which launches have failed. They are used only for pods that fit nowhere
	// else.
	// +optional
	Avoided []AvoidedNodes `json:"avoided,omitempty"`
	// When the pool was last retried. Older claims are ignored.
	// +optional
	RetriedAt *metav1.Time `json:"retriedAt,omitempty"`
	// A digest of the DaemonSets that may run on the pool's nodes. A change may fix the problem, so it retries the
	// pool.
	// +optional
	DaemonSets string `json:"daemonSets,omitempty"`
}

// Empty reports whether the status holds nothing that affects scheduling.
func (s *LaunchStatus) Empty() bool {
	return len(s.Wasted) == 0 && len(s.Differences) == 0 && len(s.Avoided) == 0
}

// Bars reports whether some pods get no further node from the revision.
func (s *LaunchStatus) Bars(revision string) bool {
	return slices.ContainsFunc(s.Wasted, func(w WastedLaunch) bool { return w.Revision == revision && w.Exhausted() }) ||
		slices.ContainsFunc(s.Differences, func(d NodeDifference) bool { return d.Revision == revision && d.Confirmed })
}

// WastedLaunch records that nodes took none of the pods of one shape that they were launched for.
type WastedLaunch struct {
	// The revision that they were launched from.
	Revision string `json:"revision"`
	// A digest of the pods' namespace, their images, and all that they ask of a node.
	PodShape string `json:"podShape"`
	// One such pod, as namespace/name.
	Pod string `json:"pod"`
	// How many launches were wasted. Nodes that were launched before the first of them came up count as one launch.
	// +optional
	Count int32 `json:"count"`
	// The claim of the last wasted launch.
	Claim string `json:"claim"`
	// What was seen on its node.
	Message string `json:"message"`
	// The time of the first wasted launch.
	FirstLaunchedAt metav1.Time `json:"firstLaunchedAt"`
	// The time of the last wasted launch.
	LaunchedAt metav1.Time `json:"launchedAt"`
	// When its node joined, or was given up.
	JoinedAt metav1.Time `json:"joinedAt"`
	// Whether that node never started.
	// +optional
	FailedToStart bool `json:"failedToStart,omitempty"`
	// The instance families that had a Ready node of the revision then. The next launch prefers them.
	// +optional
	StartedFamilies []string `json:"startedFamilies,omitempty"`
	// When one more node is launched for such pods. It is set after a node failed to start, because an outage can
	// end with no sign in the cluster.
	// +optional
	NextTryAt *metav1.Time `json:"nextTryAt,omitempty"`
	// Whether nextTryAt has passed.
	// +optional
	TryingAgain bool `json:"tryingAgain,omitempty"`
	// When such a pod did land, on one of these nodes or on a later one.
	// +optional
	LandedAt *metav1.Time `json:"landedAt,omitempty"`
}

// OnTrial reports whether such pods get one node at a time, until one of them has landed.
func (w *WastedLaunch) OnTrial() bool { return w.LandedAt == nil && !w.Exhausted() }

// Exhausted reports whether such pods get no further node from the revision.
func (w *WastedLaunch) Exhausted() bool { return w.Repeated() && !w.TryingAgain }

// Repeated reports whether MostWastedLaunches is reached and no such pod has landed since.
func (w *WastedLaunch) Repeated() bool { return w.LandedAt == nil && w.Count >= MostWastedLaunches }

// NodeDifference is how real nodes differ from what was planned.
type NodeDifference struct {
	// The revision that they were launched from.
	Revision string `json:"revision"`
	// Which nodes the difference applies to, as labels for architecture, accelerator and capacity type. An empty
	// value means that the node had no such label, and matches any node.
	NodeLabels map[string]string `json:"nodeLabels"`
	// The claim on whose node it was last seen.
	Claim string `json:"claim"`
	// When that was launched.
	LaunchedAt metav1.Time `json:"launchedAt"`
	// Whether two nodes have shown the same taints and labels. Until then, they do not stop any launch.
	// +optional
	Confirmed bool `json:"confirmed,omitempty"`
	// The taints that the pool does not declare.
	// +optional
	Taints []corev1.Taint `json:"taints,omitempty"`
	// The labels that pods select by, and that the nodes have unexpectedly or with another value.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// The labels that pods select by, and that the nodes lack.
	// +optional
	MissingLabels []string `json:"missingLabels,omitempty"`
	// Pods that every such node gets and that no DaemonSet's template predicts, such as static pods.
	// +optional
	Residents []Resident `json:"residents,omitempty"`
	// A node's allocatable resources, if they were less than estimated.
	// +optional
	Allocatable *ReportedAllocatable `json:"allocatable,omitempty"`
}

// Resident is a pod that each new node gets, whatever it is launched for.
type Resident struct {
	// Its DaemonSet, or else the pod itself.
	Workload Workload `json:"workload"`
	// What it requests.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// The host ports that it holds.
	// +optional
	Ports []corev1.ContainerPort `json:"ports,omitempty"`
}

// ReportedAllocatable is what a real node offered to pods.
type ReportedAllocatable struct {
	// Its instance type.
	InstanceType string `json:"instanceType"`
	// Its image.
	ImageID string `json:"imageID"`
	// Its Node's status.allocatable.
	Resources corev1.ResourceList `json:"resources"`
}

// AvoidedNodes names a family or a zone in which a node failed to start, or did not take its pods.
type AvoidedNodes struct {
	// The revision that the node was launched from.
	Revision string `json:"revision"`
	// The label of the instance family, or of the zone.
	Key string `json:"key"`
	// Its value.
	Value string `json:"value"`
	// The shape of the pods that avoid such nodes. Empty means all pods.
	// +optional
	PodShape string `json:"podShape,omitempty"`
	// When the last such node was launched.
	LaunchedAt metav1.Time `json:"launchedAt"`
	// When it failed.
	At metav1.Time `json:"at"`
	// When such nodes are tried again.
	Until metav1.Time `json:"until"`
}
