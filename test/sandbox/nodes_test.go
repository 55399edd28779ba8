package sandbox_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/harness"
)

func TestInstanceJoinsAsItsUserDataSays(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	id, node := launch{
		instanceType: "g5.xlarge", image: awssim.Image{Variant: "nvidia"},
		editUserData: strings.NewReplacer("    flags:", "    config: {maxPods: 12, registerWithTaints: [{key: team, value: ml, effect: NoSchedule}]}\n    flags:"),
	}.join(h)

	h.WaitCondition(node, "Ready", metav1.ConditionTrue)
	assert.Equal(t, "aws:///"+node.Labels[corev1.LabelTopologyZone]+"/"+id, node.Spec.ProviderID)
	assert.Subset(t, node.Labels, map[string]string{harness.TestLabel: h.Name, corev1.LabelInstanceTypeStable: "g5.xlarge"})
	assert.Contains(t, node.Spec.Taints, corev1.Taint{Key: "team", Value: "ml", Effect: corev1.TaintEffectNoSchedule})
	assert.Equal(t, "12", node.Status.Allocatable.Pods().String())
	assert.Equal(t, "1", node.Status.Allocatable.Name("nvidia.com/gpu", "").String())
	assert.Contains(t, node.Status.NodeInfo.KubeletVersion, "v"+h.ControlPlane.Version+".")
}

func TestInstanceDoesNotJoin(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	edit := func(old, with string) launch { return launch{editUserData: strings.NewReplacer(old, with)} }
	for reason, l := range map[string]launch{
		"cluster's name":        edit("name: sandbox", "name: other"),
		"cluster's endpoint":    edit("https://", "https://not-"),
		"certificate authority": edit(base64.StdEncoding.EncodeToString(h.ControlPlane.CA), "b3RoZXI="),
		"may not give itself":   edit("--node-labels=", "--node-labels=node-role.kubernetes.io/worker=,"),
		"for Bottlerocket":      {image: awssim.Image{Family: awssim.Bottlerocket}},
		"never-joins":           {image: awssim.Image{Fault: awssim.ImageFault{NeverJoins: true}}},
		"no access entry":       {noProfile: true},
	} {
		id := l.start(h)[0]
		h.Until("a verdict on "+reason, func() bool { return h.Kubelets.JoinError(id) != nil })
		assert.ErrorContains(t, h.Kubelets.JoinError(id), reason)
	}
	_, good := launch{}.join(h)
	var nodes corev1.NodeList
	require.NoError(t, h.Client.List(t.Context(), &nodes, client.MatchingLabels{harness.TestLabel: h.Name}))
	require.Len(t, nodes.Items, 1)
	assert.Equal(t, good.Name, nodes.Items[0].Name)
}

func TestBootTime(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	slow := nodeOf(h, launch{tags: map[string]string{kubelet.TagBootTime: "1h"}}.start(h)[0])
	launch{tags: map[string]string{kubelet.TagBootTime: "1s"}}.join(h)
	assert.True(t, apierrors.IsNotFound(h.Client.Get(t.Context(), client.ObjectKeyFromObject(slow), slow)))
}

// The test is not parallel, as it changes how every instance boots.
func TestDevicesAppearAfterTheirDelay(t *testing.T) {
	h := suite.Test(t)
	const delay = time.Second
	h.Kubelets.Behave(func(b *kubelet.Behavior) { b.DeviceDelay = delay })
	defer h.Kubelets.Behave(func(b *kubelet.Behavior) { b.DeviceDelay = 0 })

	start := time.Now()
	_, node := launch{instanceType: "g5.xlarge", image: awssim.Image{Variant: "nvidia"}}.join(h)
	h.WaitFor(node, "its GPU reported", func() bool { return node.Status.Allocatable.Name("nvidia.com/gpu", "").Value() == 1 })
	assert.GreaterOrEqual(t, time.Since(start), delay)
	assert.Equal(t, "3920m", node.Status.Allocatable.Cpu().String())
}

func TestHeartbeatEndsWithTheInstance(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	leaseOf := func(node *corev1.Node) *coordinationv1.Lease {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: node.Name}}
		h.WaitFor(lease, "created", func() bool { return true })
		return lease
	}
	id, node := launch{}.join(h)
	dead := leaseOf(node)
	require.NoError(t, h.AWS.Terminate(id))
	terminated := time.Now()

	// The later node renews later, so by then the dead one's turn has passed.
	_, node = launch{tags: map[string]string{kubelet.TagBootTime: "1s"}}.join(h)
	live := leaseOf(node)
	first := live.Spec.RenewTime.Time
	h.WaitFor(live, "renewed", func() bool { return live.Spec.RenewTime.After(first) })
	h.Get(dead)
	assert.True(t, dead.Spec.RenewTime.Time.Before(terminated))
}

func TestNodeWaitsForItsCNI(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	_, node := launch{tags: map[string]string{kubelet.TagRequireCNI: "true"}}.join(h)
	assert.Contains(t, h.WaitCondition(node, "Ready", metav1.ConditionFalse).Message, "network plugin")

	web := h.Deployment("web", 1, "100m")
	h.Create(web, h.CNI())
	h.WaitCondition(node, "Ready", metav1.ConditionTrue)
	h.WaitAvailable(web)
}

func TestUnhealthyNodeRecovers(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	node, web := h.Node("a", "2", "4Gi"), h.Deployment("web", 2, "100m")
	h.Create(node, web)
	for state, taint := range map[string]string{kubelet.NodeNotReady: corev1.TaintNodeNotReady, kubelet.NodeUnreachable: corev1.TaintNodeUnreachable} {
		h.WaitPods("web", 2)
		h.SetNodeState(node.Name, state)
		h.WaitFor(node, "tainted "+taint, func() bool { return hasTaint(node, taint) })
		h.WaitPods("web", 0)
		h.SetNodeState(node.Name, kubelet.NodeReady)
	}
	h.WaitPods("web", 2)
}

func TestImageFailsAfterAWhile(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	start := time.Now()
	_, node := launch{image: awssim.Image{Fault: awssim.ImageFault{FailsAfter: 2 * time.Second}}}.join(h)
	h.WaitCondition(node, "Ready", metav1.ConditionFalse)
	assert.GreaterOrEqual(t, time.Since(start), 2*time.Second)
}

// BenchmarkThousandNodes launches 1,000 nodes and runs 10,000 pods on them.
func BenchmarkThousandNodes(b *testing.B) {
	b.Setenv(harness.TimeoutVariable, "30m")
	for b.Loop() {
		h := harness.New(b, harness.Options{})
		launch{count: 1000}.start(h)
		web := h.Deployment("web", 10000, "100m")
		h.Create(web)
		h.WaitAvailable(web)
	}
}
