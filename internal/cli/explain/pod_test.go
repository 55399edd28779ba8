package explain

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func viewOf(c *ct.Cluster) *View {
	return &View{Snapshot: c.Snapshot(), Now: ct.Now(), Leader: Leader{Identity: "tenon"}}
}

// ask is tenon explain NAME.
func ask[R Report](t *testing.T, v *View, name string) R {
	t.Helper()
	target, err := v.FindAny("", name)
	require.NoError(t, err)
	report, err := target.Explain()
	require.NoError(t, err)
	require.IsType(t, *new(R), report)
	return report.(R)
}

func TestExplainPod(t *testing.T) {
	c := ct.New()
	c.Node("n", c.Pool("default"), "S", ct.ZoneA, ct.Pod("running", "1"))
	c.Claim("c", v1.NodeClaimSpec{NodePool: "default", Revision: "default-1", InstanceTypes: []string{"S"}, Pods: []string{"default/planned"}})
	c.Pending(ct.Pod("small", "1"), ct.Pod("planned", "2"), ct.Pod("large", "8"), ct.Pod("huge", "9"), ct.Pod("agent", "1", ct.OwnedBy("DaemonSet")),
		ct.Pod("huge", "9", func(p *corev1.Pod) { p.Namespace = "other" }),
		ct.Pod("gated", "1", func(p *corev1.Pod) {
			p.Spec.SchedulingGates, p.Status.Conditions = []corev1.PodSchedulingGate{{Name: "example.com/quota"}}, nil
		}))
	c.Pending(ct.Pod("unseen", "8", func(p *corev1.Pod) { p.Spec.SchedulerName, p.Status.Conditions = "volcano", nil }), ct.Pod("stateful", "0", func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
	}))
	c.Add(&storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "late"}, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)},
		&corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "data", Annotations: map[string]string{"volume.kubernetes.io/selected-node": "n"}},
			Spec:       corev1.PersistentVolumeClaimSpec{StorageClassName: new("late")},
		})
	view := viewOf(c)
	for name, want := range map[string]struct {
		state PodState
		text  string
	}{
		"running":    {PodScheduled, "on node n"},
		"small":      {PodFits, "node n has room"},
		"unseen":     {PodNeedsNode, "its scheduler volcano"},
		"stateful":   {PodFits, "PersistentVolumeClaim data"},
		"planned":    {PodWaiting, "NodeClaim c"},
		"large":      {PodNeedsNode, "on-demand L"},
		"other/huge": {PodUnschedulable, "needs 9 CPUs"},
		"agent":      {PodUnschedulable, "DaemonSet"},
		"gated":      {PodUnschedulable, "scheduling gate example.com/quota"},
	} {
		report := ask[*Pod](t, view, name)
		assert.Equal(t, want.state, report.State, name)
		assert.Contains(t, report.Message, want.text)
	}
	_, err := view.FindPods("", "huge")
	require.ErrorContains(t, err, "name one of default/huge, other/huge")
	_, err = view.FindPods("other", "small")
	require.ErrorContains(t, err, "no pod other/small")
}

func TestExplainPodOfADaemonSet(t *testing.T) {
	for name, tc := range map[string]struct {
		cpu    string
		paused bool
		state  PodState
		text   string
	}{
		"it gets room":       {cpu: "1", state: PodNeedsNode, text: "node n has too little cpu left, so its pods move"},
		"the pool is paused": {cpu: "1", paused: true, state: PodUnschedulable, text: "paused"},
		"no type holds it":   {cpu: "9", state: PodUnschedulable, text: "no instance type of pool default holds it"},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			pool := c.Pool("default")
			pool.Spec.Disruption.Paused = tc.paused
			c.Node("n", pool, "S", ct.ZoneA, ct.Pod("web", "1500m"))
			c.Pending(ct.DaemonPod(c.DaemonSet("agent", tc.cpu), "n"))
			view := viewOf(c)
			report := view.Pod(view.Snapshot.Pending[0])
			assert.Equal(t, tc.state, report.State)
			assert.Contains(t, report.Message, tc.text)
			assert.Equal(t, "n", report.Node)
		})
	}
}
