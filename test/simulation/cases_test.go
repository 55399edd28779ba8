package simulation_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

const (
	// wholeNode and halfNode are requests of which an m5.large has room for one and for two.
	wholeNode = "1500m"
	halfNode  = "800m"
	// longEnough is far more than any scenario takes to come to rest.
	longEnough = 3 * time.Hour
)

// start creates the class and the pool "main" with the objects, and waits until all runs and the first image has baked.
func start(c *sim.Cluster, pool *v1.NodePool, objects ...client.Object) {
	c.T.Helper()
	c.Create(sim.Class("main"), pool)
	c.Create(objects...)
	c.Settle()
	c.Advance(10 * time.Minute)
	require.True(c.T, c.Settled(), c.Summary())
}

func assertRolledBack(c *sim.Cluster, pool string, image sim.Image) {
	c.T.Helper()
	assert.Equal(c.T, v1.PhaseRolledBack, c.Pool(pool).Status.Rollout.Phase, "the rollout's phase")
	assert.Empty(c.T, c.InstancesOf(image), "instances of the bad image")
	assert.False(c.T, baked(c, pool, image), "the bad image is listed as baked")
}

func baked(c *sim.Cluster, pool string, image sim.Image) bool {
	return slices.ContainsFunc(c.Pool(pool).Status.BakedImages, func(b v1.BakedImage) bool {
		return b.ID == string(image) || b.Release == string(image)
	})
}

// awaitPodOn waits until one of a workload's pods is bound to a node of an image.
func awaitPodOn(c *sim.Cluster, app string, image sim.Image) {
	c.T.Helper()
	c.Await(time.Hour, "a pod to land on the new image", func() bool {
		return slices.ContainsFunc(c.Pods(app), func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName != "" && image.Runs(&c.Machine(pod.Spec.NodeName).Instance)
		})
	})
}

// expireAll has the pool's present nodes expire together, and lets them be replaced.
func expireAll(c *sim.Cluster) {
	c.T.Helper()
	c.Advance(2 * longEnough)
	old := c.Instances("main")
	sim.Edit(c, "main", func(pool *v1.NodePool) {
		pool.Spec.Template.Spec.ExpireAfter = v1.DurationOrNever((2 * longEnough).String())
	})
	c.Advance(longEnough)
	for _, id := range old {
		assert.NotContains(c.T, c.Instances("main"), id, "an expired instance still runs")
	}
}
