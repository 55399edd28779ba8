package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestOfTwoWhoLoadedAValueOnlyOneCanChangeIt(t *testing.T) {
	c := fake.NewClientBuilder().Build()
	load := func() *ConfigMap[int] {
		loaded, err := Load(t.Context(), c, "counter", JSON[int]{Key: "n"})
		require.NoError(t, err)
		return loaded
	}
	// The first round creates the ConfigMap, and the second updates it.
	for n := 1; n <= 2; n++ {
		first, second := load(), load()
		require.NoError(t, first.Save(t.Context(), c, n))
		require.Error(t, second.Save(t.Context(), c, -n))
		assert.Equal(t, n-1, second.Value)
		assert.Equal(t, n, load().Value)
	}

	unchanged := load()
	require.NoError(t, unchanged.Save(t.Context(), c, unchanged.Value))
	assert.Equal(t, unchanged.Object().ResourceVersion, load().Object().ResourceVersion)
}

func TestADamagedValueIsNamedWithTheWayOut(t *testing.T) {
	c := fake.NewClientBuilder().Build()
	text, err := Load(t.Context(), c, "counter", JSON[string]{Key: "n"})
	require.NoError(t, err)
	require.NoError(t, text.Save(t.Context(), c, "seven"))

	_, err = Load(t.Context(), c, "counter", JSON[int]{Key: "n", WayOut: "delete it"})
	assert.ErrorContains(t, err, "ConfigMap kube-system/counter is damaged; delete it")
}
