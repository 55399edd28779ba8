package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/kube"
)

const (
	// removalPoll keeps the progress current for a person who is watching.
	removalPoll = time.Second
	// maxListedNodes keeps each report of progress to a few lines.
	maxListedNodes = 5
	// defaultGrace lets pods with an ordinary grace period stop by themselves.
	defaultGrace = 2 * time.Minute
)

// removal is what teardown and force-delete share: waiting for nodes to go, with a controller of its own if none runs.
type removal struct {
	conn    *connection
	kube    client.Client
	out     io.Writer
	forceAt time.Time
	// temporary names the pools that a controller started by this command acts on. It launches nothing, since
	// the resident one may have been stopped on purpose, and nobody would be left to register a new node.
	temporary *controller.Temporary
}

func newRemoval(conn *connection, kubeClient client.Client, out io.Writer, forceAt time.Time) *removal {
	return &removal{conn: conn, kube: kubeClient, out: out, forceAt: forceAt, temporary: &controller.Temporary{RemovalOnly: true}}
}

// remaining is what a removal still waits for.
type remaining struct {
	done   bool
	nodes  int
	claims []v1.NodeClaim
}

// await repeats step until that is done. lasting says what stays in force if the wait ends before then.
func (r *removal) await(ctx context.Context, lasting string, step func(context.Context) (remaining, error)) error {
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
		left, err := step(ctx)
		if err == nil && left.done {
			return nil
		}
		if err == nil && controllerDone == nil {
			controllerDone, err = r.startControllerIfNone(controllerCtx)
		}
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return err
		}
		if now := describeRemaining(left.nodes, left.claims); now != progress {
			progress = now
			fmt.Fprintln(r.out, progress)
		}
		select {
		case err := <-controllerDone:
			controllerDone = nil
			if err != nil {
				return fmt.Errorf("%s, but no controller is running and this command cannot run one: %w", lasting, err)
			}
		case <-ctx.Done():
		case <-time.After(removalPoll):
		}
	}
	return fmt.Errorf("stopped waiting, and %s; run the command again to go on. %s", lasting, progress)
}

func (r *removal) list(ctx context.Context) ([]v1.NodePool, []v1.NodeClaim, error) {
	var pools v1.NodePoolList
	var claims v1.NodeClaimList
	if err := errors.Join(r.kube.List(ctx, &pools), r.kube.List(ctx, &claims)); err != nil {
		return nil, nil, fmt.Errorf("read the pools and their nodes: %w", err)
	}
	return pools.Items, claims.Items, nil
}

// endsInTime reports whether a departure will end its instance by the end of the grace time.
func (r *removal) endsInTime(d *v1.Departure) bool {
	if d == nil {
		return false
	}
	dueInTime := d.Deadline != nil && !d.Deadline.After(r.forceAt)
	return d.Phase == v1.PhaseTerminating || dueInTime
}

// startDeparture starts the departure of a claim whose pool is gone, with the end of the grace time as its deadline.
// It does not delete the claim, because the controller takes claims that are deleted together
// for an accident, and adopts their nodes again.
func (r *removal) startDeparture(ctx context.Context, claim *v1.NodeClaim, message string) error {
	// After a conflict, the next pass looks at the claim again.
	err := kube.NewPatcher(r.kube).PatchStatus(ctx, claim, kube.FailOnConflict, func() {
		claim.Status.Departure = &v1.Departure{
			Reason: v1.ReasonTeardown, Message: message, StartedAt: metav1.Now(), Deadline: new(metav1.NewTime(r.forceAt)),
		}
	})
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("remove claim %s, whose pool is gone: %w", claim.Name, err)
	}
	return nil
}

func (r *removal) startControllerIfNone(ctx context.Context) (chan error, error) {
	if leader, err := controller.Leader(ctx, r.kube); err != nil || leader.Held {
		return nil, err
	}
	kubeConfig, err := r.conn.restConfig()
	if err != nil {
		return nil, err
	}
	awsConfig, err := r.conn.awsConfig(ctx)
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(r.out, "No controller is running, so this command runs one until it ends. That one launches nothing, so the removed pods get no new nodes.")
	silenceLibraries()
	ended := make(chan error, 1)
	go func() {
		ended <- controller.Run(ctx, controller.Config{Kube: kubeConfig, AWS: awsConfig, ClusterName: r.conn.name(), Temporary: r.temporary})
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
