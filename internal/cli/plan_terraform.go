package cli

import (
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
	if len(files.TerraformPlans) > 1 || len(files.Declarations) > 0 || len(flags.deleted) > 0 {
		return preview.Result{}, errors.New("a saved Terraform plan is previewed alone; leave out the other plans, manifests and --delete")
	}
	file := files.TerraformPlans[0]
	saved, err := terraform.ReadSavedPlan(file.JSON, flags.provider, time.Now())
	if err != nil {
		return preview.Result{}, fmt.Errorf("%s: %w", file.File, err)
	}
	fleet, clusterName, readErr := readFleet(cmd.Context(), c)
	change, err := saved.Change(clusterName)
	if err != nil {
		return preview.Result{}, fmt.Errorf("%s: %w", file.File, err)
	}
	if readErr != nil {
		return preview.Unreadable(change, readErr), cmd.Context().Err()
	}
	if err := checkPlanFits(saved, change, fleet, clusterName); err != nil {
		return preview.Result{}, fmt.Errorf("%s: %w", file.File, err)
	}
	if flags.kubernetesVersion != "" {
		change.KubernetesVersion = flags.kubernetesVersion
	}
	result := fleet.Preview(cmd.Context(), change)
	saved.Redact(result)
	return result, nil
}

// checkPlanFits refuses a plan that was made for another cluster, or for this one as it no longer is.
func checkPlanFits(saved *terraform.SavedPlan, change preview.Change, fleet *livepreview.Fleet, cluster string) error {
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
		switch {
		case edit.Before != nil && !exists:
			return fmt.Errorf("the plan changes pool %q, which cluster %q does not have; %s", edit.OldName(), cluster, advice)
		case edit.Before == nil && nameIsTaken && !slices.Contains(change.Recreated, edit.Name()):
			return fmt.Errorf("the plan creates pool %q, which cluster %q has already; import it, or %s", edit.Name(), cluster, advice)
		}
	}
	return nil
}
