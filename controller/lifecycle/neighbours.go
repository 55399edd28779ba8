package lifecycle

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/tenon-sh/tenon/internal/cluster"
	"github.com/tenon-sh/tenon/internal/landing"
)

// neighbours are the surroundings of the starting nodes in one pass.
type neighbours struct {
	*landing.Survey
	pending []*cluster.Pod
	now     time.Time
	// usableSince holds the answers of this pass, and before those of the last.
	before, usableSince map[string]time.Time
}

func (a *neighbours) UsableSince(n *cluster.Node) time.Time {
	since, known := a.before[n.Claim.Name]
	if !known {
		since = a.now
	}
	a.usableSince[n.Claim.Name] = since
	return since
}

func (a *neighbours) KeptOffByCordon(n *cluster.Node) bool {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	others := slices.DeleteFunc(slices.Clone(n.Node.Spec.Taints), func(t corev1.Taint) bool {
		return t.Key == cordon.Key || t.Effect == corev1.TaintEffectPreferNoSchedule
	})
	return slices.ContainsFunc(a.pending, func(p *cluster.Pod) bool {
		untolerated := func(t corev1.Taint) bool {
			return !corev1helpers.TolerationsTolerateTaint(klog.Logger{}, p.Spec.Tolerations, &t, true)
		}
		return !slices.ContainsFunc(others, untolerated) && untolerated(cordon)
	})
}
