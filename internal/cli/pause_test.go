package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/kube"
)

func clientWith(objects ...client.Object) client.Client {
	return fake.NewClientBuilder().WithScheme(kube.Scheme()).WithObjects(objects...).Build()
}

func annotatedPool(name string, annotations ...string) *v1.NodePool {
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
	for _, key := range annotations {
		metav1.SetMetaDataAnnotation(&pool.ObjectMeta, key, "true")
	}
	return pool
}

func TestResumeSaysWhatItEndedAndWhatStillHolds(t *testing.T) {
	const note = "Note: the rollout of pool slow has a pause of its own, which still holds; 'tenon rollout resume slow' ends it.\n"
	const nothing = "Nothing changed: pool slow had no pause for this command to end.\n"
	for want, annotations := range map[string][]string{
		"Resumed pool slow.\n":                   {v1.AnnotationPaused},
		"Ended the pause of pool slow.\n" + note: {v1.AnnotationPaused, v1.AnnotationRolloutPaused},
		nothing + note:                           {v1.AnnotationRolloutPaused},
		nothing:                                  nil,
	} {
		var out strings.Builder
		require.NoError(t, resume(t.Context(), clientWith(annotatedPool("slow", annotations...)), scope{"slow"}, &out))
		assert.Equal(t, want, out.String())
	}
}

func TestRolloutStatusTellsOfAPauseBeforeTheControllerDoes(t *testing.T) {
	settings := &v1.ClusterSettings{ObjectMeta: annotatedPool(v1.ClusterSettingsName, v1.AnnotationPaused).ObjectMeta}
	views, err := readRollouts(t.Context(), clientWith(annotatedPool("web", v1.AnnotationPaused), settings), scope{"web"})
	require.NoError(t, err)
	assert.Contains(t, views[0].progress(), "Paused: pool web is paused (tenon resume web ends that)")
	assert.Contains(t, views[0].progress(), "Paused: the cluster is paused")
}
