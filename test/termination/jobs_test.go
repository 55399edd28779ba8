package termination

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// Of two minutes' warning, one Job has time to be evicted. One is deleted at once to have its grace period, and one is protected until then.
func spotWarningToJobs(f *fixture, t *testing.T) {
	var jobs []*batchv1.Job
	f.start()
	for name, grace := range map[string]int64{"evicted": 30, "deleted": 120, "protected": 115} {
		job := f.Job(name, "100m")
		job.Spec.BackoffLimit = new(int32(0))
		job.Spec.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
			Action:          batchv1.PodFailurePolicyActionIgnore,
			OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget}},
		}}}
		job.Spec.Template.Spec.TerminationGracePeriodSeconds = &grace
		if name == "protected" {
			job.Spec.Template.Annotations[v1.AnnotationKarpenterDoNotDisrupt] = "true"
		}
		f.Create(job)
		jobs = append(jobs, job)
	}
	for _, job := range jobs {
		f.WaitPods(job.Name, 1)
	}

	require.NoError(t, f.AWS.Reclaim(f.claim.Status.Instance.ID, time.Hour))
	f.waitRemoved(v1.ReasonInterrupted)

	retried := func(pod corev1.Pod) bool { return pod.Spec.NodeName != f.node.Name && cluster.NewPod(&pod).Ready() }
	for _, job := range jobs {
		f.WaitFor(job, "a verdict", func() bool { return job.Status.Failed > 0 || slices.ContainsFunc(f.Pods(job.Name), retried) })
		assert.Zero(t, job.Status.Failed, job.Name)
	}
}
