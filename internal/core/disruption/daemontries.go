package disruption

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// DaemonTry follows the replacements that were made in one revision of a pool for one template of
// a DaemonSet. If the DaemonSet's pod does not run on one of them, more of the same would not help.
type DaemonTry struct {
	// Claims were replaced, and the result is not known yet.
	Claims []string `json:"claims,omitempty"`
	// FailedOn is a replacement that refused the pod.
	FailedOn string `json:"failedOn,omitempty"`
}

// daemonTryKey changes when the DaemonSet's template does, or the pool's.
func (a *arbiter) daemonTryKey(d *PendingDaemon) string {
	key := d.Pod.Version() + " in " + d.Node.Pool()
	if p := a.byName[d.Node.Pool()]; p != nil {
		key += "@" + p.Status.Rollout.TargetRevision
	}
	return key
}

// noteDaemonTry records that the node is replaced for its pending DaemonSet pods.
func (a *arbiter) noteDaemonTry(n *cluster.Node) {
	for _, d := range a.Daemons {
		if d.Node != n || d.State != DaemonGetsRoom {
			continue
		}
		key := a.daemonTryKey(d)
		try := a.Ledger.DaemonTries[key]
		try.Claims = append(slices.Clip(try.Claims), n.Claim.Name)
		a.Ledger.DaemonTries[key] = try
	}
}

// recallDaemonTries checks the replacements against the pods that kube-scheduler has refused, and forgets the tries that are over.
func (a *arbiter) recallDaemonTries(refused []*PendingDaemon) {
	recalled := a.Ledger.DaemonTries
	a.Ledger.DaemonTries = map[string]DaemonTry{}
	if len(recalled) == 0 {
		return
	}
	open := a.undecidedClaims()
	waiting := map[string][]*cluster.Node{}
	for _, d := range a.Daemons {
		if d.Node != nil && d.Node.Claim != nil {
			key := a.daemonTryKey(d)
			waiting[key] = append(waiting[key], d.Node)
			open.Insert(d.Node.Claim.Spec.Replaces...)
		}
	}
	for _, d := range refused {
		key := a.daemonTryKey(d)
		try := recalled[key]
		tried := func(claim string) bool { return slices.Contains(try.Claims, claim) }
		if try.FailedOn == "" && slices.ContainsFunc(d.Node.Claim.Spec.Replaces, tried) {
			try.FailedOn = d.Node.Name()
			recalled[key] = try
		}
	}
	for key, try := range recalled {
		try.Claims = slices.DeleteFunc(slices.Clone(try.Claims), func(claim string) bool { return !open.Has(claim) })
		failed := a.snapshot.Node(try.FailedOn)
		recovered := failed != nil && !failed.Leaving() && !slices.Contains(waiting[key], failed)
		if recovered || len(waiting[key]) == 0 {
			try.FailedOn = ""
		}
		if len(try.Claims) > 0 || try.FailedOn != "" {
			a.Ledger.DaemonTries[key] = try
		}
	}
}

// undecidedClaims names the claims that are leaving, and those whose replacements are starting.
func (a *arbiter) undecidedClaims() sets.Set[string] {
	open := sets.New[string]()
	for name, n := range a.byClaim {
		if n.Leaving() {
			open.Insert(name)
		}
		if !n.Initialized() {
			open.Insert(n.Claim.Spec.Replaces...)
		}
	}
	return open
}
