package suspend

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func pool(t *testing.T, group, spec string) *unstructured.Unstructured {
	t.Helper()
	var o unstructured.Unstructured
	require.NoError(t, o.UnmarshalJSON([]byte(`{"apiVersion":"`+group+`/v1","kind":"NodePool","metadata":{"name":"a"},"spec":`+spec+`}`)))
	return &o
}

func TestUndoRestoresWhatApplyReplaced(t *testing.T) {
	const noDisruption = `"disruption":{"budgets":[{"nodes":"0"}]}`
	for name, tc := range map[string]struct{ group, before, stopped string }{
		"limits and budgets":         {"karpenter.sh", `{"limits":{"cpu":1000,"memory":"1Ti"},"disruption":{"budgets":[{"nodes":"20%"}]}}`, `{"limits":{"cpu":"0"},` + noDisruption + `}`},
		"neither limits nor budgets": {"karpenter.sh", `{"disruption":{}}`, `{"limits":{"cpu":"0"},` + noDisruption + `}`},
		"a static pool":              {"karpenter.sh", `{"replicas":3,"disruption":{}}`, `{"replicas":3,"limits":{"nodes":"0"},` + noDisruption + `}`},
		"Tenon's pool":               {"tenon.sh", `{"limits":{"nodes":3}}`, `{"limits":{"cpu":"0"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			p := pool(t, tc.group, tc.before)
			assert.False(t, InEffect(p))
			for range 2 {
				require.NoError(t, Apply(p))
				assert.True(t, InEffect(p) && HasOriginals(p))
				assert.Equal(t, pool(t, tc.group, tc.stopped).Object["spec"], p.Object["spec"])
			}
			require.NoError(t, Undo(p))
			assert.False(t, HasOriginals(p))
			assert.Equal(t, pool(t, tc.group, tc.before).Object["spec"], p.Object["spec"])
		})
	}
}

func TestUndoKeepsLaterEdits(t *testing.T) {
	p := pool(t, "karpenter.sh", `{"limits":{"cpu":"10"},"disruption":{"budgets":[{"nodes":"5"}]}}`)
	require.NoError(t, Apply(p))
	require.NoError(t, unstructured.SetNestedField(p.Object, "20", "spec", "limits", "cpu"))
	assert.False(t, InEffect(p))
	require.NoError(t, Undo(p))
	assert.Equal(t, pool(t, "karpenter.sh", `{"limits":{"cpu":"20"},"disruption":{"budgets":[{"nodes":"5"}]}}`).Object["spec"], p.Object["spec"])
}

func TestAFailedApplyLeavesThePoolUnchanged(t *testing.T) {
	const spec = `{"limits":{"cpu":"10"},"disruption":"not an object"}`
	p := pool(t, "karpenter.sh", spec)
	require.Error(t, Apply(p))
	assert.Equal(t, pool(t, "karpenter.sh", spec), p)
}
