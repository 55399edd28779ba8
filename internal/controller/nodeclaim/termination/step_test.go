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
		failure     = &setback{cause: causeTakenBack, message: "web fails"}
	)
	onNode := func(d departure) departure {
		d.launched = true
		d.joined = true
		return d
	}
	for name, tc := range map[string]struct {
		in    departure
		stage stage
		want  step
	}{
		"waits for its replacements":       {departure{Departure: chosen, starting: []string{"a", "b"}}, replacing, step{waiting: "replacement a, b is starting"}},
		"taints before the second check":   {departure{Departure: chosen, turn: "later"}, replacing, step{do: taintNodes}},
		"waits for its turn to start":      {departure{Departure: chosen, tainted: true, turn: "later"}, replacing, step{waiting: "later"}},
		"checks again before it drains":    {departure{Departure: chosen, tainted: true}, replacing, step{do: recheck}},
		"is called off before it drains":   {departure{Departure: chosen, starting: []string{"a"}, setback: failure}, replacing, step{do: abandon, why: *failure}},
		"waits for room that is coming":    {onNode(departure{Departure: interrupted, roomComing: true}), awaitingRoom, step{waiting: "nodes for its pods are starting"}},
		"drains when no room is coming":    {onNode(departure{Departure: deleted}), awaitingRoom, step{do: startDrain}},
		"removes a claim with no instance": {departure{Departure: deleted}, awaitingRoom, step{do: removeClaim}},
		"ends an instance with no node":    {departure{Departure: deleted, launched: true}, awaitingRoom, step{do: terminate}},
		"evicts while successors start":    {onNode(departure{Departure: begun, podsLeft: true, awaited: "web"}), draining, step{do: evict}},
		"waits for its turn to evict":      {onNode(departure{Departure: begun, podsLeft: true, turn: "later"}), draining, step{waiting: "later"}},
		"ends at the user's deadline":      {onNode(departure{Departure: begun, podsLeft: true, overdue: true, setback: failure}), draining, step{do: terminate}},
		"is kept for the successors":       {onNode(departure{Departure: begun, awaited: "web"}), verifying, step{waiting: "web"}},
		"is reopened when they fail":       {onNode(departure{Departure: begun, awaited: "web", setback: failure}), verifying, step{do: abandon, why: *failure}},
		"lets go once they are Ready":      {onNode(departure{Departure: begun}), releasing, step{do: letGo}},
		"is past recall once terminating":  {onNode(departure{Departure: ending, setback: failure}), terminating, step{}},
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
		d := departure{
			Departure: &v1.Departure{Reason: reasons[random.IntN(len(reasons))], Phase: phases[random.IntN(len(phases))]},
			launched:  true, joined: true, tainted: flip(), roomComing: flip(), podsLeft: flip(),
		}
		if flip() {
			d.starting = []string{"a"}
		}
		if flip() {
			d.turn = "later"
		}
		if flip() {
			d.awaited = "web"
		}
		if flip() {
			d.setback = &setback{cause: causeTakenBack}
		}
		st := next(d)
		finished := d.Phase == v1.PhaseDraining && !d.podsLeft && d.awaited == "" && d.turn == "" && d.setback == nil
		require.NotContains(t, []action{terminate, removeClaim}, st.do, "seed %d", seed)
		require.Equal(t, finished, st.do == letGo, "seed %d: it lets go only when nothing is left", seed)
		require.Equal(t, d.setback != nil, st.do == abandon, "seed %d: a setback, and nothing else, calls it off", seed)
		require.Equal(t, st.do == wait, st.waiting != "", "seed %d: a wait says what for", seed)
		if st.do == evict {
			require.Equal(t, v1.PhaseDraining, d.Phase, "seed %d", seed)
			require.Empty(t, d.turn, "seed %d", seed)
		}
	}
}
