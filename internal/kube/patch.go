package kube

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// conflictRetries is enough for a Node, which its kubelet and several controllers write too.
const conflictRetries = 20

// OnConflict says what a patch does when the object has changed since the caller read it.
type OnConflict int

const (
	// Overwrite sends the patch regardless. It suits fields that have one writer. It does not suit
	// lists such as taints and finalizers, because a merge patch replaces a list whole.
	Overwrite OnConflict = iota
	// FailOnConflict returns the conflict, so that the caller can decide again.
	FailOnConflict
	// RetryOnConflict reads the object again and mutates that. If another object has taken its
	// name, the error is NotFound.
	RetryOnConflict
)

// Patcher changes objects with merge patches. Cached objects are trimmed, so an update would lose fields.
type Patcher struct {
	Client client.Client
	// APIReader reads past any cache, after a conflict.
	APIReader client.Reader
	// Observe, if set, is given each object as the API server has stored it.
	Observe func(runtime.Object)
}

// NewPatcher returns a Patcher for a client that has no cache.
func NewPatcher(c client.Client) Patcher { return Patcher{Client: c, APIReader: c} }

// Patch writes what mutate changes in obj, if anything, and leaves the answer in obj. So obj must be the caller's own copy.
func (p Patcher) Patch(ctx context.Context, obj client.Object, onConflict OnConflict, mutate func()) error {
	return p.patch(ctx, obj, onConflict, mutate, func(patch client.Patch) error { return p.Client.Patch(ctx, obj, patch) })
}

// PatchStatus is Patch for the status subresource.
func (p Patcher) PatchStatus(ctx context.Context, obj client.Object, onConflict OnConflict, mutate func()) error {
	return p.patch(ctx, obj, onConflict, mutate, func(patch client.Patch) error { return p.Client.Status().Patch(ctx, obj, patch) })
}

// AddFinalizer is Patch for giving obj Tenon's finalizer.
func (p Patcher) AddFinalizer(ctx context.Context, obj client.Object, onConflict OnConflict) error {
	return p.Patch(ctx, obj, onConflict, func() { controllerutil.AddFinalizer(obj, v1.Finalizer) })
}

// RemoveFinalizer is Patch for taking Tenon's finalizer off obj.
func (p Patcher) RemoveFinalizer(ctx context.Context, obj client.Object, onConflict OnConflict) error {
	return p.Patch(ctx, obj, onConflict, func() { controllerutil.RemoveFinalizer(obj, v1.Finalizer) })
}

func (p Patcher) patch(ctx context.Context, obj client.Object, onConflict OnConflict, mutate func(), send func(client.Patch) error) error {
	var options []client.MergeFromOption
	if onConflict != Overwrite {
		options = append(options, client.MergeFromWithOptimisticLock{})
	}
	backoff := retry.DefaultRetry
	backoff.Steps = 1
	if onConflict == RetryOnConflict {
		backoff.Steps = conflictRetries
	}
	name := obj.GetName()
	stale := false
	err := retry.RetryOnConflict(backoff, func() error {
		if stale {
			if err := p.reread(ctx, obj); err != nil {
				return err
			}
		}
		stale = true
		before := obj.DeepCopyObject().(client.Object)
		mutate()
		if equality.Semantic.DeepEqual(before, obj) {
			return nil
		}
		if err := send(client.MergeFromWithOptions(before, options...)); err != nil {
			return err
		}
		if p.Observe != nil {
			p.Observe(obj)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("patch %s: %w", name, err)
	}
	return nil
}

// reread replaces obj with what the API server has.
func (p Patcher) reread(ctx context.Context, obj client.Object) error {
	key := client.ObjectKeyFromObject(obj)
	uid := obj.GetUID()
	kind := obj.GetObjectKind().GroupVersionKind()
	// Decoding merges into maps, so the mutation that failed would survive in an object that was not emptied first.
	reflect.ValueOf(obj).Elem().SetZero()
	obj.GetObjectKind().SetGroupVersionKind(kind)
	if err := p.APIReader.Get(ctx, key, obj); err != nil {
		return err
	}
	if obj.GetUID() != uid {
		return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, key.Name)
	}
	return nil
}

// Delete deletes the object, and not a later one of its name. One that is gone or already being deleted
// is no error, though options, such as a shorter grace period, are still sent for the latter.
func Delete(ctx context.Context, c client.Writer, obj client.Object, options ...client.DeleteOption) error {
	if obj.GetDeletionTimestamp() != nil && len(options) == 0 {
		return nil
	}
	// A snapshot's objects are shared, and a client may write its answer into what it is given.
	target := obj.DeepCopyObject().(client.Object)
	err := c.Delete(ctx, target, append(options, client.Preconditions{UID: new(obj.GetUID())})...)
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("delete %s: %w", obj.GetName(), err)
	}
	return nil
}
