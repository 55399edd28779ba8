package preview

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/resolve"
	"github.com/tenon-sh/tenon/internal/core/rollout"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// simulation is the cluster with a change applied and nothing yet done about it.
type simulation struct {
	after    *cluster.Snapshot
	now      time.Time
	affected []*affectedPool
	// disrupted holds the nodes that no pod should be moved to.
	disrupted map[*cluster.Node]bool

	// currentPrices prices nodes as they are, and moves finds room for their pods afterwards.
	currentPrices *scheduler.Scheduler
	planner       *disruption.Planner
	inspector     disruption.Inspector
	// planBefore and added are what provisioning would launch without the change and with it.
	planBefore, planAfter scheduler.Plan
}

// affectedPool is a pool that the change bears on.
type affectedPool struct {
	pool    *cluster.Pool
	action  Action
	unknown string
	// retries is true if the change sets another rollout.retryToken.
	retries  bool
	target   *v1.NodePoolRevision
	forecast rollout.Forecast
}

func newSimulation(before *cluster.Snapshot, change Change, types TypesFunc, now time.Time) *simulation {
	w := &simulation{after: applyChange(before, change, now), now: now, disrupted: map[*cluster.Node]bool{}}
	for _, pool := range w.after.Pools {
		if t := w.affectedBy(before, change, pool); t != nil {
			w.affected = append(w.affected, t)
		}
	}
	for _, t := range w.affected {
		if t.action != Delete && t.unknown == "" {
			w.retarget(t, types)
		}
		for _, n := range t.forecast.Replace {
			w.disrupted[n] = true
		}
		for _, n := range t.forecast.InPlace {
			w.disrupted[n] = t.forecast.Drift[n.Claim.Name].NeedsWave()
		}
	}
	w.planBefore, w.planAfter = scheduler.Provision(before, now), scheduler.Provision(w.after, now)
	w.currentPrices, w.planner = scheduler.New(before, now), disruption.NewPlanner(w.after, now)
	w.inspector = disruption.NewInspector(w.after, now)
	return w
}

// applyChange returns a snapshot with the change's declarations, whose pools are its own.
func applyChange(before *cluster.Snapshot, change Change, now time.Time) *cluster.Snapshot {
	after := *before
	after.Classes, after.Revisions = map[string]*v1.EC2NodeClass{}, map[string]*v1.NodePoolRevision{}
	maps.Copy(after.Classes, before.Classes)
	maps.Copy(after.Revisions, before.Revisions)
	for _, class := range change.Classes {
		after.Classes[class.Name] = class
	}
	if change.Settings != nil {
		after.Settings = before.Settings.DeepCopy()
		after.Settings.Spec = change.Settings.Spec
	}
	if change.KubernetesVersion != "" {
		after.KubernetesVersion = change.KubernetesVersion
	}
	after.Pools = nil
	for _, pool := range before.Pools {
		after.Pools = append(after.Pools, &cluster.Pool{NodePool: pool.DeepCopy(), Launch: pool.Launch})
	}
	for _, declared := range change.Pools {
		if after.Pool(declared.Name) == nil {
			after.Pools = append(after.Pools, &cluster.Pool{NodePool: &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: declared.Name}}})
		}
		after.Pool(declared.Name).Spec = declared.Spec
	}
	for _, pool := range after.Pools {
		pool.Class = after.Classes[pool.Spec.Template.Spec.NodeClassRef.Name]
		if slices.Contains(change.Deleted, pool.Name) {
			pool.DeletionTimestamp = &metav1.Time{Time: now}
		}
	}
	slices.SortFunc(after.Pools, func(a, b *cluster.Pool) int { return strings.Compare(a.Name, b.Name) })
	return &after
}

// affectedBy returns nil for a pool that the change leaves alone.
func (w *simulation) affectedBy(before *cluster.Snapshot, change Change, pool *cluster.Pool) *affectedPool {
	className := pool.Spec.Template.Spec.NodeClassRef.Name
	t := &affectedPool{pool: pool, action: Update, unknown: change.UnknownClasses[className]}
	declared := slices.ContainsFunc(change.Pools, func(p *v1.NodePool) bool { return p.Name == pool.Name })
	switch {
	case slices.Contains(change.Deleted, pool.Name):
		nodes := slices.DeleteFunc(w.after.NodesOf(pool.Name), (*cluster.Node).Leaving)
		return &affectedPool{pool: pool, action: Delete, forecast: rollout.Forecast{Nodes: len(nodes), Replace: nodes}}
	case pool.Closing(), !declared && t.unknown == "" && pool.Class == before.Classes[className] && !change.TouchesEveryClass():
		return nil
	case before.Pool(pool.Name) == nil:
		t.action = Create
	default:
		t.retries = pool.Spec.Rollout.RetryToken != before.Pool(pool.Name).Spec.Rollout.RetryToken
	}
	switch {
	case t.unknown != "":
	case pool.Class == nil:
		t.unknown = fmt.Sprintf("EC2NodeClass %q does not exist", className)
	case !pool.Class.IsResolved():
		t.unknown = fmt.Sprintf("EC2NodeClass %q is not resolved", className)
	}
	return t
}

// retarget gives a pool the revision that the controller would make or reuse.
func (w *simulation) retarget(t *affectedPool, types TypesFunc) {
	inputs := resolve.Revision(t.pool.NodePool, t.pool.Class)
	t.target = &v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: rollout.RevisionName(inputs)}, Spec: inputs}
	for _, existing := range rollout.Revisions(w.after, t.pool.Name) {
		if rollout.Declares(existing, inputs) {
			t.target = existing
		}
	}
	t.forecast = rollout.Predict(w.after, t.pool.NodePool, t.target, w.now)
	if t.failedBefore() {
		t.forecast = rollout.Forecast{Nodes: t.forecast.Nodes}
		return
	}
	w.after.Revisions[t.target.Name] = t.target
	t.pool.Launch = []cluster.Launchable{{Revision: t.target, Types: types(&t.target.Spec, &w.after.Settings.Spec)}}
}

// failedBefore reports whether the declaration is one that has failed, and that nothing asks to retry.
func (t *affectedPool) failedBefore() bool {
	status := &t.pool.Status.Rollout
	return status.Failure != nil && status.TargetRevision == t.target.Name && !t.retries
}
