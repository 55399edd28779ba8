// Package election decides which host acts on a cluster. It stands outside
// controller-runtime's manager, whose own election gives up the Lease while
// reconcilers are still running. Start reading at Candidate.Run.
package election

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
)

const (
	// leaseDuration and renewDeadline are those of Kubernetes' own controllers.
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	// retryPeriod is short, so that a Lease that was released is taken up at once.
	retryPeriod = time.Second
	// releaseAttempts allows for conflicts with a late renewal and with a successor's request.
	releaseAttempts = 3
)

// Lead acts until ctx ends, and returns once all its work has stopped. It
// calls fence before each write and makes none if that fails.
type Lead func(ctx context.Context, fence func() error) error

// Candidate is one host's part in the election.
type Candidate struct {
	Leases coordinationclient.LeaseInterface
	Self   Holder
	Log    logr.Logger
	Lead   Lead
}

// Run leads whenever it holds the Lease, until ctx ends or Lead fails. The Lease is free when it returns.
func (c Candidate) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := c.campaign(ctx); err != nil {
			return err
		}
		pause := retryPeriod
		if !c.Self.Resident {
			// A temporary controller stays away until the resident that asked has taken over, or has proved dead.
			pause = leaseDuration
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return nil
}

// campaign waits for the Lease and serves one term.
func (c Candidate) campaign(ctx context.Context) error {
	termCtx, endTerm := context.WithCancel(ctx)
	defer endTerm()
	l := &lock{leases: c.Leases, self: c.Self, onStepDownRequest: endTerm}

	// Renewal outlives the term, so that the Lease is held until the last reconciler has stopped.
	// client-go logs every attempt, which is of use only when debugging.
	renewCtx, stopRenewing := context.WithCancel(logr.NewContext(context.WithoutCancel(ctx), c.Log.V(1)))
	won := make(chan struct{})
	var lost atomic.Bool
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: l, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(won) },
			OnStoppedLeading: func() {
				lost.Store(renewCtx.Err() == nil)
				endTerm()
			},
		},
	})
	if err != nil {
		stopRenewing()
		return fmt.Errorf("set up the election: %w", err)
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		elector.Run(renewCtx)
	}()

	select {
	case <-won:
		c.Log.Info("Leading", "identity", c.Self.String())
		err = c.Lead(termCtx, l.fence)
		c.Log.Info("No longer leading", "leaseLost", lost.Load())
	case <-termCtx.Done():
	}
	stopRenewing()
	<-stopped
	c.release(ctx, l)
	return err
}

// release frees the Lease if this host holds it. It reads first, because a write
// that was cancelled on its way may have acquired or renewed it.
func (c Candidate) release(ctx context.Context, l *lock) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewDeadline)
	defer cancel()
	for range releaseAttempts {
		record, _, err := l.Get(ctx)
		if err != nil || record.HolderIdentity != l.Identity() {
			return
		}
		record.HolderIdentity = ""
		if err = l.Update(ctx, *record); err == nil {
			return
		}
		c.Log.V(1).Info("Could not release the Lease", "error", err.Error())
	}
}
