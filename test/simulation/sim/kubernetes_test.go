package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/test/simulation/sim"
)

// withoutTenon starts the objects on one large node, and then stops the controller.
func withoutTenon(c *sim.Cluster, objects ...client.Object) {
	c.Create(sim.Class("main"), sim.Pool("main", "m5.4xlarge"))
	c.Create(objects...)
	c.Settle()
	c.StopController()
}

func evict(c *sim.Cluster, pod *corev1.Pod) error {
	return c.Client.SubResource("eviction").Create(c.T.Context(), pod, &policyv1.Eviction{})
}

func TestADeploymentRollsWithinItsStrategy(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		withoutTenon(c, sim.Deployment("web", 8, "100m", sim.ReadyAfter(time.Minute)))
		ready := c.TrackReady("web")
		sim.Edit(c, "web", func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = "example.com/new" })
		c.Advance(time.Hour)
		assert.Equal(c.T, 6, ready.Min)
		require.Len(c.T, c.Pods("web"), 8)
		for _, pod := range c.Pods("web") {
			assert.Equal(c.T, "example.com/new", pod.Spec.Containers[0].Image)
		}
	})
}

func TestAReplicaSetReleasesAPodAndAdoptsItAgain(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		withoutTenon(c, sim.Deployment("web", 1, "100m", sim.ReadyAfter(time.Minute)))
		first := c.Pods("web")[0]
		sim.Edit(c, first.Name, func(pod *corev1.Pod) { delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey) })
		c.Advance(10 * time.Second)
		assert.Len(c.T, c.Pods("web"), 2)
		assert.Empty(c.T, sim.Get[*corev1.Pod](c, first.Name).OwnerReferences)
		sim.Edit(c, first.Name, func(pod *corev1.Pod) { pod.Labels = first.Labels })
		c.Advance(10 * time.Second)
		require.Len(c.T, c.Pods("web"), 1)
		assert.Equal(c.T, first.UID, c.Pods("web")[0].UID, "the pod that is not Ready goes")
	})
}

func TestEvictionHeedsTheBudgetAndItsPolicyForSickPods(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		withoutTenon(c, sim.Deployment("web", 3, "100m"), sim.MaxUnavailable("web", "1"))
		pods := c.Pods("web")
		c.Break(sim.Crashes, sim.CreatedFromNow())
		require.NoError(c.T, evict(c, pods[0]))
		assert.True(c.T, apierrors.IsTooManyRequests(evict(c, pods[1])))
		c.Break(sim.Crashes, sim.ThePod(pods[1]))
		c.Advance(time.Minute)
		assert.True(c.T, apierrors.IsTooManyRequests(evict(c, pods[1])), "a sick pod stays while the workload is under its budget")
		sim.Edit(c, "web", func(b *policyv1.PodDisruptionBudget) { b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) })
		assert.NoError(c.T, evict(c, pods[1]))
	})
}

func TestAnOrderedStatefulSetReplacesNoPodBehindASickOne(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		withoutTenon(c, sim.StatefulSet("db", 2, "100m"))
		mend := c.Break(sim.NeverReady, sim.ThePod(c.Pods("db")[0]))
		c.Delete(c.Pods("db")[1])
		c.Advance(time.Hour)
		assert.Len(c.T, c.Pods("db"), 1)
		mend()
		c.Advance(time.Minute)
		assert.Equal(c.T, 2, c.Ready("db"))
	})
}

func TestThePodsOfAnUnreachableNodeAreEvictedAfterFiveMinutes(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		withoutTenon(c, sim.Deployment("web", 1, "100m"))
		pod := c.Pods("web")[0]
		c.Disconnect(pod.Spec.NodeName)
		c.Advance(5 * time.Minute)
		assert.Zero(c.T, c.Ready("web"))
		assert.Len(c.T, c.Pods("web"), 1)
		c.Advance(time.Minute)
		assert.NotNil(c.T, sim.Get[*corev1.Pod](c, pod.Name).DeletionTimestamp)
		assert.Len(c.T, c.Pods("web"), 2)
	})
}
