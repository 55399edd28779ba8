package disruption

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestSpotWithoutAQueueIsWarnedOf(t *testing.T) {
	capacityType := func(op v1.Operator, values ...string) []v1.Requirement {
		return []v1.Requirement{clustertest.Require(v1.LabelCapacityType, op, values...)}
	}
	spot := capacityType(v1.OpIn, v1.CapacityOnDemand, v1.CapacitySpot)
	for name, tc := range map[string]struct {
		requirements []v1.Requirement
		running      string
		queue        metav1.ConditionStatus
		want         string
	}{
		"the pool names spot":                         {requirements: spot, running: v1.CapacityOnDemand, want: "has no interruption queue"},
		"a spot node runs":                            {running: v1.CapacitySpot, want: "has no interruption queue"},
		"the pool only admits spot":                   {requirements: capacityType(v1.OpExists), running: v1.CapacityOnDemand},
		"the pool rules spot out":                     {requirements: capacityType(v1.OpNotIn, v1.CapacitySpot), running: v1.CapacityOnDemand},
		"there is a queue":                            {requirements: spot, running: v1.CapacitySpot, queue: metav1.ConditionTrue},
		"the queue is not read":                       {requirements: spot, running: v1.CapacitySpot, queue: metav1.ConditionFalse, want: "cannot be read"},
		"an unread queue that the pool does not need": {running: v1.CapacityOnDemand, queue: metav1.ConditionFalse},
	} {
		t.Run(name, func(t *testing.T) {
			c := clustertest.New()
			pool := c.Pool("a", tc.requirements...)
			c.Node("n", pool, "M", clustertest.ZoneA).Claim.Status.Instance.CapacityType = tc.running
			if tc.queue != "" {
				settings := &v1.ClusterSettings{ObjectMeta: metav1.ObjectMeta{Name: v1.ClusterSettingsName}}
				settings.Spec.Interruption = &v1.Interruption{Queue: "q"}
				settings.Status.Conditions = []metav1.Condition{{Type: v1.ConditionQueueReadable, Status: tc.queue}}
				c.Add(settings)
			}
			warnings := StatusWarnings(c.Snapshot(), pool)
			if tc.want == "" {
				assert.Empty(t, warnings)
				return
			}
			require.Len(t, warnings, 1)
			assert.Contains(t, warnings[0], tc.want)
		})
	}
}

func TestStoredLifetimesUnderAMinuteAreIgnoredAndNamed(t *testing.T) {
	c := clustertest.New()
	pool := c.Pool("a")
	spec := &pool.Spec.Template.Spec
	spec.ExpireAfter, spec.MaxLifetime, spec.StartupTimeout = "0s", "59s", "1s"
	pool.Spec.Limits = clustertest.List("cpu", "1", "cpus", "1", "example.com/dongle", "1", "hugepages-2Mi", "2Mi")
	c.Node("n", pool, "M", clustertest.ZoneA)
	s := c.Snapshot()

	assert.Zero(t, LifetimeOf(s.Pool("a"), s.Node("n")))
	assert.Equal(t, 15*time.Minute, spec.TimeToStart())
	warnings := StatusWarnings(s, pool)
	require.Len(t, warnings, 4)
	for i, want := range []string{"expireAfter: 0s is ignored", "maxLifetime: 59s is ignored", "startupTimeout: 1s is ignored", "named cpus"} {
		assert.Contains(t, warnings[i], want)
	}
}
