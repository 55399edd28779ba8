package disruption

import (
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

const (
	// horizon is how far ahead the end of a wait is looked for. It is over a year, so that a yearly window is found.
	horizon = 400 * 24 * time.Hour
	// maxCalendarSteps bounds a walk through schedules that change every minute.
	maxCalendarSteps = 2000
)

// calendar says when the rules of a pool and of the cluster together allow disruption.
type calendar struct{ pool, cluster *rules }

func calendarOf(pool *v1.NodePool, settings *v1.ClusterSettings) calendar {
	return calendar{pool: poolRules(pool), cluster: clusterRules(settings)}
}

// blockerAt is rules.blockerAt for the pool, and then for the cluster.
func (c calendar) blockerAt(reason v1.DisruptionReason, rollback bool, t time.Time) *Blocker {
	if b := c.pool.blockerAt(reason, rollback, t); b != nil {
		return b
	}
	return c.cluster.blockerAt(reason, rollback, t)
}

// blockerWithEnd is blockerAt, with Until set to when no rule blocks any more, or to zero if no such time is in sight.
func (c calendar) blockerWithEnd(reason v1.DisruptionReason, rollback bool, now time.Time) *Blocker {
	b := c.blockerAt(reason, rollback, now)
	if b == nil {
		return nil
	}
	t := b.Until
	b.Until = time.Time{}
	for range maxCalendarSteps {
		if t.IsZero() || t.Sub(now) > horizon {
			break
		}
		next := c.blockerAt(reason, rollback, t)
		if next == nil {
			b.Until = t
			b.Message += "; next possible at " + formatTime(t)
			break
		}
		t = next.Until
	}
	return b
}

// Restriction returns the pause, freeze, window or budget of zero that keeps every node of the
// pool from leaving for the reason at now, or nil. Settings may be nil.
func Restriction(pool *v1.NodePool, settings *v1.ClusterSettings, reason v1.DisruptionReason, now time.Time) *Blocker {
	return calendarOf(pool, settings).blockerWithEnd(reason, false, now)
}

// Paused reports whether even a rollback of the pool has to wait.
func Paused(pool *v1.NodePool, settings *v1.ClusterSettings, now time.Time) bool {
	return calendarOf(pool, settings).blockerAt(v1.ReasonDrifted, true, now) != nil
}

// NextOpening returns the first time from now on at which there is no Restriction. It returns
// false if there is none within about a year, as under a pause without an end.
func NextOpening(pool *v1.NodePool, settings *v1.ClusterSettings, reason v1.DisruptionReason, now time.Time) (time.Time, bool) {
	if b := Restriction(pool, settings, reason, now); b != nil {
		return b.Until, !b.Until.IsZero()
	}
	return now, true
}
