package provider

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// draw returns a JSON value of the field. It draws from few values, so that two draws are often equivalent in parts.
func draw(t *rapid.T, f *schema.Field) any {
	switch f.Type {
	case schema.Object:
		object := map[string]any{}
		for _, child := range f.Fields {
			if rapid.Bool().Draw(t, child.Name) {
				object[child.Name] = draw(t, child)
			}
		}
		return object
	case schema.Map:
		entries := map[string]any{}
		for _, key := range []string{"a", "b.c/d"}[:rapid.IntRange(0, 2).Draw(t, "entries")] {
			entries[key] = draw(t, f.Element)
		}
		return entries
	case schema.List:
		items := []any{}
		for range rapid.IntRange(0, 2).Draw(t, "items") {
			items = append(items, draw(t, f.Element))
		}
		return items
	}
	return rapid.SampledFrom(map[schema.Type][]any{
		schema.String: {"", "a", "7"}, schema.Duration: {"720h", "720h0m0s", "0s"}, schema.Quantity: {int64(1000), "1k", "0"},
		schema.IntOrString: {int64(0), int64(3), "10%"}, schema.Integer: {int64(0), int64(2)}, schema.Number: {0.0, 0.5}, schema.Boolean: {true, false},
	}[f.Type]).Draw(t, f.Name)
}

func TestPlansAndRefreshesKeepTheMeaning(t *testing.T) {
	for _, name := range []string{v1.KindNodePool, v1.KindEC2NodeClass, v1.KindClusterSettings} {
		kind, err := schema.Load(name)
		require.NoError(t, err)
		f := kind.Spec
		objectType := attributeType(f).TerraformType(t.Context())
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			old, next := draw(t, f), draw(t, f)
			prior, value := encode(f, objectType, old), encode(f, objectType, next)
			for what, result := range map[string]tftypes.Value{"encoded": value, "planned": planValue(f, prior, value), "refreshed": refreshValue(f, prior, value)} {
				require.True(t, f.Equivalent(next, decode(f, result)), what)
			}
			stored := kind.Default(kind.Object("a", decode(f, prior).(map[string]any)))["spec"]
			require.True(t, prior.Equal(refreshValue(f, prior, encode(f, objectType, stored))), "the API server's defaults show as a change")
		}))
	}
}
