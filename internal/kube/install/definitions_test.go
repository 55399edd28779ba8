package install

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
)

// The API server runs the same validation, which compiles each CEL rule and bounds its cost.
func TestAPIServerAcceptsTheCRDs(t *testing.T) {
	components, err := definitions()
	require.NoError(t, err)
	require.Len(t, components, 5)
	for _, c := range components {
		t.Run(c.desired.GetName(), func(t *testing.T) {
			crd := c.desired.(*apiextensionsv1.CustomResourceDefinition)
			apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
			var internal apiextensions.CustomResourceDefinition
			require.NoError(t, apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd, &internal, nil))
			for _, problem := range validation.ValidateCustomResourceDefinition(t.Context(), &internal) {
				t.Errorf("%s: %s: %s", problem.Field, problem.Type, problem.Detail)
			}
		})
	}
}
