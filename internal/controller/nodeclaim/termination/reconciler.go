package termination

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// minDrainInterval is short because a drain takes many passes, each of which waits for the writes of the one before.
const minDrainInterval = 50 * time.Millisecond

// Instances reads and terminates the cluster's instances.
type Instances interface {
	Get(ctx context.Context, ids ...string) (map[string]instances.Instance, error)
	TerminateAll(ctx context.Context, ids []string) map[string]error
}

// Reconciler carries out departures.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	Patcher   kube.Patcher
	State     *state.State
	Claims    *claims.Manager
	Events    events.EventRecorder
	Clock     clock.Clock
	Instances Instances
	// MayDisrupt reports whether this controller may replace or remove a pool's nodes of its own accord.
	MayDisrupt func(pool string) bool
	// OnlyRemove, if set, accepts the pools whose nodes are drained. It is set where no node would be launched for evicted pods.
	OnlyRemove func(pool string) bool
	// PodName names the controller's own pod. If it is empty, the host name is used.
	PodName string

	ownPodName string
	metrics    *metrics
	memory     memory
}

// SetupWithManager adds the loops "drain" and "termination".
func (r *Reconciler) SetupWithManager(mgr loop.Manager) error {
	hostname, err := os.Hostname()
	if err != nil {
		return fmt.Errorf("find the controller's own pod: %w", err)
	}
	if err := indexAttachments(mgr); err != nil {
		return err
	}
	r.ownPodName = cmp.Or(r.PodName, hostname)
	r.metrics = newMetrics(mgr.Metrics)
	return mgr.AddLoops(
		loop.Spec{Name: "drain", Reconcile: r.reconcileDrains, MinInterval: minDrainInterval},
		loop.Spec{Name: "termination", Reconcile: r.newTerminator().reconcile, MinInterval: minEC2PollInterval},
	)
}

func (r *Reconciler) reconcileDrains(ctx context.Context) (time.Duration, error) {
	s := r.snapshotWithWholeActions().WithForeignDepartures()
	if r.OnlyRemove != nil {
		// The other pools' departures wait for the next controller, and must not hold up these by having their turn.
		s.Nodes = slices.DeleteFunc(s.Nodes, func(n *cluster.Node) bool { return n.Leaving() && !r.OnlyRemove(n.Pool()) })
	}
	p := r.newPass(s)
	err := p.run(ctx)
	return p.timer.remaining(r.Clock.Now()), err
}

// snapshotWithWholeActions returns a snapshot in which no call of claims.Manager.StartAction is half done. That call
// records the departures before it creates their replacements, and a missing replacement would abandon the action.
func (r *Reconciler) snapshotWithWholeActions() *cluster.Snapshot {
	s := r.State.Snapshot()
	if !slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool { return n.Departure().Tentative() }) {
		return s
	}
	r.Claims.Planning.Lock()
	defer r.Claims.Planning.Unlock()
	return r.State.Snapshot()
}
