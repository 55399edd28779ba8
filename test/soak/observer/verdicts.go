package observer

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// BadImageFailed is the key under which Confirmed counts the rollouts that failed with good cause.
const BadImageFailed = "failure of a bad image"

// trial is an image in a pool.
type trial struct{ pool, image string }

// noteCrash takes a pod that crashes on a bad image for evidence that its pool cannot have missed.
func (o *Observer) noteCrash(pod *corev1.Pod) {
	if pod == nil || !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }) {
		return
	}
	if m := o.machineOf(pod.Spec.NodeName); m != nil {
		o.noteFault(m)
	}
}

func (o *Observer) noteFault(m *machine) {
	if instance := o.truth(m.ID); instance.BadImage {
		o.shown.Insert(trial{m.pool, instance.Image})
	}
}

// checkVerdicts compares what a pool concludes about images with the truth.
func (o *Observer) checkVerdicts(before, after *pool) {
	if before == nil || after == nil {
		return
	}
	name, rollout := after.Metadata.Name, &after.Status.Rollout
	if rollout.Failure != nil && before.Status.Rollout.Failure == nil {
		if image := o.imageOf(rollout.TargetRevision); o.config.BadImage(image) {
			o.confirmed[BadImageFailed]++
		} else {
			o.violate(GoodImageKept, "pool %s failed image %s: %+v", name, image, *rollout.Failure)
		}
	}
	if image := o.imageOf(rollout.StableRevision); o.shown.Has(trial{name, image}) {
		o.violate(BadImageTakenBack, "pool %s takes the bad image %s for stable", name, image)
	}
	for _, baked := range after.Status.BakedImages {
		if o.config.BadImage(baked.ID) {
			o.violate(BadImageTakenBack, "pool %s lists the bad image %s as baked", name, baked.ID)
		}
	}
}

func (o *Observer) imageOf(revision string) string {
	if r := o.revisions[revision]; r != nil {
		return r.Spec.Class.AMISelectorTerms[0].ID
	}
	return ""
}
