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
	waitNone = "none"
	// defaultForceAfter gives pods that can leave within their budgets the time to do so.
	defaultForceAfter = 5 * time.Minute
)

type poolResource struct{ baseResource }

// poolTimeouts allows longest for an update, which may wait for a whole rollout.
func poolTimeouts() defaultTimeouts {
	return defaultTimeouts{"create": 30 * time.Minute, "update": 120 * time.Minute, "delete": 60 * time.Minute}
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
				Description: "Set this to the class's `revision`. An apply that edits the class then waits for this pool too."},
			"wait_for": tfschema.StringAttribute{Optional: true, Description: waitForDescription, Validators: waitForValidators()},
			"force_destroy": tfschema.BoolAttribute{Optional: true, Computed: true, Default: booldefault.StaticBool(false),
				Description: "Lets a destroy delete pods despite their disruption budgets and annotations, after `force_destroy_after`. It must be applied before the destroy."},
			"force_destroy_after": tfschema.StringAttribute{Optional: true, Validators: []validator.String{durationValidator()},
				Description: "How long a destroy with `force_destroy` respects disruption budgets before it deletes pods. The default is `5m`."},
			"convergence": tfschema.StringAttribute{Computed: true, Description: convergenceDescription},
		}),
		Blocks: poolTimeouts().block(ctx),
	}
}

func (r *poolResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	state := attributesOf(req.Plan.Raw)
	d := r.declaration(req.Plan.Raw)
	err := r.session.operate(ctx, d.Name, poolTimeouts().of(state, "create"), func(ctx context.Context, op *operation) error {
		shouldWait, err := createPool(ctx, op, d, state.string("wait_for") != waitNone)
		if err != nil {
			return err
		}
		// From here on an error would taint the pool, and the next apply would destroy its nodes.
		if err := r.awaitConvergence(ctx, op, state, shouldWait, &resp.Diagnostics); err != nil {
			resp.Diagnostics.AddWarning(r.title(d.Name, "was created and is not ready"), sentence(err.Error()))
		}
		resp.State.Raw = state.value(req.Plan.Raw.Type())
		setIdentity(ctx, resp.Identity, d.Name, &resp.Diagnostics)
		return nil
	})
	if err != nil {
		r.addCreateError(&resp.Diagnostics, d.Name, err)
	}
}

// createPool checks all that it can before it writes. It reports whether to wait, which takes both the
// user's wish and a controller.
func createPool(ctx context.Context, op *operation, d apply.Declaration, wantsWait bool) (shouldWait bool, err error) {
	if err := op.cluster.CheckNameFree(ctx, d); err != nil {
		return false, err
	}
	if wantsWait {
		if shouldWait, err = op.ensureController(ctx); err != nil {
			return false, err
		}
	}
	if shouldWait {
		class, _, _ := unstructured.NestedString(d.Spec, "template", "spec", "nodeClassRef", "name")
		if err := op.wait.Class(ctx, class); err != nil {
			return false, fmt.Errorf("its class %q is not ready: %w", class, err)
		}
	}
	_, err = op.cluster.Create(ctx, d)
	return shouldWait, err
}

func (r *poolResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state, stored := r.read(ctx, req, resp)
	if state == nil {
		return
	}
	view, err := r.session.viewPool(ctx, stored.GetName())
	if errors.Is(err, apply.ErrNotFound) { // Its deletion has ended since the first read.
		resp.State.RemoveResource(ctx)
		return
	}
	if err != nil {
		resp.Diagnostics.AddError(r.title(stored.GetName(), "could not be read"), sentence(err.Error()))
		return
	}
	if state["convergence"].IsNull() { // Just imported.
		state["force_destroy"] = tftypes.NewValue(tftypes.Bool, false)
		if view.Class != nil {
			state.setString("node_class_revision", revisionOf(view.Class.Generation))
		}
	}
	state.setString("convergence", string(convergenceOf(view, goalOf(state))))
	resp.State.Raw = state.value(req.State.Raw.Type())
}

func (r *poolResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	state := attributesOf(req.Plan.Raw)
	d := r.declaration(req.Plan.Raw)
	setIdentity(ctx, resp.Identity, d.Name, &resp.Diagnostics)
	if state["convergence"].IsKnown() { // Only attributes that are not sent to the cluster have changed.
		resp.State.Raw = req.Plan.Raw
		return
	}
	err := r.session.operate(ctx, d.Name, poolTimeouts().of(state, "update"), func(ctx context.Context, op *operation) error {
		var err error
		shouldWait := state.string("wait_for") != waitNone
		if shouldWait {
			shouldWait, err = op.ensureController(ctx)
		}
		if err == nil {
			_, err = op.cluster.Update(ctx, d)
		}
		if err != nil {
			return err
		}
		if err := r.awaitConvergence(ctx, op, state, shouldWait, &resp.Diagnostics); err != nil {
			resp.Diagnostics.AddError(r.title(d.Name, "has not converged"), explainWait(d.Name, err))
		}
		resp.State.Raw = state.value(req.Plan.Raw.Type())
		return nil
	})
	if err != nil {
		resp.Diagnostics.AddError(r.title(d.Name, "was not updated"), sentence(err.Error()))
	}
}

// awaitConvergence waits after a write, records in state how far the pool got, and warns of what is left to
// do.
func (r *poolResource) awaitConvergence(ctx context.Context, op *operation, state attributes, shouldWait bool, diags *diag.Diagnostics) error {
	name := state.string("name")
	var err error
	if shouldWait {
		_, err = op.wait.Pool(ctx, name, goalOf(state), time.Time{})
	}
	if errors.Is(err, apply.ErrNoController) {
		err = nil
	}
	op.warnIfUnattended(ctx, diags)

	ctx, cancel := finalReadContext(ctx)
	defer cancel()
	view, viewErr := op.cluster.ViewPool(ctx, name)
	if viewErr != nil {
		state.setString("convergence", string(progressing))
		return err
	}
	view.Leader.Held = view.Leader.Resident // A temporary controller is about to stop.
	state.setString("convergence", string(convergenceOf(view, goalOf(state))))
	if err == nil && !view.RolledOut() {
		diags.AddWarning(r.title(name, "is still rolling out"), explainRollout(view))
	}
	return err
}

func (r *poolResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := attributesOf(req.State.Raw)
	name := state.string("name")
	err := r.session.operate(ctx, name, poolTimeouts().of(state, "delete"), func(ctx context.Context, op *operation) error {
		err := op.cluster.Delete(ctx, v1.KindNodePool, name, owner)
		if err == nil && state.bool("force_destroy") {
			err = op.cluster.ForceAt(ctx, name, owner, time.Now().Add(state.duration("force_destroy_after", defaultForceAfter)))
		}
		if err != nil {
			return err
		}
		if err := op.wait.Gone(ctx, v1.KindNodePool, name); err != nil {
			resp.Diagnostics.AddError(r.title(name, "is not gone yet"), sentence(err.Error())+
				"\n\nThe pool stays marked for deletion, and another destroy goes on waiting for it. "+
				"`tenon teardown` overrides disruption budgets for every pool of the cluster, also while a destroy is running.")
		}
		return nil
	})
	if err != nil {
		resp.Diagnostics.AddError(r.title(name, "was not destroyed"), sentence(err.Error()))
	}
}
