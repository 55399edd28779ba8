package manifest_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/karpenter"
)

// listedCluster serves the kinds of its objects, and refuses to list one of them.
type listedCluster struct {
	client.Client
	objects   []unstructured.Unstructured
	forbidden string
}

func (c listedCluster) RESTMapper() meta.RESTMapper {
	var versions []schema.GroupVersion
	for _, o := range c.objects {
		versions = append(versions, o.GroupVersionKind().GroupVersion())
	}
	mapper := meta.NewDefaultRESTMapper(versions)
	for _, o := range c.objects {
		mapper.Add(o.GroupVersionKind(), meta.RESTScopeRoot)
	}
	return mapper
}

func (c listedCluster) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	list := into.(*unstructured.UnstructuredList)
	if list.GetKind() == c.forbidden {
		return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role"))
	}
	for _, o := range c.objects {
		if o.GroupVersionKind() == list.GroupVersionKind() {
			list.Items = append(list.Items, o)
		}
	}
	return nil
}

func TestAClustersControllerSettingsConvert(t *testing.T) {
	var cluster listedCluster
	for _, text := range []string{
		karpenterPool, object("tenon.sh/v1", "NodePool", "{}"),
		controllerDeployment("env: [{name: KARPENTER_SERVICE, value: karpenter}, {name: INTERRUPTION_QUEUE, value: prod}, {name: RESERVED_ENIS, value: '1'}]"),
	} {
		var o unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(text), &o))
		cluster.objects = append(cluster.objects, o)
	}
	read := func(options karpenter.Options) *manifest.Files {
		contents, err := manifest.ReadCluster(t.Context(), cluster)
		require.NoError(t, err)
		return manifest.FromContents(t.Context(), contents, manifest.Options{Karpenter: options})
	}

	files := read(karpenter.Options{})
	assert.Equal(t, "prod", files.Settings.Spec.Interruption.Queue)
	existing, err := manifest.Existing(t.Context(), cluster, files.Declarations)
	require.NoError(t, err)
	require.Len(t, existing, 1, "the settings do not exist yet")
	assert.Equal(t, "web", existing[0].Name)

	migrated := read(karpenter.Options{BesideKarpenter: true}).Settings.Spec
	assert.Nil(t, migrated.Interruption, "Karpenter still reads its queue")
	assert.EqualValues(t, 1, migrated.Networking.ReservedInterfaces)

	cluster.forbidden = "Deployment"
	files = read(karpenter.Options{})
	assert.Len(t, files.Pools, 1)
	assert.Contains(t, problems(files), "warning: the settings of Karpenter's controller are left out")
}

func TestWhatIsBeingDeletedIsLeftOut(t *testing.T) {
	const deleting = "\n  deletionTimestamp: '2026-01-01T00:00:00Z'"
	own := replace(karpenterPool, "karpenter.sh/v1", "tenon.sh/v1")
	old := func(text string) string { return replace(text, "name: web", "name: old"+deleting) }
	for name, tc := range map[string]struct {
		objects  []string
		imported int
	}{
		"Tenon's":                 {[]string{own, old(own)}, 1},
		"the last of Karpenter's": {[]string{own, old(karpenterPool)}, 1},
		"Karpenter's and a twin":  {[]string{karpenterPool, old(karpenterPool), replace(own, "name: web", "name: web"+deleting)}, 0},
	} {
		var cluster listedCluster
		for _, text := range tc.objects {
			var o unstructured.Unstructured
			require.NoError(t, yaml.Unmarshal([]byte(text), &o))
			cluster.objects = append(cluster.objects, o)
		}
		contents, err := manifest.ReadCluster(t.Context(), cluster)
		require.NoError(t, err)
		files := manifest.FromContents(t.Context(), contents, manifest.Options{SkipDeleted: true})
		require.Len(t, files.Pools, 1, name)
		assert.Equal(t, "web", files.Pools[0].Name, name)
		assert.Contains(t, notes(files), "note: NodePool/old: left out, because it is being deleted", name)
		existing, err := manifest.Existing(t.Context(), cluster, files.Declarations)
		require.NoError(t, err)
		assert.Len(t, existing, tc.imported, name)
	}
}
