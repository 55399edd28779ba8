package standin

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/simulation/sim/agenda"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

const (
	// A running instance registers after shortestBoot and up to bootJitter more, and is Ready networkDelay later.
	// With EC2's own start that makes the 45 to 90 seconds of a real node.
	shortestBoot = 25 * time.Second
	bootJitter   = 45 * time.Second
	networkDelay = 10 * time.Second
	// monitorGrace is how long the node controller waits for a silent kubelet.
	monitorGrace = 50 * time.Second
	// evictionPeriod is how often a kubelet under pressure evicts a pod.
	evictionPeriod = 10 * time.Second
)

// Machine is the truth about an instance that has run.
type Machine struct {
	Instance awssim.Instance
	// NodeName is empty until the machine has registered.
	NodeName string
	// JoinError says why it never will.
	JoinError error
	// Ended is set once the instance has stopped running.
	Ended bool
	// Silent is set while the kubelet cannot reach the API server.
	Silent bool
}

// Kubelets plays the kubelet of every instance, and the cloud controller that removes the Nodes of ended ones.
type Kubelets struct {
	// OnJoin holds what is called when a machine has registered. OnEnd is for when its instance stops running.
	OnJoin, OnEnd []func(*Machine)
	// BeforeJoin holds what may change the Node that a machine is about to register, or set its JoinError.
	BeforeJoin []func(*Machine, *corev1.Node)

	w       apiserver.Writer
	agenda  *agenda.Agenda
	random  *rand.Rand
	cluster kubelet.Cluster
	pods    *agenda.Queue[key]
	evictor *agenda.Queue[string]

	running    map[string]*Machine
	byNode     map[string]*Machine
	containers map[types.UID]*container
	faults     []*PodFault
}

// StartKubelets returns kubelets that know of no instance yet.
func StartKubelets(s *apiserver.Store, a *agenda.Agenda, random *rand.Rand, cluster kubelet.Cluster) *Kubelets {
	k := &Kubelets{
		w: s.As("kubelet"), agenda: a, random: random, cluster: cluster,
		running: map[string]*Machine{}, byNode: map[string]*Machine{}, containers: map[types.UID]*container{},
	}
	k.pods = agenda.NewQueue(a, k.syncPod)
	k.evictor = agenda.NewQueue(a, k.relievePressure)
	watch(s, func(old, now *corev1.Pod) {
		if now == nil {
			delete(k.containers, old.UID)
		} else if now.Spec.NodeName != "" {
			k.pods.Add(client.ObjectKeyFromObject(now))
		}
	})
	watch(s, func(old, now *corev1.Node) {
		if old == nil && k.byNode[now.Name] == nil {
			// A Node that a test made by hand has a kubelet and no instance.
			k.byNode[now.Name] = &Machine{NodeName: now.Name}
		}
	})
	return k
}

// Machine returns the machine that registered a node, even if both are gone, or nil.
func (k *Kubelets) Machine(node string) *Machine { return k.byNode[node] }

// Follow boots the instances that have begun to run, and ends the machines of those that no longer do.
func (k *Kubelets) Follow(instances []awssim.Instance) {
	stopped := maps.Clone(k.running)
	for _, instance := range instances {
		if instance.State != awssim.Running {
			continue
		}
		delete(stopped, instance.ID)
		if k.running[instance.ID] == nil {
			m := &Machine{Instance: instance}
			k.running[instance.ID] = m
			k.agenda.After(shortestBoot+time.Duration(k.random.Int64N(int64(bootJitter))).Truncate(time.Second), func() { k.register(m) })
		}
	}
	for _, id := range slices.Sorted(maps.Keys(stopped)) {
		delete(k.running, id)
		k.end(stopped[id])
	}
}

func (k *Kubelets) register(m *Machine) {
	var node *corev1.Node
	node, m.JoinError = kubelet.NodeOf(&m.Instance, k.cluster)
	for _, change := range k.BeforeJoin {
		if m.JoinError == nil {
			change(m, node)
		}
	}
	if m.Ended || m.JoinError != nil {
		return
	}
	// An earlier instance with the same address may still have its Node.
	if apiserver.Get[*corev1.Node](k.w.Store, "", node.Name) != nil {
		k.agenda.After(networkDelay, func() { k.register(m) })
		return
	}
	m.NodeName = node.Name
	k.byNode[node.Name] = m
	setNodeCondition(node, corev1.NodeReady, corev1.ConditionFalse)
	for _, pressure := range pressures() {
		setNodeCondition(node, pressure, corev1.ConditionFalse)
	}
	node.Spec.Taints = taintsByCondition(node)
	k.w.Create(node)
	k.agenda.After(networkDelay, func() { k.Report(m, corev1.NodeReady, corev1.ConditionTrue) })
	if after := m.Instance.Image.Fault.FailsAfter; after > 0 {
		k.agenda.After(networkDelay+after, func() { k.Report(m, corev1.NodeReady, corev1.ConditionFalse) })
	}
	for _, joined := range k.OnJoin {
		joined(m)
	}
}

func (k *Kubelets) end(m *Machine) {
	for _, ended := range k.OnEnd {
		ended(m)
	}
	m.Ended = true
	k.agenda.After(monitorGrace, func() {
		k.setCondition(m, corev1.NodeReady, corev1.ConditionUnknown)
		if node := k.nodeOf(m); node != nil {
			k.w.As("cloud-controller").Delete(node, nil)
		}
	})
}

func (k *Kubelets) nodeOf(m *Machine) *corev1.Node {
	if k.byNode[m.NodeName] != m {
		return nil
	}
	return apiserver.Get[*corev1.Node](k.w.Store, "", m.NodeName)
}

// Silence cuts a kubelet off from the API server, and returns the way to reconnect it.
func (k *Kubelets) Silence(m *Machine) (reconnect func()) {
	m.Silent = true
	k.agenda.After(monitorGrace, func() {
		if m.Silent {
			k.setCondition(m, corev1.NodeReady, corev1.ConditionUnknown)
		}
	})
	return func() {
		m.Silent = false
		k.Report(m, corev1.NodeReady, corev1.ConditionTrue)
	}
}

// Report has a machine report a condition of its Node, if it can. Under pressure its kubelet evicts pods.
func (k *Kubelets) Report(m *Machine, kind corev1.NodeConditionType, status corev1.ConditionStatus) {
	if m.Ended || m.Silent {
		return
	}
	k.setCondition(m, kind, status)
	k.evictor.Add(m.NodeName)
	for _, pod := range k.w.PodsOn(m.NodeName) {
		k.pods.Add(client.ObjectKeyFromObject(pod))
	}
}

func (k *Kubelets) setCondition(m *Machine, kind corev1.NodeConditionType, status corev1.ConditionStatus) {
	if node := k.nodeOf(m); node != nil && NodeCondition(node, kind).Status != status {
		node = apiserver.Shallow(node)
		setNodeCondition(node, kind, status)
		k.w.Update(node)
	}
}

func setNodeCondition(node *corev1.Node, kind corev1.NodeConditionType, status corev1.ConditionStatus) {
	others := only(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type != kind })
	node.Status.Conditions = append(others, corev1.NodeCondition{
		Type: kind, Status: status, LastHeartbeatTime: apiserver.Now(), LastTransitionTime: apiserver.Now(),
	})
}

func pressures() []corev1.NodeConditionType {
	return []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure}
}

// relievePressure evicts one pod at a time. DaemonSets' pods are taken to be critical, which spares them.
func (k *Kubelets) relievePressure(name string) {
	m := k.byNode[name]
	node := k.nodeOf(m)
	if node == nil || m.Ended || m.Silent || !slices.ContainsFunc(pressures(), func(p corev1.NodeConditionType) bool { return holds(node, p) }) {
		return
	}
	for _, pod := range only(k.w.PodsOn(name), apiserver.Active) {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "DaemonSet" {
			continue
		}
		pod = apiserver.Shallow(pod)
		pod.Status.Reason = "Evicted"
		pod.Status.Message = "The node was low on a resource."
		apiserver.SetCondition(pod, corev1.DisruptionTarget, true, corev1.PodReasonTerminationByKubelet)
		k.publish(pod, &container{state: failed, startedAt: pod.CreationTimestamp.Time, exitedAt: time.Now()}, false)
		k.evictor.AddAt(name, time.Now().Add(evictionPeriod))
		return
	}
}
