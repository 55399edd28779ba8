package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/apply"
)

// checkRename stops a plan whose rename could not work.
func (r *poolResource) checkRename(ctx context.Context, prior, plan attributes, diags *diag.Diagnostics) {
	if !plan["name"].IsKnown() { // It may turn out to be the same.
		return
	}
	if !r.checkUnprotected(prior, diags) || !r.wantsPreview(prior) {
		return
	}
	cluster, err := r.session.connect(ctx)
	if err != nil {
		return // The refresh has reported that.
	}
	if err := cluster.CheckNameFree(ctx, r.declaration(plan)); err != nil {
		diags.AddAttributeError(path.Root("name"), r.title(prior.string("name"), "cannot be renamed"),
			sentence(err.Error())+" Choose another name, or free this one in an earlier apply.")
	}
}

// rename creates the new pool before it deletes the old one, so that the pods have somewhere to go. As a
// replacement, a rename would do the reverse unless the user had set create_before_destroy.
func (r *poolResource) rename(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	prior, state := attributesOf(req.State.Raw), attributesOf(req.Plan.Raw)
	d := r.declaration(state)
	err := r.session.operate(ctx, d.Name, poolTimeouts().of(state, "update"), func(ctx context.Context, op *operation) error {
		if err := checkDeletable(ctx, op, prior.string("name")); err != nil {
			return err
		}
		// The old pool goes only once the new one is ready, whatever wait_for says.
		hasController, err := createPool(ctx, op, d, true)
		if err != nil {
			return err
		}
		outcome := op.awaitPool(ctx, poolWait{name: d.Name, goal: apply.GoalReady, skip: !hasController})
		if outcome.err != nil {
			return errors.Join(fmt.Errorf("the new pool %q did not become ready: %w", d.Name, outcome.err), takeBack(ctx, op, d.Name))
		}
		state.setString("convergence", string(outcome.convergence))
		resp.State.Raw = state.value(req.Plan.Raw.Type())
		setIdentity(ctx, resp.Identity, d.Name, &resp.Diagnostics)
		r.destroy(ctx, prior, "a running controller goes on draining it. The state has the new pool", &resp.Diagnostics)
		op.warnIfUnattended(ctx, &resp.Diagnostics)
		return nil
	})
	if err != nil {
		resp.Diagnostics.AddError(r.title(prior.string("name"), "was not renamed"), sentence(err.Error())+"\n\nThe old pool and its nodes stay as they are.")
	}
}

// checkDeletable finds out before the new pool is made that the old one has not been given to another owner.
func checkDeletable(ctx context.Context, op *operation, name string) error {
	stored, err := op.cluster.Get(ctx, v1.KindNodePool, name)
	if err != nil {
		return err
	}
	return stored.CheckOwner(owner)
}

// takeBack deletes the new pool of a failed rename, since the state can hold only one of the two.
func takeBack(ctx context.Context, op *operation, name string) error {
	ctx, cancel := finalReadContext(ctx)
	defer cancel()
	return op.cluster.Delete(ctx, v1.KindNodePool, name, owner)
}
