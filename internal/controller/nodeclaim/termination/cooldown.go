package termination

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// cooldown remembers recent requests about objects, so that the passes that follow
// do not repeat them. Losing it costs a repeated request and nothing else.
type cooldown struct {
	mu      sync.Mutex
	entries map[types.UID]request
}

type request struct {
	until time.Time
	// refusal is empty if the request succeeded.
	refusal string
}

func newCooldown() *cooldown {
	return &cooldown{entries: map[types.UID]request{}}
}

func (c *cooldown) record(uid types.UID, until time.Time, refusal string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries[uid] = request{until, refusal}
}

func (c *cooldown) outcome(uid types.UID) (refusal string, recent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, recent := c.entries[uid]
	return r.refusal, recent
}

// begin reports whether there was no recent request, and if so records one.
func (c *cooldown) begin(uid types.UID, now time.Time, rest time.Duration) bool {
	_, recent := c.outcome(uid)
	if !recent {
		c.record(uid, now.Add(rest), "")
	}
	return !recent
}

func (c *cooldown) expire(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(_ types.UID, r request) bool { return !now.Before(r.until) })
}
