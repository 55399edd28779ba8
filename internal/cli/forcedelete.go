package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

func newForceDeleteCommand(c *connection) *cobra.Command {
	var (
		timeout time.Duration
		yes     bool
	)
	cmd := &cobra.Command{
		Use:   "force-delete POOL",
		Short: "Finish the deletion of one pool, whatever protects its pods",
		Long: "Finish the deletion of a pool that is already being deleted, by Terraform, Crossplane, a GitOps tool or kubectl.\n" +
			"All its nodes go at once, and their pods are deleted whatever their disruption budgets and annotations say.\n" +
			"No other pool is touched. Without --yes, it only lists what it would override.\n" +
			"If no controller is running, it runs one that only removes this pool's nodes and launches nothing.",
		Example: "  tenon force-delete batch\n  tenon force-delete batch --yes",
		Args:    exactlyOnePool,
		RunE: func(cmd *cobra.Command, args []string) error {
			if timeout <= 0 {
				return errors.New("--timeout must be longer than zero, such as 30m")
			}
			kubeClient, err := c.client()
			if err != nil {
				return err
			}
			s, err := state.ReadCluster(cmd.Context(), kubeClient)
			if err != nil {
				return err
			}
			if err := checkForceDelete(s, args[0]); err != nil {
				return err
			}
			writeOverrides(cmd.OutOrStdout(), s, args[0], time.Now())
			if !yes {
				return refuseUnconfirmed(c, s, args[0])
			}
			ctx, stop := context.WithTimeout(cmd.Context(), timeout)
			defer stop()
			// Only the nodes of a vanished pool need a deadline, since there is no pool to annotate.
			f := &forceDelete{removal: newRemoval(c, kubeClient, cmd.OutOrStdout(), time.Now().Add(defaultGrace)), pool: args[0]}
			return f.run(ctx)
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "remove the nodes, instead of saying what would be overridden")
	cmd.Flags().DurationVar(&timeout, "timeout", 30*time.Minute, "how long to wait for the pool to go")
	return cmd
}

func refuseUnconfirmed(c *connection, s *cluster.Snapshot, pool string) error {
	cfg, err := c.restConfig()
	if err != nil {
		return err
	}
	return fmt.Errorf("this would terminate %s of pool %s in the cluster at %s; add --yes to go ahead", format.Count(len(s.NodesOf(pool)), "node"), pool, cfg.Host)
}

// checkForceDelete refuses a pool that nobody has deleted. Its owner would only create it again.
func checkForceDelete(s *cluster.Snapshot, name string) error {
	switch pool := s.Pool(name); {
	case pool == nil && len(s.NodesOf(name)) == 0:
		return fmt.Errorf("there is no pool %q; 'tenon status' lists them", name)
	case pool == nil:
		return nil
	case pool.DeletionTimestamp == nil:
		return fmt.Errorf("pool %s is not being deleted; first remove it where it is declared, or run 'kubectl delete nodepools.tenon.sh %s --wait=false'", name, name)
	case pool.Spec.DeletionProtection:
		return fmt.Errorf("pool %s sets spec.deletionProtection; turn that off first", name)
	}
	return nil
}

// writeOverrides lists the pool's nodes, and all that protects each.
func writeOverrides(w io.Writer, s *cluster.Snapshot, name string, now time.Time) {
	pool := s.Pool(name)
	if pool != nil {
		if restriction := disruption.Restriction(pool.NodePool, s.Settings, v1.ReasonPoolDeleted, now); restriction != nil {
			fmt.Fprintf(w, "Overrides, for this pool: %s\n", restriction.Message)
		}
	}
	budgets := drain.NewBudgets(s.DisruptionBudgets)
	volumes := drain.LocalVolumes(s)
	for _, n := range s.NodesOf(name) {
		var overridden []string
		add := func(b *drain.Blocker) {
			if b != nil && !slices.Contains(overridden, b.Message) {
				overridden = append(overridden, b.Message)
			}
		}
		add(volumes[n.Name()])
		add(drain.NodeProtection(n.Claim.Annotations, v1.ReasonPoolDeleted))
		if n.Node != nil {
			add(drain.NodeProtection(n.Node.Annotations, v1.ReasonPoolDeleted))
		}
		policy := drain.PolicyFor(s, pool, n, v1.ReasonPoolDeleted, false)
		for _, pod := range n.Pods {
			add(policy.Blocker(pod.Pod, budgets, now))
		}
		if b := n.Claim.Status.Blocker; b != nil && b.Reason != disruption.BlockedByPause {
			add(&drain.Blocker{Message: b.Message})
		}
		fmt.Fprintf(w, "Node %s ends, with %s.\n", n.Name(), format.Count(len(n.MovablePods()), "pod"))
		for _, message := range overridden {
			fmt.Fprintf(w, "  Overrides: %s\n", message)
		}
	}
}

type forceDelete struct {
	*removal
	pool string
}

func (f *forceDelete) run(ctx context.Context) error {
	f.temporary.Add(f.pool)
	err := f.await(ctx, "the deletion stays forced", f.step)
	if err == nil {
		fmt.Fprintf(f.out, "Pool %s and its nodes are gone.\n", f.pool)
	}
	return err
}

func (f *forceDelete) step(ctx context.Context) (remaining, error) {
	pools, claims, err := f.list(ctx)
	if err != nil {
		return remaining{}, err
	}
	claims = slices.DeleteFunc(claims, func(c v1.NodeClaim) bool { return c.Spec.NodePool != f.pool })
	left := remaining{nodes: len(claims), claims: claims}
	i := slices.IndexFunc(pools, func(p v1.NodePool) bool { return p.Name == f.pool })
	switch {
	case i < 0:
		left.done = len(claims) == 0
		return left, f.removeLostClaims(ctx, claims)
	case pools[i].DeletionTimestamp == nil:
		// A replacement of the pool has created another of the same name, which is none of this command's business.
		left.done = true
		return left, nil
	}
	return left, f.annotate(ctx, &pools[i])
}

func (f *forceDelete) annotate(ctx context.Context, pool *v1.NodePool) error {
	now := time.Now()
	err := kube.NewPatcher(f.kube).Patch(ctx, pool, kube.RetryOnConflict, func() {
		at, forced := pool.ForceAt()
		alreadyForced := forced && !at.After(now)
		if pool.DeletionTimestamp != nil && !alreadyForced {
			metav1.SetMetaDataAnnotation(&pool.ObjectMeta, v1.AnnotationForceDeleteAt, now.UTC().Format(time.RFC3339))
		}
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("force the deletion of pool %s: %w", pool.Name, err)
	}
	return nil
}

func (f *forceDelete) removeLostClaims(ctx context.Context, claims []v1.NodeClaim) error {
	for i := range claims {
		if claim := &claims[i]; !f.endsInTime(claim.Status.Departure) {
			if err := f.startDeparture(ctx, claim, drain.ForcedDeletionMessage(f.pool)); err != nil {
				return err
			}
		}
	}
	return nil
}
