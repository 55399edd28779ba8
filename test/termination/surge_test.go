package termination

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
)

func TestSingleReplicaIsReadyElsewhereBeforeItGoes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.web.Spec.Template.Annotations[kubelet.AnnotationReadyAfter] = "2s"
	budget := f.Budget("web", 1)
	f.start(budget)
	f.WatchBudget(budget)
	generation := f.web.Generation

	f.drift()

	f.waitRemoved(v1.ReasonDrifted)
	assert.NotEqual(t, f.node.Name, f.WaitAvailable(f.web)[0].Spec.NodeName)
	assert.Equal(t, generation, f.web.Generation, "the Deployment was edited")
	assert.Len(t, f.Claims(f.pool.Name), 1)
}

func (f *fixture) waitPodGivenBack() {
	f.T.Helper()
	old := &f.pods[0]
	f.WaitFor(old, "owned again", func() bool { return len(old.OwnerReferences) == 1 })
	f.Until("the spare pod to go", func() bool { return len(f.Pods("web")) == 1 })
	f.requirePodsUntouched()
}

func TestAbandonedSurgeGivesThePodBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.start()
	f.breakNewPods()
	f.drift()
	f.waitHeldBy("the successor of pod")

	f.Annotate(&f.pods[0], v1.AnnotationDoNotDisrupt, "true")

	f.waitAbandoned()
	f.waitPodGivenBack()
}

func TestRecreateStrategyNeverRunsTwoPods(t *testing.T) {
	t.Parallel()
	recreated := func(t *testing.T) *fixture {
		t.Parallel()
		f := newFixture(t, 1)
		f.pool.Spec.Disruption.SurgeSingleReplicas = new(true)
		f.web.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
		return f
	}
	t.Run("evicted", func(t *testing.T) {
		f := recreated(t)
		f.start()
		f.drift()

		f.waitRemoved(v1.ReasonDrifted)

		f.WaitEvent(&f.pods[0], "Evicted")
		for _, event := range f.Events(&f.pods[0]) {
			assert.NotEqual(t, "Superseded", event.Reason)
		}
	})
	t.Run("kept by its budget", func(t *testing.T) {
		f := recreated(t)
		f.start(f.Budget("web", 1))
		f.drift()

		f.WaitFor(f.claim, "a blocker", func() bool { return f.claim.Status.Blocker != nil })

		assert.Equal(t, "PodDisruptionBudget", f.claim.Status.Blocker.Reason)
		assert.Contains(t, f.claim.Status.Blocker.Message, f.Name+"/web")
		assert.Nil(t, f.claim.Status.Departure)
		assert.Nil(t, f.claim.Status.Abandoned)
		assert.Len(t, f.Claims(f.pool.Name), 1, "nothing is launched")
		assert.Len(t, f.Pods("web"), 1)
		f.requirePodsUntouched()
	})
}
