// Package schema reads the embedded CRDs as the one schema of Tenon's API. It defaults, validates
// and compares objects with no cluster, and describes their fields for the front ends that are derived from it.
//
// Start with Load, which returns a Kind, and then Field. Objects are JSON values:
// map[string]any, []any, string, bool, int64 and float64.
package schema

import (
	"fmt"
	"reflect"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Kind is the schema of one kind. It is safe for concurrent use.
type Kind struct {
	// Name is the kind, such as NodePool.
	Name string
	// Root describes a whole object, and Spec its spec.
	Root, Spec *Field

	structural *structural.Structural
	openAPI    validation.SchemaValidator
	rules      func() *cel.Validator
}

// Load returns the schema of one of v1.Kinds. It takes some milliseconds, so keep the result.
func Load(kind string) (*Kind, error) {
	props, err := properties(kind)
	if err != nil {
		return nil, err
	}
	k := &Kind{Name: kind}
	if k.structural, err = structural.NewStructural(props); err != nil {
		return nil, fmt.Errorf("schema of %s: %w", kind, err)
	}
	if k.openAPI, _, err = validation.NewSchemaValidator(props); err != nil {
		return nil, fmt.Errorf("schema of %s: %w", kind, err)
	}
	k.rules = sync.OnceValue(func() *cel.Validator { return cel.NewValidator(k.structural, true, celconfig.PerCallLimit) })

	scheme := runtime.NewScheme()
	if err := v1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	typed, err := scheme.New(v1.GroupVersion().WithKind(kind))
	if err != nil {
		return nil, err
	}
	k.Root = newField("", k.structural, reflect.TypeOf(typed))
	k.Spec = k.Root.Field("spec")
	return k, nil
}

// Cache keeps the kinds that it has loaded. It is not safe for concurrent use.
type Cache map[string]*Kind

// Load is the package's Load, done once for each kind.
func (c Cache) Load(kind string) (_ *Kind, err error) {
	if c[kind] == nil {
		c[kind], err = Load(kind)
	}
	return c[kind], err
}

// DeclaredKinds returns the kinds that users declare. The controller writes the others.
func DeclaredKinds() []string {
	return []string{v1.KindNodePool, v1.KindEC2NodeClass, v1.KindClusterSettings}
}

func properties(kind string) (*apiextensions.JSONSchemaProps, error) {
	manifest, err := v1.CRD(kind)
	if err != nil {
		return nil, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(manifest, &crd); err != nil {
		return nil, fmt.Errorf("read the CRD of %s: %w", kind, err)
	}
	props := &apiextensions.JSONSchemaProps{}
	err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, props, nil)
	return props, err
}

// Object returns an object of the kind with the given name and a copy of the spec.
func (k *Kind) Object(name string, spec map[string]any) map[string]any {
	if spec == nil {
		spec = map[string]any{}
	}
	return map[string]any{
		"apiVersion": v1.APIVersion,
		"kind":       k.Name,
		"metadata":   map[string]any{"name": name},
		"spec":       runtime.DeepCopyJSON(spec),
	}
}

// Default returns a copy of the object as the API server would store it: without nulls and with defaults.
func (k *Kind) Default(object map[string]any) map[string]any {
	object = runtime.DeepCopyJSON(object)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, k.structural)
	defaulting.Default(object, k.structural)
	return object
}

// Decode fills into, such as a *v1.NodePool, from a valid object and its defaults.
func (k *Kind) Decode(object map[string]any, into runtime.Object) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(k.Default(object), into); err != nil {
		return fmt.Errorf("decode %s: %w", k.Name, err)
	}
	return nil
}
