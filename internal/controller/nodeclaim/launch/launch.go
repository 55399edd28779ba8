// Package launch gives claims their instances.
//
// A launch is one CreateFleet call, which serves a batch of like claims. It takes four steps:
//
//  1. prepare.go chooses the offerings and builds the request.
//  2. ledger.go stores the request before it is sent, so that a crash at any line launches nothing twice.
//  3. settle.go sends it, and bind.go writes the instances to the claims.
//  4. The record is removed. Only then can a claim that is left over join another launch.
//
// A launch whose answer is lost is in doubt. Its record stays open, and step 3 is repeated until
// the outcome is definite. Each launch runs as a task of its own, so none waits for another.
package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/aws/templates"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

const (
	// minInterval is short because pending pods are waiting, and an idle pass costs next to nothing.
	minInterval = 10 * time.Millisecond
	// pollInterval is how often back-offs are checked for their end.
	pollInterval = 250 * time.Millisecond
	// The back-off of retries and replays stays short, since EC2's throttling and lag pass in seconds.
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 10 * time.Second
)

// Fleet sends a CreateFleet request once. An error means that its outcome is unknown.
type Fleet interface {
	Launch(ctx context.Context, request fleet.Request) (fleet.Result, error)
}

// Instances finds and ends the cluster's instances.
type Instances interface {
	OfLaunch(ctx context.Context, launchID string) ([]instances.Instance, error)
	Terminate(ctx context.Context, id string) error
}

// Templates provides launch templates.
type Templates interface {
	Ensure(ctx context.Context, rev *v1.NodePoolRevision, variant templates.Variant) (name string, err error)
	Forget(name string)
}

// Subnets chooses a subnet in each zone.
type Subnets interface {
	MostFreeByZone(ctx context.Context, subnets []v1.Subnet, now time.Time) (byZone map[string]string, err error)
	Use(subnetID string, addresses int)
}

// Reconciler launches instances for the claims that have none.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	Patcher   kube.Patcher
	State     *state.State
	Claims    *claims.Manager
	Events    events.EventRecorder
	Clock     clock.Clock
	Identity  aws.Identity
	Fleet     Fleet
	Instances Instances
	Templates Templates
	Subnets   Subnets
	// OnlyRemove, if set, stops all new launches. It accepts the pools whose open launches are still settled, and whose
	// unwanted claims are still dropped, since those pools cannot go before that.
	OnlyRemove func(pool string) bool

	metrics *metrics
	// tasks are keyed by the names of their claims, and a replay also by its launch's ID.
	tasks *loop.Background
	// ledger is nil until it has been read. Tasks keep the one that they were started with.
	ledger *ledger
	// replays is keyed by launch ID. retries and retryingSince are keyed by claim name.
	replays       *flowcontrol.Backoff
	retries       *flowcontrol.Backoff
	retryingSince *cache.Expiring
}

// SetupWithManager adds the loop "launch".
func (r *Reconciler) SetupWithManager(mgr loop.Manager) error {
	r.init(mgr.Metrics)
	return errors.Join(
		mgr.Add(r.tasks),
		mgr.AddLoops(loop.Spec{Name: "launch", Reconcile: r.reconcile, MinInterval: minInterval, Unscaled: true}),
	)
}

func (r *Reconciler) init(registry loop.Metrics) {
	r.metrics = newMetrics(registry)
	r.tasks = loop.NewBackground(r.State.Notify)
	r.replays = flowcontrol.NewBackOff(firstBackoff, maxBackoff)
	r.retries = flowcontrol.NewBackOff(firstBackoff, maxBackoff)
	r.retryingSince = cache.NewExpiring()
}

func (r *Reconciler) reconcile(ctx context.Context) (time.Duration, error) {
	// This comes before any read of claims or records. What no task has now, no task changes during the pass.
	busy := r.tasks.Busy()
	ended, tasksErr := r.tasks.TakeResults()
	if r.ledger != nil && r.ledger.isEmpty() && r.State.AllLaunched() {
		r.metrics.observe(nil, r.ledger)
		return 0, tasksErr
	}
	p := r.newPass(busy)
	if r.ledger == nil || p.hasWork(r.ledger.records()) {
		if err := p.startTasks(ctx); err != nil {
			return pollInterval, errors.Join(tasksErr, err)
		}
	}
	r.metrics.observe(p.unlaunched, r.ledger)
	// The loop's health is that of its launches, so a pass that only starts them or waits for them proves nothing.
	underWay := len(r.tasks.Busy()) > 0 || !r.ledger.isEmpty()
	if underWay && ended == 0 {
		return pollInterval, loop.ErrSkipped
	}
	return pollInterval, tasksErr
}

// pass is one look at the claims that have no instance.
type pass struct {
	r          *Reconciler
	snapshot   *cluster.Snapshot
	unlaunched []*v1.NodeClaim
	inherited  claims.Inherited
	// busy holds the keys of the tasks that were running when the pass began.
	busy sets.Set[string]
}

// newPass takes its snapshot between plans, so that it holds all claims of a plan or none.
func (r *Reconciler) newPass(busy sets.Set[string]) *pass {
	r.Claims.Planning.Lock()
	defer r.Claims.Planning.Unlock()
	p := &pass{r: r, snapshot: r.State.Snapshot(), busy: busy}
	for _, n := range p.snapshot.Nodes {
		if n.Claim != nil && claims.Unlaunched(n.Claim) {
			p.unlaunched = append(p.unlaunched, n.Claim)
		}
	}
	r.Claims.ForgetAllBut(p.unlaunched)
	p.inherited = r.Claims.Inherited(p.snapshot)
	return p
}

// hasWork reports, from memory alone, whether it is worth asking the API server.
func (p *pass) hasWork(open []record) bool {
	recorded := claimsOf(open)
	return slices.ContainsFunc(open, p.replayIsDue) || slices.ContainsFunc(p.unlaunched, func(claim *v1.NodeClaim) bool {
		return !recorded.Has(claim.Name) && p.claimIsDue(claim)
	})
}

func (p *pass) replayIsDue(rec record) bool {
	running := p.busy.Has(rec.id()) || p.busy.HasAny(rec.Claims...)
	return !running && p.r.handles(rec.pool()) && !p.r.replays.IsInBackOffSinceUpdate(rec.id(), p.r.Clock.Now())
}

func (r *Reconciler) handles(pool string) bool { return r.OnlyRemove == nil || r.OnlyRemove(pool) }

// claimIsDue reports whether a claim that is in no open launch is to be launched or dropped now.
func (p *pass) claimIsDue(claim *v1.NodeClaim) bool {
	switch {
	case p.busy.Has(claim.Name), !p.r.handles(claim.Spec.NodePool):
		return false
	case p.isUnwanted(claim):
		return true
	case p.r.OnlyRemove != nil, p.inherited.AwaitingAdoption.Has(claim.Name), awaitsDrain(p.snapshot, claim):
		return false
	}
	return !p.r.retries.IsInBackOffSinceUpdate(claim.Name, p.r.Clock.Now())
}

// isUnwanted reports whether the claim is to go without being launched.
func (p *pass) isUnwanted(claim *v1.NodeClaim) bool {
	return claim.Leaving() || p.inherited.Unneeded.Has(claim.Name)
}

// awaitsDrain reports whether the claim replaces a node that must be gone first.
func awaitsDrain(s *cluster.Snapshot, claim *v1.NodeClaim) bool {
	return len(claim.Spec.Replaces) > 0 && slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool {
		old := n.Claim
		return old != nil && old.Status.Departure != nil && old.Status.Departure.DrainFirst && slices.Contains(claim.Spec.Replaces, old.Name)
	})
}

// startTasks starts the replays and launches that are due, and drops the claims that are unwanted.
func (p *pass) startTasks(ctx context.Context) error {
	r := p.r
	// The ledger is read before the claims. If another process launches one of them after that,
	// it has changed the ledger too, and so our own record cannot be stored.
	ledger, err := r.refreshLedger(ctx)
	if err != nil {
		return err
	}
	open := ledger.records()
	wanted, unwanted, err := p.readDueClaims(ctx, claimsOf(open))
	if err != nil {
		return err
	}
	var tasks []loop.Task
	for _, rec := range open {
		if p.replayIsDue(rec) {
			keys := append([]string{rec.id()}, rec.Claims...)
			tasks = append(tasks, loop.Task{Keys: keys, Run: func() error { return r.settle(ctx, p.snapshot, ledger, rec, replay) }})
		}
	}
	for _, batch := range batches(wanted) {
		tasks = append(tasks, loop.Task{Keys: names(batch), Run: func() error { return r.launch(ctx, p.snapshot, ledger, batch) }})
	}
	r.tasks.Go(tasks...)
	r.replays.GC()
	r.retries.GC()
	return loop.ParallelDo(unwanted, func(claim *v1.NodeClaim) error { return r.drop(ctx, claim) })
}

// readDueClaims returns the claims that are due and in no open launch, as the API server has them.
func (p *pass) readDueClaims(ctx context.Context, recorded sets.Set[string]) (wanted, unwanted []*v1.NodeClaim, err error) {
	var list v1.NodeClaimList
	if err := p.r.APIReader.List(ctx, &list, client.MatchingFields{"status.instance.id": ""}); err != nil {
		return nil, nil, fmt.Errorf("list unlaunched claims: %w", err)
	}
	inSnapshot := sets.New(names(p.unlaunched)...)
	for i := range list.Items {
		claim := &list.Items[i]
		// A claim that is newer than the snapshot may belong to a plan that is still being written.
		if !inSnapshot.Has(claim.Name) || recorded.Has(claim.Name) || !claims.Unlaunched(claim) || !p.claimIsDue(claim) {
			continue
		}
		if p.isUnwanted(claim) {
			unwanted = append(unwanted, claim)
		} else {
			wanted = append(wanted, claim)
		}
	}
	return wanted, unwanted, nil
}

// launch takes a batch of claims through one launch.
func (r *Reconciler) launch(ctx context.Context, s *cluster.Snapshot, ledger *ledger, batch []*v1.NodeClaim) error {
	rec, err := r.prepare(ctx, s, batch)
	if rec == nil {
		return err
	}
	err = ledger.open(ctx, r.Client, *rec)
	if full, isFull := errors.AsType[*ledgerFullError](err); isFull {
		return r.awaitRoom(ctx, batch, full)
	}
	if err != nil {
		return err
	}
	return r.settle(ctx, s, ledger, *rec, firstCall)
}

// drop deletes an unwanted claim, or removes the finalizer of one that is deleted. That is safe only
// here, because only a claim that is in no open launch is certain to have no instance.
func (r *Reconciler) drop(ctx context.Context, claim *v1.NodeClaim) error {
	if claim.DeletionTimestamp == nil {
		// A restore may be writing its status at this moment.
		return client.IgnoreNotFound(r.Client.Delete(ctx, claim, client.Preconditions{ResourceVersion: &claim.ResourceVersion}))
	}
	return client.IgnoreNotFound(r.Patcher.RemoveFinalizer(ctx, claim, kube.FailOnConflict))
}

func names(claims []*v1.NodeClaim) []string {
	all := make([]string, len(claims))
	for i, claim := range claims {
		all[i] = claim.Name
	}
	return all
}
