// Package projection plays the controller's decisions forward on a copy of a snapshot, until the fleet rests.
//
// The decisions are the controller's own: rollout.Next, disruption.Decide and scheduler.Provision. This package only
// carries them out, in a world where nothing goes wrong. EC2 launches what is planned, every gate passes, every moved
// pod turns Ready, demand stays as it is, and no further node expires.
//
// Start reading at [Run]. start.go prepares the copy, pools.go steps the rollouts, disrupt.go starts departures,
// nodes.go launches nodes, drain.go moves pods, and score.go chooses their nodes as kube-scheduler would.
package projection

import (
	"maps"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// Work is counted, and not timed, so that a preview is the same on every machine. A pass costs 1 for each pod and node.
const (
	// maxWork is a few seconds of CPU.
	maxWork = 200_000
	// passWork is what a pass costs in the smallest cluster, and moveWork what it costs to plan and bind one pod.
	passWork = 400
	moveWork = 6
	// maxPacedSize is the most pods and nodes for which the work allows the many passes that waves and budgets take.
	maxPacedSize = 1500
)

const (
	// launchTime is how long a node takes to start, and drainTime how long its pods take to move.
	launchTime = time.Minute
	drainTime  = 30 * time.Second
	// passInterval is the least time between two passes.
	passInterval = 10 * time.Second
	// maxWaits is how often one wait is sat out with nothing happening. More would follow a schedule for ever.
	maxWaits = 3
)

// Input is what a projection starts from. Nothing in it is changed.
type Input struct {
	Snapshot *cluster.Snapshot
	// Recreated holds, by name, the pools to create once the deleted pool of that name has gone.
	Recreated map[string]*v1.NodePool
	// Types returns what a revision can launch under the snapshot's settings. It is called often.
	Types func(*v1.NodePoolRevision) []*catalog.InstanceType
	Now   time.Time
}

// Outcome is the fleet at rest.
type Outcome struct {
	// Left says, by claim, why each node that has gone did so.
	Left map[string]v1.DisruptionReason
	// Held says, by claim, what last kept a node that has to go.
	Held map[string]v1.Blocker
	// Overdue holds, by pool, the claims that are still there although they have drifted or their pool is deleted.
	Overdue map[string][]string
	// Pools is keyed by name, and leaves out those without nodes.
	Pools map[string]Size
	// Rollouts holds the status of each pool's rollout.
	Rollouts map[string]*v1.RolloutStatus
}

// Size is how many nodes a pool has, and what they cost in dollars an hour.
type Size struct {
	Nodes int
	Cost  float64
}

// Run returns the fleet at rest, or nil if finding it would take too much work. A large fleet is projected without the
// waves, budgets and waits that only set the pace.
func Run(in Input) *Outcome {
	if sizeOf(in.Snapshot) <= maxPacedSize {
		if outcome := start(in, true).run(); outcome != nil {
			return outcome
		}
	}
	return start(in, false).run()
}

func sizeOf(s *cluster.Snapshot) int {
	size := len(s.Nodes) + len(s.Pending)
	for _, n := range s.Nodes {
		size += len(n.Pods)
	}
	return size
}

// projection is the state of one run.
type projection struct {
	in Input
	// snapshot is the cluster as it stands. Its nodes and pods are shared with the input, so they are replaced and never edited.
	snapshot *cluster.Snapshot
	now      time.Time
	paced    bool
	workLeft int

	// targets holds the revision that each pool declares, or nil if it has none to roll out.
	targets map[string]*v1.NodePoolRevision
	// ageless holds, by name, copies of revisions under which no node expires.
	ageless map[string]*v1.NodePoolRevision
	ledger  disruption.Ledger
	// launched counts the new nodes, to name them.
	launched int

	// progressed is true if this pass has changed something.
	progressed bool
	// waits holds when each thing that this pass waits for is due, and waited how often it was awaited since the last progress.
	waits  map[wait]time.Time
	waited map[wait]int

	// unplaced holds the pods that this pass's provisioning has no node for, by key.
	unplaced map[string]scheduler.Pending

	left map[string]v1.DisruptionReason
	held map[string]v1.Blocker
	// refused says, by claim, why a node's departure was called off for good.
	refused map[string]v1.Blocker
}

// wait is what one claim or pool is waiting for.
type wait struct{ who, what string }

func (p *projection) run() *Outcome {
	for p.spend(passWork + sizeOf(p.snapshot)) {
		p.progressed = false
		clear(p.waits)
		p.stepPools()
		p.withdrawDepartures()
		p.updateInPlace()
		if !p.canAffordReleasedPods() {
			return nil
		}
		p.provision()
		p.disrupt()
		p.startNodes()
		p.drain()
		if !p.progressed {
			p.abandonFailedMoves()
		}
		if !p.advanceClock() && p.workLeft >= 0 {
			return p.outcome()
		}
	}
	return nil
}

// spend counts work, and reports whether there was enough left for it.
func (p *projection) spend(work int) bool {
	p.workLeft -= work
	return p.workLeft >= 0
}

// advanceClock goes to when the next pass can do something, or returns false if the fleet rests.
func (p *projection) advanceClock() bool {
	next := p.now.Add(passInterval)
	if p.progressed {
		clear(p.waited)
		p.now = next
		return true
	}
	var earliest time.Time
	for w, due := range p.waits {
		if p.waited[w] < maxWaits && (earliest.IsZero() || due.Before(earliest)) {
			earliest = due
		}
	}
	if earliest.IsZero() {
		return false
	}
	if earliest.After(next) {
		next = earliest
	}
	p.now = next
	for w, due := range p.waits {
		if !due.After(next) {
			p.waited[w]++
		}
	}
	return true
}

func (p *projection) outcome() *Outcome {
	maps.Copy(p.held, p.refused)
	o := &Outcome{Left: p.left, Held: p.held, Overdue: map[string][]string{}, Pools: map[string]Size{}, Rollouts: map[string]*v1.RolloutStatus{}}
	prices := scheduler.New(p.snapshot, p.now)
	for _, n := range p.snapshot.Nodes {
		if n.Claim == nil {
			continue
		}
		size := o.Pools[n.Pool()]
		o.Pools[n.Pool()] = Size{Nodes: size.Nodes + 1, Cost: size.Cost + prices.Price(n)}
		pool := p.snapshot.Pool(n.Pool())
		deleted := pool != nil && pool.Closing()
		if deleted || drift.Report(n.Claim.Status.Drift).Action() == v1.DriftReplace {
			o.Overdue[n.Pool()] = append(o.Overdue[n.Pool()], n.Claim.Name)
		}
	}
	for _, pool := range p.snapshot.Pools {
		o.Rollouts[pool.Name] = &pool.Status.Rollout
	}
	return o
}
