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

// Cache follows a cluster object by object, and makes snapshots in time that grows with its
// nodes and not with its pods. It is safe for concurrent use. Objects given to it must not change afterwards.
type Cache struct {
	mu sync.Mutex

	settings       table[string, *v1.ClusterSettings]
	pools          table[string, *v1.NodePool]
	classes        table[string, *v1.EC2NodeClass]
	revisions      table[string, *v1.NodePoolRevision]
	claims         table[string, *v1.NodeClaim]
	nodes          table[string, *corev1.Node]
	namespaces     table[string, *corev1.Namespace]
	volumes        table[string, *corev1.PersistentVolume]
	storageClasses table[string, *storagev1.StorageClass]
	csiNodes       table[string, *storagev1.CSINode]
	volumeClaims   table[types.NamespacedName, *corev1.PersistentVolumeClaim]
	limitRanges    table[types.NamespacedName, *corev1.LimitRange]
	daemonSets     table[types.NamespacedName, *appsv1.DaemonSet]
	deployments    table[types.NamespacedName, *appsv1.Deployment]
	statefulSets   table[types.NamespacedName, *appsv1.StatefulSet]
	budgets        table[types.NamespacedName, *policyv1.PodDisruptionBudget]
	attachments    table[string, *storagev1.VolumeAttachment]

	pods map[string]*Pod
	// podsOn holds the pods of each node name; those that have no node are under "".
	podsOn   map[string]*podList
	joined   joined
	finished finishedPods
	// unlaunched names the claims that have no instance.
	unlaunched sets.Set[string]
	// refused holds the keys of the pods that have v1.AnnotationRefusedAt.
	refused sets.Set[string]
	// declared outlives the nodes that it was learned from, or a wrong prediction would be launched again and again.
	declared map[string]map[string][]string
	// daemonPods outlives its pods for the same reason.
	daemonPods map[types.NamespacedName]*Pod
	removed    removals
}

// TypesFunc returns the instance types that a revision's class can launch. It must not call the Mirror.
type TypesFunc = func(*v1.NodePool, *v1.NodePoolRevision) []*catalog.InstanceType

// NewCache returns an empty mirror.
func NewCache() *Cache {
	return &Cache{
		pods: map[string]*Pod{}, podsOn: map[string]*podList{}, unlaunched: sets.New[string](), refused: sets.New[string](),
		declared: map[string]map[string][]string{}, daemonPods: map[types.NamespacedName]*Pod{},
	}
}

// Set records an object, unless a newer version of it or its deletion has been seen.
// Kinds that snapshots do not hold are ignored.
func (m *Cache) Set(obj runtime.Object) { m.apply(obj, false) }

// Delete forgets an object.
func (m *Cache) Delete(obj runtime.Object) { m.apply(obj, true) }

func (m *Cache) apply(obj runtime.Object, remove bool) {
	meta, ok := obj.(metav1.Object)
	if !ok {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if remove {
		m.removed.add(meta)
	} else if m.removed.has(meta) {
		return
	}
	name := meta.GetName()
	namespaced := types.NamespacedName{Namespace: meta.GetNamespace(), Name: name}
	switch o := obj.(type) {
	case *corev1.Pod:
		m.applyPod(o, remove)
	case *corev1.Node:
		m.applyNode(o, remove)
	case *v1.NodeClaim:
		m.applyClaim(o, remove)
	case *v1.ClusterSettings:
		m.settings.apply(name, o, remove)
	case *v1.NodePool:
		m.pools.apply(name, o, remove)
	case *v1.EC2NodeClass:
		m.classes.apply(name, o, remove)
	case *v1.NodePoolRevision:
		m.joined.paired = false
		if m.revisions.apply(name, o, remove) && remove {
			delete(m.declared, name)
		}
	case *corev1.Namespace:
		m.namespaces.apply(name, o, remove)
	case *corev1.PersistentVolume:
		m.volumes.apply(name, o, remove)
	case *storagev1.StorageClass:
		m.storageClasses.apply(name, o, remove)
	case *storagev1.CSINode:
		m.csiNodes.apply(name, o, remove)
	case *storagev1.VolumeAttachment:
		m.attachments.apply(name, o, remove)
	case *corev1.PersistentVolumeClaim:
		m.volumeClaims.apply(namespaced, o, remove)
	case *corev1.LimitRange:
		m.limitRanges.apply(namespaced, o, remove)
	case *appsv1.DaemonSet:
		if m.daemonSets.apply(namespaced, o, remove) && remove {
			delete(m.daemonPods, namespaced)
		}
	case *appsv1.Deployment:
		m.deployments.apply(namespaced, o, remove)
	case *appsv1.StatefulSet:
		m.statefulSets.apply(namespaced, o, remove)
	case *policyv1.PodDisruptionBudget:
		m.budgets.apply(namespaced, o, remove)
	}
}

func (m *Cache) applyPod(pod *corev1.Pod, remove bool) {
	key := pod.Namespace + "/" + pod.Name
	if old := m.pods[key]; old != nil {
		if outdated(pod, old, remove) {
			return
		}
		delete(m.pods, key)
		m.refused.Delete(key)
		m.joined.touch(m.joined.byNode, old.Spec.NodeName)
		list := m.podsOn[old.Spec.NodeName]
		if list.remove(key); list.size == 0 {
			delete(m.podsOn, old.Spec.NodeName)
		}
	}
	finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	if finished {
		m.finished.add(pod, m.joined.revisionOf(pod.Spec.NodeName))
	}
	if remove || finished || pod.Spec.NodeName == "" && pod.DeletionTimestamp != nil {
		return
	}
	list := m.podsOn[pod.Spec.NodeName]
	if list == nil {
		list = &podList{}
		m.podsOn[pod.Spec.NodeName] = list
	}
	m.joined.touch(m.joined.byNode, pod.Spec.NodeName)
	p := NewPod(pod)
	m.pods[key] = p
	list.add(p)
	if !p.RefusedAt().IsZero() {
		m.refused.Insert(key)
	}
	if !p.Terminating() {
		m.noteDaemonPod(p)
	}
}

func (m *Cache) podsOf(node string) []*Pod {
	list := m.podsOn[node]
	if list == nil {
		return nil
	}
	return list.read()
}

// Pending returns the pods that have no node, for much less than a snapshot costs.
func (m *Cache) Pending() []*Pod {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.podsOf("")
}

// AllLaunched reports whether every claim has an instance, for much less than a snapshot costs.
func (m *Cache) AllLaunched() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.unlaunched) == 0
}

// Size returns how many nodes and pods there are.
func (m *Cache) Size() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.nodes.rows) + len(m.pods)
}

// Settings returns the cluster's settings, for much less than a snapshot costs.
func (m *Cache) Settings() *v1.ClusterSettings {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.currentSettings()
}

func (m *Cache) currentSettings() *v1.ClusterSettings {
	if settings := m.settings.rows[v1.ClusterSettingsName]; settings != nil {
		return settings
	}
	return &v1.ClusterSettings{}
}

// Snapshot returns the cluster as it stands. The caller fills in KubernetesVersion and each pool's BackedOff.
func (m *Cache) Snapshot(typesOf TypesFunc) *Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &Snapshot{
		Settings:          m.currentSettings(),
		Classes:           m.classes.share(),
		Revisions:         m.revisions.share(),
		Nodes:             m.join(typesOf),
		Pending:           m.podsOf(""),
		DaemonSets:        m.daemonSets.sorted(),
		Refusals:          m.refusals(),
		DaemonPods:        maps.Clone(m.daemonPods),
		DisruptionBudgets: m.budgets.sorted(),
		Deployments:       m.deployments.share(),
		StatefulSets:      m.statefulSets.share(),
		Finished:          m.finished.share(),
		Namespaces:        make(map[string]map[string]string, len(m.namespaces.rows)),
		LimitRanges:       map[string][]*corev1.LimitRange{},
		VolumeClaims:      m.volumeClaims.share(),
		Volumes:           m.volumes.share(),
		StorageClasses:    m.storageClasses.share(),
		CSINodes:          m.csiNodes.share(),
		Attachments:       m.attachments.share(),
	}
	for name, ns := range m.namespaces.rows {
		s.Namespaces[name] = ns.Labels
	}
	for _, lr := range m.limitRanges.sorted() {
		s.LimitRanges[lr.Namespace] = append(s.LimitRanges[lr.Namespace], lr)
	}
	for _, np := range m.pools.sorted() {
		pool := &Pool{NodePool: np, Class: s.Classes[np.Spec.Template.Spec.NodeClassRef.Name]}
		for _, name := range np.Status.LaunchRevisions {
			rev := s.Revisions[name]
			if rev == nil {
				break // Not seen yet. A later revision must not stand in for it.
			}
			pool.Launch = append(pool.Launch, Launchable{Revision: rev, Types: typesOf(np, rev), Declared: m.declared[name]})
		}
		s.Pools = append(s.Pools, pool)
	}
	return s
}

// removals remembers the latest deletions, so that a writer's own copy of an object that
// arrives after the deletion does not bring it back.
type removals struct{ recent, earlier map[types.UID]string }

func (r *removals) add(obj metav1.Object) {
	const generation = 4096
	if obj.GetUID() == "" {
		return
	}
	if r.recent == nil || len(r.recent) >= generation {
		r.recent, r.earlier = map[types.UID]string{}, r.recent
	}
	r.recent[obj.GetUID()] = obj.GetResourceVersion()
}

func (r *removals) has(obj metav1.Object) bool {
	// Objects that no API server has stored may reuse a UID.
	return obj.GetResourceVersion() != "" && (r.recent[obj.GetUID()] != "" || r.earlier[obj.GetUID()] != "")
}
