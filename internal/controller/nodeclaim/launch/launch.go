// Package launch gives claims their instances. One CreateFleet call serves many
// claims, and is recorded first, so that a crash at any line launches nothing twice.
package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
	"github.com/tenon-sh/tenon/internal/controller/term"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

const (
	passGap = 10 * time.Millisecond
	// pollPause is how often anything that waits is looked at.
	pollPause = 250 * time.Millisecond
)

type launcher struct {
	*term.Term
	subnets  *fleet.Subnets
	launched *prometheus.CounterVec
	errors   *prometheus.CounterVec

	// known is the ledger as the last pass left it, or nil. It only spares reads; no write relies on it.
	known *ledger
	// doubts paces the replay of open records, and retries the claims whose launch may work later.
	doubts, retries *pauses
	// inherited is as of the current pass.
	inherited inherited
}

// Setup adds the launcher to a term's manager.
func Setup(mgr ctrl.Manager, t *term.Term) error {
	l := &launcher{
		Term: t, subnets: fleet.NewSubnets(t.AWS.EC2), doubts: newPauses(t.Clock), retries: newPauses(t.Clock),
		launched: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tenon_instances_launched_total", Help: "Instances launched, by pool and capacity type.",
		}, []string{"nodepool", "capacity_type"}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "tenon_launch_errors_total", Help: "Errors that EC2 Fleet answered with, by pool and code.",
		}, []string{"nodepool", "code"}),
	}
	t.Metrics.MustRegister(l.launched, l.errors)
	return t.PromptLoop(mgr, "launch", passGap, l.pass)
}

func (l *launcher) pass(ctx context.Context) (time.Duration, error) {
	if l.known != nil && len(l.known.records) == 0 && l.State.AllLaunched() {
		l.retries.keep(nil)
		return 0, nil
	}
	s, waiting := l.betweenPlans()
	l.inherited = sortInherited(s, l.Planned)
	l.retries.keep(names(waiting))
	if l.known == nil {
		return pollPause, l.work(ctx, s, waiting)
	}
	members := l.known.members()
	switch {
	case len(waiting)+len(members) == 0:
		return 0, nil
	case slices.ContainsFunc(waiting, func(c *v1.NodeClaim) bool { return !members[c.Name] && l.due(s, c) }),
		slices.ContainsFunc(l.known.open(), func(r record) bool { return l.doubts.over(r.id()) }):
		return pollPause, l.work(ctx, s, waiting)
	}
	return pollPause, nil
}

// betweenPlans returns a snapshot that holds all claims of a plan or none, and its unlaunched claims.
func (l *launcher) betweenPlans() (s *cluster.Snapshot, waiting []*v1.NodeClaim) {
	l.Planning.Lock()
	defer l.Planning.Unlock()
	s = l.State.Snapshot()
	for _, n := range s.Nodes {
		if n.Claim != nil && unlaunched(n.Claim) {
			waiting = append(waiting, n.Claim)
		}
	}
	l.KeepPlanned(waiting)
	return s, waiting
}

func unlaunched(claim *v1.NodeClaim) bool {
	return claim.Status.Instance == nil && (claim.DeletionTimestamp == nil || controllerutil.ContainsFinalizer(claim, v1.Finalizer))
}

// due reports whether there is anything to do for an unlaunched claim.
func (l *launcher) due(s *cluster.Snapshot, claim *v1.NodeClaim) bool {
	if l.dropped(claim) {
		return true
	}
	return !l.inherited.held.Has(claim.Name) && l.retries.over(claim.Name) && !awaitsDrain(s, claim)
}

// dropped reports whether the claim is to go without being launched.
func (l *launcher) dropped(claim *v1.NodeClaim) bool {
	return claim.Leaving() || l.inherited.unneeded.Has(claim.Name)
}

// awaitsDrain reports whether the claim replaces a node that must be gone first.
func awaitsDrain(s *cluster.Snapshot, claim *v1.NodeClaim) bool {
	return len(claim.Spec.Replaces) > 0 && slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool {
		old := n.Claim
		return old != nil && old.Status.Departure != nil && old.Status.Departure.DrainFirst && slices.Contains(claim.Spec.Replaces, old.Name)
	})
}

func (l *launcher) work(ctx context.Context, s *cluster.Snapshot, waiting []*v1.NodeClaim) error {
	l.known = nil
	// The ledger is read before the claims. A launch that binds one of them later
	// also changes the ledger, and so fails the swap below.
	book, err := readLedger(ctx, l.Live)
	if err != nil {
		return err
	}
	free, err := l.free(ctx, s, book, names(waiting))
	if err != nil {
		return err
	}
	doubtful := slices.DeleteFunc(book.open(), func(r record) bool { return !l.doubts.over(r.id()) })
	opened, prepareErr := l.prepareAll(ctx, s, free, maxOpenRecords-len(book.records))
	if err := book.swap(ctx, l.Client, opened, nil); err != nil {
		return errors.Join(prepareErr, err)
	}

	var mu sync.Mutex
	var closed []string
	settleErr := term.Each(slices.Concat(doubtful, opened), func(r record) error {
		fresh := slices.ContainsFunc(opened, func(o record) bool { return o.id() == r.id() })
		done, err := l.settle(ctx, s, r, fresh)
		if !done || err != nil {
			l.doubts.extend(r.id())
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		closed = append(closed, r.id())
		return nil
	})
	closeErr := book.swap(ctx, l.Client, nil, closed)
	l.doubts.keep(ids(book.open()))
	l.known = book
	return errors.Join(prepareErr, settleErr, closeErr)
}

// free returns, as the API server has them, the claims to launch now. It releases leaving
// ones, which is safe only here: a claim outside the ledger is certain to have no instance.
func (l *launcher) free(ctx context.Context, s *cluster.Snapshot, book *ledger, known map[string]bool) ([]*v1.NodeClaim, error) {
	var list v1.NodeClaimList
	if err := l.Live.List(ctx, &list, client.MatchingFields{"status.instance.id": ""}); err != nil {
		return nil, fmt.Errorf("list unlaunched claims: %w", err)
	}
	members := book.members()
	var free, leaving []*v1.NodeClaim
	for i := range list.Items {
		claim := &list.Items[i]
		// A claim newer than the snapshot may belong to a plan that is still being written.
		if !known[claim.Name] || members[claim.Name] || !unlaunched(claim) || !l.due(s, claim) {
			continue
		}
		if l.dropped(claim) {
			leaving = append(leaving, claim)
		} else {
			free = append(free, claim)
		}
	}
	return free, term.Each(leaving, func(claim *v1.NodeClaim) error {
		if claim.DeletionTimestamp == nil {
			// A restore may be writing its status at this moment.
			return client.IgnoreNotFound(l.Client.Delete(ctx, claim, client.Preconditions{ResourceVersion: &claim.ResourceVersion}))
		}
		return client.IgnoreNotFound(l.Patch(ctx, claim,
			func() { controllerutil.RemoveFinalizer(claim, v1.Finalizer) }, client.MergeFromWithOptimisticLock{}))
	})
}

func names(claims []*v1.NodeClaim) map[string]bool {
	set := make(map[string]bool, len(claims))
	for _, claim := range claims {
		set[claim.Name] = true
	}
	return set
}

func ids(records []record) map[string]bool {
	set := make(map[string]bool, len(records))
	for _, r := range records {
		set[r.id()] = true
	}
	return set
}
