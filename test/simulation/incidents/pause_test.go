package incidents

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func pausedNow(value string) map[string]string {
	return map[string]string{v1.AnnotationPaused: value, v1.AnnotationDrainsPaused: "true"}
}

func podsOn(c *sim.Cluster, node string) (serving int) {
	for _, pod := range c.Pods("web") {
		if pod.Spec.NodeName == node && c.Serving(pod) {
			serving++
		}
	}
	return serving
}

func TestPauseNowStopsADrainAndResumeCarriesOn(t *testing.T) {
	drift := func(c *sim.Cluster) { c.UseImage("main", c.NewImage()) }
	for name, tc := range map[string]struct {
		disrupt   func(*sim.Cluster)
		ofCluster bool
		timed     bool
	}{
		"a rollout":           {disrupt: drift},
		"the cluster's pause": {disrupt: drift, ofCluster: true},
		"a pause with an end": {disrupt: drift, timed: true},
		"a deleted pool": {disrupt: func(c *sim.Cluster) {
			c.Create(poolOf("next"))
			c.Delete(c.Pool("main").DeepCopy())
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, 1, func(c *sim.Cluster) {
				pool := poolOf("main")
				// A drain that was only held would lose its pods at this deadline.
				pool.Spec.Template.Spec.TerminationGracePeriod = "20m"
				c.Create(sim.Settings(), sim.Class("main"), pool, sim.Deployment("web", 6, "100m", sim.ReadyAfter(time.Minute)), sim.MaxUnavailable("web", "1"))
				c.Settle()
				old := c.Claims("main")[0]
				node := old.Status.NodeName
				ready := c.TrackReady("web")
				annotate := func(annotations map[string]string) {
					if tc.ofCluster {
						sim.Edit(c, v1.ClusterSettingsName, func(s *v1.ClusterSettings) { s.Annotations = annotations })
					} else {
						sim.Edit(c, "main", func(p *v1.NodePool) { p.Annotations = annotations })
					}
				}
				tc.disrupt(c)
				c.Await(time.Hour, "two evictions", func() bool { return podsOn(c, node) == 4 })

				if tc.timed {
					annotate(pausedNow(time.Now().Add(time.Hour).Format(time.RFC3339)))
				} else {
					annotate(pausedNow("true"))
				}
				c.Advance(50 * time.Minute)

				assert.Equal(c.T, 4, podsOn(c, node))
				assert.Equal(c.T, 6, c.Ready("web"))
				require.Nil(c.T, sim.Get[*v1.NodeClaim](c, old.Name).Status.Departure)
				stays := sim.Get[*corev1.Node](c, node)
				assert.NotContains(c.T, stays.Labels, corev1.LabelNodeExcludeBalancers)
				for _, taint := range stays.Spec.Taints {
					assert.Equal(c.T, corev1.TaintEffectPreferNoSchedule, taint.Effect, taint.Key)
				}
				assert.Nil(c.T, c.Stalled("main"))

				if !tc.timed {
					annotate(nil)
				}
				c.Await(time.Hour, "the node to go", func() bool { return sim.Get[*corev1.Node](c, node) == nil })
				assert.Equal(c.T, 5, ready.Min)
			})
		})
	}
}

func TestPauseNowLetsAnInterruptedNodeDrain(t *testing.T) {
	run(t, 1, func(c *sim.Cluster) {
		pool := poolOf("main")
		pool.Annotations = pausedNow("true")
		sim.Require(pool, v1.LabelCapacityType, v1.CapacitySpot)
		c.Create(sim.Settings(), sim.Class("main"), pool, sim.Deployment("web", 2, "100m"))
		c.Settle()
		node := c.Nodes("main")[0].Name
		c.Reclaim(node)
		c.Await(110*time.Second, "the drain, before EC2 takes the instance", func() bool { return podsOn(c, node) == 0 })
	})
}

func TestAStoppedNodeKeepsItsPlaceInTheWave(t *testing.T) {
	run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), poolOf("main"), sim.Deployment("web", 6, "600m", sim.ReadyAfter(time.Minute)), sim.MaxUnavailable("web", "1"))
		c.Settle()
		c.UseImage("main", c.NewImage())
		c.Await(time.Hour, "an eviction", func() bool { return c.Ready("web") < 6 })
		released := c.Pool("main").Status.Rollout.ReleasedNodes

		sim.Edit(c, "main", func(p *v1.NodePool) { p.Annotations = pausedNow("true") })
		c.Advance(5 * time.Second)
		sim.Edit(c, "main", func(p *v1.NodePool) { p.Annotations = nil })
		c.Await(time.Hour, "the next drain", func() bool { return slices.ContainsFunc(c.Claims("main"), (*v1.NodeClaim).Leaving) })

		assert.Equal(c.T, released, c.Pool("main").Status.Rollout.ReleasedNodes)
		assert.True(c.T, sim.Get[*v1.NodeClaim](c, released[0]).Leaving())
	})
}
