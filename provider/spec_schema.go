package provider

import (
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	tfschema "github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tenon-sh/tenon/internal/frontend/schema"
	"github.com/tenon-sh/tenon/internal/frontend/terraform"
)

// specAttributes derives an attribute from each field of the kind's spec.
//
// The CRD's defaults are not copied into Terraform's state, which holds values as the user wrote them.
// Optional attributes are marked computed only so that a plan may keep a prior value that means the same as null.
func specAttributes(kind *schema.Kind) map[string]tfschema.Attribute {
	snake := kind.SnakeNames()
	derived := map[string]tfschema.Attribute{}
	for _, f := range kind.Spec.Fields {
		derived[f.SnakeName] = deriveAttribute(f, snake)
	}
	return derived
}

// deriveAttribute makes a field that holds objects a dynamic attribute. From any other kind of attribute,
// Terraform drops the keys that the schema lacks before the provider can refuse them.
func deriveAttribute(f *schema.Field, snake func(string) string) tfschema.Attribute {
	text := terraform.Describe(f, snake)
	required, optional := f.Required, !f.Required
	switch {
	case terraform.ObjectOf(f) != nil:
		return tfschema.DynamicAttribute{Description: text + describeKeys(f), Required: required, Optional: optional, Computed: optional}
	case f.Type == schema.List:
		return tfschema.ListAttribute{Description: text, Required: required, Optional: optional, Computed: optional, ElementType: declaredType(f.Element)}
	case f.Type == schema.Map:
		return tfschema.MapAttribute{Description: text, Required: required, Optional: optional, Computed: optional, ElementType: declaredType(f.Element)}
	case f.Type == schema.Integer:
		return tfschema.Int64Attribute{Description: text, Required: required, Optional: optional, Computed: optional}
	case f.Type == schema.Number:
		return tfschema.Float64Attribute{Description: text, Required: required, Optional: optional, Computed: optional}
	case f.Type == schema.Boolean:
		return tfschema.BoolAttribute{Description: text, Required: required, Optional: optional, Computed: optional}
	}
	return tfschema.StringAttribute{Description: text, Required: required, Optional: optional, Computed: optional, Sensitive: f.Sensitive}
}

// describeKeys lists a dynamic attribute's keys for editors, which cannot complete them.
func describeKeys(f *schema.Field) string {
	return " Keys: `" + strings.Join(terraform.ObjectOf(f).SnakeKeys(), "`, `") + "`."
}

// declaredType returns the type of a field's values, with every key that they may have.
func declaredType(f *schema.Field) attr.Type {
	switch f.Type {
	case schema.Object:
		object := types.ObjectType{AttrTypes: map[string]attr.Type{}}
		for _, child := range f.Fields {
			object.AttrTypes[child.SnakeName] = declaredType(child)
		}
		return object
	case schema.List:
		return types.ListType{ElemType: declaredType(f.Element)}
	case schema.Map:
		return types.MapType{ElemType: declaredType(f.Element)}
	case schema.Integer, schema.Number:
		return types.NumberType
	case schema.Boolean:
		return types.BoolType
	}
	return types.StringType
}

// attributeType returns the type that the schema gives one of an object's attributes.
func attributeType(object tftypes.Type, name string) tftypes.Type {
	declared, _ := object.(tftypes.Object)
	return declared.AttributeTypes[name]
}
