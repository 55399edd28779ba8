package manifest

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/tenon-sh/tenon/internal/cli/manifest/source"
)

// maxReplicas is well above the 150,000 pods that Kubernetes supports in a cluster.
const maxReplicas = 1_000_000

type workload interface {
	runtime.Object
	metav1.Object
}

// newWorkload returns an empty object for a document that bears on scheduling, or nil.
func newWorkload(d *source.Document) workload {
	switch d.GroupKind().String() {
	case "Pod":
		return &corev1.Pod{}
	case "Node":
		return &corev1.Node{}
	case "Namespace":
		return &corev1.Namespace{}
	case "LimitRange":
		return &corev1.LimitRange{}
	case "PersistentVolume":
		return &corev1.PersistentVolume{}
	case "PersistentVolumeClaim":
		return &corev1.PersistentVolumeClaim{}
	case "Deployment.apps":
		return &appsv1.Deployment{}
	case "ReplicaSet.apps":
		return &appsv1.ReplicaSet{}
	case "StatefulSet.apps":
		return &appsv1.StatefulSet{}
	case "DaemonSet.apps":
		return &appsv1.DaemonSet{}
	case "Job.batch":
		return &batchv1.Job{}
	case "StorageClass.storage.k8s.io":
		return &storagev1.StorageClass{}
	case "CSINode.storage.k8s.io":
		return &storagev1.CSINode{}
	}
	return nil
}

func namespaceOf(d *source.Document) string {
	switch d.Kind {
	case "Node", "Namespace", "PersistentVolume", "StorageClass", "CSINode":
		return ""
	}
	return cmp.Or(d.Namespace, metav1.NamespaceDefault)
}

func (f *Files) readWorkload(d *source.Document, into workload) {
	findings := d.Decode(into)
	path, count := replicasOf(into)
	if replicas := ptr.Deref(count, 0); replicas < 0 || replicas > maxReplicas {
		findings.Errorf(d, source.Path(path), "give a number from 0 to %d", maxReplicas)
	}
	into.SetName(cmp.Or(d.Name, into.GetGenerateName()))
	if into.GetName() == "" && len(findings) == 0 {
		findings.Errorf(d, source.Path("metadata.name"), "a name is required")
	}
	f.Findings = append(f.Findings, findings...)
	if len(findings) == 0 {
		into.SetNamespace(namespaceOf(d))
		f.Workloads = append(f.Workloads, into)
	}
}

func replicasOf(w workload) (path string, count *int32) {
	switch o := w.(type) {
	case *appsv1.Deployment:
		return "spec.replicas", o.Spec.Replicas
	case *appsv1.ReplicaSet:
		return "spec.replicas", o.Spec.Replicas
	case *appsv1.StatefulSet:
		return "spec.replicas", o.Spec.Replicas
	case *batchv1.Job:
		return "spec.parallelism", o.Spec.Parallelism
	}
	return "", nil
}
