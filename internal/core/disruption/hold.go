package disruption

import (
	"fmt"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

// Values of a blocker's Reason, besides the kinds of drain.Obstacle.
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
)

// Blocker is what keeps a node, and for how long.
type Blocker struct {
	v1.Blocker
	// Until is when the hold ends by itself, or zero where that is unknown.
	Until time.Time
}

// Queued reports whether the node only waits for other nodes to finish leaving.
func (h *Blocker) Queued() bool {
	return h != nil && (h.Reason == HeldByBudget || h.Reason == HeldByZone || h.Reason == HeldBySurge)
}

func holdf(reason, format string, args ...any) *Blocker {
	return &Blocker{Blocker: v1.Blocker{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

// until adds the end of the hold, unless it is the zero time.
func (h *Blocker) until(t time.Time) *Blocker {
	if !t.IsZero() {
		h.Until = t
		h.Message += " until " + stamp(t)
	}
	return h
}

func (h *Blocker) blocker() *v1.Blocker {
	if h == nil {
		return nil
	}
	return &h.Blocker
}

func holdOf(o *drain.Blocker) *Blocker {
	if o == nil {
		return nil
	}
	return &Blocker{Blocker: v1.Blocker{Reason: o.Kind, Message: o.Message}, Until: o.Until}
}

// PoolWide reports whether a blocker with this Reason would hold any other node of the pool too.
func PoolWide(reason string) bool {
	switch reason {
	case HeldByPause, HeldByProtection, HeldByInvalidRules, HeldByFreeze, HeldByWindow, HeldByZeroBudget, HeldByBudget, HeldByRate, HeldBySurge, HeldByLimit, HeldByOtherPool:
		return true
	}
	return false
}

// Scheduled reports whether a blocker with this Reason is a wait that the user has set.
func Scheduled(reason string) bool {
	switch reason {
	case HeldByPause, HeldByProtection, HeldByFreeze, HeldByWindow, HeldByZeroBudget, HeldByRate, HeldByAge:
		return true
	}
	return false
}

// WaitsItsTurn reports whether a blocker with this Reason ends when other nodes have left.
func WaitsItsTurn(reason string) bool {
	switch reason {
	case HeldByBudget, HeldByZone, HeldBySurge, HeldByOtherPool, HeldByReplica, HeldByController:
		return true
	}
	return false
}
