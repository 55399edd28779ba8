package rollout

import (
	"fmt"
	"slices"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/health"
	"github.com/tenon-sh/tenon/internal/core/sliceutil"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

// maxListedImages bounds status.bakedImages and status.failedImages.
const maxListedImages = 20

// recordBakedImages lists as baked each of the target's images that has run pods on one of the nodes that is Ready.
func (r *rollout) recordBakedImages(nodes []*cluster.Node) {
	for _, image := range r.target.Spec.Resolved.AMIs {
		proves := func(n *cluster.Node) bool {
			return n.Ready() && n.Claim.Status.Instance.ImageID == image.ID && r.hasRunPods(n)
		}
		if r.hasBaked(image.ID) || !slices.ContainsFunc(nodes, proves) {
			continue
		}
		baked := v1.BakedImage{ID: image.ID, Release: image.Release, BakedAt: *r.stamp()}
		r.poolStatus.BakedImages = keepLast(append(r.poolStatus.BakedImages, baked), maxListedImages)
		r.unlistFailedImage(image)
	}
}

func (r *rollout) hasBaked(image string) bool {
	return slices.ContainsFunc(r.poolStatus.BakedImages, func(b v1.BakedImage) bool { return b.ID == image })
}

// recordImagesBakedInService covers images that came without a gated wave, such as a pool's first.
func (r *rollout) recordImagesBakedInService() {
	if r.status.Phase != v1.PhaseComplete {
		return
	}
	r.recordBakedImages(sliceutil.Filter(r.nodes, func(n *cluster.Node) bool {
		return n.Ready() && !r.hasBaked(n.Claim.Status.Instance.ImageID) && r.hasServedForABake(n)
	}))
}

// hasServedForABake reports whether a pod has run well on the node for the bake time, and none is in trouble there.
func (r *rollout) hasServedForABake(n *cluster.Node) bool {
	var since time.Time
	for _, p := range n.Pods {
		if p.Terminating() {
			continue
		}
		if r.timing.Pod(p.Pod, r.now).Troubled() {
			return false
		}
		if p.Movable() && p.Ready() {
			since = timeutil.Earlier(since, health.ReadinessChangedAt(p.Pod))
		}
	}
	for _, p := range r.finishedOn(n) {
		if p.Outcome == cluster.Succeeded {
			since = timeutil.Earlier(since, p.At)
		}
	}
	return !since.IsZero() && !r.waitUntil(timeutil.Later(since, n.InitializedAt()).Add(r.bakeTime()))
}

// newImages returns the target's images that the stable revision does not have.
func (r *rollout) newImages() []v1.AMI {
	return slices.DeleteFunc(slices.Clone(r.target.Spec.Resolved.AMIs), func(image v1.AMI) bool {
		return r.stable != nil && hasImage(r.stable, image.ID)
	})
}

// unlistAbandonedImages takes the target's new images off the list of baked ones if the declaration has left them
// before the rollout ended. Not every workload has been tried on them, and someone had cause to change course.
func (r *rollout) unlistAbandonedImages(next *v1.NodePoolRevision) {
	if r.target == nil || r.stable == nil {
		return
	}
	for _, image := range r.newImages() {
		if !hasImage(next, image.ID) {
			r.unlistBakedImage(image)
		}
	}
}

func hasImage(revision *v1.NodePoolRevision, id string) bool {
	return slices.ContainsFunc(revision.Spec.Resolved.AMIs, func(image v1.AMI) bool { return image.ID == id })
}

func (r *rollout) unlistBakedImage(image v1.AMI) {
	r.poolStatus.BakedImages = slices.DeleteFunc(r.poolStatus.BakedImages, func(b v1.BakedImage) bool { return b.ID == image.ID })
}

func (r *rollout) unlistFailedImage(image v1.AMI) {
	r.poolStatus.FailedImages = slices.DeleteFunc(r.poolStatus.FailedImages, func(f v1.FailedImage) bool { return f.ID == image.ID })
}

// recordFailedImages takes the failed target's new images off the list of baked ones, so that nobody promotes
// them. If this pool's own gates have failed them, it lists them as failed, so that other pools hold.
func (r *rollout) recordFailedImages() {
	failure := r.status.Failure
	for _, image := range r.newImages() {
		r.unlistBakedImage(image)
		r.unlistFailedImage(image)
		if failedOwnGates(failure) {
			failed := v1.FailedImage{ID: image.ID, Message: failure.Message, FailedAt: failure.At}
			r.poolStatus.FailedImages = keepLast(append(r.poolStatus.FailedImages, failed), maxListedImages)
		}
	}
}

// whyImageFailedElsewhere names another pool in which one of the target's new images has failed, unless the user has retried since.
func (r *rollout) whyImageFailedElsewhere() string {
	if !r.gated() || r.status.StartedAt == nil {
		return ""
	}
	for _, other := range r.snapshot.Pools {
		if other.Name == r.pool.Name {
			continue
		}
		for _, f := range other.Status.FailedImages {
			isNewImage := slices.ContainsFunc(r.newImages(), func(image v1.AMI) bool { return image.ID == f.ID })
			retriedSince := r.status.Retried && !r.status.StartedAt.Before(&f.FailedAt)
			if isNewImage && !retriedSince {
				return describeFailedImage(f, other.Name, r.pool.Name)
			}
		}
	}
	return ""
}

// WhyFirstImageIsHeld names another pool in which an image of a new pool's first revision has failed, or returns "".
// Such a pool has nothing to return to, so it launches nothing until the user has retried.
func WhyFirstImageIsHeld(s *cluster.Snapshot, pool *v1.NodePool, first *v1.NodePoolRevision) string {
	retried := pool.Annotations[v1.AnnotationRolloutRetry] != "" || pool.Spec.Rollout.RetryToken != ""
	ungated := pool.Spec.Rollout.Strategy == v1.StrategyImmediate
	if pool.Status.Rollout.TargetRevision != "" || retried || ungated || len(s.NodesOf(pool.Name)) > 0 {
		return ""
	}
	for _, other := range s.Pools {
		for _, f := range other.Status.FailedImages {
			// The pods of a pool that is being removed need the new one, and their moves can be taken back.
			if hasImage(first, f.ID) && !s.IsStableImage(f.ID) && !other.Closing() {
				return describeFailedImage(f, other.Name, pool.Name)
			}
		}
	}
	return ""
}

func describeFailedImage(f v1.FailedImage, failedIn, pool string) string {
	return fmt.Sprintf("image %s failed in NodePool %s: %s; change the declaration, or run `tenon rollout retry %s` to try it here", f.ID, failedIn, f.Message, pool)
}
