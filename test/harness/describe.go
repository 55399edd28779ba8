package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/budget"
)

const (
	linesPerSection = 25
	lineWidth       = 1200
)

func describeObject(object client.Object) string {
	return reflect.TypeOf(object).Elem().Name() + " " + object.GetName()
}

// describe reports what is needed to understand a failure.
func (h *Test) describe() string {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	var report strings.Builder
	section := func(title string, lines []string) {
		lines = h.relevant(lines)
		if len(lines) > 0 {
			fmt.Fprintf(&report, "\n== %s (%d)\n", title, len(lines))
		}
		for _, line := range lines[max(0, len(lines)-linesPerSection):] {
			fmt.Fprintf(&report, "%.*s\n", lineWidth, line)
		}
	}
	section("classes", h.summaries(ctx, &v1.EC2NodeClassList{}))
	section("pools", h.summaries(ctx, &v1.NodePoolList{}))
	section("claims", h.summaries(ctx, &v1.NodeClaimList{}))
	section("instances", h.instanceSummaries())
	section("nodes", h.summaries(ctx, &corev1.NodeList{}))
	section("pods", h.summaries(ctx, &corev1.PodList{}))
	section("events", h.summaries(ctx, &corev1.EventList{}))
	log := strings.FieldsFunc(h.ControllerLog(), func(r rune) bool { return r == '\n' })
	section("controller log", log)
	section("controller errors", slices.DeleteFunc(log, func(line string) bool { return !strings.Contains(line, "level=ERROR") }))
	if err := h.ControlPlane.Err(); err != nil {
		section("control plane", []string{err.Error()})
	}
	return report.String()
}

// relevant returns the lines that mention the test, or all if none does.
func (h *Test) relevant(lines []string) []string {
	own := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.Contains(line, h.Name) })
	if len(own) == 0 {
		return lines
	}
	return own
}

func (h *Test) summaries(ctx context.Context, list client.ObjectList) []string {
	if err := h.Client.List(ctx, list); err != nil {
		return []string{err.Error()}
	}
	var lines []string
	_ = meta.EachListItem(list, func(item runtime.Object) error {
		object := item.(client.Object)
		line := summary(object)
		if object.GetDeletionTimestamp() != nil {
			line = "(deleted) " + line
		}
		lines = append(lines, line)
		return nil
	})
	slices.Sort(lines)
	return lines
}

func summary(object client.Object) string {
	switch o := object.(type) {
	case *v1.EC2NodeClass:
		return o.Name + conditionSummary(o)
	case *v1.NodePool:
		status := o.Status
		status.Conditions = nil
		return o.Name + conditionSummary(o) + " " + compact(status)
	case *v1.NodeClaim:
		status := o.Status.DeepCopy()
		status.Conditions = nil
		if i := status.Instance; i != nil {
			i.Labels, i.Capacity, i.Allocatable = nil, nil, nil
		}
		return o.Name + " revision=" + o.Spec.Revision + conditionSummary(o) + " " + compact(status)
	case *corev1.Node:
		return fmt.Sprintf("%s pool=%s%s taints=%s", o.Name, o.Labels[v1.LabelNodePool]+o.Labels[TestLabel], conditionSummary(o), compact(o.Spec.Taints))
	case *corev1.Pod:
		return fmt.Sprintf("%s/%s %s ready=%t node=%s", o.Namespace, o.Name, o.Status.Phase, budget.Healthy(o), o.Spec.NodeName)
	case *corev1.Event:
		about := o.InvolvedObject
		return fmt.Sprintf("%s %s %s/%s %s: %s", o.CreationTimestamp.Format(time.TimeOnly), about.Kind, about.Namespace, about.Name, o.Reason, o.Message)
	}
	return object.GetName()
}

func conditionSummary(object client.Object) string {
	var text strings.Builder
	for _, c := range conditionsOf(object) {
		fmt.Fprintf(&text, " %s=%s(%s)", c.Type, c.Status, strings.TrimSpace(c.Reason+" "+c.Message))
	}
	return text.String()
}

func compact(value any) string {
	data, _ := json.Marshal(value) // API types always encode.
	return string(data)
}

func (h *Test) instanceSummaries() []string {
	var lines []string
	for _, i := range h.AWS.Instances() {
		line := fmt.Sprintf("%s pool=%s %s %s %s %s", i.ID, i.Tags[v1.TagNodePool], i.State, i.Type, i.Zone, i.Image.Name)
		if err := h.Kubelets.JoinError(i.ID); err != nil {
			line += " WILL NOT JOIN: " + err.Error()
		}
		lines = append(lines, line)
	}
	return lines
}
