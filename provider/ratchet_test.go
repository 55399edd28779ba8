package provider

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

func TestOnlyAStoredValueMayBreakARatchetedRule(t *testing.T) {
	kind, err := schema.Load(v1.KindNodePool)
	require.NoError(t, err)
	r := &baseResource{kind: kind}
	block := serve(t).schemas.ResourceSchemas["tenon_node_pool"]
	pool := func(name, class, expiry, rest string) string {
		return `{"name": "` + name + `", "template": {"spec": {"node_class_ref": {"name": "` + class + `"}, "expire_after": "` + expiry + `"}}` + rest + `}`
	}
	const noState, lifetime = "null", "Under a minute"
	stored := pool("a", "a", "0s", `, "limits": {"gpu": "1"}`)
	for name, tc := range map[string]struct{ state, config, want string }{
		"a new pool":                 {noState, pool("a", "a", "0s", ""), lifetime},
		"a new pool, partly unknown": {noState, pool("?", "?", "1h", `, "limits": {"gpu": "1"}`), "did you mean nvidia.com/gpu?"},
		"a new value":                {pool("a", "a", "1h", ""), pool("a", "?", "0s", ""), lifetime},
		"no change":                  {stored, stored, ""},
		"a pause":                    {stored, pool("a", "a", "0s", `, "limits": {"gpu": "1"}, "disruption": {"paused": true}`), ""},
		"what may be no change":      {stored, pool("a", "?", "0s", `, "limits": {"gpu": "1"}`), ""},
		"an edit of the template":    {stored, pool("a", "b", "0s", `, "limits": {"gpu": "1"}`), lifetime},
		"an edit of the limit":       {stored, pool("a", "a", "0s", `, "limits": {"gpu": "2"}`), "named gpu"},
		"a new name":                 {stored, pool("b", "a", "0s", ""), lifetime},
	} {
		t.Run(name, func(t *testing.T) {
			var diags diag.Diagnostics
			r.checkRatcheted(t.Context(), attributesOf(value(t, block, tc.state)), attributesOf(value(t, block, tc.config)), &diags)
			if tc.want == "" {
				assert.Empty(t, diags)
				return
			}
			require.Len(t, diags.Errors(), 1)
			assert.Contains(t, diags[0].Detail(), tc.want)
		})
	}
}
