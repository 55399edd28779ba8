package provider

import (
	"encoding/json"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/internal/frontend/terraform"
)

func TestARefreshTellsOwnTagsFromDefaultOnes(t *testing.T) {
	tags := func(text string) tftypes.Value {
		var value any
		require.NoError(t, json.Unmarshal([]byte(text), &value))
		return typed(value, tagsType())
	}
	for name, tc := range map[string]struct{ own, all, defaults, live, want string }{
		"no default tags":           {`{"a": "1"}`, `{"a": "1"}`, `null`, `{"a": "2"}`, `{"a": "2"}`},
		"only default tags":         {`null`, `{"d": "1"}`, `{"d": "1"}`, `{"d": "1"}`, `null`},
		"an own tag that overrides": {`{"d": "2"}`, `{"d": "2"}`, `{"d": "1"}`, `{"d": "2"}`, `{"d": "2"}`},
		"a default that is removed": {`{"a": "1"}`, `{"a": "1", "d": "1"}`, `null`, `{"a": "1", "d": "1"}`, `{"a": "1"}`},
		"a tag added by hand":       {`null`, `{"d": "1"}`, `{"d": "1"}`, `{"d": "1", "x": "1"}`, `{"x": "1"}`},
		"an import":                 {`null`, `null`, `{"d": "1"}`, `{"a": "1", "d": "1"}`, `{"a": "1"}`},
	} {
		state := attributes{"tags": tags(tc.live)}
		splitTags(state, attributes{"tags": tags(tc.own), terraform.AllTags: tags(tc.all)}, tags(tc.defaults))
		assert.Equal(t, tags(tc.want).String(), state["tags"].String(), name)
		assert.Equal(t, tags(tc.live).String(), state[terraform.AllTags].String(), name)
	}
}
