package scheduling_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/harness"
)

var clusters = flag.Uint64("clusters", 8, "how many random clusters the differential test tries")

// Spread constraints look at every node, so the clusters take turns in a sandbox of their own.
func TestKubeSchedulerAcceptsEachPlacement(t *testing.T) {
	h := harness.New(t, harness.Options{})
	placements := 0
	for seed := range *clusters {
		c := schedulertest.Random(seed)
		world, err := schedulertest.Judge(c, scheduler.Provision(c.Snapshot(), clustertest.Now()), seed)
		require.NoError(t, err)
		r := &replay{Test: h}
		r.setUp(c, world)
		for _, b := range world.Planned {
			require.Equal(t, b.Node.Name, r.schedule(b.Pod, b.Node.Name), "pod %s", b.Pod.Name)
		}
		placements += len(world.Planned)
		r.tearDown()
	}
	require.Greater(t, placements, 5*int(*clusters))
	t.Logf("kube-scheduler accepted %d placements", placements)
}

// replay puts one random cluster in the API server.
type replay struct {
	*harness.Test
	made []client.Object
}

func (r *replay) create(obj client.Object) {
	require.NoError(r.T, r.Client.Create(r.T.Context(), obj))
	r.made = append(r.made, obj)
}

func (r *replay) setUp(c *clustertest.Cluster, world *schedulertest.World) {
	for _, obj := range c.Objects {
		switch obj.(type) {
		case *corev1.Namespace, *corev1.PersistentVolume, *corev1.PersistentVolumeClaim, *storagev1.CSINode:
			require.NoError(r.T, r.Client.Create(r.T.Context(), obj.DeepCopyObject().(client.Object)))
		}
	}
	var nodes []*corev1.Node
	for _, n := range world.Nodes {
		n = n.DeepCopy()
		n.Spec.ProviderID, n.Annotations = "", map[string]string{kubelet.AnnotationNodeState: kubelet.NodeReady}
		r.create(n)
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		r.WaitFor(n, "the node to be ready", func() bool {
			return !slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
		})
	}
	for _, obj := range c.Objects {
		if claim, ok := obj.DeepCopyObject().(*corev1.PersistentVolumeClaim); ok {
			r.WaitFor(claim, "the claim to be bound", func() bool { return claim.Status.Phase == corev1.ClaimBound })
		}
	}
	for _, p := range world.Running {
		r.create(bare(p))
	}
	r.catchUp()
}

// bare returns a pod without an owner, which the garbage collector would miss.
func bare(p *corev1.Pod) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name, Labels: p.Labels}, Spec: *p.Spec.DeepCopy()}
}

// catchUp returns once kube-scheduler has seen every change to Nodes so far: it learns of them in
// order, so it has when it binds a pod to a node that was made last.
func (r *replay) catchUp() {
	node := r.Node(fmt.Sprint("marker-", rand.Uint32()), "1", "1Gi")
	pod := r.Pod(node.Name, "0")
	pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node.Name}
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	marker := &replay{Test: r.Test}
	marker.create(node)
	marker.create(pod)
	r.WaitFor(pod, "the marker to be bound", func() bool { return pod.Spec.NodeName != "" })
	marker.tearDown()
}

// schedule asks kube-scheduler for a node and returns the one that it chose, or else its refusal.
// It tries a nominated node first, with all its filters, so the pod's own constraints stay as they are.
func (r *replay) schedule(p *corev1.Pod, node string) string {
	ctx := r.T.Context()
	p = bare(p)
	p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/turn"}}
	r.create(p)
	patch := func(format string, args ...any) client.Patch {
		return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
	}
	require.NoError(r.T, r.Client.Status().Patch(ctx, p, patch(`{"status":{"nominatedNodeName":%q}}`, node)))
	require.NoError(r.T, r.Client.Patch(ctx, p, patch(`{"spec":{"schedulingGates":null}}`)))

	changes, err := r.Clientset.CoreV1().Pods(p.Namespace).Watch(ctx, metav1.ListOptions{
		FieldSelector: "metadata.name=" + p.Name, ResourceVersion: p.ResourceVersion, TimeoutSeconds: new(int64(120)),
	})
	require.NoError(r.T, err)
	defer changes.Stop()
	for change := range changes.ResultChan() {
		require.Equal(r.T, watch.Modified, change.Type)
		p = change.Object.(*corev1.Pod)
		if p.Spec.NodeName != "" {
			return p.Spec.NodeName
		}
		for _, c := range p.Status.Conditions {
			if c.Reason == corev1.PodReasonUnschedulable {
				return c.Message
			}
		}
	}
	return "no answer"
}

func (r *replay) tearDown() {
	for _, obj := range slices.Backward(r.made) {
		require.NoError(r.T, r.Client.Delete(r.T.Context(), obj, client.GracePeriodSeconds(0)))
	}
}
