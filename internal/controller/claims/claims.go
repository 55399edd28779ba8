// Package claims is the one place where the controller creates NodeClaims and starts their departures.
// Other reconcilers decide that a node is needed or must go, and ask here. Package launch then gives
// a claim its instance, and package termination carries a departure out.
package claims

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// Manager creates and removes claims for one term of leadership. It is safe for concurrent use.
type Manager struct {
	Client    client.Client
	APIReader client.Reader
	Patcher   kube.Patcher
	State     *state.State
	Events    events.EventRecorder
	Clock     clock.PassiveClock
	Log       logr.Logger

	// Planning is held from taking a snapshot to creating the last claim that was planned on it,
	// so that no limit is spent twice and a plan is launched as a whole.
	Planning sync.Mutex

	mu sync.Mutex
	// created holds the claims that this Manager has created and that are not launched yet.
	created sets.Set[types.UID]
}

// Create creates a claim that is to be launched. The caller holds m.Planning. The next snapshot has the claim.
func (m *Manager) Create(ctx context.Context, name string, spec v1.NodeClaimSpec) (*v1.NodeClaim, error) {
	claim := &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name:       name,
			Labels:     map[string]string{v1.LabelNodePool: spec.NodePool},
			Finalizers: []string{v1.Finalizer},
		},
		Spec: spec,
	}
	if err := m.Client.Create(ctx, claim); err != nil {
		return nil, fmt.Errorf("create claim %s: %w", name, err)
	}
	m.mu.Lock()
	if m.created == nil {
		m.created = sets.New[types.UID]()
	}
	m.created.Insert(claim.UID)
	m.mu.Unlock()
	m.State.Observe(claim)
	return claim, nil
}

// Created reports whether this Manager has created an unlaunched claim. Any other may come from a backup.
func (m *Manager) Created(claim *v1.NodeClaim) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.created.Has(claim.UID)
}

// ForgetAllBut makes Created forget every other claim. The caller holds m.Planning.
func (m *Manager) ForgetAllBut(unlaunched []*v1.NodeClaim) {
	keep := sets.New[types.UID]()
	for _, claim := range unlaunched {
		keep.Insert(claim.UID)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.created = m.created.Intersection(keep)
}

// StoreForAdoption stores a claim with the ID of a running instance, which keeps it from being launched.
// It creates the claim unless that has a UID. claim must be the caller's own copy.
func (m *Manager) StoreForAdoption(ctx context.Context, claim *v1.NodeClaim, instanceID string) error {
	mark := func() {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1.AnnotationAdopts, instanceID)
		if claim.DeletionTimestamp == nil {
			controllerutil.AddFinalizer(claim, v1.Finalizer)
		}
	}
	if claim.UID != "" {
		return m.Patcher.Patch(ctx, claim, kube.FailOnConflict, mark)
	}
	mark()
	if err := m.Client.Create(ctx, claim); err != nil {
		return fmt.Errorf("create a claim: %w", err)
	}
	return nil
}

// FailStart gives up on a claim that will not become a node. It records why on the
// claim and against its pool, and deletes it. claim must be the caller's own copy.
func (m *Manager) FailStart(ctx context.Context, claim *v1.NodeClaim, condition, reason, message string) error {
	if claim.DeletionTimestamp != nil {
		return nil
	}
	err := m.Patcher.PatchStatus(ctx, claim, kube.FailOnConflict, func() {
		kube.SetCondition(&claim.Status.Conditions, condition, false, reason, message)
		claim.Status.Departure = &v1.Departure{Reason: v1.ReasonFailedToStart, Message: message, StartedAt: metav1.NewTime(m.Clock.Now())}
	})
	if err != nil {
		return err
	}
	// A shortage at EC2 is no fault of the revision.
	if reason != v1.ReasonNoCapacity {
		failure := backoff.Failure{Revision: claim.Spec.Revision, Claim: claim.Name, Reason: reason, Message: message}
		if claim.Status.Instance != nil {
			failure.ImageID = claim.Status.Instance.ImageID
			failure.Family = claim.Status.Instance.Labels[v1.LabelInstanceFamily]
		}
		m.State.Failures.Add(claim.Spec.NodePool, failure)
	}
	logr.FromContextOrDiscard(ctx).Error(nil, "Failed to start", "claim", claim.Name, "pool", claim.Spec.NodePool, "reason", reason, "message", message)
	m.Events.Eventf(claim, nil, corev1.EventTypeWarning, reason, "Start", "%s", message)
	if err := m.Client.Delete(ctx, claim); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete claim %s: %w", claim.Name, err)
	}
	return nil
}

// Announce logs a message, and records it as an event of the claim and of its Node, where people look first.
func (m *Manager) Announce(claim *v1.NodeClaim, eventType, reason, message string) {
	loop.LogEvent(m.Log, eventType, reason, "claim", claim.Name, "node", claim.Status.NodeName, "note", message)
	m.Events.Eventf(claim, nil, eventType, reason, "Disrupt", "%s", message)
	if name := claim.Status.NodeName; name != "" {
		// kubectl describe finds a Node's events by its name in place of its UID.
		node := &corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name, UID: types.UID(name)}
		m.Events.Eventf(node, nil, eventType, reason, "Disrupt", "%s", message)
	}
}
