package kubelet

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// leaseSeconds is a real kubelet's default.
	leaseSeconds = 40
	// heartbeatInterval is longer than a real kubelet's 10 s, which spares the API server.
	heartbeatInterval = 15 * time.Second
)

// nodeView is a snapshot of a Node that has a running kubelet.
type nodeView struct {
	machine *machine
	current *corev1.Node
	// state is a value of AnnotationNodeState.
	state string
	// noNetwork is true while the node waits for its CNI pod.
	noNetwork bool
}

// viewNode returns false for a Node that is gone, or whose instance is.
func (k *Kubelets) viewNode(name string, now time.Time) (nodeView, bool) {
	object, exists, _ := k.nodes.GetStore().GetByKey(name)
	if !exists {
		return nodeView{}, false
	}
	node := object.(*corev1.Node)
	id := path.Base(node.Spec.ProviderID)
	m := k.machine(id)
	if m == nil {
		if _, hasInstance := k.config.Cloud.Instance(id); hasInstance || node.Annotations[AnnotationNodeState] == "" {
			return nodeView{}, false
		}
		// The Node was made by hand, and its annotation asks for a kubelet.
		m = &machine{}
	}
	return k.newNodeView(m, node, now), true
}

func (k *Kubelets) newNodeView(m *machine, node *corev1.Node, now time.Time) nodeView {
	view := nodeView{machine: m, current: node, state: node.Annotations[AnnotationNodeState]}
	if view.state == "" && m.fault.FailsAfter > 0 && now.Sub(m.joinsAt) >= m.fault.FailsAfter {
		view.state = NodeNotReady
	}
	if m.requireCNI {
		pods, _ := k.pods.GetIndexer().ByIndex(byNode, node.Name)
		view.noNetwork = !slices.ContainsFunc(pods, func(object any) bool {
			pod := object.(*corev1.Pod)
			return isCNI(pod) && pod.Status.Phase == corev1.PodRunning
		})
	}
	return view
}

func isCNI(pod *corev1.Pod) bool { return pod.Labels[CNILabel] == CNIName }

func (view nodeView) readyCondition(now time.Time) corev1.NodeCondition {
	c := corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady",
		LastHeartbeatTime: metav1.NewTime(now), LastTransitionTime: metav1.NewTime(now),
	}
	switch {
	case view.state == NodeUnreachable:
		c.Status = corev1.ConditionUnknown
		c.Reason = "NodeStatusUnknown"
		c.Message = "The kubelet has gone silent."
	case view.state == NodeNotReady:
		c.Message = "The container runtime is down."
	case view.noNetwork:
		c.Message = "The network plugin is not initialized."
	default:
		c.Status = corev1.ConditionTrue
		c.Reason = "KubeletReady"
		c.Message = "The kubelet is ready."
	}
	return c
}

func readyStatus(node *corev1.Node) corev1.ConditionStatus {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status
		}
	}
	return ""
}

// registerNode registers an instance's Node. Like a real kubelet, it does not register a deleted Node again.
func (k *Kubelets) registerNode(ctx context.Context, instanceID string) (time.Duration, error) {
	m := k.machine(instanceID)
	if m == nil {
		return 0, nil
	}
	node := m.node.DeepCopy()
	now := time.Now()
	node.Status.Conditions = []corev1.NodeCondition{k.newNodeView(m, node, now).readyCondition(now)}
	if m.deviceDelay == 0 {
		maps.Copy(node.Status.Capacity, m.devices)
		maps.Copy(node.Status.Allocatable, m.devices)
	}
	_, err := k.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		// Either a reply was lost, or an earlier instance's Node still holds the name.
		existing, getErr := k.client.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{})
		if getErr == nil && existing.Spec.ProviderID == node.Spec.ProviderID {
			return 0, nil
		}
	}
	return 0, err
}

// syncNode reports readiness and devices, and leaves conditions that others set alone.
func (k *Kubelets) syncNode(ctx context.Context, name string) (time.Duration, error) {
	now := time.Now()
	view, ok := k.viewNode(name, now)
	if !ok {
		return 0, nil
	}
	status := map[string]any{}
	if ready := view.readyCondition(now); ready.Status != readyStatus(view.current) {
		status["conditions"] = []corev1.NodeCondition{ready}
	}
	untilDevices := view.machine.joinsAt.Add(view.machine.deviceDelay).Sub(now)
	for device := range view.machine.devices {
		if _, reported := view.current.Status.Capacity[device]; !reported && untilDevices <= 0 {
			status["capacity"] = view.machine.devices
			status["allocatable"] = view.machine.devices
		}
	}
	again := soonest(untilDevices, view.machine.joinsAt.Add(view.machine.fault.FailsAfter).Sub(now))
	if len(status) == 0 {
		return again, nil
	}
	patch, err := json.Marshal(map[string]any{"status": status})
	if err == nil {
		_, err = k.client.CoreV1().Nodes().PatchStatus(ctx, name, patch)
	}
	return again, err
}

func (k *Kubelets) heartbeat(ctx context.Context, name string) (time.Duration, error) {
	now := time.Now()
	view, ok := k.viewNode(name, now)
	if !ok || view.state == NodeUnreachable {
		return 0, nil
	}
	leases := k.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	patch := fmt.Appendf(nil, `{"spec":{"renewTime":%q}}`, now.UTC().Format(metav1.RFC3339Micro))
	_, err := leases.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: name, UID: view.current.UID}
		_, err = leases.Create(ctx, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{owner}},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity: &name, LeaseDurationSeconds: new(int32(leaseSeconds)), RenewTime: new(metav1.NewMicroTime(now)),
			},
		}, metav1.CreateOptions{})
	}
	return heartbeatInterval, err
}

// soonest returns the shortest wait that is still ahead, or zero.
func soonest(waits ...time.Duration) time.Duration {
	waits = slices.DeleteFunc(waits, func(d time.Duration) bool { return d <= 0 })
	if len(waits) == 0 {
		return 0
	}
	return slices.Min(waits)
}
