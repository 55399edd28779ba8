package scheduler_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

func TestSmallerNodesWinWithinOnePercent(t *testing.T) {
	for price, want := range map[float64]string{0.398: "S", 0.38: "L"} {
		c := ct.New(ct.Type("S", 2, 8, 0.10), ct.Type("L", 8, 32, price))
		c.Pool("default")
		c.Pending(ct.Pods("web", 16, "1")...)
		plan := scheduler.Provision(c.Snapshot(), ct.Now())
		require.NotEmpty(t, plan.Nodes)
		for _, n := range plan.Nodes {
			assert.Equal(t, want, n.Type.Shape.Name, "with L at %v", price)
		}
	}
}

func TestMismatchLabelKeysKeepOnlyOtherTenantsAway(t *testing.T) {
	c := ct.New()
	c.Pool("default")
	pods := ct.Pods("web", 4, "100m", ct.Apart(corev1.LabelHostname, "web"))
	for i, p := range pods {
		p.Labels = map[string]string{"app": "web", "tenant": []string{"a", "b"}[i%2]}
		p.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].MismatchLabelKeys = []string{"tenant"}
	}
	c.Pending(pods...)
	plan := scheduler.Provision(c.Snapshot(), ct.Now())
	require.Len(t, plan.Nodes, 2)
	for _, n := range plan.Nodes {
		require.Len(t, n.Pods, 2)
		assert.Equal(t, n.Pods[0].Labels["tenant"], n.Pods[1].Labels["tenant"])
	}
}
