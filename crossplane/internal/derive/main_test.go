package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

func TestForProviderHasEveryFieldAndNoDefault(t *testing.T) {
	for _, kind := range schema.DeclaredKinds() {
		t.Run(kind, func(t *testing.T) {
			source, err := parse(v1.CRD(kind))
			require.NoError(t, err)
			shipped, err := parse(os.ReadFile(fileOf("../../crds", kind)))
			require.NoError(t, err)
			forProvider := specOf(shipped).Properties["forProvider"]
			assert.Empty(t, forProvider.Required)
			assertCovers(t, "forProvider", specOf(source), forProvider)
		})
	}
}

func assertCovers(t *testing.T, path string, want, got props) {
	require.Equal(t, want.Type, got.Type, "%s; run make generate-all", path)
	assert.Equal(t, want.Enum, got.Enum, path)
	assert.Nil(t, got.Default, path)
	for name, field := range want.Properties {
		require.Contains(t, got.Properties, name, "%s; run make generate-all", path)
		assertCovers(t, path+"."+name, field, got.Properties[name])
	}
	if want.Items != nil {
		assertCovers(t, path+"[]", *want.Items.Schema, *got.Items.Schema)
	}
	if want.AdditionalProperties != nil {
		assertCovers(t, path+"{}", *want.AdditionalProperties.Schema, *got.AdditionalProperties.Schema)
	}
}
