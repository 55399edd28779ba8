package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	tfschema "github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/apply"
)

const (
	waitNone          = "none"
	defaultForceAfter = 5 * time.Minute
)

type poolResource struct{ object }

func poolTimeouts() deadlines {
	return deadlines{"create": 30 * time.Minute, "update": 120 * time.Minute, "delete": 60 * time.Minute}
}

const waitForDescription = "What to wait for: `none`; `ready`, when the pool can launch and has its `min_nodes`; `first_wave`, when a rollout's first wave has baked; " +
	"or `rollout`, when every node matches. The default is `ready`, or `rollout` when no resident controller would carry on."

func waitForValidators() []validator.String {
	return []validator.String{stringvalidator.OneOf(waitNone, string(apply.GoalReady), string(apply.GoalFirstWave), string(apply.GoalRollout))}
}

func (r *poolResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = tfschema.Schema{
		Description: "A set of nodes: what they may be, how many, and when they may be replaced.",
		Attributes: r.attributes(map[string]tfschema.Attribute{
			"name": nameAttribute("The pool's name. A new name replaces the pool; with `create_before_destroy`, its pods have somewhere to go."),
			"node_class_revision": tfschema.StringAttribute{Optional: true, Computed: true,
				Description: "Set this to the class's `revision`, so that an edit of the class is waited for like an edit of the pool."},
			"wait_for": tfschema.StringAttribute{Optional: true, Description: waitForDescription, Validators: waitForValidators()},
			"force_destroy": tfschema.BoolAttribute{Optional: true, Computed: true, Default: booldefault.StaticBool(false),
				Description: "Lets a destroy delete pods despite their disruption budgets and annotations, after `force_destroy_after`. It must be applied before the destroy."},
			"force_destroy_after": tfschema.StringAttribute{Optional: true, Validators: []validator.String{durationValidator()},
				Description: "How long a destroy with `force_destroy` first drains politely. The default is `5m`."},
			"convergence": tfschema.StringAttribute{Computed: true, Description: convergenceDescription},
		}),
		Blocks: poolTimeouts().block(ctx),
	}
}

func (r *poolResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	state, d := attributesOf(req.Plan.Raw), r.declaration(req.Plan.Raw)
	ctx, cancel := poolTimeouts().start(ctx, state, "create")
	defer cancel()
	op, err := r.session.begin(ctx, d.Name)
	if err != nil {
		r.addCreateError(&resp.Diagnostics, d.Name, err)
		return
	}
	defer op.end()
	waits, err := create(ctx, op, d, state.text("wait_for") != waitNone)
	if err != nil {
		r.addCreateError(&resp.Diagnostics, d.Name, err)
		return
	}
	// From here on an error would taint the pool, and the next apply would destroy its nodes.
	if err := r.settle(ctx, op, state, waits, &resp.Diagnostics); err != nil {
		resp.Diagnostics.AddWarning(r.title(d.Name, "was created and is not ready"), sentence(err))
	}
	resp.State.Raw = state.value(req.Plan.Raw.Type())
	setIdentity(ctx, resp.Identity, d.Name, &resp.Diagnostics)
}

// create checks all that it can before it writes, and reports whether there is a controller to wait for.
func create(ctx context.Context, op *operation, d apply.Declaration, waits bool) (bool, error) {
	err := op.Vacant(ctx, d)
	if err == nil && waits {
		waits, err = op.attended(ctx)
	}
	if err == nil && waits {
		class, _, _ := unstructured.NestedString(d.Spec, "template", "spec", "nodeClassRef", "name")
		if err = op.wait.Class(ctx, class); err != nil {
			err = fmt.Errorf("its class %q is not ready: %w", class, err)
		}
	}
	if err == nil {
		_, err = op.Create(ctx, d)
	}
	return waits, err
}

func (r *poolResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state, stored := r.read(ctx, req, resp)
	if state == nil {
		return
	}
	view, err := r.view(ctx, stored.GetName())
	if err != nil {
		resp.Diagnostics.AddError(r.title(stored.GetName(), "could not be read"), sentence(err))
		return
	}
	if state["convergence"].IsNull() { // Just imported.
		state["force_destroy"] = tftypes.NewValue(tftypes.Bool, false)
		if view.Class != nil {
			state.setText("node_class_revision", revisionOf(view.Class.Generation))
		}
	}
	state.setText("convergence", string(convergenceOf(view, goalOf(state))))
	resp.State.Raw = state.value(req.State.Raw.Type())
}

func (r *poolResource) view(ctx context.Context, name string) (apply.PoolView, error) {
	t, err := r.session.connect(ctx)
	if err != nil {
		return apply.PoolView{}, err
	}
	return t.ViewPool(ctx, name)
}

func (r *poolResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	state, d := attributesOf(req.Plan.Raw), r.declaration(req.Plan.Raw)
	setIdentity(ctx, resp.Identity, d.Name, &resp.Diagnostics)
	if state["convergence"].IsKnown() { // Only what Terraform alone keeps has changed.
		resp.State.Raw = req.Plan.Raw
		return
	}
	ctx, cancel := poolTimeouts().start(ctx, state, "update")
	defer cancel()
	op, err := r.session.begin(ctx, d.Name)
	if err != nil {
		resp.Diagnostics.AddError(r.title(d.Name, "was not updated"), sentence(err))
		return
	}
	defer op.end()
	waits := state.text("wait_for") != waitNone
	if waits {
		waits, err = op.attended(ctx)
	}
	if err == nil {
		_, err = op.Update(ctx, d)
	}
	if err != nil {
		resp.Diagnostics.AddError(r.title(d.Name, "was not updated"), sentence(err))
		return
	}
	if err := r.settle(ctx, op, state, waits, &resp.Diagnostics); err != nil {
		resp.Diagnostics.AddError(r.title(d.Name, "has not converged"), explainWait(d.Name, err))
	}
	resp.State.Raw = state.value(req.Plan.Raw.Type())
}

// settle waits after a write, records how far the pool got, and warns of what is left to do.
func (r *poolResource) settle(ctx context.Context, op *operation, state attributes, waits bool, diags *diag.Diagnostics) error {
	name := state.text("name")
	var err error
	if waits {
		_, err = op.wait.Pool(ctx, name, goalOf(state), time.Time{})
	}
	if errors.Is(err, apply.ErrNoController) {
		err = nil
	}
	op.warnIfUnattended(ctx, diags)

	ctx, cancel := afterwards(ctx)
	defer cancel()
	view, viewErr := op.ViewPool(ctx, name)
	if viewErr != nil {
		state.setText("convergence", string(progressing))
		return err
	}
	view.Leader.Held = view.Leader.Resident // A guest is about to leave.
	state.setText("convergence", string(convergenceOf(view, goalOf(state))))
	if err == nil && !view.RolledOut() {
		diags.AddWarning(r.title(name, "is still rolling out"), explainRollout(view))
	}
	return err
}

func (r *poolResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := attributesOf(req.State.Raw)
	name := state.text("name")
	ctx, cancel := poolTimeouts().start(ctx, state, "delete")
	defer cancel()
	op, err := r.session.begin(ctx, name)
	if err == nil {
		defer op.end()
		err = op.Delete(ctx, v1.KindNodePool, name, owner)
	}
	if err == nil && state.flag("force_destroy") {
		err = op.ForceAt(ctx, name, owner, time.Now().Add(state.duration("force_destroy_after", defaultForceAfter)))
	}
	if err != nil {
		resp.Diagnostics.AddError(r.title(name, "was not destroyed"), sentence(err))
		return
	}
	if err := op.wait.Gone(ctx, v1.KindNodePool, name); err != nil {
		resp.Diagnostics.AddError(r.title(name, "is not gone yet"), sentence(err)+
			"\n\nThe pool stays marked for deletion, and another destroy goes on waiting for it. "+
			"`tenon teardown` overrides disruption budgets for every pool of the cluster, also while a destroy is running.")
	}
}
