package upgrade_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli"
	"github.com/tenon-sh/tenon/internal/kube/install"
	"github.com/tenon-sh/tenon/tools/providerschema"
)

const levelLine = "level "

// assertSurface requires all that a release offered, and that its controller is not sent a field that it would ignore.
func assertSurface(w workspace, dir string) {
	then, now := strings.Split(strings.TrimSpace(read(w.Test, filepath.Join(dir, "surface.txt"))), "\n"), surface(w)
	level, err := strconv.Atoi(strings.TrimPrefix(then[0], levelLine))
	require.NoError(w.T, err)
	for _, line := range then[1:] {
		assert.True(w.T, slices.Contains(now, line), "%s offered: %s", filepath.Base(dir), line)
	}
	for _, line := range now[1:] {
		words := strings.Fields(line)
		kind, own := strings.CutSuffix(words[0], "."+v1.Group)
		declared := slices.Contains([]string{v1.KindNodePool, v1.KindEC2NodeClass, v1.KindClusterSettings}, kind)
		if own && declared && strings.HasPrefix(words[1], ".spec.") && !slices.Contains(then, line) {
			assert.Error(w.T, install.Check(kind, setting(words[1]), level), "%s is new; raise install.Level and list it in fieldLevels", line)
		}
	}
}

// setting returns an object that has nothing but the field at a path.
func setting(path string) map[string]any {
	name, rest, nested := strings.Cut(path[1:], ".")
	if nested {
		return map[string]any{name: setting("." + rest)}
	}
	return map[string]any{name: true}
}

// surface lists this build's level, and then its fields, attributes, commands and flags, with their types.
func surface(w workspace) []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, document := range slices.Concat(w.Documents("api/v1/crds/*.yaml"), w.Documents("crossplane/crds/*.yaml")) {
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(w.T, runtime.DefaultUnstructuredConverter.FromUnstructured(document.Object, &crd))
		listFields(add, crd.Spec.Names.Kind+"."+crd.Spec.Group+" ", crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
	}
	var schemas struct {
		Providers map[string]struct {
			Provider    block
			Resources   map[string]block `json:"resource_schemas"`
			DataSources map[string]block `json:"data_source_schemas"`
			Actions     map[string]block `json:"action_schemas"`
		} `json:"provider_schemas"`
	}
	nested, err := providerschema.Nest([]byte(w.terraform("providers", "schema", "-json")))
	require.NoError(w.T, err)
	require.NoError(w.T, json.Unmarshal(nested, &schemas))
	for _, p := range schemas.Providers {
		p.Provider.list(add, "provider ")
		for prefix, blocks := range map[string]map[string]block{"resource.": p.Resources, "data.": p.DataSources, "action.": p.Actions} {
			for name, b := range blocks {
				b.list(add, prefix+name+" ")
			}
		}
	}
	listCommands(add, cli.NewCommand())
	slices.Sort(lines)
	return slices.Insert(lines, 0, fmt.Sprint(levelLine, install.Level))
}

type adder = func(format string, args ...any)

func listFields(add adder, path string, schema *apiextensionsv1.JSONSchemaProps) {
	if schema.Items != nil {
		schema = schema.Items.Schema
	}
	for name, field := range schema.Properties {
		add("%s.%s %s", path, name, cmp.Or(field.Type, "any"))
		listFields(add, path+"."+name, &field)
	}
}

// block is any part of a Terraform schema that holds others.
type block struct {
	Type       json.RawMessage
	Block      *block
	Nested     *block `json:"nested_type"`
	Attributes map[string]block
	Blocks     map[string]block `json:"block_types"`
}

func (b block) list(add adder, path string) {
	if inner := cmp.Or(b.Block, b.Nested); inner != nil {
		inner.list(add, path)
	}
	for _, children := range []map[string]block{b.Attributes, b.Blocks} {
		for name, child := range children {
			add("%s.%s %s", path, name, cmp.Or(string(child.Type), "nested"))
			child.list(add, path+"."+name)
		}
	}
}

func listCommands(add adder, cmd *cobra.Command) {
	add("command %s", cmd.CommandPath())
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		add("command %s --%s", cmd.CommandPath(), f.Name)
		if f.Shorthand != "" {
			add("command %s -%s", cmd.CommandPath(), f.Shorthand)
		}
	})
	for _, child := range cmd.Commands() {
		listCommands(add, child)
	}
}
