package v1

// The Cluster Autoscaler's annotations, which workloads and charts bring along.
const (
	// AnnotationSafeToEvict with "false" protects a pod from voluntary disruption. With "true", the pod may be
	// evicted even if it has no controller or has not finished.
	AnnotationSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	// AnnotationScaleDownDisabled is "true" on a node that no voluntary move may remove.
	AnnotationScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// TaintAwaitingJobs (NoSchedule) keeps new Jobs off a node that is waiting for its Jobs to finish before it is
// removed. On a Karpenter node, its value is the Unix time at which it expires unless `tenon migrate` renews
// it.
const TaintAwaitingJobs = "tenon.sh/awaiting-jobs"
