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
func (s *simulation) lacksQueue(a *poolChange) bool {
	if a.action == Delete || a.action == None || s.after.Settings.Spec.Interruption != nil {
		return false
	}
	for i := range s.planAfter.Nodes {
		if spec := &s.planAfter.Nodes[i].Spec; spec.NodePool == a.pool.Name && slices.Contains(spec.CapacityTypes, v1.CapacitySpot) {
			return true
		}
	}
	return disruption.UsesSpot(s.after, a.declared.NodePool)
}

// UnknownDeclared is Unknown for a declared pool in a cluster that cannot be read. The settings are those
// that the same change declares, or nil.
func UnknownDeclared(pool *v1.NodePool, settings *v1.ClusterSettings, action Action, why string) Pool {
	p := Unknown(pool.Name, action, why)
	if action == Create {
		// A pool that does not exist yet has no nodes, whatever else the cluster holds.
		p.Nodes, p.Replace, p.InPlace, p.Blocked, p.Consolidate = new(0), new(0), new(0), new(0), new(0)
		p.CostPerHourBefore, p.CostPerHourWithoutChange = new(0.0), new(0.0)
	}
	if !disruption.NamesSpot(pool) {
		return p
	}
	if settings == nil {
		p.Warnings = []string{UnknownQueueWarning}
	} else if settings.Spec.Interruption == nil {
		p.Warnings = []string{disruption.NoQueueWarning}
	}
	return p
}
