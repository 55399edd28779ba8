package observer

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These types hold what the observer reads of Tenon's kinds.

type claim struct {
	Metadata metav1.ObjectMeta
	Spec     struct{ NodePool string }
	Status   struct {
		Instance   struct{ ID string }
		NodeName   string
		Departure  departure
		Conditions []metav1.Condition
	}
}

type departure struct {
	Reason, Phase, Action string
	Replacements          []string
	Rollback              bool
}

func (d *departure) voluntary() bool {
	return slices.Contains([]string{"Empty", "Underutilized", "Drifted", "Expired", "PoolDeleted", "DaemonSetPending"}, d.Reason)
}

func (c *claim) initialized() bool {
	return meta.IsStatusConditionTrue(c.Status.Conditions, "Initialized")
}

type pool struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Template struct {
			Spec struct {
				NodeClassRef struct{ Name string }
				Requirements []corev1.NodeSelectorRequirement
			}
		}
	}
	Status struct {
		ObservedGeneration int64
		Conditions         []metav1.Condition
		BakedImages        []struct{ ID string }
		Rollout            struct {
			Phase, TargetRevision, StableRevision string
			Failure                               *struct{ Reason, Message string }
		}
	}
}

func (p *pool) zones() []string {
	for _, r := range p.Spec.Template.Spec.Requirements {
		if r.Key == corev1.LabelTopologyZone {
			return r.Values
		}
	}
	return nil
}

type class struct{ Spec classSpec }

type classSpec struct{ AMISelectorTerms []struct{ ID string } }

type revision struct {
	Spec struct{ Class classSpec }
}

func ready(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func has(pod *corev1.Pod, condition corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == condition && c.Status == corev1.ConditionTrue
	})
}

func healthy(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && has(pod, corev1.PodReady)
}

// works reports whether a pod is one that needs another node when its own goes.
func works(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return pod.DeletionTimestamp == nil && (owner == nil || owner.Kind != "DaemonSet")
}
