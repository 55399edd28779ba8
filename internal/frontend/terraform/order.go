package terraform

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/preview"
)

// Preview previews the edits with compute, in the order in which Terraform would apply them.
//
// Terraform destroys a pool before it updates the class that the pool refers to, and so before it creates or
// updates the other pools of that class. The destroyed pool's pods cannot count on those.
func Preview(edits []Edit, compute func(preview.Change) preview.Result) (preview.Result, error) {
	change, err := Change(edits)
	if err != nil {
		return preview.Result{}, err
	}
	result := compute(change)
	for _, class := range edits {
		if class.Kind.Name != v1.KindEC2NodeClass || class.Before == nil || class.After == nil {
			continue
		}
		if err := addEarlyDestroys(result, class, edits, compute); err != nil {
			return preview.Result{}, err
		}
	}
	return result, nil
}

// addEarlyDestroys adds to the result what goes wrong because pools of an edited class are destroyed first.
func addEarlyDestroys(result preview.Result, class Edit, edits []Edit, compute func(preview.Change) preview.Result) error {
	var destroyed []string
	var early []Edit
	for _, edit := range edits {
		if edit.After == nil && classOf(edit.Before) == class.OldName() {
			destroyed = append(destroyed, edit.Name())
		}
		isClass := edit.Kind == class.Kind && edit.Name() == class.Name()
		if !isClass && classOf(edit.After) != class.Name() {
			early = append(early, edit)
		}
	}
	if len(destroyed) == 0 {
		return nil
	}
	change, err := Change(early)
	if err != nil {
		return err
	}
	cause := fmt.Sprintf("Terraform destroys this pool before it changes class %s and that class's other pools, so destroy it in a later apply: ", class.OldName())
	for _, first := range compute(change).Pools {
		if whole := result.Pool(first.Name); whole != nil && slices.Contains(destroyed, first.Name) {
			// Its pods move before the other pools have changed.
			whole.PodsMovedTo = first.PodsMovedTo
			whole.CostPerHourMoved = first.CostPerHourMoved
			whole.Hangs = orPrefixed(whole.Hangs, cause, first.Hangs)
			whole.AtRisk = orPrefixed(whole.AtRisk, cause, first.AtRisk)
		}
	}
	return nil
}

// orPrefixed returns known if it has anything, and otherwise the others, each after the prefix.
func orPrefixed(known []string, prefix string, others []string) []string {
	if len(known) > 0 {
		return known
	}
	for _, text := range others {
		known = append(known, prefix+text)
	}
	return known
}

// classOf returns the class that a pool's attributes name, and "" for any other resource's.
func classOf(attributes map[string]any) string {
	class, _, _ := unstructured.NestedString(attributes, "template", "spec", "node_class_ref", "name")
	return class
}
