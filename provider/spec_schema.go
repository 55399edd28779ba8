package provider

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	tfschema "github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// specAttributes derives an attribute from each field of the kind's spec.
//
// The CRD's defaults are not copied into Terraform's state, which holds values as the user wrote them.
// Optional top-level attributes are marked computed only so that a plan may keep a prior value that means the
// same as null.
func specAttributes(kind *schema.Kind) map[string]tfschema.Attribute {
	snake := kind.SnakeNames()
	derived := map[string]tfschema.Attribute{}
	for _, f := range kind.Spec.Fields {
		derived[f.SnakeName] = deriveAttribute(f, snake, !f.Required)
	}
	return derived
}

func deriveAttribute(f *schema.Field, snake func(string) string, computed bool) tfschema.Attribute {
	text := describe(f, snake)
	required, optional := f.Required, !f.Required
	nested := func(object *schema.Field) map[string]tfschema.Attribute {
		children := map[string]tfschema.Attribute{}
		for _, child := range object.Fields {
			children[child.SnakeName] = deriveAttribute(child, snake, false)
		}
		return children
	}
	switch {
	case f.Type == schema.Object:
		return tfschema.SingleNestedAttribute{Description: text, Required: required, Optional: optional, Computed: computed, Attributes: nested(f)}
	case f.Type == schema.List && f.Element.Type == schema.Object:
		return tfschema.ListNestedAttribute{Description: text, Required: required, Optional: optional, Computed: computed,
			NestedObject: tfschema.NestedAttributeObject{Attributes: nested(f.Element)}}
	case f.Type == schema.List:
		return tfschema.ListAttribute{Description: text, Required: required, Optional: optional, Computed: computed, ElementType: attributeType(f.Element)}
	case f.Type == schema.Map:
		return tfschema.MapAttribute{Description: text, Required: required, Optional: optional, Computed: computed, ElementType: attributeType(f.Element)}
	case f.Type == schema.Integer:
		return tfschema.Int64Attribute{Description: text, Required: required, Optional: optional, Computed: computed}
	case f.Type == schema.Number:
		return tfschema.Float64Attribute{Description: text, Required: required, Optional: optional, Computed: computed}
	case f.Type == schema.Boolean:
		return tfschema.BoolAttribute{Description: text, Required: required, Optional: optional, Computed: computed}
	}
	return tfschema.StringAttribute{Description: text, Required: required, Optional: optional, Computed: computed, Sensitive: f.Sensitive}
}

func attributeType(f *schema.Field) attr.Type {
	unchanged := func(text string) string { return text }
	return deriveAttribute(f, unchanged, false).GetType()
}

func describe(f *schema.Field, snake func(string) string) string {
	text := snake(f.Description)
	enum := f.Enum
	if f.Element != nil {
		enum = f.Element.Enum
	}
	if len(enum) > 1 {
		text += " Values: `" + strings.Join(enum, "`, `") + "`."
	}
	if value, err := json.Marshal(f.Default); err == nil && f.Default != nil && f.Type != schema.Object {
		text += fmt.Sprintf(" Default: `%s`.", value)
	}
	return text
}
