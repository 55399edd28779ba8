package disruption

import (
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// maxStarts is the length from which starts are merged, to keep a ledger well inside a ConfigMap.
const maxStarts = 2000

// Ledger is what decisions remember beyond the life of a claim. It is stored as JSON.
type Ledger struct {
	// Since is when a controller first kept it that makes room for DaemonSets, or zero.
	Since time.Time `json:"since,omitzero"`
	// Starts are the departures that a rate may still count, oldest first.
	Starts []Start `json:"starts,omitempty"`
	// QueueOrder names queues as pool/reason, from the one served longest ago to the one served last.
	QueueOrder []string `json:"turns,omitempty"`
	// Spare holds, by pool, the capacity that scaleDownHalfLife keeps.
	Spare map[string]Spare `json:"spare,omitempty"`
	// ChurnGuard says how often consolidation may have moved a pod.
	ChurnGuard ChurnGuard `json:"rounds,omitzero"`
	// DaemonTries says whether replacing nodes has given DaemonSets room.
	DaemonTries map[string]DaemonTry `json:"daemonTries,omitempty"`
}

// Start records that nodes began to leave.
type Start struct {
	At     time.Time           `json:"at"`
	Pool   string              `json:"pool"`
	Reason v1.DisruptionReason `json:"reason"`
	// Claim is set while it exists, since its departure may yet be called off.
	Claim string `json:"claim,omitempty"`
	Nodes int    `json:"nodes"`
}

func (l *Ledger) clone() Ledger {
	return Ledger{
		Since: l.Since, Starts: slices.Clone(l.Starts), QueueOrder: slices.Clone(l.QueueOrder), Spare: maps.Clone(l.Spare),
		ChurnGuard: l.ChurnGuard, DaemonTries: maps.Clone(l.DaemonTries),
	}
}

func turnKey(pool string, reason v1.DisruptionReason) string { return pool + "/" + string(reason) }

func (l *Ledger) serve(key string) {
	l.QueueOrder = append(slices.DeleteFunc(l.QueueOrder, func(k string) bool { return k == key }), key)
}

// period returns for how long some rate may count the start.
func (a *arbiter) period(s Start) time.Duration {
	period := a.cluster.longestPeriod(s.Reason)
	if p := a.byName[s.Pool]; p != nil {
		period = max(period, p.meter.longestPeriod(s.Reason))
	}
	return period
}

// recallStarts hands the meters the starts that count. It forgets those that are too old, and
// those whose node stayed after all.
func (a *arbiter) recallStarts() {
	a.Ledger.Starts = slices.DeleteFunc(a.Ledger.Starts, func(s Start) bool {
		n := a.byClaim[s.Claim]
		return n != nil && !n.Leaving() || !s.At.Add(a.period(s)).After(a.now)
	})
	a.cluster.starts = slices.Clone(a.Ledger.Starts)
	for _, s := range a.Ledger.Starts {
		if p := a.byName[s.Pool]; p != nil {
			p.meter.starts = append(p.meter.starts, s)
		}
	}
}

// tidyLedger forgets pools that are gone, and merges the starts of a ledger that has grown long.
func (a *arbiter) tidyLedger() {
	l := &a.Ledger
	l.QueueOrder = slices.DeleteFunc(l.QueueOrder, func(key string) bool {
		name, _, _ := strings.Cut(key, "/")
		return a.byName[name] == nil
	})
	maps.DeleteFunc(l.Spare, func(name string, _ Spare) bool {
		p := a.byName[name]
		return p == nil || p.Spec.Disruption.ScaleDownHalfLife == ""
	})
	if len(l.Starts) <= maxStarts {
		return
	}
	var merged []Start
	index := map[Start]int{}
	for _, s := range l.Starts {
		if a.byClaim[s.Claim] != nil {
			merged = append(merged, s)
			continue
		}
		// Rounding up makes a start count for up to a hundredth of the period longer, never shorter.
		grain := a.period(s) / 100
		key := Start{At: s.At.Add(grain - 1).Truncate(grain), Pool: s.Pool, Reason: s.Reason}
		if _, ok := index[key]; !ok {
			index[key] = len(merged)
			merged = append(merged, key)
		}
		merged[index[key]].Nodes += s.Nodes
	}
	l.Starts = merged
}
