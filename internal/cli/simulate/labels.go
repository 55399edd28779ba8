package simulate

import (
	"cmp"
	"hash/fnv"
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// This file gives generated pods the labels that their controllers add, which matchLabelKeys and selectors may name.

// revisionOf returns the value of a label that tells a workload's revisions apart.
// Pods that are missing from a dump are of the same revision as the newest that is there.
func (e *expansion) revisionOf(w v1.Workload, label string) string {
	if newest := e.newest[w]; newest != nil && newest.Labels[label] != "" {
		return newest.Labels[label]
	}
	// Only one revision of each workload is generated, so its name is enough to tell it from all others.
	hash := fnv.New32a()
	hash.Write([]byte(w.String()))
	return strconv.FormatUint(uint64(hash.Sum32()), 36)
}

// controllerLabels returns the labels that all generated pods of a workload have.
func (e *expansion) controllerLabels(w v1.Workload, owner *metav1.ObjectMeta, template *corev1.PodTemplateSpec) map[string]string {
	var added map[string]string
	switch w.Kind {
	case cluster.KindDeployment:
		added = map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: e.revisionOf(w, appsv1.DefaultDeploymentUniqueLabelKey)}
	case cluster.KindStatefulSet:
		added = map[string]string{appsv1.ControllerRevisionHashLabelKey: e.revisionOf(w, appsv1.ControllerRevisionHashLabelKey)}
	case cluster.KindJob:
		uid := cmp.Or(string(owner.UID), e.revisionOf(w, batchv1.ControllerUidLabel))
		added = map[string]string{batchv1.JobNameLabel: w.Name, "job-name": w.Name, batchv1.ControllerUidLabel: uid, "controller-uid": uid}
	}
	return labels.Merge(template.Labels, added)
}

// setLabel leaves the labels that the pod shares with others as they are.
func setLabel(p *corev1.Pod, key, value string) {
	p.Labels = maps.Clone(p.Labels)
	p.Labels[key] = value
}

func labelCompletionIndex(job *batchv1.Job) func(*corev1.Pod, int) {
	if mode := job.Spec.CompletionMode; mode == nil || *mode != batchv1.IndexedCompletion {
		return nil
	}
	// The label has the same key as the annotation.
	return func(p *corev1.Pod, index int) { setLabel(p, batchv1.JobCompletionIndexAnnotation, strconv.Itoa(index)) }
}
