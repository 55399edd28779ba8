package cluster

import (
	"encoding/json"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// The kinds of workload that decisions tell apart.
const (
	KindDeployment  = "Deployment"
	KindReplicaSet  = "ReplicaSet"
	KindStatefulSet = "StatefulSet"
	KindJob         = "Job"
	KindPod         = "Pod"
)

// Supersession is the value of v1.AnnotationSuperseded.
//
// A pod that loses its pod-template-hash label is released by its ReplicaSet, which starts
// another. Services and disruption budgets select by the user's labels and so see both, and
// no object that GitOps manages is written. Putting the label back undoes it.
type Supersession struct {
	Deployment string    `json:"deployment"`
	Hash       string    `json:"podTemplateHash"`
	At         time.Time `json:"at"`
}

// SupersessionOf returns the pod's supersession, if it has one.
func SupersessionOf(pod *corev1.Pod) (s Supersession, ok bool) {
	text, annotated := pod.Annotations[v1.AnnotationSuperseded]
	if !annotated {
		return s, false
	}
	err := json.Unmarshal([]byte(text), &s)
	return s, err == nil && s.Deployment != "" && s.Hash != ""
}

// Supersede takes a Deployment's pod away from its ReplicaSet, unless that has been done.
func Supersede(pod *corev1.Pod, now time.Time) {
	if _, done := SupersessionOf(pod); done {
		return
	}
	s := Supersession{Deployment: WorkloadOf(pod).Name, Hash: pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], At: now.UTC().Truncate(time.Second)}
	text, _ := json.Marshal(s) // Strings and a time always encode.
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1.AnnotationSuperseded, string(text))
	delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
}

// Reinstate undoes Supersede, and leaves any other pod as it is.
func Reinstate(pod *corev1.Pod) {
	if s, ok := SupersessionOf(pod); ok {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, s.Hash)
		delete(pod.Annotations, v1.AnnotationSuperseded)
	}
}

// Workload returns the pod's controller, or the Deployment if that is a Deployment's ReplicaSet. A pod without a
// controller is its own workload.
func (p *Pod) Workload() v1.Workload { return p.workload }

// WorkloadOf is Pod.Workload for a pod that is in no snapshot.
func WorkloadOf(pod *corev1.Pod) v1.Workload {
	named := func(kind, name string) v1.Workload {
		return v1.Workload{Kind: kind, Namespace: pod.Namespace, Name: name}
	}
	if s, ok := SupersessionOf(pod); ok {
		return named(KindDeployment, s.Deployment)
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return named(KindPod, pod.Name)
	}
	if hash := pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" && owner.Kind == KindReplicaSet {
		if name, ok := strings.CutSuffix(owner.Name, "-"+hash); ok {
			return named(KindDeployment, name)
		}
	}
	return named(owner.Kind, owner.Name)
}

// Version identifies the template that the pod was made from, or is "" for a pod without a controller. Health is
// compared within a version, so that a bad release of an application is not held against the nodes.
func (p *Pod) Version() string { return versionOf(p.Pod) }

func versionOf(pod *corev1.Pod) string {
	if s, ok := SupersessionOf(pod); ok {
		return KindReplicaSet + " " + pod.Namespace + "/" + s.Deployment + "-" + s.Hash
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return ""
	}
	// Each run of a CronJob or a pipeline is a Job of its own, and only the image ties them together.
	if owner.Kind == KindJob && len(pod.Spec.Containers) > 0 {
		return jobVersionPrefix + pod.Spec.Containers[0].Image + " in " + pod.Namespace
	}
	name := owner.Kind + " " + pod.Namespace + "/" + owner.Name
	if hash := pod.Labels[appsv1.ControllerRevisionHashLabelKey]; hash != "" {
		return name + "@" + hash
	}
	return name
}

const jobVersionPrefix = "Jobs of image "

// IsJobVersion reports whether a result of Version is that of a Job's pod.
func IsJobVersion(version string) bool { return strings.HasPrefix(version, jobVersionPrefix) }

// IsVersionOf reports whether a result of Version belongs to the workload.
func IsVersionOf(version string, w v1.Workload) bool {
	if w.Kind == KindDeployment {
		hash, ok := strings.CutPrefix(version, KindReplicaSet+" "+w.Namespace+"/"+w.Name+"-")
		return ok && !strings.Contains(hash, "-")
	}
	name, _, _ := strings.Cut(version, "@")
	return name == w.String()
}
