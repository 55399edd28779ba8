package sim

import (
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
	"github.com/tenon-sh/tenon/test/simulation/sim/standin"
)

// This file makes real nodes differ from what Tenon can know before their launch.

// Machines selects the machines that a difference holds for.
type Machines func(*standin.Machine) bool

// AnyMachine selects all.
func AnyMachine(*standin.Machine) bool { return true }

// OfFamily selects the machines of an instance family, such as c5.
func OfFamily(family string) Machines {
	return func(m *standin.Machine) bool { return strings.HasPrefix(m.Instance.Type, family+".") }
}

// OfImage selects the machines of an image.
func OfImage(image Image) Machines {
	return func(m *standin.Machine) bool { return image.Runs(&m.Instance) }
}

// AlterNodes changes the Node of each selected machine that registers from now on.
func (c *Cluster) AlterNodes(selected Machines, change func(*corev1.Node)) {
	c.Kubelets.BeforeJoin = append(c.Kubelets.BeforeJoin, func(m *standin.Machine, node *corev1.Node) {
		if selected(m) {
			change(node)
		}
	})
}

func (c *Cluster) onJoin(selected Machines, do func(node string)) {
	c.Kubelets.OnJoin = append(c.Kubelets.OnJoin, func(m *standin.Machine) {
		if selected(m) {
			do(m.NodeName)
		}
	})
}

// TaintNodes has new nodes come up with a NoSchedule taint.
func (c *Cluster) TaintNodes(selected Machines, key string) {
	c.AlterNodes(selected, func(node *corev1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	})
}

// LiftTaintAfter has an agent lift a taint from each new node, some time after it has joined.
func (c *Cluster) LiftTaintAfter(key string, after func() time.Duration) {
	c.onJoin(AnyMachine, func(node string) { c.After(after(), func() { c.LiftTaint(node, key) }) })
}

// LiftTaint removes a taint from a Node, if that is still there.
func (c *Cluster) LiftTaint(name, key string) {
	if node := Get[*corev1.Node](c, name); node != nil {
		node = node.DeepCopy()
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
		c.Store.As("agent").Update(node)
	}
}

// WithholdCPU has new nodes offer less CPU than their kubelet's settings imply.
func (c *Cluster) WithholdCPU(selected Machines, cpu string) {
	c.AlterNodes(selected, func(node *corev1.Node) {
		left := node.Status.Allocatable[corev1.ResourceCPU]
		left.Sub(resource.MustParse(cpu))
		node.Status.Allocatable[corev1.ResourceCPU] = left
	})
}

// ResidentApp is the value of AppLabel on the pods that RunOnNodes makes.
const ResidentApp = "resident"

// Static makes a pod the mirror of one that the kubelet runs from a file.
func Static(pod *corev1.Pod) {
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, corev1.MirrorPodAnnotationKey, "hash")
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: pod.Spec.NodeName, UID: "node", Controller: new(true)}}
}

// ByOperator makes a pod one that an operator has created with its node's name.
func ByOperator(pod *corev1.Pod) {
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Agent", Name: "agent", UID: "agent", Controller: new(true)}}
}

// RunOnNodes puts a pod on each new node as it joins. source is Static or ByOperator.
func (c *Cluster) RunOnNodes(selected Machines, cpu string, source func(*corev1.Pod)) {
	c.onJoin(selected, func(node string) {
		pod := Pod(ResidentApp, cpu, Tolerating(""))
		pod.Name, pod.GenerateName = "", ResidentApp+"-"
		pod.Spec.NodeName = node
		source(pod)
		c.Store.As("agent").Create(pod)
	})
}

// InjectSidecar has admission add a container to each new pod of a workload.
func (c *Cluster) InjectSidecar(app, cpu string) {
	c.Store.MutatePods(func(pod *corev1.Pod) {
		if pod.Labels[AppLabel] == app {
			requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
			pod.Spec.Containers = append(slices.Clip(pod.Spec.Containers), corev1.Container{Name: "sidecar", Resources: corev1.ResourceRequirements{Requests: requests}})
		}
	})
}

// HiddenNeed makes kube-scheduler keep pods off all nodes but those of MeetHiddenNeed, for a reason that Tenon cannot see.
func HiddenNeed(t *corev1.PodTemplateSpec) { Annotated(standin.AnnotationHiddenNeed, "met")(t) }

// MeetHiddenNeed has new nodes take the pods that have the HiddenNeed.
func (c *Cluster) MeetHiddenNeed(selected Machines) {
	c.AlterNodes(selected, func(node *corev1.Node) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, standin.AnnotationHiddenNeed, "met")
	})
}

// KeepFromJoining has the selected machines run and never register. Mending it helps only those that boot afterwards.
func (c *Cluster) KeepFromJoining(selected Machines) (mend func()) {
	mended := false
	c.Kubelets.BeforeJoin = append(c.Kubelets.BeforeJoin, func(m *standin.Machine, _ *corev1.Node) {
		if !mended && selected(m) {
			m.JoinError = errors.New("the image does not boot on this machine")
		}
	})
	return func() { mended = true }
}

// TrackLaunches collects the type of each instance that is launched from now on.
func (c *Cluster) TrackLaunches() *[]string {
	var types []string
	c.Store.Watch(func(change apiserver.Change) {
		claim, isClaim := change.New.(*v1.NodeClaim)
		old, _ := change.Old.(*v1.NodeClaim)
		if isClaim && claim.Status.Instance != nil && (old == nil || old.Status.Instance == nil) {
			types = append(types, claim.Status.Instance.Type)
		}
	})
	return &types
}

// Reason returns what Tenon last told a pod about why it gets no node, or "".
func (c *Cluster) Reason(pod *corev1.Pod) string {
	for _, e := range slices.Backward(c.Events("FailedProvisioning")) {
		if e.Name == pod.Name {
			return e.Message
		}
	}
	return ""
}
