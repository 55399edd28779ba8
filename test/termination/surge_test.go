package termination

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
)

func TestSingleReplicaIsReadyElsewhereBeforeItGoes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 1)
	f.pool.Spec.Disruption.SurgeSingleReplicas = new(true)
	f.web.Spec.Template.Annotations[kubelet.AnnotationReadyAfter] = "2s"
	budget := f.Budget("web", 1)
	f.start(budget)
	f.WatchBudget(budget)
	generation := f.web.Generation

	f.drift("0s")

	f.waitRemoved(v1.ReasonDrifted)
	assert.NotEqual(t, f.node.Name, f.WaitAvailable(f.web)[0].Spec.NodeName)
	assert.Equal(t, generation, f.web.Generation, "the Deployment was edited")
	assert.Len(t, f.Claims(f.pool.Name), 1)
}

// surging returns a single replica whose successor will never turn Ready.
func surging(t *testing.T) *fixture {
	f := newFixture(t, 1)
	f.web.Spec.Template.Annotations[v1.AnnotationSurge] = "true"
	f.start()
	f.breakNewPods()
	return f
}

// outwaitSuccessor makes it ten minutes ago that the pod was superseded.
func (f *fixture) outwaitSuccessor() {
	f.T.Helper()
	f.waitHeldBy("the successor of pod")
	old, longAgo := &f.pods[0], time.Now().Add(-10*time.Minute).Format(time.RFC3339)
	f.Get(old)
	f.Annotate(old, v1.AnnotationSuperseded, regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z`).ReplaceAllString(old.Annotations[v1.AnnotationSuperseded], longAgo))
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
	f := surging(t)
	f.drift("0s")
	f.waitHeldBy("the successor of pod")

	f.Annotate(&f.pods[0], v1.AnnotationDoNotDisrupt, "true")

	f.waitAbandoned()
	f.waitPodGivenBack()
}

func TestSuccessorThatIsNeverReadyCallsOffAVoluntaryDeparture(t *testing.T) {
	t.Parallel()
	f := surging(t)
	f.drift("0s")

	f.outwaitSuccessor()

	abandoned := f.waitAbandoned()
	assert.Equal(t, "SurgeFailed", abandoned.Cause)
	assert.Contains(t, abandoned.Message, "was not Ready within 10m")
	f.waitPodGivenBack()
}

func TestSuccessorThatIsNeverReadyOnlyDelaysANodeThatHasToGo(t *testing.T) {
	t.Parallel()
	f := surging(t)
	f.Delete(f.claim)

	f.outwaitSuccessor()

	f.waitRemoved(v1.ReasonDeleted)
	f.WaitEvent(&f.pods[0], "Evicted")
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
		f.drift("0s")

		f.waitRemoved(v1.ReasonDrifted)

		f.WaitEvent(&f.pods[0], "Evicted")
		for _, event := range f.Events(&f.pods[0]) {
			assert.NotEqual(t, "Superseded", event.Reason)
		}
	})
	t.Run("kept by its budget", func(t *testing.T) {
		f := recreated(t)
		f.start(f.Budget("web", 1))
		f.drift("0s")

		assert.Contains(t, f.waitAbandoned().Message, "Recreate strategy")

		assert.Len(t, f.Pods("web"), 1)
		f.requirePodsUntouched()
	})
}
