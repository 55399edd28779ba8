package disruption

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

func TestWhenTheRecheckCallsAnActionOff(t *testing.T) {
	closeWindow := func(f *fixture) { f.rules.Windows = []v1.Window{{Schedule: "0 11 * * *", Duration: "1h"}} }
	for name, tc := range map[string]struct {
		heir string
		edit func(f *fixture, old ct.Machine)
		want string
	}{
		"nothing has changed":           {},
		"the replacement saves nothing": {heir: "L", want: BlockedByNoSaving},
		"a protected pod has landed": {want: drain.DoNotDisrupt, edit: func(f *fixture, _ ct.Machine) {
			f.Add(ct.Bind(ct.Pod("batch", "100m", ct.Annotate(v1.AnnotationDoNotDisrupt, "true")), "old"))
		}},
		"others have taken the room": {want: BlockedByNoRoom, edit: func(f *fixture, _ ct.Machine) { f.Add(ct.Bind(ct.Pod("late", "1500m"), "heir")) }},
		"the window has closed":      {want: BlockedByWindow, edit: func(f *fixture, _ ct.Machine) { closeWindow(f) }},
		"a rollback needs no window": {edit: func(f *fixture, old ct.Machine) {
			closeWindow(f)
			old.Claim.Status.Departure.Reason, old.Claim.Status.Departure.Rollback = v1.ReasonDrifted, true
		}},
		"the cluster is paused": {want: BlockedByPause, edit: func(f *fixture, _ ct.Machine) {
			f.settings.Annotations = map[string]string{v1.AnnotationPaused: "true"}
		}},
		"another node has broken": {want: BlockedByBudget, edit: func(f *fixture, _ ct.Machine) {
			f.rules.Budgets = []v1.Budget{{Nodes: "1"}}
			notReady(f.busy(f.pool, 1)[0])
		}},
		"another drain is using the PodDisruptionBudget": {edit: func(f *fixture, _ ct.Machine) { f.pdb("web", "web", 0, 3, 2) }},
		"the PodDisruptionBudget will never allow it":    {want: drain.PodDisruptionBudget, edit: func(f *fixture, _ ct.Machine) { f.pdb("web", "web", 0, 1, 1) }},
		"the node is no longer empty": {want: BlockedByActivity, edit: func(_ *fixture, old ct.Machine) {
			old.Claim.Status.Departure.Reason = v1.ReasonEmpty
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			old := f.node("old", "L", ct.Pod("web", "1"))
			f.depart(v1.ReasonUnderutilized, v1.PhaseReplacing, old)
			old.Claim.Status.Departure.Replacements = []string{"heir"}
			if tc.heir == "" {
				tc.heir = "S"
			}
			f.node("heir", tc.heir).Claim.Spec.Replaces = []string{"old"}
			if tc.edit != nil {
				tc.edit(f, old)
			}
			s := f.Snapshot()
			blocker := NewRechecker(s, f.now).Recheck([]*cluster.Node{s.Node("old")})
			if tc.want == "" {
				assert.Nil(t, blocker)
				return
			}
			require.NotNil(t, blocker)
			assert.Equal(t, tc.want, blocker.Reason)
		})
	}
}

func TestRecheckUnderAShrunkBudgetLetsTheFirstActionGo(t *testing.T) {
	f := newFixture(t)
	f.rules.Budgets = []v1.Budget{{Nodes: "1"}}
	f.depart(v1.ReasonEmpty, v1.PhaseReplacing, f.node("a", "S"))
	f.depart(v1.ReasonEmpty, v1.PhaseReplacing, f.node("b", "S"))
	s := f.Snapshot()
	assert.Nil(t, NewRechecker(s, f.now).Recheck(s.Nodes[:1]))
	assert.NotNil(t, NewRechecker(s, f.now).Recheck(s.Nodes[1:]))
}

func TestRecheckDoesNotHoldOutForWhatAnotherRevisionWouldOffer(t *testing.T) {
	for name, replacements := range map[string][]string{"on a replacement": {"heir"}, "on spare room": nil} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			old, heir := f.node("old", "S", ct.Pod("web", "1")), f.node("heir", "S")
			heir.Node.Spec.Taints = []corev1.Taint{{Key: "example.com/new", Effect: corev1.TaintEffectPreferNoSchedule}}
			f.depart(v1.ReasonDrifted, v1.PhaseReplacing, old)
			old.Claim.Status.Departure.Replacements = replacements
			s := f.Snapshot()
			assert.Nil(t, NewRechecker(s, f.now).Recheck([]*cluster.Node{s.Node("old")}))
		})
	}
}

func TestRecheckKeepsMinNodesAndHeadroom(t *testing.T) {
	for name, edit := range map[string]func(*v1.NodePoolSpec){
		"minNodes": func(spec *v1.NodePoolSpec) { spec.MinNodes = 1 },
		"headroom": func(spec *v1.NodePoolSpec) { spec.Headroom = &v1.Headroom{Slots: 1, Requests: ct.List("cpu", "1")} },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			edit(&f.pool.Spec)
			f.depart(v1.ReasonEmpty, v1.PhaseReplacing, f.node("idle", "S"))
			s := f.Snapshot()
			assert.NotNil(t, NewRechecker(s, f.now).Recheck(s.Nodes))
			f.node("other", "S")
			s = f.Snapshot()
			assert.Nil(t, NewRechecker(s, f.now).Recheck(s.Nodes[:1]))
		})
	}
}

func TestRecheckSparesAPodThatHasJustArrived(t *testing.T) {
	f, pod := newFixture(t), ct.Pod("web", "1")
	f.depart(v1.ReasonUnderutilized, v1.PhaseReplacing, f.node("a", "M", pod))
	f.node("b", "M")
	recheck := func() *v1.Blocker {
		s := f.Snapshot()
		return NewRechecker(s, f.now.Add(time.Minute)).Recheck([]*cluster.Node{s.Node("a")})
	}
	assert.Nil(t, recheck())
	pod.Status.StartTime.Time = f.now.Add(30 * time.Second)
	assert.Equal(t, BlockedByActivity, recheck().Reason)
}

func TestRecheckAtALimitCountsAnotherReplicaAsTheSuccessor(t *testing.T) {
	for name, tc := range map[string]struct {
		limit, taker string
		goes         bool
	}{
		"another replica took the room":   {"1", "web", true},
		"another workload took the room":  {"1", "batch", false},
		"the pool can launch another one": {"3", "web", false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.pool.Spec.Limits = ct.List("nodes", tc.limit)
			old := f.node("old", "M", ct.Pod("web", "3"))
			f.depart(v1.ReasonDrifted, v1.PhaseReplacing, old)
			old.Claim.Status.Departure.Replacements = []string{"heir"}
			f.node("heir", "M", ct.Pods(tc.taker, 1, "3")...)
			s := f.Snapshot()
			assert.Equal(t, tc.goes, NewRechecker(s, f.now).Recheck([]*cluster.Node{s.Node("old")}) == nil)
		})
	}
}

func TestOneRecheckLeavesNoTraceInTheNext(t *testing.T) {
	f := newFixture(t)
	f.rules.Budgets = []v1.Budget{{Nodes: "100%"}}
	for name, heirType := range map[string]string{"fits": "M", "cramped": "S"} {
		old := f.node(name, "M", ct.Pod(name, "3"))
		f.node(name+"-heir", heirType)
		f.depart(v1.ReasonDrifted, v1.PhaseReplacing, old)
		old.Claim.Status.Departure.Replacements = []string{name + "-heir"}
	}
	s := f.Snapshot()
	r := NewRechecker(s, f.now)
	for range 2 {
		assert.Nil(t, r.Recheck([]*cluster.Node{s.Node("fits")}))
		blocker := r.Recheck([]*cluster.Node{s.Node("cramped")})
		require.NotNil(t, blocker)
		assert.Equal(t, BlockedByNoRoom, blocker.Reason)
	}
}
