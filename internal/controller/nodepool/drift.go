package nodepool

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/controller/loop"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/kube"
)

const (
	// writesPerPass keeps the reports of a large pool from delaying the gates.
	writesPerPass = 100
	// maxDifferences keeps a claim's status small when a whole map of tags or labels changes.
	maxDifferences = 20
	// securityGroupInterval is long because a change there is only reported, and replaces no node.
	securityGroupInterval = 5 * time.Minute
)

// reportDrift writes each claim's differences to its status, and reports whether some are left for another pass.
func (r *Reconciler) reportDrift(ctx context.Context, s *cluster.Snapshot, results []poolResult) (more bool, err error) {
	type change struct {
		claim  *v1.NodeClaim
		report drift.Report
	}
	var changes []change
	for _, result := range results {
		for _, n := range s.NodesOf(result.pool.Name) {
			report, compared := result.drift[n.Claim.Name]
			report = slices.Concat(report[:min(len(report), maxDifferences)], r.securityGroups.of(s, n.Claim))
			if compared && !n.Leaving() && !slices.Equal(report, n.Claim.Status.Drift) {
				changes = append(changes, change{n.Claim, report})
			}
		}
	}
	more = len(changes) > writesPerPass
	return more, loop.ParallelDo(changes[:min(len(changes), writesPerPass)], func(ch change) error {
		claim := ch.claim.DeepCopy()
		if err := r.Patcher.PatchStatus(ctx, claim, kube.Overwrite, func() { claim.Status.Drift = ch.report }); err != nil {
			return client.IgnoreNotFound(err)
		}
		if ch.report.NeedsWave() && !drift.Report(ch.claim.Status.Drift).NeedsWave() {
			r.Events.Eventf(claim, nil, corev1.EventTypeNormal, string(v1.ReasonDrifted), "Compare", "%s", ch.report.String())
		}
		return nil
	})
}

// securityGroupWatcher notices when another tool changes the security groups of an instance.
type securityGroupWatcher struct {
	tasks      *loop.Background
	clock      clock.PassiveClock
	instances  Instances
	nextListAt time.Time

	mu sync.Mutex
	// securityGroups is by instance ID.
	securityGroups map[string][]string
}

// start lists the instances in the background, if that is due.
func (w *securityGroupWatcher) start(ctx context.Context, s *cluster.Snapshot) {
	now := w.clock.Now()
	if now.Before(w.nextListAt) || !slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool { return n.Claim != nil && n.Initialized() }) {
		return
	}
	w.nextListAt = now.Add(securityGroupInterval)
	w.tasks.Go(loop.Task{Keys: []string{"security groups"}, Run: func() error {
		found, err := w.instances.List(ctx)
		if err != nil {
			return fmt.Errorf("look for outside changes to instances: %w", err)
		}
		groups := make(map[string][]string, len(found))
		for _, instance := range found {
			groups[instance.ID] = instance.SecurityGroupIDs
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.securityGroups = groups
		return nil
	}})
}

// of returns what was changed on the claim's instance or, until that is known, what the claim last said.
func (w *securityGroupWatcher) of(s *cluster.Snapshot, claim *v1.NodeClaim) drift.Report {
	w.mu.Lock()
	defer w.mu.Unlock()
	if launched := s.Revisions[claim.Spec.Revision]; launched != nil && claim.Status.Instance != nil {
		if groups, seen := w.securityGroups[claim.Status.Instance.ID]; seen {
			return drift.SecurityGroupsChangedOnInstance(&launched.Spec, groups)
		}
	}
	return slices.DeleteFunc(slices.Clone(claim.Status.Drift), func(d v1.Difference) bool { return d.Action != v1.DriftNone })
}
