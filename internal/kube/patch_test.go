package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestAPatchOfAStaleObject(t *testing.T) {
	for name, tc := range map[string]struct {
		onConflict OnConflict
		storedUID  types.UID
		wantErr    func(error) bool
		want       []string
	}{
		"overwrites the other's list":     {onConflict: Overwrite, want: []string{"ours"}},
		"fails":                           {onConflict: FailOnConflict, wantErr: apierrors.IsConflict, want: []string{"theirs"}},
		"is made again":                   {onConflict: RetryOnConflict, want: []string{"theirs", "ours"}},
		"spares a later object of a name": {onConflict: RetryOnConflict, storedUID: "later", wantErr: apierrors.IsNotFound, want: []string{"theirs"}},
	} {
		t.Run(name, func(t *testing.T) {
			stored := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: tc.storedUID, ResourceVersion: "2", Finalizers: []string{"theirs"}}}
			c := fake.NewClientBuilder().WithObjects(stored).Build()
			stale := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "1"}}

			err := NewPatcher(c).Patch(t.Context(), stale, tc.onConflict, func() { stale.Finalizers = append(stale.Finalizers, "ours") })
			if tc.wantErr == nil {
				require.NoError(t, err)
			} else {
				assert.True(t, tc.wantErr(err), "got %v", err)
			}
			require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(stored), stored))
			assert.Equal(t, tc.want, stored.Finalizers)
		})
	}
}

func TestAPatchThatChangesNothingIsNotSent(t *testing.T) {
	c := fake.NewClientBuilder().Build()
	absent := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
	assert.NoError(t, NewPatcher(c).Patch(t.Context(), absent, Overwrite, func() {}))
}
