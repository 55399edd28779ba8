// Package status gathers all that a person needs in an incident into one view. Start reading at Of.
package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/explain"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

// Fleet is the output of tenon status.
type Fleet struct {
	// Controller names the process that holds the Lease, and is empty while none does.
	Controller string          `json:"controller"`
	Problems   []Finding       `json:"problems"`
	Pending    []explain.Group `json:"pending"`
	SoldOut    []Shortage      `json:"soldOut"`
	// Pauses also has the freezes, closed windows and avoided zones.
	Pauses   []Finding `json:"pauses"`
	Rollouts []Rollout `json:"rollouts"`
	// Departures has those under way first, and then the latest that have ended.
	Departures []Departure `json:"departures"`
	Pools      []Pool      `json:"pools"`
	// PendingPods counts those that a scheduler has found no node for.
	PendingPods int     `json:"pendingPods"`
	CostPerHour float64 `json:"costPerHour"`

	// remarks are the pools' notes that are neither problems nor pauses.
	remarks []Finding
}

// Finding is something to know about a pool, or about the cluster if Pool is empty.
type Finding struct {
	Pool    string `json:"pool,omitempty"`
	Message string `json:"message"`
}

// Shortage is capacity that is not asked for at present.
type Shortage struct {
	backoff.Shortage
	Message string `json:"message"`
}

// Rollout is one that has not finished.
type Rollout struct {
	Pool     string              `json:"pool"`
	Phase    v1.RolloutPhase     `json:"phase"`
	Change   string              `json:"change,omitempty"`
	WaitsFor string              `json:"waitsFor"`
	Blockers []v1.RolloutBlocker `json:"blockers,omitempty"`
}

// Departure is a node that is leaving or has left.
type Departure struct {
	state.Departure
	// Phase is Gone once the node is.
	Phase   v1.DeparturePhase `json:"phase"`
	Waiting string            `json:"waiting,omitempty"`
}

const phaseGone v1.DeparturePhase = "Gone"

// Of returns the status of a cluster. The view needs the market only if pods are pending.
func Of(v *explain.View) *Fleet {
	f := &Fleet{
		Controller: v.Leader.Identity, Pending: v.Pending("").Groups, SoldOut: shortages(v), Departures: departures(v),
		Problems: []Finding{}, Pauses: []Finding{}, Rollouts: []Rollout{}, Pools: []Pool{},
	}
	unschedulable := sets.New[string]()
	for _, pod := range v.Snapshot.Pending {
		if pod.Unschedulable() {
			unschedulable.Insert(pod.Key())
		}
	}
	f.PendingPods = unschedulable.Len()
	f.addClusterProblems(v, unschedulable)
	clusterPauses := pausesOf(v, &v1.NodePool{})
	f.Pauses = append(f.Pauses, findings("", clusterPauses)...)
	unhealthy := unhealthyNodes(v)
	for _, pool := range v.Snapshot.Pools {
		p := newPoolReport(v, pool, unhealthy[pool.Name])
		f.Pools = append(f.Pools, p.Pool)
		f.CostPerHour += p.CostPerHour
		f.Problems = append(f.Problems, findings(pool.Name, p.problems)...)
		f.remarks = append(f.remarks, findings(pool.Name, p.remarks)...)
		own := slices.DeleteFunc(p.pauses, func(pause string) bool { return slices.Contains(clusterPauses, pause) })
		f.Pauses = append(f.Pauses, findings(pool.Name, own)...)
		if r := &pool.Status.Rollout; r.NextStep != "" && r.Phase != v1.PhaseUntried && !pool.Closing() {
			f.Rollouts = append(f.Rollouts, rolloutOf(v, pool))
		}
	}
	return f
}

// rolloutOf leaves out what the pool's status says and may no longer be true.
func rolloutOf(v *explain.View, pool *cluster.Pool) Rollout {
	r := &pool.Status.Rollout
	report := Rollout{Pool: pool.Name, Phase: r.Phase, Change: r.Change}
	switch {
	case v.Leader.Identity == "" && r.Failure == nil:
		report.WaitsFor = "it stands still until a controller runs"
	case slices.ContainsFunc(r.Blockers, func(b v1.RolloutBlocker) bool { return isEndedPause(v, pool, &b.Blocker) }):
		report.WaitsFor = "the controller has not seen the end of the pause yet"
	default:
		report.WaitsFor = waitsFor(v.Snapshot, r)
		report.Blockers = r.Blockers
	}
	return report
}

// waitsFor adds to a rollout's next step what the first of its leaving nodes waits for.
func waitsFor(s *cluster.Snapshot, r *v1.RolloutStatus) string {
	for _, claim := range slices.Concat(r.RejectedNodes, r.ReleasedNodes) {
		if n := s.Node(claim); n.Departure() != nil && n.Departure().Waiting != "" {
			return fmt.Sprintf("%s; node %s: %s", r.NextStep, n.Name(), n.Departure().Waiting)
		}
	}
	return r.NextStep
}

func findings(pool string, messages []string) []Finding {
	var all []Finding
	for _, message := range messages {
		all = append(all, Finding{Pool: pool, Message: message})
	}
	return all
}

// pausesOf returns what holds back the pool's disruption or its launches. For a pool without a name, that is the cluster's own rules.
func pausesOf(v *explain.View, pool *v1.NodePool) []string {
	var pauses []string
	settings := v.Snapshot.Settings
	for _, reason := range []v1.DisruptionReason{v1.ReasonDrifted, v1.ReasonExpired, v1.ReasonEmpty, v1.ReasonUnderutilized} {
		if restriction := disruption.Restriction(pool, settings, reason, v.Now); restriction != nil {
			pauses = appendNew(pauses, restriction.Message)
		}
	}
	if v1.DrainsPausedByAnnotation(pool.Annotations, v.Now) || v1.DrainsPausedByAnnotation(settings.Annotations, v.Now) {
		pauses = append(pauses, "the pause also calls off drains that have begun")
	}
	if pool.RolloutPaused() {
		pauses = append(pauses, "its rollouts are paused")
	}
	if zones := v1.AvoidedZones(pool, settings, v.Now); len(zones) > 0 {
		pauses = append(pauses, "avoids "+strings.Join(zones, ", "))
	}
	return pauses
}

func appendNew(list []string, message string) []string {
	if message == "" || slices.Contains(list, message) {
		return list
	}
	return append(list, message)
}

// shortages gives one entry to all the types that are short in the same way, whenever each was refused.
func shortages(v *explain.View) []Shortage {
	merged := []Shortage{}
	indexOf := map[string]int{}
	for _, s := range v.Controller.Shortages {
		withoutTypes := s
		withoutTypes.InstanceTypes = nil
		i, known := indexOf[withoutTypes.String()]
		if !known {
			i = len(merged)
			indexOf[withoutTypes.String()] = i
			merged = append(merged, Shortage{Shortage: withoutTypes})
		}
		m := &merged[i]
		m.InstanceTypes = slices.Sorted(slices.Values(slices.Concat(m.InstanceTypes, s.InstanceTypes)))
		m.Message = m.String()
	}
	return merged
}

func departures(v *explain.View) []Departure {
	underWay := []Departure{}
	for _, n := range v.Snapshot.WithForeignDepartures().Nodes {
		if d := n.Departure(); d != nil && n.Claim.Status.Instance != nil {
			record := state.DepartureOf(n.Claim, d.StartedAt.Time)
			underWay = append(underWay, Departure{Departure: record, Phase: cmp.Or(d.Phase, v1.PhaseDraining), Waiting: d.Waiting})
		}
	}
	slices.SortStableFunc(underWay, func(a, b Departure) int { return b.At.Compare(a.At) })
	all := underWay
	for _, d := range slices.Backward(v.Controller.Departures) {
		if !slices.ContainsFunc(underWay, func(other Departure) bool { return other.InstanceID == d.InstanceID }) {
			all = append(all, Departure{Departure: d, Phase: phaseGone})
		}
	}
	return all
}

// example names the first of some nodes that have something in common.
func example(nodes []*cluster.Node) string {
	if len(nodes) == 1 {
		return "node " + nodes[0].Name()
	}
	return fmt.Sprintf("node %s (and %d more)", nodes[0].Name(), len(nodes)-1)
}
