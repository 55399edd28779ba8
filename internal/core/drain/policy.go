package drain

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
)

// Policy is how the pods of one node are treated.
type Policy struct {
	v1.Drain
	Reason v1.DisruptionReason
	// Rollback deletes pods that are not ready directly, unless that would lose work: no annotation or budget protects them.
	Rollback bool
	// Unproven says that the node's image has never baked in its pool.
	Unproven bool
	Timing   health.Timing
	// Deployments and VolumeClaims tell which pods can run beside their successors.
	Deployments  map[types.NamespacedName]*appsv1.Deployment
	VolumeClaims map[types.NamespacedName]*corev1.PersistentVolumeClaim
}

// PolicyFor returns the policy under which the node would leave for the reason. Its pool is nil if that is gone.
func PolicyFor(s *cluster.Snapshot, pool *cluster.Pool, n *cluster.Node, reason v1.DisruptionReason, rollback bool) Policy {
	declared := &v1.NodePool{}
	if pool != nil {
		declared = pool.NodePool
	}
	instance := n.Claim.Status.Instance
	baked := instance != nil && slices.ContainsFunc(declared.Status.BakedImages, func(b v1.BakedImage) bool { return b.ID == instance.ImageID })
	return Policy{
		Drain: declared.Spec.Disruption.Drain, Reason: reason, Rollback: rollback, Unproven: !baked,
		Timing: health.TimingOf(&declared.Spec.Rollout), Deployments: s.Deployments, VolumeClaims: s.VolumeClaims,
	}
}

// Replicas returns a workload's spec.replicas, which the API server defaults to 1.
func Replicas(declared *int32) int { return int(ptr.Deref(declared, 1)) }

// ForcesEvictions reports whether a pod is deleted once its eviction has been refused often enough.
func (p Policy) ForcesEvictions() bool {
	return p.MaxEvictionAttempts > 0 && p.OnEvictionFailure == v1.EvictionForce
}

// MaySurge reports whether the pod is a Deployment's only replica, and is to get its successor before it is evicted.
func (p Policy) MaySurge(pod *corev1.Pod) bool {
	optedIn := pod.Annotations[v1.AnnotationSurge] == "true"
	optedOut := pod.Annotations[v1.AnnotationSurge] == "false" || AllowsEviction(pod)
	byDefault := !optedOut && ptr.Deref(p.SurgeSingleReplicas, true)
	wanted := optedIn || byDefault
	if !wanted || !health.Ready(pod) || Superseded(pod) {
		return false
	}
	workload := cluster.WorkloadOf(pod)
	deployment := p.Deployments[types.NamespacedName{Namespace: workload.Namespace, Name: workload.Name}]
	if workload.Kind != cluster.KindDeployment || deployment == nil || Replicas(deployment.Spec.Replicas) != 1 {
		return false
	}
	explicit := optedIn || p.SurgeSingleReplicas != nil
	return strategyAllowsSurge(deployment.Spec.Strategy, explicit) &&
		!slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return p.isSingleNodeVolume(pod.Namespace, v) })
}

// strategyAllowsSurge reports whether two pods may run at once. A user's explicit request overrides a maxSurge of 0, but not Recreate.
func strategyAllowsSurge(strategy appsv1.DeploymentStrategy, explicit bool) bool {
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return false
	}
	update := strategy.RollingUpdate
	return explicit || update == nil || update.MaxSurge == nil || v1.ShareOf(*update.MaxSurge, 1, true) > 0
}

// isSingleNodeVolume reports whether the volume is one that pods on two nodes cannot mount at once, as far as is known.
func (p Policy) isSingleNodeVolume(namespace string, volume corev1.Volume) bool {
	if volume.PersistentVolumeClaim == nil {
		return false
	}
	claim := p.VolumeClaims[types.NamespacedName{Namespace: namespace, Name: volume.PersistentVolumeClaim.ClaimName}]
	return claim == nil || !slices.ContainsFunc(claim.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool {
		return mode == corev1.ReadWriteMany || mode == corev1.ReadOnlyMany
	})
}

func (p Policy) deletedInRollback(pod *corev1.Pod) bool {
	return p.Rollback && !health.Ready(pod)
}

// failedOnDriftedNode reports whether the pod has failed on a node whose replacement may be the cure. Such a pod is deleted
// in spite of its budget, which would wait for it to recover there. One that is only slow counts only if the image is unproven.
func (p Policy) failedOnDriftedNode(pod *corev1.Pod, now time.Time) bool {
	if p.Reason != v1.ReasonDrifted || health.Ready(pod) {
		return false
	}
	h := p.Timing.Pod(pod, now)
	nodeMayBeCause := h.Crashes || p.Unproven
	return h.State == health.Failed && nodeMayBeCause
}

// endsWithInstance reports whether the pod is never evicted. A voluntary drain does evict, last of all, a pod
// that tolerates its taint by name, so that the pod's workload and budget have their say.
func (p Policy) endsWithInstance(pod *corev1.Pod) bool {
	byName, blanket := drainTolerations(pod)
	switch {
	case ownedBy(pod, cluster.KindDaemonSet):
		return byName || blanket
	case isStatic(pod):
		return true
	}
	return byName && !p.Reason.Voluntary()
}

// unmovableBlocker returns the budget that forbids ending a Ready pod which no eviction can move, or nil.
// A budget that expects no pods is ignored: some kinds over a DaemonSet do so, and would block for ever.
func (p Policy) unmovableBlocker(pod *corev1.Pod, budgets *Budgets) *Blocker {
	if !p.Reason.Voluntary() || !health.Ready(pod) || !p.endsWithInstance(pod) {
		return nil
	}
	if matching := budgets.Matching(pod); len(matching) != 1 || matching[0].Status.ExpectedPods == 0 {
		return nil
	}
	return budgets.blocker(pod)
}

func (p Policy) tier(pod *corev1.Pod) tier {
	if !p.Reason.Voluntary() {
		return dependencyTier(pod)
	}
	byName, blanket := drainTolerations(pod)
	switch {
	case byName || p.endsWithInstance(pod):
		return tierLast
	case blanket:
		return tierToleratesAll
	}
	return dependencyTier(pod)
}

// ForcedDeletionMessage tells a forced deletion from a teardown of the cluster, whose departures have the same reason.
func ForcedDeletionMessage(pool string) string {
	return "the deletion of pool " + pool + " alone is forced"
}
