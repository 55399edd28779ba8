package termination

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

func TestNextStepOfADeparture(t *testing.T) {
	var (
		chosen      = &v1.Departure{Reason: v1.ReasonDrifted, Phase: v1.PhaseReplacing}
		begun       = &v1.Departure{Reason: v1.ReasonDrifted, Phase: v1.PhaseDraining}
		ending      = &v1.Departure{Reason: v1.ReasonDrifted, Phase: v1.PhaseTerminating}
		interrupted = &v1.Departure{Reason: v1.ReasonInterrupted, Phase: v1.PhaseReplacing}
		deleted     = &v1.Departure{Reason: v1.ReasonDeleted}
		failure     = &abortReason{cause: causeTakenBack, message: "web fails"}
	)
	onNode := func(o observation) observation {
		o.hasInstance = true
		o.mayRunPods = true
		return o
	}
	for name, tc := range map[string]struct {
		in    observation
		stage stage
		want  step
	}{
		"waits for its replacements":         {observation{departure: chosen, startingReplacements: []string{"a", "b"}}, replacing, step{waiting: "replacement a, b is starting"}},
		"taints before the recheck":          {observation{departure: chosen, pausedBy: "later"}, replacing, step{do: taintNodes}},
		"waits for its turn to start":        {observation{departure: chosen, allTainted: true, pausedBy: "later"}, replacing, step{waiting: "later"}},
		"checks again before it drains":      {observation{departure: chosen, allTainted: true}, replacing, step{do: recheck}},
		"is abandoned before it drains":      {observation{departure: chosen, startingReplacements: []string{"a"}, abortReason: failure}, replacing, step{do: abandon, abortReason: *failure}},
		"waits for new nodes that start":     {onNode(observation{departure: interrupted, newNodesStarting: true}), awaitingRoom, step{waiting: "nodes for its pods are starting"}},
		"drains if no new node is coming":    {onNode(observation{departure: deleted}), awaitingRoom, step{do: startDrain}},
		"removes a claim with no instance":   {observation{departure: deleted}, awaitingRoom, step{do: deleteClaim}},
		"ends an instance with no node":      {observation{departure: deleted, hasInstance: true}, awaitingRoom, step{do: skipToTerminating}},
		"evicts while successors start":      {onNode(observation{departure: begun, podsLeft: true, awaitedSuccessors: "web"}), draining, step{do: evict}},
		"waits for its turn to evict":        {onNode(observation{departure: begun, podsLeft: true, pausedBy: "later"}), draining, step{waiting: "later"}},
		"ends at the user's deadline":        {onNode(observation{departure: begun, podsLeft: true, pastDeadline: true, abortReason: failure}), draining, step{do: skipToTerminating}},
		"is kept for the successors":         {onNode(observation{departure: begun, awaitedSuccessors: "web"}), verifying, step{waiting: "web"}},
		"is abandoned if successors fail":    {onNode(observation{departure: begun, awaitedSuccessors: "web", abortReason: failure}), verifying, step{do: abandon, abortReason: *failure}},
		"finishes once successors are Ready": {onNode(observation{departure: begun}), releasing, step{do: finishDrain}},
		"is not abandoned once terminating":  {onNode(observation{departure: ending, abortReason: failure}), terminating, step{}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, tc.stage, tc.in.stage())
			assert.Equal(t, tc.want, next(tc.in))
		})
	}
}

func TestAVoluntaryDepartureWithTimeLeftKeepsItsInstanceForItsPods(t *testing.T) {
	reasons := []v1.DisruptionReason{v1.ReasonEmpty, v1.ReasonUnderutilized, v1.ReasonDrifted, v1.ReasonExpired, v1.ReasonPoolDeleted}
	phases := []v1.DeparturePhase{"", v1.PhaseReplacing, v1.PhaseDraining}
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		flip := func() bool { return random.IntN(2) == 0 }
		o := observation{
			departure:   &v1.Departure{Reason: reasons[random.IntN(len(reasons))], Phase: phases[random.IntN(len(phases))]},
			hasInstance: true, mayRunPods: true, allTainted: flip(), newNodesStarting: flip(), podsLeft: flip(),
		}
		if flip() {
			o.startingReplacements = []string{"a"}
		}
		if flip() {
			o.pausedBy = "later"
		}
		if flip() {
			o.awaitedSuccessors = "web"
		}
		if flip() {
			o.abortReason = &abortReason{cause: causeTakenBack}
		}
		st := next(o)
		finished := o.departure.Phase == v1.PhaseDraining && !o.podsLeft && o.awaitedSuccessors == "" && o.pausedBy == "" && o.abortReason == nil
		require.NotContains(t, []operation{skipToTerminating, deleteClaim}, st.do, "seed %o", seed)
		require.Equal(t, finished, st.do == finishDrain, "seed %o: it finishes the drain only when nothing is left", seed)
		require.Equal(t, o.abortReason != nil, st.do == abandon, "seed %o: an abort reason, and nothing else, abandons it", seed)
		require.Equal(t, st.do == wait, st.waiting != "", "seed %o: a wait says what for", seed)
		if st.do == evict {
			require.Equal(t, v1.PhaseDraining, o.departure.Phase, "seed %o", seed)
			require.Empty(t, o.pausedBy, "seed %o", seed)
		}
	}
}
