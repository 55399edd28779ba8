package main

import (
	"encoding/json"
	"fmt"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

func apiPage() (string, error) {
	var page strings.Builder
	page.WriteString("# API reference\n\nAll kinds are cluster-scoped, in `" + v1.APIVersion + "`. In a path, `[]` is each item of a list.\n")
	for _, name := range v1.Kinds() {
		kind, err := schema.Load(name)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", name, kind.Root.Description)
		for _, part := range []string{"spec", "status"} {
			if field := kind.Root.Field(part); field != nil {
				fmt.Fprintf(&page, "\n| Field of `%s` | Type | Meaning |\n|---|---|---|\n", part)
				writeFields(&page, "", field)
			}
		}
	}
	return page.String(), nil
}

func writeFields(page *strings.Builder, prefix string, object *schema.Field) {
	for _, f := range object.Fields {
		fmt.Fprintf(page, "| `%s%s` | %s | %s |\n", prefix, f.Name, typeName(f), strings.ReplaceAll(meaning(f), "|", `\|`))
		switch {
		// Conditions have Kubernetes's own fields, and a revision repeats its pool's and its class's.
		case f.Name == "conditions" && f.Element.Field("lastTransitionTime") != nil:
		case object.Field("class") != nil && f.Type == schema.Object:
		case f.Element != nil:
			writeFields(page, prefix+f.Name+"[].", f.Element)
		default:
			writeFields(page, prefix+f.Name+".", f)
		}
	}
}

func typeName(f *schema.Field) string {
	switch f.Type {
	case schema.List:
		return "list of " + typeName(f.Element)
	case schema.Map:
		return "map of " + typeName(f.Element)
	}
	return map[schema.Type]string{
		schema.String: "string", schema.Duration: "duration", schema.Quantity: "quantity", schema.IntOrString: "count or percentage",
		schema.Integer: "integer", schema.Number: "number", schema.Boolean: "boolean", schema.Object: "object",
	}[f.Type]
}

func meaning(f *schema.Field) string {
	text := f.Description
	if len(f.Enum) > 0 {
		text += " One of `" + strings.Join(f.Enum, "`, `") + "`."
	}
	if value, _ := json.Marshal(f.Default); f.Default != nil && string(value) != "{}" {
		text += " Default: `" + strings.Trim(string(value), `"`) + "`."
	}
	if f.Required {
		text += " Required."
	}
	return strings.TrimSpace(text)
}
