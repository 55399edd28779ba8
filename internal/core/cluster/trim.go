package cluster

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-sh/tenon/internal/core/sliceutil"
)

// Trim drops, in place, the bulky parts of an object that no decision reads, and returns it. It has the
// signature of an informer's transform. Write a trimmed object back with a patch, never an update.
func Trim(obj any) (any, error) {
	if meta, ok := obj.(metav1.Object); ok {
		meta.SetManagedFields(trimmedManagedFields(meta))
	}
	switch o := obj.(type) {
	case *corev1.Pod:
		delete(o.Annotations, corev1.LastAppliedConfigAnnotation)
		trimPodSpec(&o.Spec)
		// A pod's missing requests are already defaulted from its limits. A DaemonSet's are not, so it keeps them.
		for i := range o.Spec.Containers {
			o.Spec.Containers[i].Resources.Limits = nil
		}
		for _, statuses := range [][]corev1.ContainerStatus{o.Status.InitContainerStatuses, o.Status.ContainerStatuses} {
			for i := range statuses {
				s := &statuses[i]
				s.VolumeMounts, s.User, s.ImageID, s.ContainerID = nil, nil, "", ""
			}
		}
	case *appsv1.DaemonSet:
		delete(o.Annotations, corev1.LastAppliedConfigAnnotation)
		trimPodSpec(&o.Spec.Template.Spec)
	case *appsv1.Deployment:
		o.Annotations = nil
		o.Spec.Template = corev1.PodTemplateSpec{}
		o.Status = appsv1.DeploymentStatus{}
	case *appsv1.StatefulSet:
		o.Annotations = nil
		o.Spec.Template = corev1.PodTemplateSpec{}
		o.Status = appsv1.StatefulSetStatus{}
		o.Spec.VolumeClaimTemplates = nil
	case *corev1.Node:
		o.Status.Images = nil
	}
	return obj, nil
}

func trimPodSpec(spec *corev1.PodSpec) {
	spec.EphemeralContainers, spec.ImagePullSecrets = nil, nil
	spec.Volumes = sliceutil.Filter(spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			c.Command, c.Args, c.Env, c.EnvFrom = nil, nil, nil, nil
			c.LivenessProbe, c.Lifecycle, c.SecurityContext = nil, nil, nil
			stripHandler(c.ReadinessProbe)
			stripHandler(c.StartupProbe)
			// Mounts with bind options stay, because they need a node that declares that feature.
			c.VolumeMounts = sliceutil.Filter(c.VolumeMounts, func(m corev1.VolumeMount) bool { return len(m.BindMountOptions) > 0 })
		}
	}
}

// stripHandler leaves only a probe's timings, which say how long the pod may take to start.
func stripHandler(probe *corev1.Probe) {
	if probe != nil {
		probe.ProbeHandler = corev1.ProbeHandler{}
	}
}
