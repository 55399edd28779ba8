// Package preview says what a change would do to the fleet. It runs the controller's
// own decisions on an edited snapshot, and writes nothing.
//
// Start reading at [Compute]. simulation.go applies the change to a copy of the snapshot,
// pool.go works out the figures of each pool, and render.go turns them into text.
package preview

import (
	"cmp"
	"maps"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// Action is what a change does to a pool's declaration.
type Action string

// The actions. A pool whose class is edited counts as updated.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
	// Replace deletes a pool and then creates it again.
	Replace Action = "replace"
)

// Pool is what a change would do to one pool. A figure that is not known is nil, never 0.
type Pool struct {
	Name   string `json:"name"`
	Action Action `json:"action"`
	// RenamedTo and RenamedFrom name the other pool of a rename.
	RenamedTo   string `json:"renamedTo,omitempty"`
	RenamedFrom string `json:"renamedFrom,omitempty"`
	// Unknown says why figures are missing.
	Unknown string `json:"unknown,omitempty"`

	Nodes *int `json:"nodes"`
	// Replace counts the nodes that would be replaced or, in a deleted pool, removed.
	Replace *int `json:"replace"`
	InPlace *int `json:"inPlace"`
	Blocked *int `json:"blocked"`
	// Launch counts the nodes that would be added, as for a higher minNodes.
	Launch *int `json:"launch"`
	// ReplacedNodes names the nodes that Replace counts.
	ReplacedNodes []string `json:"replacedNodes"`
	// Reasons are the differences, each with the number of nodes that have it.
	Reasons []string `json:"reasons"`
	// Waves holds how many nodes are released in all by each wave.
	Waves []int32 `json:"waves"`
	// Start and End are estimates, and absent where a pause has no end.
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
	// Waits says what holds the start: a window, a freeze, a pause or an approval.
	Waits []string `json:"waits,omitempty"`
	// OverLimit is true if the controller would hold the rollout for exceeding rollout.maxReplacedNodes.
	OverLimit bool     `json:"overLimit,omitempty"`
	Blockers  []string `json:"blockers,omitempty"`
	// AtRisk names the workloads that would fit no pool.
	AtRisk []string `json:"atRisk,omitempty"`
	// Hangs says why the change would never finish, each reason with its cure.
	Hangs []string `json:"hangs,omitempty"`
	// Notes are true of the change, and are not problems.
	Notes []string `json:"notes,omitempty"`
	// Warnings are about the declaration, its class, and spot without an interruption queue.
	Warnings []string `json:"warnings,omitempty"`
	// Revision is the name that the new revision would have, as rollout.approvedRevision takes it.
	Revision string `json:"revision,omitempty"`

	CostPerHourBefore *float64 `json:"costPerHourBefore"`
	CostPerHourAfter  *float64 `json:"costPerHourAfter"`
	// CostPerHourMoved is what other pools would spend more, for this pool's pods.
	CostPerHourMoved float64 `json:"costPerHourMoved,omitempty"`
}

// Unknown returns the preview of a pool about which nothing can be said.
func Unknown(name string, action Action, why string) Pool {
	return Pool{Name: name, Action: action, Unknown: why, ReplacedNodes: []string{}, Reasons: []string{}, Waves: []int32{}}
}

// Quiet reports whether it is known that no node would be touched or added.
func (p *Pool) Quiet() bool { return p.Unknown == "" && *p.Replace+*p.InPlace+*p.Launch == 0 }

// TypesFunc returns the instance types that a revision could launch under some settings.
type TypesFunc func(*v1.NodePoolRevisionSpec, *v1.ClusterSettingsSpec) []*catalog.InstanceType

// Compute previews a change. Its classes must be resolved, or be named in UnresolvedClasses.
func Compute(before *cluster.Snapshot, change Change, types TypesFunc, now time.Time) Result {
	s := newSimulation(before, change, types, now)
	pools := make([]Pool, len(s.affected))
	for i, a := range s.affected {
		pools[i] = s.preview(a)
		pools[i].RenamedTo = change.Renamed[a.pool.Name]
		for from, to := range change.Renamed {
			if to == a.pool.Name {
				pools[i].RenamedFrom = from
			}
		}
		if s.lacksQueue(a) {
			pools[i].Warnings = append(pools[i].Warnings, disruption.NoQueueWarning)
		}
	}
	return Result{Pools: pools, Total: s.total(pools)}
}

// textCounts counts how often each text occurs.
type textCounts map[string]int

// lines returns the most frequent first, each through format, which takes the text and its count.
func (t textCounts) lines(format func(text string, count int) string) []string {
	lines := []string{}
	for _, text := range slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(t[b]-t[a], cmp.Compare(a, b)) }) {
		lines = append(lines, format(text, t[text]))
	}
	return lines
}
