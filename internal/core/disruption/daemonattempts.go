package disruption

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// DaemonAttempt follows the replacements that were made in one revision of a pool for one template of
// a DaemonSet. If one of them refuses the DaemonSet's pod too, more of the same would not help.
type DaemonAttempt struct {
	// Claims were replaced, and the result is not known yet.
	Claims []string `json:"claims,omitempty"`
	// FailedOn is a replacement that refused the pod.
	FailedOn string `json:"failedOn,omitempty"`
}

// daemonAttemptKey changes when the DaemonSet's template or the pool's does, which allows a new attempt.
func (a *arbiter) daemonAttemptKey(d *PendingDaemon) string {
	key := d.Pod.Version() + " in " + d.Node.Pool()
	if p := a.poolByName[d.Node.Pool()]; p != nil {
		key += "@" + p.Status.Rollout.TargetRevision
	}
	return key
}

// recordDaemonAttempt records that the node is replaced for its pending DaemonSet pods.
func (a *arbiter) recordDaemonAttempt(n *cluster.Node) {
	for _, d := range a.decision.Daemons {
		if d.Node != n || d.State != DaemonGetsRoom {
			continue
		}
		key := a.daemonAttemptKey(d)
		attempt := a.ledger.DaemonAttempts[key]
		attempt.Claims = append(slices.Clip(attempt.Claims), n.Claim.Name)
		a.ledger.DaemonAttempts[key] = attempt
	}
}

// updateDaemonAttempts marks the attempts whose replacements have refused a pod, and forgets those that are over.
func (a *arbiter) updateDaemonAttempts(refused []*PendingDaemon) {
	attempts := a.ledger.DaemonAttempts
	a.ledger.DaemonAttempts = map[string]DaemonAttempt{}
	if len(attempts) == 0 {
		return
	}
	for _, d := range refused {
		key := a.daemonAttemptKey(d)
		attempt := attempts[key]
		attempted := func(claim string) bool { return slices.Contains(attempt.Claims, claim) }
		if attempt.FailedOn == "" && slices.ContainsFunc(d.Node.Claim.Spec.Replaces, attempted) {
			attempt.FailedOn = d.Node.Name()
			attempts[key] = attempt
		}
	}

	// The result for a claim is unknown while it is being replaced, or its replacement has a pending pod.
	undecided := a.claimsBeingReplaced()
	pendingOn := map[string][]*cluster.Node{}
	for _, d := range a.decision.Daemons {
		if d.Node != nil && d.Node.Claim != nil {
			key := a.daemonAttemptKey(d)
			pendingOn[key] = append(pendingOn[key], d.Node)
			undecided.Insert(d.Node.Claim.Spec.Replaces...)
		}
	}
	for key, attempt := range attempts {
		attempt.Claims = slices.DeleteFunc(slices.Clone(attempt.Claims), func(claim string) bool { return !undecided.Has(claim) })
		failed := a.snapshot.Node(attempt.FailedOn)
		recovered := failed != nil && !failed.Leaving() && !slices.Contains(pendingOn[key], failed)
		if recovered || len(pendingOn[key]) == 0 {
			attempt.FailedOn = ""
		}
		if len(attempt.Claims) > 0 || attempt.FailedOn != "" {
			a.ledger.DaemonAttempts[key] = attempt
		}
	}
}

// claimsBeingReplaced names the claims that are leaving, and those whose replacements are starting.
func (a *arbiter) claimsBeingReplaced() sets.Set[string] {
	claims := sets.New[string]()
	for name, n := range a.nodeByClaim {
		if n.Leaving() {
			claims.Insert(name)
		}
		if !n.Initialized() {
			claims.Insert(n.Claim.Spec.Replaces...)
		}
	}
	return claims
}
