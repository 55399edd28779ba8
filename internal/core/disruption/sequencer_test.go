package disruption

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// sequencerFixture is a fixture in which nothing but the sequencer delays a pod.
type sequencerFixture struct {
	*fixture
	sequencer EvictionSequencer
}

// step applies the holds, and returns the pods that may leave.
func (f *sequencerFixture) step() (leaving []string) {
	s := f.Snapshot()
	st := f.sequencer.Step(s, (*cluster.Node).MovablePods, func() scheduler.Plan { return scheduler.Provision(s, f.now) }, f.now)
	for n, hold := range st.Holds {
		hold.Apply(n.Node)
	}
	for _, n := range s.Nodes {
		for _, p := range n.MovablePods() {
			if d := n.Claim.Status.Departure; d != nil && st.Waiting[d.Action] == "" && !st.Defers(d.Action, p) {
				leaving = append(leaving, p.Name)
			}
		}
	}
	return leaving
}

func (f *sequencerFixture) evict(pods ...*corev1.Pod) {
	f.Objects = slices.DeleteFunc(f.Objects, func(o runtime.Object) bool {
		pod, ok := o.(*corev1.Pod)
		return ok && slices.Contains(pods, pod)
	})
}

func (f *sequencerFixture) replace(old ct.Machine, phase v1.DeparturePhase) ct.Machine {
	f.depart(v1.ReasonDrifted, phase, old)
	fresh := f.node("for-"+old.Node.Name, "M")
	old.Claim.Status.Departure.Replacements = []string{fresh.Claim.Name}
	cluster.HeldByCordon.Apply(fresh.Node)
	return fresh
}

func TestSmallPodsWaitUntilLargeOnesHaveLanded(t *testing.T) {
	f := &sequencerFixture{fixture: newFixture(t)}
	large, medium := ct.Pod("large", "2"), ct.Pod("medium", "1")
	f.depart(v1.ReasonUnderutilized, v1.PhaseDraining, f.node("a", "M", large, ct.Pod("small", "100m")))
	f.depart(v1.ReasonUnderutilized, v1.PhaseDraining, f.node("b", "M", medium))
	f.node("stays", "L")
	assert.Equal(t, []string{"large"}, f.step())
	f.evict(large)
	assert.Empty(t, f.step())
	f.Add(ct.Bind(large, "stays"))
	assert.Equal(t, []string{"medium"}, f.step())

	f.evict(medium)
	assert.Empty(t, f.step())
	f.now = f.now.Add(progressTimeout)
	assert.Equal(t, []string{"small"}, f.step(), "a successor that never comes holds up no drain")
}

func TestActionsOpenTheirReplacementsOneAfterAnother(t *testing.T) {
	f := &sequencerFixture{fixture: newFixture(t)}
	pods := []*corev1.Pod{ct.Pod("large", "3"), ct.Pod("small", "1")}
	first, second := f.replace(f.node("a", "M", pods...), v1.PhaseDraining), f.replace(f.node("b", "M", ct.Pod("other", "2")), v1.PhaseDraining)
	assert.Empty(t, f.step(), "the replacement is opened first")
	assert.Equal(t, []string{"large", "small"}, f.step())
	assert.Empty(t, first.Node.Spec.Taints)
	assert.Equal(t, v1.TaintReserved, second.Node.Spec.Taints[0].Key)

	f.evict(pods...)
	assert.Empty(t, f.step())
	f.Add(ct.Bind(pods[0], first.Node.Name), ct.Bind(pods[1], first.Node.Name))
	f.step()
	assert.Equal(t, []string{"other"}, f.step())
}

func TestAReplacementIsKeptFromWaitingPodsOnlyForAWhile(t *testing.T) {
	f := &sequencerFixture{fixture: newFixture(t)}
	fresh := f.replace(f.node("a", "M", ct.Pod("web", "3")), v1.PhaseReplacing)
	fresh.Claim.Spec.Pods, f.now = []string{"default/web"}, f.Snapshot().Node("for-a").InitializedAt()
	f.Pending(ct.Pod("rival", "3"))
	assert.Empty(t, f.step())
	assert.True(t, fresh.Node.Spec.Unschedulable)

	f.now = f.now.Add(cordonTimeout + time.Minute)
	assert.Equal(t, []string{"web"}, f.step())
	assert.False(t, fresh.Node.Spec.Unschedulable)
}

func TestLiftingAHoldKeepsSomeoneElsesCordon(t *testing.T) {
	node := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}
	cluster.HeldByCordon.Apply(node)
	cluster.NotHeld.Apply(node)
	assert.True(t, node.Spec.Unschedulable)
	assert.Empty(t, node.Spec.Taints)
}

func TestAReplacementThatIsNotRegisteredYetIsCordoned(t *testing.T) {
	f := &sequencerFixture{fixture: newFixture(t)}
	fresh := f.replace(f.node("a", "M", ct.Pod("web", "3")), v1.PhaseReplacing)
	cluster.NotHeld.Apply(fresh.Node)
	fresh.Claim.Status.Conditions = nil
	f.step()
	assert.True(t, fresh.Node.Spec.Unschedulable)
}
