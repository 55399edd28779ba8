package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func deploymentPod(name, hash string) *corev1.Pod {
	pod := ct.Pod(name+"-"+hash, "1")
	pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	return pod
}

func inSnapshot(pod *corev1.Pod) *cluster.Pod {
	c := ct.New()
	c.Pending(pod)
	return c.Snapshot().Pending[0]
}

func TestWorkloadOf(t *testing.T) {
	for want, pod := range map[string]*corev1.Pod{
		"Deployment default/web":  deploymentPod("web", "abc"),
		"ReplicaSet default/web":  ct.Pod("web", "1"),
		"StatefulSet default/web": ct.Pod("web", "1", ct.OwnedBy("StatefulSet")),
		"Job default/web":         ct.Pod("web", "1", ct.OwnedBy("Job")),
		"Pod default/web":         ct.Pod("web", "1", func(p *corev1.Pod) { p.OwnerReferences = nil }),
		"ReplicaSet default/odd":  ct.Pod("odd", "1", ct.Annotate(v1.AnnotationSuperseded, "not JSON")),
	} {
		assert.Equal(t, want, cluster.WorkloadOf(pod).String())
	}
}

func TestVersionsTellTemplatesApart(t *testing.T) {
	statefulPod := func(name, hash string) *corev1.Pod {
		return ct.Pod(name, "1", ct.OwnedBy("StatefulSet"), func(p *corev1.Pod) { p.Labels[appsv1.ControllerRevisionHashLabelKey] = hash })
	}
	for kind, podOf := range map[string]func(name, hash string) *corev1.Pod{"Deployment": deploymentPod, "StatefulSet": statefulPod} {
		first, second, namesake := inSnapshot(podOf("web", "abc")), inSnapshot(podOf("web", "def")), inSnapshot(podOf("web-api", "abc"))
		assert.NotEqual(t, first.Version(), second.Version(), kind)
		assert.True(t, cluster.IsVersionOf(second.Version(), first.Workload()), kind)
		assert.False(t, cluster.IsVersionOf(namesake.Version(), first.Workload()), kind)
		assert.False(t, cluster.IsJobVersion(first.Version()), kind)
	}
}

func TestJobsOfOneImageShareAVersion(t *testing.T) {
	monday, tuesday := inSnapshot(ct.Pod("monday", "1", ct.OwnedBy("Job"))), inSnapshot(ct.Pod("tuesday", "1", ct.OwnedBy("Job")))
	assert.Equal(t, monday.Version(), tuesday.Version())
	assert.True(t, cluster.IsJobVersion(monday.Version()))
}

func TestASupersededPodKeepsItsWorkloadAndCanBeReinstated(t *testing.T) {
	before, pod := inSnapshot(deploymentPod("web", "abc")), deploymentPod("web", "abc")
	cluster.Supersede(pod, ct.Now())
	assert.NotContains(t, pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)

	// Its ReplicaSet releases it, and the write is repeated after a restart.
	pod.OwnerReferences = nil
	cluster.Supersede(pod, ct.Now())
	assert.Equal(t, before.Workload(), inSnapshot(pod).Workload())
	assert.Equal(t, before.Version(), inSnapshot(pod).Version())

	cluster.Reinstate(pod)
	assert.Equal(t, before.Labels, pod.Labels)
	assert.Empty(t, pod.Annotations)
}

func TestWhichNodesAFailedMoveKeepsAPodOff(t *testing.T) {
	pod := inSnapshot(deploymentPod("web", "abc"))
	for name, tc := range map[string]struct {
		edit func(*v1.FailedMove)
		want bool
	}{
		"those of the revision":          {func(*v1.FailedMove) {}, true},
		"those of the architecture":      {func(m *v1.FailedMove) { m.Architecture = "amd64" }, true},
		"the node that it names":         {func(m *v1.FailedMove) { m.Node = "n" }, true},
		"none of another revision":       {func(m *v1.FailedMove) { m.Revision = "p-2" }, false},
		"none of another architecture":   {func(m *v1.FailedMove) { m.Architecture = "arm64" }, false},
		"none but the node it names":     {func(m *v1.FailedMove) { m.Node = "other" }, false},
		"none after a new template":      {func(m *v1.FailedMove) { m.Version = "earlier" }, false},
		"none if the pods fail anywhere": {func(m *v1.FailedMove) { m.State = v1.MoveUnrecovered }, false},
	} {
		t.Run(name, func(t *testing.T) {
			m := v1.FailedMove{Workload: pod.Workload(), Version: pod.Version(), State: v1.MoveTakenBack, Revision: "p-1"}
			tc.edit(&m)
			c := ct.New()
			pool := c.Pool("p")
			pool.Status.FailedMoves = []v1.FailedMove{m}
			c.Node("n", pool, "M", ct.ZoneA)
			s := c.Snapshot()
			avoided := s.FailedMoves().Avoiding(pod)
			assert.Equal(t, tc.want, len(avoided) == 1 && s.Node("n").BlamedBy(avoided[0].FailedMove))
		})
	}
}
