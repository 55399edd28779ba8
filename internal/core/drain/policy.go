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

// MaySurge reports whether the pod is a Deployment's only replica, and is to get its successor before it is evicted.
func (p Policy) MaySurge(pod *corev1.Pod) bool {
	choice := pod.Annotations[v1.AnnotationSurge]
	wanted := choice == "true" || choice != "false" && ptr.Deref(p.SurgeSingleReplicas, true)
	if !wanted || !health.Ready(pod) || Superseded(pod) || AllowsEviction(pod) && choice != "true" {
		return false
	}
	workload := cluster.WorkloadOf(pod)
	deployment := p.Deployments[types.NamespacedName{Namespace: workload.Namespace, Name: workload.Name}]
	if workload.Kind != cluster.KindDeployment || deployment == nil || Replicas(deployment.Spec.Replicas) != 1 {
		return false
	}
	return surges(deployment.Spec.Strategy, choice == "true" || p.SurgeSingleReplicas != nil) &&
		!slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return p.exclusive(pod.Namespace, v) })
}

// surges reports whether two pods may run at once. A maxSurge of 0 yields to a user who has asked for just that.
func surges(strategy appsv1.DeploymentStrategy, asked bool) bool {
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return false
	}
	update := strategy.RollingUpdate
	return asked || update == nil || update.MaxSurge == nil || v1.ShareOf(*update.MaxSurge, 1, true) > 0
}

// exclusive reports whether the volume is one that pods on two nodes cannot mount at once, as far as is known.
func (p Policy) exclusive(namespace string, volume corev1.Volume) bool {
	if volume.PersistentVolumeClaim == nil {
		return false
	}
	claim := p.VolumeClaims[types.NamespacedName{Namespace: namespace, Name: volume.PersistentVolumeClaim.ClaimName}]
	return claim == nil || !slices.ContainsFunc(claim.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool {
		return mode == corev1.ReadWriteMany || mode == corev1.ReadOnlyMany
	})
}

func (p Policy) disposable(pod *corev1.Pod) bool {
	return p.Rollback && !health.Ready(pod)
}

// beyondBudget reports whether the pod has failed on a node whose replacement may be the very cure. Its budget
// would otherwise wait for it to recover there. A pod that is only slow may be doing just that, unless the image is in doubt.
func (p Policy) beyondBudget(pod *corev1.Pod, now time.Time) bool {
	if p.Reason != v1.ReasonDrifted || health.Ready(pod) {
		return false
	}
	state := p.Timing.Pod(pod, now)
	return state.State == health.Failed && (state.Crashes || p.Unproven)
}

// stays reports whether the pod runs until the instance ends. A drain that could have waited
// evicts in the end even a pod that has asked for that, so that its workload and budget have their say.
func (p Policy) stays(pod *corev1.Pod) bool {
	byName, blanket := tolerance(pod)
	if ownedBy(pod, cluster.KindDaemonSet) {
		return byName || blanket
	}
	return static(pod) || byName && !p.Reason.Voluntary()
}

// keepsNode returns the budget that forbids the end of a Ready pod which no eviction can move, or nil. A
// budget that expects no pods, as happens to some kinds over a DaemonSet, would forbid that for ever.
func (p Policy) keepsNode(pod *corev1.Pod, budgets *Budgets) *Blocker {
	if !p.Reason.Voluntary() || !health.Ready(pod) || !p.stays(pod) {
		return nil
	}
	if matching := budgets.Matching(pod); len(matching) != 1 || matching[0].Status.ExpectedPods == 0 {
		return nil
	}
	return budgets.obstacle(pod)
}

// tier orders a drain so that what pods depend on outlives them: ordinary pods, ordinary DaemonSets,
// critical pods, critical DaemonSets. Pods that tolerate the drain's taint by name come after them all.
// Those that tolerate every taint come first, while the node is too full to be kube-scheduler's choice for their successors.
func (p Policy) tier(pod *corev1.Pod) int {
	const first, last = -1, 4
	switch byName, blanket := tolerance(pod); {
	case !p.Reason.Voluntary():
	case byName || p.stays(pod):
		return last
	case blanket:
		return first
	}
	return tier(pod)
}
