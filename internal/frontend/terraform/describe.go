package terraform

import (
	"encoding/json"
	"fmt"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// The types of the provider's resources.
const (
	PoolResource     = "tenon_node_pool"
	ClassResource    = "tenon_ec2_node_class"
	SettingsResource = "tenon_cluster_settings"
)

// Kinds returns the schema of each of the provider's resources, by type.
func Kinds() (map[string]*schema.Kind, error) {
	kinds := map[string]*schema.Kind{}
	for resource, name := range map[string]string{PoolResource: v1.KindNodePool, ClassResource: v1.KindEC2NodeClass, SettingsResource: v1.KindClusterSettings} {
		kind, err := schema.Load(name)
		if err != nil {
			return nil, err
		}
		kinds[resource] = kind
	}
	return kinds, nil
}

// ObjectOf returns the object that the field is, or is a list of. It returns nil for any other field.
func ObjectOf(f *schema.Field) *schema.Field {
	if f.Element != nil {
		return ObjectOf(f.Element)
	}
	if f.Type != schema.Object {
		return nil
	}
	return f
}

// Describe returns a field's description with its values and default. snake is the kind's SnakeNames.
func Describe(f *schema.Field, snake func(string) string) string {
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
