package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

const (
	// pollInterval is short enough that a wait adds no noticeable delay to an apply.
	pollInterval = 500 * time.Millisecond
	// poolStallGrace is how long a pool must stay stalled to end a wait. It lets a controller that has just
	// started correct a status that its predecessor left.
	poolStallGrace = 3 * time.Second
	// classStallGrace is the same for a class. It may be created alongside its pool, or select AWS resources
	// that were tagged a moment ago.
	classStallGrace = 15 * time.Second
	// noLeaderTimeout is how long the Lease may be free before a wait gives up. It outlasts a change of leader.
	noLeaderTimeout = 30 * time.Second
)

// ErrNoController ends a wait for a cluster on which no controller acts.
var ErrNoController = errors.New("no controller is running")

// StalledError ends a wait because a person must act.
type StalledError struct{ Evidence string }

func (e *StalledError) Error() string { return e.Evidence }

// UnfinishedError ends a wait that timed out or was interrupted.
type UnfinishedError struct {
	// Pending is what was still being waited for.
	Pending string
	Cause   error
}

func (e *UnfinishedError) Error() string {
	if errors.Is(e.Cause, context.DeadlineExceeded) {
		return "timed out: " + e.Pending
	}
	return "interrupted: " + e.Pending
}

func (e *UnfinishedError) Unwrap() error { return e.Cause }

// Waiter waits on a cluster until its context ends.
type Waiter struct {
	Cluster *Cluster
	// Temporary, if set, is started whenever no resident controller leads.
	Temporary *TemporaryController
	// OnProgress, if set, is called with each new description of what is being waited for.
	OnProgress func(message string)
}

// Pool waits until the pool has reached the goal or is Held, and returns the last view of it.
// A non-zero restartedAt makes it wait for that restart, too.
func (w Waiter) Pool(ctx context.Context, name string, goal Goal, restartedAt time.Time) (PoolView, error) {
	var last PoolView
	deadline, _ := ctx.Deadline()
	err := w.poll(ctx, poolStallGrace, func() (Readiness, error) {
		view, err := w.Cluster.viewWait(ctx, name)
		if err != nil {
			return Readiness{}, err
		}
		last = view.PoolView
		readiness := view.readiness(goal, time.Now(), deadline)
		handled := view.Pool.Status.Rollout.Handled.Restart
		restartSeen := handled != nil && !handled.Time.Before(restartedAt)
		if !restartedAt.IsZero() && !restartSeen && readiness.Outcome != Stalled {
			return Readiness{Working, "the controller has not yet acted on the restart"}, nil
		}
		return readiness, nil
	})
	return last, err
}

// Class waits until nodes can be launched from the class.
func (w Waiter) Class(ctx context.Context, name string) error {
	return w.poll(ctx, classStallGrace, func() (Readiness, error) {
		var class v1.EC2NodeClass
		err := w.Cluster.getInto(ctx, v1.KindEC2NodeClass, name, &class)
		if errors.Is(err, ErrNotFound) {
			return Readiness{Stalled, fmt.Sprintf("there is no EC2NodeClass %q; create it, or correct nodeClassRef", name)}, nil
		}
		return ClassReadiness(&class), err
	})
}

// Gone waits until a deleted object has gone, which means that its AWS resources have too.
func (w Waiter) Gone(ctx context.Context, kind, name string) error {
	return w.poll(ctx, 0, func() (Readiness, error) {
		_, err := w.Cluster.Get(ctx, kind, name)
		switch {
		case errors.Is(err, ErrNotFound):
			return Readiness{Outcome: Reached}, nil
		case err != nil || kind != v1.KindNodePool:
			return Readiness{Working, "its nodes, launch templates or instance profile are still being removed"}, err
		}
		var claims v1.NodeClaimList
		err = w.Cluster.Client.List(ctx, &claims, client.MatchingLabels{v1.LabelNodePool: name})
		return Readiness{Working, describeRemaining(claims.Items)}, err
	})
}

// describeRemaining says what blocks the last nodes of a deleted pool.
func describeRemaining(claims []v1.NodeClaim) string {
	const shown = 10 // More would bury the rest of the error message.
	var lines []string
	for _, claim := range claims {
		switch status := claim.Status; {
		case status.Departure != nil && status.Departure.Waiting != "":
			lines = append(lines, fmt.Sprintf("\n  %s: %s", claim.Name, status.Departure.Waiting))
		case status.Blocker != nil:
			lines = append(lines, fmt.Sprintf("\n  %s: %s", claim.Name, status.Blocker.Message))
		}
	}
	slices.Sort(lines)
	if len(lines) > shown {
		lines = append(lines[:shown], fmt.Sprintf("\n  and %d more", len(lines)-shown))
	}
	return fmt.Sprintf("nodes left: %d%s", len(claims), strings.Join(lines, ""))
}

// poll calls check until the outcome is final. A failed read is tried again, since a long wait must outlast a
// restart of the API server. A stall is final once it has lasted for stallGrace while a controller leads.
func (w Waiter) poll(ctx context.Context, stallGrace time.Duration, check func() (Readiness, error)) error {
	pending := "the cluster has not answered"
	lastUnstalled := time.Now()
	lastLeader := time.Now()
	for {
		readiness, err := check()
		switch {
		case errors.Is(err, ErrNotFound):
			return err
		case err != nil:
			readiness = Readiness{Working, err.Error()}
		case readiness.Outcome == Reached, readiness.Outcome == Held:
			return nil
		case readiness.Outcome == Stalled && time.Since(lastUnstalled) >= stallGrace:
			return &StalledError{readiness.Message}
		}
		if ctx.Err() == nil && readiness.Message != pending {
			pending = readiness.Message
			if w.OnProgress != nil {
				w.OnProgress(pending)
			}
		}
		hasLeader, err := w.ensureController(ctx)
		switch {
		case ctx.Err() != nil:
			return &UnfinishedError{Pending: pending, Cause: ctx.Err()}
		case err != nil:
			return err
		case hasLeader:
			lastLeader = time.Now()
		case w.Temporary == nil && time.Since(lastLeader) > noLeaderTimeout:
			return ErrNoController
		}
		if readiness.Outcome != Stalled || !hasLeader {
			lastUnstalled = time.Now()
		}
		sleep(ctx, pollInterval)
	}
}

// ensureController starts the temporary controller if no resident one leads. It reports whether any
// controller held the Lease before that.
func (w Waiter) ensureController(ctx context.Context) (hasLeader bool, err error) {
	leader, readErr := w.Cluster.Leader(ctx)
	if readErr != nil {
		return true, nil // An unreadable Lease is no reason to give up, nor to start a controller.
	}
	if leader.Resident || w.Temporary == nil {
		return leader.Held, nil
	}
	return leader.Held, w.Temporary.Start(ctx)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
