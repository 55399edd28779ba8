package render_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/render"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

var update = flag.Bool("update", false, "rewrite the expected files")

func load(t *testing.T, path string, stdin []byte) *manifest.Files {
	files := manifest.Load(t.Context(), []string{path}, strings.NewReader(string(stdin)), manifest.Options{Templates: true})
	require.NoError(t, files.Findings.Err())
	return files
}

func TestHCL(t *testing.T) {
	got, _, err := render.HCL(load(t, "../testdata/clean.yaml", nil).Declarations, nil)
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile("testdata/clean.tf", got, 0o600))
	}
	want, err := os.ReadFile("testdata/clean.tf")
	require.NoError(t, err)
	assert.Equal(t, string(want), string(got))
	assert.Equal(t, got, hclwrite.Format(got))
}

func TestYAMLAndCrossplaneReadBackTheSame(t *testing.T) {
	want := load(t, "../karpenter/testdata/v1alpha5.yaml", nil)
	for _, write := range []func([]*source.Declaration) ([]byte, source.Findings, error){render.YAML, render.Crossplane} {
		text, _, err := write(want.Declarations)
		require.NoError(t, err)
		got := load(t, "-", text)
		assert.Empty(t, got.Findings)
		assert.Equal(t, want.Pools, got.Pools)
		assert.Equal(t, want.Classes, got.Classes)
		assert.Equal(t, want.Settings, got.Settings)
	}
}

func TestTextStaysTextInHCL(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"$", "%", "{", "}", "${A}", "%{if}", `"`, `\`, "\n", "\r", "\t", " ", "EOT", "for", "é", "a", "\x00", "~"})
	text := rapid.Custom(func(t *rapid.T) string { return strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "pieces"), "") })
	// One file holds all cases, since loading the schema is the slow part.
	var declarations []*source.Declaration
	for seed := range 3000 {
		s := text.Example(seed)
		declarations = append(declarations, &source.Declaration{
			Kind: v1.KindEC2NodeClass, Name: s, Spec: map[string]any{"userData": s + "\n", "tags": map[string]any{s: s}},
		})
	}
	written, _, err := render.HCL(declarations, nil)
	require.NoError(t, err)
	file, diags := hclsyntax.ParseConfig(written, "main.tf", hcl.InitialPos)
	require.Empty(t, diags)
	labels := map[string]bool{}
	for i, block := range file.Body.(*hclsyntax.Body).Blocks {
		s := declarations[i].Name
		userData, diags := block.Body.Attributes["user_data"].Expr.Value(nil)
		require.Empty(t, diags, "%q", s)
		require.Equal(t, s+"\n", userData.AsString())
		tags, diags := block.Body.Attributes["tags"].Expr.Value(nil)
		require.Empty(t, diags, "%q", s)
		require.Equal(t, s, tags.AsValueMap()[s].AsString())
		require.True(t, hclsyntax.ValidIdentifier(block.Labels[1]))
		labels[block.Labels[1]] = true
	}
	assert.Len(t, labels, len(declarations))
}
