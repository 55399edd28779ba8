package scheduler

import (
	"time"

	"github.com/tenon-sh/tenon/internal/cluster"
)

// Scheduler answers many questions about one snapshot. It is not safe for concurrent use.
type Scheduler struct{ snapshot *cluster.Snapshot }

type outcome struct{}

// Provision plans nodes for unschedulable pods, the pods of leaving nodes, minNodes and headroom.
func Provision(*cluster.Snapshot, time.Time) Plan { return Plan{} }

// New returns a scheduler in which what Provision would place already has its room.
func New(s *cluster.Snapshot, _ time.Time) *Scheduler { return &Scheduler{snapshot: s} }

// Simulate plans for the removal of some nodes, and leaves the scheduler as it was.
func (s *Scheduler) Simulate(Request) Plan { return Plan{} }

// Apply makes later simulations start from the plan's result. No other plan may have been applied since it was made.
func (s *Scheduler) Apply(Plan) {}

// Receives reports whether pods that are not on the node yet are planned to go there.
func (s *Scheduler) Receives(*cluster.Node) bool { return false }
