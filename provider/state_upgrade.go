package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// stateVersion is the version of the resources' state. In version 0, the attributes that are now dynamic had
// declared types.
const stateVersion = 1

// UpgradeState gives each dynamic attribute the value and the type that it had, so that what refers to it sees no change.
func (r *baseResource) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	return map[int64]resource.StateUpgrader{0: {StateUpgrader: func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
		current, _ := resp.State.Schema.Type().TerraformType(ctx).(tftypes.Object)
		declared := tftypes.Object{AttributeTypes: maps.Clone(current.AttributeTypes)}
		for _, f := range r.kind.Spec.Fields {
			declared.AttributeTypes[f.SnakeName] = declaredType(f).TerraformType(ctx)
		}
		stored, err := req.RawState.Unmarshal(declared)
		if err != nil {
			resp.Diagnostics.AddError("The state of a "+r.kind.Name+" could not be read", sentence(err.Error()))
			return
		}
		resp.State.Raw = attributesOf(stored).value(current)
	}}}
}
