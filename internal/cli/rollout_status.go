package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/move"
)

const (
	// rolloutPoll makes --watch look live, at the cost of a few small reads each time.
	rolloutPoll = 500 * time.Millisecond
	// barWidth is shared among the waves, each of which gets at least one cell.
	barWidth = 40
)

func newRolloutStatusCommand(c *connection) *cobra.Command {
	var watch bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:     "status [POOL]",
		Example: "  tenon rollout status\n  tenon rollout status general --watch",
		Short:   "Show a pool's rollout, or those of all pools; exit 1 if one has failed",
		Args:    cobra.MaximumNArgs(1),
	}
	format := addOutputFlag(cmd)
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "follow each rollout until it finishes or fails")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "with --watch, give up after this long (default never)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := parseScope(args)
		if err != nil {
			return err
		}
		kube, err := c.client()
		if err != nil {
			return err
		}
		ctx := cmd.Context()
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the rollout has not finished within %s", timeout))
			defer cancel()
		}
		views, err := followRollouts(ctx, kube, target, watch, func(view rolloutView, first bool) {
			if !format.isJSON() {
				view.write(cmd.OutOrStdout(), first)
			}
		})
		switch {
		case err != nil:
			return err
		case format.isJSON():
			err = writeJSON(cmd.OutOrStdout(), rolloutsAsJSON(target, views))
		case len(views) == 0:
			fmt.Fprintln(cmd.OutOrStdout(), "This cluster has no node pools.")
		}
		return cmp.Or(err, rolloutFailures(target, views))
	}
	return cmd
}

// rolloutsAsJSON returns one pool's status, or a list of every pool's with its name.
func rolloutsAsJSON(target scope, views []rolloutView) any {
	if target.pool != "" {
		return views[0].pool.Status
	}
	type namedStatus struct {
		Name string `json:"name"`
		v1.NodePoolStatus
	}
	all := []namedStatus{}
	for _, view := range views {
		all = append(all, namedStatus{view.pool.Name, view.pool.Status})
	}
	return all
}

func rolloutFailures(target scope, views []rolloutView) error {
	if target.pool != "" {
		return views[0].failure()
	}
	var errs []error
	for _, view := range views {
		if err := view.failure(); err != nil {
			errs = append(errs, fmt.Errorf("pool %s: %w", view.pool.Name, err))
		}
	}
	return errors.Join(errs...)
}

// followRollouts shows the rollouts, and with watch each change of them until all are over.
func followRollouts(ctx context.Context, kube client.Client, target scope, watch bool, show func(view rolloutView, header bool)) ([]rolloutView, error) {
	var views []rolloutView
	var lastShown rolloutView
	shown := map[string]string{}
	err := wait.PollUntilContextCancel(ctx, rolloutPoll, true, func(ctx context.Context) (_ bool, err error) {
		views, err = readRollouts(ctx, kube, target)
		running := false
		for _, view := range views {
			if progress := view.progress(); progress != shown[view.pool.Name] {
				show(view, !view.continues(lastShown))
				shown[view.pool.Name] = progress
				lastShown = view
			}
			over := view.finished() || view.failure() != nil
			running = running || !over
		}
		return !watch || !running, err
	})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return views, nil
}

// rolloutView is a pool at one moment.
type rolloutView struct {
	pool *v1.NodePool
	// current is false while the status lags behind an edit or a command.
	current bool
	// controllerRuns is true as well if that cannot be found out.
	controllerRuns bool
	// pauses are those of the pool and the cluster. The status tells of one only once it holds a node back.
	pauses []string
}

func readRollouts(ctx context.Context, kube client.Client, target scope) ([]rolloutView, error) {
	pools, err := target.pools(ctx, kube)
	if err != nil {
		return nil, err
	}
	// Those who may read pools need not be allowed to read the Lease.
	leader, leaseErr := controller.Leader(ctx, kube)
	settings, err := readSettings(ctx, kube)
	if err != nil {
		return nil, err
	}
	var views []rolloutView
	for i := range pools {
		pool := &pools[i]
		class := &v1.EC2NodeClass{}
		err := kube.Get(ctx, client.ObjectKey{Name: pool.Spec.Template.Spec.NodeClassRef.Name}, class)
		if apierrors.IsNotFound(err) {
			class = nil
		} else if err != nil {
			return nil, err
		}
		current := pool.Judged(class) && !pool.AwaitsRolloutRequest(time.Now())
		views = append(views, rolloutView{pool: pool, current: current, controllerRuns: leaseErr != nil || leader.Held, pauses: pausesOf(pool, settings)})
	}
	return views, nil
}

func pausesOf(pool *v1.NodePool, settings *v1.ClusterSettings) []string {
	var pauses []string
	// They are asked apart, since a freeze of the pool would hide the cluster's pause.
	ofPool := disruption.Restriction(pool, nil, v1.ReasonDrifted, time.Now())
	ofCluster := disruption.Restriction(&v1.NodePool{}, settings, v1.ReasonDrifted, time.Now())
	for _, b := range []*disruption.Blocker{ofPool, ofCluster} {
		if b != nil && b.Reason == disruption.BlockedByPause {
			pauses = append(pauses, b.Message)
		}
	}
	return pauses
}

// continues reports whether the view is of the same pool and change as the last one, and so needs no heading.
func (v rolloutView) continues(last rolloutView) bool {
	return last.pool != nil && last.pool.Name == v.pool.Name && last.pool.Status.Rollout.Change == v.pool.Status.Rollout.Change
}

func (v rolloutView) condition(kind string) *metav1.Condition {
	if !v.current {
		return nil
	}
	return meta.FindStatusCondition(v.pool.Status.Conditions, kind)
}

func (v rolloutView) finished() bool {
	c := v.condition(v1.ConditionRolledOut)
	return c != nil && c.Status == metav1.ConditionTrue
}

func (v rolloutView) failure() error {
	if c := v.condition(v1.ConditionStalled); c != nil {
		return errors.New(c.Message)
	}
	return nil
}

func (v rolloutView) write(w io.Writer, header bool) {
	s := &v.pool.Status.Rollout
	switch {
	case !header:
	case s.StartedAt != nil:
		fmt.Fprintf(w, "Pool %s: revision %s -> %s\n  %s\n", v.pool.Name, cmp.Or(s.StableRevision, "none"), s.TargetRevision, s.Change)
	default:
		fmt.Fprintf(w, "Pool %s: revision %s\n", v.pool.Name, cmp.Or(s.TargetRevision, "none"))
	}
	fmt.Fprint(w, v.progress())
}

func (v rolloutView) progress() string {
	var b strings.Builder
	status := &v.pool.Status
	s := &status.Rollout
	if len(s.Waves) > 0 && s.Failure == nil {
		fmt.Fprintf(&b, "%s %d/%d  ", waveBar(s), s.Done, s.Waves[len(s.Waves)-1])
	}
	switch c := v.condition(v1.ConditionRolledOut); {
	case c == nil:
		b.WriteString("Waiting for the controller to see the latest change")
	case v.finished():
		fmt.Fprintf(&b, "%s: %d of %d nodes are up to date", s.Phase, status.UpToDate, status.Nodes)
	case s.Failure != nil:
		fmt.Fprintf(&b, "%s: %s", s.Phase, s.Failure.Reason)
	default:
		fmt.Fprintf(&b, "%s: %s", c.Reason, c.Message)
	}
	if s.EstimatedEnd != nil {
		fmt.Fprintf(&b, " (ends about %s)", s.EstimatedEnd.UTC().Format("Mon 15:04 MST"))
	}
	b.WriteString("\n")
	for _, blocker := range s.Blockers {
		fmt.Fprintf(&b, "  %d held: %s\n", blocker.Nodes, blocker.Message)
	}
	for i := range status.FailedMoves {
		fmt.Fprintf(&b, "  %s\n", move.Describe(&status.FailedMoves[i], v.pool.Name))
	}
	for _, pause := range v.pauses {
		if !v.finished() && !strings.Contains(b.String(), pause) {
			fmt.Fprintf(&b, "  Paused: %s\n", pause)
		}
	}
	if !v.controllerRuns && !v.finished() {
		b.WriteString("  No controller is running, so nothing moves; start 'tenon controller'. The lines above may be out of date.\n")
	}
	return b.String()
}

// waveBar draws one segment a wave: # for nodes that are done, > for released ones and . for the rest.
func waveBar(s *v1.RolloutStatus) string {
	waves := s.Waves
	total := max(waves[len(waves)-1], 1)
	if len(waves) > barWidth/2 {
		waves = []int32{total}
	}
	var segments []string
	var from int32
	for _, to := range waves {
		size := to - from
		cells := max(1, min(size, size*barWidth/total))
		filled := func(upTo int32) int { return int(min(max(upTo-from, 0), size) * cells / max(size, 1)) }
		done, released := filled(s.Done), filled(s.Done+int32(len(s.ReleasedNodes)))
		segments = append(segments, strings.Repeat("#", done)+strings.Repeat(">", released-done)+strings.Repeat(".", int(cells)-released))
		from = to
	}
	return "[" + strings.Join(segments, "|") + "]"
}

func newRolloutHistoryCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use: "history POOL", Short: "List a pool's last rollouts", Args: exactlyOnePool, Example: "  tenon rollout history general",
	}
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kube, err := c.client()
		if err != nil {
			return err
		}
		pool, err := readPool(cmd.Context(), kube, args[0])
		if err != nil {
			return err
		}
		if format.isJSON() {
			return writeJSON(cmd.OutOrStdout(), append([]v1.RolloutRecord{}, pool.Status.History...))
		}
		return writeRolloutHistory(cmd.OutOrStdout(), pool)
	}
	return cmd
}

func writeRolloutHistory(w io.Writer, pool *v1.NodePool) error {
	s := &pool.Status.Rollout
	running := s.StartedAt != nil && s.Failure == nil
	if len(pool.Status.History) == 0 && !running {
		_, err := fmt.Fprintf(w, "Pool %s has had no rollout.\n", pool.Name)
		return err
	}
	table := newTable(w)
	fmt.Fprintln(table, "REVISION\tSTARTED\tTOOK\tOUTCOME\tNODES\tCHANGE")
	for _, r := range pool.Status.History {
		change := r.Change
		if r.Message != "" {
			change += " (" + r.Message + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\n", r.Revision, r.StartedAt.UTC().Format(time.RFC3339), r.EndedAt.Sub(r.StartedAt.Time), r.Outcome, r.Nodes, change)
	}
	if running {
		fmt.Fprintf(table, "%s\t%s\t-\t%s\t%d\t%s\n", s.TargetRevision, s.StartedAt.UTC().Format(time.RFC3339), s.Phase, s.Done, s.Change)
	}
	return table.Flush()
}
