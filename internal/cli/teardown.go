package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
)

const (
	// teardownPoll keeps the progress current for a person who is watching.
	teardownPoll = time.Second
	// maxListedNodes keeps each report of progress to a few lines.
	maxListedNodes = 5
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
			"runs the controller itself if none is running. The pools stay, closed, until they are deleted or --cancel reopens them.",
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
			t := &teardown{conn: c, kube: kubeClient, out: cmd.OutOrStdout(), forceAt: time.Now().Add(grace), temporary: controller.NewTemporary()}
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
	cmd.Flags().DurationVar(&grace, "grace", 2*time.Minute, "how long disruption budgets and do-not-disrupt are honoured")
	cmd.Flags().DurationVar(&timeout, "timeout", 30*time.Minute, "how long to wait for the nodes to go")
	cmd.Flags().BoolVar(&cancel, "cancel", false, "let the pools launch nodes again; drains that have begun go on, unforced")
	cmd.MarkFlagsMutuallyExclusive("yes", "cancel")
	return cmd
}

type teardown struct {
	conn    *connection
	kube    client.Client
	out     io.Writer
	forceAt time.Time
	// temporary names the pools that a controller started by this command acts on.
	temporary *controller.Temporary
}

func (t *teardown) list(ctx context.Context) ([]v1.NodePool, []v1.NodeClaim, error) {
	var pools v1.NodePoolList
	var claims v1.NodeClaimList
	if err := errors.Join(t.kube.List(ctx, &pools), t.kube.List(ctx, &claims)); err != nil {
		return nil, nil, fmt.Errorf("read the pools and their nodes: %w", err)
	}
	return pools.Items, claims.Items, nil
}

func (t *teardown) preview(ctx context.Context) error {
	pools, claims, err := t.list(ctx)
	if err != nil {
		return err
	}
	cfg, err := t.conn.restConfig()
	if err != nil {
		return err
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
	// controllerDone gets the result of the temporary controller. It is nil while none runs.
	var controllerDone chan error
	controllerCtx, stopController := context.WithCancel(ctx)
	defer func() {
		stopController()
		if controllerDone != nil {
			<-controllerDone
		}
	}()
	var progress string
	for ctx.Err() == nil {
		claims, err := t.closePools(ctx)
		left := len(claims)
		if err == nil && left == 0 {
			left, err = t.awaitingAdoption(ctx)
		}
		if err == nil && left == 0 {
			fmt.Fprintln(t.out, "No node is left. Delete the pools, or reopen them with 'tenon teardown --cancel'.")
			return nil
		}
		if err == nil && controllerDone == nil {
			controllerDone, err = t.startControllerIfNone(controllerCtx)
		}
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		if now := describeRemaining(left, claims); now != progress {
			progress = now
			fmt.Fprintln(t.out, progress)
		}
		select {
		case err := <-controllerDone:
			controllerDone = nil
			if err != nil {
				return fmt.Errorf("the pools are closed, but no controller is running and this command cannot run one: %w", err)
			}
		case <-ctx.Done():
		case <-time.After(teardownPoll):
		}
	}
	return fmt.Errorf("stopped waiting, and the pools stay closed; run the command again to go on. %s", progress)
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
		hasPool := slices.ContainsFunc(pools, func(p v1.NodePool) bool { return p.Name == claim.Spec.NodePool })
		if hasPool || t.endsInTime(claim.Status.Departure) {
			continue
		}
		if err := t.startDeparture(ctx, claim); err != nil {
			return nil, err
		}
	}
	return claims, nil
}

// endsInTime reports whether a departure will end its instance by the end of the grace time.
func (t *teardown) endsInTime(d *v1.Departure) bool {
	if d == nil {
		return false
	}
	dueInTime := d.Deadline != nil && !d.Deadline.After(t.forceAt)
	return d.Phase == v1.PhaseTerminating || dueInTime
}

// startDeparture starts the departure of a claim whose pool is gone, with the end of the grace time as its deadline.
// It does not delete the claim, because the controller takes claims that are deleted together
// for an accident, and adopts their nodes again.
func (t *teardown) startDeparture(ctx context.Context, claim *v1.NodeClaim) error {
	// After a conflict, the next pass looks at the claim again.
	err := kube.NewPatcher(t.kube).PatchStatus(ctx, claim, kube.FailOnConflict, func() {
		claim.Status.Departure = &v1.Departure{
			Reason: v1.ReasonTeardown, Message: "the cluster is being torn down", StartedAt: metav1.Now(), Deadline: new(metav1.NewTime(t.forceAt)),
		}
	})
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("remove claim %s, whose pool is gone: %w", claim.Name, err)
	}
	return nil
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

func (t *teardown) startControllerIfNone(ctx context.Context) (chan error, error) {
	if leader, err := controller.Leader(ctx, t.kube); err != nil || leader.Held {
		return nil, err
	}
	kubeConfig, err := t.conn.restConfig()
	if err != nil {
		return nil, err
	}
	awsConfig, err := t.conn.awsConfig(ctx)
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(t.out, "No controller is running, so this command runs one until it ends.")
	silenceLibraries()
	ended := make(chan error, 1)
	go func() {
		ended <- controller.Run(ctx, controller.Config{Kube: kubeConfig, AWS: awsConfig, ClusterName: t.conn.name(), Temporary: t.temporary})
	}()
	return ended, nil
}

func describeRemaining(left int, claims []v1.NodeClaim) string {
	lines := []string{fmt.Sprintf("Nodes left: %d", left)}
	for i := range claims {
		if status := &claims[i].Status; status.Departure != nil && status.Departure.Waiting != "" && len(lines) <= maxListedNodes {
			lines = append(lines, fmt.Sprintf("  %s: %s", cmp.Or(status.NodeName, claims[i].Name), status.Departure.Waiting))
		}
	}
	return strings.Join(lines, "\n")
}
