package disruption_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Only the real DaemonSet controller shows how a pod is tied to its node.
func TestADaemonSetThatIsAddedToAFullNodeGetsALargerOne(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool, web, agent := h.Pool("m5.large", "m5.xlarge", "m5.2xlarge"), h.Deployment("web", 1, "1800m"), h.DaemonSet("agent", "500m")
	pool.Spec.Disruption.ConsolidateAfter, pool.Spec.Disruption.Paused = v1.Never, true
	h.Create(h.Class(), pool, web)
	h.WaitAvailable(web)
	h.Create(agent)
	old := waitBlocked(h, pool.Name, "Paused")
	pod := h.Pods("agent")[0]
	assert.Contains(t, tenon(h, "explain", "pod", pod.Namespace+"/"+pod.Name), "has too little cpu left, and cannot be replaced now")

	h.Update(pool, func() { pool.Spec.Disruption.Paused = false })
	requireWentAs(h, &old, v1.ReasonDaemonSetPending)
	h.WaitAvailable(web)
	h.WaitFor(agent, "its pod to run", func() bool { return agent.Status.NumberReady == 1 && agent.Status.DesiredNumberScheduled == 1 })
	assert.Equal(t, "m5.xlarge", h.WaitClaims(pool.Name, 1)[0].Status.Instance.Type)
}
