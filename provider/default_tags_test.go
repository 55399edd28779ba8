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
	for name, tc := range map[string]struct{ own, inherited, defaults, live, wantOwn, wantInherited string }{
		"no default tags":           {`{"a": "1"}`, `null`, `null`, `{"a": "2"}`, `{"a": "2"}`, `null`},
		"only default tags":         {`null`, `{"d": "1"}`, `{"d": "1"}`, `{"d": "1"}`, `null`, `{"d": "1"}`},
		"an own tag that overrides": {`{"d": "2"}`, `null`, `{"d": "1"}`, `{"d": "2"}`, `{"d": "2"}`, `null`},
		"a default that is removed": {`{"a": "1"}`, `{"d": "1"}`, `null`, `{"a": "1", "d": "1"}`, `{"a": "1"}`, `{"d": "1"}`},
		"a tag added by hand":       {`null`, `{"d": "1"}`, `{"d": "1"}`, `{"d": "1", "x": "1"}`, `{"x": "1"}`, `{"d": "1"}`},
		"an import":                 {`null`, `null`, `{"d": "1"}`, `{"a": "1", "d": "1"}`, `{"a": "1"}`, `{"d": "1"}`},
	} {
		state := attributes{"tags": tags(tc.live)}
		splitTags(state, attributes{"tags": tags(tc.own), terraform.DefaultTags: tags(tc.inherited)}, tags(tc.defaults))
		assert.Equal(t, tags(tc.wantOwn).String(), state["tags"].String(), name)
		assert.Equal(t, tags(tc.wantInherited).String(), state[terraform.DefaultTags].String(), name)
	}
	inherited := inheritedTags(tags(`{"a": "own", "b": null}`), tags(`{"a": "1", "b": "1", "c": "1"}`))
	assert.Equal(t, tags(`{"c": "1"}`).String(), inherited.String(), "a class's own key takes precedence")
}
