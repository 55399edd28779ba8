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

// Lifetime is when a node is due to go because of its age. A zero time means never.
type Lifetime struct {
	// Expires is when it is replaced, within budgets and windows.
	Expires time.Time
	// Ends is when it is drained regardless.
	Ends time.Time
}

// LifetimeOf returns the lifetime of a node of the pool.
func LifetimeOf(p *cluster.Pool, n *cluster.Node) Lifetime {
	spec := lifetimeOf(p, n)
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
		// Nodes that an edit made overdue would all be drained at once, so they only expire.
		if n.Revision == nil || !life.Ends.After(n.Revision.CreationTimestamp.Time) {
			return Lifetime{Expires: timeutil.Earlier(life.Expires, life.Ends)}
		}
	}
	return life
}

// expire starts the nodes that have reached maxLifetime, and nominates those that have expired, oldest first.
func (a *arbiter) expire(p *pool) []Candidate {
	var expired []Candidate
	surge := p.Spec.Rollout.Surge(p.meter.fleet)
	for _, n := range p.nodes {
		life := LifetimeOf(p.Pool, n)
		a.checkAt(life.Expires)
		a.checkAt(life.Ends)
		if !life.Ends.IsZero() && !a.now.Before(life.Ends) && n.Initialized() {
			a.endLife(p, n)
		} else if !life.Expires.IsZero() && !a.now.Before(life.Expires) {
			expired = append(expired, Candidate{Node: n, Reason: v1.ReasonExpired, Message: "expired at " + stamp(life.Expires), MaxSurge: surge})
		} else if n.Claim.Reached(v1.ConditionNodeDeleted) {
			expired = append(expired, Candidate{Node: n, Reason: v1.ReasonExpired, Message: "its Node was deleted", MaxSurge: surge})
		}
	}
	slices.SortStableFunc(expired, func(x, y Candidate) int { return x.Node.Created().Compare(y.Node.Created()) })
	return expired
}

func (a *arbiter) endLife(p *pool, n *cluster.Node) {
	// A voluntary departure could be called off or wait for ever, so it is overtaken.
	if d := n.Claim.Status.Departure; n.Leaving() && (d == nil || !d.Reason.Voluntary() || terminating(n)) {
		return
	}
	message := fmt.Sprintf("reached maxLifetime (%s)", lifetimeOf(p.Pool, n).MaxLifetime)
	a.start(Action{Reason: v1.ReasonMaxLifetime, Message: message, Nodes: []*cluster.Node{n}})
}
