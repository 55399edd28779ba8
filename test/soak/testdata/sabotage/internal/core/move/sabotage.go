package move

import (
	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

// allowanceBlocker breaks Allowance.
func (t *Tracker) allowanceBlocker(*workload, *cluster.Pod, *cluster.Node, drain.Drain) *drain.Blocker {
	return nil
}

// AwaitedWorkload breaks SuccessorsFirst.
func (t *Tracker) AwaitedWorkload(*cluster.Node) (v1.Workload, bool) { return v1.Workload{}, false }

// detectFailure helps to break BadImageTakenBack. Without gates, a failed move would
// still stop the image whenever a pod crashes before its old node has ended.
func (t *Tracker) detectFailure(*workload) (*v1.FailedMove, string) { return nil, "" }
