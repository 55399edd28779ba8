package schedulertest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// World is a cluster as kube-scheduler sees it.
type World struct {
	Nodes   []*corev1.Node
	Running []*corev1.Pod
	// Planned holds the plan's pods, in an order in which each can be bound.
	Planned []Binding

	daemonSets []*appsv1.DaemonSet
	pools      map[string]*v1.NodePool
	limits     corev1.ResourceList
	namespaces map[string]*corev1.Namespace
	volumes    map[string]*corev1.PersistentVolume
	csiNodes   map[string]*storagev1.CSINode
}

// Binding is a pod and the node that a plan has for it.
type Binding struct {
	Pod  *corev1.Pod
	Node *corev1.Node
}

func newWorld(c *ct.Cluster) *World {
	w := &World{}
	w.index(c)
	for _, obj := range c.Objects {
		switch o := obj.(type) {
		case *corev1.Node:
			w.Nodes = append(w.Nodes, o)
		case *appsv1.DaemonSet:
			w.daemonSets = append(w.daemonSets, o)
		case *corev1.Pod:
			if o.Spec.NodeName != "" {
				w.Running = append(w.Running, o)
			}
		}
	}
	return w
}

func (w *World) index(c *ct.Cluster) {
	w.pools = map[string]*v1.NodePool{}
	w.namespaces = map[string]*corev1.Namespace{}
	w.volumes = map[string]*corev1.PersistentVolume{}
	w.csiNodes = map[string]*storagev1.CSINode{}
	for _, obj := range c.Objects {
		switch o := obj.(type) {
		case *v1.NodePool:
			w.pools[o.Name] = o
		case *v1.ClusterSettings:
			w.limits = o.Spec.Limits
		case *corev1.Namespace:
			w.namespaces[o.Name] = o
		case *corev1.PersistentVolume:
			w.volumes[o.Name] = o
		case *storagev1.CSINode:
			w.csiNodes[o.Name] = o
		}
	}
}

// startDaemons runs on a node the pod of each DaemonSet that it takes, and returns them.
func (w *World) startDaemons(node *corev1.Node) []*corev1.Pod {
	before := len(w.Running)
	for _, ds := range w.daemonSets {
		p := ct.Pod(ds.Name, "0", ct.OwnedBy("DaemonSet"))
		p.Namespace, p.Name, p.Spec = ds.Namespace, ds.Name+"-"+node.Name, ds.Spec.Template.Spec
		if w.admits(p, node) == nil {
			w.Running = append(w.Running, ct.Bind(p, node.Name))
		}
	}
	return w.Running[before:]
}

// Judge carries out a plan for a Random cluster, with EC2 taking any choice that each claim leaves and with
// some nodes removed. It fails if the result breaks a rule of a pool, or a pod cannot be bound as planned.
func Judge(c *ct.Cluster, plan scheduler.Plan, seed uint64, removed ...string) (*World, error) {
	random := rand.New(rand.NewPCG(seed, 2))
	w := newWorld(c)
	existing := len(w.Nodes)
	for _, p := range plan.Placed {
		w.Planned = append(w.Planned, Binding{p.Pod.Pod, p.Node.Node})
	}
	for i, n := range plan.Nodes {
		node, err := w.launch(c.Types, &n.Spec, fmt.Sprintf("%s-new%d", n.Spec.NodePool, i), random)
		if err != nil {
			return nil, fmt.Errorf("claim %+v: %w", n.Spec, err)
		}
		w.Nodes = append(w.Nodes, node)
		w.startDaemons(node)
		for _, p := range n.Pods {
			w.Planned = append(w.Planned, Binding{p.Pod, node})
		}
	}
	if err := w.checkLimits(existing); err != nil {
		return nil, err
	}
	w.Nodes = slices.DeleteFunc(w.Nodes, func(n *corev1.Node) bool { return slices.Contains(removed, n.Name) })
	w.Running = slices.DeleteFunc(w.Running, func(p *corev1.Pod) bool { return slices.Contains(removed, p.Spec.NodeName) })
	return w, w.findOrder(random)
}

func (w *World) launch(types []*catalog.InstanceType, spec *v1.NodeClaimSpec, name string, random *rand.Rand) (*corev1.Node, error) {
	pool := w.pools[spec.NodePool]
	var choices []*corev1.Node
	for _, t := range types {
		for _, o := range t.Offerings {
			if o.Unavailable || !slices.Contains(spec.InstanceTypes, t.Shape.Name) || !slices.Contains(spec.Zones, o.Zone) || !slices.Contains(spec.CapacityTypes, o.CapacityType) {
				continue
			}
			labels := map[string]string{corev1.LabelHostname: name, v1.LabelNodePool: pool.Name}
			for _, more := range []map[string]string{pool.Spec.Template.Metadata.LabelSet(), spec.Labels, t.Labels, o.Labels} {
				maps.Copy(labels, more)
			}
			choices = append(choices, &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
				Spec:       corev1.NodeSpec{Taints: v1.CoreTaints(pool.Spec.Template.Spec.Taints)},
				Status:     corev1.NodeStatus{Capacity: t.Capacity, Allocatable: t.Allocatable, DeclaredFeatures: declared(t)},
			})
		}
	}
	if len(choices) == 0 {
		return nil, errors.New("nothing that it allows is available")
	}
	for _, r := range pool.Spec.Template.Spec.Requirements {
		values := map[string]bool{}
		for _, node := range choices {
			values[node.Labels[r.Key]] = true
			if !meets(r, node.Labels) {
				return nil, fmt.Errorf("a choice breaks requirement %v", r)
			}
		}
		if r.MinValues != nil && len(values) < int(*r.MinValues) {
			return nil, fmt.Errorf("its choices span %d values of %s", len(values), r.Key)
		}
	}
	return choices[random.IntN(len(choices))], nil
}

// meets knows the operators that Random gives to pools.
func meets(r v1.Requirement, labels map[string]string) bool {
	value, present := labels[r.Key]
	if r.Operator == v1.OpExists {
		return present
	}
	n, _ := strconv.Atoi(value)
	bound, _ := strconv.Atoi(r.Values[0])
	return map[v1.Operator]bool{
		v1.OpIn: slices.Contains(r.Values, value), v1.OpNotIn: !slices.Contains(r.Values, value), v1.OpGte: n >= bound, v1.OpLte: n <= bound,
	}[r.Operator]
}

// checkLimits fails if the nodes after the first few add to a total that is over its limit.
func (w *World) checkLimits(existing int) error {
	byPool := map[string]corev1.ResourceList{"": w.limits}
	for name, pool := range w.pools {
		byPool[name] = pool.Spec.Limits
	}
	for pool, limits := range byPool {
		for name, limit := range limits {
			var total, added int64
			for i, node := range w.Nodes {
				amount := node.Status.Capacity[name]
				if name == v1.ResourceNodes {
					amount.Set(1)
				}
				if pool == "" || node.Labels[v1.LabelNodePool] == pool {
					total += amount.Value()
					if i >= existing {
						added += amount.Value()
					}
				}
			}
			if added > 0 && total > limit.Value() {
				return fmt.Errorf("%s of pool %q comes to %d, over the limit of %d", name, pool, total, limit.Value())
			}
		}
	}
	return nil
}

// findOrder binds whatever can be bound until nothing is left, as kube-scheduler does by retrying.
// An unlucky order can block itself, so it tries several.
func (w *World) findOrder(random *rand.Rand) (err error) {
	const attempts = 200
	running := slices.Clip(w.Running)
	defer func() { w.Running = running }()
	for range attempts {
		w.Running = running
		var order []Binding
		waiting := slices.Clone(w.Planned)
		random.Shuffle(len(waiting), func(a, b int) { waiting[a], waiting[b] = waiting[b], waiting[a] })
		for before := -1; len(order) > before; {
			before = len(order)
			waiting = slices.DeleteFunc(waiting, func(b Binding) bool {
				if refusal := w.admits(b.Pod, b.Node); refusal != nil {
					err = fmt.Errorf("pod %s on node %s %v: %w", b.Pod.Name, b.Node.Name, b.Node.Labels, refusal)
					return false
				}
				bound := *b.Pod
				bound.Spec.NodeName = b.Node.Name
				w.Running = append(w.Running, &bound)
				order = append(order, b)
				return true
			})
		}
		if len(waiting) == 0 {
			w.Planned = order
			return nil
		}
	}
	return err
}
