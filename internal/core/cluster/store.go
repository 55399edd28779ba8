package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// store holds the objects of one kind. It is copy-on-write: snapshots share its map, and the first write after a
// snapshot copies it.
type store[K comparable, V metav1.Object] struct {
	items  map[K]V
	shared bool
}

// apply stores or removes an object, and reports whether the store changed.
func (s *store[K, V]) apply(key K, obj V, remove bool) bool {
	old, exists := s.items[key]
	if exists && isStale(obj, old, remove) {
		return false
	}
	if !exists && remove {
		return false
	}
	if s.shared || s.items == nil {
		items := make(map[K]V, len(s.items)+1)
		maps.Copy(items, s.items)
		s.items = items
		s.shared = false
	}
	if remove {
		delete(s.items, key)
	} else {
		s.items[key] = obj
	}
	return true
}

// share returns the map for a snapshot to keep.
func (s *store[K, V]) share() map[K]V {
	s.shared = true
	return s.items
}

func (s *store[K, V]) sorted() []V {
	return slices.SortedFunc(maps.Values(s.items), func(a, b V) int {
		return cmp.Or(strings.Compare(a.GetNamespace(), b.GetNamespace()), strings.Compare(a.GetName(), b.GetName()))
	})
}

// isStale reports whether an event about obj is older than the cached object. A deletion is stale only when it
// concerns an earlier object of the same name.
func isStale(obj, cached metav1.Object, remove bool) bool {
	sameObject := obj.GetUID() == "" || obj.GetUID() == cached.GetUID()
	if remove && sameObject {
		return false
	}
	version, cachedVersion := obj.GetResourceVersion(), cached.GetResourceVersion()
	if version == "" || cachedVersion == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(version, cachedVersion)
	return err == nil && order < 0
}

// tombstonesPerGeneration bounds the memory for deletions. A tombstone need only outlast a write that is in flight.
const tombstonesPerGeneration = 4096

// tombstones holds the last resource version of recently deleted objects. Reconcilers put the results of their own
// writes into the Cache, and one that arrives after the deletion must not bring the object back.
type tombstones struct{ recent, earlier map[types.UID]string }

func (t *tombstones) add(obj metav1.Object) {
	if obj.GetUID() == "" {
		return
	}
	if t.recent == nil || len(t.recent) >= tombstonesPerGeneration {
		t.earlier = t.recent
		t.recent = map[types.UID]string{}
	}
	t.recent[obj.GetUID()] = obj.GetResourceVersion()
}

func (t *tombstones) has(obj metav1.Object) bool {
	if obj.GetResourceVersion() == "" {
		return false // Objects that no API server has stored may reuse a UID.
	}
	return t.recent[obj.GetUID()] != "" || t.earlier[obj.GetUID()] != ""
}
