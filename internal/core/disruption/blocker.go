package disruption

import (
	"fmt"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

// The values of a blocker's Reason, besides the kinds of drain.Blocker. Users see them in a claim's status.
const (
	HeldByPause        = "Paused"
	HeldByInvalidRules = "InvalidRules"
	HeldByProtection   = "DeletionProtection"
	HeldByFreeze       = "Freeze"
	HeldByWindow       = "OutsideWindow"
	HeldByZeroBudget   = "ZeroBudget"
	HeldByBudget       = "BudgetInUse"
	HeldByRate         = "RateReached"
	HeldByZone         = "OtherZoneFirst"
	HeldBySurge        = "SurgeInUse"
	HeldByLimit        = "OverLimit"
	HeldByAge          = "MinNodeAge"
	HeldByBackOff      = "BackOff"
	HeldByStart        = "Starting"
	HeldByNoRoom       = "NoRoomForPods"
	HeldByController   = "RunsController"
	HeldByOtherPool    = "OtherPoolFirst"
	HeldByReplica      = "OtherReplicaFirst"

	HeldByPolicy   = "ConsolidationPolicy"
	HeldByActivity = "ConsolidateAfter"
	HeldByCanary   = "Canary"
	HeldByArrivals = "AwaitsPods"
	HeldByMinNodes = "MinNodes"
	HeldByHalfLife = "ScaleDownHalfLife"
	HeldByMoves    = "RecentlyMoved"
	HeldByNoSaving = "NoSaving"
	HeldBySpread   = "ZoneSpread"
	HeldByRepair   = "NotReady"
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
	return b != nil && slices.Contains([]string{HeldByBudget, HeldByZone, HeldBySurge}, b.Reason)
}

// PoolWide reports whether a blocker with this Reason would block every other node of the pool too.
func PoolWide(reason string) bool {
	return slices.Contains([]string{
		HeldByPause, HeldByProtection, HeldByInvalidRules, HeldByFreeze, HeldByWindow, HeldByZeroBudget,
		HeldByBudget, HeldByRate, HeldBySurge, HeldByLimit, HeldByOtherPool,
	}, reason)
}

// Scheduled reports whether a blocker with this Reason is a wait that the user has configured.
func Scheduled(reason string) bool {
	return slices.Contains([]string{HeldByPause, HeldByProtection, HeldByFreeze, HeldByWindow, HeldByZeroBudget, HeldByRate, HeldByAge}, reason)
}

// WaitsItsTurn reports whether a blocker with this Reason ends when other nodes have left.
func WaitsItsTurn(reason string) bool {
	return slices.Contains([]string{HeldByBudget, HeldByZone, HeldBySurge, HeldByOtherPool, HeldByReplica, HeldByController}, reason)
}
