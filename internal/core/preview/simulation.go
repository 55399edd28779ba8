package preview

import (
	"cmp"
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

// simulation is the cluster with a change applied, before the controller has acted on it.
type simulation struct {
	after    *cluster.Snapshot
	now      time.Time
	affected []*affectedPool
	// disrupted holds the nodes that a wave would replace or relabel. No pod is moved to them.
	disrupted map[*cluster.Node]bool

	// currentPrices prices the nodes as they are before the change.
	currentPrices *scheduler.Scheduler
	// planner and inspector say where the nodes' pods would go after the change, and what would block that.
	planner   *disruption.Planner
	inspector disruption.Inspector
	// planBefore and planAfter are what provisioning would launch without the change and with it.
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
	s := &simulation{after: applyChange(before, change, now), now: now, disrupted: map[*cluster.Node]bool{}}
	for _, pool := range s.after.Pools {
		if a := s.affectedBy(before, change, pool); a != nil {
			s.affected = append(s.affected, a)
		}
	}
	for _, a := range s.affected {
		if a.action != Delete && a.action != Replace && a.unknown == "" {
			s.retarget(a, types)
		}
		for _, n := range a.forecast.Replace {
			s.disrupted[n] = true
		}
		for _, n := range a.forecast.InPlace {
			s.disrupted[n] = a.forecast.Drift[n.Claim.Name].NeedsWave()
		}
	}
	s.planBefore = scheduler.Provision(before, now)
	s.planAfter = scheduler.Provision(s.after, now)
	s.currentPrices = scheduler.New(before, now)
	s.planner = disruption.NewPlanner(s.after, now)
	s.inspector = disruption.NewInspector(s.after, now)
	return s
}

// applyChange returns a snapshot with the change's declarations. Its pools are copies, so they may be edited further.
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
	after.KubernetesVersion = cmp.Or(change.KubernetesVersion, before.KubernetesVersion)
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

// affectedBy returns how the change bears on the pool, or nil if it leaves the pool alone.
func (s *simulation) affectedBy(before *cluster.Snapshot, change Change, pool *cluster.Pool) *affectedPool {
	nodes := slices.DeleteFunc(s.after.NodesOf(pool.Name), (*cluster.Node).Leaving)
	if slices.Contains(change.Recreated, pool.Name) {
		pool.DeletionTimestamp = &metav1.Time{Time: s.now}
		return &affectedPool{pool: pool, action: Replace, forecast: rollout.Forecast{Nodes: len(nodes), Replace: nodes}}
	}
	if slices.Contains(change.Deleted, pool.Name) {
		return &affectedPool{pool: pool, action: Delete, forecast: rollout.Forecast{Nodes: len(nodes), Replace: nodes}}
	}
	className := pool.Spec.Template.Spec.NodeClassRef.Name
	unknown := change.UnresolvedClasses[className]
	for _, u := range change.Unknown {
		if u.Kind == v1.KindClusterSettings || u.Name == map[string]string{v1.KindNodePool: pool.Name, v1.KindEC2NodeClass: className}[u.Kind] {
			unknown = u.String()
		}
	}
	declared := slices.ContainsFunc(change.Pools, func(p *v1.NodePool) bool { return p.Name == pool.Name })
	changed := declared || unknown != "" || pool.Class != before.Classes[className] || change.TouchesEveryClass()
	if pool.Closing() || !changed {
		return nil
	}
	if pool.Class == nil {
		unknown = cmp.Or(unknown, fmt.Sprintf("EC2NodeClass %q does not exist", className))
	} else if !pool.Class.IsResolved() {
		unknown = cmp.Or(unknown, fmt.Sprintf("EC2NodeClass %q is not resolved", className))
	}
	existing := before.Pool(pool.Name)
	if existing == nil {
		return &affectedPool{pool: pool, action: Create, unknown: unknown}
	}
	return &affectedPool{pool: pool, action: Update, unknown: unknown, retries: pool.Spec.Rollout.RetryToken != existing.Spec.Rollout.RetryToken}
}

// retarget gives a pool the revision that the controller would make or reuse, and predicts the rollout to it.
func (s *simulation) retarget(a *affectedPool, types TypesFunc) {
	inputs := resolve.Revision(a.pool.NodePool, a.pool.Class)
	a.target = &v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: rollout.RevisionName(inputs)}, Spec: inputs}
	for _, existing := range rollout.Revisions(s.after, a.pool.Name) {
		if rollout.Declares(existing, inputs) {
			a.target = existing
		}
	}
	a.forecast = rollout.Predict(s.after, a.pool.NodePool, a.target, s.now)
	if a.failedBefore() {
		a.forecast = rollout.Forecast{Nodes: a.forecast.Nodes}
		return
	}
	s.after.Revisions[a.target.Name] = a.target
	a.pool.Launch = []cluster.Launchable{{Revision: a.target, Types: types(&a.target.Spec, &s.after.Settings.Spec)}}
}

// failedBefore reports whether the declaration is one that has failed, and that nothing asks to retry.
func (a *affectedPool) failedBefore() bool {
	status := &a.pool.Status.Rollout
	return status.Failure != nil && status.TargetRevision == a.target.Name && !a.retries
}
