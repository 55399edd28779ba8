// Package garbagecollection repairs what has come apart: instances without claims, claims and Nodes without
// instances, and nodes whose pool is gone. It acts only on what uncached reads confirm.
package garbagecollection

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/controller/nodeclaim/launch"
	"github.com/tenon-sh/tenon/internal/controller/nodeclaim/termination"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// EC2 is read every idlePeriod, and every alertPeriod while something looks amiss.
const (
	idlePeriod  = time.Minute
	alertPeriod = 10 * time.Second
)

// maxEvents is how many machines are told of a finding that they share.
const maxEvents = 10

type collector struct {
	*term.Term
	cleaned *prometheus.CounterVec
	halted  prometheus.Gauge
	lastRun time.Time
	// alert is true if the last look at EC2 showed an instance without a claim.
	alert bool
}

// Setup starts the clean-up. Guests run it too, so that an apply can restore nodes that died.
func Setup(mgr ctrl.Manager, t *term.Term) error {
	with := promauto.With(t.Metrics)
	c := &collector{
		Term: t,
		cleaned: with.NewCounterVec(prometheus.CounterOpts{
			Name: "tenon_orphans_total", Help: "Orphans that were adopted or removed.",
		}, []string{"kind"}),
		halted: with.NewGauge(prometheus.GaugeOpts{
			Name: "tenon_orphans_halted", Help: "Orphans that are left alone because too much of the fleet looks orphaned, or because their pool is expected back.",
		}),
	}
	return t.Loop(mgr, "orphan", time.Second, c.pass)
}

func (c *collector) pass(ctx context.Context) (time.Duration, error) {
	if rest := alertPeriod - c.Clock.Since(c.lastRun); rest > 0 {
		return rest, nil
	}
	s := c.State.Snapshot()
	if err := c.describeAgain(ctx, s); err != nil {
		return 0, err
	}
	f, period := cached(s), idlePeriod
	if c.alert || f.suspicious() {
		period = alertPeriod
	}
	if rest := period - c.Clock.Since(c.lastRun); rest > 0 {
		return rest, nil
	}
	c.lastRun = c.Clock.Now()
	return alertPeriod, c.collect(ctx, f)
}

func (c *collector) collect(ctx context.Context, f *fleet) error {
	known, err := c.describe(ctx, f)
	if err != nil {
		return err
	}
	f.addInstances(known)
	c.alert = f.suspicious()
	if len(f.orphans(func(string) bool { return false }, c.Clock.Now())) == 0 {
		c.halted.Set(0)
		return nil
	}
	// A launch is closed only after its claims are written, so in this order no instance falls between the two.
	open, launching, err := launch.InDoubt(ctx, c.Live)
	if err != nil {
		return err
	}
	confirmed, err := c.live(ctx, known)
	if err != nil {
		return err
	}
	orphans, awaiting, err := c.splitAwaitingPools(ctx, confirmed.orphans(func(id string) bool { return open[id] }, c.Clock.Now()))
	if err != nil {
		return err
	}
	act, halted := confirmed.brake(orphans)
	confirmed.unlaunched = slices.DeleteFunc(confirmed.unlaunched, func(claim *v1.NodeClaim) bool {
		return launching[claim.Name] || c.Planned(claim) || claim.Leaving()
	})
	confirmed.assignClaims(act, c.State.Snapshot())
	c.halted.Set(float64(len(halted) + len(awaiting)))
	c.reportAwaitingPools(awaiting)
	c.reportHalt(halted, len(confirmed.machines))
	return term.Each(act, func(o orphan) error { return c.clean(ctx, o) })
}

// splitAwaitingPools sets apart the nodes whose pool is expected back.
func (c *collector) splitAwaitingPools(ctx context.Context, orphans []orphan) (rest, awaiting []orphan, err error) {
	if !slices.ContainsFunc(orphans, func(o orphan) bool { return o.kind == lostPool }) {
		return orphans, nil, nil
	}
	crd, err := c.ReadCRD(ctx, v1.KindNodePool)
	if err != nil {
		return nil, nil, err
	}
	for _, o := range orphans {
		if o.kind == lostPool && o.awaitsPool(crd, c.Clock.Now()) {
			awaiting = append(awaiting, o)
		} else {
			rest = append(rest, o)
		}
	}
	return rest, awaiting, nil
}

func (c *collector) reportAwaitingPools(awaiting []orphan) {
	for _, o := range awaiting[:min(len(awaiting), maxEvents)] {
		c.Events.Eventf(o.claim, nil, corev1.EventTypeWarning, "PoolMissing", "CleanUp",
			"Pool %s was lost with its CRD or is yet to be restored; the node stays until it is applied again", o.claim.Spec.NodePool)
	}
}

// describe returns our instances, and what has become of any other that the fleet names.
func (c *collector) describe(ctx context.Context, f *fleet) (instances.Ownership, error) {
	listed, err := c.Instances.List(ctx)
	if err != nil {
		return instances.Ownership{}, err
	}
	known := make(map[string]instances.Instance, len(listed))
	for _, instance := range listed {
		known[instance.ID] = instance
	}
	var missing []string
	for id := range f.machines {
		if _, ok := known[id]; !ok {
			missing = append(missing, id)
		}
	}
	slices.Sort(missing)
	others, err := c.Instances.Lookup(ctx, missing...)
	maps.Copy(known, others.Owned)
	return instances.Ownership{Owned: known, NotOwned: others.NotOwned}, err
}

func cached(s *cluster.Snapshot) *fleet {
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

// live reads claims before Nodes, the reverse of the order in which the executor removes them.
func (c *collector) live(ctx context.Context, known instances.Ownership) (*fleet, error) {
	var claims v1.NodeClaimList
	var nodes corev1.NodeList
	var pools v1.NodePoolList
	for _, list := range []client.ObjectList{&claims, &nodes, &pools} {
		if err := c.Live.List(ctx, list); err != nil {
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

func (c *collector) reportHalt(halted []orphan, size int) {
	if len(halted) == 0 {
		return
	}
	note := fmt.Sprintf("%d of %d machines look orphaned, so none is removed; restore what is missing, or delete the claims, Nodes or instances yourself", len(halted), size)
	c.Log.Info("Clean-up is halted", "reason", note, "first", halted[0].id, "kind", halted[0].kind)
	for _, o := range halted[:min(len(halted), maxEvents)] {
		if o.claim != nil {
			c.Events.Eventf(o.claim, nil, corev1.EventTypeWarning, "CleanupHalted", "CleanUp", "%s: %s", o.kind, note)
		} else if o.node != nil {
			c.Events.Eventf(o.node, nil, corev1.EventTypeWarning, "CleanupHalted", "CleanUp", "%s: %s", o.kind, note)
		}
	}
}

func (c *collector) clean(ctx context.Context, o orphan) (err error) {
	departure := v1.Departure{Reason: v1.ReasonOrphaned}
	switch o.kind {
	case lostClaim:
		err = c.adopt(ctx, o.machine)
	case strayInstance:
		err = c.Instances.Terminate(ctx, o.id)
	case strayNode:
		err = termination.RemoveNode(ctx, c.Term, o.node)
	case notOwned:
		err = termination.Disown(ctx, c.Term, o.id, o.claim, o.node)
	case staleClaim:
		err = termination.DropClaim(ctx, c.Term, o.claim, "Neither its Node nor its instance "+o.id+" exists")
	case lostInstance:
		departure.Message, departure.Deadline = "the instance no longer runs", new(metav1.NewTime(c.Clock.Now()))
	case lostNode:
		departure.Message = "the Node is gone"
	case lostPool:
		if !c.MayDisrupt(o.claim.Spec.NodePool) {
			return nil
		}
		// The arbiter takes it from here, so that its pods are handed over as those of a deleted pool are.
		claim := o.claim.DeepCopy()
		err = c.PatchStatus(ctx, claim, func() {
			c.SetCondition(&claim.Status.Conditions, v1.ConditionPoolLost, true, v1.ConditionPoolLost, "The node leaves once its pods have somewhere to go")
		}, client.MergeFromWithOptimisticLock{})
	}
	if departure.Message != "" {
		_, err = termination.Depart(ctx, c.Term, o.claim, departure)
	}
	if err != nil {
		return fmt.Errorf("clean up %s: %w", o.id, err)
	}
	c.Log.Info("Cleaned up an orphan", "instance", o.id, "kind", o.kind)
	c.cleaned.WithLabelValues(string(o.kind)).Inc()
	return nil
}
