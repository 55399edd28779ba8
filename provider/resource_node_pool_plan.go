package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/frontend/apply"
)

// ModifyPlan derives attributes from configuration and state alone. Terraform plans again during
// the apply and demands the same result, so anything read from the cluster goes into warnings.
func (r *poolResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	prior := attributesOf(req.State.Raw)
	if req.Plan.Raw.IsNull() {
		r.planDestroy(ctx, prior, &resp.Diagnostics)
		return
	}
	plan, edited := r.planSpec(req)
	changed := edited
	config := attributesOf(req.Config.Raw)
	renamed := prior != nil && !prior["name"].Equal(plan["name"])

	const classRevision = "node_class_revision"
	plan[classRevision] = config[classRevision]
	if prior != nil && !renamed {
		if config[classRevision].IsNull() {
			plan[classRevision] = prior[classRevision]
		}
		changed = changed || !plan[classRevision].Equal(prior[classRevision])
	}

	state := convergence(prior.string("convergence"))
	// An apply repairs a pool that only lacks a controller. For a stalled pool, it fails with the reason.
	canRepair := state.needsController() && !r.session.config.external
	needsApply := canRepair || state == stalled
	repairs := needsApply && plan.string("wait_for") != waitNone
	if changed || repairs || state == deleting {
		plan.setUnknown("convergence")
	} else {
		plan["convergence"] = prior["convergence"]
	}
	resp.Plan.Raw = plan.value(req.Plan.Raw.Type())
	r.checkRatcheted(ctx, req, resp)
	if resp.Diagnostics.HasError() {
		return
	}

	// For a replacement, Terraform goes on to plan the new pool as if there were no old one.
	switch {
	case state == deleting:
		resp.RequiresReplace.Append(path.Root("convergence"))
	case renamed:
		r.planDestroy(ctx, prior, &resp.Diagnostics)
	case !r.wantsPreview(req):
		return
	case prior == nil:
		r.previewEdit(ctx, resp.Plan.Raw, preview.Create, edited, &resp.Diagnostics)
	default:
		r.previewEdit(ctx, resp.Plan.Raw, preview.Update, edited, &resp.Diagnostics)
		unhealthy := state == stalled || state.needsController()
		if unhealthy && !changed {
			r.explainRepair(ctx, prior.string("name"), state, repairs, &resp.Diagnostics)
		}
	}
}

func (r *poolResource) planDestroy(ctx context.Context, prior attributes, diags *diag.Diagnostics) {
	if prior.bool("deletion_protection") {
		diags.AddError(r.title(prior.string("name"), "is protected from deletion"), "Set deletion_protection to false and apply that first.")
		return
	}
	r.previewDestroy(ctx, prior.string("name"), diags)
}

func (r *poolResource) explainRepair(ctx context.Context, name string, state convergence, repairs bool, diags *diag.Diagnostics) {
	view, err := r.session.viewPool(ctx, name)
	if err != nil {
		return // The plan shows the attribute all the same.
	}
	detail := sentence(view.Readiness(apply.GoalAuto).Message)
	switch {
	case state == stalled:
		diags.AddWarning(r.title(name, "has not converged"), detail+"\n\n"+stalledAdvice(name))
	case repairs:
		diags.AddWarning(r.title(name, "will be repaired"), detail+"\n\nNo controller is running, so the apply runs one until the pool has converged.")
	default:
		diags.AddWarning(r.title(name, "needs a controller"), detail+"\n\nInstall Tenon's Helm chart, or run `tenon controller`.")
	}
}
