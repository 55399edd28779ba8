package migrate

import (
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/rollout"
)

// Input is all that one step of one pool depends on.
type Input struct {
	Snapshot *cluster.Snapshot
	// Claims are Karpenter's, of any pool.
	Claims []Claim
	// Pools holds every pool that is migrating, and Pool names the one to step.
	Pools map[string]Progress
	Pool  string
	// Starts are the controller's own departures, which use up the same rates.
	Starts []disruption.Start
	// Readings holds the latest reading of each of the pool's checks, by name.
	Readings map[string]rollout.Reading
	// BakeTime, where set, stands in for the pool's bakeTime and duration.
	BakeTime v1.Duration
	// ClaimName returns a new name for a claim of a pool.
	ClaimName func(pool string) string
	Now       time.Time
}

// Step is what to do now. Progress must be stored before the rest is done.
type Step struct {
	Progress Progress
	// Launch holds the claims of Tenon's to create, by name.
	Launch map[string]v1.NodeClaimSpec
	// Drain holds, by node, the departures to give the controller, since their pods have somewhere to go.
	Drain map[string]*v1.Departure
	// Renew names the nodes whose departures are still wanted, and Withdraw those whose departures are not.
	Renew, Withdraw []string
	// Close names the nodes to close to new Jobs, or to keep closed for longer, and Open those to open again.
	Close, Open []string
	// Delete holds the claims of Karpenter's whose pods are Ready elsewhere.
	Delete []Claim
	// TakeBack holds the failed moves to add to the pool's status. Their pods failed after their drains had ended.
	TakeBack []v1.FailedMove
	// Status says where the pool stands, for people.
	Status string
	// Finished means that Karpenter's pool has no claim left, and the last wave has baked.
	Finished bool
	// Failed means that a gate has failed, and that nothing more is being put back.
	Failed bool
}

// stepper is the working state of one step.
type stepper struct {
	in   Input
	out  Step
	pool *cluster.Pool
	// claims are those of Karpenter's pool, by name.
	claims map[string]*Claim
	// merged is the snapshot with Karpenter's nodes in Tenon's pools.
	merged         *cluster.Snapshot
	karpenterNodes []*cluster.Node
	gates          rollout.Migration
}

// Next takes a pool's migration as far as it can go now.
func Next(in Input) Step {
	out := Step{Progress: in.Pools[in.Pool], Launch: map[string]v1.NodeClaimSpec{}, Drain: map[string]*v1.Departure{}}
	s := &stepper{in: in, out: out, pool: in.Snapshot.Pool(in.Pool), claims: map[string]*Claim{}}
	if why := whyUnusable(s.pool); why != "" {
		s.out.Status = "waits: " + why
		s.out.Failed = s.out.Progress.Rollout.Failure != nil
		return s.out
	}
	for i := range in.Claims {
		if c := &in.Claims[i]; c.pool() == in.Pool {
			s.claims[c.Name] = c
		}
	}
	s.followMoves()
	s.buildGates()
	s.out.Status = s.advance()
	s.renewOrWithdrawDrains()
	s.closeToJobs()
	s.out.Progress.Rollout = *s.gates.Progress
	return s.out
}

// whyUnusable says why one of Tenon's pools cannot take over, or returns "".
func whyUnusable(pool *cluster.Pool) string {
	switch {
	case pool == nil:
		return "Tenon's pool does not exist"
	case pool.Closing():
		return "Tenon's pool is being deleted or torn down"
	case len(pool.Launch) == 0 || len(pool.Launch[0].Types) == 0:
		return "Tenon's pool cannot launch nodes"
	}
	return ""
}

func (s *stepper) buildGates() {
	pools := maps.Clone(s.in.Pools)
	pools[s.in.Pool] = s.out.Progress
	s.merged = mergeKarpenterNodes(s.in.Snapshot, s.in.Claims, pools)
	spec := s.pool.Spec.Rollout
	if s.in.BakeTime != "" {
		spec.BakeTime, spec.Duration = s.in.BakeTime, ""
	}
	var tenonNodes []*cluster.Node
	s.karpenterNodes, tenonNodes = splitByOwner(s.merged, s.in.Pool)
	s.gates = rollout.NewMigration(rollout.Input{
		Snapshot: s.merged, Pool: s.pool, Target: s.pool.Launch[0].Revision, Failures: s.out.Progress.Failures, Readings: s.in.Readings, Now: s.in.Now,
	}, spec, &s.out.Progress.Rollout, s.karpenterNodes, tenonNodes)
	s.replan()
}

// replan keeps the waves so far, and plans the rest for the claims that are left.
func (s *stepper) replan() {
	r := s.gates.Progress
	r.Waves = rollout.Waves(&s.pool.Spec.Rollout, r.Waves[:r.Wave], int(r.Done)+len(s.claims))
}

// advance checks the gates, continues or begins a wave, and returns the status.
func (s *stepper) advance() string {
	r := s.gates.Progress
	failure, inconclusive := s.gates.EvaluateGates()
	if r.Failure == nil && failure != nil {
		r.Failure = failure
		s.out.TakeBack = s.gates.TakeBacks()
	}
	if r.Failure != nil {
		return s.fail()
	}
	if inconclusive != "" {
		return "is held: " + inconclusive
	}
	if r.Wave > r.BakedWaves {
		if waiting := s.continueWave(); waiting != "" {
			return s.inWave(waiting)
		}
	}
	if len(s.claims) == 0 {
		s.out.Finished = true
		return "has no node of Karpenter's left"
	}
	s.gates.BeginWave()
	return s.inWave(s.continueWave())
}

// fail ends the moves that can still be ended, and waits for the controller to put their pods back.
func (s *stepper) fail() string {
	s.out.Progress.Moves = slices.DeleteFunc(s.out.Progress.Moves, func(m Move) bool { return s.claims[m.Claim].DeletionTimestamp == nil })
	if waiting := s.pendingTakeBack(); waiting != "" {
		return "has failed, and " + waiting
	}
	s.out.Failed = true
	return "failed: " + s.gates.Progress.Failure.Message
}

func (s *stepper) inWave(text string) string {
	r := s.gates.Progress
	return fmt.Sprintf("%d of %d nodes moved; wave %d of %d %s", r.Done, int(r.Done)+len(s.claims), r.Wave, len(r.Waves), text)
}

// continueWave returns what the wave is waiting for, or "" once it has baked. A wave ends short
// if the nodes that are left are held, and the next is then sized by what did move.
func (s *stepper) continueWave() string {
	r := s.gates.Progress
	if r.BakeStartedAt == nil {
		// Moves start before others advance, because s.merged does not show a move that is called off.
		held := s.startMoves(int(r.Waves[r.Wave-1]-r.Done)-len(s.out.Progress.Moves), s.karpenterNodes)
		if len(s.out.Progress.Moves) > 0 {
			return s.advanceMoves()
		}
		s.out.Progress.Rollout = *r
		if s.out.Progress.movedSinceBake() == 0 && len(s.claims) > 0 {
			return "waits: " + held
		}
		r.Waves[r.Wave-1] = r.Done
		s.replan()
	}
	if nodes := s.gates.NodesForEvidence(); len(nodes) > 0 {
		return s.extendWave(nodes)
	}
	if waiting := s.gates.Bake(); waiting != "" {
		return waiting
	}
	r.BakedWaves = r.Wave
	return ""
}

// extendWave adds one of the nodes to a wave whose pods have all landed outside the pool.
// Waiting would show nothing about the new nodes.
func (s *stepper) extendWave(nodes []*cluster.Node) string {
	held := s.startMoves(1, nodes)
	if len(s.out.Progress.Moves) == 0 {
		return "is held: no pod has run on a new node yet, and " + held
	}
	r := s.gates.Progress
	r.BakeStartedAt = nil
	r.Waves[r.Wave-1] = r.Done + 1
	s.replan()
	return s.advanceMoves()
}
