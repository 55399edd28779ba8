package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// repeatedEvictions is how many pods a kubelet must have evicted before its node is blamed. One may have been greedy.
const repeatedEvictions = 2

// finding is something wrong with one new node.
type finding struct {
	reason, evidence string
	// conclusive is false while it may still pass.
	conclusive bool
	// controls are pods to try on an old node before the rollout fails over it.
	controls []v1.FailedMove
}

// healthGates fails the rollout if a workload fails on new nodes, or once more of them are unhealthy than the pool allows.
func (r *rollout) healthGates() verdict {
	moves, findings := r.failedMoveGate()
	neverStarted := 0
	timeouts := slices.DeleteFunc(slices.Clone(r.Failures), func(f backoff.Failure) bool {
		return !timedOut(f) || f.At.Before(r.status.StartedAt.Time) || !r.launchesLikeTarget(f.Revision)
	})
	for _, f := range timeouts {
		if !r.blamesFamily(f, timeouts) {
			neverStarted++
			findings = append(findings, finding{reason: v1.FailureNodesDidNotJoin, evidence: fmt.Sprintf("NodeClaim %s on image %s did not start: %s", f.Claim, f.ImageID, f.Message), conclusive: true})
		}
	}
	judged := slices.DeleteFunc(slices.Clone(r.newNodes), func(n *cluster.Node) bool { return !n.Initialized() || leavingForOtherReason(n) })
	var sound []*cluster.Node
	for _, n := range judged {
		if found := r.nodeFinding(n); found != nil {
			findings = append(findings, *found)
		} else {
			sound = append(sound, n)
		}
	}
	// The pods of a node that is unhealthy say nothing more.
	workloads, byPods := r.workloadGate(sound)
	for _, n := range sound {
		if found := byPods[n]; found != nil {
			findings = append(findings, *found)
		}
	}
	return mergeVerdicts(r.applyMaxUnhealthyNodes(findings, len(judged)+neverStarted), moves, workloads, r.jobGate())
}

// blamesFamily reports whether a node's failure to start is put down to its instance family, and not to the change. That
// takes a family that has not started in this pool, and either a node on the same image that has, or no second try yet.
func (r *rollout) blamesFamily(f backoff.Failure, timeouts []backoff.Failure) bool {
	started := slices.DeleteFunc(slices.Clone(r.nodes), func(n *cluster.Node) bool { return !n.Initialized() })
	if f.Family == "" || slices.ContainsFunc(started, func(n *cluster.Node) bool { return n.Labels()[v1.LabelInstanceFamily] == f.Family }) {
		return false
	}
	imageStarts := slices.ContainsFunc(r.newNodes, func(n *cluster.Node) bool { return n.Initialized() && n.Claim.Status.Instance.ImageID == f.ImageID })
	// The nodes of one launch time out within moments of each other, and a second try takes a whole timeout.
	triedAgain := slices.ContainsFunc(timeouts, func(other backoff.Failure) bool { return other.At.Sub(f.At).Abs() > sameAttemptWindow })
	return imageStarts || !triedAgain
}

// sameAttemptWindow is less than the shortest startupTimeout.
const sameAttemptWindow = 30 * time.Second

// applyMaxUnhealthyNodes holds findings about so many new nodes against gates.maxUnhealthyNodes.
func (r *rollout) applyMaxUnhealthyNodes(findings []finding, judged int) verdict {
	allowed := v1.ShareOf(ptr.Deref(r.spec.Gates.MaxUnhealthyNodes, intstr.FromString("10%")), judged, false)
	if len(findings) <= allowed {
		return verdict{}
	}
	conclusive := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return !f.conclusive })
	if len(conclusive) <= allowed {
		return verdict{inconclusive: findings[len(findings)-1].evidence}
	}
	awaitsControl := func(f finding) bool { return len(f.controls) > 0 }
	if confirmed := slices.DeleteFunc(slices.Clone(conclusive), awaitsControl); len(confirmed) <= allowed {
		first := conclusive[slices.IndexFunc(conclusive, awaitsControl)]
		return verdict{inconclusive: first.evidence, controls: first.controls}
	}
	judged = max(judged, len(conclusive))
	return failedVerdict(conclusive[0].reason, "%d of %s failed: %s", len(conclusive), format.Count(judged, "new node"), conclusive[0].evidence)
}

// leavingForOtherReason reports whether the node goes for a reason that says nothing of its revision, such as a spot reclaim.
func leavingForOtherReason(n *cluster.Node) bool {
	departure := n.Claim.Status.Departure
	return n.Leaving() && (departure == nil || departure.Reason != v1.ReasonUnhealthy)
}

func (r *rollout) nodeFinding(n *cluster.Node) *finding {
	if n.Leaving() && !slices.ContainsFunc(n.Node.Status.Conditions, func(c corev1.NodeCondition) bool { return unhealthy(c) && r.inOutage(c) }) {
		return &finding{reason: v1.FailureNodesUnhealthy, evidence: fmt.Sprintf("node %s needed repair: %s", n.Name(), n.Claim.Status.Departure.Message), conclusive: true}
	}
	var worst *finding
	for _, c := range n.Node.Status.Conditions {
		if !unhealthy(c) {
			continue
		}
		found := r.conditionFinding(n, c)
		if found.conclusive {
			return found
		}
		worst = cmp.Or(worst, found)
	}
	if !r.evictsPods(n) || slices.ContainsFunc(r.oldNodes, r.evictsPods) {
		return worst
	}
	return &finding{reason: v1.FailureNodesUnhealthy, evidence: fmt.Sprintf("the kubelet of node %s on image %s keeps evicting pods", n.Name(), n.Claim.Status.Instance.ImageID), conclusive: true}
}

func unhealthy(c corev1.NodeCondition) bool { return health.Broken(c) || health.UnderPressure(c) }

func (r *rollout) conditionFinding(n *cluster.Node, c corev1.NodeCondition) *finding {
	since := timeutil.Later(n.InitializedAt(), c.LastTransitionTime.Time)
	what := fmt.Sprintf("had %s=%s", c.Type, c.Status)
	if c.Type == corev1.NodeReady {
		what = "been NotReady"
	}
	evidence := fmt.Sprintf("node %s on image %s has %s since %s", n.Name(), n.Claim.Status.Instance.ImageID, what, formatTime(since))
	if r.mostOldNodesHave(c.Type) && !r.inOutage(c) {
		r.status.OutageAt = new(c.LastTransitionTime)
	}
	if r.inOutage(c) {
		return &finding{reason: v1.FailureNodesUnhealthy, evidence: evidence + ", together with most old nodes", conclusive: false}
	}
	return &finding{reason: v1.FailureNodesUnhealthy, evidence: evidence, conclusive: !r.waitUntil(since.Add(r.timing.Toleration))}
}

// inOutage reports whether the condition began with an outage. The old nodes that showed it may have been replaced since.
func (r *rollout) inOutage(c corev1.NodeCondition) bool {
	return r.status.OutageAt != nil && !r.status.OutageAt.Before(&c.LastTransitionTime)
}

// mostOldNodesHave tells an outage from a bad revision.
func (r *rollout) mostOldNodesHave(kind corev1.NodeConditionType) bool {
	started, affected := 0, 0
	for _, n := range r.oldNodes {
		if !n.Initialized() || n.Leaving() {
			continue
		}
		started++
		if slices.ContainsFunc(n.Node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind && unhealthy(c) }) {
			affected++
		}
	}
	return 2*affected > started
}

func (r *rollout) evictsPods(n *cluster.Node) bool {
	evicted := 0
	for _, p := range r.finishedOn(n) {
		if p.Outcome == cluster.Evicted {
			evicted++
		}
	}
	return evicted >= repeatedEvictions
}
