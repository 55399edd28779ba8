package scheduler

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
)

// awayFromFailedMoves keeps a pod off the nodes on which its workload has failed after a move.
func (h history) awayFromFailedMoves(p *cluster.Pod) []filter.Selector {
	var selectors []filter.Selector
	for _, m := range h.inputs.failedMoves.Avoiding(p) {
		s := filter.Selector{
			Source:      "its failure on " + m.Nodes(),
			Explanation: fmt.Sprintf("its workload has failed on %s; correct pool %s or the workload, or run `tenon rollout retry %s`", m.Nodes(), m.Pool, m.Pool),
		}
		switch {
		case m.Node != "":
			s.Terms = []requirement.Set{term(offering.NodeNameField, v1.OpNotIn, m.Node)}
		case m.Architecture != "":
			s.Terms = []requirement.Set{otherRevision(m.Revision), term(corev1.LabelArchStable, v1.OpNotIn, m.Architecture)}
		default:
			s.Terms = []requirement.Set{otherRevision(m.Revision)}
		}
		selectors = append(selectors, s)
	}
	// The nodes may have been blamed wrongly, so a pod that has no node is not left without one for that.
	if len(selectors) > 0 && p.Spec.NodeName == "" && !h.inputs.anyPoolPasses(p, selectors) {
		return nil
	}
	return selectors
}
