package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	tfschema "github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/apply"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
)

// importedKey marks, in private state, a resource between its import and its first read.
const importedKey = "imported"

// object is what the three resources share: a name, and the attributes of a spec.
type object struct {
	kind     *schema.Kind
	typeName string
	session  *session
}

// objectResource is all that each of the three resources is.
type objectResource interface {
	resource.ResourceWithConfigure
	resource.ResourceWithIdentity
	resource.ResourceWithImportState
	resource.ResourceWithModifyPlan
	resource.ResourceWithValidateConfig
}

var _ = []objectResource{&poolResource{}, &classResource{}, &settingsResource{}}

func (o *object) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = o.typeName
}

func (o *object) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	o.session, _ = req.ProviderData.(*session)
}

// attributes returns the spec's attributes and the resource's own.
func (o *object) attributes(own map[string]tfschema.Attribute) map[string]tfschema.Attribute {
	all := specAttributes(o.kind)
	maps.Copy(all, own)
	return all
}

func nameAttribute(description string) tfschema.Attribute {
	return tfschema.StringAttribute{Required: true, Description: description, PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}}
}

func (o *object) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"name": identityschema.StringAttribute{RequiredForImport: true, Description: "The name of the " + o.kind.Name + "."},
	}}
}

func (o *object) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if o.session.clusterUnknown {
		resp.Diagnostics.AddError("Cannot import "+o.kind.Name, sentence(errUnknownConfig))
		return
	}
	resource.ImportStatePassthroughWithIdentity(ctx, path.Root("name"), path.Root("name"), req, resp)
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, importedKey, []byte("true"))...)
}

// ValidateConfig runs the API server's validation. Terraform calls it again once unknown values are known.
func (o *object) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var d decoder
	spec, _ := d.decode(o.kind.Spec, schema.Path{}.Field("spec"), req.Config.Raw).(map[string]any)
	config := attributesOf(req.Config.Raw)
	name := config.text("name")
	if !config["name"].IsKnown() || config["name"].IsNull() {
		name = v1.ClusterSettingsName // Any kind may have this name.
	}
	problems, warnings := apply.Review(ctx, o.kind, o.kind.Object(name, spec), d.unknown...)
	for _, problem := range problems {
		if problem.Ratcheted { // Only the plan knows whether the value is stored already.
			warnings = append(warnings, problem)
		} else {
			o.addProblem(&resp.Diagnostics, problem)
		}
	}
	for _, warning := range warnings {
		at := attributePath(warning.Path)
		resp.Diagnostics.AddAttributeWarning(at, o.title(name, "has a doubtful "+at.String()), o.detail(warning))
	}
}

func (o *object) addProblem(diags *diag.Diagnostics, problem schema.Problem) {
	if at := attributePath(problem.Path); len(at.Steps()) > 0 {
		diags.AddAttributeError(at, "Invalid "+at.String(), o.detail(problem))
	} else {
		diags.AddError("Invalid "+o.kind.Name, o.detail(problem))
	}
}

func (o *object) detail(problem schema.Problem) string {
	return sentence(errors.New(o.kind.SnakeNames()(problem.Message)))
}

// checkRatcheted refuses a plan that writes a value which only a stored object may still hold.
func (o *object) checkRatcheted(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	planned := o.declaration(resp.Plan.Raw)
	var stored map[string]any
	if prior := o.declaration(req.State.Raw); prior.Name == planned.Name {
		stored = prior.Spec
	}
	// What is not known yet may turn out as it is stored. Terraform plans again once it is known.
	var undecided []schema.Problem
	if stored != nil && !req.Config.Raw.IsFullyKnown() {
		undecided = o.declaration(req.State.Raw).Ratcheted(ctx, nil)
	}
	for _, problem := range planned.Ratcheted(ctx, stored) {
		if !slices.ContainsFunc(undecided, func(p schema.Problem) bool { return p.Error() == problem.Error() }) {
			o.addProblem(&resp.Diagnostics, problem)
		}
	}
}

// planSpec returns the planned attributes, in which the spec differs from the prior one only in
// what changes its meaning, and whether anything does.
func (o *object) planSpec(req resource.ModifyPlanRequest) (plan attributes, changed bool) {
	plan, config := attributesOf(req.Plan.Raw), attributesOf(req.Config.Raw)
	prior := attributesOf(req.State.Raw)
	fresh := prior == nil || !prior["name"].Equal(plan["name"])
	for _, f := range o.kind.Spec.Fields {
		name := f.SnakeName
		switch {
		case fresh:
			plan[name] = config[name]
		case !equivalent(f, prior[name], config[name]):
			plan[name], changed = planned(f, prior[name], config[name]), true
		case prior[name].IsNull():
			plan[name] = config[name]
		default:
			plan[name] = prior[name]
		}
	}
	return plan, changed || fresh
}

func (o *object) declaration(values tftypes.Value) apply.Declaration {
	spec, _ := decode(o.kind.Spec, values).(map[string]any)
	return apply.Declaration{Kind: o.kind, Name: attributesOf(values).text("name"), Spec: spec, Owner: owner}
}

// read refreshes the spec. It returns nil attributes when there is nothing more to refresh: the
// object is gone, the read failed, or the cluster is not yet known.
func (o *object) read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) (attributes, apply.Object) {
	state := attributesOf(req.State.Raw)
	name := state.text("name")
	setIdentity(ctx, resp.Identity, name, &resp.Diagnostics)
	t, err := o.session.connect(ctx)
	var stored apply.Object
	if err == nil {
		stored, err = t.Get(ctx, o.kind.Name, name)
	}
	switch {
	case errors.Is(err, errUnknownConfig):
		resp.Diagnostics.AddWarning(o.title(name, "was not refreshed"), sentence(err))
		return nil, stored
	case errors.Is(err, apply.ErrNotFound):
		resp.State.RemoveResource(ctx)
		return nil, stored
	case err != nil:
		resp.Diagnostics.AddError(o.title(name, "could not be read"), sentence(err)+"\n\nIt stays in the state. If the cluster is gone for good, remove it with `terraform state rm`.")
		return nil, stored
	}
	if conflict := stored.OpenTo(owner); conflict != nil {
		resp.Diagnostics.AddWarning(o.title(name, "has another owner"), "Terraform will not change or destroy it. "+sentence(conflict))
	}
	o.session.planning.markRefreshed(o.kind.Name, name)

	imported, _ := req.Private.GetKey(ctx, importedKey)
	resp.Diagnostics.Append(resp.Private.SetKey(ctx, importedKey, nil)...)
	for _, f := range o.kind.Spec.Fields {
		prior, live := state[f.SnakeName], stored.Spec()[f.Name]
		if len(imported) > 0 {
			state[f.SnakeName] = encode(f, prior.Type(), o.importedValue(ctx, f, stored))
		} else {
			state[f.SnakeName] = refreshed(f, prior, encode(f, prior.Type(), live))
		}
	}
	return state, stored
}

// importedValue prefers an empty value to null wherever that is valid and means the same. A plan
// can keep an empty value whichever of the two is configured, but must change null to empty.
func (o *object) importedValue(ctx context.Context, f *schema.Field, stored apply.Object) any {
	if live, ok := stored.Spec()[f.Name]; ok {
		return live
	}
	empty := map[schema.Type]any{schema.Object: map[string]any{}, schema.Map: map[string]any{}, schema.List: []any{}, schema.Integer: int64(0), schema.Boolean: false}[f.Type]
	if empty == nil || !f.Equivalent(empty, nil) {
		return nil
	}
	spec := map[string]any{f.Name: empty}
	maps.Copy(spec, stored.Spec())
	if len(o.kind.ValidateUpdate(ctx, o.kind.Object(stored.GetName(), spec), stored.Object)) > 0 {
		return nil
	}
	return empty
}

func setIdentity(ctx context.Context, identity *tfsdk.ResourceIdentity, name string, diags *diag.Diagnostics) {
	if identity != nil {
		diags.Append(identity.SetAttribute(ctx, path.Root("name"), name)...)
	}
}

// title names the object in a diagnostic's summary, because Terraform folds equal summaries into one.
func (o *object) title(name, what string) string {
	return fmt.Sprintf("%s %q %s", o.kind.Name, name, what)
}
