package launches_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestLaunchesInDoubtSaySoAndHoldUpNoOtherPool(t *testing.T) {
	const inDoubt = 20
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("unlucky"), sim.Class("other"), sim.Pool("unlucky", "m5.large"), sim.Pool("other", "m5.large"))
		c.Settle()
		lift := c.AWS.Inject(awssim.Fault{Kind: awssim.ServerError, Action: "ec2:CreateFleet", Mentions: "unlucky"})
		// Pods that come one at a time get a launch each.
		c.Create(sim.Deployment("batch", 0, wholeNode, sim.InPool("unlucky")))
		for replicas := range int32(inDoubt) {
			c.Scale("batch", replicas+1)
			c.Advance(3 * time.Second)
		}

		c.Create(sim.Deployment("web", 3, wholeNode, sim.InPool("other")))
		c.Await(2*time.Minute, "the other pool's pods", func() bool { return c.Ready("web") == 3 })

		require.Len(c.T, c.Claims("unlucky"), inDoubt)
		for _, claim := range c.Claims("unlucky") {
			launched := meta.FindStatusCondition(claim.Status.Conditions, v1.ConditionLaunched)
			require.NotNil(c.T, launched)
			assert.Equal(c.T, "LaunchInDoubt", launched.Reason)
			assert.Contains(c.T, launched.Message, "may have an instance for this claim")
		}
		waiting := map[string]string{"nodepool": "unlucky", "reason": "LaunchInDoubt"}
		assert.EqualValues(c.T, inDoubt, c.Metric("tenon_launch_waiting_claims", waiting))
		assert.Len(c.T, c.Events("LaunchInDoubt"), inDoubt)

		lift()
		c.Await(5*time.Minute, "the unlucky pool's pods", c.AllReady)
		assert.Len(c.T, c.Instances("unlucky"), inDoubt)
		assert.Zero(c.T, c.Metric("tenon_launch_waiting_claims", waiting))
		assert.Zero(c.T, c.Metric("tenon_launch_records_bytes", nil))
	})
}

func TestADamagedLaunchRecordStopsNoLaunch(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), sim.Pool("main", "m5.large"), &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: v1.StateNamespace, Name: v1.LaunchRecordsName},
			Data:       map[string]string{"f91c6b19": `{"request":{"tok`},
		})
		c.Create(sim.Deployment("web", 3, wholeNode))
		c.Await(3*time.Minute, "the pods", func() bool { return c.Ready("web") == 3 })
		assert.Len(c.T, c.Events("LaunchRecordDamaged"), 1)
	})
}

func TestALoopWhoseEveryTryFailsIsReportedUntilItWorksAgain(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), sim.Pool("main", "m5.large"), sim.Deployment("web", 1, wholeNode))
		c.Settle()
		c.Advance(time.Hour)
		require.NoError(c.T, c.Health())

		// Garbage collection reads EC2 once a minute, and has nothing to do in between.
		loop := map[string]string{"controller": "garbagecollection"}
		lift := c.AWS.Inject(awssim.Fault{Kind: awssim.Denied, Action: "ec2:DescribeInstances"})
		c.Advance(15 * time.Minute)
		assert.ErrorContains(c.T, c.Health(), "controller garbagecollection has failed every pass")
		assert.Positive(c.T, c.Metric("tenon_reconcile_errors_total", loop))
		assert.EqualValues(c.T, 1, c.Metric("tenon_reconcile_stuck", loop))

		lift()
		c.Advance(5 * time.Minute)
		assert.NoError(c.T, c.Health())
		assert.Zero(c.T, c.Metric("tenon_reconcile_stuck", nil))
	})
}
