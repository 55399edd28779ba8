package cluster

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// ForeignDeparture is the value of v1.AnnotationDeparture. `tenon migrate` writes it to have the controller drain a
// node of Karpenter's, which has no Tenon claim whose status could hold the departure. The controller takes it as far
// as the phase Terminating, and never touches the instance.
type ForeignDeparture struct {
	// Pool is the Tenon pool whose settings apply.
	Pool string `json:"pool"`
	// WantedUntil works like a lease: the command renews it while it runs, and zeroes it to withdraw the departure. After
	// that time the controller reopens the node, so a command that is killed leaves no taint behind.
	WantedUntil time.Time `json:"wantedUntil,omitzero"`
	// Departure and Abandoned mean what they do in a claim's status.
	Departure *v1.Departure   `json:"departure,omitempty"`
	Abandoned *v1.Abandonment `json:"abandoned,omitempty"`
}

// ForeignDepartureOf returns what the Node's annotation says, or the zero value if it has none that can be read.
func ForeignDepartureOf(node *corev1.Node) ForeignDeparture {
	text, annotated := node.Annotations[v1.AnnotationDeparture]
	if !annotated || node.Labels[v1.LabelDeparting] == "" {
		return ForeignDeparture{}
	}
	var f ForeignDeparture
	if json.Unmarshal([]byte(text), &f) != nil {
		return ForeignDeparture{}
	}
	return f
}

// Wanted reports whether the node is still to go at that time.
func (f ForeignDeparture) Wanted(at time.Time) bool { return at.Before(f.WantedUntil) }

// Active reports whether the node is leaving, or has been reopened and may yet have to take pods back.
func (f ForeignDeparture) Active() bool {
	takingBack := f.Abandoned != nil && len(f.Abandoned.Moves) > 0
	return f.Departure != nil || takingBack
}

// Store writes the Node's annotation, or removes it if the departure was withdrawn and is over.
func (f ForeignDeparture) Store(node *corev1.Node) {
	if !f.Active() && f.WantedUntil.IsZero() {
		delete(node.Annotations, v1.AnnotationDeparture)
		delete(node.Labels, v1.LabelDeparting)
		return
	}
	text, _ := json.Marshal(f) // Strings, numbers and times always encode.
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, v1.AnnotationDeparture, string(text))
	metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelDeparting, "true")
}

// placeholderKind is the kind of a placeholder claim, so that events about the claim are recorded on its Node.
const placeholderKind = "Node"

// PlaceholderClaim returns a claim for a Node that Tenon does not own, so that decisions can treat it as a node of the pool.
// The claim exists only in memory.
func (f ForeignDeparture) PlaceholderClaim(node *corev1.Node) *v1.NodeClaim {
	return &v1.NodeClaim{
		TypeMeta:   metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.String(), Kind: placeholderKind},
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, UID: node.UID, CreationTimestamp: node.CreationTimestamp},
		Spec:       v1.NodeClaimSpec{NodePool: f.Pool},
		Status: v1.NodeClaimStatus{
			NodeName:   node.Name,
			Instance:   &v1.Instance{ID: v1.InstanceID(node.Spec.ProviderID), Zone: node.Labels[corev1.LabelTopologyZone]},
			Conditions: []metav1.Condition{{Type: v1.ConditionInitialized, Status: metav1.ConditionTrue, LastTransitionTime: node.CreationTimestamp}},
			Departure:  f.Departure,
			Abandoned:  f.Abandoned,
		},
	}
}

// IsPlaceholderClaim reports whether the claim was made by PlaceholderClaim.
func IsPlaceholderClaim(claim *v1.NodeClaim) bool {
	return claim != nil && claim.Kind == placeholderKind
}

// Foreign reports whether the node belongs to another controller, and so has only a placeholder claim.
func (n *Node) Foreign() bool { return IsPlaceholderClaim(n.Claim) }

// WithForeignDepartures returns the snapshot with a placeholder claim for each node that has an active
// ForeignDeparture. It is for code that moves pods. Code that launches or terminates instances must not be given it.
func (s *Snapshot) WithForeignDepartures() *Snapshot {
	view := *s
	view.Nodes = slices.Clone(s.Nodes)
	for i, n := range s.Nodes {
		if n.Claim != nil {
			continue
		}
		if f := ForeignDepartureOf(n.Node); f.Active() {
			view.Nodes[i] = NewNode(n.Node, f.PlaceholderClaim(n.Node), n.Pods, nil, nil)
		}
	}
	return &view
}
