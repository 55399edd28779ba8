package karpenter

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/catalog/builtin"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// nameOptIns writes out the opt-in capacity that a pool admits without naming it, since Karpenter buys
// whatever a pool admits. Slices of a GPU stay out, because Karpenter counts no GPU on them.
func (c *converter) nameOptIns(pool *source.Declaration) {
	spec := object(pool.Spec)
	requirements := requirementsOf(spec)
	optedIn := catalog.OptedInBy(requirements)
	var added []string
	add := func(key string, values ...string) {
		values = slices.DeleteFunc(values, func(value string) bool { return !requirements.Allows(key, value) })
		list := make([]any, len(values))
		for i, value := range values {
			list[i] = value
		}
		spec.add(pathRequirements, map[string]any{"key": key, "operator": string(v1.OpIn), "values": list})
		added = append(added, requirement.Describe(v1.Requirement{Key: key, Operator: v1.OpIn, Values: values}))
	}

	if optedIn.Kinds&catalog.Spot == 0 && requirements.Allows(v1.LabelCapacityType, v1.CapacitySpot) {
		add(v1.LabelCapacityType, v1.CapacityReserved, v1.CapacitySpot, v1.CapacityOnDemand)
	}
	namesTypes := slices.ContainsFunc(requirements, func(r v1.Requirement) bool {
		familyOrType := r.Key == v1.LabelInstanceFamily || r.Key == corev1.LabelInstanceTypeStable
		return familyOrType && r.Operator == v1.OpIn
	})
	if optedIn.Kinds&catalog.ARM64 == 0 && !namesTypes && requirements.Allows(corev1.LabelArchStable, "arm64") {
		add(corev1.LabelArchStable, "amd64", "arm64")
	}
	families, familiesToName := c.admittedFamilies(requirements)
	var advice string
	if familiesToName.Len() > 0 {
		// A requirement that names some families rules out the rest, so it has to list them all.
		add(v1.LabelInstanceFamily, sets.List(families)...)
		advice = fmt.Sprintf(". The families are listed for the sake of %s; add new ones as EC2 releases them, or remove the list",
			strings.Join(sets.List(familiesToName), ", "))
	}
	if len(added) > 0 {
		c.note(pool, pathRequirements, "wrote out what Karpenter buys unasked and Tenon only by name: %s%s", strings.Join(added, "; "), advice)
	}
}

// admittedFamilies returns the families that the requirements admit, and those of them with a type that is bought only by name.
func (c *converter) admittedFamilies(requirements requirement.Set) (all, toName sets.Set[string]) {
	shapes := c.options.Shapes
	if shapes == nil {
		shapes = builtin.Shapes()
	}
	optedIn := catalog.OptedInBy(requirements)
	optedIn.Kinds |= catalog.ARM64
	optedIn.Devices = true
	// The operating system follows from the class, and not from the hardware.
	ofHardware := requirements.Filter(func(key string) bool {
		return requirement.OfType(key) && key != corev1.LabelOSStable && key != corev1.LabelWindowsBuild
	})
	all, toName = sets.New[string](), sets.New[string]()
	for _, t := range catalog.Hardware(shapes) {
		missing := optedIn.Missing(t, v1.CapacityOnDemand)
		if !ofHardware.Matches(t.Labels) || missing&catalog.GPUSlice != 0 {
			continue
		}
		all.Insert(t.Shape.Family())
		if missing != 0 {
			toName.Insert(t.Shape.Family())
		}
	}
	return all, toName
}

// requirementsOf reads a pool's requirements and its well-known labels. A placeholder is read as a value that no type has.
func requirementsOf(spec object) requirement.Set {
	var template v1.NodeTemplate
	for _, item := range spec.items(pathRequirements) {
		r := v1.Requirement{Key: item.text("key"), Operator: v1.Operator(item.text("operator"))}
		values, _ := item.get("values").([]any)
		for _, value := range values {
			r.Values = append(r.Values, fmt.Sprint(value))
		}
		template.Spec.Requirements = append(template.Spec.Requirements, r)
	}
	template.Metadata.Labels = map[string]v1.LabelValue{}
	for key, value := range spec.child("template.metadata.labels") {
		template.Metadata.Labels[key] = v1.LabelValue(fmt.Sprint(value))
	}
	return requirement.ForTemplate(&template)
}
