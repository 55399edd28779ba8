package disruption

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

func TestNoSavingIsWorthAPodsWork(t *testing.T) {
	for want, kind := range map[string]ct.PodOption{
		drain.NoController: func(p *corev1.Pod) { p.OwnerReferences = nil },
		drain.RunningJob:   ct.OwnedBy(cluster.KindJob),
	} {
		for name, weight := range map[string]ct.PodOption{
			"an ordinary pod":          func(*corev1.Pod) {},
			"the lowest priority":      func(p *corev1.Pod) { p.Spec.Priority = new(int32(-1 << 31)) },
			"the lowest deletion cost": ct.Annotate(corev1.PodDeletionCost, "-2147483647"),
		} {
			t.Run(want+"/"+name, func(t *testing.T) {
				f := newFixture(t)
				pod := ct.Pod("work", "1", kind, weight)
				f.node("roomy", "L", pod)
				f.blocked("roomy", want)
				assert.False(t, Empty(f.Snapshot().Node("roomy")))

				ct.Annotate(v1.AnnotationSafeToEvict, "true")(pod)
				assert.True(t, f.decide().Verdicts["roomy"].Starts())
			})
		}
	}
}

func TestConsolidationLeavesANodeThatIsNotReadyToRepair(t *testing.T) {
	f := newFixture(t)
	idle, roomy := f.node("idle", "S"), f.node("roomy", "L", ct.Pod("web", "1"))
	notReady(idle)
	notReady(roomy)
	f.blocked("idle", BlockedByRepair)
	f.blocked("roomy", BlockedByRepair)

	f.depart(v1.ReasonEmpty, v1.PhaseReplacing, idle)
	s := f.Snapshot()
	blocker := NewRechecker(s, f.now).Recheck([]*cluster.Node{s.Node("idle")})
	if assert.NotNil(t, blocker, "a node that fails after it was chosen stays too") {
		assert.Equal(t, BlockedByRepair, blocker.Reason)
	}
}
