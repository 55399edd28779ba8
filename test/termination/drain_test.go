package termination

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/harness"
)

func TestDeletedClaimIsDrainedWithinItsBudget(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 3)
	budget := f.Budget("web", 2)
	f.start(budget)
	f.WatchBudget(budget)

	f.deleteAlone(f.claim)

	f.waitRemoved(v1.ReasonDeleted)
	f.WaitAvailable(f.web)
	assert.InDelta(t, 3, f.Metric("tenon_pods_drained_total", f.pool.Name, "evicted"), 0)
	f.WaitEvent(&f.pods[0], "Evicted")
}

func TestDeletedNodeWaitsForItsBudgets(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 2)
	first, second, logs := f.Budget("web", 1), f.Budget("web", 1), f.DaemonSet("logs", "10m")
	second.Name = "web-too"
	logs.Spec.Template.Spec.Tolerations = nil
	f.start(first, logs)
	// Kubernetes recounts only one of a pod's budgets when the pod changes, so the second comes once the first is right.
	f.WaitFor(first, "both pods counted", func() bool { return first.Status.DisruptionsAllowed == 1 })
	f.Create(second)
	f.pods = append(f.pods, f.WaitPods("logs", 1)...)

	f.deleteAlone(f.node)

	waiting := f.waitHeldBy("PodDisruptionBudgets").Waiting
	assert.Regexp(t, `pod \S+/web-\S+ is selected by PodDisruptionBudgets \S+/web and \S+/web-too`, waiting)
	f.requirePodsUntouched()
	f.Get(f.node)
	assert.Contains(t, f.node.Labels, corev1.LabelNodeExcludeBalancers)
	assert.Contains(t, f.node.Spec.Taints, corev1.Taint{Key: v1.TaintKarpenterDisrupted, Effect: corev1.TaintEffectNoSchedule})

	f.Delete(second)
	f.waitRemoved(v1.ReasonDeleted)
}

func TestRunningJobFinishesFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.pool.Spec.Disruption.ProtectJobs = true
	f.start(f.Job("report", "100m"))
	job := f.WaitPods("report", 1)[0]

	f.deleteAlone(f.claim)
	f.waitHeldBy("running Job")
	f.Get(&job)
	require.Nil(t, job.DeletionTimestamp)

	f.Annotate(&job, kubelet.AnnotationState, kubelet.PodSucceeded)
	f.waitRemoved(v1.ReasonDeleted)
}

func (f *fixture) attachVolume() *storagev1.VolumeAttachment {
	attachment := &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: f.Name},
		Spec: storagev1.VolumeAttachmentSpec{
			Attacher: "ebs.csi.aws.com", NodeName: f.node.Name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("data")},
		},
	}
	f.Create(attachment)
	return attachment
}

func TestInstanceOutlivesItsVolumesAndLoadBalancers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.pool.Spec.Disruption.DeregistrationDelay = "1h"
	f.start()
	attachment := f.attachVolume()

	f.deleteAlone(f.claim)
	f.waitHeldBy("volume data is still attached")
	f.Delete(attachment)
	f.waitHeldBy("load balancers")
	f.Update(f.pool, func() { f.pool.Spec.Disruption.DeregistrationDelay = "1s" })
	f.waitRemoved(v1.ReasonDeleted)
}

func TestRefusedTerminationIsShownAndRetried(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.start()
	lift := f.AWS.Inject(awssim.Fault{Kind: awssim.Denied, Action: "ec2:TerminateInstances", Mentions: f.claim.Status.Instance.ID})

	f.deleteAlone(f.claim)
	f.waitHeldBy("AWS denied ec2:TerminateInstances")
	f.Get(f.node)
	lift()
	f.waitRemoved(v1.ReasonDeleted)
}

func TestBlockedDrainEndsWithItsInstance(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.web.Spec.Template.Annotations[v1.AnnotationKarpenterDoNotDisrupt] = "true"
	f.start()

	f.deleteAlone(f.claim)
	f.waitHeldBy("do-not-disrupt")
	f.SetNodeState(f.node.Name, kubelet.NodeUnreachable)
	f.WaitCondition(f.node, string(corev1.NodeReady), metav1.ConditionUnknown)
	require.NoError(t, f.AWS.Terminate(f.claim.Status.Instance.ID))

	f.WaitGone(f.claim, f.node, &f.pods[0])
}

// The controller would also wait for the pools that other tests delete, so this one has a cluster of its own.
func TestForcedPoolDeletionTakesTheControllersNodeLast(t *testing.T) {
	t.Parallel()
	h := harness.New(t, harness.Options{Controller: true})
	pool, db, own := h.Pool("m5.large"), h.Deployment("db", 1, "1500m"), h.Pod(harness.ControllerPod, "1500m")
	db.Spec.Template.Annotations[kubelet.AnnotationStopAfter] = "1h"
	h.Create(h.Class(), pool, db, own, h.Budget("db", 1))
	slow := &h.WaitAvailable(db)[0]
	h.WaitPods(own.Name, 1)
	h.Get(own)
	claims := h.WaitClaims(pool.Name, 2)
	hosting, other := &claims[0], &claims[1]
	if other.Status.NodeName == own.Spec.NodeName {
		hosting, other = other, hosting
	}
	otherID := other.Status.Instance.ID

	h.Annotate(pool, v1.AnnotationForceDeleteAt, time.Now().Add(2*time.Second).Format(time.RFC3339))
	h.Delete(pool)

	h.WaitFor(hosting, "held back", func() bool {
		return hosting.Status.Departure != nil && hosting.Status.Departure.Waiting == "the node runs the controller, so it goes last"
	})
	h.Annotate(slow, kubelet.AnnotationStopAfter, "")
	h.WaitGone(hosting)
	instance, _ := h.AWS.Instance(otherID)
	assert.Equal(t, awssim.Terminated, instance.State)
	h.WaitGone(other, pool)
	assert.Empty(t, h.Instances(pool.Name))
	for _, event := range h.Events(own) {
		assert.NotContains(t, []string{"Evicted", "Deleted"}, event.Reason)
	}
}
