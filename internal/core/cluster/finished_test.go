package cluster_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

// endedPod returns a Job's pod whose container ended at Now.
func endedPod(name string, phase corev1.PodPhase, options ...ct.PodOption) *corev1.Pod {
	pod := ct.Bind(ct.Pod(name, "1", ct.OwnedBy("Job")), "n")
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	pod.Status.Phase = phase
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.NewTime(ct.Now())},
	}}}
	for _, option := range options {
		option(pod)
	}
	return pod
}

func TestPodsThatWereStoppedFromOutsideAreNotRecordedAsFinished(t *testing.T) {
	disrupted := func(p *corev1.Pod) {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}}
	}
	m := cluster.NewCache()
	for _, pod := range []*corev1.Pod{
		endedPod("succeeded", corev1.PodSucceeded),
		endedPod("failed", corev1.PodFailed),
		endedPod("evicted-by-kubelet", corev1.PodFailed, disrupted, func(p *corev1.Pod) { p.Status.Reason = "Evicted" }),
		endedPod("drained", corev1.PodFailed, disrupted),
		endedPod("deleted", corev1.PodFailed, func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.NewTime(ct.Now())) }),
		endedPod("never-scheduled", corev1.PodFailed, func(p *corev1.Pod) { p.Spec.NodeName = "" }),
		endedPod("stopped-server", corev1.PodSucceeded, func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyAlways }),
		endedPod("running", corev1.PodRunning),
	} {
		m.Set(pod)
	}
	outcomes := map[string]cluster.Outcome{}
	for _, p := range snapshotOf(m).Finished {
		outcomes[p.Key] = p.Outcome
	}
	assert.Equal(t, map[string]cluster.Outcome{
		"default/succeeded": cluster.Succeeded, "default/failed": cluster.Failed, "default/evicted-by-kubelet": cluster.Evicted,
	}, outcomes)
}

func TestAnOutcomeCountsOnceAndOutlivesItsPod(t *testing.T) {
	m, pod := cluster.NewCache(), endedPod("job", corev1.PodFailed)
	m.Set(pod)
	m.Set(pod.DeepCopy())
	m.Delete(pod)
	finished := snapshotOf(m).Finished
	require.Len(t, finished, 1)
	assert.Equal(t, "n", finished[0].Node)
	assert.Equal(t, ct.Now(), finished[0].At)
	assert.True(t, cluster.IsJobVersion(finished[0].Version))
}

func TestOldOutcomesAreForgottenAndSnapshotsKeepTheirs(t *testing.T) {
	const limit = 10_000
	m := cluster.NewCache()
	for i := range limit {
		m.Set(endedPod(fmt.Sprint(i), corev1.PodSucceeded))
	}
	full := snapshotOf(m).Finished
	m.Set(endedPod("last", corev1.PodSucceeded))
	later := snapshotOf(m).Finished
	require.Len(t, later, limit/2+1)
	assert.Equal(t, "default/last", later[limit/2].Key)
	assert.Equal(t, "default/0", full[0].Key)
}
