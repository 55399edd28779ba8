package cluster

import (
	"slices"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// TaintUninitialized stays on a Node until the cloud provider has recognised it.
const TaintUninitialized = "node.cloudprovider.kubernetes.io/uninitialized"

// Node is one machine: a Node, a claim, or both. Build it with NewNode.
type Node struct {
	// Node is nil until the claim's instance has joined.
	Node *corev1.Node
	// Claim is nil on nodes that Tenon does not own.
	Claim *v1.NodeClaim
	// Pods are bound to it and have not finished, sorted by key.
	Pods []*Pod
	// Requested is what Pods request together.
	Requested Resources
	// InverseAntiAffinities holds the required anti-affinity terms of Pods.
	InverseAntiAffinities []InverseAntiAffinity
	// Revision is the claim's current revision, where it is known.
	Revision *v1.NodePoolRevision
	// UndecidedLabels is set while the claim is not launched. It holds the labels that depend on which instance type and zone
	// EC2 picks, with each value that they may take.
	UndecidedLabels map[string][]PossibleValue

	name, zone                              string
	labels                                  map[string]string
	capacity, allocatable                   Resources
	price                                   float64
	ready, initialized, disruptionCandidate bool
	// podLabels holds the hash of every label of Pods, sorted.
	podLabels []LabelHash
	// replicated holds the workloads that have a replica among Pods.
	replicated []unique.Handle[v1.Workload]
	// inputs tells the Cache whether it can reuse the node.
	inputs nodeInputs
}

// PossibleValue is a value that a label may take, or its absence.
type PossibleValue struct {
	Value   string
	Present bool
}

// NewNode joins a Node, its claim and its pods. Either of node and claim may be nil. The claim's
// revision may be nil too. The revision's instance types are read only while the claim is not launched.
func NewNode(node *corev1.Node, claim *v1.NodeClaim, pods []*Pod, revision *v1.NodePoolRevision, types []*catalog.InstanceType) *Node {
	n := &Node{Node: node, Claim: claim, Pods: pods, Revision: revision, replicated: replicatedAmong(pods)}
	for _, p := range pods {
		n.Requested.Add(&p.Requests, 1)
		for key, value := range p.Labels {
			n.podLabels = append(n.podLabels, HashLabel(key, value))
		}
		n.InverseAntiAffinities = append(n.InverseAntiAffinities, p.InverseAntiAffinities...)
	}
	slices.Sort(n.podLabels)
	n.podLabels = slices.Compact(n.podLabels)
	if node != nil {
		n.initialized = claim == nil || claim.Reached(v1.ConditionInitialized)
		n.labels = node.Labels
		n.capacity = NewResources(node.Status.Capacity)
		n.allocatable = NewResources(node.Status.Allocatable)
		n.ready = ReportsReady(node)
		n.disruptionCandidate = HasTaint(node, v1.TaintCandidate)
	}
	if claim != nil && claim.Status.Instance != nil {
		n.price = claim.Status.Instance.Price()
		// A device counts against the pool's limits even while its plugin is down.
		n.capacity = fillFromEstimate(n.capacity, claim.Status.Instance.Capacity)
		n.addDRAAllocatable()
	}
	if !n.initialized {
		n.predictUnreported(types)
	}
	n.name = n.Name()
	n.zone = n.labels[corev1.LabelTopologyZone]
	return n
}

// addDRAAllocatable adds to allocatable the extended resources that the node's pods use although the Node does not
// report them. A DRA driver serves those, so the amount comes from the estimate made at launch.
func (n *Node) addDRAAllocatable() {
	for _, used := range n.Requested.Extended {
		if reported := n.Node.Status.Capacity[used.Name]; used.Value > 0 && reported.IsZero() {
			estimated := Units(used.Name, n.Claim.Status.Instance.Allocatable[used.Name])
			n.allocatable = n.allocatable.With(used.Name, max(used.Value, estimated))
		}
	}
}

// ReportsReady reports whether a Node's Ready condition is true.
func ReportsReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// HasTaint reports whether a Node has a taint of the key.
func HasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}

// InitializedAt returns when the node's claim became initialized, or zero if it has not. Pods can land on it before then.
func (n *Node) InitializedAt() time.Time {
	if !n.Claim.Reached(v1.ConditionInitialized) {
		return time.Time{}
	}
	return meta.FindStatusCondition(n.Claim.Status.Conditions, v1.ConditionInitialized).LastTransitionTime.Time
}

// Name returns the Node's name, or the claim's until there is a Node.
func (n *Node) Name() string {
	if n.Node != nil {
		return n.Node.Name
	}
	return n.Claim.Name
}

// Pool returns the name of the claim's pool, or "" for a node that Tenon does not own.
func (n *Node) Pool() string {
	if n.Claim == nil {
		return ""
	}
	return n.Claim.Spec.NodePool
}

// Labels returns the node's labels and, until it is initialized, those that it is sure to get.
func (n *Node) Labels() map[string]string { return n.labels }

// Zone returns the node's zone, or "" while it is undecided.
func (n *Node) Zone() string { return n.zone }

// Allocatable returns what the node offers to pods: an estimate until it reports, and the least
// of its instance types until it is launched.
func (n *Node) Allocatable() Resources { return n.allocatable }

// Free returns what is left of Allocatable beside the node's pods.
func (n *Node) Free() Resources {
	free := n.Allocatable()
	free.Add(&n.Requested, -1)
	return free
}

// Capacity returns what the node counts against limits: until it is launched, the most of its instance types.
func (n *Node) Capacity() Resources { return n.capacity }

// Price returns dollars an hour at launch, the cheapest choice before that, and 0 where it is unknown.
func (n *Node) Price() float64 { return n.price }

// Initialized reports whether the node has finished starting. A Node without a claim always counts as initialized.
func (n *Node) Initialized() bool { return n.initialized }

// Ready reports whether the node is initialized and its Ready condition is true.
func (n *Node) Ready() bool { return n.initialized && n.ready }

// IsDisruptionCandidate reports whether the node carries v1.TaintCandidate. It may go soon, so pods from other nodes
// should not be moved to it.
func (n *Node) IsDisruptionCandidate() bool { return n.disruptionCandidate }

// SetDisruptionCandidate puts v1.TaintCandidate on a Node, or takes it off.
func SetDisruptionCandidate(node *corev1.Node, candidate bool) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == v1.TaintCandidate })
	if candidate {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1.TaintCandidate, Effect: corev1.TaintEffectPreferNoSchedule})
	}
}

// Leaving reports whether the Node or its claim is deleted or being disrupted.
// A Node that was deleted together with others stays in service until it is replaced.
func (n *Node) Leaving() bool {
	deleted := n.Node != nil && n.Node.DeletionTimestamp != nil
	if n.Claim == nil {
		return deleted
	}
	deletedAlone := deleted && !n.Claim.Reached(v1.ConditionNodeDeleted)
	return n.Claim.Leaving() || deletedAlone
}

// HeldUpLaunch returns the condition that says why the claim's launch is held up, or nil.
func HeldUpLaunch(claim *v1.NodeClaim) *metav1.Condition {
	launched := meta.FindStatusCondition(claim.Status.Conditions, v1.ConditionLaunched)
	if launched == nil || launched.Status != metav1.ConditionUnknown {
		return nil
	}
	return launched
}

// Departure returns the departure of the node's claim, or nil if there is no node, claim or departure.
func (n *Node) Departure() *v1.Departure {
	if n == nil || n.Claim == nil {
		return nil
	}
	return n.Claim.Status.Departure
}

// Terminating reports whether the node's departure has reached the phase Terminating, which follows the drain.
func (n *Node) Terminating() bool {
	d := n.Departure()
	return d != nil && d.Phase == v1.PhaseTerminating
}

// Created returns when the claim was created, or else the Node.
func (n *Node) Created() time.Time {
	if n.Claim != nil {
		return n.Claim.CreationTimestamp.Time
	}
	return n.Node.CreationTimestamp.Time
}

// MovablePods returns the pods that need another node when this one goes.
func (n *Node) MovablePods() []*Pod {
	return slices.DeleteFunc(slices.Clone(n.Pods), func(p *Pod) bool { return !p.Movable() })
}

// MayHavePodWith returns false only if no pod of the node has the label. It spares a search through the pods.
func (n *Node) MayHavePodWith(label LabelHash) bool {
	_, found := slices.BinarySearch(n.podLabels, label)
	return found
}

// Architecture returns amd64 or arm64, or "" while it is undecided.
func (n *Node) Architecture() string { return n.labels[corev1.LabelArchStable] }

// UpSince returns when an initialized node began to take pods.
func (n *Node) UpSince() time.Time {
	if n.Claim == nil {
		return n.Node.CreationTimestamp.Time
	}
	return n.InitializedAt()
}
