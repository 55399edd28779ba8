package apiserver

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type subresource struct {
	client Client
	name   string
}

func (s subresource) Create(_ context.Context, obj, body client.Object, opts ...client.SubResourceCreateOption) error {
	eviction, ok := body.(*policyv1.Eviction)
	if s.name != "eviction" || !ok {
		return ErrNotSimulated
	}
	options := cmp.Or(eviction.DeleteOptions, &metav1.DeleteOptions{})
	dryRun := len(options.DryRun)+len((&client.SubResourceCreateOptions{}).ApplyOptions(opts).DryRun) > 0
	return s.client.change(obj, func(stored client.Object) error {
		if err := check(stored, options.Preconditions); err != nil {
			return err
		}
		return s.client.Writer.evict(stored.(*corev1.Pod), options.GracePeriodSeconds, dryRun)
	})
}

func (s subresource) Update(ctx context.Context, obj client.Object, _ ...client.SubResourceUpdateOption) error {
	if s.name != "status" {
		return ErrNotSimulated
	}
	return s.client.update(ctx, obj, true)
}

func (s subresource) Patch(ctx context.Context, obj client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	if s.name != "status" {
		return ErrNotSimulated
	}
	return s.client.patch(ctx, obj, patch, true)
}

func (subresource) Get(context.Context, client.Object, client.Object, ...client.SubResourceGetOption) error {
	return ErrNotSimulated
}

func (subresource) Apply(context.Context, runtime.ApplyConfiguration, ...client.SubResourceApplyOption) error {
	return ErrNotSimulated
}
