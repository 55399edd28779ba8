package scheduler

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// revisionField holds the name of a node's revision. It is treated as a label, and is no valid one, so that no pod can select it.
const revisionField = "(revision)"

// failedMoveClauses keep a pod off the nodes on which its workload has failed.
func (s *Scheduler) failedMoveClauses(p *cluster.Pod) []clause {
	var clauses []clause
	for _, m := range s.failedMoves.Avoiding(p) {
		c := clause{
			source: "its failure on " + m.Nodes(),
			unmet:  fmt.Sprintf("its workload has failed on %s; correct pool %s or the workload, or run `tenon rollout retry %s`", m.Nodes(), m.Pool, m.Pool),
		}
		switch {
		case m.Node != "":
			c.terms = []requirement.Set{otherThan(nodeNameField, m.Node)}
		case m.Architecture != "":
			c.terms = []requirement.Set{otherThan(revisionField, m.Revision), otherThan(corev1.LabelArchStable, m.Architecture)}
		default:
			c.terms = []requirement.Set{otherThan(revisionField, m.Revision)}
		}
		clauses = append(clauses, c)
	}
	// The verdict may be wrong, so a pod that has no node is not left without one for its sake.
	if len(clauses) > 0 && p.Spec.NodeName == "" && !s.anyPoolMeets(p, clauses) {
		return nil
	}
	return clauses
}

// anyPoolMeets reports whether some pool has nodes that meet both the pod's own demands on labels and taints, and the clauses.
func (s *Scheduler) anyPoolMeets(p *cluster.Pod, clauses []clause) bool {
	wanted := &placement{clauses: append(nodeClauses(&p.Spec), clauses...), tolerations: p.Spec.Tolerations}
	for _, t := range slices.Concat(s.tiers...) {
		for _, st := range s.sitesFor(t, wanted, nil) {
			if !wanted.machinesAt(st).and(st.viable).empty() {
				return true
			}
		}
	}
	return false
}

// FitsElsewhere reports whether a successor of the pod would find room, on a node that exists or
// on a new one, away from the nodes on which its workload has failed.
func FitsElsewhere(snapshot *cluster.Snapshot, p *cluster.Pod, now time.Time) bool {
	twin := p.DeepCopy()
	twin.Spec.NodeName, twin.Status, twin.DeletionTimestamp = unnamed, corev1.PodStatus{}, nil
	successor := cluster.NewPod(twin)
	others := slices.DeleteFunc(slices.Clone(snapshot.Pending), func(other *cluster.Pod) bool { return other == p })
	without := *snapshot
	without.Pending = append(others, successor)
	plan := Explain(&without, successor, now)
	return !slices.ContainsFunc(plan.Pending, func(e Pending) bool { return e.Pod == successor })
}

func otherThan(key, value string) requirement.Set {
	return requirement.Set{{Key: key, Operator: v1.OpNotIn, Values: []string{value}}}
}
