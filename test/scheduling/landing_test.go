package scheduling_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/test/harness"
)

func typesOf(claims []v1.NodeClaim) (types []string) {
	for _, claim := range claims {
		types = append(types, claim.Status.Instance.Type)
	}
	return types
}

func TestADaemonSetThatAdmissionEnlargesGetsALargerNode(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	heavy := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: h.Name}, Handler: "runc", Overhead: &nodev1.Overhead{PodFixed: clustertest.List("cpu", "500m")}}
	agent := h.DaemonSet("agent", "100m")
	agent.Spec.Template.Spec.RuntimeClassName = &heavy.Name
	// It gets no pod before the node opens, and so could lose its room to the other.
	agent.Spec.Template.Spec.Tolerations = nil
	h.Create(heavy, agent, h.Class(), h.Pool("c5.large", "c5.2xlarge"), h.Pod("app", "1500m"))
	h.WaitPods("app", 1)
	h.WaitPods("agent", 2)
	assert.ElementsMatch(t, []string{"c5.large", "c5.2xlarge"}, typesOf(h.Claims(h.Name)))
}

// Only the API server's managed fields tell such a pod from one that kube-scheduler has bound.
func TestAPodThatAnOperatorPutsOnEachNodeIsPlannedFor(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool := h.Pool("c5.large", "c5.2xlarge")
	pool.Spec.Template.Spec.StartupTaints = []v1.Taint{{Key: "example.com/operator", Effect: corev1.TaintEffectNoSchedule}}
	h.Create(h.Class(), pool, h.Pod("app", "1500m"))
	h.Until("a node", func() bool { return len(h.Nodes(h.Name)) > 0 })
	resident := h.Pod("resident", "600m")
	resident.Spec.NodeName = h.Nodes(h.Name)[0].Name
	h.Create(resident)
	h.Until("a second node", func() bool { return len(h.Nodes(h.Name)) > 1 })
	assert.ElementsMatch(t, []string{"c5.large", "c5.2xlarge"}, typesOf(h.Claims(h.Name)))
}

func TestAPodThatKubeSchedulerKeepsRefusingNoLongerFits(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool := h.Pool("m5.large")
	pool.Spec.Limits = clustertest.List("nodes", "1")
	driver := &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: h.Name}, Spec: storagev1.CSIDriverSpec{StorageCapacity: new(true), AttachRequired: new(false)}}
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: h.Name}, Provisioner: driver.Name, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: h.Name, Name: "scratch"}, Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: &class.Name, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{Requests: clustertest.List("storage", "100Gi")},
	}}
	pod := h.Pod("scratch", "100m")
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}}}
	h.Create(driver, class, claim, h.Class(), pool, pod)

	assert.Contains(t, h.WaitEvent(pool, "LaunchWasted").Message, "did not have enough free storage")
	explained := harness.Result{}
	h.Until("tenon explain to give up on the node", func() bool {
		explained = h.Tenon("explain", "pod", "scratch", "-n", h.Name)
		return !strings.Contains(explained.Stdout, "Fits")
	})
	require.Contains(t, explained.Stdout, "raise limits.nodes", explained.Stderr)
}
