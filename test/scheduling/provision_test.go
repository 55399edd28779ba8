package scheduling_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"
	"github.com/tenon-sh/tenon/test/harness"
)

var suite = harness.Shared(harness.Options{Controller: true})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

func TestDeclaredFeaturesFromZero(t *testing.T) {
	t.Parallel()
	const feature = "RestartAllContainersOnContainerExits"
	h := suite.Test(t)
	oldClass, oldPool := h.Class(), h.Pool()
	oldClass.Name, oldPool.Name = h.Name+"-old", h.Name+"-old"
	oldClass.Spec.KubernetesVersion = "1.35"
	oldPool.Spec.Template.Spec.NodeClassRef.Name, oldPool.Spec.Weight = oldClass.Name, 10
	plain, picky := h.Pod("plain", "100m"), h.Pod("picky", "100m")
	schedulertest.RestartAllContainers(picky)
	h.Create(oldClass, oldPool)
	h.WaitCondition(oldPool, v1.ConditionReady, "True")

	h.Create(picky)
	h.Until("an event that names the feature", func() bool {
		return slices.ContainsFunc(h.Events(picky), func(e corev1.Event) bool { return strings.Contains(e.Message, "needs the node feature "+feature) })
	})
	assert.Empty(t, h.Claims(oldPool.Name), "no pool can serve the pod, so nothing is launched")
	explained := h.Tenon("explain", "pod", "picky", "-n", h.Name)
	assert.Contains(t, explained.Stdout, feature, explained.Stderr)

	h.Create(plain)
	h.WaitPods("plain", 1)
	require.Contains(t, h.Nodes(oldPool.Name)[0].Status.NodeInfo.KubeletVersion, "v1.35")
	h.Until("kube-scheduler has refused the old node for its features", func() bool {
		return slices.ContainsFunc(h.Pods("picky")[0].Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Reason == corev1.PodReasonUnschedulable && strings.Contains(c.Message, "features")
		})
	})

	h.Create(h.Class(), h.Pool())
	node := &corev1.Node{}
	node.Name = h.WaitPods("picky", 1)[0].Spec.NodeName
	h.Get(node)
	assert.Equal(t, h.Name, node.Labels[v1.LabelNodePool], "the lighter pool has the newer kubelet")
	assert.Contains(t, node.Status.DeclaredFeatures, feature)
	assert.Len(t, h.Instances(oldPool.Name), 1)
	assert.Len(t, h.Instances(h.Name), 1)
}

func TestSpreadWorkloadGetsOneNodeAZone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool, web := h.Pool(), h.Deployment("web", 12, "400m")
	web.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, MinDomains: new(int32(3)), TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: web.Spec.Selector,
	}}
	h.Create(web)
	h.Until("all pods to exist", func() bool { return len(h.Pods("web")) == 12 })
	h.Create(h.Class(), pool)
	h.WaitAvailable(web)
	var zones []string
	for _, claim := range h.WaitClaims(pool.Name, 3) {
		zones = append(zones, claim.Status.Instance.Zone)
	}
	assert.ElementsMatch(t, []string{"us-east-1a", "us-east-1b", "us-east-1c"}, zones)
}

func TestHeadroomIsRestoredAsPodsTakeIt(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool := h.Pool("m5.large")
	pool.Spec.Headroom = &v1.Headroom{Slots: 1, Requests: clustertest.List("cpu", "1")}
	h.Create(h.Class(), pool)
	first := h.WaitClaims(pool.Name, 1)[0]
	h.Create(h.Pod("web", "1"))
	assert.Equal(t, first.Status.NodeName, h.WaitPods("web", 1)[0].Spec.NodeName)
	h.WaitClaims(pool.Name, 2)
}
