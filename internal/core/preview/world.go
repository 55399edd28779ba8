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

// world is the cluster with a change applied and nothing yet done about it.
type world struct {
	after   *cluster.Snapshot
	now     time.Time
	touched []*touched
	// going holds the nodes that no pod should be moved to.
	going map[*cluster.Node]bool

	// today prices nodes as they are, and moves finds room for their pods afterwards.
	today     *scheduler.Scheduler
	moves     *disruption.Planner
	inspector disruption.Inspector
	// anyway and added are what provisioning would launch without the change and with it.
	anyway, added scheduler.Plan
}

// touched is a pool that the change bears on.
type touched struct {
	pool    *cluster.Pool
	action  Action
	unknown string
	// retries is true if the change sets another rollout.retryToken.
	retries  bool
	target   *v1.NodePoolRevision
	forecast rollout.Forecast
}

func newWorld(before *cluster.Snapshot, change Change, types TypesFunc, now time.Time) *world {
	w := &world{after: edit(before, change, now), now: now, going: map[*cluster.Node]bool{}}
	for _, pool := range w.after.Pools {
		if t := w.touch(before, change, pool); t != nil {
			w.touched = append(w.touched, t)
		}
	}
	for _, t := range w.touched {
		if t.action != Delete && t.unknown == "" {
			w.retarget(t, types)
		}
		for _, n := range t.forecast.Replace {
			w.going[n] = true
		}
		for _, n := range t.forecast.InPlace {
			w.going[n] = t.forecast.Drift[n.Claim.Name].NeedsWave()
		}
	}
	w.anyway, w.added = scheduler.Provision(before, now), scheduler.Provision(w.after, now)
	w.today, w.moves = scheduler.New(before, now), disruption.NewPlanner(w.after, now)
	w.inspector = disruption.NewInspector(w.after, now)
	return w
}

// edit returns a snapshot with the change's declarations, whose pools are its own.
func edit(before *cluster.Snapshot, change Change, now time.Time) *cluster.Snapshot {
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

// touch returns nil for a pool that the change leaves alone.
func (w *world) touch(before *cluster.Snapshot, change Change, pool *cluster.Pool) *touched {
	className := pool.Spec.Template.Spec.NodeClassRef.Name
	t := &touched{pool: pool, action: Update, unknown: change.UnknownClasses[className]}
	declared := slices.ContainsFunc(change.Pools, func(p *v1.NodePool) bool { return p.Name == pool.Name })
	switch {
	case slices.Contains(change.Deleted, pool.Name):
		nodes := slices.DeleteFunc(w.after.NodesOf(pool.Name), (*cluster.Node).Leaving)
		return &touched{pool: pool, action: Delete, forecast: rollout.Forecast{Nodes: len(nodes), Replace: nodes}}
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
func (w *world) retarget(t *touched, types TypesFunc) {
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
func (t *touched) failedBefore() bool {
	status := &t.pool.Status.Rollout
	return status.Failure != nil && status.TargetRevision == t.target.Name && !t.retries
}
