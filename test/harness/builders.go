package harness

import (
	"maps"
	"slices"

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

// TestLabel holds the test's name on its pools' nodes, and its pods select it.
const TestLabel = "example.com/test"

// Image is the pinned release that Class uses, so that publishing an image disturbs no other test.
const Image = "al2023@v20261101"

// Class returns a class named after the test. Like all builders, it creates nothing.
func (h *Test) Class() *v1.EC2NodeClass {
	discovery := map[string]string{awssim.DiscoveryTag: awssim.ClusterName}
	return &v1.EC2NodeClass{
		ObjectMeta: metav1.ObjectMeta{Name: h.Name},
		Spec: v1.EC2NodeClassSpec{
			Role:                       awssim.NodeRole,
			AMISelectorTerms:           []v1.AMISelectorTerm{{Alias: Image}},
			SubnetSelectorTerms:        []v1.SubnetSelectorTerm{{Tags: discovery}},
			SecurityGroupSelectorTerms: []v1.SecurityGroupSelectorTerm{{Tags: maps.Clone(discovery)}},
		},
	}
}

// UseNewImage points a class at a new private AL2023 image for amd64, and returns its ID.
func (h *Test) UseNewImage(class *v1.EC2NodeClass, fault awssim.ImageFault) string {
	id := h.AWS.AddImage(awssim.Image{Fault: fault}).ID
	class.Spec.AMIFamily, class.Spec.AMISelectorTerms = v1.AMIFamily(awssim.AL2023), []v1.AMISelectorTerm{{ID: id}}
	return id
}

// Pool returns a pool named after the test, of on-demand nodes from its class.
// It allows the instance types given, or else the m5 family. For a second pool, change the name.
func (h *Test) Pool(instanceTypes ...string) *v1.NodePool {
	types := In(v1.LabelInstanceFamily, "m5")
	if len(instanceTypes) > 0 {
		types = In(corev1.LabelInstanceTypeStable, instanceTypes...)
	}
	return &v1.NodePool{
		ObjectMeta: metav1.ObjectMeta{Name: h.Name},
		Spec: v1.NodePoolSpec{Template: v1.NodeTemplate{
			Metadata: v1.NodeMetadata{Labels: map[string]v1.LabelValue{TestLabel: v1.LabelValue(h.Name)}},
			Spec: v1.NodeTemplateSpec{
				NodeClassRef: v1.NodeClassReference{Name: h.Name},
				Requirements: []v1.Requirement{types, In(v1.LabelCapacityType, v1.CapacityOnDemand)},
			},
		}},
	}
}

// In returns a requirement that a label has one of the values.
func In(key string, values ...string) v1.Requirement {
	return v1.Requirement{Key: key, Operator: v1.OpIn, Values: values}
}

// Require adds requirements to a pool, in place of any with the same key.
func Require(pool *v1.NodePool, requirements ...v1.Requirement) {
	spec := &pool.Spec.Template.Spec
	for _, r := range requirements {
		spec.Requirements = slices.DeleteFunc(spec.Requirements, func(old v1.Requirement) bool { return old.Key == r.Key })
	}
	spec.Requirements = append(spec.Requirements, requirements...)
}

// Node returns a Ready node that is not Tenon's and has no instance. The test's pods can run on it.
func (h *Test) Node(suffix, cpu, memory string) *corev1.Node {
	name := h.Name + "-" + suffix
	resources := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory), corev1.ResourcePods: resource.MustParse("110"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{TestLabel: h.Name, corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"},
			Annotations: map[string]string{kubelet.AnnotationNodeState: kubelet.NodeReady},
		},
		Status: corev1.NodeStatus{Capacity: resources, Allocatable: resources.DeepCopy()},
	}
}

// Pod returns a bare pod that requests some CPU, such as 500m, on the test's nodes.
func (h *Test) Pod(name, cpu string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: h.meta(name), Spec: h.podTemplate(name, cpu).Spec}
}

// Deployment returns a Deployment of pods like Pod's.
func (h *Test) Deployment(name string, replicas int32, cpu string) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: h.meta(name),
		Spec:       appsv1.DeploymentSpec{Replicas: &replicas, Selector: appSelector(name), Template: h.podTemplate(name, cpu)},
	}
}

// DaemonSet returns a DaemonSet that runs on the test's nodes, whatever their taints.
func (h *Test) DaemonSet(name, cpu string) *appsv1.DaemonSet {
	template := h.podTemplate(name, cpu)
	template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	return &appsv1.DaemonSet{ObjectMeta: h.meta(name), Spec: appsv1.DaemonSetSpec{Selector: appSelector(name), Template: template}}
}

// CNI returns the DaemonSet that makes the test's nodes Ready under kubelet.Behavior.RequireCNI.
func (h *Test) CNI() *appsv1.DaemonSet {
	cni := h.DaemonSet(kubelet.CNIName, "25m")
	cni.Spec.Template.Labels[kubelet.CNILabel] = kubelet.CNIName
	cni.Spec.Template.Spec.HostNetwork = true
	return cni
}

// Job returns a Job whose pod runs until it is annotated with kubelet.AnnotationState.
func (h *Test) Job(name, cpu string) *batchv1.Job {
	template := h.podTemplate(name, cpu)
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: h.meta(name), Spec: batchv1.JobSpec{Template: template}}
}

// Budget returns a PodDisruptionBudget over the pods of the workload with this name.
func (h *Test) Budget(name string, minAvailable int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: h.meta(name),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: appSelector(name), MinAvailable: new(intstr.FromInt32(minAvailable))},
	}
}

func (h *Test) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: h.Name, Name: name, Labels: appLabels(name), Annotations: map[string]string{}}
}

func (h *Test) podTemplate(name, cpu string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: appLabels(name), Annotations: map[string]string{}},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{TestLabel: h.Name},
			Containers: []corev1.Container{{
				Name: "main", Image: "example.com/app",
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
			}},
		},
	}
}

func appLabels(name string) map[string]string { return map[string]string{"app": name} }

func appSelector(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: appLabels(name)}
}
