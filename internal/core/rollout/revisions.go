package rollout

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drift"
)

// retarget follows the declaration. A change that asks nothing new of any node, such as a tag,
// carries the rollout over; any other supersedes it.
func (r *rollout) retarget(next *v1.NodePoolRevision) {
	last := r.target
	// A revision's name follows from its content, so one that was deleted and made again is the same.
	if r.status.TargetRevision == next.Name {
		r.target = next
		return
	}
	// A verdict stands until the declaration changes, which a subnet that AWS adds does not.
	if last == nil || r.needsNewRollout(last, next) || (r.status.Failure != nil && !sameDeclaration(last, next)) {
		r.supersede("revision " + next.Name)
		r.unlistAbandonedImages(next)
	}
	if last != nil && r.stable == nil && len(r.nodes) == 0 && r.stableInAnotherPool(last, next) {
		r.stable, r.status.StableRevision = last, last.Name
	}
	r.target, r.status.TargetRevision = next, next.Name
}

// stableInAnotherPool reports whether only the images change, and another pool is stable on the last ones. A pool
// that has never had a node then has something to return to, and a bad image finds no way in through it.
func (r *rollout) stableInAnotherPool(last, next *v1.NodePoolRevision) bool {
	change := r.replacingChanges(last, next)
	if len(change) == 0 || slices.ContainsFunc(change, func(d v1.Difference) bool { return d.Field != string(drift.FieldImage) }) {
		return false
	}
	return slices.ContainsFunc(r.Snapshot.Pools, func(other *cluster.Pool) bool {
		stable := r.Snapshot.Revisions[other.Status.Rollout.StableRevision]
		return stable != nil && equality.Semantic.DeepEqual(stable.Spec.Resolved.AMIs, last.Spec.Resolved.AMIs)
	})
}

func sameDeclaration(a, b *v1.NodePoolRevision) bool {
	return equality.Semantic.DeepEqual(a.Spec.Template, b.Spec.Template) && equality.Semantic.DeepEqual(a.Spec.Class, b.Spec.Class)
}

func (r *rollout) needsNewRollout(last, next *v1.NodePoolRevision) bool {
	if len(r.replacingChanges(last, next)) > 0 {
		return true
	}
	was := targetComparer(r.Snapshot, r.Pool.NodePool, &last.Spec, restartedAt(r.status))
	is := targetComparer(r.Snapshot, r.Pool.NodePool, &next.Spec, restartedAt(r.status))
	return slices.ContainsFunc(r.nodes, func(n *cluster.Node) bool {
		return !slices.Equal(was.Node(n).AtLeast(v1.DriftInPlaceGated), is.Node(n).AtLeast(v1.DriftInPlaceGated))
	})
}

// replacingChanges returns the differences for which a node of one revision could not be of the other.
func (r *rollout) replacingChanges(have, want *v1.NodePoolRevision) drift.Report {
	return drift.Between(&have.Spec, &want.Spec, r.spec.Ignore).AtLeast(v1.DriftReplace)
}

func (r *rollout) supersede(by string) {
	if r.status.Wave > 0 && r.status.Failure == nil {
		r.recordHistory(v1.OutcomeSuperseded, "")
		r.notify(v1.RolloutSuperseded, "Superseded by "+by)
	}
	r.status.RolloutProgress = v1.RolloutProgress{}
}

// recoverStable takes the revision that most Ready nodes have where status names none: the
// pool's first node has come up, or its status was lost in a restore.
func (r *rollout) recoverStable() {
	if r.stable != nil {
		return
	}
	named := r.status.StableRevision
	r.stable, r.status.StableRevision = nil, ""
	votes, lost := map[*v1.NodePoolRevision]int{}, false
	for _, n := range r.nodes {
		revision := r.Snapshot.Revisions[n.Claim.Spec.Revision]
		if revision == nil && n.Initialized() {
			lost = true
		}
		if revision == nil || !n.Ready() || n.Leaving() {
			continue
		}
		// What a rollout is replacing for lack of a stable revision does not become one.
		overtaken := named == "" && r.status.StartedAt != nil && revision != r.target
		votes[revision]++
		if votes[revision] > votes[r.stable] && !overtaken {
			r.stable = revision
		}
	}
	deleted := named != "" && r.Snapshot.Revisions[named] == nil
	// The target's nodes may be the only ones that have a revision, which proves nothing of it.
	r.stableIsLost = (lost || deleted && r.status.StartedAt != nil) && (r.stable == nil || r.stable == r.target)
	switch {
	case r.stableIsLost:
		r.stable, r.status.StableRevision = nil, named
	case r.stable != nil:
		r.status.StableRevision = r.stable.Name
	}
}

// updateStableBroken notes a stable revision that the declaration has left behind, and whose nodes have only ever broken pods. A pool's
// first revision is stable only because there is no other. Its pods may be at fault, so it is kept for the gates to compare with.
func (r *rollout) updateStableBroken() {
	s := r.status
	if !r.changesLaunches() || r.hasBakedAny(r.stable) {
		s.StableBroken = false
		return
	}
	nodes := slices.DeleteFunc(slices.Clone(r.nodes), func(n *cluster.Node) bool { return n.Claim.Spec.Revision != s.StableRevision })
	switch {
	case slices.ContainsFunc(nodes, r.hasRunPods):
		s.StableBroken = false
	case s.Wave == 0 && s.Failure == nil && slices.ContainsFunc(nodes, r.breaksPods):
		s.StableBroken = true
	}
}

func (r *rollout) hasBakedAny(revision *v1.NodePoolRevision) bool {
	return slices.ContainsFunc(revision.Spec.Resolved.AMIs, func(image v1.AMI) bool { return r.hasBaked(image.ID) })
}

// adoptTarget makes the target the stable revision.
func (r *rollout) adoptTarget() {
	if r.stableIsLost {
		r.stable, r.status.StableRevision, r.stableIsLost = r.target, r.target.Name, false
	}
	if r.stable == nil || r.stable.Name == r.target.Name {
		return
	}
	if !sameDeclaration(r.stable, r.target) || len(drift.Between(&r.stable.Spec, &r.target.Spec, nil)) > 0 {
		r.status.PreviousRevision = r.stable.Name
	}
	r.stable, r.status.StableRevision = r.target, r.target.Name
}

// repeatedFailures is how many launches in a row must fail before the revision is blamed.
const repeatedFailures = 3

func (r *rollout) whyStableUnusable() string {
	if r.stable == nil || r.stable.Name == r.target.Name {
		return ""
	}
	if !r.hasClass(r.stable) {
		return fmt.Sprintf("its EC2NodeClass %q is gone", r.stable.Spec.Template.Spec.NodeClassRef.Name)
	}
	current := r.stable.Spec.Template
	current.Spec.Requirements = r.Pool.Spec.Template.Spec.Requirements
	if types := r.Types(r.stable); WhyNoTypes(&current, types) != "" && len(r.Types(r.target)) > 0 {
		return "it offers no instance type that the pool's requirements allow"
	}
	failures := r.failuresSinceLastStart(func(name string) bool { return name == r.stable.Name })
	if len(failures) >= repeatedFailures {
		return "its launches fail: " + failures[len(failures)-1].Message
	}
	return ""
}

func (r *rollout) hasClass(revision *v1.NodePoolRevision) bool {
	return r.Snapshot.Classes[revision.Spec.Template.Spec.NodeClassRef.Name] != nil
}

// chooseLaunchRevisions keeps scale-ups on the stable revision until the target has earned them.
func (r *rollout) chooseLaunchRevisions() {
	s := r.status
	order := []*v1.NodePoolRevision{r.stable, r.target}
	earned := s.BakedWaves > 0 || s.StableBroken || s.Phase == v1.PhaseUntried || (s.Wave > 0 && (!r.gated() || r.launchesCanaryForJobs()))
	avoided := slices.ContainsFunc(r.result.Status.FailedMoves, func(m v1.FailedMove) bool { return m.BlamesNodes() && m.Revision == s.TargetRevision })
	switch {
	case s.StableUnusable != "", s.Failure == nil && s.StartedAt == nil:
		order = order[1:]
	case s.Failure != nil || !earned || !r.verdict.jobControlSince.IsZero() || r.whyImageFailedElsewhere() != "":
	case avoided, r.result.Status.Launches.Bars(s.TargetRevision):
		// The stable revision is there for the workloads that are kept off the target.
		slices.Reverse(order)
	default:
		order = order[1:]
	}
	var names []string
	for _, revision := range order {
		if revision != nil && r.hasClass(revision) && !slices.Contains(names, revision.Name) {
			names = append(names, revision.Name)
		}
	}
	r.result.Status.LaunchRevisions = names
}

// Unreferenced returns the pool's revisions that nothing needs any more.
func Unreferenced(s *cluster.Snapshot, pool *v1.NodePool) []*v1.NodePoolRevision {
	// A node that has lost its claim gets another, which may name any of them.
	if slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool { return n.Claim == nil && n.Labels()[v1.LabelNodePool] == pool.Name }) {
		return nil
	}
	needed, all := Referenced(s, pool), Revisions(s, pool.Name)
	// The newest stays, so that numbers never repeat.
	return slices.DeleteFunc(all[:max(0, len(all)-1)], func(r *v1.NodePoolRevision) bool { return needed.Has(r.Name) })
}

// Referenced returns the names of the revisions that the pool's status and claims refer to.
func Referenced(s *cluster.Snapshot, pool *v1.NodePool) sets.Set[string] {
	status := &pool.Status.Rollout
	needed := sets.New(status.TargetRevision, status.StableRevision, status.PreviousRevision)
	for _, n := range s.NodesOf(pool.Name) {
		needed.Insert(n.Claim.Spec.Revision, n.Claim.Status.AppliedRevision)
		needed.Insert(n.Claim.Status.InPlace.Applying...)
		for _, name := range n.Claim.Status.InPlace.Kept {
			needed.Insert(name)
		}
	}
	for _, record := range pool.Status.History {
		needed.Insert(record.Revision)
	}
	return needed
}

// Revisions returns the pool's revisions, oldest first.
func Revisions(s *cluster.Snapshot, pool string) []*v1.NodePoolRevision {
	var all []*v1.NodePoolRevision
	for _, revision := range s.Revisions {
		if revision.Spec.NodePool == pool {
			all = append(all, revision)
		}
	}
	slices.SortFunc(all, func(a, b *v1.NodePoolRevision) int {
		return cmp.Or(cmp.Compare(a.Spec.Number, b.Spec.Number), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// Declares reports whether the revision holds exactly these inputs, whatever its number.
func Declares(revision *v1.NodePoolRevision, inputs v1.NodePoolRevisionSpec) bool {
	inputs.Number = revision.Spec.Number
	return equality.Semantic.DeepEqual(revision.Spec, inputs)
}

// RevisionName returns the name for a new revision. It follows from the inputs, so that it never
// stands for other content and a preview can tell it. Nothing is ever compared by it.
func RevisionName(inputs v1.NodePoolRevisionSpec) string {
	inputs.Number = 0
	encoded, _ := json.Marshal(inputs) // API types always encode.
	sum := sha256.Sum256(encoded)
	return fmt.Sprintf("%s-%x", inputs.NodePool, sum[:5])
}
