package preview

import (
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// UnknownQueueWarning stands in for disruption.NoQueueWarning where the cluster cannot be read.
const UnknownQueueWarning = "the pool uses spot, and EC2 ends such nodes without a drain unless the cluster has an interruption queue; " +
	"check spec.interruption.queue in the ClusterSettings"

// lacksQueue reports whether the pool would use spot in a cluster that has no interruption queue.
func (w *simulation) lacksQueue(t *affectedPool) bool {
	if t.action == Delete || w.after.Settings.Spec.Interruption != nil {
		return false
	}
	for i := range w.planAfter.Nodes {
		if spec := &w.planAfter.Nodes[i].Spec; spec.NodePool == t.pool.Name && slices.Contains(spec.CapacityTypes, v1.CapacitySpot) {
			return true
		}
	}
	return disruption.UsesSpot(w.after, t.pool.NodePool)
}

// UnknownDeclared is Unknown for a declared pool in a cluster that cannot be read. The settings are those
// that the same change declares, or nil.
func UnknownDeclared(pool *v1.NodePool, settings *v1.ClusterSettings, action Action, why string) Pool {
	p := Unknown(pool.Name, action, why)
	switch {
	case !disruption.NamesSpot(pool):
	case settings == nil:
		p.Warnings = []string{UnknownQueueWarning}
	case settings.Spec.Interruption == nil:
		p.Warnings = []string{disruption.NoQueueWarning}
	}
	return p
}
