// Package garbagecollection repairs what has come apart: instances without claims, claims and Nodes without
// instances, and nodes whose pool is gone. It acts only on what uncached reads confirm.
// Start reading at Reconciler.collect. find.go decides what is an orphan, and adopt.go gives a node its claim back.
package garbagecollection

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/claims"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/controller/nodeclaim/launch"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/kube"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

const (
	// minInterval can be long, because most passes only find that no collection is due.
	minInterval = time.Second
	// idleInterval spaces the lists of a healthy cluster's instances, which count against the account's request limits.
	idleInterval = time.Minute
	// suspectInterval applies while something looks orphaned, since pods may be waiting on a node that is dead.
	suspectInterval = 10 * time.Second
)

// maxEvents bounds the events of a finding that a whole fleet may share.
const maxEvents = 10

// Instances finds and ends the cluster's instances.
type Instances interface {
	List(ctx context.Context) ([]instances.Instance, error)
	Lookup(ctx context.Context, ids ...string) (instances.Ownership, error)
	Terminate(ctx context.Context, id string) error
}

// Reconciler adopts or removes orphans.
type Reconciler struct {
	APIReader client.Reader
	Patcher   kube.Patcher
	State     *state.State
	Claims    *claims.Manager
	Events    events.EventRecorder
	Clock     clock.Clock
	Instances Instances
	// MayDisrupt reports whether this controller may replace or remove a pool's nodes of its own accord.
	MayDisrupt func(pool string) bool

	cleaned *prometheus.CounterVec
	halted  prometheus.Gauge
	lastRun time.Time
	// suspectsInEC2 is true if the last list of instances showed something that looks orphaned.
	suspectsInEC2 bool
}

// SetupWithManager adds the loop "garbagecollection". A temporary controller runs it too, so that an apply can restore nodes that died.
func (r *Reconciler) SetupWithManager(mgr loop.Manager) error {
	r.cleaned = mgr.Metrics.Counter("tenon_orphans_total", "Orphans that were adopted or removed.", "kind")
	r.halted = mgr.Metrics.Gauge("tenon_orphans_halted",
		"Orphans that are left alone because too much of the fleet looks orphaned, or because their pool is expected back.").WithLabelValues()
	return mgr.AddLoops(loop.Spec{Name: "garbagecollection", Reconcile: r.reconcile, MinInterval: minInterval})
}

func (r *Reconciler) reconcile(ctx context.Context) (requeueAfter time.Duration, _ error) {
	if rest := suspectInterval - r.Clock.Since(r.lastRun); rest > 0 {
		return rest, loop.ErrSkipped
	}
	s := r.State.Snapshot()
	if err := r.fillInCapacity(ctx, s); err != nil {
		return 0, err
	}
	f := fleetOf(s)
	interval := idleInterval
	if r.suspectsInEC2 || f.hasSuspects() {
		interval = suspectInterval
	}
	if rest := interval - r.Clock.Since(r.lastRun); rest > 0 {
		return rest, loop.ErrSkipped
	}
	r.lastRun = r.Clock.Now()
	return suspectInterval, r.collect(ctx, f)
}

// collect looks for orphans among the cached objects, confirms them with the API server, and cleans them up.
func (r *Reconciler) collect(ctx context.Context, f *fleet) error {
	known, err := r.describeInstances(ctx, f)
	if err != nil {
		return err
	}
	f.addInstances(known)
	r.suspectsInEC2 = f.hasSuspects()
	noOpenLaunch := func(string) bool { return false }
	if len(f.orphans(noOpenLaunch, r.Clock.Now())) == 0 {
		r.halted.Set(0)
		return nil
	}
	// A launch is closed only after its claims are written. Reading launches before claims thus finds each instance in one or the other.
	open, launching, err := launch.Open(ctx, r.APIReader)
	if err != nil {
		return err
	}
	confirmed, err := r.readFleet(ctx, known)
	if err != nil {
		return err
	}
	orphans, awaiting, err := r.splitAwaitingPools(ctx, confirmed.orphans(open.Has, r.Clock.Now()))
	if err != nil {
		return err
	}
	toClean, halted := confirmed.splitHalted(orphans)
	confirmed.unlaunched = slices.DeleteFunc(confirmed.unlaunched, func(claim *v1.NodeClaim) bool {
		return launching.Has(claim.Name) || r.Claims.Created(claim) || claim.Leaving()
	})
	confirmed.assignClaims(toClean, r.State.Snapshot())
	r.halted.Set(float64(len(halted) + len(awaiting)))
	r.reportAwaitingPools(awaiting)
	r.reportHalt(ctx, halted, len(confirmed.machines))
	return loop.ParallelDo(toClean, func(o orphan) error { return r.cleanUp(ctx, o) })
}

// splitAwaitingPools sets apart the nodes whose pool is expected back.
func (r *Reconciler) splitAwaitingPools(ctx context.Context, orphans []orphan) (rest, awaiting []orphan, err error) {
	if !slices.ContainsFunc(orphans, func(o orphan) bool { return o.kind == lostPool }) {
		return orphans, nil, nil
	}
	crd, err := kube.ReadCRD(ctx, r.APIReader, v1.KindNodePool)
	if err != nil {
		return nil, nil, err
	}
	for _, o := range orphans {
		if o.kind == lostPool && o.awaitsPool(crd, r.Clock.Now()) {
			awaiting = append(awaiting, o)
		} else {
			rest = append(rest, o)
		}
	}
	return rest, awaiting, nil
}

func (r *Reconciler) reportAwaitingPools(awaiting []orphan) {
	for _, o := range awaiting[:min(len(awaiting), maxEvents)] {
		r.Events.Eventf(o.claim, nil, corev1.EventTypeWarning, "PoolMissing", "CleanUp",
			"Pool %s was lost with its CRD or is yet to be restored; the node stays until it is applied again", o.claim.Spec.NodePool)
	}
}

// describeInstances returns our instances, and what has become of any other that the fleet names.
func (r *Reconciler) describeInstances(ctx context.Context, f *fleet) (instances.Ownership, error) {
	listed, err := r.Instances.List(ctx)
	if err != nil {
		return instances.Ownership{}, err
	}
	known := make(map[string]instances.Instance, len(listed))
	for _, instance := range listed {
		known[instance.ID] = instance
	}
	missing := sets.KeySet(f.machines).Difference(sets.KeySet(known))
	others, err := r.Instances.Lookup(ctx, sets.List(missing)...)
	maps.Copy(known, others.Owned)
	return instances.Ownership{Owned: known, NotOwned: others.NotOwned}, err
}

func fleetOf(s *cluster.Snapshot) *fleet {
	f := newFleet()
	for _, n := range s.Nodes {
		f.addClaim(n.Claim)
		f.addNode(n.Node)
	}
	for _, pool := range s.Pools {
		f.pools[pool.Name] = true
	}
	return f
}

// readFleet reads past the cache. It lists claims before Nodes, the reverse of the order in which
// package termination removes them, so that a removal under way does not look like a lost claim.
func (r *Reconciler) readFleet(ctx context.Context, known instances.Ownership) (*fleet, error) {
	var claims v1.NodeClaimList
	var nodes corev1.NodeList
	var pools v1.NodePoolList
	for _, list := range []client.ObjectList{&claims, &nodes, &pools} {
		if err := r.APIReader.List(ctx, list); err != nil {
			return nil, fmt.Errorf("confirm orphans: %w", err)
		}
	}
	f := newFleet()
	f.addInstances(known)
	for i := range claims.Items {
		f.addClaim(&claims.Items[i])
	}
	for i := range nodes.Items {
		f.addNode(&nodes.Items[i])
	}
	for i := range pools.Items {
		f.pools[pools.Items[i].Name] = true
	}
	return f, nil
}

func (r *Reconciler) reportHalt(ctx context.Context, halted []orphan, size int) {
	if len(halted) == 0 {
		return
	}
	note := fmt.Sprintf("%d of %d machines look orphaned, so none is removed; restore what is missing, or delete the claims, Nodes or instances yourself", len(halted), size)
	logr.FromContextOrDiscard(ctx).Error(nil, "Clean-up is halted", "reason", note, "first", halted[0].id, "kind", halted[0].kind)
	for _, o := range halted[:min(len(halted), maxEvents)] {
		if o.claim != nil {
			r.Events.Eventf(o.claim, nil, corev1.EventTypeWarning, "CleanupHalted", "CleanUp", "%s: %s", o.kind, note)
		} else if o.node != nil {
			r.Events.Eventf(o.node, nil, corev1.EventTypeWarning, "CleanupHalted", "CleanUp", "%s: %s", o.kind, note)
		}
	}
}

func (r *Reconciler) cleanUp(ctx context.Context, o orphan) error {
	var err error
	switch o.kind {
	case lostClaim:
		err = r.adopt(ctx, o.machine)
	case strayInstance:
		err = r.Instances.Terminate(ctx, o.id)
	case strayNode:
		err = r.Claims.RemoveNode(ctx, o.node)
	case notOwned:
		err = r.Claims.Disown(ctx, o.id, o.claim, o.node)
	case staleClaim:
		err = r.Claims.Drop(ctx, o.claim, "Neither its Node nor its instance "+o.id+" exists")
	case lostInstance:
		_, err = r.Claims.StartDeparture(ctx, o.claim, v1.Departure{
			Reason: v1.ReasonOrphaned, Message: "the instance no longer runs", Deadline: new(metav1.NewTime(r.Clock.Now())),
		})
	case lostNode:
		_, err = r.Claims.StartDeparture(ctx, o.claim, v1.Departure{Reason: v1.ReasonOrphaned, Message: "the Node is gone"})
	case lostPool:
		if !r.MayDisrupt(o.claim.Spec.NodePool) {
			return nil
		}
		// Package disruption acts on the condition, so that the pods are handed over as those of a deleted pool are.
		claim := o.claim.DeepCopy()
		err = r.Patcher.PatchStatus(ctx, claim, kube.FailOnConflict, func() {
			kube.SetCondition(&claim.Status.Conditions, v1.ConditionPoolLost, true, v1.ConditionPoolLost, "The node leaves once its pods have somewhere to go")
		})
	}
	if err != nil {
		return fmt.Errorf("clean up %s: %w", o.id, err)
	}
	logr.FromContextOrDiscard(ctx).Info("Cleaned up an orphan", "instance", o.id, "kind", o.kind)
	r.cleaned.WithLabelValues(string(o.kind)).Inc()
	return nil
}
