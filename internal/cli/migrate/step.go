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
	Input
	Step
	pool *cluster.Pool
	// claims are those of Karpenter's pool, by name.
	claims map[string]*Claim
	seen   *cluster.Snapshot
	old    []*cluster.Node
	gates  rollout.Migration
}

// Next takes a pool's migration as far as it can go now.
func Next(in Input) Step {
	s := &stepper{Input: in, Step: Step{Progress: in.Pools[in.Pool]}, pool: in.Snapshot.Pool(in.Pool), claims: map[string]*Claim{}}
	if why := whyUnusable(s.pool); why != "" {
		s.Status = "waits: " + why
		s.Failed = s.Progress.Rollout.Failure != nil
		return s.Step
	}
	for i := range in.Claims {
		if c := &in.Claims[i]; c.pool() == in.Pool {
			s.claims[c.Name] = c
		}
	}
	s.follow()
	s.survey()
	s.Status = s.advance()
	s.keepDrains()
	s.closeToJobs()
	s.Progress.Rollout = *s.gates.Progress
	return s.Step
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

func (s *stepper) survey() {
	pools := maps.Clone(s.Pools)
	pools[s.Pool] = s.Progress
	s.seen = view(s.Snapshot, s.Claims, pools)
	spec := s.pool.Spec.Rollout
	if s.BakeTime != "" {
		spec.BakeTime, spec.Duration = s.BakeTime, ""
	}
	var fresh []*cluster.Node
	s.old, fresh = sides(s.seen, s.Pool)
	s.gates = rollout.NewMigration(rollout.Input{
		Snapshot: s.seen, Pool: s.pool, Target: s.pool.Launch[0].Revision, Failures: s.Progress.Failures, Readings: s.Readings, Now: s.Now,
	}, spec, &s.Progress.Rollout, s.old, fresh)
	s.replan()
}

// replan keeps the waves so far, and plans the rest for the claims that are left.
func (s *stepper) replan() {
	r := s.gates.Progress
	r.Waves = rollout.Waves(&s.pool.Spec.Rollout, r.Waves[:r.Wave], int(r.Done)+len(s.claims))
}

func (s *stepper) advance() string {
	r := s.gates.Progress
	failure, doubt := s.gates.Judge()
	if r.Failure == nil && failure != nil {
		r.Failure = failure
		s.TakeBack = s.gates.Broken()
	}
	if r.Failure != nil {
		return s.fail()
	}
	if doubt != "" {
		return "is held: " + doubt
	}
	if r.Wave > r.BakedWaves {
		if waiting := s.continueWave(); waiting != "" {
			return s.inWave(waiting)
		}
	}
	if len(s.claims) == 0 {
		s.Finished = true
		return "has no node of Karpenter's left"
	}
	s.gates.BeginWave()
	return s.inWave(s.continueWave())
}

// fail ends the moves that can still be ended, and waits for the controller to put their pods back.
func (s *stepper) fail() string {
	s.Progress.Moves = slices.DeleteFunc(s.Progress.Moves, func(m Move) bool { return s.claims[m.Claim].DeletionTimestamp == nil })
	if waiting := s.recovery(); waiting != "" {
		return "has failed, and " + waiting
	}
	s.Failed = true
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
		// Starting comes first, since a move that is called off leaves the view behind.
		held := s.start(int(r.Waves[r.Wave-1]-r.Done)-len(s.Progress.Moves), s.old)
		if len(s.Progress.Moves) > 0 {
			return s.commit()
		}
		if s.Progress.Rollout = *r; s.Progress.unproven() == 0 && len(s.claims) > 0 {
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

// extendWave adds one of the nodes to a wave whose pods have all landed outside the pool. Waiting would bring no evidence.
func (s *stepper) extendWave(nodes []*cluster.Node) string {
	held := s.start(1, nodes)
	if len(s.Progress.Moves) == 0 {
		return "is held: no pod has run on a new node yet, and " + held
	}
	r := s.gates.Progress
	r.BakeStartedAt = nil
	r.Waves[r.Wave-1] = r.Done + 1
	s.replan()
	return s.commit()
}
