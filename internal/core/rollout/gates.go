package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/launchcheck"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// verdict is what the gates say. They pass if it has no failure and is not inconclusive.
type verdict struct {
	failure *v1.RolloutFailure
	// inconclusive says why the gates can neither pass nor fail, which holds the rollout.
	inconclusive string
	// controls are pods to try on a node of the stable revision.
	controls []v1.FailedMove
	// takeBacks are pods to return to old nodes should the rollout fail.
	takeBacks []v1.FailedMove
	// jobControlSince is when a Job began to wait for a run on a node of the stable revision, or zero.
	jobControlSince time.Time
}

// mergeVerdicts keeps the first failure, the first inconclusive reason, and the moves of all.
func mergeVerdicts(verdicts ...verdict) verdict {
	var all verdict
	for _, v := range verdicts {
		all.failure = cmp.Or(all.failure, v.failure)
		all.inconclusive = cmp.Or(all.inconclusive, v.inconclusive)
		all.controls = append(all.controls, v.controls...)
		all.takeBacks = append(all.takeBacks, v.takeBacks...)
		all.jobControlSince = timeutil.Later(all.jobControlSince, v.jobControlSince)
	}
	return all
}

func failedVerdict(reason, format string, args ...any) verdict {
	return verdict{failure: &v1.RolloutFailure{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

func (r *rollout) evaluateGates() verdict {
	s := r.status
	lastWaveBaked := s.Wave > 0 && s.BakedWaves == s.Wave && int(s.Wave) >= len(s.Waves)
	if !r.gated() || lastWaveBaked {
		return verdict{}
	}
	if failure := r.sharedFailure(); failure != nil {
		return verdict{failure: failure}
	}
	return mergeVerdicts(r.launchGate(), r.healthGates(), r.checkGate(), verdict{inconclusive: r.whyImageFailedElsewhere()})
}

// healthGates judges the new nodes, and the workloads and Jobs on them.
func (r *rollout) healthGates() verdict {
	moves, findings := r.failedMoveGate()
	neverStarted := r.startupFindings()
	findings = append(findings, neverStarted...)

	judged := sliceutil.Filter(r.newNodes, func(n *cluster.Node) bool { return n.Initialized() && !leavingForOtherReason(n) })
	var healthy []*cluster.Node
	for _, n := range judged {
		if found := r.nodeFinding(n); found != nil {
			findings = append(findings, *found)
		} else {
			healthy = append(healthy, n)
		}
	}
	// An unhealthy node has its finding already, and its pods would add nothing to that.
	workloads, podFindings := r.workloadGate(healthy)
	for _, n := range healthy {
		if found := podFindings[n]; found != nil {
			findings = append(findings, *found)
		}
	}
	nodes := r.applyMaxUnhealthyNodes(findings, len(judged)+len(neverStarted))
	return mergeVerdicts(nodes, moves, workloads, r.jobGate())
}

const (
	// repeatedFailures is how many launches in a row must fail before their revision is blamed. EC2 has passing errors.
	repeatedFailures = 3
	// sameLaunchWindow is how close in time the failures of claims are that shared one CreateFleet call.
	sameLaunchWindow = 2 * time.Second
)

// launchGate fails the rollout if the target's launches keep being refused by EC2, or keep dying at once.
func (r *rollout) launchGate() verdict {
	failures := sliceutil.Filter(r.failuresSinceLastStart(r.target.Name), func(f backoff.Failure) bool {
		return !f.At.Before(r.status.StartedAt.Time) && !launchcheck.IsStartupTimeout(f.Reason)
	})
	sameLaunch := func(a, b backoff.Failure) bool { return a.At.Sub(b.At).Abs() < sameLaunchWindow }
	launches := slices.CompactFunc(slices.Clone(failures), sameLaunch)
	if len(launches) < repeatedFailures {
		return verdict{}
	}
	return failedVerdict(v1.FailureNodesDidNotJoin, "%d launches in a row failed: %s", len(failures), failures[len(failures)-1].Message)
}

// failuresSinceLastStart returns the revision's failed starts since one of its nodes last started. Lack of capacity does not count.
func (r *rollout) failuresSinceLastStart(revision string) []backoff.Failure {
	if len(r.startFailures) == 0 {
		return nil
	}
	var lastStart time.Time
	for _, n := range r.nodes {
		if n.Initialized() && n.Claim.Spec.Revision == revision {
			lastStart = timeutil.Later(lastStart, n.InitializedAt())
		}
	}
	return sliceutil.Filter(r.startFailures, func(f backoff.Failure) bool {
		return f.Revision == revision && f.Reason != v1.ReasonNoCapacity && !f.At.Before(lastStart)
	})
}
