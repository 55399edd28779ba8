package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/frontend/livepreview"
	"github.com/tenon-sh/tenon/internal/frontend/terraform"
)

// planSaved previews the saved Terraform plan among the files.
func planSaved(cmd *cobra.Command, c *connection, files *manifest.Files, flags planFlags) (preview.Result, error) {
	hasOtherChanges := len(files.Declarations)+len(flags.deleted) > 0 || flags.kubernetesVersion != ""
	if len(files.TerraformPlans) > 1 || hasOtherChanges {
		return preview.Result{}, errors.New("a saved Terraform plan is previewed alone; leave out the other plans, manifests, --delete and --kubernetes-version")
	}
	file := files.TerraformPlans[0]
	result, err := previewSaved(cmd.Context(), c, file.JSON, flags.provider)
	if err != nil {
		return preview.Result{}, fmt.Errorf("%s: %w", file.File, err)
	}
	return result, cmd.Context().Err()
}

func previewSaved(ctx context.Context, c *connection, text []byte, provider string) (preview.Result, error) {
	saved, err := terraform.ReadSavedPlan(text, provider, time.Now())
	if err != nil {
		return preview.Result{}, err
	}
	fleet, clusterName, err := readFleet(ctx, c)
	if err != nil {
		return saved.Preview("", func(change preview.Change) preview.Result { return preview.Unreadable(change, err) })
	}
	if err := checkPlanFits(saved, fleet, clusterName); err != nil {
		return preview.Result{}, err
	}
	return saved.Preview(clusterName, func(change preview.Change) preview.Result { return fleet.Preview(ctx, change) })
}

// checkPlanFits refuses a plan that was made for another cluster, or for this one as it no longer is.
func checkPlanFits(saved *terraform.SavedPlan, fleet *livepreview.Fleet, cluster string) error {
	if saved.ClusterName != "" && saved.ClusterName != cluster {
		return fmt.Errorf("the plan is for cluster %q, and the kubeconfig leads to %q; choose the right one with --context", saved.ClusterName, cluster)
	}
	const advice = "check that the kubeconfig leads to the plan's cluster, and plan again"
	for _, edit := range saved.Edits {
		if edit.Kind.Name != v1.KindNodePool {
			continue
		}
		_, nameIsTaken := fleet.Owner(edit.Name())
		_, exists := fleet.Owner(edit.OldName())
		replaces := slices.ContainsFunc(saved.Edits, func(other terraform.Edit) bool { return other.Kind == edit.Kind && other.OldName() == edit.Name() })
		switch {
		case edit.Before != nil && !exists:
			return fmt.Errorf("the plan changes pool %q, which cluster %q does not have; %s", edit.OldName(), cluster, advice)
		case edit.Before == nil && nameIsTaken && !replaces:
			return fmt.Errorf("the plan creates pool %q, which cluster %q has already; import it, or %s", edit.Name(), cluster, advice)
		}
	}
	return nil
}
