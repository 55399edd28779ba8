package apply

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller"
)

// lingerTimeout bounds how long the last operation waits for unfinished work, so that a node which never
// registers cannot hang an apply.
const lingerTimeout = 5 * time.Minute

// TemporaryController runs the controller in this process for as long as any operation needs it. Terraform
// does not tell a provider when an apply ends, so the last operation to end stops it.
type TemporaryController struct {
	cluster *Cluster
	config  func(context.Context) (controller.Config, error)

	mu         sync.Mutex
	operations sets.Set[*operation]
	run        *controllerRun // Nil while the controller is not running.
}

type operation struct{ pool string }

// controllerRun is one call of controller.Run.
type controllerRun struct {
	// pools are those that the controller may roll out or empty.
	pools         *controller.Temporary
	stop          context.CancelFunc
	started, done chan struct{}
	err           error // Set before done is closed.
}

// NewTemporaryController returns a stopped controller that calls config each time that it starts.
func NewTemporaryController(cluster *Cluster, config func(context.Context) (controller.Config, error)) *TemporaryController {
	return &TemporaryController{cluster: cluster, config: config, operations: sets.New[*operation]()}
}

// Begin registers an operation, on the named pool if any. The controller does not run until Start.
// For the last operation, end returns only when the controller has released the Lease.
func (t *TemporaryController) Begin(pool string) (end func(context.Context)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	op := &operation{pool}
	t.operations.Insert(op)
	if t.run != nil {
		t.run.pools.Add(pool)
	}
	return func(ctx context.Context) { t.end(ctx, op) }
}

// Start returns once the controller has checked its credentials and permissions and joined the leader
// election, or with the reason why it cannot. An operation may call it any number of times.
func (t *TemporaryController) Start(ctx context.Context) error {
	run, err := t.ensureRunning(ctx)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-run.started:
	case <-run.done:
	}
	// A run that started and then failed has closed both channels.
	select {
	case <-run.done:
		return fmt.Errorf("no controller is running, and this process cannot stand in for one: %w", run.err)
	default:
		return nil
	}
}

func (t *TemporaryController) ensureRunning(ctx context.Context) (*controllerRun, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.run != nil {
		return t.run, nil
	}
	cfg, err := t.config(ctx)
	if err != nil {
		return nil, err
	}
	// The run outlives the operation that starts it.
	runCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	run := &controllerRun{pools: controller.NewTemporary(), stop: stop, started: make(chan struct{}), done: make(chan struct{})}
	for op := range t.operations {
		run.pools.Add(op.pool)
	}
	cfg.Temporary = run.pools
	cfg.OnStarted = func() { close(run.started) }
	go func() {
		defer close(run.done)
		run.err = controller.Run(runCtx, cfg)
	}()
	t.run = run
	return run, nil
}

// end unregisters the operation. The last one first waits for the controller's unfinished work, unless
// another operation begins meanwhile and takes that duty over.
func (t *TemporaryController) end(ctx context.Context, op *operation) {
	ctx, cancel := context.WithTimeout(ctx, lingerTimeout)
	defer cancel()
	for {
		removed := t.removeUnlessLast(op)
		if removed {
			return
		}
		if ctx.Err() != nil || !t.hasUnfinishedWork(ctx) {
			t.removeAndStop(op)
			return
		}
		sleep(ctx, pollInterval)
	}
}

// removeUnlessLast unregisters the operation, unless it alone keeps the controller running.
func (t *TemporaryController) removeUnlessLast(op *operation) (removed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.run != nil && len(t.operations) == 1 {
		return false
	}
	t.operations.Delete(op)
	return true
}

// removeAndStop unregisters the operation, and stops the controller unless another operation has begun.
func (t *TemporaryController) removeAndStop(op *operation) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.operations.Delete(op)
	if len(t.operations) == 0 {
		t.run.stop()
		<-t.run.done
		t.run = nil
	}
}

// hasUnfinishedWork reports whether stopping now would strand something: an instance whose node stays
// tainted until a controller registers it, or a deleted class that is unused and only needs its clean-up.
func (t *TemporaryController) hasUnfinishedWork(ctx context.Context) bool {
	leader, err := t.cluster.Leader(ctx)
	if err != nil || !leader.Held || leader.Resident {
		return false
	}
	var (
		claims    v1.NodeClaimList
		classes   v1.EC2NodeClassList
		revisions v1.NodePoolRevisionList
		pools     v1.NodePoolList
	)
	for _, list := range []client.ObjectList{&claims, &classes, &revisions, &pools} {
		if err := t.cluster.Client.List(ctx, list); err != nil {
			return false
		}
	}
	classOfRevision := map[string]string{}
	for _, revision := range revisions.Items {
		classOfRevision[revision.Name] = revision.Spec.Template.Spec.NodeClassRef.Name
	}
	usedClasses := map[string]bool{}
	for _, pool := range pools.Items {
		usedClasses[pool.Spec.Template.Spec.NodeClassRef.Name] = true
	}
	for _, claim := range claims.Items {
		if !claim.Reached(v1.ConditionRegistered) {
			return true
		}
		usedClasses[classOfRevision[claim.Spec.Revision]] = true
	}
	return slices.ContainsFunc(classes.Items, func(class v1.EC2NodeClass) bool {
		return class.DeletionTimestamp != nil && !usedClasses[class.Name]
	})
}
