// Package suspend stops a pool, Karpenter's or Tenon's, by setting its limits and budgets to 0.
// Apply does that, and Undo restores what it replaced.
package suspend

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

// override is a field of a pool, and the value that suspends the pool.
type override struct {
	name  string
	path  []string
	value any
}

// overrides returns what keeps a pool from growing and, if it is Karpenter's, from disrupting nodes.
// None of it counts as drift.
func overrides(pool *unstructured.Unstructured) []override {
	// Karpenter admits no other limit on a static pool.
	limit := "cpu"
	if _, static, _ := unstructured.NestedFieldNoCopy(pool.Object, "spec", "replicas"); static {
		limit = "nodes"
	}
	all := []override{{"limits", []string{"spec", "limits"}, map[string]any{limit: "0"}}}
	if pool.GroupVersionKind().Group == v1.Group {
		return all
	}
	return append(all, override{"budgets", []string{"spec", "disruption", "budgets"}, []any{map[string]any{"nodes": "0"}}})
}

func (o override) current(pool *unstructured.Unstructured) any {
	value, _, _ := unstructured.NestedFieldNoCopy(pool.Object, o.path...)
	return value
}

// inPlace compares as text, since a quantity may come back as a number.
func (o override) inPlace(pool *unstructured.Unstructured) bool {
	return fmt.Sprint(o.current(pool)) == fmt.Sprint(o.value)
}

// InEffect reports whether every override is in place.
func InEffect(pool *unstructured.Unstructured) bool {
	for _, o := range overrides(pool) {
		if !o.inPlace(pool) {
			return false
		}
	}
	return true
}

// Apply suspends the pool, and saves the values that it replaces. After an error the pool is unchanged.
func Apply(original *unstructured.Unstructured) error {
	pool := original.DeepCopy()
	if err := Undo(pool); err != nil {
		return err
	}
	saved := map[string]any{}
	for _, o := range overrides(pool) {
		saved[o.name] = o.current(pool)
		if err := unstructured.SetNestedField(pool.Object, o.value, o.path...); err != nil {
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

// Undo restores what Apply replaced, but keeps a field that someone has edited since.
// After an error the pool is unchanged.
func Undo(pool *unstructured.Unstructured) error {
	text, found := pool.GetAnnotations()[annotationSaved]
	if !found {
		return nil
	}
	var saved map[string]any
	if err := utiljson.Unmarshal([]byte(text), &saved); err != nil {
		return fmt.Errorf("the annotation %s of NodePool %s is damaged; restore its limits and budgets by hand, and remove it: %w", annotationSaved, pool.GetName(), err)
	}
	for _, o := range overrides(pool) {
		if !o.inPlace(pool) {
			continue
		}
		unstructured.RemoveNestedField(pool.Object, o.path...)
		if saved[o.name] != nil {
			// This cannot fail: the field has just been read at this path.
			_ = unstructured.SetNestedField(pool.Object, saved[o.name], o.path...)
		}
	}
	unstructured.RemoveNestedField(pool.Object, "metadata", "annotations", annotationSaved)
	return nil
}

// HasOriginals reports whether the pool holds values for Undo to restore.
func HasOriginals(pool *unstructured.Unstructured) bool {
	return pool.GetAnnotations()[annotationSaved] != ""
}
