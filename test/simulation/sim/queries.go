package sim

import (
	"reflect"
	"slices"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
	"github.com/tenon-sh/tenon/test/simulation/sim/standin"
)

// Get returns an object of the cluster or of Namespace, or nil. Like all that queries return, it must not be changed.
func Get[T client.Object](c *Cluster, name string) T {
	if obj := apiserver.Get[T](c.Store, "", name); !reflect.ValueOf(obj).IsNil() {
		return obj
	}
	return apiserver.Get[T](c.Store, Namespace, name)
}

// List returns all objects of a kind, by name.
func List[T client.Object](c *Cluster) []T { return apiserver.List[T](c.Store) }

// Pool returns a pool, or nil.
func (c *Cluster) Pool(name string) *v1.NodePool { return Get[*v1.NodePool](c, name) }

// InPhase returns the condition that a pool's rollout is in one of the phases.
func (c *Cluster) InPhase(pool string, phases ...v1.RolloutPhase) func() bool {
	return func() bool {
		p := c.Pool(pool)
		return p != nil && slices.Contains(phases, p.Status.Rollout.Phase)
	}
}

// Stalled returns a pool's Stalled condition while that is true, and otherwise nil.
func (c *Cluster) Stalled(pool string) *metav1.Condition {
	if p := c.Pool(pool); p != nil && meta.IsStatusConditionTrue(p.Status.Conditions, v1.ConditionStalled) {
		return meta.FindStatusCondition(p.Status.Conditions, v1.ConditionStalled)
	}
	return nil
}

// Claims returns the claims of a pool, or of all pools for "".
func (c *Cluster) Claims(pool string) []*v1.NodeClaim {
	return slices.DeleteFunc(List[*v1.NodeClaim](c), func(claim *v1.NodeClaim) bool { return pool != "" && claim.Spec.NodePool != pool })
}

// Nodes returns the Nodes of a pool, or all for "".
func (c *Cluster) Nodes(pool string) []*corev1.Node {
	return slices.DeleteFunc(List[*corev1.Node](c), func(node *corev1.Node) bool { return pool != "" && node.Labels[v1.LabelNodePool] != pool })
}

// Machine returns the machine behind a node, even if both are gone.
func (c *Cluster) Machine(node string) *standin.Machine {
	c.T.Helper()
	m := c.Kubelets.Machine(node)
	require.NotNil(c.T, m, "there has been no node %q", node)
	return m
}

// Instances returns the IDs of the pending and running instances of a pool, or of all pools for "", oldest first.
func (c *Cluster) Instances(pool string) []string {
	return c.instances(func(i *awssim.Instance) bool { return pool == "" || i.Tags[v1.TagNodePool] == pool })
}

// InstancesOf returns the IDs of the pending and running instances of an image.
func (c *Cluster) InstancesOf(image Image) []string { return c.instances(image.Runs) }

func (c *Cluster) instances(wanted func(*awssim.Instance) bool) []string {
	var ids []string
	for _, i := range c.AWS.Instances() {
		if i.Alive() && wanted(&i) {
			ids = append(ids, i.ID)
		}
	}
	return ids
}

// Cost returns what all claims' instances cost, in dollars an hour.
func (c *Cluster) Cost() float64 {
	var total float64
	for _, claim := range c.Claims("") {
		if i := claim.Status.Instance; i != nil {
			total += i.Price()
		}
	}
	return total
}

// Pods returns a workload's pods, finished and deleted ones too.
func (c *Cluster) Pods(app string) []*corev1.Pod {
	return c.Store.PodsMatching(Namespace, selector(app))
}

// Serving reports whether a pod is Ready, is not being deleted, and still has a running machine.
func (c *Cluster) Serving(pod *corev1.Pod) bool {
	m := c.Kubelets.Machine(pod.Spec.NodeName)
	return apiserver.Active(pod) && apiserver.Ready(pod) && m != nil && !m.Ended
}

// Ready counts a workload's pods that are Serving.
func (c *Cluster) Ready(app string) int {
	return len(slices.DeleteFunc(c.Pods(app), func(pod *corev1.Pod) bool { return !c.Serving(pod) }))
}

// AllReady reports whether every Deployment and StatefulSet has as many Ready pods as it wants.
func (c *Cluster) AllReady() bool {
	for _, d := range List[*appsv1.Deployment](c) {
		if d.Status.ReadyReplicas < *d.Spec.Replicas || c.Ready(d.Name) != int(*d.Spec.Replicas) {
			return false
		}
	}
	return !slices.ContainsFunc(List[*appsv1.StatefulSet](c), func(set *appsv1.StatefulSet) bool { return c.Ready(set.Name) != int(*set.Spec.Replicas) })
}

// Settled reports whether all pods are Ready, no node is coming or going, and no pool is still reconciling.
func (c *Cluster) Settled() bool {
	for _, pool := range List[*v1.NodePool](c) {
		class := Get[*v1.EC2NodeClass](c, pool.Spec.Template.Spec.NodeClassRef.Name)
		if !pool.Judged(class) || meta.IsStatusConditionTrue(pool.Status.Conditions, v1.ConditionReconciling) {
			return false
		}
	}
	moving := func(claim *v1.NodeClaim) bool { return claim.Leaving() || !claim.Reached(v1.ConditionInitialized) }
	return !slices.ContainsFunc(c.Claims(""), moving) && c.AllReady()
}

// Range is the fewest and the most that a count has been.
type Range struct{ Min, Max int }

// Track follows a count through every write and every end of an instance, from now on.
func (c *Cluster) Track(count func() int) *Range {
	r := &Range{count(), count()}
	c.OnChange(func() {
		n := count()
		r.Min = min(r.Min, n)
		r.Max = max(r.Max, n)
	})
	return r
}

// TrackReady follows the number of a workload's Ready pods.
func (c *Cluster) TrackReady(app string) *Range { return c.Track(func() int { return c.Ready(app) }) }

// OnChange has look called after every write and every end of an instance. It may query, and must not write.
func (c *Cluster) OnChange(look func()) {
	c.Store.Watch(func(apiserver.Change) { look() })
	c.Kubelets.OnEnd = append(c.Kubelets.OnEnd, func(*standin.Machine) { c.After(0, look) })
}
