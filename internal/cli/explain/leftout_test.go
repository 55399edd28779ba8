package explain

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/kube"
)

func TestEveryPodThatExistsIsFound(t *testing.T) {
	on := func(node string, phase corev1.PodPhase) ct.PodOption {
		return func(p *corev1.Pod) {
			p.Spec.NodeName = node
			p.Status.Phase = phase
		}
	}
	deleted := ct.Pod("deleted", "1")
	deleted.Finalizers = []string{"example.com/keep"}
	deleted.DeletionTimestamp = &metav1.Time{Time: ct.Now()}
	reader := fake.NewClientBuilder().WithScheme(kube.Scheme()).WithObjects(
		ct.Pod("done", "1", on("n", corev1.PodSucceeded), owned("Job", "report")), ct.Pod("failed", "1", on("", corev1.PodFailed)),
		ct.Pod("misbound", "1", on("typo", corev1.PodPending)), deleted,
	).Build()
	view, err := Read(t.Context(), reader, Leader{Identity: "tenon"})
	require.NoError(t, err)

	for name, want := range map[string]string{
		"done": "it has finished (Succeeded)", "failed": "it has finished (Failed)", "deleted": "it is being deleted",
		"misbound": "it is bound to a node that does not exist, typo",
	} {
		assert.Contains(t, ask[*Pod](t, view, name).Message, want)
	}
	assert.Equal(t, PodFinished, ask[*Groups](t, view, "job/report").Groups[0].State)
	pending := view.Pending("").Groups
	require.Len(t, pending, 1)
	assert.Equal(t, []string{"default/misbound"}, pending[0].Pods)
}

func TestAWorkloadsUnreadyPodsAreToldApart(t *testing.T) {
	c := ct.New()
	crashing := ct.Pod("web-abc-1", "100m", owned("ReplicaSet", "web-abc"))
	c.Node("n", c.Pool("main"), "S", ct.ZoneA, crashing, ct.Pod("web-abc-2", "100m", owned("ReplicaSet", "web-abc")))
	crashing.Status.Conditions = nil
	crashing.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}}}

	groups := ask[*Groups](t, viewOf(c), "deploy/web").Groups
	require.Len(t, groups, 2)
	assert.Equal(t, []string{"it is on a node of pool main; the pod is not Ready, because it is in CrashLoopBackOff"}, groups[0].Causes)
	assert.Equal(t, []string{"it is on a node of pool main"}, groups[1].Causes)
}
