package termination

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// memory is what the loop "drain" keeps from one pass to the next. Losing it in a restart costs
// some repeated requests and events. The zero value is ready.
type memory struct {
	// removalRequests holds the pods whose eviction or deletion was asked for lately, so that a pass whose snapshot lags
	// does not ask again. The value is why the request was refused, or "" if it was accepted.
	removalRequests expiringMap[string]
	// warnedClaims holds the claims that have had the event DrainBlocked lately.
	warnedClaims expiringMap[struct{}]
	// nodesToKeepClosed holds the Nodes that have needed v1.TaintClosed lately.
	nodesToKeepClosed expiringMap[struct{}]

	sequencer   disruption.EvictionSequencer
	nodeTraffic nodeTraffic
	// crdCheckedAt paces the reads of the NodeClaim CRD. See crdCheckInterval.
	crdCheckedAt time.Time
}

func (m *memory) expire(now time.Time) {
	m.removalRequests.expire(now)
	m.warnedClaims.expire(now)
	m.nodesToKeepClosed.expire(now)
}

// expiringMap holds a value for each object, and is safe for concurrent use. Unlike in apimachinery's cache.Expiring,
// entries go only when expire is called, so none vanishes between a pass's decisions and its tasks.
type expiringMap[V any] struct {
	mu      sync.Mutex
	entries map[types.UID]expiringEntry[V]
}

type expiringEntry[V any] struct {
	value V
	until time.Time
}

func (m *expiringMap[V]) set(uid types.UID, value V, until time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[types.UID]expiringEntry[V]{}
	}
	m.entries[uid] = expiringEntry[V]{value, until}
}

func (m *expiringMap[V]) get(uid types.UID) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	entry, ok := m.entries[uid]
	return entry.value, ok
}

func (m *expiringMap[V]) expire(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.entries, func(_ types.UID, e expiringEntry[V]) bool { return !now.Before(e.until) })
}
