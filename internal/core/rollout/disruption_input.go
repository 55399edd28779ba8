package rollout

import (
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

// DisruptionInput returns what a resident controller gives to disruption.Decide: the ledger, and what rollouts ask for.
func DisruptionInput(s *cluster.Snapshot, ledger disruption.Ledger, now time.Time) disruption.Input {
	return disruption.Input{Candidates: Candidates(s, now), Canaries: Canaries(s), Ledger: ledger}
}
