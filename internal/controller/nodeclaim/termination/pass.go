package termination

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/kube"
)

// pollInterval paces the waits for what may end without a change to the snapshot, such as a volume's detachment.
const pollInterval = time.Second

// pass is one run of the loop "drain".
type pass struct {
	client      client.Client
	apiReader   client.Reader
	patcher     kube.Patcher
	claims      *claims.Manager
	events      events.EventRecorder
	podDeleter  podDeleter
	metrics     *metrics
	memory      *memory
	mayDisrupt  func(pool string) bool
	ownPodName  string
	removalOnly bool

	snapshot *cluster.Snapshot
	now      time.Time
	timer    *requeueTimer
	// moveTracker is not safe for concurrent use, so tasks must not call it.
	moveTracker *move.Tracker

	// These are costly and most passes need none, so each is computed on first use.
	budgets       func() *drain.Budgets
	provisionPlan func() scheduler.Plan
	placements    func() map[*cluster.Pod]placement
	localVolumes  func() map[string]*drain.Blocker // by node name
	rechecker     func() *disruption.Rechecker

	// drainPlans is set by planDrains, for each Node in the phase Draining.
	drainPlans map[*cluster.Node]*drainPlan
	// evictionPlan is set by sequenceEvictions.
	evictionPlan disruption.EvictionPlan
	// tasks holds the work that calls the API server. See addTask.
	tasks []func() error
}

func (r *Reconciler) newPass(s *cluster.Snapshot) *pass {
	now := r.Clock.Now()
	p := &pass{
		client: r.Client, apiReader: r.APIReader, patcher: r.Patcher, claims: r.Claims, events: r.Events,
		podDeleter: r.newPodDeleter(), metrics: r.metrics, memory: &r.memory, mayDisrupt: r.MayDisrupt, ownPodName: r.ownPodName,
		removalOnly: r.OnlyRemove != nil,
		snapshot:    s, now: now, timer: &requeueTimer{now: now}, moveTracker: move.NewTracker(s, now),

		budgets:       sync.OnceValue(func() *drain.Budgets { return drain.NewBudgets(s.DisruptionBudgets) }),
		provisionPlan: sync.OnceValue(func() scheduler.Plan { return scheduler.Provision(s, now) }),
		localVolumes:  sync.OnceValue(func() map[string]*drain.Blocker { return drain.LocalVolumes(s) }),
		rechecker:     sync.OnceValue(func() *disruption.Rechecker { return disruption.NewRechecker(s, now) }),
	}
	p.placements = sync.OnceValue(p.findPlacements)
	return p
}

// run decides for the whole cluster first, and only adds tasks meanwhile. Nothing is sent to the API server until its last line.
func (p *pass) run(ctx context.Context) error {
	p.memory.expire(p.now)
	p.metrics.countDepartures(p.snapshot.Nodes)

	// 1. Deal with what was done to claims and Nodes from outside.
	p.repairRestoredClaims(ctx)
	p.handleDeletions(ctx)

	// 2. Work out which pods may leave now. Drains share workloads and free capacity, so all are planned at once.
	p.planDrains()
	p.sequenceEvictions(ctx)

	// 3. Take the next step of each departure.
	abandoningDrain := p.advanceDepartures(ctx)

	// 4. Restart the pods that have failed on their new nodes, and keep their successors off those nodes.
	if !p.removalOnly {
		p.deleteFailedPods(ctx, abandoningDrain)
		p.syncClosedTaints(ctx)
	}

	p.timer.requeueAt(p.moveTracker.NextCheck())
	return loop.ParallelDo(p.tasks, func(task func() error) error { return task() })
}

// addTask has the task run at the end of the pass, in parallel with the others. Its error stops no other task.
func (p *pass) addTask(task func() error) {
	p.tasks = append(p.tasks, task)
}

// addStatusTask adds a task that lets edit change the claim, and writes its status if edit returns true.
func (p *pass) addStatusTask(ctx context.Context, claim *v1.NodeClaim, edit func(*v1.NodeClaim) bool) {
	p.addTask(func() error {
		_, err := p.claims.UpdateStatus(ctx, claim, edit)
		return err
	})
}

// advanceDepartures adds the task that each claim needs next. It reports whether next has chosen to abandon a drain.
// An abandonment that a task decides on later does not count.
func (p *pass) advanceDepartures(ctx context.Context) (abandoningDrain bool) {
	nodesByAction := map[string][]*cluster.Node{}
	for _, n := range p.snapshot.Nodes {
		if n.Claim == nil {
			continue
		}
		p.pruneAbandonedMoves(ctx, n)
		d := n.Departure()
		teardown := p.teardownDeparture(n)
		switch {
		case teardown != nil:
			p.addTask(func() error { return p.startTeardown(ctx, n, *teardown) })
		case d == nil:
			p.cleanUpStayingNode(ctx, n)
		case d.Phase == v1.PhaseTerminating:
			// The loop "termination" takes over here, but it never sees a foreign node.
			if n.Foreign() {
				p.abandonIfMigrationEnded(ctx, n)
			}
		case d.Tentative():
			// In the stage replacing, the nodes of an action take each step together.
			nodesByAction[d.Action] = append(nodesByAction[d.Action], n)
		default:
			taken := p.advance(ctx, p.observeNode(n), n)
			abandoningDrain = abandoningDrain || taken.do == abandon
		}
	}
	for _, action := range slices.Sorted(maps.Keys(nodesByAction)) {
		nodes := nodesByAction[action]
		p.advance(ctx, p.observeAction(nodes), nodes...)
	}
	return abandoningDrain
}

// pool returns the pool of a node that has a claim, or nil if the pool is gone.
func (p *pass) pool(n *cluster.Node) *cluster.Pool {
	return p.snapshot.Pool(n.Claim.Spec.NodePool)
}

// inClosingPool reports whether the node's pool is deleted or being torn down. The node need not have a claim.
func (p *pass) inClosingPool(n *cluster.Node) bool {
	pool := p.snapshot.Pool(n.Pool())
	return pool != nil && pool.Closing()
}
