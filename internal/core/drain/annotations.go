package drain

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// protection is an annotation that protects a pod or a node. Every value but one protects, so that a typo loses nothing.
type protection struct {
	key string
	// on is the value that protects, and off the one that does not.
	on, off string
	// timed is true if a duration protects for that long after the pod's start.
	timed bool
}

func podProtections() [4]protection {
	return [...]protection{
		{key: v1.AnnotationDoNotDisrupt, on: "true", off: "false", timed: true},
		{key: v1.AnnotationKarpenterDoNotDisrupt, on: "true", off: "false", timed: true},
		{key: v1.AnnotationKarpenterDoNotEvict, on: "true", off: "false", timed: true},
		{key: v1.AnnotationSafeToEvict, on: "false", off: "true"},
	}
}

func nodeProtections() [4]protection {
	return [...]protection{
		{key: v1.AnnotationDoNotDisrupt, on: "true", off: "false"},
		{key: v1.AnnotationKarpenterDoNotDisrupt, on: "true", off: "false"},
		{key: v1.AnnotationScaleDownDisabled, on: "true", off: "false"},
		{key: v1.AnnotationKarpenterDoNotConsolidate, on: "true", off: "false"},
	}
}

// protectionValue is the parsed value of one protection on one object.
type protectionValue struct {
	protects, unreadable bool
	// duration is zero if the protection has no end.
	duration time.Duration
}

func (p protection) read(annotations map[string]string) protectionValue {
	value, present := annotations[p.key]
	if !present || value == p.off {
		return protectionValue{}
	}
	if value == p.on {
		return protectionValue{protects: true}
	}
	if duration, err := time.ParseDuration(value); err == nil && p.timed {
		return protectionValue{protects: duration > 0, duration: duration}
	}
	return protectionValue{protects: true, unreadable: true}
}

// describe returns what follows "is annotated" in a message.
func (p protection) describe(annotations map[string]string) string {
	switch {
	case p.read(annotations).unreadable:
		return fmt.Sprintf("%s: %.40q, which cannot be read and so counts as %q", p.key, annotations[p.key], p.on)
	case p.on == "false":
		return p.key + `: "false"`
	}
	return p.key
}

func unreadableAnnotations(protections [4]protection, annotations map[string]string) []string {
	var messages []string
	for _, p := range protections {
		if !p.read(annotations).unreadable {
			continue
		}
		choices := `"true" or "false"`
		if p.timed {
			choices = `"true", "false" or a duration such as 24h`
		}
		messages = append(messages, fmt.Sprintf("Annotation %s; use %s", p.describe(annotations), choices))
	}
	return messages
}

// UnreadableOnPod returns a sentence for each of the pod's protections that has a value which cannot be read.
func UnreadableOnPod(pod *corev1.Pod) []string {
	all := unreadableAnnotations(podProtections(), pod.Annotations)
	for _, key := range [...]string{v1.AnnotationAllowEviction, v1.AnnotationSurge} {
		if value, present := pod.Annotations[key]; present && value != "true" && value != "false" {
			all = append(all, fmt.Sprintf(`Annotation %s: %.40q cannot be read, and has no effect; use "true" or "false"`, key, value))
		}
	}
	return all
}

// UnreadableOnNode is UnreadableOnPod for the annotations of a Node or a claim.
func UnreadableOnNode(annotations map[string]string) []string {
	return unreadableAnnotations(nodeProtections(), annotations)
}
