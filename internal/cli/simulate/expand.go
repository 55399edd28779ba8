package simulate

import (
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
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
	fleet       *fleet
	limitRanges map[string][]*corev1.LimitRange
	// pods and the three after it hold what the files have, and what has been made so far.
	pods       map[types.NamespacedName]bool
	claims     map[types.NamespacedName]*corev1.PersistentVolumeClaim
	daemonSets sets.Set[types.NamespacedName]
	classes    map[string]bool
	volumes    sets.Set[string]
	// deployments are those of the files, which stand for their ReplicaSets.
	deployments sets.Set[types.NamespacedName]
	// listed counts the pods that the files hold of each workload, as a dump of a cluster does, and newest is the latest of them.
	listed       map[v1.Workload]int32
	newest       map[v1.Workload]*corev1.Pod
	defaultClass string

	// counts lacks the pods that need a node, which the plan accounts for.
	counts                      Pods
	withoutNode, assumedVolumes int
	warnings                    []string
}

// expand puts the objects other than Nodes in the cache, with pods in place of the workloads that run them.
func expand(objects []runtime.Object, fleet *fleet, cache *cluster.Cache) (*expansion, error) {
	e := &expansion{
		cache: cache, fleet: fleet, limitRanges: map[string][]*corev1.LimitRange{}, classes: map[string]bool{}, defaultClass: "default",
		pods: map[types.NamespacedName]bool{}, claims: map[types.NamespacedName]*corev1.PersistentVolumeClaim{}, volumes: sets.New[string](),
		daemonSets: sets.New[types.NamespacedName](), deployments: sets.New[types.NamespacedName](),
		listed: map[v1.Workload]int32{}, newest: map[v1.Workload]*corev1.Pod{},
	}
	for _, obj := range objects {
		e.index(obj)
	}
	objects = slices.DeleteFunc(slices.Clone(objects), e.isCovered)
	total := 0
	for _, obj := range objects {
		total += int(replicasOf(obj))
		if claim, ok := obj.(*corev1.PersistentVolumeClaim); ok {
			e.addClaim(claim)
		}
	}
	if total > maxPods {
		return nil, fmt.Errorf("the workloads have %d replicas together; simulate at most %d at a time", total, maxPods)
	}
	for _, obj := range objects {
		switch o := obj.(type) {
		case *corev1.Node, *corev1.PersistentVolumeClaim:
		case *corev1.Pod:
			o.Spec = cluster.WithDefaultRequests(o.Spec, e.limitRanges[o.Namespace])
			e.addPod(o)
		case *appsv1.Deployment:
			e.replicate(cluster.KindDeployment, &o.ObjectMeta, &o.Spec.Template, replicasOf(o), nil)
		case *appsv1.ReplicaSet:
			e.replicate(cluster.KindReplicaSet, &o.ObjectMeta, &o.Spec.Template, replicasOf(o), nil)
		case *batchv1.Job:
			e.replicate(cluster.KindJob, &o.ObjectMeta, &o.Spec.Template, replicasOf(o), labelCompletionIndex(o))
		case *appsv1.StatefulSet:
			e.replicate(cluster.KindStatefulSet, &o.ObjectMeta, &o.Spec.Template, replicasOf(o), func(p *corev1.Pod, index int) { e.makeStateful(p, index, o) })
		default:
			cache.Set(obj)
		}
	}
	e.warnOfGaps()
	return e, nil
}

// isCovered reports whether the object is a ReplicaSet whose Deployment is in the files.
func (e *expansion) isCovered(obj runtime.Object) bool {
	set, ok := obj.(*appsv1.ReplicaSet)
	if !ok {
		return false
	}
	owner := metav1.GetControllerOfNoCopy(set)
	return owner != nil && owner.Kind == cluster.KindDeployment && e.deployments.Has(types.NamespacedName{Namespace: set.Namespace, Name: owner.Name})
}

// index records what other objects depend on, since files may list them in any order.
func (e *expansion) index(obj runtime.Object) {
	switch o := obj.(type) {
	case *corev1.LimitRange:
		e.limitRanges[o.Namespace] = append(e.limitRanges[o.Namespace], o)
	case *corev1.Namespace:
		metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
	case *corev1.PersistentVolume:
		e.volumes.Insert(o.Name)
	case *appsv1.DaemonSet:
		e.daemonSets.Insert(nameOf(o))
	case *appsv1.Deployment:
		e.deployments.Insert(nameOf(o))
	case *storagev1.StorageClass:
		e.classes[o.Name] = true
		if o.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" {
			e.defaultClass = o.Name
		}
	case *corev1.Pod:
		e.indexPod(o)
	}
}

func (e *expansion) indexPod(p *corev1.Pod) {
	e.pods[nameOf(p)] = true
	owner := metav1.GetControllerOfNoCopy(p)
	if owner == nil || hasFinished(p) {
		return
	}
	// A Deployment's pod is also its ReplicaSet's.
	for w := range sets.New(cluster.WorkloadOf(p), v1.Workload{Kind: owner.Kind, Namespace: p.Namespace, Name: owner.Name}) {
		e.listed[w]++
		if newest := e.newest[w]; newest == nil || p.CreationTimestamp.After(newest.CreationTimestamp.Time) {
			e.newest[w] = p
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
	case *appsv1.ReplicaSet:
		return ptr.Deref(o.Spec.Replicas, 1)
	case *appsv1.StatefulSet:
		return ptr.Deref(o.Spec.Replicas, 1)
	case *batchv1.Job:
		finished := slices.ContainsFunc(o.Status.Conditions, func(c batchv1.JobCondition) bool {
			terminal := c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed
			return terminal && c.Status == corev1.ConditionTrue
		})
		if parallel := ptr.Deref(o.Spec.Parallelism, 1); !finished && !ptr.Deref(o.Spec.Suspend, false) {
			// A Job without completions starts no more pods once one has succeeded.
			if o.Spec.Completions == nil && o.Status.Succeeded > 0 {
				return 0
			}
			return max(0, min(parallel, ptr.Deref(o.Spec.Completions, parallel)-o.Status.Succeeded))
		}
	}
	return 0
}

// replicate adds the pods <workload>-<index> that the files do not list themselves.
func (e *expansion) replicate(kind string, owner *metav1.ObjectMeta, template *corev1.PodTemplateSpec, replicas int32, edit func(*corev1.Pod, int)) {
	spec := cluster.WithDefaultRequests(template.Spec, e.limitRanges[owner.Namespace])
	workload := v1.Workload{Kind: kind, Namespace: owner.Namespace, Name: owner.Name}
	labels := e.controllerLabels(workload, owner, template)
	missing := replicas - e.listed[workload]
	for index := 0; missing > 0; index++ {
		name := types.NamespacedName{Namespace: owner.Namespace, Name: owner.Name + "-" + strconv.Itoa(index)}
		if e.pods[name] {
			continue
		}
		p := &corev1.Pod{Spec: spec, ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, Labels: labels}}
		if edit != nil {
			edit(p, index)
		}
		e.pods[name] = true
		e.addPod(p)
		missing--
	}
}

func (e *expansion) makeStateful(p *corev1.Pod, index int, set *appsv1.StatefulSet) {
	setLabel(p, appsv1.StatefulSetPodNameLabel, p.Name)
	setLabel(p, appsv1.PodIndexLabel, strconv.Itoa(index))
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
	// Each pod here is an ordinary one. A handover that was under way in the cluster is not simulated.
	delete(p.Annotations, v1.AnnotationSuperseded)
	e.counts.Total++
	switch pod := cluster.NewPod(p); {
	case hasFinished(p):
		e.counts.Finished++
	case belongsToNode(pod):
		e.counts.DaemonSet++
		e.assumeDaemonSet(pod)
		if p.Spec.NodeName == "" {
			return
		}
	case e.fleet.kept.Has(p.Spec.NodeName):
		e.counts.OnExistingNodes++
	case e.fleet.others.Has(p.Spec.NodeName), onFargate(p):
		e.counts.OnOtherNodes++
	default:
		if p.Spec.NodeName != "" {
			e.release(p)
		}
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
	}
	e.cache.Set(p)
}

func (e *expansion) ensureClaim(namespace, name string, spec corev1.PersistentVolumeClaimSpec) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec}
	if e.claims[nameOf(claim)] == nil {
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
	e.claims[nameOf(claim)] = claim
	e.cache.Set(claim)
}
