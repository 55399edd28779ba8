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

// declared decodes what is planned into a typed object.
func (o *object) declared(plan tftypes.Value, into runtime.Object) error {
	var d decoder
	spec, _ := d.decode(o.kind.Spec, nil, plan).(map[string]any)
	name := attributesOf(plan)["name"]
	if len(d.unknown) > 0 || !name.IsKnown() {
		return errUnknownValues
	}
	return o.kind.Decode(o.kind.Object(as[string](name), spec), into)
}

// previews reports whether a plan deserves a preview. The one that Terraform repeats during an
// apply does not, and above all must not fail. It follows no refresh; for a new object, which has
// none either way, only an earlier write gives it away.
func (o *object) previews(req resource.ModifyPlanRequest) bool {
	if req.State.Raw.IsNull() {
		return !o.session.planning.isApplying()
	}
	return o.session.planning.isRefreshed(o.kind.Name, attributesOf(req.State.Raw).text("name")) || o.session.clusterUnknown
}

func addPreview(diags *diag.Diagnostics, p preview.Pool, suffix string) {
	diags.AddWarning(strings.TrimSuffix(p.Summary(), ".")+suffix, strings.TrimRight(p.Details(), "\n"))
}

// previewPools warns of what an edit of a class or of the settings does to each pool. It sees no
// edit of those pools, one of which may approve the rollout, so it leaves errors to them.
func (o *object) previewPools(ctx context.Context, name string, change preview.Change, diags *diag.Diagnostics) {
	pools, err := o.session.preview(ctx, change)
	if err != nil {
		diags.AddWarning(o.title(name, "changes, and the effect on nodes is unknown"), sentence(err))
	}
	for _, p := range pools {
		o.session.planning.queue.takeFrom(diags, &p)
		if change.Settings == nil || !p.Quiet() {
			addPreview(diags, p, "")
		}
	}
}

func (r *classResource) previewEdit(ctx context.Context, plan tftypes.Value, diags *diag.Diagnostics) {
	name, class := attributesOf(plan).text("name"), &v1.EC2NodeClass{}
	change := preview.Change{Classes: []*v1.EC2NodeClass{class}}
	if err := r.declared(plan, class); err != nil {
		change = preview.Change{UnknownClasses: map[string]string{name: r.title(name, "changes, and "+err.Error())}}
	}
	r.session.planning.recordClassEdit(name, change)
	if r.session.planning.isRefreshed(r.kind.Name, name) {
		r.previewPools(ctx, name, change, diags)
	}
}

func (r *settingsResource) previewEdit(ctx context.Context, plan tftypes.Value, diags *diag.Diagnostics) {
	settings := &v1.ClusterSettings{}
	if err := r.declared(plan, settings); err != nil {
		diags.AddWarning(r.title(v1.ClusterSettingsName, "changes, and the effect on nodes is unknown"), sentence(err))
		return
	}
	r.previewPools(ctx, v1.ClusterSettingsName, preview.Change{Settings: settings}, diags)
}

// previewEdit previews the pool's own edit, if it has one, together with that of its class.
func (r *poolResource) previewEdit(ctx context.Context, plan tftypes.Value, action preview.Action, edited bool, diags *diag.Diagnostics) {
	name, pool := attributesOf(plan).text("name"), &v1.NodePool{}
	r.checkQueue(ctx, plan, diags)
	if err := r.declared(plan, pool); err != nil {
		addPreview(diags, preview.Unknown(name, action, err.Error()), "")
		return
	}
	change, classEdited := r.session.planning.classEdit(pool.Spec.Template.Spec.NodeClassRef.Name)
	if !edited && (!classEdited || pool.Spec.Rollout.MaxReplacedNodes == nil) {
		return // The class has said all there is to say.
	}
	change.Pools = []*v1.NodePool{pool}
	p := r.previewOf(ctx, name, action, change)
	r.session.planning.queue.takeFrom(diags, &p)
	switch {
	case p.OverLimit && action == preview.Update:
		diags.AddAttributeError(path.Root("rollout").AtName("max_replaced_nodes"), r.title(name, "would replace more nodes than max_replaced_nodes"),
			fmt.Sprintf("%s\n%s\nTo go ahead, set rollout.approved_revision = %q, or raise the limit.", p.Summary(), p.Details(), p.Revision))
	case !edited, action == preview.Create && p.Quiet() && len(p.Warnings) == 0:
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
