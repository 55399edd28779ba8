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
	writesPerPass  = 100
	maxDifferences = 20
	outsidePeriod  = 5 * time.Minute
)

// reportDrift has each claim name its differences, and reports whether some are left for another pass.
func (r *Reconciler) reportDrift(ctx context.Context, s *cluster.Snapshot, outcomes []outcome) (more bool, err error) {
	type change struct {
		claim  *v1.NodeClaim
		report drift.Report
	}
	var changes []change
	for _, o := range outcomes {
		for _, n := range s.NodesOf(o.pool.Name) {
			report, judged := o.drift[n.Claim.Name]
			report = slices.Concat(report[:min(len(report), maxDifferences)], r.outside.of(s, n.Claim))
			if judged && !n.Leaving() && !slices.Equal(report, n.Claim.Status.Drift) {
				changes = append(changes, change{n.Claim, report})
			}
		}
	}
	return len(changes) > writesPerPass, loop.ParallelDo(changes[:min(len(changes), writesPerPass)], func(ch change) error {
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

// outside watches for changes that other tools make to instances.
type outside struct {
	tasks     *loop.Background
	clock     clock.PassiveClock
	instances Instances
	lookAt    time.Time

	mu sync.Mutex
	// securityGroups is by instance ID.
	securityGroups map[string][]string
}

func (o *outside) start(ctx context.Context, s *cluster.Snapshot) {
	now := o.clock.Now()
	if now.Before(o.lookAt) || !slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool { return n.Claim != nil && n.Initialized() }) {
		return
	}
	o.lookAt = now.Add(outsidePeriod)
	o.tasks.Go(loop.Task{Keys: []string{"outside"}, Run: func() error {
		found, err := o.instances.List(ctx)
		if err != nil {
			return fmt.Errorf("look for outside changes to instances: %w", err)
		}
		groups := make(map[string][]string, len(found))
		for _, instance := range found {
			groups[instance.ID] = instance.SecurityGroupIDs
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		o.securityGroups = groups
		return nil
	}})
}

// of returns what was changed on the claim's instance or, until that is known, what the claim last said.
func (o *outside) of(s *cluster.Snapshot, claim *v1.NodeClaim) drift.Report {
	o.mu.Lock()
	defer o.mu.Unlock()
	if launched := s.Revisions[claim.Spec.Revision]; launched != nil && claim.Status.Instance != nil {
		if groups, seen := o.securityGroups[claim.Status.Instance.ID]; seen {
			return drift.Outside(&launched.Spec, groups)
		}
	}
	return slices.DeleteFunc(slices.Clone(claim.Status.Drift), func(d v1.Difference) bool { return d.Action != v1.DriftNone })
}
