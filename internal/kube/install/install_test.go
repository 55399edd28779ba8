package install

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func TestEnsureUpgradesAndNeverDowngrades(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, apiextensionsv1.AddToScheme(scheme))
	components, err := definitions()
	require.NoError(t, err)
	pools := components[0]
	for name, tc := range map[string]struct {
		level            int
		extraField, want bool
	}{
		"an older level":                {Level - 1, false, true},
		"another build of this level":   {Level, false, true},
		"a newer level":                 {Level + 1, false, false},
		"a field that this build lacks": {Level, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			installed := pools.desired.DeepCopyObject().(*apiextensionsv1.CustomResourceDefinition)
			installed.Annotations = map[string]string{annotationLevel: strconv.Itoa(tc.level), annotationDigest: "other"}
			spec := installed.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties
			delete(spec, "weight")
			if tc.extraField {
				spec["colour"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
			}
			kube := fake.NewClientBuilder().WithScheme(scheme).WithObjects(installed).Build()

			require.NoError(t, ensure(t.Context(), kube, pools))
			require.NoError(t, kube.Get(t.Context(), client.ObjectKeyFromObject(installed), installed))
			_, upgraded := installed.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["weight"]
			assert.Equal(t, tc.want, upgraded)
		})
	}
}

func TestOnlyAnObjectThatUsesANewFieldNeedsANewController(t *testing.T) {
	known := append(fieldLevels(), fieldLevel{2, v1.KindNodePool, []string{"spec", "budgets", "colour"}})
	pool := func(budget map[string]any) map[string]any {
		return map[string]any{"spec": map[string]any{"budgets": []any{map[string]any{}, budget}}}
	}
	plain, coloured := pool(map[string]any{"nodes": "1"}), pool(map[string]any{"colour": "red"})
	assert.NoError(t, check(known, v1.KindNodePool, plain, 1))
	assert.NoError(t, check(known, v1.KindNodePool, coloured, 2))
	assert.ErrorContains(t, check(known, v1.KindNodePool, coloured, 1), "colour needs a controller of compatibility level 2")
}
