package launchcheck_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// world is a pool, and a pending pod of 1500m that its nodes are launched for.
type world struct {
	*ct.Cluster
	pool  *v1.NodePool
	pod   *corev1.Pod
	nodes int
}

func newWorld() *world {
	w := &world{Cluster: ct.New(), pod: ct.Pod("web", "1500m")}
	w.pool = w.Pool("p")
	w.Add(w.pod)
	return w
}

// launch adds a node of type S that was launched some minutes ago, and was up a minute later.
func (w *world) launch(minutesAgo int, faults ...fault) {
	w.nodes++
	m := w.Node(fmt.Sprint("n", w.nodes), w.pool, "S", ct.ZoneA)
	launched := ct.Now().Add(-time.Duration(minutesAgo) * time.Minute)
	m.Claim.CreationTimestamp = metav1.NewTime(launched)
	m.Node.CreationTimestamp = metav1.NewTime(launched.Add(time.Minute))
	for i := range m.Claim.Status.Conditions {
		m.Claim.Status.Conditions[i].LastTransitionTime = m.Node.CreationTimestamp
	}
	m.Claim.Spec.Pods, m.Claim.Spec.Requests = []string{"default/web"}, ct.List("cpu", "1500m", "pods", "1")
	for _, f := range faults {
		f(w, m)
	}
}

func (w *world) review() v1.LaunchStatus {
	s := w.Snapshot()
	w.pool.Status.Launches = launchcheck.NewChecker(s, ct.Now()).Review(s.Pool("p"))
	return w.pool.Status.Launches
}

type fault func(*world, ct.Machine)

func tainted(key string) fault {
	return func(_ *world, m ct.Machine) {
		m.Node.Spec.Taints = append(m.Node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
}

func running(name string, edit func(*corev1.Pod)) fault {
	return func(w *world, m ct.Machine) {
		pod := ct.Bind(ct.Pod(name+"-"+m.Node.Name, "1"), m.Node.Name)
		edit(pod)
		w.Add(pod)
	}
}

func static(pod *corev1.Pod) { pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "a"} }

func refusing(w *world, _ ct.Machine) {
	w.pod.Annotations = map[string]string{v1.AnnotationRefusedAt: ct.Now().Format(time.RFC3339)}
}

func TestWhichLaunchesAreWasted(t *testing.T) {
	for name, tc := range map[string]struct {
		fault      fault
		minutesAgo int
		seen       string
	}{
		"the pod has yet to be bound":        {fault: func(*world, ct.Machine) {}},
		"another pod has taken its room":     {fault: running("other", func(*corev1.Pod) {})},
		"a person has cordoned the node":     {fault: func(_ *world, m ct.Machine) { m.Node.Spec.Unschedulable = true }},
		"the node is left to repair":         {fault: func(_ *world, m ct.Machine) { m.Node.Status.Conditions = nil }},
		"the node was tainted long after":    {fault: tainted("late"), minutesAgo: 30},
		"the pod has grown since the plan":   {fault: func(w *world, _ ct.Machine) { w.pod.Spec.Containers[0].Resources.Requests = ct.List("cpu", "3") }},
		"the pod now selects another label":  {fault: func(w *world, _ ct.Machine) { w.pod.Spec.NodeSelector = map[string]string{"team": "a"} }},
		"the node has an undeclared taint":   {fault: tainted("surprise"), seen: "has the taint surprise:NoSchedule"},
		"the node is under pressure at once": {fault: tainted(corev1.TaintNodeDiskPressure), seen: "disk-pressure"},
		"a static pod takes its room":        {fault: running("static", static), seen: "has 1 left beside default/static-n1"},
		"a pod that selects the node takes its room": {seen: "beside default/pinned-n1", fault: running("pinned", func(pod *corev1.Pod) {
			pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "n1"}
		})},
		"the node has lost a label": {seen: "lacks the label kubernetes.io/os", fault: func(w *world, m ct.Machine) {
			w.pod.Spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
			delete(m.Node.Labels, corev1.LabelOSStable)
		}},
		"kube-scheduler has kept refusing the pod": {fault: refusing, seen: "kube-scheduler refuses it"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.launch(max(tc.minutesAgo, 3), tc.fault)
			status := w.review()
			if tc.seen == "" {
				assert.Empty(t, status.Wasted)
				return
			}
			require.Len(t, status.Wasted, 1)
			assert.Contains(t, status.Wasted[0].Message, tc.seen)
		})
	}
}

func TestARetryForgetsTheNodesThatAreStillThere(t *testing.T) {
	w := newWorld()
	w.launch(6, tainted("surprise"))
	w.launch(3, tainted("surprise"))
	w.review()
	assert.Empty(t, scheduler.Provision(w.Snapshot(), ct.Now()).Nodes)

	w.pool.Status.Launches = launchcheck.Retry(w.pool.Status.Launches, ct.Now())
	w.review()
	assert.Len(t, scheduler.Provision(w.Snapshot(), ct.Now()).Nodes, 1)
}

// Provisioning and the pool's controller each review the same nodes, in every pass.
func TestASecondReviewChangesNothing(t *testing.T) {
	faults := []fault{tainted("a"), tainted("b"), running("static", static), running("other", func(*corev1.Pod) {}), refusing}
	for seed := range uint64(300) {
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld()
		for range 1 + random.IntN(4) {
			w.launch(2+random.IntN(8), faults[random.IntN(len(faults))])
		}
		first := w.review()
		require.Equal(t, first, w.review(), "seed %d", seed)
	}
}
