package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/disruption"
)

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
	snapshot := c.Snapshot()
	for name, want := range map[string][2]string{
		"running":    {podScheduled, "on node n"},
		"small":      {podFits, "node n has room"},
		"unseen":     {podLaunching, "its scheduler volcano"},
		"stateful":   {podFits, "PersistentVolumeClaim data"},
		"planned":    {podWaiting, "NodeClaim c"},
		"large":      {podLaunching, "on-demand L"},
		"other/huge": {podUnschedulable, "needs 9 CPUs"},
		"agent":      {podUnschedulable, "DaemonSet"},
		"gated":      {podUnschedulable, "scheduling gate example.com/quota"},
	} {
		pod, err := findPod(snapshot, "", name)
		require.NoError(t, err)
		report := explainPod(snapshot, disruption.Ledger{}, pod, ct.Now())
		assert.Equal(t, want[0], report.State, name)
		assert.Contains(t, report.Message, want[1])
	}
	_, err := findPod(snapshot, "", "huge")
	require.ErrorContains(t, err, "name one of default/huge, other/huge")
	_, err = findPod(snapshot, "other", "small")
	require.ErrorContains(t, err, "no pod other/small")
}

func TestExplainPodOfADaemonSet(t *testing.T) {
	for name, tc := range map[string]struct {
		cpu         string
		paused      bool
		state, text string
	}{
		"it gets room":       {cpu: "1", state: podLaunching, text: "node n has too little cpu left, so its pods move"},
		"the pool is paused": {cpu: "1", paused: true, state: podUnschedulable, text: "paused"},
		"no type holds it":   {cpu: "9", state: podUnschedulable, text: "no instance type of pool default holds it"},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			pool := c.Pool("default")
			pool.Spec.Disruption.Paused = tc.paused
			c.Node("n", pool, "S", ct.ZoneA, ct.Pod("web", "1500m"))
			c.Pending(ct.DaemonPod(c.DaemonSet("agent", tc.cpu), "n"))
			snapshot := c.Snapshot()
			report := explainPod(snapshot, disruption.Ledger{}, snapshot.Pending[0], ct.Now())
			assert.Equal(t, tc.state, report.State)
			assert.Contains(t, report.Message, tc.text)
			assert.Equal(t, "n", report.Node)
		})
	}
}
