package drains

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// stream starts a Job each minute that runs for five, so that a node which takes them is never without one.
func stream(c *sim.Cluster, name, cpu string, options ...sim.PodOption) {
	c.Create(sim.CronJob(name, 1, cpu, 5*time.Minute, options...))
	c.Store.Watch(func(change apiserver.Change) {
		old, isPod := change.Old.(*corev1.Pod)
		removed := change.Verb == apiserver.Deleted || change.Verb == apiserver.Evicted
		if isPod && removed && change.Actor == sim.Tenon && old.Labels[sim.AppLabel] == name {
			assert.False(c.T, apiserver.Active(old), "pod %s was removed before it had finished", old.Name)
		}
	})
}

func limit(pool *v1.NodePool, nodes int64) {
	pool.Spec.Limits = corev1.ResourceList{v1.ResourceNodes: *resource.NewQuantity(nodes, resource.DecimalSI)}
}

func TestAStreamOfJobsKeepsNoNodeThatHasToGo(t *testing.T) {
	for reason, cause := range voluntaryCauses() {
		if reason == v1.ReasonEmpty {
			continue
		}
		for kind, options := range map[string][]sim.PodOption{"plain": nil, "annotated": {sim.Annotated(v1.AnnotationKarpenterDoNotDisrupt, "true")}} {
			t.Run(string(reason)+"/"+kind, func(t *testing.T) {
				sim.Run(t, 1, func(c *sim.Cluster) {
					f := start(c, sim.Pool("main"), 2)
					stream(c, "ci", "100m", options...)
					f.Advance(20 * time.Minute)
					ready := f.TrackReady("web")
					cause(f)
					f.awaitRemoved(20 * time.Minute)
					assert.Positive(f.T, ready.Min)
					assert.Empty(f.T, f.Events("DisruptionAbandoned"))
				})
			})
		}
	}
}

func TestAPoolThatRunsOnlyJobsRollsOut(t *testing.T) {
	for _, atLimit := range []bool{false, true} {
		for _, cpu := range []string{"100m", "600m"} {
			t.Run(fmt.Sprintf("Jobs of %s, at the limit: %t", cpu, atLimit), func(t *testing.T) {
				sim.Run(t, 1, func(c *sim.Cluster) {
					c.Create(sim.Class("main"), sim.Pool("main"))
					stream(c, "ci", cpu)
					stream(c, "etl", cpu)
					c.Advance(30 * time.Minute)
					nodes := len(c.Nodes("main"))
					if atLimit {
						sim.Edit(c, "main", func(pool *v1.NodePool) { limit(pool, int64(nodes)) })
					}
					most := c.Track(func() int { return len(c.Instances("main")) })
					image := c.NewImage()
					c.UseImage("main", image)
					c.Await(10*time.Minute, "the rollout", c.InPhase("main", v1.PhaseProgressing))
					c.Await(2*time.Hour, "its end", c.InPhase("main", v1.PhaseComplete))
					assert.ElementsMatch(c.T, c.Instances("main"), c.InstancesOf(image))
					assert.LessOrEqual(c.T, most.Max, 2*nodes+1)
				})
			})
		}
	}
}

func TestABadImageIsRolledBackUnderAStreamOfJobs(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), sim.Pool("main"))
		stream(c, "ci", "100m")
		c.Advance(30 * time.Minute)
		bad := c.NewImage(sim.CrashesPods)
		c.UseImage("main", bad)
		c.Await(time.Hour, "the rollback", c.InPhase("main", v1.PhaseRolledBack))
		c.Advance(20 * time.Minute)
		assert.Empty(c.T, c.InstancesOf(bad))
		assert.Positive(c.T, c.Ready("ci"))
		for _, node := range c.Nodes("main") {
			assert.False(c.T, cluster.HasTaint(node, v1.TaintAwaitingJobs), node.Name)
		}
	})
}

func TestANodeThatStaysForGoodTakesNoTurnFromOneThatAwaitsJobs(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), sim.Pool("main"), sim.Pod("notebook", "1800m"))
		c.Advance(10 * time.Minute)
		kept := c.Instances("main")
		stream(c, "ci", "300m")
		c.Advance(20 * time.Minute)
		old := slices.DeleteFunc(c.Instances("main"), func(id string) bool { return id == kept[0] })
		require.NotEmpty(c.T, old)

		image := c.NewImage()
		c.UseImage("main", image)
		c.Advance(time.Hour)
		assert.ElementsMatch(c.T, append(kept, c.InstancesOf(image)...), c.Instances("main"))
		assert.Equal(c.T, 1, c.Ready("notebook"))
	})
}

func TestAClosedNodeTakesAServingPodThatHasNoOtherPlace(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		pool := ungated()
		limit(pool, 1)
		f := start(c, pool, 2, sim.Job("train", "100m", 10*time.Hour))
		closed := func() bool { return cluster.HasTaint(f.node(), v1.TaintAwaitingJobs) }
		f.UseImage("main", f.NewImage())
		f.Await(5*time.Minute, "the node to be closed", closed)

		f.Scale("web", 3)
		f.Await(5*time.Minute, "the new replica", func() bool { return f.Ready("web") == 3 })
		f.Await(5*time.Minute, "the node to be closed again", closed)

		f.Create(sim.Job("next", "100m", time.Hour))
		f.Advance(30 * time.Minute)
		assert.Zero(f.T, f.Ready("next"))

		sim.Edit(c, "main", func(pool *v1.NodePool) { pool.Spec.Disruption.Paused = true })
		f.Await(5*time.Minute, "a pause to open the node", func() bool { return f.Ready("next") == 1 })
	})
}

func TestAClosedNodeStaysClosedUntilItsNextWindow(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		pool := ungated()
		pool.Spec.Disruption.ConsolidateAfter = v1.Never
		pool.Spec.Disruption.Windows = []v1.Window{{Schedule: "0 * * * *", Duration: "3m"}}
		f := start(c, pool, 2)
		stream(c, "ci", "100m")
		f.Advance(20 * time.Minute)
		f.UseImage("main", f.NewImage())
		f.awaitRemoved(2 * time.Hour)
	})
}

func TestANodeThatAMigrationHasClosedOpensWhenTheCommandFallsSilent(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "karpenters"}}
		cluster.CloseToJobsUntil(node, time.Now().Add(5*time.Minute))
		c.Create(node)
		open := func() bool { return !cluster.HasTaint(sim.Get[*corev1.Node](c, node.Name), v1.TaintAwaitingJobs) }
		assert.False(c.T, c.Until(4*time.Minute, open))
		c.Await(4*time.Minute, "the taint to lapse", open)
	})
}
