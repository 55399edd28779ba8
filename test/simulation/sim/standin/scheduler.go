package standin

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/tenon-sh/tenon/test/simulation/sim/agenda"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// scheduler plays kube-scheduler, without preemption and volumes.
type scheduler struct {
	w      apiserver.Writer
	random *rand.Rand
	rounds *agenda.Queue[struct{}]

	byName map[string]*nodeInfo
	// nodes holds those that exist, by name.
	nodes    []*nodeInfo
	requests map[types.UID]amounts
	// repelling holds the bound pods that have a required anti-affinity.
	repelling map[types.UID]*corev1.Pod
}

// amounts are resources in thousandths.
type amounts map[corev1.ResourceName]int64

func amountsOf(list corev1.ResourceList) amounts {
	a := amounts{}
	for name, quantity := range list {
		a[name] = quantity.MilliValue()
	}
	return a
}

func (a amounts) add(b amounts, times int64) {
	for name, amount := range b {
		a[name] += times * amount
	}
}

// nodeInfo is a node and what is on it.
type nodeInfo struct {
	node                   *corev1.Node
	allocatable, requested amounts
	// nominated is what the pending pods that are nominated to the node request.
	nominated amounts
	// replicas counts the node's pods by controller.
	replicas map[types.UID]int64
}

func startScheduler(s *apiserver.Store, a *agenda.Agenda, random *rand.Rand) {
	c := &scheduler{
		w: s.As("kube-scheduler"), random: random,
		byName: map[string]*nodeInfo{}, requests: map[types.UID]amounts{}, repelling: map[types.UID]*corev1.Pod{},
	}
	c.rounds = agenda.NewQueue(a, func(struct{}) { c.scheduleAll() })
	watch(s, c.nodeChanged)
	watch(s, c.podChanged)
}

func (c *scheduler) info(name string) *nodeInfo {
	if c.byName[name] == nil {
		c.byName[name] = &nodeInfo{requested: amounts{}, nominated: amounts{}, replicas: map[types.UID]int64{}}
	}
	return c.byName[name]
}

func (c *scheduler) nodeChanged(old, now *corev1.Node) {
	name := cmp.Or(now, old).Name
	n := c.info(name)
	i, _ := slices.BinarySearchFunc(c.nodes, name, func(n *nodeInfo, name string) int { return strings.Compare(n.node.Name, name) })
	n.node = now
	if now == nil {
		c.nodes = slices.Delete(c.nodes, i, i+1)
		return
	}
	if old == nil {
		c.nodes = slices.Insert(c.nodes, i, n)
	}
	n.allocatable = amountsOf(now.Status.Allocatable)
	c.rounds.Add(struct{}{})
}

func (c *scheduler) podChanged(old, now *corev1.Pod) {
	if old == nil {
		requests := amountsOf(resourcehelper.PodRequests(now, resourcehelper.PodResourcesOptions{}))
		requests[corev1.ResourcePods] = 1000
		c.requests[now.UID] = requests
	}
	c.account(old, -1)
	c.account(now, 1)
	if now == nil {
		delete(c.requests, old.UID)
	}
	if old == nil || now == nil || !apiserver.Active(now) || !maps.Equal(old.Labels, now.Labels) {
		c.rounds.Add(struct{}{})
	}
}

func (c *scheduler) account(pod *corev1.Pod, sign int64) {
	switch {
	case pod == nil || apiserver.Finished(pod):
	case pod.Spec.NodeName != "":
		n := c.info(pod.Spec.NodeName)
		n.requested.add(c.requests[pod.UID], sign)
		if pod.DeletionTimestamp == nil {
			n.replicas[controllerOf(pod)] += sign
		}
		delete(c.repelling, pod.UID)
		if sign > 0 && len(antiAffinity(pod)) > 0 {
			c.repelling[pod.UID] = pod
		}
	case pod.Status.NominatedNodeName != "":
		c.info(pod.Status.NominatedNodeName).nominated.add(c.requests[pod.UID], sign)
	}
}

// controllerOf returns the UID of a pod's controller, or its own if it has none.
func controllerOf(pod *corev1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.UID
	}
	return pod.UID
}

// scheduleAll tries every pending pod, by priority and then by age.
func (c *scheduler) scheduleAll() {
	pods := only(c.w.PodsOn(""), func(pod *corev1.Pod) bool { return apiserver.Active(pod) && len(pod.Spec.SchedulingGates) == 0 })
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(priority(b), priority(a)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
	// Replicas are alike, so where one finds no node the next need not search.
	refused := map[types.UID]bool{}
	for _, pod := range pods {
		var chosen *nodeInfo
		pinned := pinnedNode(pod)
		if first := c.byName[cmp.Or(pinned, pod.Status.NominatedNodeName)]; first != nil && first.node != nil {
			chosen = c.choose(pod, []*nodeInfo{first})
		}
		if chosen == nil && pinned == "" && !refused[controllerOf(pod)] {
			chosen = c.choose(pod, c.nodes)
			refused[controllerOf(pod)] = chosen == nil
		}
		c.report(pod, chosen)
	}
}

func priority(pod *corev1.Pod) int32 {
	if pod.Spec.Priority == nil {
		return 0
	}
	return *pod.Spec.Priority
}

func (c *scheduler) choose(pod *corev1.Pod, nodes []*nodeInfo) *nodeInfo {
	feasible := only(nodes, c.filter(pod))
	if len(feasible) == 0 {
		return nil
	}
	scores := c.score(pod, feasible)
	top := slices.Max(scores)
	var best []*nodeInfo
	for i, n := range feasible {
		if scores[i] == top {
			best = append(best, n)
		}
	}
	return best[c.random.IntN(len(best))]
}

// report binds a pod, or marks it unschedulable. Either ends its nomination.
func (c *scheduler) report(pod *corev1.Pod, chosen *nodeInfo) {
	marked := apiserver.Condition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
	if chosen == nil && marked && pod.Status.NominatedNodeName == "" {
		return
	}
	pod = apiserver.Shallow(pod)
	pod.Status.NominatedNodeName = ""
	if chosen == nil {
		apiserver.SetCondition(pod, corev1.PodScheduled, false, corev1.PodReasonUnschedulable)
	} else {
		pod.Spec.NodeName = chosen.node.Name
		apiserver.SetCondition(pod, corev1.PodScheduled, true, "")
	}
	c.w.Update(pod)
}
