// Package preview says what a change would do to the fleet. It runs the controller's
// own decisions on an edited snapshot, and writes nothing.
//
// Start reading at [Compute]. simulation.go applies the change to a copy of the snapshot, and pool.go works out what the
// rollout of each pool does. settled.go adds what follows until the fleet rests, from package projection. hangs.go says what
// would never finish, unknown.go blanks the figures that depend on unknown values, and render.go turns the rest into text.
package preview

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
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
	// None is for a pool that the change does not edit, but whose nodes or cost it changes.
	None Action = "none"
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
	// HeldNodes names those of them that would stay until a person acts. Hangs or Waits says why.
	HeldNodes []string `json:"heldNodes,omitempty"`
	// Consolidate counts the other nodes that consolidation would replace or remove because of the change.
	Consolidate       *int     `json:"consolidate"`
	ConsolidatedNodes []string `json:"consolidatedNodes"`
	// ConsolidateAnyway counts those that it would replace or remove without the change too.
	ConsolidateAnyway int `json:"consolidateAnyway,omitempty"`
	// NodesSettled counts the pool's nodes once the fleet has settled.
	NodesSettled *int `json:"nodesSettled"`
	// PodsMovedTo counts a deleted pool's pods by the pool that would take them. The name is empty for nodes that are not Tenon's.
	PodsMovedTo map[string]int `json:"podsMovedTo,omitempty"`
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
	// CostPerHourAfter is the cost once each node is replaced, before any consolidation.
	CostPerHourAfter *float64 `json:"costPerHourAfter"`
	// CostPerHourSettled is the cost once the fleet has settled, and CostPerHourWithoutChange what it would settle at otherwise.
	CostPerHourSettled       *float64 `json:"costPerHourSettled"`
	CostPerHourWithoutChange *float64 `json:"costPerHourWithoutChange"`
	// CostPerHourMoved is what other pools would spend more, for this pool's pods.
	CostPerHourMoved float64 `json:"costPerHourMoved,omitempty"`
}

// Unknown returns the preview of a pool about which nothing can be said.
func Unknown(name string, action Action, why string) Pool {
	return Pool{Name: name, Action: action, Unknown: why, ReplacedNodes: []string{}, ConsolidatedNodes: []string{}, Reasons: []string{}, Waves: []int32{}}
}

// Quiet reports whether it is known that the change touches no node of the pool, adds none, and leaves its cost alone.
func (p *Pool) Quiet() bool {
	for _, count := range []*int{p.Replace, p.InPlace, p.Launch, p.Consolidate} {
		if count == nil || *count > 0 {
			return false
		}
	}
	return len(p.Hangs) == 0 && ptr.Equal(p.CostPerHourSettled, p.CostPerHourWithoutChange)
}

// TypesFunc returns the instance types that a revision could launch under some settings.
type TypesFunc func(*v1.NodePoolRevisionSpec, *v1.ClusterSettingsSpec) []*catalog.InstanceType

// Compute previews a change. Its classes must be resolved, or be named in UnresolvedClasses.
func Compute(before *cluster.Snapshot, change Change, types TypesFunc, now time.Time) Result {
	s := newSimulation(before, change, types, now)
	result := Result{Pools: []Pool{}}
	var all []Pool
	for _, a := range s.pools {
		p := s.preview(a)
		all = append(all, p)
		if a.action != None || s.changesUnedited(&p) {
			result.Pools = append(result.Pools, p)
		}
	}
	result.Total = totalOf(all)
	return result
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
