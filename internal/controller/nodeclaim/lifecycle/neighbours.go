package lifecycle

import (
	"slices"
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
)

// neighbours are the surroundings of the starting nodes in one pass.
type neighbours struct {
	*launchcheck.Checker
	pending []*cluster.Pod
	now     time.Time
	// usableSince holds the answers of this pass, and before those of the last.
	before, usableSince map[string]time.Time
}

func (a *neighbours) UsableSince(n *cluster.Node) time.Time {
	since, known := a.before[n.Claim.Name]
	if !known {
		since = a.now
	}
	a.usableSince[n.Claim.Name] = since
	return since
}

func (a *neighbours) KeptOffByCordon(n *cluster.Node) bool {
	return slices.ContainsFunc(a.pending, func(p *cluster.Pod) bool { return p.ToleratesAllButCordon(n.Node) && !p.ToleratesCordon() })
}
