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
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

const (
	// repeatedEvictions is how many pods a kubelet must have evicted before its node is blamed. One may have been greedy.
	repeatedEvictions = 2
	// sameAttemptWindow tells startup timeouts of one launch from those of two. The nodes of one launch time out within
	// moments of each other, and a second attempt takes a whole startupTimeout, which is always longer than this.
	sameAttemptWindow = 30 * time.Second
	// defaultMaxUnhealthyNodes is rounded down, so any one of the first nine new nodes can fail a rollout.
	defaultMaxUnhealthyNodes = "10%"
)

// finding is something wrong with one new node.
type finding struct {
	reason, evidence string
	// conclusive is false while the node may still recover.
	conclusive bool
	// controls are pods to try on an old node before the rollout fails over this finding.
	controls []v1.FailedMove
}

// startupFindings returns a finding for each node of this rollout that did not start within startupTimeout.
func (r *rollout) startupFindings() []finding {
	timeouts := sliceutil.Filter(r.startFailures, func(f backoff.Failure) bool {
		return launchcheck.IsStartupTimeout(f.Reason) && !f.At.Before(r.status.StartedAt.Time) && r.launchesLikeTarget(f.Revision)
	})
	var findings []finding
	for _, f := range timeouts {
		if !r.blamesFamily(f, timeouts) {
			evidence := fmt.Sprintf("NodeClaim %s on image %s did not start: %s", f.Claim, f.ImageID, f.Message)
			findings = append(findings, finding{reason: v1.FailureNodesDidNotJoin, evidence: evidence, conclusive: true})
		}
	}
	return findings
}

// blamesFamily reports whether a node's failure to start is put down to its instance family, and not to the change. That
// takes a family that has not started in this pool, and either a node on the same image that has, or no second attempt yet.
func (r *rollout) blamesFamily(f backoff.Failure, timeouts []backoff.Failure) bool {
	familyStarts := slices.ContainsFunc(r.nodes, func(n *cluster.Node) bool { return n.Initialized() && n.Labels()[v1.LabelInstanceFamily] == f.Family })
	if f.Family == "" || familyStarts {
		return false
	}
	imageStarts := slices.ContainsFunc(r.newNodes, func(n *cluster.Node) bool { return n.Initialized() && n.Claim.Status.Instance.ImageID == f.ImageID })
	triedAgain := slices.ContainsFunc(timeouts, func(other backoff.Failure) bool { return other.At.Sub(f.At).Abs() > sameAttemptWindow })
	return imageStarts || !triedAgain
}

// applyMaxUnhealthyNodes fails the rollout if more of the judged nodes have a conclusive finding than gates.maxUnhealthyNodes
// allows. It holds the rollout while that depends on findings that may pass, or that wait for a control.
func (r *rollout) applyMaxUnhealthyNodes(findings []finding, judged int) verdict {
	allowed := v1.ShareOf(ptr.Deref(r.spec.Gates.MaxUnhealthyNodes, intstr.FromString(defaultMaxUnhealthyNodes)), judged, false)
	if len(findings) <= allowed {
		return verdict{}
	}
	conclusive := sliceutil.Filter(findings, func(f finding) bool { return f.conclusive })
	if len(conclusive) <= allowed {
		return verdict{inconclusive: findings[len(findings)-1].evidence}
	}
	needControl := sliceutil.Filter(conclusive, func(f finding) bool { return len(f.controls) > 0 })
	if len(conclusive)-len(needControl) <= allowed {
		return verdict{inconclusive: needControl[0].evidence, controls: needControl[0].controls}
	}
	judged = max(judged, len(conclusive))
	return failedVerdict(conclusive[0].reason, "%d of %s failed: %s", len(conclusive), format.Count(judged, "new node"), conclusive[0].evidence)
}

// leavingForOtherReason reports whether the node goes for a reason that says nothing of its revision, such as a spot reclaim.
func leavingForOtherReason(n *cluster.Node) bool {
	departure := n.Departure()
	forRepair := departure != nil && departure.Reason == v1.ReasonUnhealthy
	return n.Leaving() && !forRepair
}

// nodeFinding returns what is wrong with the node itself, or nil. If the node is leaving, that must be for repair.
func (r *rollout) nodeFinding(n *cluster.Node) *finding {
	conditions := sliceutil.Filter(n.Node.Status.Conditions, unhealthy)
	if n.Leaving() && !slices.ContainsFunc(conditions, r.inOutage) {
		evidence := fmt.Sprintf("node %s needed repair: %s", n.Name(), n.Departure().Message)
		return &finding{reason: v1.FailureNodesUnhealthy, evidence: evidence, conclusive: true}
	}
	var inconclusive *finding
	for _, c := range conditions {
		r.recordOutage(c)
		found := r.conditionFinding(n, c)
		if found.conclusive {
			return found
		}
		inconclusive = cmp.Or(inconclusive, found)
	}
	if r.evictsPods(n) && !slices.ContainsFunc(r.oldNodes, r.evictsPods) {
		evidence := fmt.Sprintf("the kubelet of node %s on image %s keeps evicting pods", n.Name(), n.Claim.Status.Instance.ImageID)
		return &finding{reason: v1.FailureNodesUnhealthy, evidence: evidence, conclusive: true}
	}
	return inconclusive
}

func unhealthy(c corev1.NodeCondition) bool { return health.Broken(c) || health.UnderPressure(c) }

func (r *rollout) conditionFinding(n *cluster.Node, c corev1.NodeCondition) *finding {
	since := timeutil.Later(n.InitializedAt(), c.LastTransitionTime.Time)
	what := fmt.Sprintf("had %s=%s", c.Type, c.Status)
	if c.Type == corev1.NodeReady {
		what = "been NotReady"
	}
	evidence := fmt.Sprintf("node %s on image %s has %s since %s", n.Name(), n.Claim.Status.Instance.ImageID, what, formatTime(since))
	if r.inOutage(c) {
		return &finding{reason: v1.FailureNodesUnhealthy, evidence: evidence + ", together with most old nodes"}
	}
	tolerated := r.waitUntil(since.Add(r.timing.Toleration))
	return &finding{reason: v1.FailureNodesUnhealthy, evidence: evidence, conclusive: !tolerated}
}

// recordOutage takes a new node's bad condition for an outage, and not for a bad revision, if most old nodes have it too.
// The time is stored, because those old nodes may be replaced while the condition lasts.
func (r *rollout) recordOutage(c corev1.NodeCondition) {
	if r.mostOldNodesHave(c.Type) && !r.inOutage(c) {
		r.status.OutageAt = new(c.LastTransitionTime)
	}
}

// inOutage reports whether the condition began with the recorded outage, or before it.
func (r *rollout) inOutage(c corev1.NodeCondition) bool {
	return r.status.OutageAt != nil && !r.status.OutageAt.Before(&c.LastTransitionTime)
}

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
	evicted := sliceutil.Filter(r.finishedOn(n), func(p cluster.FinishedPod) bool { return p.Outcome == cluster.Evicted })
	return len(evicted) >= repeatedEvictions
}
