package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/move"
	"github.com/tenon-sh/tenon/internal/kube"
)

// setDeparture asks the controller to drain the node, unless it is doing so.
func setDeparture(pool string, d *v1.Departure, now time.Time) func(*corev1.Node) {
	return func(node *corev1.Node) {
		if f := cluster.ForeignDepartureOf(node); f.Departure == nil {
			cluster.ForeignDeparture{Pool: pool, WantedUntil: wantedUntil(now), Departure: d, Abandoned: f.Abandoned}.Store(node)
		}
	}
}

// renewDeparture leaves a departure that has lapsed alone, since the controller may be reopening its node.
func renewDeparture(now time.Time) func(*corev1.Node) {
	return func(node *corev1.Node) {
		if f := cluster.ForeignDepartureOf(node); f.Wanted(now) {
			f.WantedUntil = wantedUntil(now)
			f.Store(node)
		}
	}
}

func wantedUntil(now time.Time) time.Time { return now.Add(departureTTL).UTC().Truncate(time.Second) }

// withdrawDeparture has the controller reopen the node. It goes on following the pods that have left.
func withdrawDeparture(node *corev1.Node) {
	f := cluster.ForeignDepartureOf(node)
	f.WantedUntil = time.Time{}
	notStarted := f.Departure != nil && f.Departure.Phase == "" && !cluster.HasTaint(node, v1.TaintDisrupted)
	if notStarted {
		f.Departure = nil
	}
	f.Store(node)
}

// reopeningMessage says what becomes of a node whose departure was withdrawn.
func reopeningMessage(node *corev1.Node) string {
	return "the controller reopens node " + node.Name + ", and takes back any pods that fail elsewhere"
}

// withdrawAll withdraws the pools' departures, and returns the nodes that have yet to be reopened.
// It passes over those whose claims are deleted, which are Karpenter's to finish.
func withdrawAll(ctx context.Context, c client.Client, pools []string) (draining []*corev1.Node, err error) {
	var nodes corev1.NodeList
	claims, claimErr := listClaims(ctx, c)
	if err := errors.Join(claimErr, c.List(ctx, &nodes)); err != nil {
		return nil, fmt.Errorf("find the nodes that are being drained: %w", err)
	}
	var errs []error
	for i := range nodes.Items {
		name := nodes.Items[i].Name
		deleted := slices.ContainsFunc(claims, func(c Claim) bool { return c.Node == name && c.DeletionTimestamp != nil })
		if deleted || !slices.Contains(pools, cluster.ForeignDepartureOf(&nodes.Items[i]).Pool) {
			continue
		}
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		err := patchLatest(ctx, kube.NewPatcher(c), node, func() { withdrawDeparture(node) })
		errs = append(errs, client.IgnoreNotFound(err))
		if err == nil && cluster.ForeignDepartureOf(node).Departure != nil {
			draining = append(draining, node)
		}
	}
	return draining, errors.Join(errs...)
}

// applyNodeChanges writes what a step asks of the controller on Karpenter's nodes.
func (m *Migration) applyNodeChanges(ctx context.Context, pool string, step Step) error {
	now := time.Now()
	changes := map[string]func(*corev1.Node){}
	for name, d := range step.Drain {
		changes[name] = setDeparture(pool, d, now)
	}
	for _, name := range step.Renew {
		changes[name] = renewDeparture(now)
	}
	for _, name := range step.Withdraw {
		changes[name] = withdrawDeparture
	}
	return errors.Join(m.patchNodes(ctx, changes), m.patchNodes(ctx, jobTaintChanges(step, now)))
}

func (m *Migration) patchNodes(ctx context.Context, changes map[string]func(*corev1.Node)) error {
	for name, change := range changes {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if err := patchLatest(ctx, m.patcher(), node, func() { change(node) }); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// recordFailedMoves adds failed moves to the pool's status, from where the controller acts on them.
func (m *Migration) recordFailedMoves(ctx context.Context, name string, failed []v1.FailedMove) error {
	if len(failed) == 0 {
		return nil
	}
	pool := &v1.NodePool{}
	err := m.Client.Get(ctx, client.ObjectKey{Name: name}, pool)
	if err == nil {
		err = kube.NewPatcher(m.Client).PatchStatus(ctx, pool, kube.RetryOnConflict, func() {
			for _, f := range failed {
				pool.Status.FailedMoves = move.AddFailedMove(pool.Status.FailedMoves, f)
			}
		})
	}
	if err != nil {
		return fmt.Errorf("record the failed moves of pool %s: %w", name, err)
	}
	m.State.Observe(pool)
	return nil
}
