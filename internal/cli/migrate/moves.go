package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// retryAfter is how long a node stays after its move was called off, so that a lasting
// blocker does not cause a launch on every pass.
const retryAfter = 30 * time.Second

// followMoves counts the moves that have ended, drops those that the controller has called off, and calls
// off those that have lost a replacement. It copies the progress's slices and maps, which belong to the caller.
func (s *stepper) followMoves() {
	p := &s.out.Progress
	before := *p
	p.Moves = nil
	p.Starts = slices.Clone(before.Starts)
	p.Failures = slices.Clone(before.Failures)
	p.CalledOff = map[string]v1.Abandonment{}
	maps.Copy(p.CalledOff, before.CalledOff)
	maps.DeleteFunc(p.CalledOff, func(_ string, a v1.Abandonment) bool { return !a.Holds(s.in.Now) })
	for _, m := range before.Moves {
		c := s.claims[m.Claim]
		if c == nil {
			p.Rollout.Done++
			continue
		}
		f := s.foreignDeparture(c)
		calledOffByController := f.Departure == nil && f.Abandoned.Holds(s.in.Now)
		if calledOffByController && c.DeletionTimestamp == nil {
			continue
		}
		m.Replacements = slices.Clone(m.Replacements)
		draining := c.DeletionTimestamp != nil || f.Departure != nil
		if !draining {
			if lost := s.followReplacements(m.Replacements); lost != "" {
				s.callOff(m, lost)
				continue
			}
		}
		p.Moves = append(p.Moves, m)
	}
}

// followReplacements records how far each has got. If one is gone or leaving, it returns a message that says so.
func (s *stepper) followReplacements(replacements []Replacement) (lost string) {
	for i := range replacements {
		r := &replacements[i]
		n := s.in.Snapshot.Node(r.Name)
		if n != nil && n.Claim.Status.Instance != nil {
			r.ImageID = n.Claim.Status.Instance.ImageID
			r.Initialized = n.Initialized()
		}
		if n != nil && !n.Leaving() {
			continue
		}
		lost = "replacement " + r.Name + " is gone"
		if n != nil && n.Claim.Status.Departure != nil {
			lost += ": " + n.Claim.Status.Departure.Message
		}
		failure := backoff.Failure{
			Revision: s.pool.Launch[0].Revision.Name, Claim: r.Name, ImageID: r.ImageID, Reason: v1.ReasonLaunchFailed, Message: lost, At: s.in.Now,
		}
		if r.ImageID != "" {
			failure.Reason = v1.ReasonRegistrationTimedOut
		}
		if !r.Initialized {
			s.out.Progress.Failures = append(s.out.Progress.Failures, failure)
		}
	}
	return lost
}

func (s *stepper) callOff(m Move, why string) {
	s.out.Progress.CalledOff[m.Claim] = v1.Abandonment{Reason: v1.ReasonDrifted, Message: why, RetryAt: metav1.NewTime(s.in.Now.Add(retryAfter))}
}

// startMoves starts up to room further moves among the nodes, as far as disruption.Decide allows.
// It returns what blocks the first node that stays.
func (s *stepper) startMoves(room int, nodes []*cluster.Node) (held string) {
	if s.pool.RolloutPaused() {
		return "the pool's rollouts are paused"
	}
	candidates := s.candidates(nodes)
	if room <= 0 || len(candidates) == 0 {
		return "Karpenter's remaining claims are starting or leaving"
	}
	ledger := disruption.Ledger{Starts: slices.Clone(s.in.Starts)}
	for _, progress := range s.in.Pools {
		ledger.Starts = append(ledger.Starts, progress.Starts...)
	}
	decision := disruption.Decide(s.merged, disruption.Input{
		Candidates: candidates, Ledger: ledger, Only: func(pool string) bool { return pool == s.in.Pool },
	}, s.in.Now)
	// Each action builds only on those before it, so any number of the first will do.
	var released []*cluster.Node
	for _, action := range decision.Actions[:min(room, len(decision.Actions))] {
		s.addMove(action)
		released = append(released, action.Nodes...)
	}
	s.gates.RecordWorkloadHealth(released)
	s.out.Progress.Starts = slices.DeleteFunc(decision.Ledger.Starts, func(start disruption.Start) bool {
		startedEarlier := slices.Contains(s.out.Progress.Starts, start)
		startedNow := slices.ContainsFunc(released, func(n *cluster.Node) bool { return n.Claim.Name == start.Claim })
		return !startedEarlier && !startedNow
	})
	for _, c := range candidates {
		if blocker := decision.Verdicts[c.Node.Claim.Name].Blocker; blocker != nil {
			return fmt.Sprintf("node %s: %s", c.Node.Name(), blocker.Message)
		}
	}
	return ""
}

// candidates puts nodes with work first, since moving an empty one proves nothing, and then the oldest.
func (s *stepper) candidates(nodes []*cluster.Node) []disruption.Candidate {
	var working, idle []disruption.Candidate
	// With no surge, a node would be drained before its replacement is launched.
	surge := max(1, s.pool.Spec.Rollout.Surge(len(s.karpenterNodes)))
	for _, n := range slices.SortedStableFunc(slices.Values(nodes), func(a, b *cluster.Node) int { return a.Created().Compare(b.Created()) }) {
		c := disruption.Candidate{Node: n, Reason: v1.ReasonDrifted, Message: "the node is Karpenter's", MaxSurge: surge}
		switch {
		case n.Leaving():
		case disruption.Empty(n):
			idle = append(idle, c)
		default:
			working = append(working, c)
		}
	}
	return append(working, idle...)
}

func (s *stepper) addMove(action disruption.Action) {
	m := Move{Claim: action.Nodes[0].Claim.Name, StartedAt: metav1.NewTime(s.in.Now.Truncate(time.Second))}
	for _, spec := range action.Replacements {
		name := s.in.ClaimName(spec.NodePool)
		s.out.Launch[name] = spec
		m.Replacements = append(m.Replacements, Replacement{Name: name})
	}
	s.out.Progress.Moves = append(s.out.Progress.Moves, m)
}

// advanceMoves has the controller drain the nodes whose replacements are up, and Karpenter remove those
// that are drained. It says what the first move waits for.
func (s *stepper) advanceMoves() (waiting string) {
	continuing := s.out.Progress.Moves[:0]
	for _, m := range s.out.Progress.Moves {
		text, blocker := s.advanceMove(m)
		if blocker == "" {
			continuing = append(continuing, m)
		} else {
			s.callOff(m, blocker)
			text = fmt.Sprintf("leaves node %s for now: %s", s.claims[m.Claim].Node, blocker)
		}
		waiting = cmp.Or(waiting, text)
	}
	s.out.Progress.Moves = continuing
	return waiting
}

// advanceMove returns what the move waits for, or else the blocker that calls it off.
func (s *stepper) advanceMove(m Move) (waiting, blocker string) {
	c := s.claims[m.Claim]
	n := s.merged.Node(c.Node)
	if n == nil || !n.Foreign() {
		return "waits for Karpenter to remove node " + c.Node, ""
	}
	if d := n.Claim.Status.Departure; d != nil && !d.Reason.Voluntary() {
		waiting = "waits for Karpenter to remove node " + c.Node
		if stuck := disruption.NewInspector(s.merged, s.in.Now).DrainBlocker(n); stuck != nil {
			waiting += ": " + stuck.Message
		}
		return waiting, ""
	}
	if f := s.foreignDeparture(c); f.Departure != nil {
		return s.followDrain(c, n, f)
	}
	for _, r := range m.Replacements {
		switch replacement := s.in.Snapshot.Node(r.Name); {
		case !r.Initialized:
			return fmt.Sprintf("starts NodeClaim %s for node %s", r.Name, c.Node), ""
		case !replacement.Ready() || replacement.Cordoned():
			return "", "replacement " + r.Name + " takes no pods"
		}
	}
	// A move that began in this step is not in s.merged yet, and is rechecked in the next.
	if n.Leaving() {
		if s.pool.RolloutPaused() {
			return "", "the pool's rollouts are paused"
		}
		if blocker := disruption.NewRechecker(s.merged, s.in.Now).Recheck([]*cluster.Node{n}); blocker != nil {
			return "", blocker.Message
		}
		s.requestDrain(n)
	}
	return "drains node " + c.Node, ""
}
