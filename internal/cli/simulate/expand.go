package simulate

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// maxPods is twice what Kubernetes supports in one cluster.
const maxPods = 300_000

// expansion does what the API server and the workload controllers would do with the objects.
type expansion struct {
	cache       *cluster.Cache
	limitRanges map[string][]*corev1.LimitRange
	// pods and claims hold the names that are taken.
	pods, claims map[types.NamespacedName]bool
	// listed counts the pods that the files hold of each workload, as a dump of a cluster does.
	listed       map[v1.Workload]int32
	classes      map[string]bool
	defaultClass string
	warnings     []string
}

// expand puts the objects in the cache, with pods in place of the workloads that run them.
func expand(objects []runtime.Object, cache *cluster.Cache) (warnings []string, err error) {
	e := &expansion{
		cache: cache, limitRanges: map[string][]*corev1.LimitRange{}, listed: map[v1.Workload]int32{}, classes: map[string]bool{},
		pods: map[types.NamespacedName]bool{}, claims: map[types.NamespacedName]bool{}, defaultClass: "default",
	}
	total := 0
	for _, obj := range objects {
		e.index(obj)
		total += int(replicasOf(obj))
	}
	if total > maxPods {
		return nil, fmt.Errorf("the workloads have %d replicas together; simulate at most %d at a time", total, maxPods)
	}
	for _, obj := range objects {
		switch o := obj.(type) {
		case *corev1.Pod:
			o.Spec = cluster.WithDefaultRequests(o.Spec, e.limitRanges[o.Namespace])
			e.addPod(o)
		case *corev1.PersistentVolumeClaim:
			e.addClaim(o)
		case *appsv1.Deployment:
			e.replicate("Deployment", &o.ObjectMeta, &o.Spec.Template, replicasOf(o), nil)
		case *batchv1.Job:
			e.replicate("Job", &o.ObjectMeta, &o.Spec.Template, replicasOf(o), nil)
		case *appsv1.StatefulSet:
			e.replicate("StatefulSet", &o.ObjectMeta, &o.Spec.Template, replicasOf(o), func(p *corev1.Pod, index int) { e.makeStateful(p, index, o) })
		default:
			cache.Set(obj)
		}
	}
	return e.warnings, nil
}

// index records what other objects depend on, since files may list them in any order.
func (e *expansion) index(obj runtime.Object) {
	switch o := obj.(type) {
	case *corev1.LimitRange:
		e.limitRanges[o.Namespace] = append(e.limitRanges[o.Namespace], o)
	case *corev1.Namespace:
		metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
	case *corev1.PersistentVolumeClaim:
		e.claims[nameOf(o)] = true
	case *storagev1.StorageClass:
		e.classes[o.Name] = true
		if o.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" {
			e.defaultClass = o.Name
		}
	case *corev1.Pod:
		e.pods[nameOf(o)] = true
		if o.Status.Phase != corev1.PodSucceeded && o.Status.Phase != corev1.PodFailed && len(o.OwnerReferences) > 0 {
			e.listed[cluster.NewPod(o).Workload()]++
		}
	}
}

func nameOf(obj metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// replicasOf returns how many pods a workload runs at once, and 0 for anything else.
func replicasOf(obj runtime.Object) int32 {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return ptr.Deref(o.Spec.Replicas, 1)
	case *appsv1.StatefulSet:
		return ptr.Deref(o.Spec.Replicas, 1)
	case *batchv1.Job:
		finished := slices.ContainsFunc(o.Status.Conditions, func(c batchv1.JobCondition) bool {
			terminal := c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed
			return terminal && c.Status == corev1.ConditionTrue
		})
		if parallel := ptr.Deref(o.Spec.Parallelism, 1); !finished && !ptr.Deref(o.Spec.Suspend, false) {
			return max(0, min(parallel, ptr.Deref(o.Spec.Completions, parallel)))
		}
	}
	return 0
}

// replicate adds the pods <workload>-<index> that the files do not list themselves.
func (e *expansion) replicate(kind string, owner *metav1.ObjectMeta, template *corev1.PodTemplateSpec, replicas int32, edit func(*corev1.Pod, int)) {
	spec := cluster.WithDefaultRequests(template.Spec, e.limitRanges[owner.Namespace])
	missing := replicas - e.listed[v1.Workload{Kind: kind, Namespace: owner.Namespace, Name: owner.Name}]
	for index := 0; missing > 0; index++ {
		name := types.NamespacedName{Namespace: owner.Namespace, Name: owner.Name + "-" + strconv.Itoa(index)}
		if e.pods[name] {
			continue
		}
		p := &corev1.Pod{Spec: spec, ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, Labels: template.Labels}}
		if edit != nil {
			edit(p, index)
		}
		e.pods[name] = true
		e.addPod(p)
		missing--
	}
}

func (e *expansion) makeStateful(p *corev1.Pod, index int, set *appsv1.StatefulSet) {
	p.Labels = map[string]string{appsv1.StatefulSetPodNameLabel: p.Name, appsv1.PodIndexLabel: strconv.Itoa(index)}
	maps.Copy(p.Labels, set.Spec.Template.Labels)
	for _, template := range set.Spec.VolumeClaimTemplates {
		name := template.Name + "-" + p.Name
		e.ensureClaim(p.Namespace, name, template.Spec)
		p.Spec.Volumes = append(slices.Clip(p.Spec.Volumes), corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
		}})
	}
}

func (e *expansion) addPod(p *corev1.Pod) {
	for i := range p.Spec.Volumes {
		if v := &p.Spec.Volumes[i]; v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
			e.ensureClaim(p.Namespace, ephemeral.VolumeClaimName(p, v), v.Ephemeral.VolumeClaimTemplate.Spec)
		}
	}
	if p.Spec.NodeName == "" {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	}
	e.cache.Set(p)
}

func (e *expansion) ensureClaim(namespace, name string, spec corev1.PersistentVolumeClaimSpec) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec}
	if !e.claims[nameOf(claim)] {
		e.addClaim(claim)
	}
}

// addClaim assumes a StorageClass where the files have none, since those belong to the cluster and seldom to an application.
func (e *expansion) addClaim(claim *corev1.PersistentVolumeClaim) {
	if claim.Spec.StorageClassName == nil {
		claim.Spec.StorageClassName = &e.defaultClass
	}
	if class := *claim.Spec.StorageClassName; class != "" && claim.Spec.VolumeName == "" && !e.classes[class] {
		e.classes[class] = true
		e.warnings = append(e.warnings, fmt.Sprintf("StorageClass %s is in none of the files; it is taken to be EBS, in any zone", class))
		e.cache.Set(&storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: class}, Provisioner: "ebs.csi.aws.com", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		})
	}
	e.cache.Set(claim)
}
