package disruption

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// Lifetime is when a node is due to leave because of its age. A zero time means never.
type Lifetime struct {
	// Expires is when it is replaced, within budgets and windows.
	Expires time.Time
	// Ends is when it is drained regardless.
	Ends time.Time
}

// LifetimeOf returns the lifetime of a node of the pool.
func LifetimeOf(p *cluster.Pool, n *cluster.Node) Lifetime {
	spec := templateOf(p, n)
	var life Lifetime
	if age, expires := spec.ExpiryAge(); expires {
		// Jitter comes from the claim's name, so that every host and every restart agrees on it.
		sum := sha256.Sum256([]byte(n.Claim.Name))
		share := float64(binary.BigEndian.Uint32(sum[:])) / (1 << 32)
		jitter := time.Duration(share * float64(min(spec.ExpiryJitter.Or(0), age/2)))
		life.Expires = n.Created().Add(age - jitter.Truncate(time.Second))
	}
	if age, limited := spec.MaxAge(); limited {
		life.Ends = n.Created().Add(age)
		// Nodes that were already too old when maxLifetime was set would all be drained at once, so they only expire.
		if n.Revision == nil || !life.Ends.After(n.Revision.CreationTimestamp.Time) {
			return Lifetime{Expires: timeutil.Earlier(life.Expires, life.Ends)}
		}
	}
	return life
}

// findExpired returns the pool's expired nodes as candidates, oldest first, and apart from them those that have reached maxLifetime.
func (a *arbiter) findExpired(p *pool) (expired []Candidate, overdue []*cluster.Node) {
	reached := func(t time.Time) bool { return !t.IsZero() && !a.now.Before(t) }
	surge := p.maxSurge()
	for _, n := range p.nodes {
		life := LifetimeOf(p.Pool, n)
		a.checkAgainAt(life.Expires)
		a.checkAgainAt(life.Ends)
		switch {
		case reached(life.Ends) && n.Initialized():
			overdue = append(overdue, n)
		case reached(life.Expires):
			expired = append(expired, Candidate{Node: n, Reason: v1.ReasonExpired, Message: "expired at " + formatTime(life.Expires), MaxSurge: surge})
		case n.Claim.Reached(v1.ConditionNodeDeleted):
			expired = append(expired, Candidate{Node: n, Reason: v1.ReasonExpired, Message: "its Node was deleted", MaxSurge: surge})
		}
	}
	slices.SortStableFunc(expired, func(x, y Candidate) int { return x.Node.Created().Compare(y.Node.Created()) })
	return expired, overdue
}

// startOverdue starts the nodes that have reached maxLifetime, whatever would block a voluntary departure.
func (a *arbiter) startOverdue(p *pool, overdue []*cluster.Node) {
	for _, n := range overdue {
		// A voluntary departure could be called off or wait for ever, so this one takes its place.
		d := n.Departure()
		mayStall := d != nil && d.Reason.Voluntary() && !n.Terminating()
		if n.Leaving() && !mayStall {
			continue
		}
		message := fmt.Sprintf("reached maxLifetime (%s)", templateOf(p.Pool, n).MaxLifetime)
		a.start(Action{Reason: v1.ReasonMaxLifetime, Message: message, Nodes: []*cluster.Node{n}})
	}
}
