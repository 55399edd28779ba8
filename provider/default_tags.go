package provider

import (
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/tenon-sh/tenon/internal/frontend/terraform"
)

// tagsValue returns null for no tags.
func tagsValue(tags attributes) tftypes.Value {
	if len(tags) == 0 {
		return tftypes.NewValue(tagsType(), nil)
	}
	return tags.value(tagsType())
}

func tagsType() tftypes.Type { return tftypes.Map{ElementType: tftypes.String} }

// readDefaultTags returns the tags of the provider's default_tags block, which may be unknown in a plan.
func readDefaultTags(provider attributes) tftypes.Value {
	if !provider["default_tags"].IsKnown() {
		return tftypes.NewValue(tagsType(), tftypes.UnknownValue)
	}
	for _, block := range provider.objects("default_tags") {
		return block["tags"]
	}
	return tagsValue(nil)
}

// inheritedTags returns the provider's default tags that a class does not set itself, even to null.
//
// They are kept apart from the class's own. An attribute with both would show a sensitive tag in the plan, since
// Terraform does not pass that mark on to what a provider computes.
func inheritedTags(own, defaults tftypes.Value) tftypes.Value {
	inherited := attributesOf(defaults)
	if !defaults.IsKnown() || (!own.IsKnown() && len(inherited) > 0) {
		return tftypes.NewValue(tagsType(), tftypes.UnknownValue)
	}
	for key := range attributesOf(own) {
		delete(inherited, key)
	}
	return tagsValue(inherited)
}

// splitTags is given a class's refreshed state, in which tags holds all of its tags. It moves those that came
// from the provider to default_tags.
func splitTags(state, prior attributes, defaults tftypes.Value) {
	own, inherited := attributesOf(state["tags"]), attributes{}
	priorOwn, priorInherited := attributesOf(prior["tags"]), attributesOf(prior[terraform.DefaultTags])
	for key, value := range own {
		_, wasOwn := priorOwn[key]
		_, wasInherited := priorInherited[key]
		isDefault := value.Equal(attributesOf(defaults)[key])
		if !wasOwn && (wasInherited || isDefault) {
			inherited[key] = value
			delete(own, key)
		}
	}
	state[terraform.DefaultTags] = tagsValue(inherited)
	switch {
	case len(inherited) == 0:
	case len(own) == 0 && prior["tags"].IsNull():
		state["tags"] = prior["tags"]
	default:
		state["tags"] = own.value(tagsType())
	}
}
