package termination

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestAStoppingControllerFinishesItsEvictionAndStartsNoOther(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	requests := 0
	c := interceptor.NewClient(nil, interceptor.Funcs{
		SubResourceCreate: func(ctx context.Context, _ client.Client, _ string, _, _ client.Object, _ ...client.SubResourceCreateOption) error {
			requests++
			stop()
			return ctx.Err()
		},
	})
	p := &pass{client: c}
	assert.NoError(t, p.requestEviction(ctx, &corev1.Pod{}))
	assert.ErrorIs(t, p.requestEviction(ctx, &corev1.Pod{}), context.Canceled)
	assert.Equal(t, 1, requests)
}
