package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/tenon-sh/tenon/internal/frontend/terraform"
)

type restartAction struct{ session *session }

var _ action.ActionWithConfigure = (*restartAction)(nil)

func (a *restartAction) Metadata(_ context.Context, _ action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = terraform.RestartAction
}

func (a *restartAction) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.session, _ = req.ProviderData.(*session)
}

func (a *restartAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "Replaces every node of a pool, in waves and within its budgets, as `tenon rollout restart` does.",
		Attributes: map[string]schema.Attribute{
			"node_pool": schema.StringAttribute{Required: true, Description: "The pool's name."},
			"wait_for":  schema.StringAttribute{Optional: true, Description: waitForDescription, Validators: waitForValidators()},
			"timeout":   schema.StringAttribute{Optional: true, Description: "How long to wait. The default is `120m`.", Validators: []validator.String{durationValidator()}},
		},
	}
}

func (a *restartAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	config := attributesOf(req.Config.Raw)
	pool := config.string("node_pool")
	err := a.session.operate(ctx, pool, config.duration("timeout", poolTimeouts()["update"]), func(ctx context.Context, op *operation) error {
		at, err := op.cluster.Restart(ctx, pool)
		if err != nil {
			return err
		}
		op.warnIfUnattended(ctx, &resp.Diagnostics)
		if config.string("wait_for") == waitNone {
			return nil
		}
		op.wait.OnProgress = func(message string) { resp.SendProgress(action.InvokeProgressEvent{Message: message}) }
		view, err := op.wait.Pool(ctx, pool, goalOf(config), at)
		if err != nil {
			resp.Diagnostics.AddError(fmt.Sprintf("NodePool %q has not converged", pool), explainWait(pool, err))
		} else if !view.RolledOut() {
			resp.Diagnostics.AddWarning(fmt.Sprintf("NodePool %q is still rolling out", pool), explainRollout(view))
		}
		return nil
	})
	if err != nil {
		resp.Diagnostics.AddError(fmt.Sprintf("NodePool %q was not restarted", pool), sentence(err.Error()))
	}
}
