package cluster

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// table is a map that snapshots share. The first write after a snapshot copies it.
type table[K comparable, V metav1.Object] struct {
	rows   map[K]V
	shared bool
}

// apply stores or removes an object, and reports whether the table changed.
func (t *table[K, V]) apply(key K, obj V, remove bool) bool {
	old, exists := t.rows[key]
	if exists && outdated(obj, old, remove) || !exists && remove {
		return false
	}
	if t.shared || t.rows == nil {
		rows := make(map[K]V, len(t.rows)+1)
		maps.Copy(rows, t.rows)
		t.rows, t.shared = rows, false
	}
	if remove {
		delete(t.rows, key)
	} else {
		t.rows[key] = obj
	}
	return true
}

func (t *table[K, V]) share() map[K]V {
	t.shared = true
	return t.rows
}

func (t *table[K, V]) sorted() []V {
	return slices.SortedFunc(maps.Values(t.rows), func(a, b V) int {
		if c := strings.Compare(a.GetNamespace(), b.GetNamespace()); c != 0 {
			return c
		}
		return strings.Compare(a.GetName(), b.GetName())
	})
}

// outdated reports whether news of obj is older than what is held. A removal is outdated only
// when it concerns an earlier object of the same name.
func outdated(obj, held metav1.Object, remove bool) bool {
	if remove && (obj.GetUID() == "" || obj.GetUID() == held.GetUID()) {
		return false
	}
	return older(obj.GetResourceVersion(), held.GetResourceVersion())
}

func older(version, than string) bool {
	if version == "" || than == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}
