package drain

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// protector is an annotation that shields a pod or a node. Every value does but one, so that a typo loses nothing.
type protector struct {
	key string
	// on is the value that shields, and off the one that does not.
	on, off string
	// timed is true if a duration shields for that long after the pod's start.
	timed bool
}

func podProtectors() [4]protector {
	return [...]protector{
		{key: v1.AnnotationDoNotDisrupt, on: "true", off: "false", timed: true},
		{key: v1.AnnotationKarpenterDoNotDisrupt, on: "true", off: "false", timed: true},
		{key: v1.AnnotationKarpenterDoNotEvict, on: "true", off: "false", timed: true},
		{key: v1.AnnotationSafeToEvict, on: "false", off: "true"},
	}
}

func nodeProtectors() [4]protector {
	return [...]protector{
		{key: v1.AnnotationDoNotDisrupt, on: "true", off: "false"},
		{key: v1.AnnotationKarpenterDoNotDisrupt, on: "true", off: "false"},
		{key: v1.AnnotationScaleDownDisabled, on: "true", off: "false"},
		{key: v1.AnnotationKarpenterDoNotConsolidate, on: "true", off: "false"},
	}
}

// reading is what an object's annotations say of one protector.
type reading struct {
	shields, unreadable bool
	// span is zero if the protection has no end.
	span time.Duration
}

func (p protector) read(annotations map[string]string) reading {
	value, present := annotations[p.key]
	if !present || value == p.off {
		return reading{}
	}
	if value == p.on {
		return reading{shields: true}
	}
	if span, err := time.ParseDuration(value); err == nil && p.timed {
		return reading{shields: span > 0, span: span}
	}
	return reading{shields: true, unreadable: true}
}

// describe completes "is annotated".
func (p protector) describe(annotations map[string]string) string {
	switch {
	case p.read(annotations).unreadable:
		return fmt.Sprintf("%s: %.40q, which cannot be read and so counts as %q", p.key, annotations[p.key], p.on)
	case p.on == "false":
		return p.key + `: "false"`
	}
	return p.key
}

func (p protector) complaint(annotations map[string]string) string {
	choices := `"true" or "false"`
	if p.timed {
		choices = `"true", "false" or a duration such as 24h`
	}
	return fmt.Sprintf("Annotation %s; use %s", p.describe(annotations), choices)
}

func complaints(protectors [4]protector, annotations map[string]string) []string {
	var all []string
	for _, p := range protectors {
		if p.read(annotations).unreadable {
			all = append(all, p.complaint(annotations))
		}
	}
	return all
}

// UnreadableOnPod returns a sentence for each of the pod's protections that has a value which cannot be read.
func UnreadableOnPod(pod *corev1.Pod) []string {
	all := complaints(podProtectors(), pod.Annotations)
	for _, key := range [...]string{v1.AnnotationAllowEviction, v1.AnnotationSurge} {
		if value, present := pod.Annotations[key]; present && value != "true" && value != "false" {
			all = append(all, fmt.Sprintf(`Annotation %s: %.40q cannot be read, and has no effect; use "true" or "false"`, key, value))
		}
	}
	return all
}

// UnreadableOnNode is UnreadableOnPod for the annotations of a Node or a claim.
func UnreadableOnNode(annotations map[string]string) []string {
	return complaints(nodeProtectors(), annotations)
}
