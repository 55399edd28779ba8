package projection

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/resolve"
	"github.com/tenon-sh/tenon/internal/core/rollout"
)

// Revision returns the revision that the controller would make or reuse for a pool whose class is resolved.
func Revision(s *cluster.Snapshot, pool *cluster.Pool, now time.Time) *v1.NodePoolRevision {
	inputs := resolve.Revision(pool.NodePool, pool.Class)
	inputs.Number = 1
	for _, existing := range slices.Backward(rollout.Revisions(s, pool.Name)) {
		if rollout.Declares(existing, inputs) {
			return existing
		}
		inputs.Number = max(inputs.Number, existing.Spec.Number+1)
	}
	return &v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: rollout.RevisionName(inputs), CreationTimestamp: metav1.NewTime(now)}, Spec: inputs}
}

// addPool adds a copy of the pool, and finds its target.
func (p *projection) addPool(declared *cluster.Pool) {
	s := p.snapshot
	pool := &cluster.Pool{NodePool: declared.DeepCopy(), Class: declared.Class, Launch: declared.Launch}
	s.Pools = append(s.Pools, pool)
	// Nothing would ever answer a check.
	pool.Spec.Rollout.Gates.Checks = nil
	valid := len(disruption.Validate(&pool.Spec)) == 0
	if !p.paced {
		unpace(&pool.Spec)
	}
	if pool.Closing() || !valid || pool.Class == nil || !pool.Class.IsResolved() {
		return
	}
	pool.Status.ObservedGeneration = pool.Generation
	pool.Status.NodeClassObservedGeneration = pool.Class.Generation
	target := Revision(s, pool, p.now)
	if rollout.WhyCannotLaunch(s, pool.NodePool, &target.Spec, p.in.Types(target)) == "" {
		s.Revisions[target.Name] = target
		p.targets[pool.Name] = target
	}
}

// stepPools finishes the deletion of empty pools, and takes a step in each rollout.
func (p *projection) stepPools() {
	s := p.snapshot
	for _, pool := range slices.Clone(s.Pools) {
		if pool.DeletionTimestamp != nil && !pool.Spec.DeletionProtection && len(s.NodesOf(pool.Name)) == 0 {
			p.removePool(pool)
		}
	}
	for _, pool := range s.Pools {
		p.stepRollout(pool)
	}
}

func (p *projection) removePool(pool *cluster.Pool) {
	s := p.snapshot
	s.Pools = slices.DeleteFunc(s.Pools, func(other *cluster.Pool) bool { return other == pool })
	if again := p.in.Recreated[pool.Name]; again != nil {
		p.addPool(&cluster.Pool{NodePool: again, Class: s.Classes[again.Spec.Template.Spec.NodeClassRef.Name]})
	}
}

func (p *projection) stepRollout(pool *cluster.Pool) {
	s := p.snapshot
	before := pool.Status.Rollout
	step := rollout.Next(rollout.Input{Snapshot: s, Pool: pool, Target: p.targets[pool.Name], Types: p.in.Types, Now: p.now})
	pool.Status = step.Status
	after := &pool.Status.Rollout
	// Pools that share a class wait for each other's waves, so another pass must follow.
	if after.Wave != before.Wave || after.BakedWaves != before.BakedWaves {
		p.progressed = true
	}
	if step.RequeueAfter > 0 {
		p.waits[wait{pool.Name, after.NextStep}] = p.now.Add(step.RequeueAfter)
	}
	p.setLaunchRevisions(pool)
	for i, n := range s.Nodes {
		if n.Pool() != pool.Name || n.Leaving() {
			continue
		}
		if report, compared := step.Drift[n.Claim.Name]; compared && !slices.Equal(report, n.Claim.Status.Drift) {
			p.editStatus(i, func(status *v1.NodeClaimStatus) { status.Drift = report })
		}
	}
}

func (p *projection) setLaunchRevisions(pool *cluster.Pool) {
	known := pool.Launch
	pool.Launch = nil
	for _, name := range pool.Status.LaunchRevisions {
		revision := p.snapshot.Revisions[name]
		launchable := cluster.Launchable{Revision: revision, Types: p.in.Types(revision)}
		if i := slices.IndexFunc(known, func(l cluster.Launchable) bool { return l.Revision.Name == name }); i >= 0 {
			launchable.DeclaredFeatures = known[i].DeclaredFeatures
		}
		pool.Launch = append(pool.Launch, launchable)
	}
}

// updateInPlace makes the updates that are due, and cordons the nodes of rollbacks.
func (p *projection) updateInPlace() {
	s := p.snapshot
	for _, u := range rollout.PlanUpdates(s, p.now, func(string) bool { return true }) {
		node, claim := *u.Node.Node, *u.Node.Claim
		node.Labels = u.Labels.Apply(node.Labels)
		node.Annotations = u.Annotations.Apply(node.Annotations)
		claim.Status.AppliedRevision = u.Revision
		claim.Status.InPlace = v1.InPlaceStatus{Kept: u.Kept}
		s.Nodes[slices.Index(s.Nodes, u.Node)] = p.newNode(&node, &claim, u.Node.Pods)
		// A relabelled node lets its wave go on.
		p.progressed = p.progressed || !u.Labels.Empty()
	}
	cordons := rollout.PlanCordons(s)
	for _, n := range slices.Concat(cordons.Cordon, cordons.Uncordon) {
		node := *n.Node
		node.Spec.Unschedulable = slices.Contains(cordons.Cordon, n)
		s.Nodes[slices.Index(s.Nodes, n)] = p.newNode(&node, n.Claim, n.Pods)
	}
}

// canAffordReleasedPods reports whether enough work is left to move the pods that have to move. Planning their moves is
// most of that work, so it must be known beforehand.
func (p *projection) canAffordReleasedPods() bool {
	pods := 0
	for _, c := range rollout.Candidates(p.snapshot, p.now) {
		pods += len(c.Node.Pods)
	}
	for _, n := range p.snapshot.Nodes {
		if pool := p.snapshot.Pool(n.Pool()); pool != nil && pool.Closing() {
			pods += len(n.Pods)
		}
	}
	return pods*moveWork <= p.workLeft
}
