package standin

import (
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/test/simulation/sim/agenda"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

type deployments struct {
	w      apiserver.Writer
	hashes templateHashes
}

func startDeployments(s *apiserver.Store, a *agenda.Agenda) {
	c := &deployments{w: s.As("deployment-controller"), hashes: templateHashes{}}
	queue := control(s, a, "Deployment", c.sync)
	// The Recreate strategy waits for old pods to be gone, which no ReplicaSet's status shows.
	watch(s, func(old, now *corev1.Pod) {
		if now != nil {
			return
		}
		for _, d := range apiserver.List[*appsv1.Deployment](s) {
			if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType && apiserver.Selects(d.Spec.Selector, old.Labels) {
				queue.Add(client.ObjectKeyFromObject(d))
			}
		}
	})
}

func (c *deployments) sync(d *appsv1.Deployment) {
	current := c.currentSet(d)
	old := only(apiserver.Owned[*appsv1.ReplicaSet](c.w.Store, d), func(set *appsv1.ReplicaSet) bool { return set != current })
	slices.SortStableFunc(old, func(a, b *appsv1.ReplicaSet) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	c.report(d, current, old)
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		c.recreate(d, current, old)
	} else {
		c.roll(d, current, old)
	}
}

// currentSet returns the ReplicaSet of the Deployment's template, which it creates if need be.
func (c *deployments) currentSet(d *appsv1.Deployment) *appsv1.ReplicaSet {
	hash := c.hashes.of(d, &d.Spec.Template)
	if set := apiserver.Get[*appsv1.ReplicaSet](c.w.Store, d.Namespace, d.Name+"-"+hash); set != nil {
		return set
	}
	spec := d.Spec.DeepCopy()
	spec.Template.Labels = with(spec.Template.Labels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	spec.Selector.MatchLabels = with(spec.Selector.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	set := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: d.Namespace, Name: d.Name + "-" + hash, Labels: spec.Template.Labels, OwnerReferences: ownedBy(d, appsKind("Deployment")),
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(0)), MinReadySeconds: spec.MinReadySeconds, Selector: spec.Selector, Template: spec.Template},
	}
	c.w.Create(set)
	return set
}

func (c *deployments) scale(set *appsv1.ReplicaSet, replicas int32) {
	if *set.Spec.Replicas != replicas {
		set = apiserver.Shallow(set)
		set.Spec.Replicas = &replicas
		set.Generation++
		c.w.Update(set)
	}
}

func (c *deployments) recreate(d *appsv1.Deployment, current *appsv1.ReplicaSet, old []*appsv1.ReplicaSet) {
	var running int32
	for _, set := range old {
		c.scale(set, 0)
		running += count(apiserver.Owned[*corev1.Pod](c.w.Store, set), func(pod *corev1.Pod) bool { return !apiserver.Finished(pod) })
	}
	if running == 0 {
		c.scale(current, *d.Spec.Replicas)
	}
}

// roll takes one step of a rolling update: it grows the new set within maxSurge, or shrinks the old ones within maxUnavailable.
func (c *deployments) roll(d *appsv1.Deployment, current *appsv1.ReplicaSet, old []*appsv1.ReplicaSet) {
	wanted := *d.Spec.Replicas
	surge := scaled(d.Spec.Strategy.RollingUpdate.MaxSurge, wanted, true)
	unavailable := scaled(d.Spec.Strategy.RollingUpdate.MaxUnavailable, wanted, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	total := *current.Spec.Replicas
	available := current.Status.AvailableReplicas
	for _, set := range old {
		total += *set.Spec.Replicas
		available += min(set.Status.AvailableReplicas, *set.Spec.Replicas)
	}
	if size := min(wanted, *current.Spec.Replicas+max(0, wanted+surge-total)); size != *current.Spec.Replicas {
		c.scale(current, size)
		return
	}
	minAvailable := max(0, wanted-unavailable)
	removable := total - minAvailable - (*current.Spec.Replicas - current.Status.AvailableReplicas)
	spare := available - minAvailable
	for _, set := range old {
		sick := max(0, min(removable, *set.Spec.Replicas-set.Status.AvailableReplicas))
		well := max(0, min(removable-sick, spare, *set.Spec.Replicas-sick))
		removable -= sick + well
		spare -= well
		c.scale(set, *set.Spec.Replicas-sick-well)
	}
}

func (c *deployments) report(d *appsv1.Deployment, current *appsv1.ReplicaSet, old []*appsv1.ReplicaSet) {
	status := appsv1.DeploymentStatus{ObservedGeneration: d.Generation, UpdatedReplicas: current.Status.Replicas}
	for _, set := range append(slices.Clip(old), current) {
		status.Replicas += set.Status.Replicas
		status.ReadyReplicas += set.Status.ReadyReplicas
		status.AvailableReplicas += set.Status.AvailableReplicas
	}
	status.UnavailableReplicas = max(0, *d.Spec.Replicas-status.AvailableReplicas)
	if !reflect.DeepEqual(status, d.Status) {
		d = apiserver.Shallow(d)
		d.Status = status
		c.w.Update(d)
	}
}
