package apiserver

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// table holds the objects of one kind. Its lists are sorted, so that no map's order reaches a simulation.
type table struct {
	byKey map[client.ObjectKey]*row
	all   []*row
	index map[term][]*row
}

type row struct {
	key    string
	object client.Object
}

// term is something that objects are looked up by.
type term struct{ field, key, value string }

func ownerTerm(uid types.UID) term     { return term{field: "owner", value: string(uid)} }
func nodeTerm(name string) term        { return term{field: "node", value: name} }
func labelTerm(key, value string) term { return term{"label", key, value} }

func newTable() *table { return &table{byKey: map[client.ObjectKey]*row{}, index: map[term][]*row{}} }

func (t *table) get(key client.ObjectKey) client.Object {
	if r := t.byKey[key]; r != nil {
		return r.object
	}
	return nil
}

// narrowest returns a short list that holds all pods with these labels.
func (t *table) narrowest(labels map[string]string) []*row {
	rows := t.all
	for key, value := range labels {
		if indexed := t.index[labelTerm(key, value)]; len(indexed) < len(rows) {
			rows = indexed
		}
	}
	return rows
}

func (t *table) apply(old, obj client.Object) {
	key := client.ObjectKeyFromObject(Change{Old: old, New: obj}.Object())
	r := t.byKey[key]
	switch {
	case old == nil:
		r = &row{key: key.String()}
		t.byKey[key] = r
		t.all = insert(t.all, r)
	case obj == nil:
		delete(t.byKey, key)
		t.all = remove(t.all, r)
	case sameTerms(old, obj):
		r.object = obj
		return
	}
	r.object = obj
	for _, term := range termsOf(old) {
		t.index[term] = remove(t.index[term], r)
	}
	for _, term := range termsOf(obj) {
		t.index[term] = insert(t.index[term], r)
	}
}

func termsOf(obj client.Object) []term {
	if obj == nil {
		return nil
	}
	var terms []term
	for _, owner := range obj.GetOwnerReferences() {
		terms = append(terms, ownerTerm(owner.UID))
	}
	if pod, ok := obj.(*corev1.Pod); ok {
		terms = append(terms, nodeTerm(pod.Spec.NodeName))
		for key, value := range pod.Labels {
			terms = append(terms, labelTerm(key, value))
		}
	}
	return terms
}

func sameTerms(a, b client.Object) bool {
	if pod, ok := a.(*corev1.Pod); ok {
		other := b.(*corev1.Pod)
		if pod.Spec.NodeName != other.Spec.NodeName || !maps.Equal(pod.Labels, other.Labels) {
			return false
		}
	}
	return slices.EqualFunc(a.GetOwnerReferences(), b.GetOwnerReferences(), func(x, y metav1.OwnerReference) bool { return x.UID == y.UID })
}

func position(rows []*row, r *row) int {
	i, _ := slices.BinarySearchFunc(rows, r, func(a, b *row) int { return strings.Compare(a.key, b.key) })
	return i
}

func insert(rows []*row, r *row) []*row { return slices.Insert(rows, position(rows, r), r) }

func remove(rows []*row, r *row) []*row {
	i := position(rows, r)
	return slices.Delete(rows, i, i+1)
}

func objectsOf[T client.Object](rows []*row) []T {
	objects := make([]T, len(rows))
	for i, r := range rows {
		objects[i] = r.object.(T)
	}
	return objects
}
