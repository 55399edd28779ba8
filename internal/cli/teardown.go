package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

func newTeardownCommand(c *connection) *cobra.Command {
	var (
		grace, timeout time.Duration
		yes, cancel    bool
	)
	cmd := &cobra.Command{
		Use:   "teardown",
		Short: "Stop launches and remove every node of every pool",
		Long: "Stop launches and remove every node of every pool. Pods are evicted during the grace time, and then deleted\n" +
			"whatever their disruption budgets and annotations say. It works in the middle of a terraform destroy, and\n" +
			"runs the controller itself if none is running. The pools stay, closed, until they are deleted or --cancel reopens them.\n" +
			"For one pool whose deletion is stuck, use 'tenon force-delete'.",
		Example: "  tenon teardown --yes\n  tenon teardown --yes --grace 0s\n  tenon teardown --cancel",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if grace < 0 || timeout <= grace {
				return errors.New("--grace cannot be negative, and --timeout must be longer than it")
			}
			kubeClient, err := c.client()
			if err != nil {
				return err
			}
			t := &teardown{newRemoval(c, kubeClient, cmd.OutOrStdout(), time.Now().Add(grace))}
			switch {
			case cancel:
				return t.reopen(cmd.Context())
			case !yes:
				return t.preview(cmd.Context())
			}
			ctx, stop := context.WithTimeout(cmd.Context(), timeout)
			defer stop()
			return t.run(ctx)
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "remove the nodes, instead of saying what would be removed")
	cmd.Flags().DurationVar(&grace, "grace", defaultGrace, "how long disruption budgets and do-not-disrupt are honoured")
	cmd.Flags().DurationVar(&timeout, "timeout", 30*time.Minute, "how long to wait for the nodes to go")
	cmd.Flags().BoolVar(&cancel, "cancel", false, "let the pools launch nodes again; drains that have begun go on, unforced")
	cmd.MarkFlagsMutuallyExclusive("yes", "cancel")
	return cmd
}

type teardown struct{ *removal }

func (t *teardown) preview(ctx context.Context) error {
	pools, claims, err := t.list(ctx)
	if err != nil {
		return err
	}
	cfg, err := t.conn.restConfig()
	if err != nil {
		return err
	}
	for i := range pools {
		if pool := &pools[i]; pool.DeletionTimestamp != nil {
			fmt.Fprintf(t.out, "To force the deletion of pool %[1]s alone, run 'tenon force-delete %[1]s'.\n", pool.Name)
		}
	}
	return fmt.Errorf("this would close %d pools and terminate %d nodes of the cluster at %s; add --yes to go ahead", len(pools), len(claims), cfg.Host)
}

func (t *teardown) reopen(ctx context.Context) error {
	pools, _, err := t.list(ctx)
	if err != nil {
		return err
	}
	for i := range pools {
		pool := &pools[i]
		if !metav1.HasAnnotation(pool.ObjectMeta, v1.AnnotationTeardown) {
			continue
		}
		err := kube.NewPatcher(t.kube).Patch(ctx, pool, kube.Overwrite, func() { delete(pool.Annotations, v1.AnnotationTeardown) })
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reopen pool %s: %w", pool.Name, err)
		}
		fmt.Fprintf(t.out, "Pool %s is open again.\n", pool.Name)
	}
	return nil
}

func (t *teardown) run(ctx context.Context) error {
	err := t.await(ctx, "the pools stay closed", func(ctx context.Context) (remaining, error) {
		claims, err := t.closePools(ctx)
		if err != nil || len(claims) > 0 {
			return remaining{nodes: len(claims), claims: claims}, err
		}
		left, err := t.awaitingAdoption(ctx)
		return remaining{done: left == 0, nodes: left}, err
	})
	if err == nil {
		fmt.Fprintln(t.out, "No node is left. Delete the pools, or reopen them with 'tenon teardown --cancel'.")
	}
	return err
}

// closePools is repeated, to catch pools that appear meanwhile. It returns the claims that remain.
func (t *teardown) closePools(ctx context.Context) ([]v1.NodeClaim, error) {
	pools, claims, err := t.list(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(pools, func(p v1.NodePool) bool { return p.Spec.DeletionProtection }); i >= 0 {
		return nil, fmt.Errorf("pool %s sets spec.deletionProtection; turn that off first", pools[i].Name)
	}
	for i := range pools {
		pool := &pools[i]
		t.temporary.Add(pool.Name)
		if at, _ := pool.ForceAt(); pool.TearingDown() && !at.After(t.forceAt) {
			continue
		}
		err := kube.NewPatcher(t.kube).Patch(ctx, pool, kube.Overwrite, func() {
			metav1.SetMetaDataAnnotation(&pool.ObjectMeta, v1.AnnotationTeardown, t.forceAt.UTC().Format(time.RFC3339))
		})
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("close pool %s: %w", pool.Name, err)
		}
	}
	for i := range claims {
		claim := &claims[i]
		t.temporary.Add(claim.Spec.NodePool)
		hasPool := slices.ContainsFunc(pools, func(p v1.NodePool) bool { return p.Name == claim.Spec.NodePool })
		if hasPool || t.endsInTime(claim.Status.Departure) {
			continue
		}
		if err := t.startDeparture(ctx, claim, "the cluster is being torn down"); err != nil {
			return nil, err
		}
	}
	return claims, nil
}

// awaitingAdoption counts the nodes that have lost their claims. They can be removed once they have new ones.
func (t *teardown) awaitingAdoption(ctx context.Context) (int, error) {
	var nodes corev1.NodeList
	if err := t.kube.List(ctx, &nodes, client.HasLabels{v1.LabelNodePool}); err != nil {
		return 0, fmt.Errorf("read the nodes: %w", err)
	}
	return len(slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool {
		return !cluster.NewNode(&node, nil, nil, nil, nil).AwaitsAdoption()
	})), nil
}
