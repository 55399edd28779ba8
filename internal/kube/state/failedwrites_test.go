package state

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/kube"
)

func TestAFailedWriteIsRereadUntilTheAPIServerAnswers(t *testing.T) {
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "main"}}
	pool.Status.Rollout.Phase = v1.PhaseRollingBack
	server := fake.NewClientBuilder().WithScheme(kube.Scheme()).WithObjects(pool).Build()
	errDown := errors.New("connection refused")
	down := interceptor.NewClient(server, interceptor.Funcs{
		Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
			return errDown
		},
		Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error { return errDown },
		SubResourceUpdate: func(context.Context, client.Client, string, client.Object, ...client.SubResourceUpdateOption) error {
			return errDown
		},
	})
	s := New(nil, clock.RealClock{})
	tracking := s.TrackFailedWrites(down)
	require.ErrorIs(t, tracking.Status().Update(t.Context(), pool), errDown)
	require.ErrorIs(t, tracking.Create(t.Context(), &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "never-stored"}}), errDown)

	require.ErrorIs(t, s.RereadFailedWrites(t.Context(), down), errDown)
	require.NoError(t, s.RereadFailedWrites(t.Context(), server))

	snapshot := s.Snapshot()
	require.Len(t, snapshot.Pools, 1)
	assert.Equal(t, v1.PhaseRollingBack, snapshot.Pools[0].Status.Rollout.Phase)
	assert.Empty(t, snapshot.Nodes)
	assert.NoError(t, s.RereadFailedWrites(t.Context(), down), "nothing is left to read")
}
