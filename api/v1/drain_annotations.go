package v1

import "time"

// Annotations that users put on pods and nodes.
const (
	// AnnotationDoNotDisrupt is "true" on a pod or node, or on a pod a duration counted from its start.
	AnnotationDoNotDisrupt = "tenon.sh/do-not-disrupt"
	// AnnotationKarpenterDoNotDisrupt means the same.
	AnnotationKarpenterDoNotDisrupt = "karpenter.sh/do-not-disrupt"
	// AnnotationKarpenterDoNotEvict is its older spelling for pods.
	AnnotationKarpenterDoNotEvict = "karpenter.sh/do-not-evict"
	// AnnotationKarpenterDoNotConsolidate is "true" on a node that stays although it is empty or underutilized.
	AnnotationKarpenterDoNotConsolidate = "karpenter.sh/do-not-consolidate"
	// AnnotationAllowEviction is "true" on a pod that does not keep its node alive.
	AnnotationAllowEviction = "tenon.sh/allow-eviction"
	// AnnotationSurge is "true" or "false" on a pod, and overrides its pool's surgeSingleReplicas.
	AnnotationSurge = "tenon.sh/surge"
)

// AnnotationSuperseded marks a pod whose Deployment has already been made to start its successor.
// Such a pod needs no room on another node.
const AnnotationSuperseded = "tenon.sh/superseded"

// AnnotationDeparture is how `tenon migrate` asks the controller to drain a Karpenter Node. It holds a
// Departure, and counts only together with LabelDeparting.
const AnnotationDeparture = "tenon.sh/departure"

// LabelDeparting shows that AnnotationDeparture was not set by the node itself. A kubelet may annotate its own
// Node, but Kubernetes keeps it from setting labels of this domain.
const LabelDeparting = "tenon.node-restriction.kubernetes.io/departing"

// AnnotationAdopts names the running instance that a claim was created for. Nothing is launched for such a claim.
const AnnotationAdopts = "tenon.sh/adopts"

// AnnotationNodeClaim names a Node's claim, so that the two find each other after the claim or its status was lost.
const AnnotationNodeClaim = "tenon.sh/nodeclaim"

// TaintKarpenterDisrupted (NoSchedule) accompanies TaintDisrupted, because the EBS CSI driver
// waits for its volumes to be unmounted only under a taint that it knows.
const TaintKarpenterDisrupted = "karpenter.sh/disrupted"

// Annotations of pools. Each holds a time in RFC 3339 form, from which pods are deleted
// whatever their disruption budgets and annotations say.
const (
	// AnnotationForceDeleteAt has an effect only once the pool is deleted.
	AnnotationForceDeleteAt = "tenon.sh/force-delete-at"
	// AnnotationTeardown also stops the pool's launches and drains all its nodes at once.
	AnnotationTeardown = "tenon.sh/teardown"
)

// TearingDown reports whether tenon teardown is emptying the pool.
func (p *NodePool) TearingDown() bool {
	_, ok := p.annotatedTime(AnnotationTeardown)
	return ok
}

// Closing reports whether the pool is deleted or being torn down. Nothing is launched into such a pool.
func (p *NodePool) Closing() bool {
	return p.DeletionTimestamp != nil || p.TearingDown()
}

// ForceAt returns the time from which nothing holds back the removal of a closing pool's nodes.
func (p *NodePool) ForceAt() (time.Time, bool) {
	teardownAt, tearingDown := p.annotatedTime(AnnotationTeardown)
	deleteAt, forced := p.annotatedTime(AnnotationForceDeleteAt)
	teardownFirst := tearingDown && !deleteAt.Before(teardownAt)
	if forced && p.DeletionTimestamp != nil && !teardownFirst {
		return deleteAt, true
	}
	return teardownAt, tearingDown
}

func (p *NodePool) annotatedTime(key string) (time.Time, bool) {
	value, ok := p.Annotations[key]
	if !ok {
		return time.Time{}, false
	}
	at, err := time.Parse(time.RFC3339, value)
	return at, err == nil
}
