package state

import "github.com/tenon-sh/tenon/internal/core/cluster"

// applyLaunchBackOff breaks Limit. It also never launches for the pool of spot nodes, whose pods then stay pending.
func (s *State) applyLaunchBackOff(pool *cluster.Pool) {
	pool.NodePool = pool.DeepCopy()
	pool.Spec.Limits = nil
	if pool.Name == "spot" {
		pool.Launch = nil
	}
}
