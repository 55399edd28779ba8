package apply

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller"
)

// lingerLimit bounds how long a guest stays on for nodes that it has launched.
const lingerLimit = 5 * time.Minute

// Guest runs the controller in this process for as long as any operation needs it. Terraform
// tells a provider nothing when an apply ends, so the last operation to leave stops it.
type Guest struct {
	cluster *Cluster
	config  func(context.Context) (controller.Config, error)

	mu     sync.Mutex
	visits []*visit
	run    *guestRun
}

type visit struct{ pool string }

// guestRun is one call of controller.Run.
type guestRun struct {
	pools         *controller.Guest
	stop          context.CancelFunc
	started, done chan struct{}
	err           error // Set before done is closed.
}

// NewGuest returns a Guest that calls config each time that it starts.
func NewGuest(cluster *Cluster, config func(context.Context) (controller.Config, error)) *Guest {
	return &Guest{cluster: cluster, config: config}
}

// Enter announces an operation, on the named pool if any. The controller does not run until Start.
// If the operation is the last, leave returns only when the controller has released the Lease.
func (g *Guest) Enter(pool string) (leave func(context.Context)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	v := &visit{pool}
	g.visits = append(g.visits, v)
	if g.run != nil {
		g.run.pools.Add(pool)
	}
	return func(ctx context.Context) { g.leave(ctx, v) }
}

// Start returns once the controller has checked its credentials and permissions and stands for
// election, or with the reason why it cannot. It may be called again, between Enter and leave.
func (g *Guest) Start(ctx context.Context) error {
	run, err := g.running(ctx)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-run.started:
	case <-run.done:
	}
	select {
	case <-run.done:
		return fmt.Errorf("no controller is running, and this process cannot stand in for one: %w", run.err)
	default:
		return nil
	}
}

func (g *Guest) running(ctx context.Context) (*guestRun, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.run != nil {
		return g.run, nil
	}
	cfg, err := g.config(ctx)
	if err != nil {
		return nil, err
	}
	// The run outlives the operation that starts it.
	runCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	run := &guestRun{pools: controller.NewGuest(), stop: stop, started: make(chan struct{}), done: make(chan struct{})}
	for _, v := range g.visits {
		run.pools.Add(v.pool)
	}
	cfg.Guest, cfg.OnStarted = run.pools, func() { close(run.started) }
	go func() {
		defer close(run.done)
		run.err = controller.Run(runCtx, cfg)
	}()
	g.run = run
	return run, nil
}

func (g *Guest) leave(ctx context.Context, v *visit) {
	ctx, cancel := context.WithTimeout(ctx, lingerLimit)
	defer cancel()
	for g.leaveUnlessLast(v) {
		if ctx.Err() != nil || !g.hasLooseEnds(ctx) {
			g.leaveLast(v)
			return
		}
		sleep(ctx, pollInterval)
	}
}

// leaveUnlessLast ends the visit, unless the controller runs and no other visit would keep it. It reports whether the visit goes on.
func (g *Guest) leaveUnlessLast(v *visit) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.run != nil && len(g.visits) == 1 {
		return true
	}
	g.visits = slices.DeleteFunc(g.visits, func(other *visit) bool { return other == v })
	return false
}

func (g *Guest) leaveLast(v *visit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.visits = slices.DeleteFunc(g.visits, func(other *visit) bool { return other == v })
	if len(g.visits) == 0 { // Another may have entered meanwhile.
		g.run.stop()
		<-g.run.done
		g.run = nil
	}
}

// hasLooseEnds reports whether leaving now would strand something: an instance whose node stays
// tainted until a controller registers it, or a deleted class that nothing uses any more.
func (g *Guest) hasLooseEnds(ctx context.Context) bool {
	if leader, err := g.cluster.Leader(ctx); err != nil || !leader.Held || leader.Resident {
		return false
	}
	var (
		claims    v1.NodeClaimList
		classes   v1.EC2NodeClassList
		revisions v1.NodePoolRevisionList
		pools     v1.NodePoolList
	)
	for _, list := range []client.ObjectList{&claims, &classes, &revisions, &pools} {
		if g.cluster.Client.List(ctx, list) != nil {
			return false
		}
	}
	classOf, used := map[string]string{}, map[string]bool{}
	for _, revision := range revisions.Items {
		classOf[revision.Name] = revision.Spec.Template.Spec.NodeClassRef.Name
	}
	for _, pool := range pools.Items {
		used[pool.Spec.Template.Spec.NodeClassRef.Name] = true
	}
	for _, claim := range claims.Items {
		if !claim.Reached(v1.ConditionRegistered) {
			return true
		}
		used[classOf[claim.Spec.Revision]] = true
	}
	return slices.ContainsFunc(classes.Items, func(class v1.EC2NodeClass) bool { return class.DeletionTimestamp != nil && !used[class.Name] })
}
