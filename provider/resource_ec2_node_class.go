package provider

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	tfschema "github.com/hashicorp/terraform-plugin-framework/resource/schema"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/apply"
)

type classResource struct{ baseResource }

// classTimeouts allows longest for deletion, which waits for the class's last node.
func classTimeouts() defaultTimeouts {
	return defaultTimeouts{"create": 10 * time.Minute, "update": 10 * time.Minute, "delete": 30 * time.Minute}
}

// revisionOf returns a class's revision attribute. It is the generation, because a digest of the spec would
// let anyone who sees a plan test guesses at the user data.
func revisionOf(generation int64) string { return strconv.FormatInt(generation, 10) }

func (r *classResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = tfschema.Schema{
		Description: "How instances are launched: image, network, disks and identity.",
		Attributes: r.attributes(map[string]tfschema.Attribute{
			"name": nameAttribute("The class's name. With a new name, the old class stays until its last node has been replaced."),
			"revision": tfschema.StringAttribute{Computed: true,
				Description: "Changes with each edit of the class. Pass it to a pool's `node_class_revision`, so that the apply waits for the edit to reach that pool."},
		}),
		Blocks: classTimeouts().block(ctx),
	}
}

func (r *classResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	plan, changed := r.planSpec(req)
	if changed {
		plan.setUnknown("revision")
	} else {
		plan["revision"] = attributesOf(req.State.Raw)["revision"]
	}
	resp.Plan.Raw = plan.value(req.Plan.Raw.Type())
	if changed {
		r.previewEdit(ctx, resp.Plan.Raw, &resp.Diagnostics)
	}
}

func (r *classResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	state := attributesOf(req.Plan.Raw)
	d := r.declaration(req.Plan.Raw)
	err := r.session.operate(ctx, "", classTimeouts().of(state, "create"), func(ctx context.Context, op *operation) error {
		stored, hasController, err := writeClass(ctx, op, d, op.cluster.Create)
		if err != nil {
			return err
		}
		state.setString("revision", revisionOf(stored.GetGeneration()))
		resp.State.Raw = state.value(req.Plan.Raw.Type())
		setIdentity(ctx, resp.Identity, d.Name, &resp.Diagnostics)
		// From here on an error would taint the class.
		if hasController {
			if err := op.wait.Class(ctx, d.Name); err != nil {
				resp.Diagnostics.AddWarning(r.title(d.Name, "was created and is not ready"), sentence(err.Error()))
			}
		}
		return nil
	})
	if err != nil {
		r.addCreateError(&resp.Diagnostics, d.Name, err)
	}
}

// writeClass makes sure of a controller before it writes, so that nothing is written if none can start.
func writeClass(ctx context.Context, op *operation, d apply.Declaration, write func(context.Context, apply.Declaration) (apply.Object, error)) (stored apply.Object, hasController bool, err error) {
	hasController, err = op.ensureController(ctx)
	if err != nil {
		return apply.Object{}, false, err
	}
	stored, err = write(ctx, d)
	return stored, hasController, err
}

func (r *classResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	state, stored := r.read(ctx, req, resp)
	if state == nil {
		return
	}
	if stored.Deleting() {
		resp.Diagnostics.AddWarning(r.title(stored.GetName(), "is being deleted"), "It stays for as long as a pool or a node needs it. To keep using it, give it a new name.")
	}
	state.setString("revision", revisionOf(stored.GetGeneration()))
	resp.State.Raw = state.value(req.State.Raw.Type())
}

func (r *classResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	state := attributesOf(req.Plan.Raw)
	d := r.declaration(req.Plan.Raw)
	setIdentity(ctx, resp.Identity, d.Name, &resp.Diagnostics)
	if state["revision"].IsKnown() { // Only attributes that are not sent to the cluster have changed.
		resp.State.Raw = req.Plan.Raw
		return
	}
	err := r.session.operate(ctx, "", classTimeouts().of(state, "update"), func(ctx context.Context, op *operation) error {
		stored, hasController, err := writeClass(ctx, op, d, op.cluster.Update)
		if err != nil {
			return err
		}
		state.setString("revision", revisionOf(stored.GetGeneration()))
		resp.State.Raw = state.value(req.Plan.Raw.Type())
		if hasController {
			if err := op.wait.Class(ctx, d.Name); err != nil && !errors.Is(err, apply.ErrNoController) {
				resp.Diagnostics.AddError(r.title(d.Name, "was updated and is not ready"), sentence(err.Error())+"\n\nRunning nodes stay as they are.")
			}
		}
		op.warnIfUnattended(ctx, &resp.Diagnostics)
		return nil
	})
	if err != nil {
		resp.Diagnostics.AddError(r.title(d.Name, "was not updated"), sentence(err.Error()))
	}
}

// Delete does not wait for a class that pools use. On a rename, Terraform destroys the old class
// before it updates the pool, so the wait would never end.
func (r *classResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	state := attributesOf(req.State.Raw)
	name := state.string("name")
	err := r.session.operate(ctx, "", classTimeouts().of(state, "delete"), func(ctx context.Context, op *operation) error {
		if err := op.cluster.Delete(ctx, v1.KindEC2NodeClass, name, owner); err != nil {
			return err
		}
		if _, err := op.cluster.Get(ctx, v1.KindEC2NodeClass, name); errors.Is(err, apply.ErrNotFound) {
			return nil
		}
		users, err := op.cluster.PoolsUsing(ctx, name)
		if err != nil {
			return err
		}
		if len(users) == 0 {
			return op.wait.Gone(ctx, v1.KindEC2NodeClass, name)
		}
		resp.Diagnostics.AddWarning(r.title(name, "stays until nothing uses it"),
			fmt.Sprintf("It is marked for deletion. The controller removes it once these pools and their nodes have moved to another class or gone: %s.", strings.Join(users, ", ")))
		return nil
	})
	if err != nil {
		resp.Diagnostics.AddError(r.title(name, "was not destroyed"), sentence(err.Error()))
	}
}
