package repair

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func condition(kind corev1.NodeConditionType, status corev1.ConditionStatus) []corev1.NodeCondition {
	return []corev1.NodeCondition{{Type: kind, Status: status, LastTransitionTime: metav1.NewTime(clustertest.Now())}}
}

func TestWhenAFaultCallsForRepair(t *testing.T) {
	own := &v1.Repair{Toleration: "5m", Conditions: []v1.UnhealthyCondition{
		{Type: "KernelDeadlock", Status: "True", Toleration: "1m"}, {Type: "StorageReady", Status: "False", Toleration: v1.Never},
	}}
	for name, tc := range map[string]struct {
		conditions []corev1.NodeCondition
		settings   *v1.Repair
		after      time.Duration
	}{
		"a Ready node":                      {conditions: condition("Ready", "True")},
		"a silent kubelet":                  {conditions: condition("Ready", "Unknown"), after: 30 * time.Minute},
		"a monitoring agent that is down":   {conditions: condition("KernelReady", "Unknown")},
		"the soonest of two faults":         {conditions: append(condition("Ready", "False"), condition("AcceleratedHardwareReady", "False")...), after: 10 * time.Minute},
		"a condition that is not built in":  {conditions: condition("KernelDeadlock", "True")},
		"a condition that the pool adds":    {conditions: condition("KernelDeadlock", "True"), settings: own, after: time.Minute},
		"a condition that the pool ignores": {conditions: condition("StorageReady", "False"), settings: own},
		"the pool's toleration":             {conditions: condition("Ready", "False"), settings: own, after: 5 * time.Minute},
		"repair turned off":                 {conditions: condition("Ready", "False"), settings: &v1.Repair{Toleration: v1.Never}},
	} {
		t.Run(name, func(t *testing.T) {
			var after time.Duration
			if f := mostUrgentFault(&corev1.Node{Status: corev1.NodeStatus{Conditions: tc.conditions}}, tc.settings); f != nil {
				after = f.RepairAt.Sub(clustertest.Now())
			}
			assert.Equal(t, tc.after, after)
		})
	}
}

func TestRepairHaltsWhenTooManyAreUnhealthy(t *testing.T) {
	type pool struct{ nodes, sick int }
	for name, tc := range map[string]struct {
		pools  []pool
		halted string
	}{
		"a pool's only node":         {pools: []pool{{1, 1}}},
		"a fifth":                    {pools: []pool{{10, 2}}},
		"over a fifth of a pool":     {pools: []pool{{10, 3}, {50, 0}}, halted: "3 of the pool's 10 nodes are unhealthy"},
		"over a fifth of many pools": {pools: []pool{{2, 1}, {2, 1}, {2, 1}}, halted: "3 of the cluster's 6 nodes are unhealthy"},
	} {
		t.Run(name, func(t *testing.T) {
			c, sick := clustertest.New(), 0
			for i, p := range tc.pools {
				declared := c.Pool(fmt.Sprint("pool", i))
				for j := range p.nodes {
					m := c.Node(fmt.Sprintf("n%d-%d", i, j), declared, "S", clustertest.ZoneA)
					if j < p.sick {
						m.Node.Status.Conditions = condition("Ready", "False")
						sick++
					}
				}
			}
			found := FindUnhealthy(c.Snapshot())
			assert.Len(t, found, sick)
			for _, p := range found {
				assert.Equal(t, tc.halted, p.WhyHalted)
			}
		})
	}
}
