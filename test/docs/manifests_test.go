package docs_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

type object = map[string]any

// A YAML block is whole manifests or, without a kind, a part of a pool, a class or the settings.
func TestManifestsAreValid(t *testing.T) {
	t.Parallel()
	bases, crds := smallestObjects(t), crossplaneSchemas(t)
	hold(t, func(s snippet) error {
		var errs []error
		for document := range strings.SplitSeq(s.text, "\n---\n") {
			var value object
			if err := utilyaml.UnmarshalStrict([]byte(document), &value); err != nil {
				return err
			}
			if value["kind"] == nil {
				errs = append(errs, checkPart(t, bases, value))
			} else if props := crds[fmt.Sprint(value["apiVersion"], " ", value["kind"])]; props != nil {
				errs = append(errs, checkFields(props, value))
			}
			if value["kind"] != nil {
				errs = append(errs, validate(t, document))
			}
		}
		return errors.Join(errs...)
	}, map[string]string{
		"{apiVersion: tenon.sh/v1, kind: NodePool, metadata: {name: a}, spec: {}}":                 "template",
		"{apiVersion: compute.m.tenon.sh/v1, kind: ProviderConfig, spec: {cluster: {sauce: EKS}}}": "sauce",
		"spec: {rollout: {bakeTime: soon}}":                                                        "bakeTime",
		"gates: {cheques: []}":                                                                     "cheques",
		"colour: red":                                                                              "no pool, class or settings",
	}, "yaml")
}

func TestJSONParses(t *testing.T) {
	t.Parallel()
	hold(t, func(s snippet) error { return json.Unmarshal([]byte(s.text), new(any)) }, map[string]string{"{": "JSON"}, "json")
}

// validate returns the first error that tenon validate would print.
func validate(t *testing.T, text string) error {
	for _, finding := range manifest.Load(t.Context(), []string{"-"}, strings.NewReader(text), manifest.Options{}).Findings {
		if finding.Severity == source.Error {
			return fmt.Errorf("%v", finding)
		}
	}
	return nil
}

// smallestObjects returns a valid object of each kind, for parts to be put into.
func smallestObjects(t *testing.T) map[*schema.Kind]object {
	objects := map[*schema.Kind]object{}
	for name, text := range map[string]string{
		v1.KindNodePool:        "template: {spec: {nodeClassRef: {name: default}}}",
		v1.KindEC2NodeClass:    "{role: node, amiSelectorTerms: [{alias: al2023@latest}], subnetSelectorTerms: [{id: subnet-1}], securityGroupSelectorTerms: [{id: sg-1}]}",
		v1.KindClusterSettings: "{}",
	} {
		kind, err := schema.Load(name)
		require.NoError(t, err)
		var spec object
		require.NoError(t, utilyaml.Unmarshal([]byte(text), &spec))
		objects[kind] = kind.Object("default", spec)
	}
	return objects
}

// checkPart accepts a part if there is a place for it in some kind, where it is valid.
func checkPart(t *testing.T, bases map[*schema.Kind]object, part object) error {
	var errs []error
	for kind, base := range bases {
		for _, placed := range placings(kind.Root, part) {
			problems := kind.Validate(t.Context(), merged(base, placed))
			if len(problems) == 0 {
				return nil
			}
			errs = append(errs, fmt.Errorf("as part of a %s: %w", kind.Name, problems[0]))
		}
	}
	if len(errs) == 0 {
		return fmt.Errorf("no pool, class or settings has the fields %v; give any other manifest its kind", slices.Sorted(maps.Keys(part)))
	}
	return errors.Join(errs...)
}

// placings wraps the part in each path of objects that ends in one of its fields.
func placings(field *schema.Field, part object) (all []object) {
	for _, child := range field.Fields {
		if _, has := part[child.Name]; has {
			return []object{part}
		}
	}
	for _, child := range field.Fields {
		for _, inner := range placings(child, part) {
			if child.Name != "status" {
				all = append(all, object{child.Name: inner})
			}
		}
	}
	return all
}

func merged(base, over object) object {
	result := runtime.DeepCopyJSON(base)
	for name, value := range over {
		old, wasObject := result[name].(object)
		if inner, isObject := value.(object); wasObject && isObject {
			value = merged(old, inner)
		}
		result[name] = value
	}
	return result
}

// crossplaneSchemas returns the schemas of the provider's kinds, by API version and kind.
func crossplaneSchemas(t *testing.T) map[string]*apiextensionsv1.JSONSchemaProps {
	schemas := map[string]*apiextensionsv1.JSONSchemaProps{}
	for _, name := range filesUnder(t, "crossplane", ".yaml") {
		var crd apiextensionsv1.CustomResourceDefinition
		if strings.Contains(name, "/crds/") {
			require.NoError(t, yaml.Unmarshal(read(t, name), &crd))
			version := crd.Spec.Versions[0]
			schemas[crd.Spec.Group+"/"+version.Name+" "+crd.Spec.Names.Kind] = version.Schema.OpenAPIV3Schema
		}
	}
	return schemas
}

func checkFields(props *apiextensionsv1.JSONSchemaProps, value any) (err error) {
	switch value := value.(type) {
	case []any:
		for i := 0; props.Items != nil && i < len(value); i++ {
			err = errors.Join(err, checkFields(props.Items.Schema, value[i]))
		}
	case object:
		for name, inner := range value {
			if child, known := props.Properties[name]; known {
				err = errors.Join(err, checkFields(&child, inner))
			} else if len(props.Properties) > 0 {
				err = errors.Join(err, fmt.Errorf("unknown field %s", name))
			}
		}
	}
	return err
}
