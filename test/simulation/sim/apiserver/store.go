// Package apiserver is a Kubernetes API server in memory. Tenon and tests reach it through a
// Client. The stand-ins for Kubernetes' own controllers use the Store, which copies nothing.
package apiserver

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Verb is the kind of request that made a change.
type Verb string

// The verbs.
const (
	Created Verb = "create"
	Updated Verb = "update"
	Deleted Verb = "delete"
	Evicted Verb = "evict"
)

// Change is one write. Old is nil for a new object, and New for one that is gone.
type Change struct {
	// Actor names who wrote.
	Actor    string
	Verb     Verb
	Old, New client.Object
}

// Object returns the object's last state.
func (c Change) Object() client.Object {
	if c.New != nil {
		return c.New
	}
	return c.Old
}

// Store holds the objects. A stored object never changes, so it may be kept but not edited.
type Store struct {
	// mu orders the requests of Clients. Stand-ins run only while no request does.
	mu       sync.Mutex
	tables   map[reflect.Type]*table
	inOrder  []*table
	version  uint64
	random   *rand.Rand
	watchers []func(Change)
	webhooks []func(*corev1.Pod)
}

// NewStore returns an empty store, which draws generated names from random.
func NewStore(random *rand.Rand) *Store {
	return &Store{tables: map[reflect.Type]*table{}, random: random}
}

// Watch has every change reported as it is made. The watcher must not write, or use a Client.
func (s *Store) Watch(watcher func(Change)) { s.watchers = append(s.watchers, watcher) }

// MutatePods adds a mutating admission webhook for new pods.
func (s *Store) MutatePods(webhook func(*corev1.Pod)) { s.webhooks = append(s.webhooks, webhook) }

// Now returns the time as the API server stores it, in whole seconds.
func Now() metav1.Time { return metav1.NewTime(time.Now().Truncate(time.Second)) }

func (s *Store) table(kind reflect.Type) *table {
	t := s.tables[kind]
	if t == nil {
		t = newTable()
		s.tables[kind] = t
		s.inOrder = append(s.inOrder, t)
	}
	return t
}

func (s *Store) stored(obj client.Object) client.Object {
	return s.table(reflect.TypeOf(obj)).get(client.ObjectKeyFromObject(obj))
}

// Get returns an object, or nil.
func Get[T client.Object](s *Store, namespace, name string) T {
	obj, _ := s.table(reflect.TypeFor[T]()).get(client.ObjectKey{Namespace: namespace, Name: name}).(T)
	return obj
}

// List returns all objects of a kind, by namespace and name.
func List[T client.Object](s *Store) []T { return objectsOf[T](s.table(reflect.TypeFor[T]()).all) }

// AllLike returns all objects of the example's kind.
func (s *Store) AllLike(example client.Object) []client.Object {
	return objectsOf[client.Object](s.table(reflect.TypeOf(example)).all)
}

// Owned returns the objects of a kind that name the owner.
func Owned[T client.Object](s *Store, owner client.Object) []T {
	return objectsOf[T](s.table(reflect.TypeFor[T]()).index[ownerTerm(owner.GetUID())])
}

// Dependents returns the objects of any kind that name the owner.
func (s *Store) Dependents(owner types.UID) []client.Object {
	var all []client.Object
	for _, t := range s.inOrder {
		all = append(all, objectsOf[client.Object](t.index[ownerTerm(owner)])...)
	}
	return all
}

// PodsOn returns the pods that are bound to a node.
func (s *Store) PodsOn(node string) []*corev1.Pod {
	return objectsOf[*corev1.Pod](s.table(reflect.TypeFor[*corev1.Pod]()).index[nodeTerm(node)])
}

// PodsMatching returns a namespace's pods that a selector selects.
func (s *Store) PodsMatching(namespace string, selector *metav1.LabelSelector) []*corev1.Pod {
	if selector == nil {
		return nil
	}
	rows := s.table(reflect.TypeFor[*corev1.Pod]()).narrowest(selector.MatchLabels)
	return slices.DeleteFunc(objectsOf[*corev1.Pod](rows), func(pod *corev1.Pod) bool {
		return pod.Namespace != namespace || !Selects(selector, pod.Labels)
	})
}

// Selects reports whether a selector matches labels. A nil selector matches nothing.
func Selects(selector *metav1.LabelSelector, labels map[string]string) bool {
	if selector == nil {
		return false
	}
	for key, value := range selector.MatchLabels {
		if got, ok := labels[key]; !ok || got != value {
			return false
		}
	}
	for _, e := range selector.MatchExpressions {
		value, has := labels[e.Key]
		if len(e.Values) > 0 {
			has = has && slices.Contains(e.Values, value)
		}
		if wanted := e.Operator == metav1.LabelSelectorOpIn || e.Operator == metav1.LabelSelectorOpExists; has != wanted {
			return false
		}
	}
	return true
}

// Writer writes to a store under an actor's name. The store takes over the objects that it is given.
type Writer struct {
	*Store
	actor string
}

// As returns a writer for an actor.
func (s *Store) As(actor string) Writer { return Writer{s, actor} }

// Create stores an object whose name is free, or is to be generated.
func (w Writer) Create(obj client.Object) {
	for obj.GetName() == "" {
		obj.SetName(obj.GetGenerateName() + w.suffix())
		if w.stored(obj) != nil {
			obj.SetName("")
		}
	}
	obj.SetUID(types.UID(fmt.Sprintf("%016x", w.random.Uint64())))
	obj.SetCreationTimestamp(Now())
	obj.SetGeneration(1)
	if pod, ok := obj.(*corev1.Pod); ok {
		// Of the managed fields, Tenon reads only this one.
		if pod.Spec.NodeName != "" {
			pod.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "creator", FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:containers":{},"f:nodeName":{}}}`)}}
		}
		for _, mutate := range w.webhooks {
			mutate(pod)
		}
	}
	admit(obj)
	w.commit(Created, nil, obj)
}

func (s *Store) suffix() string {
	const letters = "bcdfghjklmnpqrstvwxz2456789"
	var suffix [5]byte
	for i := range suffix {
		suffix[i] = letters[s.random.IntN(len(letters))]
	}
	return string(suffix[:])
}

// Update replaces a stored object. One that was deleted goes with its last finalizer.
func (w Writer) Update(obj client.Object) { w.replace(Updated, obj) }

func (w Writer) replace(verb Verb, obj client.Object) {
	old := w.stored(obj)
	grace := obj.GetDeletionGracePeriodSeconds()
	if grace != nil && *grace == 0 && len(obj.GetFinalizers()) == 0 {
		obj.SetResourceVersion(strconv.FormatUint(w.version+1, 10))
		w.commit(verb, old, nil)
		return
	}
	w.commit(verb, old, obj)
}

// Delete deletes a stored object. A running pod gets the grace period in seconds, or its own if that is nil.
func (w Writer) Delete(obj client.Object, grace *int64) { w.delete(Deleted, obj, grace) }

func (w Writer) delete(verb Verb, obj client.Object, grace *int64) {
	seconds := gracePeriod(obj, grace)
	asked := Now().Time
	if earlier := obj.GetDeletionGracePeriodSeconds(); earlier != nil {
		if seconds >= *earlier {
			return
		}
		asked = obj.GetDeletionTimestamp().Add(-time.Duration(*earlier) * time.Second)
	}
	obj = Shallow(obj)
	obj.SetDeletionTimestamp(new(metav1.NewTime(asked.Add(time.Duration(seconds) * time.Second))))
	obj.SetDeletionGracePeriodSeconds(&seconds)
	obj.SetGeneration(obj.GetGeneration() + 1)
	w.replace(verb, obj)
}

func gracePeriod(obj client.Object, asked *int64) int64 {
	pod, ok := obj.(*corev1.Pod)
	switch {
	case !ok || pod.Spec.NodeName == "" || Finished(pod):
		return 0
	case asked != nil:
		return *asked
	}
	return *pod.Spec.TerminationGracePeriodSeconds
}

func (w Writer) commit(verb Verb, old, obj client.Object) {
	w.version++
	change := Change{Actor: w.actor, Verb: verb, Old: old, New: obj}
	if obj == nil {
		// A watch reports a removal with the version of the removal.
		change.Old = Shallow(old)
	}
	change.Object().SetResourceVersion(strconv.FormatUint(w.version, 10))
	w.table(reflect.TypeOf(change.Object())).apply(old, obj)
	for _, watcher := range w.watchers {
		watcher(change)
	}
}

// Shallow returns a copy that shares the object's maps and slices. Replace those, and do not edit them.
func Shallow[T client.Object](obj T) T {
	value := reflect.ValueOf(obj).Elem()
	copied := reflect.New(value.Type())
	copied.Elem().Set(value)
	return copied.Interface().(T)
}
