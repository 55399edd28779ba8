package status

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/explain"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/move"
)

// Pool is one pool's figures.
type Pool struct {
	Name    string `json:"name"`
	Nodes   int    `json:"nodes"`
	Ready   int    `json:"ready"`
	Leaving int    `json:"leaving"`
	Drifted int    `json:"drifted"`
	// Blocked counts the nodes that should go and cannot, and those that nothing can remove until a person acts.
	Blocked     int             `json:"blocked"`
	Usage       explain.Usage   `json:"usage"`
	CostPerHour float64         `json:"costPerHour"`
	Rollout     v1.RolloutPhase `json:"rollout,omitempty"`
	Wave        int32           `json:"wave,omitempty"`
	Waves       int             `json:"waves,omitempty"`
	// Deleting is true for a pool that has been deleted and is not gone yet.
	Deleting bool `json:"deleting,omitempty"`
	// Notes are all that a person should know of the pool: its problems, its pauses and the rest.
	Notes []string `json:"notes,omitempty"`
}

// poolReport is a Pool with its notes sorted by the section that shows them.
type poolReport struct {
	Pool
	problems, pauses, remarks []string
}

func newPoolReport(v *explain.View, pool *cluster.Pool, unhealthy []string) *poolReport {
	progress := &pool.Status.Rollout
	p := &poolReport{
		Pool:   Pool{Name: pool.Name, Rollout: progress.Phase, Wave: progress.Wave, Waves: len(progress.Waves), Deleting: pool.DeletionTimestamp != nil},
		pauses: pausesOf(v, pool.NodePool),
	}
	nodes := v.Snapshot.NodesOf(pool.Name)
	p.count(v, nodes)
	others := p.addBlockedDrains(v, pool, nodes)
	p.addConditions(pool)
	p.addLaunches(v, pool, nodes)
	p.problems = append(p.problems, unhealthy...)
	p.addBlockers(v, pool, others)
	p.addIrreplaceable(v, pool, nodes)
	for _, warning := range disruption.StatusWarnings(v.Snapshot, pool.NodePool) {
		p.remarks = appendNew(p.remarks, warning)
	}
	p.Notes = slices.Concat(p.problems, p.pauses, p.remarks)
	return p
}

func (p *poolReport) count(v *explain.View, nodes []*cluster.Node) {
	count := func(counter *int, applies bool) {
		if applies {
			*counter++
		}
	}
	for _, n := range nodes {
		p.Nodes++
		p.CostPerHour += n.Price()
		if n.Initialized() {
			p.Usage.Add(n)
		}
		count(&p.Ready, n.Ready())
		count(&p.Leaving, n.Leaving())
		count(&p.Drifted, len(n.Claim.Status.Drift) > 0)
		count(&p.Blocked, recordedBlocker(v, n) != nil)
	}
}

func (p *poolReport) addConditions(pool *cluster.Pool) {
	ready := meta.FindStatusCondition(pool.Status.Conditions, v1.ConditionReady)
	stalled := meta.FindStatusCondition(pool.Status.Conditions, v1.ConditionStalled)
	switch {
	case pool.Closing():
		p.remarks = append(p.remarks, "the pool is being removed")
		// Blocked nodes get lines of their own.
		if ready != nil && ready.Status != metav1.ConditionTrue && p.Blocked == 0 {
			p.remarks = append(p.remarks, ready.Message)
		}
	case ready != nil && ready.Status != metav1.ConditionTrue:
		p.problems = append(p.problems, ready.Message)
	}
	if stalled != nil {
		p.problems = appendNew(p.problems, stalled.Message)
	}
	for i := range pool.Status.FailedMoves {
		p.problems = appendNew(p.problems, move.Describe(&pool.Status.FailedMoves[i], pool.Name))
	}
}

func (p *poolReport) addLaunches(v *explain.View, pool *cluster.Pool, nodes []*cluster.Node) {
	for _, pause := range v.Controller.LaunchPauses {
		if pause.Pool == pool.Name && !p.mentions(pause.Message) {
			p.problems = append(p.problems, fmt.Sprintf("a launch has failed, and the next waits until %s: %s", formatTime(pause.Until), pause.Message))
		}
	}
	var reasons []string
	for _, n := range nodes {
		if heldUp := cluster.HeldUpLaunch(n.Claim); heldUp != nil && !slices.Contains(reasons, heldUp.Reason) {
			reasons = append(reasons, heldUp.Reason)
			p.problems = append(p.problems, fmt.Sprintf("claim %s has no instance yet: %s", n.Claim.Name, heldUp.Message))
		}
	}
}

// mentions reports whether a problem or a pause already says the same.
func (p *poolReport) mentions(message string) bool {
	return slices.ContainsFunc(slices.Concat(p.problems, p.pauses), func(note string) bool { return strings.Contains(note, message) })
}

// addBlockers adds one line for each kind of blocker. It is a problem unless it ends by itself, or the user has asked for it.
func (p *poolReport) addBlockers(v *explain.View, pool *cluster.Pool, nodes []*cluster.Node) {
	var reasons []string
	byReason := map[string][]*cluster.Node{}
	for _, n := range nodes {
		if b := recordedBlocker(v, n); b != nil {
			reasons = appendNew(reasons, b.Reason)
			byReason[b.Reason] = append(byReason[b.Reason], n)
		}
	}
	for _, reason := range reasons {
		blocked := byReason[reason]
		message := blocked[0].Claim.Status.Blocker.Message
		note := fmt.Sprintf("%s is blocked: %s", example(blocked), message)
		if v.Leader.Identity == "" {
			note += " (as the last controller saw it)"
		}
		passing := slices.Contains([]string{disruption.BlockedByStart, disruption.BlockedByArrivals, drain.RunningJob}, reason)
		// A drain that is getting on waits for its budgets between evictions.
		paced := reason == drain.PodDisruptionBudget && !slices.ContainsFunc(blocked, func(n *cluster.Node) bool { return !n.Leaving() })
		switch {
		case p.mentions(message):
		case passing || paced || disruption.IsConfiguredWait(reason) || disruption.WaitsForOtherNodes(reason):
			p.remarks = append(p.remarks, note)
		case pool.DeletionTimestamp != nil:
			p.problems = append(p.problems, deletionWaits(pool, note))
		default:
			p.problems = append(p.problems, disruption.WithRemedy(note, reason))
		}
	}
}

// recordedBlocker returns the blocker in the claim's status, unless that is a pause which has ended since.
func recordedBlocker(v *explain.View, n *cluster.Node) *v1.Blocker {
	b := n.Claim.Status.Blocker
	if b == nil || isEndedPause(v, v.Snapshot.Pool(n.Pool()), b) {
		return nil
	}
	return b
}

func isEndedPause(v *explain.View, pool *cluster.Pool, b *v1.Blocker) bool {
	return b.Reason == disruption.BlockedByPause && !disruption.Paused(pool.NodePool, v.Snapshot.Settings, v.Now)
}

func deletionWaits(pool *cluster.Pool, cause string) string {
	return fmt.Sprintf("its deletion waits, because %s; 'tenon force-delete %s' overrides that", cause, pool.Name)
}

// addBlockedDrains adds a problem for each kind of blocker that has halted a drain. It returns the other nodes.
func (p *poolReport) addBlockedDrains(v *explain.View, pool *cluster.Pool, nodes []*cluster.Node) (others []*cluster.Node) {
	inspector := disruption.NewInspector(v.Snapshot, v.Now)
	var firsts []*v1.Blocker
	byReason := map[string][]*cluster.Node{}
	for _, n := range nodes {
		b := inspector.BlockedDrain(n)
		if b == nil {
			others = append(others, n)
			continue
		}
		// count has seen to the nodes whose claims have a blocker.
		if recordedBlocker(v, n) == nil {
			p.Blocked++
		}
		if byReason[b.Reason] == nil {
			firsts = append(firsts, b)
		}
		byReason[b.Reason] = append(byReason[b.Reason], n)
	}
	for _, b := range firsts {
		note := fmt.Sprintf("the drain of %s is blocked: %s", example(byReason[b.Reason]), b.Message)
		if pool.DeletionTimestamp != nil {
			p.problems = append(p.problems, deletionWaits(pool, note))
		} else {
			p.problems = append(p.problems, disruption.WithRemedy(note, b.Reason))
		}
	}
	return others
}

// addIrreplaceable tells of the nodes that a local volume, or a pod without a controller, keeps from consolidation.
// They cost money that nobody chose to spend, and have no blocker on their claims, since they do not have to go.
func (p *poolReport) addIrreplaceable(v *explain.View, pool *cluster.Pool, nodes []*cluster.Node) {
	if pool.Spec.Disruption.ConsolidateAfter == v1.Never {
		return
	}
	inspector := disruption.NewInspector(v.Snapshot, v.Now)
	var kept []string
	for _, n := range nodes {
		if b := inspector.Irreplaceable(n); b != nil && !n.Leaving() && recordedBlocker(v, n) == nil {
			kept = append(kept, n.Name()+": "+b.Message)
		}
	}
	if len(kept) > 0 {
		p.Blocked += len(kept)
		p.remarks = append(p.remarks, fmt.Sprintf("%s cannot be removed, such as %s", format.Count(len(kept), "node"), kept[0]))
	}
}
