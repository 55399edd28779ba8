package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/frontend/apply"
)

// queueWarnings warns of each pool that uses spot without an interruption queue. It warns once a pool,
// although the previews of the pool, its class and the settings may all find the problem.
type queueWarnings struct {
	// planned is true once the plan has shown settings with a queue.
	planned atomic.Bool

	mu     sync.Mutex
	warned []string
}

func (q *queueWarnings) add(diags *diag.Diagnostics, pool, warning string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.planned.Load() || slices.Contains(q.warned, pool) {
		return
	}
	q.warned = append(q.warned, pool)
	// Terraform may plan a pool before the settings, unless the pool depends on them.
	diags.AddWarning(fmt.Sprintf("NodePool %q needs an interruption queue", pool),
		sentence(warning)+" If this plan sets interruption.queue in tenon_cluster_settings, there is nothing to do.")
}

// extractFrom moves the queue warning out of a preview and into a diagnostic of its own, so that it shows even
// if the preview is not shown.
func (q *queueWarnings) extractFrom(diags *diag.Diagnostics, p *preview.Pool) {
	if i := slices.Index(p.Warnings, disruption.NoQueueWarning); i >= 0 {
		p.Warnings = slices.Concat(p.Warnings[:i], p.Warnings[i+1:])
		q.add(diags, p.Name, disruption.NoQueueWarning)
	}
}

// checkQueue covers a pool that names spot and has no preview, being unchanged or partly unknown.
func (r *poolResource) checkQueue(ctx context.Context, plan attributes, diags *diag.Diagnostics) {
	d := r.declaration(plan)
	pool := &v1.NodePool{}
	err := r.kind.Decode(r.kind.Object(d.Name, d.Spec), pool)
	if err != nil || !disruption.NamesSpot(pool) {
		return
	}
	var settings apply.Object
	cluster, err := r.session.connectWithin(ctx, min(previewConnectTimeout, r.session.config.connectTimeout))
	if err == nil {
		settings, err = cluster.Get(ctx, v1.KindClusterSettings, v1.ClusterSettingsName)
	}
	switch {
	case errors.Is(err, apply.ErrNotFound), err == nil && settings.Spec()["interruption"] == nil:
		r.session.plan.queue.add(diags, d.Name, disruption.NoQueueWarning)
	case err != nil:
		r.session.plan.queue.add(diags, d.Name, preview.UnknownQueueWarning)
	}
}
