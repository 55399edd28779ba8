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

// retryAfter is how long a node stays after its move was called off.
const retryAfter = 30 * time.Second

// follow counts the moves that have ended, drops those that the controller has called off, and calls
// off those that have lost a replacement. It gives the progress slices and maps of its own.
func (s *stepper) follow() {
	p := &s.Progress
	moves, calledOff := p.Moves, p.CalledOff
	p.Moves, p.Starts, p.Failures, p.CalledOff = nil, slices.Clone(p.Starts), slices.Clone(p.Failures), map[string]v1.Abandonment{}
	maps.Copy(p.CalledOff, calledOff)
	maps.DeleteFunc(p.CalledOff, func(_ string, a v1.Abandonment) bool { return !a.Holds(s.Now) })
	for _, m := range moves {
		c := s.claims[m.Claim]
		if c == nil {
			p.Rollout.Done++
			continue
		}
		f := s.foreignDeparture(c)
		calledOffByController := f.Departure == nil && f.Abandoned.Holds(s.Now)
		if calledOffByController && c.DeletionTimestamp == nil {
			continue
		}
		m.Replacements = slices.Clone(m.Replacements)
		if lost := s.followReplacements(m.Replacements, c.DeletionTimestamp != nil || f.Departure != nil); lost != "" {
			s.callOff(m, lost)
		} else {
			p.Moves = append(p.Moves, m)
		}
	}
}

// followReplacements notes how far each has got, and says which one never will serve, if any.
func (s *stepper) followReplacements(replacements []Replacement, draining bool) (lost string) {
	for i := 0; i < len(replacements) && !draining; i++ {
		r := &replacements[i]
		n := s.Snapshot.Node(r.Name)
		if n != nil && n.Claim.Status.Instance != nil {
			r.ImageID, r.Initialized = n.Claim.Status.Instance.ImageID, n.Initialized()
		}
		if n != nil && !n.Leaving() {
			continue
		}
		lost = "replacement " + r.Name + " is gone"
		if n != nil && n.Claim.Status.Departure != nil {
			lost += ": " + n.Claim.Status.Departure.Message
		}
		failure := backoff.Failure{
			Revision: s.pool.Launch[0].Revision.Name, Claim: r.Name, ImageID: r.ImageID, Reason: v1.ReasonLaunchFailed, Message: lost, At: s.Now,
		}
		if r.ImageID != "" {
			failure.Reason = v1.ReasonRegistrationTimedOut
		}
		if !r.Initialized {
			s.Progress.Failures = append(s.Progress.Failures, failure)
		}
	}
	return lost
}

func (s *stepper) callOff(m Move, why string) {
	s.Progress.CalledOff[m.Claim] = v1.Abandonment{Reason: v1.ReasonDrifted, Message: why, RetryAt: metav1.NewTime(s.Now.Add(retryAfter))}
}

// start asks the arbiter for up to room further moves among the nodes. It returns what holds the first node that stays.
func (s *stepper) start(room int, nodes []*cluster.Node) (held string) {
	if s.pool.RolloutPaused() {
		return "the pool's rollouts are paused"
	}
	nominations := s.nominations(nodes)
	if room <= 0 || len(nominations) == 0 {
		return "Karpenter's remaining claims are starting or leaving"
	}
	ledger := disruption.Ledger{Starts: slices.Clone(s.Starts)}
	for _, progress := range s.Pools {
		ledger.Starts = append(ledger.Starts, progress.Starts...)
	}
	decision := disruption.Decide(s.seen, disruption.Input{
		Candidates: nominations, Ledger: ledger, Only: func(pool string) bool { return pool == s.Pool },
	}, s.Now)
	// Each action builds only on those before it, so any number of the first will do.
	var released []*cluster.Node
	for _, action := range decision.Actions[:min(room, len(decision.Actions))] {
		s.begin(action)
		released = append(released, action.Nodes...)
	}
	s.gates.Watch(released)
	s.Progress.Starts = slices.DeleteFunc(decision.Ledger.Starts, func(start disruption.Start) bool {
		return !slices.Contains(s.Progress.Starts, start) && !slices.ContainsFunc(released, func(n *cluster.Node) bool { return n.Claim.Name == start.Claim })
	})
	for _, m := range nominations {
		if hold := decision.Verdicts[m.Node.Claim.Name].Blocker; hold != nil {
			return fmt.Sprintf("node %s: %s", m.Node.Name(), hold.Message)
		}
	}
	return ""
}

// nominations puts nodes with work first, since moving an empty one proves nothing, and then the oldest.
func (s *stepper) nominations(nodes []*cluster.Node) []disruption.Candidate {
	var working, idle []disruption.Candidate
	// With no surge the arbiter would drain first.
	surge := max(1, s.pool.Spec.Rollout.Surge(len(s.old)))
	for _, n := range slices.SortedStableFunc(slices.Values(nodes), func(a, b *cluster.Node) int { return a.Created().Compare(b.Created()) }) {
		switch m := (disruption.Candidate{Node: n, Reason: v1.ReasonDrifted, Message: "the node is Karpenter's", MaxSurge: surge}); {
		case n.Leaving():
		case disruption.Empty(n):
			idle = append(idle, m)
		default:
			working = append(working, m)
		}
	}
	return append(working, idle...)
}

func (s *stepper) begin(action disruption.Action) {
	m := Move{Claim: action.Nodes[0].Claim.Name, StartedAt: metav1.NewTime(s.Now.Truncate(time.Second))}
	if s.Launch == nil {
		s.Launch = map[string]v1.NodeClaimSpec{}
	}
	for _, spec := range action.Replacements {
		name := s.ClaimName(spec.NodePool)
		s.Launch[name], m.Replacements = spec, append(m.Replacements, Replacement{Name: name})
	}
	s.Progress.Moves = append(s.Progress.Moves, m)
}

// commit has the controller drain the nodes whose replacements are up, and Karpenter remove those
// that are drained. It says what the first move waits for.
func (s *stepper) commit() (waiting string) {
	s.Progress.Moves = slices.DeleteFunc(s.Progress.Moves, func(m Move) bool {
		text, obstacle := s.commitMove(m)
		if obstacle != "" {
			s.callOff(m, obstacle)
			text = fmt.Sprintf("leaves node %s for now: %s", s.claims[m.Claim].Node, obstacle)
		}
		waiting = cmp.Or(waiting, text)
		return obstacle != ""
	})
	return waiting
}

func (s *stepper) commitMove(m Move) (waiting, obstacle string) {
	c := s.claims[m.Claim]
	n := s.seen.Node(c.Node)
	if n == nil || !n.Foreign() {
		return "waits for Karpenter to remove node " + c.Node, ""
	}
	if d := n.Claim.Status.Departure; d != nil && !d.Reason.Voluntary() {
		waiting = "waits for Karpenter to remove node " + c.Node
		if stuck := disruption.NewInspector(s.seen, s.Now).DrainBlocker(n); stuck != nil {
			waiting += ": " + stuck.Message
		}
		return waiting, ""
	}
	if f := s.foreignDeparture(c); f.Departure != nil {
		return s.followDrain(c, n, f)
	}
	for _, r := range m.Replacements {
		switch replacement := s.Snapshot.Node(r.Name); {
		case !r.Initialized:
			return fmt.Sprintf("starts NodeClaim %s for node %s", r.Name, c.Node), ""
		case !replacement.Ready() || replacement.Cordoned():
			return "", "replacement " + r.Name + " takes no pods"
		}
	}
	// A move that began in this step is not in the view yet, and is rechecked in the next.
	if n.Leaving() {
		if s.pool.RolloutPaused() {
			return "", "the pool's rollouts are paused"
		}
		if blocker := disruption.NewRechecker(s.seen, s.Now).Recheck([]*cluster.Node{n}); blocker != nil {
			return "", blocker.Message
		}
		s.requestDrain(n)
	}
	return "drains node " + c.Node, ""
}
