// Package brake stops a pool, Karpenter's or Tenon's, in a way that can be undone.
package brake

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// annotationSaved holds what a migration replaced in a pool. It is written together with the
// change, so that the two cannot come apart.
const annotationSaved = "tenon.sh/before-migration"

// brake is a value that holds a pool back, and its place.
type brake struct {
	name  string
	path  []string
	value any
}

// brakes returns what keeps a pool from growing and, if it is Karpenter's, from disrupting nodes.
// None of it counts as drift.
func brakes(pool *unstructured.Unstructured) []brake {
	// Karpenter admits no other limit on a static pool.
	limit := "cpu"
	if _, static, _ := unstructured.NestedFieldNoCopy(pool.Object, "spec", "replicas"); static {
		limit = "nodes"
	}
	all := []brake{{"limits", []string{"spec", "limits"}, map[string]any{limit: "0"}}}
	if pool.GroupVersionKind().Group == v1.Group {
		return all
	}
	return append(all, brake{"budgets", []string{"spec", "disruption", "budgets"}, []any{map[string]any{"nodes": "0"}}})
}

func (b brake) of(pool *unstructured.Unstructured) any {
	value, _, _ := unstructured.NestedFieldNoCopy(pool.Object, b.path...)
	return value
}

// holds compares as text, since a quantity may come back as a number.
func (b brake) holds(pool *unstructured.Unstructured) bool {
	return fmt.Sprint(b.of(pool)) == fmt.Sprint(b.value)
}

// Holds reports whether every brake is on.
func Holds(pool *unstructured.Unstructured) bool {
	for _, b := range brakes(pool) {
		if !b.holds(pool) {
			return false
		}
	}
	return true
}

// Apply puts the brakes on, and saves what they replace. After an error the pool is unchanged.
func Apply(original *unstructured.Unstructured) error {
	pool := original.DeepCopy()
	if err := Release(pool); err != nil {
		return err
	}
	saved := map[string]any{}
	for _, b := range brakes(pool) {
		saved[b.name] = b.of(pool)
		if err := unstructured.SetNestedField(pool.Object, b.value, b.path...); err != nil {
			return err
		}
	}
	text, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	if err := unstructured.SetNestedField(pool.Object, string(text), "metadata", "annotations", annotationSaved); err != nil {
		return err
	}
	*original = *pool
	return nil
}

// Release undoes Apply. What someone has written over a brake since then stays. After an error the pool is unchanged.
func Release(pool *unstructured.Unstructured) error {
	text, found := pool.GetAnnotations()[annotationSaved]
	if !found {
		return nil
	}
	var saved map[string]any
	if err := utiljson.Unmarshal([]byte(text), &saved); err != nil {
		return fmt.Errorf("the annotation %s of NodePool %s is damaged; restore its limits and budgets by hand, and remove it: %w", annotationSaved, pool.GetName(), err)
	}
	for _, b := range brakes(pool) {
		if !b.holds(pool) {
			continue
		}
		unstructured.RemoveNestedField(pool.Object, b.path...)
		if saved[b.name] != nil {
			// This cannot fail: the field has just been read at this path.
			_ = unstructured.SetNestedField(pool.Object, saved[b.name], b.path...)
		}
	}
	unstructured.RemoveNestedField(pool.Object, "metadata", "annotations", annotationSaved)
	return nil
}

// Applied reports whether Release has anything to undo.
func Applied(pool *unstructured.Unstructured) bool {
	return pool.GetAnnotations()[annotationSaved] != ""
}
