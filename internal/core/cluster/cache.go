package cluster

import (
	"maps"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// Cache is an in-memory copy of the cluster's objects. It does the work for each pod as the pod changes, so a snapshot
// takes time in proportion to the nodes and not to the pods. It is safe for concurrent use. Objects given to it must
// not change afterwards.
type Cache struct {
	mu sync.Mutex

	settings       store[string, *v1.ClusterSettings]
	pools          store[string, *v1.NodePool]
	classes        store[string, *v1.EC2NodeClass]
	revisions      store[string, *v1.NodePoolRevision]
	nodeClaims     store[string, *v1.NodeClaim]
	nodes          store[string, *corev1.Node]
	namespaces     store[string, *corev1.Namespace]
	volumes        store[string, *corev1.PersistentVolume]
	storageClasses store[string, *storagev1.StorageClass]
	csiNodes       store[string, *storagev1.CSINode]
	volumeClaims   store[types.NamespacedName, *corev1.PersistentVolumeClaim]
	limitRanges    store[types.NamespacedName, *corev1.LimitRange]
	daemonSets     store[types.NamespacedName, *appsv1.DaemonSet]
	deployments    store[types.NamespacedName, *appsv1.Deployment]
	statefulSets   store[types.NamespacedName, *appsv1.StatefulSet]
	budgets        store[types.NamespacedName, *policyv1.PodDisruptionBudget]
	attachments    store[string, *storagev1.VolumeAttachment]

	// pods is keyed by namespace/name. It holds no pod that has finished.
	pods map[string]*Pod
	// podsOn holds the pods of each node name; those that have no node are under "".
	podsOn   map[string]*podList
	index    nodeIndex
	finished finishedPods
	// unlaunched names the claims that have no instance.
	unlaunched sets.Set[string]
	// refused holds the keys of the pods that have v1.AnnotationRefusedAt.
	refused sets.Set[string]
	// declaredFeatures holds the features that nodes have declared, by revision and image ID. It outlives those nodes, or
	// Tenon would forget that an image lacks a feature and launch it again and again.
	declaredFeatures map[string]map[string][]string
	// daemonPods holds the newest pod of each DaemonSet. It outlives the pod for the same reason.
	daemonPods map[types.NamespacedName]*Pod
	tombstones tombstones
}

// TypesFunc returns the instance types that a revision's class can launch. It runs under the Cache's lock, so it must
// not call the Cache.
type TypesFunc = func(*v1.NodePool, *v1.NodePoolRevision) []*catalog.InstanceType

// NewCache returns an empty cache.
func NewCache() *Cache {
	return &Cache{
		pods: map[string]*Pod{}, podsOn: map[string]*podList{}, unlaunched: sets.New[string](), refused: sets.New[string](),
		declaredFeatures: map[string]map[string][]string{}, daemonPods: map[types.NamespacedName]*Pod{},
	}
}

// Set records an object, unless a newer version of it or its deletion has been seen.
// Kinds that snapshots do not hold are ignored.
func (c *Cache) Set(obj runtime.Object) { c.apply(obj, false) }

// Delete forgets an object.
func (c *Cache) Delete(obj runtime.Object) { c.apply(obj, true) }

func (c *Cache) apply(obj runtime.Object, remove bool) {
	meta, ok := obj.(metav1.Object)
	if !ok {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if remove {
		c.tombstones.add(meta)
	} else if c.tombstones.has(meta) {
		return
	}
	name := meta.GetName()
	namespaced := types.NamespacedName{Namespace: meta.GetNamespace(), Name: name}
	switch o := obj.(type) {
	case *corev1.Pod:
		c.applyPod(o, remove)
	case *corev1.Node:
		c.applyNode(o, remove)
	case *v1.NodeClaim:
		c.applyClaim(o, remove)
	case *v1.ClusterSettings:
		c.settings.apply(name, o, remove)
	case *v1.NodePool:
		c.pools.apply(name, o, remove)
	case *v1.EC2NodeClass:
		c.classes.apply(name, o, remove)
	case *v1.NodePoolRevision:
		c.index.paired = false
		changed := c.revisions.apply(name, o, remove)
		if changed && remove {
			delete(c.declaredFeatures, name)
		}
	case *corev1.Namespace:
		c.namespaces.apply(name, o, remove)
	case *corev1.PersistentVolume:
		c.volumes.apply(name, o, remove)
	case *storagev1.StorageClass:
		c.storageClasses.apply(name, o, remove)
	case *storagev1.CSINode:
		c.csiNodes.apply(name, o, remove)
	case *storagev1.VolumeAttachment:
		c.attachments.apply(name, o, remove)
	case *corev1.PersistentVolumeClaim:
		c.volumeClaims.apply(namespaced, o, remove)
	case *corev1.LimitRange:
		c.limitRanges.apply(namespaced, o, remove)
	case *appsv1.DaemonSet:
		changed := c.daemonSets.apply(namespaced, o, remove)
		if changed && remove {
			delete(c.daemonPods, namespaced)
		}
	case *appsv1.Deployment:
		c.deployments.apply(namespaced, o, remove)
	case *appsv1.StatefulSet:
		c.statefulSets.apply(namespaced, o, remove)
	case *policyv1.PodDisruptionBudget:
		c.budgets.apply(namespaced, o, remove)
	}
}

func (c *Cache) applyPod(pod *corev1.Pod, remove bool) {
	key := pod.Namespace + "/" + pod.Name
	if old := c.pods[key]; old != nil {
		if isStale(pod, old, remove) {
			return
		}
		c.removePod(old)
	}
	if HasFinished(pod) {
		c.finished.add(pod, c.index.revisionOf(pod.Spec.NodeName))
		return
	}
	deletedWhilePending := pod.Spec.NodeName == "" && pod.DeletionTimestamp != nil
	if !remove && !deletedWhilePending {
		c.addPod(NewPod(pod))
	}
}

func (c *Cache) removePod(p *Pod) {
	node := p.Spec.NodeName
	delete(c.pods, p.key)
	c.refused.Delete(p.key)
	c.index.markDirty(c.index.byNode, node)
	c.podsOn[node].remove(p.key)
	if c.podsOn[node].size == 0 {
		delete(c.podsOn, node)
	}
}

func (c *Cache) addPod(p *Pod) {
	node := p.Spec.NodeName
	c.pods[p.key] = p
	c.index.markDirty(c.index.byNode, node)
	if c.podsOn[node] == nil {
		c.podsOn[node] = &podList{}
	}
	c.podsOn[node].add(p)
	if !p.RefusedAt().IsZero() {
		c.refused.Insert(p.key)
	}
	if !p.Terminating() {
		c.recordDaemonPod(p)
	}
}

func (c *Cache) podsOf(node string) []*Pod {
	list := c.podsOn[node]
	if list == nil {
		return nil
	}
	return list.read()
}

// Pending returns the pods that have no node, without the cost of a snapshot.
func (c *Cache) Pending() []*Pod {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.podsOf("")
}

// AllLaunched reports whether every claim has an instance, without the cost of a snapshot.
func (c *Cache) AllLaunched() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.unlaunched) == 0
}

// Size returns how many nodes and pods there are.
func (c *Cache) Size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.nodes.items) + len(c.pods)
}

// Settings returns the cluster's settings, without the cost of a snapshot.
func (c *Cache) Settings() *v1.ClusterSettings {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.currentSettings()
}

func (c *Cache) currentSettings() *v1.ClusterSettings {
	if settings := c.settings.items[v1.ClusterSettingsName]; settings != nil {
		return settings
	}
	return &v1.ClusterSettings{}
}

// Snapshot returns the cluster as it stands. The caller fills in KubernetesVersion and each pool's BackedOff.
func (c *Cache) Snapshot(typesOf TypesFunc) *Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &Snapshot{
		Settings:          c.currentSettings(),
		Classes:           c.classes.share(),
		Revisions:         c.revisions.share(),
		Nodes:             c.joinNodes(typesOf),
		Pending:           c.podsOf(""),
		DaemonSets:        c.daemonSets.sorted(),
		Refusals:          c.refusals(),
		DaemonPods:        maps.Clone(c.daemonPods),
		DisruptionBudgets: c.budgets.sorted(),
		Deployments:       c.deployments.share(),
		StatefulSets:      c.statefulSets.share(),
		Finished:          c.finished.share(),
		Namespaces:        make(map[string]map[string]string, len(c.namespaces.items)),
		LimitRanges:       map[string][]*corev1.LimitRange{},
		VolumeClaims:      c.volumeClaims.share(),
		Volumes:           c.volumes.share(),
		StorageClasses:    c.storageClasses.share(),
		CSINodes:          c.csiNodes.share(),
		Attachments:       c.attachments.share(),
	}
	for name, ns := range c.namespaces.items {
		s.Namespaces[name] = ns.Labels
	}
	for _, lr := range c.limitRanges.sorted() {
		s.LimitRanges[lr.Namespace] = append(s.LimitRanges[lr.Namespace], lr)
	}
	for _, np := range c.pools.sorted() {
		pool := &Pool{NodePool: np, Class: s.Classes[np.Spec.Template.Spec.NodeClassRef.Name]}
		for _, name := range np.Status.LaunchRevisions {
			rev := s.Revisions[name]
			if rev == nil {
				break // Not seen yet. Skipping it would launch a less preferred revision.
			}
			pool.Launch = append(pool.Launch, Launchable{Revision: rev, Types: typesOf(np, rev), DeclaredFeatures: c.declaredFeatures[name]})
		}
		s.Pools = append(s.Pools, pool)
	}
	return s
}
