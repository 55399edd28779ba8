package nodepool

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func TestWhichConditionsAPoolHas(t *testing.T) {
	failed := func(p *v1.NodePool) {
		p.Status.Rollout.Phase, p.Status.Rollout.Failure = v1.PhaseRolledBack, &v1.RolloutFailure{Reason: v1.FailureNodesUnhealthy}
	}
	resolved := func(generation int64) *v1.EC2NodeClass {
		return &v1.EC2NodeClass{
			ObjectMeta: metav1.ObjectMeta{Generation: generation},
			Status:     v1.EC2NodeClassStatus{ObservedGeneration: 1, ResolvedGeneration: 1, Resolved: &v1.ResolvedClass{}},
		}
	}
	deleted := func(p *v1.NodePool) { p.DeletionTimestamp = &metav1.Time{} }
	for name, tc := range map[string]struct {
		class    *v1.EC2NodeClass
		edit     func(*v1.NodePool)
		launches *problem
		after    time.Duration
		// want holds the reason of each true condition.
		want map[string]string
	}{
		"at rest": {class: resolved(1), want: map[string]string{"Ready": "CanLaunch", "RolledOut": "Complete"}},
		"short of minNodes": {class: resolved(1), edit: func(p *v1.NodePool) { p.Spec.MinNodes = 1 },
			want: map[string]string{"Ready": "CanLaunch", "RolledOut": "Complete", "Reconciling": "AwaitingNodes"}},
		"awaiting approval": {class: resolved(1), edit: func(p *v1.NodePool) { p.Status.Rollout.Phase = v1.PhaseAwaitingApproval },
			want: map[string]string{"Ready": "CanLaunch", "Reconciling": "AwaitingApproval"}},
		"tags on their way": {class: resolved(1), edit: func(p *v1.NodePool) { p.Status.Drifted = 1 },
			want: map[string]string{"Ready": "CanLaunch", "Reconciling": "UpdatingInPlace"}},
		"rolled back":                      {class: resolved(1), edit: failed, want: map[string]string{"Ready": "CanLaunch", "Stalled": "NodesUnhealthy"}},
		"a class edit is not yet resolved": {class: resolved(2), edit: failed, after: time.Hour, want: map[string]string{"Reconciling": "NodeClassPending"}},
		"the class may yet come":           {want: map[string]string{"Reconciling": "NodeClassNotFound"}},
		"the class did not come":           {after: classGrace, want: map[string]string{"Stalled": "NodeClassNotFound"}},
		"launches fail": {class: resolved(1), launches: &problem{reason: v1.ReasonLaunchesFailing},
			want: map[string]string{"RolledOut": "Complete", "Stalled": "LaunchesFailing"}},
		"deleted": {edit: deleted, want: map[string]string{"Reconciling": "Deleting"}},
		"deleted while protected": {edit: func(p *v1.NodePool) { deleted(p); p.Spec.DeletionProtection = true },
			want: map[string]string{"Stalled": "DeletionProtected"}},
	} {
		t.Run(name, func(t *testing.T) {
			pool := &v1.NodePool{}
			pool.Status.Rollout.Phase = v1.PhaseComplete
			if tc.edit != nil {
				tc.edit(pool)
			}
			o := observation{class: tc.class, problem: classProblem(&cluster.Pool{NodePool: pool, Class: tc.class}), launches: tc.launches, now: clustertest.Now()}
			setConditionsAndTotals(pool, o)
			o.now = o.now.Add(tc.after)
			setConditionsAndTotals(pool, o)
			got := map[string]string{}
			for _, c := range pool.Status.Conditions {
				if c.Status == metav1.ConditionTrue {
					got[c.Type] = c.Reason
				}
			}
			assert.Equal(t, tc.want, got)
		})
	}
}
