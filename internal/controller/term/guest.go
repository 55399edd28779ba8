package term

import "sync"

// Guest holds the pools that a passing host's operation is applying.
type Guest struct {
	pools sync.Map
}

// Add lets the guest roll out or empty a pool.
func (g *Guest) Add(pool string) { g.pools.Store(pool, true) }

func (g *Guest) has(pool string) bool {
	_, ok := g.pools.Load(pool)
	return ok
}
