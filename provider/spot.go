package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/frontend/apply"
)

// queueWarnings tells a plan of each pool that uses spot without an interruption queue. It does so once,
// although the pool, its class and the settings may all find it out.
type queueWarnings struct {
	mu sync.Mutex
	// planned is true once the plan has shown settings with a queue.
	planned bool
	warned  []string
}

func (q *queueWarnings) markPlanned() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.planned = true
}

func (q *queueWarnings) add(diags *diag.Diagnostics, pool, warning string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.planned || slices.Contains(q.warned, pool) {
		return
	}
	q.warned = append(q.warned, pool)
	// Terraform may plan a pool before the settings, unless the pool depends on them.
	diags.AddWarning(fmt.Sprintf("NodePool %q needs an interruption queue", pool),
		sentence(errors.New(warning))+" If this plan sets interruption.queue in tenon_cluster_settings, there is nothing to do.")
}

// takeFrom makes a preview's warning one of its own, so that it shows even where the preview does not.
func (q *queueWarnings) takeFrom(diags *diag.Diagnostics, p *preview.Pool) {
	if i := slices.Index(p.Warnings, disruption.NoQueueWarning); i >= 0 {
		p.Warnings = slices.Delete(p.Warnings, i, i+1)
		q.add(diags, p.Name, disruption.NoQueueWarning)
	}
}

// checkQueue covers a pool that names spot and has no preview, being unchanged or partly unknown.
func (r *poolResource) checkQueue(ctx context.Context, plan tftypes.Value, diags *diag.Diagnostics) {
	d, pool := r.declaration(plan), &v1.NodePool{}
	if r.kind.Decode(r.kind.Object(d.Name, d.Spec), pool) != nil || !disruption.NamesSpot(pool) {
		return
	}
	var settings apply.Object
	t, err := r.session.connectWithin(ctx, min(previewConnectTimeout, r.session.connectTimeout))
	if err == nil {
		settings, err = t.Get(ctx, v1.KindClusterSettings, v1.ClusterSettingsName)
	}
	switch {
	case errors.Is(err, apply.ErrNotFound), err == nil && settings.Spec()["interruption"] == nil:
		r.session.planning.queue.add(diags, d.Name, disruption.NoQueueWarning)
	case err != nil:
		r.session.planning.queue.add(diags, d.Name, preview.UnknownQueueWarning)
	}
}
