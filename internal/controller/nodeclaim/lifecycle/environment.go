package lifecycle

import (
	"slices"
	"time"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
)

// environment answers what a node's next step depends on besides the node itself.
type environment interface {
	// AwaitedDaemon names a DaemonSet whose pod will run on the node and is not there yet, or returns "".
	AwaitedDaemon(*cluster.Node) string
	// WhyRefusesPods says what would keep the node's planned pods off it, and whether other nodes show that to be temporary.
	WhyRefusesPods(*cluster.Node) (refusal string, temporary bool)
	// KeptOffByCordon reports whether only a cordon keeps some pending pod off the node.
	KeptOffByCordon(*cluster.Node) bool
	// ObserveUsable notes that the node could take pods, and returns since when that has been so.
	ObserveUsable(*cluster.Node) time.Time
}

// snapshotEnvironment is the environment of the starting nodes in one pass.
type snapshotEnvironment struct {
	*launchcheck.Checker
	pending []*cluster.Pod
	now     time.Time
	// These are by claim, of this pass and of the last. A node that is not observed in a pass starts its wait anew.
	usableSince, lastUsableSince map[string]time.Time
}

func (e *snapshotEnvironment) ObserveUsable(n *cluster.Node) time.Time {
	since, known := e.lastUsableSince[n.Claim.Name]
	if !known {
		since = e.now
	}
	e.usableSince[n.Claim.Name] = since
	return since
}

func (e *snapshotEnvironment) KeptOffByCordon(n *cluster.Node) bool {
	return slices.ContainsFunc(e.pending, func(p *cluster.Pod) bool { return p.ToleratesAllButCordon(n.Node) && !p.ToleratesCordon() })
}
