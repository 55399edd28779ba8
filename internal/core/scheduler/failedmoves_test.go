package scheduler_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

func TestThePoolInWhichAWorkloadFailedIsNamedBeforeThoseThatNeverSuitedIt(t *testing.T) {
	c := ct.New(ct.SML()...)
	for _, name := range []string{"a", "b", "c", "d"} {
		c.Pool(name)
	}
	pod := ct.Pod("web", "1", ct.Select(v1.LabelNodePool, "z"))
	failing := c.Pool("z")
	failing.Status.FailedMoves = []v1.FailedMove{{
		Workload: cluster.WorkloadOf(pod), Version: cluster.NewPod(pod).Version(), State: v1.MoveTakenBack, Revision: failing.Status.LaunchRevisions[0],
	}}
	c.Node("n", failing, "M", ct.ZoneA, pod).Claim.Status.Departure = &v1.Departure{Reason: v1.ReasonInterrupted}

	plan := scheduler.Provision(c.Snapshot(), ct.Now())
	require.Len(t, plan.Pending, 1)
	assert.True(t, strings.HasPrefix(plan.Pending[0].Reason, "its workload has failed on nodes of revision z-1; correct pool z"), plan.Pending[0].Reason)
}
