package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/kube"
)

func newRolloutCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Watch and steer how a change reaches a pool's nodes",
		Long: "Watch and steer how a change reaches a pool's nodes.\n\n" +
			"The commands write annotations, which GitOps tools leave alone. Each has a declarative form under spec.rollout.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newRolloutStatusCommand(c), newRolloutHistoryCommand(c))
	for _, verb := range []rolloutVerb{
		{"pause", "Release no further nodes; gates and rollback stay active", "paused", pauseRollout},
		{"resume", "Go on after a pause", "resumed", resumeRollout},
		{"promote", "Approve a rollout that waits for it, or else end the current bake", "promoted", promoteRollout},
		{"retry", "Try a failed, undone or held rollout again, and the moves that failed", "retried", retryRollout},
		{"undo", "Take back the running or the last rollout, without changing the spec", "undone", undoRollout},
		{"restart", "Replace every node, in waves", "restarted", restartRollout},
	} {
		cmd.AddCommand(verb.command(c))
	}
	return cmd
}

// rolloutVerb is a command that annotates a pool.
type rolloutVerb struct {
	name, short, done string
	// edit refuses a request that would have no effect, and then leaves the pool unchanged.
	edit func(pool *v1.NodePool, now time.Time) error
}

func (v rolloutVerb) command(c *connection) *cobra.Command {
	return &cobra.Command{
		Use: v.name + " POOL", Short: v.short, Args: exactlyOnePool, Example: "  tenon rollout " + v.name + " general",
		RunE: func(cmd *cobra.Command, args []string) error {
			kubeClient, err := c.client()
			if err != nil {
				return err
			}
			pool, err := readPool(cmd.Context(), kubeClient, args[0])
			if err != nil {
				return err
			}
			wasPaused := pool.RolloutPaused()
			// A conflict repeats the check, so that the request meets the state that it was checked against.
			var refusal error
			err = kube.NewPatcher(kubeClient).Patch(cmd.Context(), pool, kube.RetryOnConflict, func() { refusal = v.edit(pool, time.Now().UTC()) })
			if err := cmp.Or(refusal, err); err != nil {
				return err
			}
			if v.name == "resume" {
				return writeResumed(cmd.Context(), kubeClient, scope{pool.Name}, "the rollout of pool "+pool.Name, wasPaused, cmd.OutOrStdout())
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Rollout of pool %s %s.\n", args[0], v.done)
			return nil
		},
	}
}

func exactlyOnePool(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one pool, as in '%s default'", cmd.CommandPath())
	}
	return nil
}

func readPool(ctx context.Context, kubeClient client.Reader, name string) (*v1.NodePool, error) {
	pool := &v1.NodePool{}
	err := kubeClient.Get(ctx, client.ObjectKey{Name: name}, pool)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no NodePool %q; 'tenon status' lists the pools", name)
	}
	return pool, err
}

func annotateRequest(pool *v1.NodePool, annotation string, now time.Time) error {
	metav1.SetMetaDataAnnotation(&pool.ObjectMeta, annotation, now.Format(time.RFC3339Nano))
	return nil
}

func pauseRollout(pool *v1.NodePool, _ time.Time) error {
	metav1.SetMetaDataAnnotation(&pool.ObjectMeta, v1.AnnotationRolloutPaused, "true")
	return nil
}

func resumeRollout(pool *v1.NodePool, _ time.Time) error {
	if pool.Spec.Rollout.Paused {
		return errors.New("spec.rollout.paused is true; remove it where the pool is declared")
	}
	delete(pool.Annotations, v1.AnnotationRolloutPaused)
	return nil
}

func promoteRollout(pool *v1.NodePool, now time.Time) error {
	switch s := &pool.Status.Rollout; {
	case pool.Status.ObservedGeneration != pool.Generation:
		return fmt.Errorf("no controller has seen the pool's latest edit yet; see what it causes with 'tenon rollout status %s', then promote", pool.Name)
	case s.Failure != nil:
		return fmt.Errorf("the rollout has failed; 'tenon rollout retry %s' tries it again", pool.Name)
	case s.Phase == v1.PhasePaused:
		return fmt.Errorf("the rollout is paused; 'tenon rollout resume %s' goes on", pool.Name)
	case s.Phase != v1.PhaseAwaitingApproval && s.Phase != v1.PhaseBaking && s.Phase != v1.PhasePending:
		return fmt.Errorf("the rollout is %s, so it waits for no approval and no bake", s.Phase)
	}
	return annotateRequest(pool, v1.AnnotationRolloutPromote, now)
}

func retryRollout(pool *v1.NodePool, now time.Time) error {
	if err := rollout.CheckRetry(&pool.Status); err != nil {
		return err
	}
	if rejected := pool.Spec.Rollout.RejectedRevision; rejected != "" && rejected == pool.Status.Rollout.TargetRevision {
		return errors.New("spec.rollout.rejectedRevision names the target; remove it where the pool is declared")
	}
	return annotateRequest(pool, v1.AnnotationRolloutRetry, now)
}

func undoRollout(pool *v1.NodePool, now time.Time) error {
	if err := rollout.CheckUndo(&pool.Status.Rollout); err != nil {
		return err
	}
	return annotateRequest(pool, v1.AnnotationRolloutUndo, now)
}

func restartRollout(pool *v1.NodePool, now time.Time) error {
	if pool.Status.Rollout.Failure != nil {
		return fmt.Errorf("the last rollout has failed, and a restart would try its revision again; change the declaration, or run 'tenon rollout retry %s'", pool.Name)
	}
	return annotateRequest(pool, v1.AnnotationRolloutRestart, now.Truncate(time.Second))
}
