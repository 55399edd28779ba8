package losses

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// watchLag is about the longest that an informer waits before it lists again.
const watchLag = time.Minute

func isClaim(obj client.Object) bool {
	_, ok := obj.(*v1.NodeClaim)
	return ok
}

func isDeparture(obj client.Object) bool {
	claim, ok := obj.(*v1.NodeClaim)
	return ok && claim.Status.Departure != nil
}

func spendsNoBudget(claim *v1.NodeClaim) bool {
	return claim.Status.Departure == nil || claim.Status.Departure.Phase == v1.PhaseTerminating
}

func TestClaimsWhoseRepliesAreLostAreNotPlannedTwice(t *testing.T) {
	for name, tc := range map[string]struct {
		limits corev1.ResourceList
		want   int
	}{
		"under a limit": {limits: corev1.ResourceList{v1.ResourceNodes: resource.MustParse("3")}, want: 3},
		"with no limit": {want: replicas},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				pool := sim.Pool("main")
				pool.Spec.Limits = tc.limits
				c.Create(sim.Class("main"), pool)
				c.Advance(time.Minute)
				claims := c.Track(func() int { return len(c.Claims("main")) })

				interrupted := c.InterruptAPIServer(watchLag, isClaim)
				c.Create(sim.Deployment("web", replicas, "1500m"))
				c.Advance(rest)

				require.True(c.T, interrupted())
				assert.Equal(c.T, tc.want, c.Ready("web"))
				assert.Equal(c.T, tc.want, claims.Max)
				assert.Equal(c.T, tc.want, c.AWS.Launched())
			})
		})
	}
}

func TestADepartureWhoseReplyIsLostSpendsTheBudget(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		settings := sim.Settings()
		settings.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "1"}}
		c.Create(settings)
		// The second pool's node falls due while the watches are behind, and goes first because it is empty.
		busy, idle := sim.Pool("busy"), sim.Pool("idle")
		busy.Spec.Disruption.ConsolidateAfter = "2m"
		idle.Spec.Disruption.ConsolidateAfter = "2m20s"
		c.Create(sim.Class("busy"), sim.Class("idle"), busy, idle)
		c.Create(sim.Deployment("web", 2, "500m", sim.InPool("busy"), sim.StopAfter(25*time.Second)))
		c.Create(sim.Deployment("batch", 2, "1100m", sim.InPool("busy")), sim.Deployment("other", 1, "1500m", sim.InPool("idle")))
		c.Settle()
		leaving := c.Track(func() int { return len(slices.DeleteFunc(c.Claims(""), spendsNoBudget)) })

		interrupted := c.InterruptAPIServer(watchLag, isDeparture)
		c.Scale("batch", 0)
		c.Scale("other", 0)
		c.Advance(rest)

		require.True(c.T, interrupted())
		assert.Equal(c.T, 1, leaving.Max)
		assert.Equal(c.T, 2, c.Ready("web"))
		assert.Len(c.T, c.Instances(""), 1)
	})
}

func TestAClaimThatComesAndGoesUnwatchedLeavesNothingBehind(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		pool := sim.Pool("main")
		pool.Spec.MinNodes = 1
		interrupted := c.InterruptAPIServer(watchLag, isClaim)
		c.Create(sim.Class("main"), pool)
		c.Advance(rest)
		require.True(c.T, interrupted())
		assert.Len(c.T, c.Instances("main"), 1)

		c.Delete(pool)
		c.Await(time.Hour, "the pool to go", func() bool { return len(sim.List[*v1.NodePool](c)) == 0 })
		assert.Empty(c.T, c.Instances(""))
	})
}
