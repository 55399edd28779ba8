package migrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/cli/migrate/suspend"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/probe"
	"github.com/tenon-sh/tenon/internal/kube/state"
	"github.com/tenon-sh/tenon/internal/kube/store"
)

const (
	// pollInterval is short beside a launch or a drain, and spaces out the lists that each pass makes.
	pollInterval = time.Second
	// withdrawTimeout bounds the last writes of a run that is ending. Departures that they miss lapse by themselves.
	withdrawTimeout = 10 * time.Second
)

// Migration carries out a plan. Tenon's controller launches the claims that it creates and drains
// Karpenter's nodes, and Karpenter ends the instances of the claims that it deletes.
type Migration struct {
	// Client has no cache, and State follows the cluster.
	Client client.Client
	State  *state.State
	// BakeTime, where set, stands in for each pool's bakeTime and duration.
	BakeTime v1.Duration
	Out      io.Writer

	// pools holds those that have not finished.
	pools map[string]*poolRun
	// printed holds each pool's last line of progress, so that it is not repeated.
	printed map[string]string
}

// poolRun is what a run remembers of one pool between passes.
type poolRun struct {
	record   *record
	progress Progress
	readings map[string]rollout.Reading
}

// Run returns once the plan's pools have moved, a gate has failed, or ctx has ended.
func (m *Migration) Run(ctx context.Context, plan *Plan) error {
	m.pools = map[string]*poolRun{}
	m.printed = map[string]string{}
	for _, pool := range plan.Pools {
		r, err := loadRecord(ctx, m.Client, pool.Name)
		if err != nil {
			return err
		}
		run := &poolRun{record: r, progress: r.Value, readings: map[string]rollout.Reading{}}
		// Running again is how a person retries.
		run.progress.Rollout.Failure = nil
		run.progress.Failures = nil
		m.pools[pool.Name] = run
	}
	if err := m.createObjects(ctx, plan.declarations); err != nil {
		return err
	}
	// Karpenter is stopped only once Tenon can serve pods in its place.
	if err := poll(ctx, func(context.Context) (bool, error) { return m.poolsReady(), nil }); err != nil {
		return err
	}
	if err := m.stopKarpenter(ctx); err != nil {
		return err
	}
	err := poll(ctx, m.reconcile)
	if err == nil {
		return nil
	}
	return errors.Join(err, m.stopDrains(ctx))
}

// stopDrains leaves the drains that are under way to the controller to wind up. It works even if ctx has ended.
func (m *Migration) stopDrains(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
	defer cancel()
	draining, err := withdrawAll(ctx, m.Client, m.poolNames())
	for _, node := range draining {
		m.printStatus(cluster.ForeignDepartureOf(node).Pool, reopeningMessage(node))
	}
	return err
}

// poll calls try at once, and again pollInterval after each call has returned.
func poll(ctx context.Context, try wait.ConditionWithContextFunc) error {
	const immediate, sliding = true, true
	return wait.Backoff{Duration: pollInterval}.DelayFunc().Until(ctx, immediate, sliding, try)
}

func (m *Migration) poolNames() []string { return slices.Sorted(maps.Keys(m.pools)) }

func (m *Migration) printStatus(pool, status string) {
	if m.printed[pool] != status {
		m.printed[pool] = status
		fmt.Fprintf(m.Out, "%s: %s\n", pool, status)
	}
}

// createObjects creates Tenon's objects, and reopens the pools that an abort has stopped.
func (m *Migration) createObjects(ctx context.Context, declarations []*source.Declaration) error {
	for _, d := range declarations {
		// The metadata stays behind, or a GitOps tool would take the object for its own and prune it.
		o := &object{Object: (&source.Declaration{Kind: d.Kind, Name: d.Name, Spec: d.Spec}).Object()}
		if d.Kind == v1.KindNodePool {
			o.SetAnnotations(map[string]string{annotationMigration: "true"})
		}
		if err := m.Client.Create(ctx, o, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
			return fmt.Errorf("create %s %s: %w", d.Kind, d.Name, err)
		}
		fmt.Fprintf(m.Out, "Created %s %s\n", d.Kind, d.Name)
	}
	pools, err := manifest.List(ctx, m.Client, v1.Group, v1.KindNodePool)
	for i := range pools {
		if pool := &pools[i]; m.pools[pool.GetName()] != nil && suspend.HasOriginals(pool) {
			err = errors.Join(err, patchPool(ctx, m.Client, pool, suspend.Undo))
		}
	}
	return err
}

func (m *Migration) poolsReady() bool {
	s := m.State.Snapshot()
	all := true
	for _, name := range m.poolNames() {
		pool := s.Pool(name)
		why := whyUnusable(pool)
		if pool != nil {
			if ready := meta.FindStatusCondition(pool.Status.Conditions, v1.ConditionReady); ready != nil && ready.Status != metav1.ConditionTrue {
				why = "Tenon's pool is not Ready: " + ready.Message
			}
		}
		if why != "" {
			all = false
			m.printStatus(name, "waits: "+why)
		}
	}
	return all
}

func (m *Migration) stopKarpenter(ctx context.Context) error {
	pools, err := karpenterPools(ctx, m.Client, m.poolNames())
	if err != nil {
		return err
	}
	for i := range pools {
		pool := &pools[i]
		if err := patchPool(ctx, m.Client, pool, suspend.Apply); err != nil {
			return err
		}
		if !suspend.InEffect(pool) {
			return fmt.Errorf("the cluster did not keep the limit and budget of 0 in Karpenter's NodePool %s; migrating needs Karpenter 0.34 or later", pool.GetName())
		}
		m.printStatus(pool.GetName(), "Karpenter's pool no longer grows or disrupts nodes")
	}
	return nil
}

// reconcile takes one step in every pool.
func (m *Migration) reconcile(ctx context.Context) (done bool, err error) {
	pools, poolErr := karpenterPools(ctx, m.Client, m.poolNames())
	claims, claimErr := listClaims(ctx, m.Client)
	ledger, ledgerErr := store.LoadDisruptionLedger(ctx, m.Client)
	if err := errors.Join(poolErr, claimErr, ledgerErr); err != nil {
		return false, err
	}
	for i := range pools {
		name := pools[i].GetName()
		if !suspend.InEffect(&pools[i]) {
			return false, fmt.Errorf("something has restored the limits or budgets of Karpenter's NodePool %s; "+
				"unless that was --abort, suspend the tool that applies it, and run the command again", name)
		}
		if err := setCandidateTaints(ctx, m.patcher(), m.State.Snapshot(), claims, name, true); err != nil {
			return false, err
		}
	}
	for _, name := range m.poolNames() {
		// While one pool's failure is being put back, no other starts anything.
		if failing := m.failingPool(); failing != "" && failing != name {
			continue
		}
		in := Input{
			Claims: claims, Pools: map[string]Progress{}, Pool: name, Starts: ledger.Value.Starts,
			Readings: m.readChecks(ctx, name), BakeTime: m.BakeTime, ClaimName: kube.NewClaimName,
		}
		for pool, run := range m.pools {
			in.Pools[pool] = run.progress
		}
		// The checks take time, so the snapshot and the clock are read after them.
		in.Snapshot = m.State.Snapshot()
		in.Now = time.Now()
		if err := m.applyStep(ctx, name, Next(in)); err != nil {
			return false, err
		}
	}
	return len(m.pools) == 0, nil
}

// failingPool returns a pool that has failed a gate, or "".
func (m *Migration) failingPool() string {
	for _, name := range m.poolNames() {
		if m.pools[name].progress.Rollout.Failure != nil {
			return name
		}
	}
	return ""
}

// patcher passes what it writes on to the state, so that the next step does not act on what came before.
func (m *Migration) patcher() kube.Patcher {
	return kube.Patcher{Client: m.Client, APIReader: m.Client, Observe: m.State.Observe}
}

// readChecks takes the readings of the pool's checks that are due.
func (m *Migration) readChecks(ctx context.Context, name string) map[string]rollout.Reading {
	readings := m.pools[name].readings
	bake := m.pools[name].progress.Rollout.BakeStartedAt
	pool := m.State.Snapshot().Pool(name)
	if pool == nil {
		return readings
	}
	for _, check := range pool.Spec.Rollout.Gates.Checks {
		now := time.Now()
		if last := readings[check.Name]; last.DueIn(check, bake, now) <= 0 {
			err := probe.NewCaller(m.Client).Check(ctx, check)
			readings[check.Name] = last.Next(now, err, errors.As(err, new(*probe.Failure)))
		}
	}
	return readings
}

func (m *Migration) gateError(name string, failure *v1.RolloutFailure) error {
	advice := fmt.Sprintf("No further node is moved. Correct Tenon's pool or class and run the command again, or give the pool back with 'tenon migrate %s --abort'", name)
	if pool := m.State.Snapshot().Pool(name); pool != nil && len(pool.Status.FailedMoves) > 0 {
		advice += fmt.Sprintf(". To try the same nodes again, first run 'tenon rollout retry %s'", name)
	}
	return fmt.Errorf("pool %s failed the gate %s: %s\n%s", name, failure.Reason, failure.Message, advice)
}

func (m *Migration) applyStep(ctx context.Context, pool string, step Step) error {
	if err := saveRecord(ctx, m.Client, m.pools[pool].record, step); err != nil {
		return err
	}
	m.pools[pool].progress = step.Progress
	if err := blockConsolidation(ctx, m.patcher(), m.State.Snapshot(), pool, step.Progress.Busy()); err != nil {
		return err
	}
	if err := errors.Join(m.applyNodeChanges(ctx, pool, step), m.recordFailedMoves(ctx, pool, step.TakeBack)); err != nil {
		return err
	}
	if step.Failed {
		return m.gateError(pool, step.Progress.Rollout.Failure)
	}
	for name, spec := range step.Launch {
		claim := &v1.NodeClaim{Spec: spec, ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{v1.LabelNodePool: spec.NodePool}, Finalizers: []string{v1.Finalizer},
		}}
		setDoNotConsolidate(claim, m.pools[spec.NodePool] != nil)
		if err := m.Client.Create(ctx, claim); err != nil {
			return fmt.Errorf("create NodeClaim %s: %w", name, err)
		}
		m.State.Observe(claim)
	}
	for i := range step.Delete {
		if err := deleteClaim(ctx, m.Client, &step.Delete[i]); err != nil {
			return err
		}
	}
	m.printStatus(pool, step.Status)
	if !step.Finished {
		return nil
	}
	delete(m.pools, pool)
	return deleteRecord(ctx, m.Client, pool)
}
