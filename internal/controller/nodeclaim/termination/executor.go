// Package termination takes nodes out of the cluster, whatever the reason: it waits for their
// replacements, drains them, terminates their instances and releases their finalizers.
// Each step follows from the claim's status.departure, so any host can carry on from any point.
package termination

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

const (
	passGap = 50 * time.Millisecond
	// pollPeriod paces the waits for what the snapshot does not show.
	pollPeriod = time.Second
)

// Instances reads and ends the cluster's instances.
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
	// PodName names the controller's own pod. It is empty where the host name stands for it.
	PodName string

	// ownName is the name of the controller's own pod, if it runs in one.
	ownName string
	asked   *cooldown
	metrics *metrics
	traffic nodeTraffic
	// handovers belongs to the loop that drains.
	handovers disruption.EvictionSequencer
	// crdReadAt does too. It paces judgeDeletions.
	crdReadAt time.Time
}

// SetupWithManager adds the loops "drain" and "termination". They are apart so that a slow EC2 holds up no eviction.
func (r *Reconciler) SetupWithManager(mgr loop.Manager, registry prometheus.Registerer) error {
	hostname, err := os.Hostname()
	if err != nil {
		return fmt.Errorf("find the controller's own pod: %w", err)
	}
	if err := indexAttachments(mgr); err != nil {
		return err
	}
	r.ownName = cmp.Or(r.PodName, hostname)
	r.asked = newCooldown()
	r.metrics = newMetrics(registry)
	return mgr.AddLoops(
		loop.Spec{Name: "drain", Reconcile: r.pass, MinInterval: passGap},
		loop.Spec{Name: "termination", Reconcile: (&terminator{Reconciler: r}).pass, MinInterval: fastestPoll},
	)
}

// pass is one look at the cluster, and the work that follows from it.
type pass struct {
	*Reconciler
	snapshot     *cluster.Snapshot
	now          time.Time
	budgets      func() *drain.Budgets
	plan         func() scheduler.Plan
	localVolumes func() map[string]*drain.Blocker
	rechecker    func() *disruption.Rechecker
	jobs         []func() error
	// moves is asked before the jobs run, since it is not safe for concurrent use.
	moves    *move.Tracker
	drains   map[*cluster.Node]*drainPlan
	steering disruption.EvictionPlan
	rooms    func() map[*cluster.Pod]room

	mu   sync.Mutex
	next time.Time
}

func (r *Reconciler) newPass(s *cluster.Snapshot) *pass {
	p := &pass{Reconciler: r, snapshot: s, now: r.Clock.Now()}
	p.budgets = sync.OnceValue(func() *drain.Budgets { return drain.NewBudgets(s.DisruptionBudgets) })
	p.plan = sync.OnceValue(func() scheduler.Plan { return scheduler.Provision(s, p.now) })
	p.localVolumes = sync.OnceValue(func() map[string]*drain.Blocker { return drain.LocalVolumes(s) })
	p.rooms = sync.OnceValue(p.findRooms)
	p.moves = move.NewTracker(s, p.now)
	p.rechecker = sync.OnceValue(func() *disruption.Rechecker { return disruption.NewRechecker(s, p.now) })
	return p
}

func (r *Reconciler) pass(ctx context.Context) (time.Duration, error) {
	p := r.newPass(r.settledSnapshot().WithForeignDepartures())
	r.asked.expire(p.now)
	r.metrics.countDepartures(p.snapshot.Nodes)
	p.mendRestored(ctx)
	p.judgeDeletions(ctx)
	p.planDrains()
	p.steer(ctx)
	reopening := false
	actions := map[string][]*cluster.Node{}
	for _, n := range p.snapshot.Nodes {
		if n.Claim == nil {
			continue
		}
		p.pruneAbandoned(ctx, n)
		d := n.Claim.Status.Departure
		switch demanded := p.demanded(n); {
		case demanded != nil:
			p.do(func() error { return p.tearDown(ctx, n, *demanded) })
		case d == nil && !n.Leaving() && n.Node != nil && cluster.HasTaint(n.Node, v1.TaintDisrupted):
			// Its departure was lost with an earlier claim.
			p.do(func() error { return p.reopen(ctx, n) })
		case d == nil && p.backOffIsMoot(n):
			p.do(func() error { return p.forgetAbandonment(ctx, n) })
		case d == nil && p.pool(n) != nil && n.Claim.Reached(v1.ConditionPoolLost):
			p.do(func() error { return p.forgetLostPool(ctx, n) })
		case n.Foreign() && d != nil && d.Phase == v1.PhaseTerminating:
			p.keepDrained(ctx, n)
		case d == nil || d.Phase == v1.PhaseTerminating:
		case d.Tentative():
			actions[d.Action] = append(actions[d.Action], n)
		default:
			st := p.advance(ctx, p.observe(n), n)
			reopening = reopening || st.do == abandon
		}
	}
	for _, action := range slices.Sorted(maps.Keys(actions)) {
		p.advance(ctx, p.observeAction(actions[action]), actions[action]...)
	}
	p.putBack(ctx, reopening)
	p.closeNodes(ctx)
	if at := p.moves.NextCheck(); !at.IsZero() {
		p.reached(at)
	}
	return p.finish()
}

// settledSnapshot returns a snapshot in which no Start is half done.
func (r *Reconciler) settledSnapshot() *cluster.Snapshot {
	s := r.State.Snapshot()
	if !slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool { return n.Claim != nil && n.Claim.Status.Departure.Tentative() }) {
		return s
	}
	r.Claims.Planning.Lock()
	defer r.Claims.Planning.Unlock()
	return r.State.Snapshot()
}

// demanded returns the departure that a teardown calls for, unless one as urgent is under way.
func (p *pass) demanded(n *cluster.Node) *v1.Departure {
	switch pool := p.pool(n); {
	case pool == nil || n.Foreign() || urgent(n.Claim.Status.Departure):
		return nil
	case n.Claim.DeletionTimestamp != nil && n.Claim.Status.Instance == nil:
		return nil
	case pool.TearingDown():
		return &v1.Departure{Reason: v1.ReasonTeardown, Message: "the cluster is being torn down"}
	case p.forced(n):
		return &v1.Departure{Reason: v1.ReasonTeardown, Message: "the pool's deletion is forced"}
	}
	return nil
}

// tearDown starts a demanded departure, unless the pool only seems to ask for it because its CRD was deleted.
func (p *pass) tearDown(ctx context.Context, n *cluster.Node, d v1.Departure) error {
	if pool := p.pool(n); !pool.TearingDown() {
		if taken, err := kube.DeletedWithCRD(ctx, p.APIReader, v1.KindNodePool, pool); taken || err != nil {
			return err
		}
	}
	_, err := p.Claims.StartDeparture(ctx, n.Claim, d)
	return err
}

// forced reports whether the grace time of the node's closing pool is over.
func (p *pass) forced(n *cluster.Node) bool {
	pool := p.pool(n)
	if pool == nil {
		return false
	}
	at, ok := pool.ForceAt()
	return ok && p.reached(at)
}

func (p *pass) pool(n *cluster.Node) *cluster.Pool {
	return p.snapshot.Pool(n.Claim.Spec.NodePool)
}

// progress edits a departure, unless its reason or phase has changed since the snapshot.
func (p *pass) progress(ctx context.Context, n *cluster.Node, edit func(*v1.Departure)) (bool, error) {
	return p.Claims.UpdateStatus(ctx, n.Claim, func(c *v1.NodeClaim) bool {
		d := c.Status.Departure
		if !sameStage(d, n.Claim.Status.Departure) {
			return false
		}
		before := d.DeepCopy()
		edit(d)
		return !equality.Semantic.DeepEqual(before, d)
	})
}

func sameStage(a, b *v1.Departure) bool {
	return a != nil && a.Action == b.Action && a.Reason == b.Reason && a.Phase == b.Phase
}

// wait records what the departure is waiting for, and the moves that are not done.
func (p *pass) wait(ctx context.Context, n *cluster.Node, what string, moves []v1.Move) error {
	if d := n.Claim.Status.Departure; d.Waiting == what && equality.Semantic.DeepEqual(d.Moves, moves) {
		return nil
	}
	_, err := p.progress(ctx, n, func(d *v1.Departure) { d.Waiting, d.Moves = what, moves })
	return err
}

// reached reports whether the time has come, and if not, asks for a pass when it has.
func (p *pass) reached(at time.Time) bool {
	if !p.now.Before(at) {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next.IsZero() || at.Before(p.next) {
		p.next = at
	}
	return false
}

func (p *pass) againIn(d time.Duration) {
	p.reached(p.now.Add(d))
}

func (p *pass) do(job func() error) {
	p.jobs = append(p.jobs, job)
}

// finish runs the jobs, and returns when the next pass is due.
func (p *pass) finish() (time.Duration, error) {
	err := loop.ParallelDo(p.jobs, func(job func() error) error { return job() })
	if p.next.IsZero() {
		return 0, err
	}
	return max(p.next.Sub(p.Clock.Now()), time.Millisecond), err
}
