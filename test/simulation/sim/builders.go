package sim

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
)

const (
	// AppLabel holds the name of a pod's workload.
	AppLabel = "app"
	// FirstRelease is the alias that a new class uses. It has images for amd64 and arm64.
	FirstRelease = "al2023@v20261101"
	// probePeriod is Kubernetes' default.
	probePeriod = 10 * time.Second
)

// Class returns a class. Like all builders, it creates nothing.
func Class(name string) *v1.EC2NodeClass {
	return &v1.EC2NodeClass{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1.EC2NodeClassSpec{
			Role:                       awssim.NodeRole,
			AMISelectorTerms:           []v1.AMISelectorTerm{{Alias: FirstRelease}},
			SubnetSelectorTerms:        []v1.SubnetSelectorTerm{{Tags: map[string]string{awssim.DiscoveryTag: awssim.ClusterName}}},
			SecurityGroupSelectorTerms: []v1.SecurityGroupSelectorTerm{{Tags: map[string]string{awssim.DiscoveryTag: awssim.ClusterName}}},
		},
	}
}

// Pool returns a pool of on-demand nodes from the class of the same name. It allows the
// instance types given, or else m5.large, which has room for one pod of 1500m.
func Pool(name string, instanceTypes ...string) *v1.NodePool {
	if len(instanceTypes) == 0 {
		instanceTypes = []string{"m5.large"}
	}
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
	pool.Spec.Template.Spec.NodeClassRef.Name = name
	Require(pool, corev1.LabelInstanceTypeStable, instanceTypes...)
	Require(pool, v1.LabelCapacityType, v1.CapacityOnDemand)
	return pool
}

// Require limits a label of a pool's nodes to some values, in place of any requirement on the same label.
func Require(pool *v1.NodePool, key string, values ...string) {
	spec := &pool.Spec.Template.Spec
	spec.Requirements = slices.DeleteFunc(spec.Requirements, func(r v1.Requirement) bool { return r.Key == key })
	spec.Requirements = append(spec.Requirements, v1.Requirement{Key: key, Operator: v1.OpIn, Values: values})
}

// Settings returns cluster settings that have Tenon read the interruption queue.
func Settings() *v1.ClusterSettings {
	return &v1.ClusterSettings{
		ObjectMeta: metav1.ObjectMeta{Name: v1.ClusterSettingsName},
		Spec:       v1.ClusterSettingsSpec{Interruption: &v1.Interruption{Queue: awssim.Queue}},
	}
}

// PodOption changes the pods of a workload.
type PodOption = func(*corev1.PodTemplateSpec)

// Deployment returns a Deployment whose pods request some CPU, such as 500m.
func Deployment(name string, replicas int32, cpu string, options ...PodOption) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: workloadMeta(name),
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector(name), Template: template(name, cpu, options)},
	}
}

// StatefulSet returns a StatefulSet without volumes.
func StatefulSet(name string, replicas int32, cpu string, options ...PodOption) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{
		ObjectMeta: workloadMeta(name),
		Spec:       appsv1.StatefulSetSpec{Replicas: &replicas, Selector: selector(name), Template: template(name, cpu, options)},
	}
}

// DaemonSet returns a DaemonSet that runs on every node, whatever its taints.
func DaemonSet(name, cpu string, options ...PodOption) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{
		ObjectMeta: workloadMeta(name),
		Spec:       appsv1.DaemonSetSpec{Selector: selector(name), Template: template(name, cpu, append(slices.Clip(options), Tolerating("")))},
	}
}

// Job returns a Job of one pod that succeeds after a while.
func Job(name, cpu string, runs time.Duration, options ...PodOption) *batchv1.Job {
	pods := template(name, cpu, append(slices.Clip(options), Annotated(kubelet.AnnotationRunFor, runs.String())))
	pods.Spec.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: workloadMeta(name), Spec: batchv1.JobSpec{Template: pods}}
}

// CronJob returns a CronJob that starts a Job every so many minutes.
func CronJob(name string, everyMinutes int, cpu string, runs time.Duration, options ...PodOption) *batchv1.CronJob {
	return &batchv1.CronJob{
		ObjectMeta: workloadMeta(name),
		Spec: batchv1.CronJobSpec{
			Schedule:    fmt.Sprintf("*/%d * * * *", everyMinutes),
			JobTemplate: batchv1.JobTemplateSpec{Spec: Job(name, cpu, runs, options...).Spec},
		},
	}
}

// Pod returns a pod without a controller.
func Pod(name, cpu string, options ...PodOption) *corev1.Pod {
	t := template(name, cpu, options)
	t.Namespace = Namespace
	t.Name = name
	return &corev1.Pod{ObjectMeta: t.ObjectMeta, Spec: t.Spec}
}

// MaxUnavailable returns a PodDisruptionBudget for a workload, by a count such as "1" or a percentage.
func MaxUnavailable(app, share string) *policyv1.PodDisruptionBudget {
	spec := policyv1.PodDisruptionBudgetSpec{Selector: selector(app), MaxUnavailable: Share(share)}
	return &policyv1.PodDisruptionBudget{ObjectMeta: workloadMeta(app), Spec: spec}
}

// MinAvailable is MaxUnavailable for the other form of budget.
func MinAvailable(app, share string) *policyv1.PodDisruptionBudget {
	spec := policyv1.PodDisruptionBudgetSpec{Selector: selector(app), MinAvailable: Share(share)}
	return &policyv1.PodDisruptionBudget{ObjectMeta: workloadMeta(app), Spec: spec}
}

// Share reads a count or a percentage.
func Share(text string) *intstr.IntOrString { return new(intstr.Parse(text)) }

// ReadyAfter makes pods take a while to turn Ready, without declaring so.
func ReadyAfter(d time.Duration) PodOption {
	return Annotated(kubelet.AnnotationReadyAfter, d.String())
}

// StopAfter makes pods take a while to stop, within their grace period.
func StopAfter(d time.Duration) PodOption { return Annotated(kubelet.AnnotationStopAfter, d.String()) }

// StartupProbe declares that pods may take so long to start. The kubelet restarts one that takes longer.
func StartupProbe(allowed time.Duration) PodOption {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].StartupProbe = &corev1.Probe{PeriodSeconds: int32(probePeriod.Seconds()), FailureThreshold: int32(allowed / probePeriod)}
	}
}

// ReadinessDelay declares a readiness probe that is first tried after a while.
func ReadinessDelay(d time.Duration) PodOption {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].ReadinessProbe = &corev1.Probe{InitialDelaySeconds: int32(d.Seconds())}
	}
}

// Annotated gives pods an annotation.
func Annotated(key, value string) PodOption {
	return func(t *corev1.PodTemplateSpec) { metav1.SetMetaDataAnnotation(&t.ObjectMeta, key, value) }
}

// Memory makes pods request memory, such as 1Gi.
func Memory(quantity string) PodOption {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse(quantity)
	}
}

// Selecting keeps pods to nodes with a label.
func Selecting(key, value string) PodOption {
	return func(t *corev1.PodTemplateSpec) {
		if t.Spec.NodeSelector == nil {
			t.Spec.NodeSelector = map[string]string{}
		}
		t.Spec.NodeSelector[key] = value
	}
}

// InPool keeps pods to the nodes of one pool.
func InPool(pool string) PodOption { return Selecting(v1.LabelKarpenterNodePool, pool) }

// Tolerating makes pods tolerate the taints with a key, or all taints if it is empty.
func Tolerating(key string) PodOption {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Tolerations = append(t.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
}

// OnePerNode keeps a workload's pods apart by a required anti-affinity.
func OnePerNode(t *corev1.PodTemplateSpec) {
	t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: selector(t.Labels[AppLabel])}},
	}}
}

// SpreadOverZones keeps a workload's pods within a skew of 1 between zones.
func SpreadOverZones(t *corev1.PodTemplateSpec) {
	t.Spec.TopologySpreadConstraints = append(t.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector(t.Labels[AppLabel]),
	})
}

func workloadMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: Namespace, Name: name}
}

func selector(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{AppLabel: app}}
}

func template(app, cpu string, options []PodOption) corev1.PodTemplateSpec {
	t := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{AppLabel: app}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "main", Image: "example.com/" + app,
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
		}}},
	}
	for _, option := range options {
		option(&t)
	}
	return t
}
