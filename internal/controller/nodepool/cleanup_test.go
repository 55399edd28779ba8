package nodepool

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	testclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

// crdReader serves one CRD, and counts the reads.
type crdReader struct {
	client.Reader
	deletedAt *metav1.Time
	reads     int
}

func (r *crdReader) Get(_ context.Context, _ client.ObjectKey, crd client.Object, _ ...client.GetOption) error {
	r.reads++
	crd.SetUID("crd")
	crd.SetDeletionTimestamp(r.deletedAt)
	return nil
}

func TestADeletedPoolThatStaysSeldomReadsItsCRDAndStillGoesWithIt(t *testing.T) {
	clock := testclock.NewFakeClock(time.Now())
	deletedAt := new(metav1.NewTime(clock.Now()))
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "default", UID: "pool", DeletionTimestamp: deletedAt, Finalizers: []string{v1.Finalizer}}}
	pool.Spec.DeletionProtection = true
	c := fake.NewClientBuilder().WithScheme(kube.Scheme()).WithObjects(pool).Build()
	crd := &crdReader{}
	r := &Reconciler{
		APIReader: crd, Patcher: kube.NewPatcher(c),
		recentCRDChecks: cache.NewExpiringWithClock(clock),
	}

	for range 100 {
		require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(pool), pool))
		require.NoError(t, r.finishDeletion(t.Context(), &cluster.Snapshot{}, pool))
		clock.Step(minInterval)
	}
	assert.Equal(t, 2, crd.reads, "in 20 seconds")

	crd.deletedAt = deletedAt
	clock.Step(crdCheckInterval)
	require.NoError(t, r.finishDeletion(t.Context(), &cluster.Snapshot{}, pool))
	assert.True(t, apierrors.IsNotFound(c.Get(t.Context(), client.ObjectKeyFromObject(pool), pool)))
}
