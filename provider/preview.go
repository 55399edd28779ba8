package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/preview"
)

var errUnknownValues = errors.New("some of its values are not known until apply")

// decodePlan decodes the planned values into a typed object.
func (r *baseResource) decodePlan(plan tftypes.Value, into runtime.Object) error {
	var d decoder
	spec, _ := d.decode(r.kind.Spec, nil, plan).(map[string]any)
	name := attributesOf(plan)["name"]
	if len(d.unknown) > 0 || !name.IsKnown() {
		return errUnknownValues
	}
	return r.kind.Decode(r.kind.Object(as[string](name), spec), into)
}

// wantsPreview is false for the plan that Terraform repeats during an apply, where a preview's error would
// fail the apply halfway. Terraform does not say which plan is which. For an existing object, the repeated
// plan is the one with no refresh before it. A new object is never refreshed, so there the only sign is that
// an operation has already begun.
func (r *baseResource) wantsPreview(req resource.ModifyPlanRequest) bool {
	if req.State.Raw.IsNull() {
		return !r.session.plan.applying.Load()
	}
	return r.session.plan.isRefreshed(r.kind.Name, attributesOf(req.State.Raw).string("name")) || r.session.config.clusterUnknown
}

func addPreview(diags *diag.Diagnostics, p preview.Pool, suffix string) {
	diags.AddWarning(strings.TrimSuffix(p.Summary(), ".")+suffix, strings.TrimRight(p.Details(), "\n"))
}

// previewPools warns of what an edit of a class or of the settings does to each pool. It reports no errors,
// because it cannot see whether the plan also edits a pool to approve the rollout.
func (r *baseResource) previewPools(ctx context.Context, name string, change preview.Change, diags *diag.Diagnostics) {
	pools, err := r.session.preview(ctx, change)
	if err != nil {
		diags.AddWarning(r.title(name, "changes, and the effect on nodes is unknown"), sentence(err.Error()))
	}
	for _, p := range pools {
		r.session.plan.queue.extractFrom(diags, &p)
		if change.Settings == nil || !p.Quiet() {
			addPreview(diags, p, "")
		}
	}
}

func (r *classResource) previewEdit(ctx context.Context, plan tftypes.Value, diags *diag.Diagnostics) {
	name := attributesOf(plan).string("name")
	class := &v1.EC2NodeClass{}
	change := preview.Change{Classes: []*v1.EC2NodeClass{class}}
	if err := r.decodePlan(plan, class); err != nil {
		change = preview.Change{Unknown: []preview.UnknownValue{{Kind: v1.KindEC2NodeClass, Name: name}}}
	}
	r.session.plan.recordClassEdit(name, change)
	if r.session.plan.isRefreshed(r.kind.Name, name) {
		r.previewPools(ctx, name, change, diags)
	}
}

func (r *settingsResource) previewEdit(ctx context.Context, plan tftypes.Value, diags *diag.Diagnostics) {
	settings := &v1.ClusterSettings{}
	if err := r.decodePlan(plan, settings); err != nil {
		diags.AddWarning(r.title(v1.ClusterSettingsName, "changes, and the effect on nodes is unknown"), sentence(err.Error()))
		return
	}
	r.previewPools(ctx, v1.ClusterSettingsName, preview.Change{Settings: settings}, diags)
}

// previewEdit previews the pool's own edit, if it has one, together with that of its class.
func (r *poolResource) previewEdit(ctx context.Context, plan tftypes.Value, action preview.Action, edited bool, diags *diag.Diagnostics) {
	name := attributesOf(plan).string("name")
	pool := &v1.NodePool{}
	r.checkQueue(ctx, plan, diags)
	if err := r.decodePlan(plan, pool); err != nil {
		addPreview(diags, preview.Unknown(name, action, err.Error()), "")
		return
	}
	change, classEdited := r.session.plan.classEdit(pool.Spec.Template.Spec.NodeClassRef.Name)
	// The class previews its own edit, but only the pool can check that against its maxReplacedNodes.
	checksClassEdit := classEdited && pool.Spec.Rollout.MaxReplacedNodes != nil
	if !edited && !checksClassEdit {
		return
	}
	change.Pools = []*v1.NodePool{pool}
	p := r.previewOf(ctx, name, action, change)
	r.session.plan.queue.extractFrom(diags, &p)
	uneventfulCreate := action == preview.Create && p.Quiet() && len(p.Warnings) == 0
	switch {
	case p.OverLimit && action == preview.Update:
		diags.AddAttributeError(path.Root("rollout").AtName("max_replaced_nodes"), r.title(name, "would replace more nodes than max_replaced_nodes"),
			fmt.Sprintf("%s\n%s\nTo go ahead, set rollout.approved_revision = %q, or raise the limit.", p.Summary(), p.Details(), p.Revision))
	case !edited, uneventfulCreate:
		return
	case classEdited && action == preview.Update:
		addPreview(diags, p, " by its own edit and its class's together")
	default:
		addPreview(diags, p, "")
	}
}

func (r *poolResource) previewDestroy(ctx context.Context, name string, diags *diag.Diagnostics) {
	if p := r.previewOf(ctx, name, preview.Delete, preview.Change{Deleted: []string{name}}); !p.Quiet() {
		addPreview(diags, p, "")
	}
}

func (r *poolResource) previewOf(ctx context.Context, name string, action preview.Action, change preview.Change) preview.Pool {
	pools, err := r.session.preview(ctx, change)
	if err != nil {
		return preview.Unknown(name, action, err.Error())
	}
	if i := slices.IndexFunc(pools, func(p preview.Pool) bool { return p.Name == name }); i >= 0 {
		return pools[i]
	}
	return preview.Unknown(name, action, "the pool is not in the cluster")
}
