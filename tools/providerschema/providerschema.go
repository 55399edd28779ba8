// Package providerschema describes what the provider's dynamic attributes accept, which Terraform does not know.
package providerschema

import (
	"encoding/json"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/tenon-sh/tenon/internal/frontend/schema"
	"github.com/tenon-sh/tenon/internal/frontend/terraform"
)

// Nest takes what `terraform providers schema -json` prints for Tenon's provider, and returns it with a nested
// attribute in place of each dynamic one.
func Nest(text []byte) ([]byte, error) {
	var schemas tfjson.ProviderSchemas
	if err := json.Unmarshal(text, &schemas); err != nil {
		return nil, err
	}
	kinds, err := terraform.Kinds()
	if err != nil {
		return nil, err
	}
	for _, provider := range schemas.Schemas {
		for resource, kind := range kinds {
			nestAttributes(provider.ResourceSchemas[resource].Block, kind, kind.Spec)
		}
		pools := kinds[terraform.PoolResource]
		nestAttributes(provider.DataSourceSchemas["tenon_instance_types"].Block, pools, pools.Spec.Field("template").Field("spec"))
	}
	return json.Marshal(&schemas)
}

// nestAttributes nests those of the block's attributes that are dynamic and stand for a field of the object.
func nestAttributes(block *tfjson.SchemaBlock, kind *schema.Kind, object *schema.Field) {
	snake := kind.SnakeNames()
	for _, f := range object.Fields {
		if attribute := block.Attributes[f.SnakeName]; attribute != nil && attribute.AttributeType.Equals(cty.DynamicPseudoType) {
			attribute.AttributeType = cty.NilType
			attribute.AttributeNestedType = nestedType(f, snake)
			attribute.Description, _, _ = strings.Cut(attribute.Description, " Keys: ")
		}
	}
}

func nestedType(f *schema.Field, snake func(string) string) *tfjson.SchemaNestedAttributeType {
	nested := &tfjson.SchemaNestedAttributeType{NestingMode: tfjson.SchemaNestingModeSingle, Attributes: map[string]*tfjson.SchemaAttribute{}}
	if f.Type == schema.List {
		nested.NestingMode = tfjson.SchemaNestingModeList
	}
	for _, child := range terraform.ObjectOf(f).Fields {
		attribute := &tfjson.SchemaAttribute{
			Description: terraform.Describe(child, snake), DescriptionKind: tfjson.SchemaDescriptionKindPlain,
			Required: child.Required, Optional: !child.Required,
		}
		if terraform.ObjectOf(child) != nil {
			attribute.AttributeNestedType = nestedType(child, snake)
		} else {
			attribute.AttributeType = typeOf(child)
		}
		nested.Attributes[child.SnakeName] = attribute
	}
	return nested
}

func typeOf(f *schema.Field) cty.Type {
	switch f.Type {
	case schema.List:
		return cty.List(typeOf(f.Element))
	case schema.Map:
		return cty.Map(typeOf(f.Element))
	case schema.Integer, schema.Number:
		return cty.Number
	case schema.Boolean:
		return cty.Bool
	}
	return cty.String
}
