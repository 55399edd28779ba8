package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// TaintClosed (NoSchedule) keeps pods off a node while a pod that must not land there is pending. That is a
// pod whose workload has failed on such nodes, or one that tolerates TaintDisrupted. A rollout also sets it on
// its ClosedNodes.
const TaintClosed = "tenon.sh/closed"

// Workload names what keeps pods running. A Deployment stands for its ReplicaSets.
type Workload struct {
	// Such as Deployment or StatefulSet.
	Kind string `json:"kind"`
	// Its namespace.
	Namespace string `json:"namespace"`
	// Its name.
	Name string `json:"name"`
}

// String returns the form that messages use, such as "Deployment shop/web".
func (w Workload) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

// Move records that a drain has removed Ready pods of a workload. It ends when their successors are Ready.
type Move struct {
	// Whose pods they are.
	Workload Workload `json:"workload"`
	// How many Ready pods the workload had, and must have again.
	Ready int32 `json:"ready"`
	// The UIDs of the pods that were last chosen for eviction. They no longer count as Ready.
	// +optional
	Pods []types.UID `json:"pods,omitempty"`
	// When the first pod was chosen. Pods created since then count as successors.
	StartedAt metav1.Time `json:"startedAt"`
	// When one of the workload's old pods was last seen, to within a few minutes.
	LastPodAt metav1.Time `json:"lastPodAt"`
}

// FailedMoveState is how far the repair of a failed move has got.
type FailedMoveState string

// The states of a failed move.
const (
	// MoveTakingBack: the failed pods are being replaced on other nodes. No other pod of the workload is moved.
	MoveTakingBack FailedMoveState = "TakingBack"
	// MoveTakenBack: they are Ready there, so the workload is kept off the nodes on which it failed.
	MoveTakenBack FailedMoveState = "TakenBack"
	// MoveUnrecovered: they are not Ready there either, so those nodes are not to blame.
	// No other pod of the workload is moved until it has recovered.
	MoveUnrecovered FailedMoveState = "Unrecovered"
)

// FailedMove records that pods which Tenon moved did not turn Ready, and where.
type FailedMove struct {
	// Whose pods they are.
	Workload Workload `json:"workload"`
	// The version of the workload that failed. Another version gets another try.
	Version string `json:"version"`
	// TakingBack, TakenBack or Unrecovered.
	State FailedMoveState `json:"state"`
	// The revision of the nodes on which the pods failed. Empty if they found no node, or one that is not Tenon's.
	// +optional
	Revision string `json:"revision,omitempty"`
	// If set, only nodes of this architecture are blamed, because the pods came from another.
	// +optional
	Architecture string `json:"architecture,omitempty"`
	// If set, only this node is blamed, because the workload is healthy on others like it.
	// +optional
	Node string `json:"node,omitempty"`
	// How many Ready pods the workload has once it has recovered.
	Ready int32 `json:"ready"`
	// The UIDs of the failed pods that are to be replaced.
	// +optional
	Pods []types.UID `json:"pods,omitempty"`
	// The evidence.
	Message string `json:"message"`
	// When the failure was seen.
	At metav1.Time `json:"at"`
}

// Open reports whether the workload is still short of Ready pods.
func (m *FailedMove) Open() bool { return m.State != MoveTakenBack }

// BlamesNodes reports whether the workload is to be kept off the nodes on which it failed.
func (m *FailedMove) BlamesNodes() bool {
	namesNodes := m.Revision != "" || m.Node != ""
	return namesNodes && m.State != MoveUnrecovered
}

// Nodes describes the nodes on which the workload failed, for people.
func (m *FailedMove) Nodes() string {
	switch {
	case m.Node != "":
		return "node " + m.Node
	case m.Architecture != "":
		return m.Architecture + " nodes of revision " + m.Revision
	}
	return "nodes of revision " + m.Revision
}
