package explain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/repair"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// The blockers that come from elsewhere than disruption.Decide.
const (
	blockedByRollout     = "Rollout"
	blockedByCount       = "NodesUnaccounted"
	blockedByToleration  = "RepairToleration"
	blockedByRepairHalt  = "RepairHalted"
	blockedByMissingPool = "PoolMissing"
)

// judge gives the verdict on a node that is not leaving. Several reconcilers can make a node go, and it reports the one that will act first.
func (v *View) judge(r *Node, n *cluster.Node) {
	pool := v.Snapshot.Pool(n.Pool())
	verdict, decided := v.decideDisruption().Verdicts[n.Claim.Name]
	unhealthy := repair.FindUnhealthy(v.Snapshot)
	sick := slices.IndexFunc(unhealthy, func(u repair.Unhealthy) bool { return u.Node == n })
	switch {
	case !decided && pool == nil:
		r.setState(NodeBlocked, v1.ReasonPoolDeleted, "pool "+n.Pool()+" is gone")
		r.block(blockedByMissingPool, "the controller waits in case the pool is applied again", time.Time{})
	case !decided:
		r.setState(NodeDue, v1.ReasonTeardown, "its pool is being removed by force")
	case verdict.Starts() && v.Snapshot.MiscountedPools().Has(n.Pool()):
		r.setState(NodeBlocked, verdict.Reason, verdict.Message)
		r.block(blockedByCount, "some of the pool's nodes or claims were deleted or restored, and are not accounted for yet", time.Time{})
	case verdict.Starts():
		r.setState(NodeDue, verdict.Reason, verdict.Message)
	case sick >= 0:
		r.judgeRepair(unhealthy[sick], v.Now)
	case verdict.Message != "":
		r.setState(NodeBlocked, verdict.Reason, verdict.Message)
		r.blockByAll(verdict.Blocker, v.lastingBlockers(n, verdict.Reason))
	case pool != nil && len(replacingDrift(n)) > 0:
		v.judgeUnreleased(r, n, pool)
	default:
		// Without a message, there is no reason for the node to go.
		r.setState(NodeStays, verdict.Reason, "")
		r.blockByAll(verdict.Blocker, v.lastingBlockers(n, verdict.Reason))
		if pool != nil && len(r.Drift) > 0 && pool.Status.Rollout.NextStep != "" {
			r.Message = "its drift needs no new node: " + pool.Status.Rollout.NextStep
		}
	}
}

func (r *Node) block(reason, message string, until time.Time) {
	r.Blocker = &v1.Blocker{Reason: reason, Message: message}
	r.Until = until.UTC()
}

func (r *Node) judgeRepair(u repair.Unhealthy, now time.Time) {
	r.setState(NodeBlocked, v1.ReasonUnhealthy, u.Fault.Condition)
	switch {
	case u.WhyHalted != "":
		r.block(blockedByRepairHalt, "it is not repaired, because "+u.WhyHalted, time.Time{})
	case now.Before(u.Fault.RepairAt):
		r.block(blockedByToleration, "it may recover by itself, and is replaced if it does not", u.Fault.RepairAt)
	default:
		r.State = NodeDue
	}
}

// replacingDrift returns the node's differences that only a new node removes.
func replacingDrift(n *cluster.Node) []string {
	var differences []string
	for _, d := range n.Claim.Status.Drift {
		if d.Action == v1.DriftReplace {
			differences = append(differences, d.String())
		}
	}
	return differences
}

// judgeUnreleased is for a drifted node that its rollout does not offer for replacement. What keeps it from consolidation is beside the point.
func (v *View) judgeUnreleased(r *Node, n *cluster.Node, pool *cluster.Pool) {
	rollout := &pool.Status.Rollout
	r.setState(NodeBlocked, v1.ReasonDrifted, strings.Join(replacingDrift(n), ", "))
	why := "the rollout has not released it yet: "
	switch {
	case rollout.Failure != nil:
		r.setState(NodeStays, v1.ReasonDrifted, "it has drifted, and the change is not rolled out")
		why = "the rollout has stopped: "
	case slices.Contains(rollout.ReleasedNodes, n.Claim.Name):
		why = "the rollout has released it, and waits: "
	}
	waiting := v1.Blocker{Reason: blockedByRollout, Message: why + cmp.Or(rollout.NextStep, "the controller has not seen the change")}
	r.blockByAll(&disruption.Blocker{Blocker: waiting}, v.lastingBlockers(n, v1.ReasonDrifted))
}

// lastingBlockers returns all that would keep the node from leaving for the reason. A decision stops at the first.
func (v *View) lastingBlockers(n *cluster.Node, reason v1.DisruptionReason) []*disruption.Blocker {
	pool := v.Snapshot.Pool(n.Pool())
	if pool == nil || !reason.Voluntary() {
		return nil
	}
	var all []*disruption.Blocker
	if b := disruption.Restriction(pool.NodePool, v.Snapshot.Settings, reason, v.Now); b != nil {
		all = append(all, b)
	}
	return append(all, disruption.NewInspector(v.Snapshot, v.Now).LastingBlockers(n, reason)...)
}

// blockByAll lists each blocker once. The node has an end time only if all of them have one.
func (r *Node) blockByAll(first *disruption.Blocker, others []*disruption.Blocker) {
	r.block(first.Reason, first.Message, first.Until)
	for _, b := range others {
		if b.Blocker == first.Blocker || slices.Contains(r.LaterBlockers, b.Blocker) {
			continue
		}
		r.LaterBlockers = append(r.LaterBlockers, b.Blocker)
		if b.Until.IsZero() || r.Until.IsZero() {
			r.Until = time.Time{}
		} else {
			r.Until = timeutil.Later(r.Until, b.Until).UTC()
		}
	}
}
