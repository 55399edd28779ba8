package terraform

import (
	"bytes"
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

var loadKinds = sync.OnceValues(Kinds)

func kindOf(t *testing.T, resource string) *schema.Kind {
	kinds, err := loadKinds()
	require.NoError(t, err)
	return kinds[resource]
}

// attributes reads JSON in which the string "?" stands for an unknown value.
func attributes(t *testing.T, text string) map[string]any {
	decoder := json.NewDecoder(bytes.NewReader([]byte(text)))
	decoder.UseNumber()
	var values map[string]any
	require.NoError(t, decoder.Decode(&values))
	var mark func(value any) any
	mark = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			for key := range value {
				value[key] = mark(value[key])
			}
		case []any:
			for i := range value {
				value[i] = mark(value[i])
			}
		}
		if value == "?" {
			return Unknown{}
		}
		return value
	}
	mark(values)
	return values
}

func TestValuesConvertAsTerraformConvertsThem(t *testing.T) {
	pools := kindOf(t, PoolResource)
	for name, tc := range map[string]struct{ config, spec, problem string }{
		"a number for a string":       {config: `{"template": {"metadata": {"labels": {"a": 1.50, "b": true}}}}`, spec: `{"template": {"metadata": {"labels": {"a": "1.5", "b": "true"}}}}`},
		"a string for a number":       {config: `{"rollout": {"pause_after_wave": "2"}}`, spec: `{"rollout": {"pauseAfterWave": 2}}`},
		"a string for a boolean":      {config: `{"disruption": {"paused": "true"}}`, spec: `{"disruption": {"paused": true}}`},
		"counts and percentages":      {config: `{"rollout": {"steps": [1, "2", "50%"]}}`, spec: `{"rollout": {"steps": [1, 2, "50%"]}}`},
		"null for unset":              {config: `{"rollout": {"steps": null}, "limits": {"cpu": null}}`, spec: `{"rollout": {}, "limits": {}}`},
		"the resource's own values":   {config: `{"name": "a", "wait_for": "none"}`, spec: `{}`},
		"a fraction for a count":      {config: `{"rollout": {"pause_after_wave": 1.5}}`, problem: "spec.rollout.pauseAfterWave: must be a whole number"},
		"a word for a boolean":        {config: `{"disruption": {"paused": "yes"}}`, problem: "spec.disruption.paused: must be true or false"},
		"an object for a list":        {config: `{"disruption": {"budgets": {"nodes": 1}}}`, problem: "spec.disruption.budgets: must be a list"},
		"a list for an object":        {config: `{"rollout": [{"factor": 3}]}`, problem: "spec.rollout: must be an object"},
		"a list for a string":         {config: `{"rollout": {"bake_time": ["1m"]}}`, problem: "spec.rollout.bakeTime: must be a string"},
		"a typo":                      {config: `{"template": {"spec": {"taint": []}}}`, problem: `spec.template.spec: unknown key "taint"; did you mean taints?`},
		"a typo whose value is null":  {config: `{"rollout": {"baketime": null}}`, problem: "did you mean bake_time?"},
		"a typo beside an unknown":    {config: `{"disruption": {"budgets": ["?", {"node": "?"}]}}`, problem: `spec.disruption.budgets[1]: unknown key "node"; did you mean nodes?`},
		"a key of another object":     {config: `{"disruption": {"expireAfter": "1h"}}`, problem: "did you mean template.spec.expire_after?"},
		"a key that is like no other": {config: `{"template": {"flavour": {}}}`, problem: "the keys here are metadata, spec"},
		"a key of the class":          {config: `{"template": {"spec": {"kubelet": {}}}}`, problem: "it belongs in the pool's tenon_ec2_node_class"},
	} {
		t.Run(name, func(t *testing.T) {
			decoded := DecodeSpec(pools, attributes(t, tc.config), nil)
			if tc.problem != "" {
				require.Len(t, decoded.Problems, 1)
				assert.Contains(t, decoded.Problems[0].Error(), tc.problem)
				return
			}
			assert.Empty(t, decoded.Problems)
			spec, err := json.Marshal(decoded.Value)
			require.NoError(t, err)
			assert.JSONEq(t, tc.spec, string(spec))
		})
	}
}

func TestEveryKeyInCamelCaseIsRefusedWithItsName(t *testing.T) {
	for _, resource := range []string{PoolResource, ClassResource, SettingsResource} {
		kind := kindOf(t, resource)
		kind.Spec.Walk(func(object *schema.Field) {
			for _, f := range object.Fields {
				problems := Decode(kind, object, nil, map[string]any{f.Name: nil}).Problems
				if f.Name == f.SnakeName {
					assert.Empty(t, problems)
				} else if assert.Len(t, problems, 1, f.Name) {
					assert.True(t, strings.HasSuffix(problems[0].Message, "did you mean "+f.SnakeName+"?"), problems[0].Message)
				}
			}
		})
	}
}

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

func TestEncodingAndRespellingKeepTheMeaning(t *testing.T) {
	for _, resource := range []string{PoolResource, ClassResource, SettingsResource} {
		kind := kindOf(t, resource)
		f := kind.Spec
		t.Run(resource, rapid.MakeCheck(func(t *rapid.T) {
			old, next := draw(t, f), draw(t, f)
			prior, value := Encode(f, old), Encode(f, next)
			for what, result := range map[string]any{"encoded": value, "refreshed": Respell(kind, f, prior, value)} {
				decoded := Decode(kind, f, nil, result)
				require.Empty(t, decoded.Problems, what)
				require.True(t, f.Equivalent(next, decoded.Value), what)
			}
			stored := kind.Default(kind.Object("a", Decode(kind, f, nil, prior).Spec()))["spec"]
			require.Equal(t, prior, Respell(kind, f, prior, Encode(f, stored)), "the API server's defaults show as a change")
		}))
	}
}

func TestWhichEditsStartARollout(t *testing.T) {
	for name, tc := range map[string]struct {
		resource, after string
		want            bool
	}{
		"a pool's limits":         {PoolResource, `{"limits": {"cpu": "?"}, "min_nodes": 3}`, false},
		"a pool's expiry":         {PoolResource, `{"template": {"spec": {"expire_after": "1h"}}}`, false},
		"a pool's taints":         {PoolResource, `{"template": {"spec": {"taints": [{"key": "a"}]}}}`, true},
		"a pool's whole template": {PoolResource, `{"template": "?"}`, true},
		"a retry":                 {PoolResource, `{"rollout": {"retry_token": "1"}}`, true},
		"a class's tags":          {ClassResource, `{"default_tags": {"a": "?"}}`, false},
		"a class's image":         {ClassResource, `{"ami_selector_terms": [{"alias": "?"}]}`, true},
		"the cluster's limits":    {SettingsResource, `{"limits": {"cpu": 1}}`, false},
		"the cluster's network":   {SettingsResource, `{"networking": {"reserved_interfaces": 1}}`, true},
	} {
		edit := Edit{Kind: kindOf(t, tc.resource), Before: map[string]any{}, After: attributes(t, tc.after)}
		assert.Equal(t, tc.want, edit.StartsRollout(), name)
	}
}
