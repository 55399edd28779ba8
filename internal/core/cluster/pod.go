package cluster

import (
	"cmp"
	"maps"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/klog/v2"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Pod is a pod with what decisions read of it worked out once.
type Pod struct {
	*corev1.Pod
	// Requests is what kube-scheduler counts: containers, sidecars, init containers,
	// pod-level resources, overhead and one pod slot.
	Requests Resources
	// Ports are the host ports that it holds.
	Ports []corev1.ContainerPort
	// VolumeClaims names the PersistentVolumeClaims that it mounts, ephemeral ones included.
	VolumeClaims []string
	// TopologyTerms are its rules about other pods.
	TopologyTerms []TopologyTerm
	// InverseAntiAffinities are those of Terms that bind other pods too: required anti-affinity.
	InverseAntiAffinities []InverseAntiAffinity

	key      string
	workload v1.Workload
	// Every pass reads these of every pod, and working them out means chasing pointers.
	daemon, movable, ready, unschedulable, queued bool
}

// NewPod wraps a pod, which must not change afterwards.
func NewPod(pod *corev1.Pod) *Pod {
	p := &Pod{Pod: pod, key: pod.Namespace + "/" + pod.Name, TopologyTerms: termsOf(pod), workload: WorkloadOf(pod)}
	for i := range p.TopologyTerms {
		if t := &p.TopologyTerms[i]; t.Kind == AntiAffinity && !t.Preferred {
			p.InverseAntiAffinities = append(p.InverseAntiAffinities, InverseAntiAffinity{unique.Make(t.TopologyKey + " " + t.Selector.ID), t})
		}
	}
	resized := pod.Spec.NodeName != ""
	p.Requests = NewResources(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{
		UseStatusResources: resized, InPlacePodLevelResourcesVerticalScalingEnabled: resized,
	}))
	p.Requests.Pods = 1
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		p.daemon = owner.Kind == KindDaemonSet
	}
	p.movable = !p.daemon && !p.Terminating() && !p.Static() && !metav1.HasAnnotation(pod.ObjectMeta, v1.AnnotationSuperseded)
	p.ready = p.condition(corev1.PodReady).Status == corev1.ConditionTrue
	scheduled := p.condition(corev1.PodScheduled)
	p.unschedulable = scheduled.Status == corev1.ConditionFalse && scheduled.Reason == corev1.PodReasonUnschedulable
	p.queued = scheduled.Status == "" && p.movable && pod.Spec.NodeName == "" &&
		pod.Spec.SchedulerName == corev1.DefaultSchedulerName && len(pod.Spec.SchedulingGates) == 0 && !p.hasPreferences()
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			p.addPorts(c)
		}
	}
	for i := range pod.Spec.Containers {
		p.addPorts(&pod.Spec.Containers[i])
	}
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.PersistentVolumeClaim != nil:
			p.VolumeClaims = append(p.VolumeClaims, v.PersistentVolumeClaim.ClaimName)
		case v.Ephemeral != nil:
			p.VolumeClaims = append(p.VolumeClaims, ephemeral.VolumeClaimName(pod, v))
		}
	}
	return p
}

func (p *Pod) addPorts(c *corev1.Container) {
	for _, port := range c.Ports {
		if p.Spec.HostNetwork {
			port.HostPort = cmp.Or(port.HostPort, port.ContainerPort)
		}
		if port.HostPort > 0 {
			p.Ports = append(p.Ports, corev1.ContainerPort{
				HostPort: port.HostPort, HostIP: cmp.Or(port.HostIP, AnyAddress), Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP),
			})
		}
	}
}

// AnyAddress is the host IP of a port that is held on all addresses.
const AnyAddress = "0.0.0.0"

// Key returns namespace/name.
func (p *Pod) Key() string { return p.key }

// Daemon reports whether a DaemonSet owns the pod.
func (p *Pod) Daemon() bool { return p.daemon }

// Static reports whether the pod mirrors one that the kubelet runs from a file.
func (p *Pod) Static() bool {
	_, mirror := p.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}

// Terminating reports whether the pod is being deleted.
func (p *Pod) Terminating() bool { return p.DeletionTimestamp != nil }

// Movable reports whether the pod needs another node when its own goes. One whose successor
// has been started does not.
func (p *Pod) Movable() bool { return p.movable }

// Tolerates reports whether the taint does not keep the pod off a node.
func (p *Pod) Tolerates(taint corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectPreferNoSchedule || corev1helpers.TolerationsTolerateTaint(klog.Logger{}, p.Spec.Tolerations, &taint, true)
}

// ToleratesCordon reports whether kube-scheduler would bind the pod to a cordoned node.
func (p *Pod) ToleratesCordon() bool {
	return p.Tolerates(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
}

// ToleratesAllButCordon reports whether no taint of the node keeps the pod off, other than that of a cordon.
func (p *Pod) ToleratesAllButCordon(node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key != corev1.TaintNodeUnschedulable && !p.Tolerates(t) })
}

// Ready reports whether the pod's Ready condition is true.
func (p *Pod) Ready() bool { return p.ready }

// Unschedulable reports whether kube-scheduler has tried the pod and found no node.
func (p *Pod) Unschedulable() bool { return p.unschedulable }

// Queued reports whether kube-scheduler has yet to try the pod, and its answer can be foreseen. That
// leaves out pods with preferences, which it gives up sooner than a plan does.
func (p *Pod) Queued() bool { return p.queued }

func (p *Pod) hasPreferences() bool {
	a := p.Spec.Affinity
	return slices.ContainsFunc(p.TopologyTerms, func(t TopologyTerm) bool { return t.Preferred }) ||
		a != nil && a.NodeAffinity != nil && len(a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0
}

func (p *Pod) condition(kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range p.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// WithDefaultRequests returns the spec with the requests that the API server would give a pod made from it:
// a limit stands in for a missing request, and then the namespace's LimitRanges do.
func WithDefaultRequests(spec corev1.PodSpec, ranges []*corev1.LimitRange) corev1.PodSpec {
	admit := func(containers []corev1.Container) []corev1.Container {
		containers = slices.Clone(containers)
		for i := range containers {
			r := &containers[i].Resources
			r.Requests = withDefaults(r.Requests, r.Limits)
			for _, lr := range ranges {
				for _, item := range lr.Spec.Limits {
					if item.Type == corev1.LimitTypeContainer {
						r.Requests = withDefaults(r.Requests, item.DefaultRequest, item.Default, item.Max, item.Min)
					}
				}
			}
		}
		return containers
	}
	spec.Containers, spec.InitContainers = admit(spec.Containers), admit(spec.InitContainers)
	if spec.Resources != nil {
		containers := resourcehelper.AggregateContainerRequests(&corev1.Pod{Spec: spec}, resourcehelper.PodResourcesOptions{})
		spec.Resources = &corev1.ResourceRequirements{
			Limits:   spec.Resources.Limits,
			Requests: withDefaults(spec.Resources.Requests, containers, spec.Resources.Limits),
		}
	}
	return spec
}

// withDefaults returns a copy of the list in which each missing resource has its first default.
func withDefaults(list corev1.ResourceList, defaults ...corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	for _, d := range slices.Backward(defaults) {
		maps.Copy(merged, d)
	}
	maps.Copy(merged, list)
	return merged
}
