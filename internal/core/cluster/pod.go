package cluster

import (
	"cmp"
	"slices"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Pod wraps a pod with the values that decisions read often, computed once.
type Pod struct {
	*corev1.Pod
	// Requests is what kube-scheduler counts: containers, sidecars, init containers,
	// pod-level resources, overhead and one pod slot.
	Requests Resources
	// Ports are the host ports that the pod holds.
	Ports []corev1.ContainerPort
	// VolumeClaims names the PersistentVolumeClaims that it mounts, ephemeral ones included.
	VolumeClaims []string
	// TopologyTerms are its pod affinity terms, anti-affinity terms and spread constraints.
	TopologyTerms []TopologyTerm
	// InverseAntiAffinities are its required anti-affinity terms, which also keep other pods away from it.
	InverseAntiAffinities []InverseAntiAffinity

	key      string
	workload v1.Workload
	// These are cached because every reconcile reads them for every pod.
	daemon, movable, ready, unschedulable, queued bool
}

// NewPod wraps a pod, which must not change afterwards.
func NewPod(pod *corev1.Pod) *Pod {
	p := &Pod{Pod: pod, key: pod.Namespace + "/" + pod.Name, TopologyTerms: topologyTermsOf(pod), workload: WorkloadOf(pod)}
	for i := range p.TopologyTerms {
		if t := &p.TopologyTerms[i]; t.Kind == AntiAffinity && !t.Preferred {
			p.InverseAntiAffinities = append(p.InverseAntiAffinities, InverseAntiAffinity{unique.Make(t.TopologyKey + " " + t.Selector.ID), t})
		}
	}
	// A bound pod may have been resized in place, and then its status has the requests that count.
	bound := pod.Spec.NodeName != ""
	p.Requests = NewResources(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{
		UseStatusResources: bound, InPlacePodLevelResourcesVerticalScalingEnabled: bound,
	}))
	p.Requests.Pods = 1
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		p.daemon = owner.Kind == KindDaemonSet
	}
	p.movable = !p.daemon && !p.Terminating() && !p.Static() && !metav1.HasAnnotation(pod.ObjectMeta, v1.AnnotationSuperseded)
	p.ready = p.condition(corev1.PodReady).Status == corev1.ConditionTrue
	scheduled := p.condition(corev1.PodScheduled)
	p.unschedulable = scheduled.Status == corev1.ConditionFalse && scheduled.Reason == corev1.PodReasonUnschedulable
	p.queued = scheduled.Status == "" && p.movable && !bound &&
		pod.Spec.SchedulerName == corev1.DefaultSchedulerName && len(pod.Spec.SchedulingGates) == 0 && !p.hasPreferences()
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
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

// Static reports whether this is the mirror pod of a static pod.
func (p *Pod) Static() bool {
	return metav1.HasAnnotation(p.ObjectMeta, corev1.MirrorPodAnnotationKey)
}

// Terminating reports whether the pod is being deleted.
func (p *Pod) Terminating() bool { return p.DeletionTimestamp != nil }

// Movable reports whether the pod needs another node when its own goes. DaemonSet pods, static pods, terminating pods
// and superseded pods do not.
func (p *Pod) Movable() bool { return p.movable }

// Tolerates reports whether the pod can be scheduled despite the taint. PreferNoSchedule stops no pod.
func (p *Pod) Tolerates(taint corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectPreferNoSchedule || corev1helpers.TolerationsTolerateTaint(klog.Logger{}, p.Spec.Tolerations, &taint, true)
}

// ToleratesCordon reports whether kube-scheduler would bind the pod to a cordoned node.
func (p *Pod) ToleratesCordon() bool {
	return p.Tolerates(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
}

// ToleratesAllButCordon reports whether the pod tolerates every taint of the node, ignoring that of a cordon.
func (p *Pod) ToleratesAllButCordon(node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key != corev1.TaintNodeUnschedulable && !p.Tolerates(t) })
}

// Ready reports whether the pod's Ready condition is true.
func (p *Pod) Ready() bool { return p.ready }

// Unschedulable reports whether kube-scheduler has tried the pod and found no node.
func (p *Pod) Unschedulable() bool { return p.unschedulable }

// Queued reports whether the pod waits for kube-scheduler's first attempt, and the result can be predicted. Pods with
// preferences are left out, because kube-scheduler gives preferences up sooner than Tenon's scheduler does.
func (p *Pod) Queued() bool { return p.queued }

func (p *Pod) hasPreferences() bool {
	a := p.Spec.Affinity
	prefersNodes := a != nil && a.NodeAffinity != nil && len(a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	return prefersNodes || slices.ContainsFunc(p.TopologyTerms, func(t TopologyTerm) bool { return t.Preferred })
}

func (p *Pod) condition(kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range p.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// SchedulerMessage returns what kube-scheduler last said about a pod that it found no node for.
func (p *Pod) SchedulerMessage() string { return p.condition(corev1.PodScheduled).Message }

// BoundAt returns when a pod that has a node was bound to it.
func (p *Pod) BoundAt() time.Time { return p.condition(corev1.PodScheduled).LastTransitionTime.Time }

// HasFinished reports whether the pod has succeeded or failed, so that its containers never run again.
func HasFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
