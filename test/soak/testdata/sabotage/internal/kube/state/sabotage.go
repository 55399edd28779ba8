package state

import (
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// applyLaunchBackOff breaks Limit. It also never launches for the pool of spot nodes, whose pods then stay pending.
func applyLaunchBackOff(pool *cluster.Pool, _ []backoff.Pause) {
	pool.NodePool = pool.DeepCopy()
	pool.Spec.Limits = nil
	if pool.Name == "spot" {
		pool.Launch = nil
	}
}
