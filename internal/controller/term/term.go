// Package term holds what the reconcilers of one leadership term share.
package term

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/aws/market"
	"github.com/tenon-sh/tenon/internal/aws/templates"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// Term lasts from winning the Lease to losing it. Nothing in it outlives that.
type Term struct {
	// Client reads from a cache of trimmed objects, so patch them and never update them.
	Client client.Client
	// Live reads from the API server.
	Live    client.Reader
	Clock   clock.WithTicker
	Log     logr.Logger
	Events  events.EventRecorder
	Metrics prometheus.Registerer

	AWS       *aws.Clients
	Identity  aws.Identity
	Instances *instances.Service
	Templates *templates.Service
	Market    *market.Service
	State     *state.State

	// Guest is nil in a resident host.
	Guest *Guest
	// PodName is empty where the host name stands for it.
	PodName string

	// Planning is held from taking a snapshot to creating the last claim planned
	// on it, so that no limit is spent twice and a plan is launched as a whole.
	Planning sync.Mutex

	// planned holds the UIDs of the claims that this term has created and not yet launched.
	planned sync.Map
}

// MayDisrupt reports whether this host may replace or remove the pool's nodes of its own accord.
func (t *Term) MayDisrupt(pool string) bool {
	return t.Guest == nil || t.Guest.has(pool)
}

// Patch writes what mutate changes in obj, if anything, so that the next snapshot holds it.
// obj must be the caller's own copy. With client.MergeFromWithOptimisticLock, a stale one conflicts.
func (t *Term) Patch(ctx context.Context, obj client.Object, mutate func(), opts ...client.MergeFromOption) error {
	return t.patch(obj, mutate, opts, func(p client.Patch) error { return t.Client.Patch(ctx, obj, p) })
}

// PatchStatus is Patch for the status.
func (t *Term) PatchStatus(ctx context.Context, obj client.Object, mutate func(), opts ...client.MergeFromOption) error {
	return t.patch(obj, mutate, opts, func(p client.Patch) error { return t.Client.Status().Patch(ctx, obj, p) })
}

func (t *Term) patch(obj client.Object, mutate func(), opts []client.MergeFromOption, send func(client.Patch) error) error {
	before, _ := obj.DeepCopyObject().(client.Object)
	mutate()
	if equality.Semantic.DeepEqual(before, obj) {
		return nil
	}
	if err := send(client.MergeFromWithOptions(before, opts...)); err != nil {
		return fmt.Errorf("patch %s: %w", obj.GetName(), err)
	}
	t.State.Observe(obj)
	return nil
}

// SetCondition sets a condition, keeping its transition time unless its status changes.
func (t *Term) SetCondition(conditions *[]metav1.Condition, kind string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(t.Clock.Now()),
	})
}
