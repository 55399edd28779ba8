package v1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AnnotationRefusedAt holds a time. The controller sets it on a pod that kube-scheduler has kept off
// nodes with room for it. No node that was up by that time is counted on for the pod again.
const AnnotationRefusedAt = "tenon.sh/refused-at"

// ReasonLaunchesWasted: pods wait, because the nodes that the pool launched for such pods did not take them.
const ReasonLaunchesWasted = "LaunchesWasted"

// MostWastedLaunches is how many launches of one revision may be wasted on pods of one shape.
const MostWastedLaunches = 2

// LaunchStatus is what a pool has learnt from launches that did not go as planned.
type LaunchStatus struct {
	// The pods that nodes were launched for in vain.
	// +optional
	Wasted []WastedLaunch `json:"wasted,omitempty"`
	// How real nodes differ from the estimate. New nodes are planned with these.
	// +optional
	Differences []NodeDifference `json:"differences,omitempty"`
	// The families and zones that are used only for pods that nothing else takes.
	// +optional
	Avoided []AvoidedNodes `json:"avoided,omitempty"`
	// When the pool was last given another try. Claims from before then count for nothing.
	// +optional
	RetriedAt *metav1.Time `json:"retriedAt,omitempty"`
	// A digest of the DaemonSets that may run on the pool's nodes. A change to them may be the cure, and so gives another try.
	// +optional
	DaemonSets string `json:"daemonSets,omitempty"`
}

// Empty reports whether there is nothing to plan with.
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
	// The claim of the last.
	Claim string `json:"claim"`
	// What was seen on its node.
	Message string `json:"message"`
	// When the first was launched.
	FirstLaunchedAt metav1.Time `json:"firstLaunchedAt"`
	// When the last was launched.
	LaunchedAt metav1.Time `json:"launchedAt"`
	// When its node joined, or was given up.
	JoinedAt metav1.Time `json:"joinedAt"`
	// Whether that node never started.
	// +optional
	FailedToStart bool `json:"failedToStart,omitempty"`
	// The instance families that had a Ready node of the revision then. The next launch prefers them.
	// +optional
	StartedFamilies []string `json:"startedFamilies,omitempty"`
	// When such pods get one more node. It is set after a failed start, whose cause may pass without a trace in the cluster.
	// +optional
	NextTryAt *metav1.Time `json:"nextTryAt,omitempty"`
	// Whether that time has come.
	// +optional
	TryingAgain bool `json:"tryingAgain,omitempty"`
	// When such a pod was seen on one of the nodes after all, or on a later one.
	// +optional
	LandedAt *metav1.Time `json:"landedAt,omitempty"`
}

// OnTrial reports whether such pods get one node at a time, until one of them has landed.
func (w *WastedLaunch) OnTrial() bool { return w.LandedAt == nil && !w.Exhausted() }

// Exhausted reports whether such pods get no further node from the revision.
func (w *WastedLaunch) Exhausted() bool { return w.Repeated() && !w.TryingAgain }

// Repeated reports whether as many launches were wasted as may be, and no such pod has landed since.
func (w *WastedLaunch) Repeated() bool { return w.LandedAt == nil && w.Count >= MostWastedLaunches }

// NodeDifference is how real nodes differ from what was planned.
type NodeDifference struct {
	// The revision that they were launched from.
	Revision string `json:"revision"`
	// The architecture, accelerator and capacity type of the nodes that it holds for, as labels. An empty value means that the node had no such label, and narrows nothing.
	NodeLabels map[string]string `json:"nodeLabels"`
	// The claim on whose node it was last seen.
	Claim string `json:"claim"`
	// When that was launched.
	LaunchedAt metav1.Time `json:"launchedAt"`
	// Whether two nodes have shown the same taints and labels. Until then those keep no pod from a launch.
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
	// What runs on the nodes before any pod that could run elsewhere, where no DaemonSet's template says so.
	// +optional
	Residents []Resident `json:"residents,omitempty"`
	// What a node offered to pods, where that was less than its estimate.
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
