package termination

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

// The queue is set for this test alone, so that the others show what happens without one.
func TestInterruptions(t *testing.T) {
	h := suite.Test(t)
	settings := &v1.ClusterSettings{
		ObjectMeta: metav1.ObjectMeta{Name: v1.ClusterSettingsName},
		Spec:       v1.ClusterSettingsSpec{Interruption: &v1.Interruption{Queue: "misspelt", ReplaceOnRebalance: true}},
	}
	h.Create(settings)
	assert.Contains(t, h.WaitCondition(settings, v1.ConditionQueueReadable, metav1.ConditionFalse).Message, `spec.interruption.queue: SQS has no queue "misspelt"`)
	h.AWS.Behave(func(b *awssim.Behavior) { b.DuplicateEvents = true })
	h.AWS.SendMessage("not JSON")
	h.Update(settings, func() { settings.Spec.Interruption.Queue = awssim.Queue })
	h.WaitCondition(settings, v1.ConditionQueueReadable, metav1.ConditionTrue)

	for name, test := range map[string]func(*fixture, *testing.T){
		"spot": spotWarning, "surge": spotWarningToASingleReplica, "maintenance": maintenance,
		"rebalance": rebalanceAdvice, "stop": stoppedInstance, "noise": harmlessMessages, "jobs": spotWarningToJobs,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 1)
			harness.Require(f.pool, harness.In(v1.LabelCapacityType, v1.CapacitySpot))
			test(f, t)
		})
	}
}

func spotWarningToASingleReplica(f *fixture, t *testing.T) {
	f.start()
	f.WatchReady("web", 1)
	require.NoError(t, f.AWS.Reclaim(f.claim.Status.Instance.ID, time.Hour))
	f.waitRemoved(v1.ReasonInterrupted)
	f.WaitAvailable(f.web)
}

func spotWarning(f *fixture, t *testing.T) {
	f.web.Spec.Template.Annotations[v1.AnnotationSurge] = "false"
	f.start(f.Budget("web", 1))
	reclaimed := *f.claim.Status.Instance

	require.NoError(t, f.AWS.Reclaim(reclaimed.ID, time.Hour))

	// The budget holds the pod until its last 30 seconds, and the replacement does not wait for that.
	d := f.waitHeldBy("PodDisruptionBudget")
	assert.WithinDuration(t, d.StartedAt.Add(2*time.Minute), d.Deadline.Time, 30*time.Second)
	f.Until("a replacement", func() bool { return len(f.Instances(f.pool.Name)) == 2 })
	f.Delete(f.Budget("web", 1))
	f.waitRemoved(v1.ReasonInterrupted)
	assert.NotEqual(t, reclaimed.Zone, f.WaitClaims(f.pool.Name, 1)[0].Status.Instance.Zone, "launched into the same shortage")
}

func maintenance(f *fixture, t *testing.T) {
	f.start()
	f.HoldNewNodes(f.class, f.pool)

	f.AWS.ScheduleRetirement(time.Now().Add(72*time.Hour), "i-0000000000000beef", f.claim.Status.Instance.ID)

	assert.Contains(t, f.waitHeldBy("nodes for its pods are starting").Message, "RETIREMENT")
	f.requirePodsUntouched()
	f.ReleaseNodes(f.pool.Name, 1)
	f.waitRemoved(v1.ReasonInterrupted)
}

func rebalanceAdvice(f *fixture, t *testing.T) {
	f.start()
	require.NoError(t, f.AWS.RecommendRebalance(f.claim.Status.Instance.ID))
	f.waitRemoved(v1.ReasonInterrupted)
	f.WaitAvailable(f.web)
}

func stoppedInstance(f *fixture, t *testing.T) {
	f.start(f.Budget("web", 1))
	// Garbage collection would find the stopped instance too, and may come before the notice. It alone lists instances by state.
	defer f.AWS.Inject(awssim.Fault{Kind: awssim.Rejected, Action: "ec2:DescribeInstances", Mentions: "instance-state-name"})()
	require.NoError(t, f.AWS.Stop(f.claim.Status.Instance.ID))
	f.waitRemoved(v1.ReasonInterrupted)
	f.WaitAvailable(f.web)
}

func harmlessMessages(f *fixture, t *testing.T) {
	f.start()
	stopped := func(id string, at time.Time) string {
		return fmt.Sprintf(`{"id":"noise","source":"aws.ec2","detail-type":"EC2 Instance State-change Notification","time":%q,"detail":{"instance-id":%q,"state":"stopped"}}`,
			at.Format(time.RFC3339), id)
	}
	for _, body := range []string{
		`{"id":"noise"`, `{"id":"noise","source":"aws.s3","detail-type":"Object Created"}`,
		stopped("i-0000000000000beef", time.Now()), stopped(f.claim.Status.Instance.ID, time.Now().Add(-time.Hour)),
	} {
		f.AWS.SendMessage(body)
	}

	f.Until("the messages to be deleted", func() bool {
		return !slices.ContainsFunc(f.AWS.Messages(), func(body string) bool { return strings.Contains(body, "noise") })
	})
	f.Get(f.claim)
	assert.False(t, f.claim.Leaving())
	assert.Positive(t, f.Metric("tenon_interruption_notices_total", "late"))
}

func TestNodeOfAnEndedReservationBecomesOnDemand(t *testing.T) {
	f := newFixture(t, 1)
	id := f.AWS.AddReservation(awssim.Reservation{Type: "m5.large", Zone: "us-east-1a", Count: 1, Targeted: true})
	f.class.Spec.CapacityReservationSelectorTerms = []v1.CapacityReservationSelectorTerm{{ID: id}}
	harness.Require(f.pool, harness.In(v1.LabelCapacityType, v1.CapacityReserved, v1.CapacityOnDemand))
	f.start()
	require.Equal(t, v1.CapacityReserved, f.claim.Status.Instance.CapacityType)

	// A new term looks at once, which spares the test a minute.
	f.RestartController(func() { f.AWS.CancelReservation(id) })

	f.WaitFor(f.claim, "on demand", func() bool { return f.claim.Status.Instance.CapacityType == v1.CapacityOnDemand })
	assert.InDelta(t, 0.096, f.claim.Status.Instance.Price(), 0.001)
	f.Get(f.node)
	assert.Equal(t, v1.CapacityOnDemand, f.node.Labels[v1.LabelCapacityType])
	assert.NotContains(t, f.node.Labels, v1.LabelReservationID)
	f.requirePodsUntouched()
}
