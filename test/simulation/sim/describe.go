package sim

import (
	"cmp"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

// Summary describes the pools, claims, nodes and pods as they stand, for a failure's message.
func (c *Cluster) Summary() string {
	var b strings.Builder
	for _, kind := range []client.Object{&v1.NodePool{}, &v1.NodeClaim{}, &corev1.Node{}, &corev1.Pod{}} {
		objects := c.Store.AllLike(kind)
		for _, obj := range objects[:min(len(objects), tailLength)] {
			fmt.Fprintf(&b, "  %s %s: %s\n", kindOf(obj), obj.GetName(), describe(obj))
		}
	}
	return b.String()
}

// describe tells an object's state in one line.
func describe(obj client.Object) string {
	var words []string
	switch o := obj.(type) {
	case *corev1.Pod:
		words = describePod(o)
	case *corev1.Node:
		words = describeNode(o)
	case *v1.NodeClaim:
		words = describeClaim(o)
	case *v1.NodePool:
		words = describePool(o)
	case *v1.EC2NodeClass:
		words = trueConditions(o.Status.Conditions)
	case *policyv1.PodDisruptionBudget:
		words = append(words, fmt.Sprint("allows ", o.Status.DisruptionsAllowed))
	case *appsv1.Deployment:
		words = append(words, fmt.Sprint(o.Status.ReadyReplicas, " of ", *o.Spec.Replicas, " Ready"))
	}
	if obj.GetDeletionTimestamp() != nil {
		words = append(words, "deleted")
	}
	return strings.Join(words, " ")
}

func describePod(pod *corev1.Pod) []string {
	state := cmp.Or(pod.Status.Reason, string(pod.Status.Phase))
	if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && statuses[0].State.Waiting != nil {
		state = statuses[0].State.Waiting.Reason
	}
	if apiserver.Ready(pod) {
		state = "Ready"
	}
	words := []string{cmp.Or(apiserver.Condition(pod, corev1.PodScheduled).Reason, state)}
	if pod.Spec.NodeName != "" {
		words = append(words, "on", pod.Spec.NodeName)
	}
	if pod.Status.NominatedNodeName != "" {
		words = append(words, "nominated to", pod.Status.NominatedNodeName)
	}
	if len(pod.OwnerReferences) == 0 {
		words = append(words, "without an owner")
	}
	return words
}

func describeNode(node *corev1.Node) []string {
	var words []string
	for _, c := range node.Status.Conditions {
		if c.Status != corev1.ConditionFalse || c.Type == corev1.NodeReady {
			words = append(words, string(c.Type)+"="+string(c.Status))
		}
	}
	if node.Spec.Unschedulable {
		words = append(words, "cordoned")
	}
	for _, taint := range node.Spec.Taints {
		words = append(words, taint.ToString())
	}
	return words
}

func describeClaim(claim *v1.NodeClaim) []string {
	words := append(trueConditions(claim.Status.Conditions), claim.Spec.Revision)
	if i := claim.Status.Instance; i != nil {
		words = append(words, i.Type, i.ImageID, claim.Status.NodeName)
	}
	if len(claim.Spec.Replaces) > 0 {
		words = append(words, fmt.Sprint("replaces ", claim.Spec.Replaces))
	}
	if d := claim.Status.Departure; d != nil {
		words = append(words, fmt.Sprintf("leaving: %s %s (%s)", d.Reason, d.Phase, d.Waiting))
	}
	if b := claim.Status.Blocker; b != nil {
		words = append(words, fmt.Sprintf("blocked: %s (%s)", b.Reason, b.Message))
	}
	return words
}

func describePool(pool *v1.NodePool) []string {
	r := pool.Status.Rollout
	words := []string{fmt.Sprintf("%d nodes, %d drifted, %s wave %d (%s)", pool.Status.Nodes, pool.Status.Drifted, r.Phase, r.Wave, r.NextStep)}
	for _, c := range pool.Status.Conditions {
		if c.Type == v1.ConditionStalled {
			words = append(words, fmt.Sprintf("Stalled: %s (%s)", c.Reason, c.Message))
		}
	}
	return words
}

func trueConditions(conditions []metav1.Condition) []string {
	var kinds []string
	for _, c := range conditions {
		if c.Status == metav1.ConditionTrue {
			kinds = append(kinds, c.Type)
		}
	}
	return kinds
}
