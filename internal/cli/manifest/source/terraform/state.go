package terraform

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

type stateModule struct {
	Resources []struct {
		Address, Mode, Type string
		// DeposedKey is set on an instance that has been replaced and awaits its end.
		DeposedKey string `json:"deposed_key"`
		Values     json.RawMessage
	}
	Children []stateModule `json:"child_modules"`
}

// errNotState quotes nothing, since a state holds secrets.
var errNotState = errors.New("this is not a state as `terraform show -json` prints it; pipe that command's output to this one with `-f -`")

// StateResources returns the resources in what `terraform show -json` prints. Each counts as a file of its own, named after
// the state and its address, and lines are those of its YAML.
func StateResources(name string, text []byte, reader Reader) ([]*Resource, error) {
	var state struct {
		Values struct {
			Root stateModule `json:"root_module"`
		}
	}
	if json.Unmarshal(text, &state) != nil {
		return nil, errNotState
	}
	var resources []*Resource
	modules := []stateModule{state.Values.Root}
	for len(modules) > 0 {
		module := modules[0]
		modules = slices.Concat(module.Children, modules[1:])
		for _, stored := range module.Resources {
			if stored.Mode != "managed" || stored.DeposedKey != "" || !isReadable(stored.Type) {
				continue
			}
			var values ctyjson.SimpleJSONValue
			if json.Unmarshal(stored.Values, &values) != nil || !isMapping(values.Value) {
				return nil, errNotState
			}
			r := &Resource{Type: stored.Type, Address: stored.Address, Stored: true, File: name + " (" + stored.Address + ")"}
			r.readStored(values.Value, reader)
			resources = append(resources, r)
		}
	}
	return resources, nil
}

func (r *Resource) readStored(values cty.Value, reader Reader) {
	attribute := func(name string) cty.Value {
		if values.Type().HasAttribute(name) {
			return values.GetAttr(name)
		}
		return cty.NullVal(cty.DynamicPseudoType)
	}
	switch r.Type {
	case TypeKubectlManifest:
		r.parseStored(attribute("yaml_body"), reader)
	case TypeKubernetesManifest:
		// An imported resource has no manifest until its first apply.
		manifest := attribute("manifest")
		if manifest.IsNull() {
			manifest = attribute("object")
		}
		r.Trees = []Tree{{r.File, nodeOf(manifest, 0)}}
	case TypeHelmRelease:
		r.Chart, _ = asText(attribute("chart"))
		if layers := attribute("values"); isIterable(layers) {
			for _, layer := range layers.Elements() {
				r.parseStored(layer, reader)
			}
		}
		layers := Layers(slices.Clone(r.Trees))
		for _, argument := range setArguments {
			layers = append(layers, Tree{r.File, SetPaths(nodeOf(attribute(argument), 0))})
		}
		if len(nodeOf(attribute("postrender"), 0).Content) > 0 {
			layers = append(layers, Tree{r.File, Unknown(0)})
		}
		r.Releases = []Layers{layers}
		r.Trees = append(r.Trees, Tree{r.File, SetValues(nodeOf(attribute("set"), 0))})
	default:
		if inherited := attribute("default_tags"); isIterable(inherited) {
			tags := map[string]cty.Value{}
			for _, some := range []cty.Value{inherited, attribute("tags")} {
				if isIterable(some) && some.Type().IsObjectType() {
					maps.Copy(tags, some.AsValueMap())
				}
			}
			attributes := values.AsValueMap()
			attributes["tags"] = cty.ObjectVal(tags)
			values = cty.ObjectVal(attributes)
		}
		r.Trees = []Tree{{r.File, nodeOf(values, 0)}}
	}
}

func (r *Resource) parseStored(value cty.Value, reader Reader) {
	text, _ := asText(value)
	r.Sources = append(r.Sources, Span{File: r.File, Line: 1, Text: text})
	roots, problem := reader.ParseYAML([]byte(text))
	if problem != nil {
		r.Problem = &Problem{r.File, problem.Line, problem.Message}
	}
	for _, root := range roots {
		r.Trees = append(r.Trees, Tree{r.File, root})
	}
}
