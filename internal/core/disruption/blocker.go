package disruption

import (
	"fmt"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// The values of a blocker's Reason, besides the kinds of drain.Blocker. Users see them in a claim's status.
const (
	BlockedByPause        = "Paused"
	BlockedByInvalidRules = "InvalidRules"
	BlockedByProtection   = "DeletionProtection"
	BlockedByFreeze       = "Freeze"
	BlockedByWindow       = "OutsideWindow"
	BlockedByZeroBudget   = "ZeroBudget"
	BlockedByBudget       = "BudgetInUse"
	BlockedByRate         = "RateReached"
	BlockedByZone         = "OtherZoneFirst"
	BlockedBySurge        = "SurgeInUse"
	BlockedByLimit        = "OverLimit"
	BlockedByAge          = "MinNodeAge"
	BlockedByBackOff      = "BackOff"
	BlockedByStart        = "Starting"
	BlockedByNoRoom       = "NoRoomForPods"
	BlockedByController   = "RunsController"
	BlockedByOtherPool    = "OtherPoolFirst"
	BlockedByReplica      = "OtherReplicaFirst"

	BlockedByPolicy   = "ConsolidationPolicy"
	BlockedByActivity = "ConsolidateAfter"
	BlockedByCanary   = "Canary"
	BlockedByArrivals = "AwaitsPods"
	BlockedByMinNodes = "MinNodes"
	BlockedByHalfLife = "ScaleDownHalfLife"
	BlockedByMoves    = "RecentlyMoved"
	BlockedByNoSaving = "NoSaving"
	BlockedBySpread   = "ZoneSpread"
	BlockedByRepair   = "NotReady"
)

// Blocker is what keeps a node from leaving, and for how long.
type Blocker struct {
	v1.Blocker
	// Until is when it ends by itself, or zero if that is unknown.
	Until time.Time
}

func blockerf(reason, format string, args ...any) *Blocker {
	return &Blocker{Blocker: v1.Blocker{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

func fromDrain(b *drain.Blocker) *Blocker {
	if b == nil {
		return nil
	}
	return &Blocker{Blocker: v1.Blocker{Reason: b.Kind, Message: b.Message}, Until: b.Until}
}

// until sets when the blocker ends, and adds that to its message. The zero time changes nothing.
func (b *Blocker) until(t time.Time) *Blocker {
	if !t.IsZero() {
		b.Until = t
		b.Message += " until " + formatTime(t)
	}
	return b
}

// formatTime writes a time for a message. It is absolute, so that an unchanged wait keeps an unchanged message.
func formatTime(t time.Time) string {
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}

func (b *Blocker) forStatus() *v1.Blocker {
	if b == nil {
		return nil
	}
	return &b.Blocker
}

// Queued reports whether the node only waits for budget or surge that other leaving nodes are using.
func (b *Blocker) Queued() bool {
	return b != nil && slices.Contains([]string{BlockedByBudget, BlockedByZone, BlockedBySurge}, b.Reason)
}

// BlocksWholePool reports whether a blocker with this Reason would block every other node of the pool too.
func BlocksWholePool(reason string) bool {
	return slices.Contains([]string{
		BlockedByPause, BlockedByProtection, BlockedByInvalidRules, BlockedByFreeze, BlockedByWindow, BlockedByZeroBudget,
		BlockedByBudget, BlockedByRate, BlockedBySurge, BlockedByLimit, BlockedByOtherPool,
	}, reason)
}

// IsConfiguredWait reports whether a blocker with this Reason is a wait that the user has configured.
func IsConfiguredWait(reason string) bool {
	return slices.Contains([]string{BlockedByPause, BlockedByProtection, BlockedByFreeze, BlockedByWindow, BlockedByZeroBudget, BlockedByRate, BlockedByAge}, reason)
}

// WaitsForOtherNodes reports whether a blocker with this Reason ends when other nodes have left.
func WaitsForOtherNodes(reason string) bool {
	return slices.Contains([]string{BlockedByBudget, BlockedByZone, BlockedBySurge, BlockedByOtherPool, BlockedByReplica, BlockedByController}, reason)
}

// WithRemedy adds the way out, where the blocker's own message has none.
func WithRemedy(message, blocker string) string {
	switch blocker {
	case drain.PodDisruptionBudget:
		return message + ". Make the pods that it selects Ready, or relax it"
	case drain.RunningJob:
		return message + ". Let it finish, annotate it " + v1.AnnotationAllowEviction + "=true, or set spec.template.spec.terminationGracePeriod"
	case drain.DoNotDisrupt:
		return message + ". Remove the protection, or set spec.template.spec.terminationGracePeriod"
	case move.BlockedByOrder:
		return message + ". Make that pod Ready, or delete the NodeClaim to drain the node regardless"
	case blockedByIdleDrain:
		return message + ". See to what it waits for, or set spec.template.spec.terminationGracePeriod"
	case BlockedByBudget:
		return message + ". Repair or delete the nodes that are not Ready, or raise the budget"
	}
	return message
}
