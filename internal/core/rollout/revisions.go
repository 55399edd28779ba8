package rollout

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/drift"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// retarget makes next the target. A change that asks nothing new of any node, such as a tag,
// carries the running rollout over. Any other change supersedes it.
func (r *rollout) retarget(next *v1.NodePoolRevision) {
	last := r.target
	// A revision's name follows from its content, so one that was deleted and made again is the same.
	if r.status.TargetRevision == next.Name {
		r.target = next
		return
	}
	// A failure stands until an edit that could cure it. A subnet that AWS adds makes a new revision, but is no edit.
	editedAfterFailure := last != nil && r.status.Failure != nil && !sameDeclaration(withoutUpkeep(last), withoutUpkeep(next))
	if last == nil || editedAfterFailure || r.needsNewRollout(last, next) {
		r.supersede("revision " + next.Name)
		r.unlistAbandonedImages(next)
	}
	if last != nil && r.stable == nil && len(r.nodes) == 0 && r.stableInAnotherPool(last, next) {
		r.setStable(last)
	}
	r.target = next
	r.status.TargetRevision = next.Name
}

func (r *rollout) setStable(revision *v1.NodePoolRevision) {
	r.stable = revision
	r.status.StableRevision = revision.Name
}

// hasDistinctStable reports whether the pool has a stable revision other than the target.
func (r *rollout) hasDistinctStable() bool { return r.stable != nil && r.stable.Name != r.target.Name }

// changesLaunches reports whether nodes of the stable revision would have to be replaced to match the target.
func (r *rollout) changesLaunches() bool {
	return r.stable != nil && r.stable != r.target && len(r.replacingChanges(r.stable, r.target)) > 0
}

// launchesLikeTarget reports whether the named revision launches the same nodes as the target.
func (r *rollout) launchesLikeTarget(name string) bool {
	if name == r.target.Name {
		return true
	}
	revision := r.snapshot.Revisions[name]
	return revision != nil && len(r.replacingChanges(revision, r.target)) == 0
}

// stableInAnotherPool reports whether only the images change, and another pool is stable on the last ones. A pool
// that has never had a node then has something to return to, so a bad image cannot get in ungated through it.
func (r *rollout) stableInAnotherPool(last, next *v1.NodePoolRevision) bool {
	change := r.replacingChanges(last, next)
	if len(change) == 0 || slices.ContainsFunc(change, func(d v1.Difference) bool { return d.Field != string(drift.FieldImage) }) {
		return false
	}
	return slices.ContainsFunc(r.snapshot.Pools, func(other *cluster.Pool) bool {
		stable := r.snapshot.Revisions[other.Status.Rollout.StableRevision]
		return stable != nil && equality.Semantic.DeepEqual(stable.Spec.Resolved.AMIs, last.Spec.Resolved.AMIs)
	})
}

func sameDeclaration(a, b *v1.NodePoolRevision) bool {
	return equality.Semantic.DeepEqual(a.Spec.Template, b.Spec.Template) && equality.Semantic.DeepEqual(a.Spec.Class, b.Spec.Class)
}

// withoutUpkeep returns the revision without what has no bearing on whether a new node works: its tags and
// lifetime, and its labels and annotations. needsNewRollout finds a label that pods select.
func withoutUpkeep(revision *v1.NodePoolRevision) *v1.NodePoolRevision {
	rest := *revision
	rest.Spec.Class.Tags = nil
	rest.Spec.Template.Metadata = v1.NodeMetadata{}
	node := &rest.Spec.Template.Spec
	node.ExpireAfter, node.ExpiryJitter, node.MaxLifetime, node.TerminationGracePeriod = "", "", "", ""
	return &rest
}

// FailureStands reports whether the pool's rollout has failed, and would stay so with this target.
func FailureStands(s *cluster.Snapshot, pool *v1.NodePool, target *v1.NodePoolRevision, now time.Time) bool {
	if pool.Status.Rollout.Failure == nil {
		return false
	}
	r := newRollout(Input{Snapshot: s, Pool: &cluster.Pool{NodePool: pool}, Now: now}, &pool.Spec.Rollout)
	r.nodes = s.NodesOf(pool.Name)
	r.retarget(target)
	return r.status.Failure != nil
}

// needsNewRollout reports whether next launches other nodes than last, or needs another gated change of an existing node.
func (r *rollout) needsNewRollout(last, next *v1.NodePoolRevision) bool {
	if len(r.replacingChanges(last, next)) > 0 {
		return true
	}
	was := targetComparer(r.snapshot, r.pool.NodePool, &last.Spec, restartedAt(r.status))
	is := targetComparer(r.snapshot, r.pool.NodePool, &next.Spec, restartedAt(r.status))
	return slices.ContainsFunc(r.nodes, func(n *cluster.Node) bool {
		return !slices.Equal(was.Node(n).AtLeast(v1.DriftInPlaceGated), is.Node(n).AtLeast(v1.DriftInPlaceGated))
	})
}

// replacingChanges returns the differences between two revisions that take new nodes.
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

// recoverStable finds a stable revision where the status names none that exists: the pool's first node has come up,
// its status was lost in a restore, or the revision was deleted.
func (r *rollout) recoverStable() {
	if r.stable != nil {
		return
	}
	named := r.status.StableRevision
	started := r.status.StartedAt != nil
	found := r.commonestReadyRevision()
	nodeLostRevision := slices.ContainsFunc(r.nodes, func(n *cluster.Node) bool {
		return n.Initialized() && r.snapshot.Revisions[n.Claim.Spec.Revision] == nil
	})
	deletedDuringRollout := started && named != "" && r.snapshot.Revisions[named] == nil
	lost := nodeLostRevision || deletedDuringRollout
	// The target's nodes may be the only ones that still have a revision, which does not make the target stable.
	foundOther := found != nil && found != r.target
	switch {
	case lost && !foundOther:
		r.stableIsLost = true
	case found != nil:
		r.setStable(found)
	default:
		r.status.StableRevision = ""
	}
}

// commonestReadyRevision returns the revision that most Ready nodes were launched from, or nil.
func (r *rollout) commonestReadyRevision() *v1.NodePoolRevision {
	// A rollout that began without a stable revision is replacing all others, so none of them may become stable.
	targetOnly := r.status.StableRevision == "" && r.status.StartedAt != nil
	var commonest *v1.NodePoolRevision
	counts := map[*v1.NodePoolRevision]int{}
	for _, n := range r.nodes {
		revision := r.snapshot.Revisions[n.Claim.Spec.Revision]
		beingReplaced := targetOnly && revision != r.target
		if revision == nil || beingReplaced || !n.Ready() || n.Leaving() {
			continue
		}
		counts[revision]++
		if counts[revision] > counts[commonest] {
			commonest = revision
		}
	}
	return commonest
}

// updateStableBroken marks the stable revision as broken if the declaration has moved on, and pods have only ever failed on it.
// A pool's first revision is stable only because there is no other. The pods may be at fault, so it is kept for the gates to compare with.
func (r *rollout) updateStableBroken() {
	s := r.status
	if !r.changesLaunches() || r.hasBakedAny(r.stable) {
		s.StableBroken = false
		return
	}
	nodes := sliceutil.Filter(r.nodes, func(n *cluster.Node) bool { return n.Claim.Spec.Revision == s.StableRevision })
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

// adoptTarget makes the target the stable revision, and keeps the last one for an undo.
func (r *rollout) adoptTarget() {
	if r.stableIsLost {
		r.setStable(r.target)
		r.stableIsLost = false
	}
	if !r.hasDistinctStable() {
		return
	}
	if !sameDeclaration(r.stable, r.target) || len(drift.Between(&r.stable.Spec, &r.target.Spec, nil)) > 0 {
		r.status.PreviousRevision = r.stable.Name
	}
	r.setStable(r.target)
}

// whyStableUnusable says why the stable revision cannot launch nodes, or returns "".
func (r *rollout) whyStableUnusable() string {
	if !r.hasDistinctStable() {
		return ""
	}
	if !r.hasClass(r.stable) {
		return fmt.Sprintf("its EC2NodeClass %q is gone", r.stable.Spec.Template.Spec.NodeClassRef.Name)
	}
	// A node outside the pool's present requirements would have drifted from the start.
	template := r.stable.Spec.Template
	template.Spec.Requirements = r.pool.Spec.Template.Spec.Requirements
	if WhyNoTypes(&template, r.instanceTypes(r.stable)) != "" && len(r.instanceTypes(r.target)) > 0 {
		return "it offers no instance type that the pool's requirements allow"
	}
	if failures := r.failuresSinceLastStart(r.stable.Name); len(failures) >= repeatedFailures {
		return "its launches fail: " + failures[len(failures)-1].Message
	}
	return ""
}

func (r *rollout) hasClass(revision *v1.NodePoolRevision) bool {
	return r.snapshot.Classes[revision.Spec.Template.Spec.NodeClassRef.Name] != nil
}

// chooseLaunchRevisions sets the revisions that the scheduler may launch from, the preferred one first.
func (r *rollout) chooseLaunchRevisions() {
	var names []string
	for _, revision := range r.launchOrder() {
		if revision != nil && r.hasClass(revision) && !slices.Contains(names, revision.Name) {
			names = append(names, revision.Name)
		}
	}
	r.poolStatus.LaunchRevisions = names
}

// launchOrder keeps scale-ups on the stable revision until the target has passed a wave, or only a launch can test it.
func (r *rollout) launchOrder() []*v1.NodePoolRevision {
	s := r.status
	noRollout := s.Failure == nil && s.StartedAt == nil
	if noRollout || s.StableUnusable != "" {
		return []*v1.NodePoolRevision{r.target}
	}
	preferTarget := s.BakedWaves > 0 || s.StableBroken || s.Phase == v1.PhaseUntried
	if !preferTarget && s.Wave > 0 {
		preferTarget = !r.gated() || r.launchesCanaryForJobs()
	}
	jobNeedsControl := !r.verdict.jobControlSince.IsZero()
	if !preferTarget || s.Failure != nil || jobNeedsControl || r.whyImageFailedElsewhere() != "" {
		return []*v1.NodePoolRevision{r.stable, r.target}
	}
	blamesTarget := func(m v1.FailedMove) bool { return m.BlamesNodes() && m.Revision == s.TargetRevision }
	if slices.ContainsFunc(r.poolStatus.FailedMoves, blamesTarget) || r.poolStatus.Launches.Bars(s.TargetRevision) {
		// The stable revision is there for the workloads that are kept off the target.
		return []*v1.NodePoolRevision{r.target, r.stable}
	}
	return []*v1.NodePoolRevision{r.target}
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

// RevisionName returns the name for a new revision. It is a digest of the inputs, so that it never stands for
// other content and a preview can tell it. Drift never compares names, so a change in the digest replaces no node.
func RevisionName(inputs v1.NodePoolRevisionSpec) string {
	inputs.Number = 0
	encoded, _ := json.Marshal(inputs) // API types always encode.
	sum := sha256.Sum256(encoded)
	return fmt.Sprintf("%s-%x", inputs.NodePool, sum[:5])
}
