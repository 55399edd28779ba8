package migrate_test

import (
	"context"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/budget"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/harness"
)

// serve starts a Deployment without a PodDisruptionBudget, and fails the test if a removal leaves it fewer than minReady pods.
func (k *karpenter) serve(name string, replicas int32, minReady int) *appsv1.Deployment {
	d := k.Deployment(name, replicas, "200m")
	d.Spec.Template.Annotations = map[string]string{kubelet.AnnotationReadyAfter: "1s"}
	k.Create(d)
	k.WaitAvailable(d)
	watcher, err := budget.Watch(k.T.Context(), k.Clientset, d.Namespace, labels.SelectorFromSet(d.Spec.Selector.MatchLabels), minReady)
	require.NoError(k.T, err)
	k.T.Cleanup(func() { assert.NoError(k.T, watcher.Stop(context.Background()), name) })
	k.Until("the controller to lead", k.Controller.Leading)
	return d
}

// useBadImage creates Tenon's pool ahead of the migration, with an image on which every pod crashes.
func (k *karpenter) useBadImage(toleration v1.Duration) (*v1.EC2NodeClass, *v1.NodePool) {
	class, pool := k.Class(), k.Pool("m5.large")
	k.UseNewImage(class, awssim.ImageFault{CrashesPods: true})
	pool.Spec.Rollout.Gates.Toleration = toleration
	k.Create(class, pool)
	return class, pool
}

// assertNodeIsOpen checks that Karpenter's only node is open and staying, and returns it.
func (k *karpenter) assertNodeIsOpen() *corev1.Node {
	claims := k.claims(k.T.Context())
	require.Len(k.T, claims, 1)
	assert.Nil(k.T, claims[0].GetDeletionTimestamp())
	node := k.node(claims[0].GetName())
	assert.False(k.T, cluster.HasTaint(node, v1.TaintDisrupted))
	assert.NotContains(k.T, node.Labels, corev1.LabelNodeExcludeBalancers)
	return node
}

// assertOnKarpenter checks that the Deployments' pods are Ready on Karpenter's only node, and that it is open and staying.
func (k *karpenter) assertOnKarpenter(deployments ...*appsv1.Deployment) {
	node := k.assertNodeIsOpen()
	for _, d := range deployments {
		for _, pod := range k.WaitAvailable(d) {
			assert.Equal(k.T, node.Name, pod.Spec.NodeName)
			assert.False(k.T, drain.Superseded(&pod))
		}
	}
}

func (k *karpenter) onlyPod(name string) types.UID { return k.WaitPods(name, 1)[0].UID }

func TestPodsLeaveUnderTheirAllowances(t *testing.T) {
	t.Parallel()
	k := newKarpenter(suite.Test(t), 1, goodImage)
	web, single := k.serve("web", 4, 3), k.serve("single", 1, 1)

	result := k.migrate()
	require.Zero(t, result.Code, result.Stdout+result.Stderr)
	assert.Empty(t, k.claims(t.Context()))
	for _, pod := range slices.Concat(k.WaitAvailable(web), k.WaitAvailable(single)) {
		assert.Equal(t, k.Name, k.node(pod.Spec.NodeName).Labels[v1.LabelNodePool])
	}
}

func TestABadImageIsTakenBackAndCorrected(t *testing.T) {
	t.Parallel()
	k := newKarpenter(suite.Test(t), 1, goodImage)
	web, single := k.serve("web", 4, 3), k.serve("single", 1, 1)
	original := k.onlyPod("single")
	class, pool := k.useBadImage("2s")

	result := k.migrate()
	require.Equal(t, 1, result.Code, result.Stdout)
	assert.Contains(t, result.Stderr, "failed the gate "+v1.FailureWorkloadsUnhealthy)
	assert.Len(t, slices.DeleteFunc(k.Pods("web"), func(pod corev1.Pod) bool { return !budget.Healthy(&pod) }), 4, "Ready pods when the command exits")
	k.assertOnKarpenter(web, single)
	assert.Equal(t, original, k.onlyPod("single"))
	k.WaitEvent(pool, "MoveTakenBack")

	k.Get(pool)
	bad := pool.Status.Rollout.TargetRevision
	k.Update(class, func() { k.UseNewImage(class, awssim.ImageFault{}) })
	k.WaitFor(pool, "the corrected revision", func() bool {
		return len(pool.Status.LaunchRevisions) > 0 && pool.Status.LaunchRevisions[0] != bad
	})
	result = k.migrate()
	require.Zero(t, result.Code, result.Stdout+result.Stderr)
	k.WaitAvailable(web)
	k.WaitAvailable(single)
}

func TestStoppingInMidDrainPutsPodsBack(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]syscall.Signal{"interrupted": syscall.SIGINT, "killed and aborted": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := newKarpenter(suite.Test(t), 1, goodImage)
			web, single := k.serve("web", 4, 3), k.serve("single", 1, 1)
			_, pool := k.useBadImage("1h")
			running := harness.Start(t, k.Command(harness.Program(t, "tenon"), "migrate", k.Name, "--yes"))
			k.Until("the single replica's successor", func() bool { return len(k.Pods("single")) == 2 })
			running.Signal(stop)
			require.Error(t, running.Wait())

			if stop == syscall.SIGKILL {
				result := k.Tenon("migrate", k.Name, "--abort")
				require.Zero(t, result.Code, result.Stderr)
				k.assertNodeIsOpen()
			}
			// The long toleration has kept the drain from failing before the signal. A pod that crashes comes back when it is over.
			k.Update(pool, func() { pool.Spec.Rollout.Gates.Toleration = "2s" })
			k.Until("the node to be reopened", func() bool { return k.node(k.Name + "-k0").Annotations[v1.AnnotationDeparture] == "" })
			k.assertOnKarpenter(web, single)
		})
	}
}
