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
	pollInterval = 500 * time.Millisecond
	// stallPatience lets a controller that has just started revise a status that its predecessor left.
	stallPatience = 3 * time.Second
	// classPatience is for a class that is created alongside its pool, or whose selectors match what was tagged a moment ago.
	classPatience = 15 * time.Second
	// leaderPatience outlasts a change of leader.
	leaderPatience = 30 * time.Second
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
	// Guest, if set, stands in whenever no resident controller leads.
	Guest *Guest
	// OnProgress, if set, is told each time that what is waited for changes.
	OnProgress func(message string)
}

// Pool waits until the pool has reached the goal or is Held, and returns the last view of it.
// A non-zero restartedAt makes it wait for that restart, too.
func (w Waiter) Pool(ctx context.Context, name string, goal Goal, restartedAt time.Time) (PoolView, error) {
	var last PoolView
	err := w.poll(ctx, stallPatience, func() (Verdict, error) {
		view, err := w.Cluster.ViewPool(ctx, name)
		if err != nil {
			return Verdict{}, err
		}
		last = view
		verdict, handled := view.Judge(goal), view.Pool.Status.Rollout.Handled.Restart
		if verdict.Outcome != Stalled && !restartedAt.IsZero() && (handled == nil || handled.Time.Before(restartedAt)) {
			return Verdict{Working, "the controller has not yet acted on the restart"}, nil
		}
		return verdict, nil
	})
	return last, err
}

// Class waits until nodes can be launched from the class.
func (w Waiter) Class(ctx context.Context, name string) error {
	return w.poll(ctx, classPatience, func() (Verdict, error) {
		var class v1.EC2NodeClass
		err := w.Cluster.getInto(ctx, v1.KindEC2NodeClass, name, &class)
		if errors.Is(err, ErrNotFound) {
			return Verdict{Stalled, fmt.Sprintf("there is no EC2NodeClass %q; create it, or correct nodeClassRef", name)}, nil
		}
		return JudgeClass(&class), err
	})
}

// Gone waits until a deleted object has gone, and with it what it stood for in AWS.
func (w Waiter) Gone(ctx context.Context, kind, name string) error {
	return w.poll(ctx, 0, func() (Verdict, error) {
		_, err := w.Cluster.Get(ctx, kind, name)
		switch {
		case errors.Is(err, ErrNotFound):
			return Verdict{Outcome: Reached}, nil
		case err != nil || kind != v1.KindNodePool:
			return Verdict{Working, "its nodes, launch templates or instance profile are still being removed"}, err
		}
		var claims v1.NodeClaimList
		err = w.Cluster.Client.List(ctx, &claims, client.MatchingLabels{v1.LabelNodePool: name})
		return Verdict{Working, remaining(claims.Items)}, err
	})
}

// remaining names what keeps the last nodes of a deleted pool.
func remaining(claims []v1.NodeClaim) string {
	const shown = 10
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

// poll judges until the outcome is final. A failed read is tried again, since a long wait must
// outlast an API server's restart, and a stall counts once it has lasted for patience.
func (w Waiter) poll(ctx context.Context, patience time.Duration, judge func() (Verdict, error)) error {
	pending := "the cluster has not answered"
	unstalledAt, ledAt := time.Now(), time.Now()
	for {
		verdict, err := judge()
		switch {
		case errors.Is(err, ErrNotFound):
			return err
		case err != nil:
			verdict = Verdict{Working, err.Error()}
		case verdict.Outcome == Reached, verdict.Outcome == Held:
			return nil
		case verdict.Outcome == Stalled && time.Since(unstalledAt) >= patience:
			return &StalledError{verdict.Message}
		}
		if ctx.Err() == nil && verdict.Message != pending {
			if pending = verdict.Message; w.OnProgress != nil {
				w.OnProgress(pending)
			}
		}
		led, err := w.led(ctx)
		switch {
		case ctx.Err() != nil:
			return &UnfinishedError{Pending: pending, Cause: ctx.Err()}
		case err != nil:
			return err
		case led:
			ledAt = time.Now()
		case w.Guest == nil && time.Since(ledAt) > leaderPatience:
			return ErrNoController
		}
		if verdict.Outcome != Stalled || !led {
			unstalledAt = time.Now()
		}
		sleep(ctx, pollInterval)
	}
}

// led reports whether a controller acts, and has the guest stand in if no resident one does.
func (w Waiter) led(ctx context.Context) (bool, error) {
	leader, unreadable := w.Cluster.Leader(ctx)
	if unreadable != nil {
		return true, nil // Not knowing is no reason to give up, nor to start a controller.
	}
	if leader.Resident || w.Guest == nil {
		return leader.Held, nil
	}
	return leader.Held, w.Guest.Start(ctx)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
