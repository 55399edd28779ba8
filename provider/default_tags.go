package provider

import (
	"maps"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tenon-sh/tenon/internal/frontend/terraform"
)

func tagsType() tftypes.Type { return tftypes.Map{ElementType: tftypes.String} }

// readDefaultTags returns the tags of the provider's default_tags block, which may be unknown in a plan.
func readDefaultTags(provider attributes) tftypes.Value {
	if !provider["default_tags"].IsKnown() {
		return tftypes.NewValue(tagsType(), tftypes.UnknownValue)
	}
	for _, block := range provider.objects("default_tags") {
		return block["tags"]
	}
	return tftypes.NewValue(tagsType(), nil)
}

// withDefaultTags returns the value of tags_all. A class's own tag takes precedence, and one that is null removes the default.
func withDefaultTags(tags, defaults tftypes.Value) tftypes.Value {
	if !tags.IsKnown() || !defaults.IsKnown() {
		return tftypes.NewValue(tagsType(), tftypes.UnknownValue)
	}
	merged := attributesOf(defaults)
	if len(merged) == 0 {
		return tags
	}
	maps.Copy(merged, attributesOf(tags))
	return merged.value(tagsType())
}

// splitTags is given a class's refreshed state, in which tags holds all of its tags. It moves those to
// tags_all, and leaves in tags the ones that did not come from default_tags.
func splitTags(state, prior attributes, defaults tftypes.Value) {
	all := attributesOf(state["tags"])
	own, priorOwn, priorAll := maps.Clone(all), attributesOf(prior["tags"]), attributesOf(prior[terraform.AllTags])
	for key, value := range all {
		_, wasOwn := priorOwn[key]
		_, wasThere := priorAll[key]
		isDefault := value.Equal(attributesOf(defaults)[key])
		if !wasOwn && (wasThere || isDefault) {
			delete(own, key)
		}
	}
	state[terraform.AllTags] = state["tags"]
	switch {
	case len(own) == len(all):
	case len(own) == 0 && prior["tags"].IsNull():
		state["tags"] = prior["tags"]
	default:
		state["tags"] = own.value(tagsType())
	}
}
