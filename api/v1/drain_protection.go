package v1

// The Cluster Autoscaler's annotations, which workloads and charts bring along.
const (
	// AnnotationSafeToEvict is "false" on a pod that no voluntary move may evict. With "true", one may
	// evict a pod although it has no controller or has not finished.
	AnnotationSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	// AnnotationScaleDownDisabled is "true" on a node that no voluntary move may remove.
	AnnotationScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// TaintAwaitingJobs (NoSchedule) keeps new Jobs off a node that has to go, so that its last one ends.
// On a node of Karpenter's, its value is the Unix time at which it lapses unless `tenon migrate` renews it.
const TaintAwaitingJobs = "tenon.sh/awaiting-jobs"
