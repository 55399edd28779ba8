package disruption

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/drain"
	"github.com/tenon-sh/tenon/internal/core/timeutil"
)

func TestDriftedNodeIsReplacedByOneOfItsRevision(t *testing.T) {
	f := newFixture(t, ct.Type("S", 2, 8, 0.05), ct.Type("L", 8, 32, 0.40))
	f.rules.ConsolidateAfter = v1.Never
	f.Add(ct.Revision(f.pool, 2))
	f.pool.Status.LaunchRevisions = []string{"default-1", "default-2"}
	f.addPool("heavier").Spec.Weight = 100
	f.drift(func(m *Candidate) { m.Revision = "default-2" }, f.node("old", "L", ct.Pods("web", 4, "1500m")...))
	action := f.only()
	require.Len(t, action.Replacements, 1, "four small nodes would be cheaper, and would fragment the fleet")
	assert.Equal(t, "default-2", action.Replacements[0].Revision)
	assert.Equal(t, []string{"old"}, action.Replacements[0].Replaces)
	assert.False(t, action.DrainFirst)
}

func TestWherePodsOfADriftedNodeGo(t *testing.T) {
	for name, tc := range map[string]struct {
		canary, neighbourDrifted bool
		replacements             int
	}{
		"pods go to spare room":                  {},
		"pods avoid a node that has drifted too": {neighbourDrifted: true, replacements: 1},
		"a canary's pods go to a new node":       {canary: true, replacements: 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.rules.ConsolidateAfter = v1.Never
			f.drift(func(m *Candidate) { m.Canary = tc.canary }, f.node("old", "S", ct.Pod("web", "1")))
			if neighbour := f.node("neighbour", "L"); tc.neighbourDrifted {
				neighbour.Claim.Status.Drift = []v1.Difference{{Field: "image"}}
			}
			assert.Len(t, f.only().Replacements, tc.replacements)
		})
	}
}

func TestParallelActionsDoNotShareRoom(t *testing.T) {
	f := newFixture(t)
	f.rules.ConsolidateAfter = v1.Never
	f.drift(nil, f.busy(f.pool, 2)...)
	f.node("spare", "S")
	d := f.decide()
	require.Len(t, d.Actions, 2)
	assert.Empty(t, d.Actions[0].Replacements)
	assert.Len(t, d.Actions[1].Replacements, 1)
}

func TestSurgeOverALimit(t *testing.T) {
	for surge, want := range map[int]int{1: 1, 2: 2, 0: 3} {
		f := newFixture(t)
		f.rules.ConsolidateAfter, f.pool.Spec.Limits = v1.Never, ct.List("nodes", "3")
		f.drift(func(m *Candidate) { m.MaxSurge = surge }, f.busy(f.pool, 3)...)
		d := f.decide()
		require.Len(t, d.Actions, want, "maxSurge %d\n%s", surge, verdicts(d))
		assert.Equal(t, surge == 0, d.Actions[0].DrainFirst)
		if surge > 0 {
			f.blocked("default2", BlockedBySurge)
		}
	}
}

func TestMinNodesAreReplacedEvenWhenEmpty(t *testing.T) {
	f := newFixture(t)
	f.pool.Spec.MinNodes = 1
	f.drift(nil, f.node("idle", "S"))
	assert.Len(t, f.only().Replacements, 1)
}

func TestReplacementsKeepMinNodesSpreadOverZones(t *testing.T) {
	for name, tc := range map[string]struct {
		minNodes      int32
		drifted, tied int
	}{
		"the only node of a second zone":   {minNodes: 2, drifted: 1, tied: 1},
		"all nodes of that zone at a time": {minNodes: 2, drifted: 2, tied: 1},
		"one zone will do":                 {minNodes: 1, drifted: 1},
		"no minNodes":                      {drifted: 2},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.pool.Spec.MinNodes = tc.minNodes
			for i := range 3 {
				f.node(fmt.Sprint("a", i), "S", ct.Pod(fmt.Sprint("api-", i), "1900m"))
			}
			for i := range tc.drifted {
				f.drift(nil, f.Node(fmt.Sprint("b", i), f.pool, "S", ct.ZoneB, ct.Pod(fmt.Sprint("web-", i), "1900m")))
			}
			actions, tied := f.decide().Actions, 0
			require.Len(t, actions, tc.drifted)
			for _, action := range actions {
				require.Len(t, action.Replacements, 1)
				if !slices.Contains(action.Replacements[0].Zones, ct.ZoneA) {
					tied++
				}
			}
			assert.Equal(t, tc.tied, tied, "replacements that EC2 may not put beside the others")
		})
	}
}

func TestOnePoolOfAGroupGoesFirst(t *testing.T) {
	f := newFixture(t)
	f.drift(func(m *Candidate) { m.Group = "class" }, append(f.busy(f.pool, 2), f.busy(f.addPool("other"), 2)...)...)
	assert.Equal(t, []string{"default0", "default1"}, going(f.decide()))
	f.blocked("other0", BlockedByOtherPool)
}

func TestOneReplicaOfTheControllerStaysOffAnUnprovenRevision(t *testing.T) {
	replica := func(name string) *corev1.Pod {
		return ct.Pod(name, "1900m", func(p *corev1.Pod) { p.Labels["app.kubernetes.io/name"] = "tenon" })
	}
	f := newFixture(t)
	first, second := f.node("first", "S", replica("a")), f.Node("second", f.addPool("other"), "S", ct.ZoneB, replica("b"))
	f.drift(func(m *Candidate) { m.Unproven = true }, first, second)
	f.blocked("second", BlockedByReplica)

	delete(f.drifted, "first")
	f.in.Canaries = sets.New("first")
	f.blocked("second", BlockedByReplica)

	f.drift(nil, second)
	assert.Equal(t, []string{"second"}, going(f.decide()))
}

func TestRepackingAtALimitStaysWithinTheSurge(t *testing.T) {
	f := newFixture(t, append(ct.SML(), ct.Type("dear", 4, 16, 1))...)
	f.pool.Spec.Limits, f.pool.Spec.Rollout.MaxSurge = ct.List("nodes", "4"), new(intstr.FromInt32(1))
	for i := range 4 {
		f.node(fmt.Sprint("n", i), "dear", ct.Pod(fmt.Sprint("p", i), "3900m"))
	}
	assert.Len(t, f.only().Replacements, 1)
}

func TestNodesLeftOverALimitUseTheSurge(t *testing.T) {
	for _, limit := range []corev1.ResourceList{ct.List("nodes", "3"), ct.List("cpu", "6")} {
		for surge, want := range map[int]int{1: 0, 2: 1} {
			f := newFixture(t)
			f.rules.ConsolidateAfter, f.pool.Spec.Limits = v1.Never, limit
			f.drift(func(m *Candidate) { m.MaxSurge = surge }, f.busy(f.pool, 3)...)
			f.node("spare", "S").Claim.DeletionTimestamp = new(metav1.NewTime(f.now))
			d := f.decide()
			assert.Len(t, d.Actions, want, "limit %v, maxSurge %d\n%s", limit, surge, verdicts(d))
		}
	}
}

func TestWhatBlocksADriftedNode(t *testing.T) {
	protected := ct.Annotate(v1.AnnotationKarpenterDoNotDisrupt, "true")
	for name, tc := range map[string]struct {
		pod     ct.PodOption
		edit    func(f *fixture, m ct.Machine)
		want    string
		message string
		until   time.Duration
	}{
		"a protected pod":                             {pod: protected, want: drain.DoNotDisrupt, message: "default/web"},
		"a pod protected for 25h":                     {pod: ct.Annotate(v1.AnnotationDoNotDisrupt, "25h"), want: drain.DoNotDisrupt, until: time.Hour},
		"a grace period overrides a pod's protection": {pod: protected, edit: func(f *fixture, _ ct.Machine) { f.pool.Spec.Template.Spec.TerminationGracePeriod = "1h" }},
		"a grace period does not override a node's protection": {want: drain.DoNotDisrupt, edit: func(f *fixture, m ct.Machine) {
			f.pool.Spec.Template.Spec.TerminationGracePeriod = "1h"
			m.Node.Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "true"}
		}},
		"a running Job":                         {pod: ct.OwnedBy("Job"), edit: func(f *fixture, _ ct.Machine) { f.rules.ProtectJobs = true }, want: drain.RunningJob},
		"a PodDisruptionBudget that is used up": {edit: func(f *fixture, _ ct.Machine) { f.pdb("web", "web", 0, 3, 2) }, want: drain.PodDisruptionBudget},
		"forced evictions override a PodDisruptionBudget": {edit: func(f *fixture, _ ct.Machine) {
			f.pdb("web", "web", 0, 1, 1)
			f.rules.MaxEvictionAttempts, f.rules.OnEvictionFailure = 3, v1.EvictionForce
		}},
		"two budgets on one pod": {want: drain.PodDisruptionBudget, message: "default/web is selected by PodDisruptionBudgets default/a and default/b",
			edit: func(f *fixture, _ ct.Machine) {
				f.pdb("a", "web", 1, 2, 1)
				f.pdb("b", "web", 1, 2, 1)
			}},
		"a node younger than minNodeAge": {edit: func(f *fixture, _ ct.Machine) { f.rules.MinNodeAge = "26h" }, want: BlockedByAge, until: 2 * time.Hour},
		"a departure called off": {want: BlockedByBackOff, until: time.Minute, edit: func(f *fixture, m ct.Machine) {
			m.Claim.Status.Abandoned = &v1.Abandonment{RetryAt: metav1.NewTime(f.now.Add(time.Minute))}
		}},
		"a pod with nowhere to go": {pod: ct.Select(corev1.LabelTopologyZone, ct.ZoneA), want: BlockedByNoRoom, message: "default/web",
			edit: func(f *fixture, _ ct.Machine) { f.rules.AvoidZones = []string{ct.ZoneA} }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			pod := ct.Pod("web", "1900m")
			if tc.pod != nil {
				tc.pod(pod)
			}
			m := f.node("old", "S", pod)
			f.drift(nil, m)
			if tc.edit != nil {
				tc.edit(f, m)
			}
			if tc.want == "" {
				f.only()
				return
			}
			hold := f.blocked("old", tc.want)
			assert.Contains(t, hold.Message, tc.message)
			if tc.until > 0 {
				assert.Equal(t, f.now.Add(tc.until), hold.Until)
			}
			if s := f.Snapshot(); tc.want != BlockedByNoRoom {
				assert.Equal(t, &hold.Blocker, NewInspector(s, f.now).Blocker(s.Node("old"), v1.ReasonDrifted))
			}
		})
	}
}

func TestDeletedPool(t *testing.T) {
	controller := func(p *corev1.Pod) { p.Labels["app.kubernetes.io/name"] = "tenon" }
	setUp := func(t *testing.T) *fixture {
		f := newFixture(t)
		f.rules.MinNodeAge = "48h"
		f.deletePool(f.pool)
		f.node("a", "S", ct.Pod("tenon", "1", controller))
		f.node("b", "S", ct.Pod("web", "1"))
		return f
	}
	t.Run("moves to another pool first, within its budget", func(t *testing.T) {
		f := setUp(t)
		f.rules.Budgets = []v1.Budget{{Nodes: "1"}}
		f.addPool("other")
		action := f.only()
		assert.Equal(t, v1.ReasonPoolDeleted, action.Reason)
		assert.Equal(t, []string{"b"}, names(action.Nodes))
		require.Len(t, action.Replacements, 1)
		assert.Equal(t, "other", action.Replacements[0].NodePool)
	})
	t.Run("drains with nowhere to go, the controller last", func(t *testing.T) {
		f := setUp(t)
		assert.Empty(t, f.only().Replacements)
		f.blocked("a", BlockedByController)

		f = newFixture(t)
		f.deletePool(f.pool)
		f.node("a", "S", ct.Pod("tenon", "1", controller))
		f.only()
	})
	t.Run("names a budget that blocks", func(t *testing.T) {
		f := setUp(t)
		f.pdb("web", "web", 0, 2, 1)
		assert.Contains(t, f.decide().Verdicts["b"].StatusBlocker().Message, "PodDisruptionBudget default/web")
	})
	t.Run("waits a little for a new pool", func(t *testing.T) {
		f := setUp(t)
		renamed := f.addPool("renamed")
		renamed.CreationTimestamp, renamed.Status.LaunchRevisions = metav1.NewTime(f.now), nil
		f.now = f.blocked("b", BlockedByNoRoom).Until
		f.only()
	})
	t.Run("waits for a pool that is at its limit", func(t *testing.T) {
		f := setUp(t)
		f.addPool("full").Spec.Limits = ct.List("nodes", "0")
		assert.Contains(t, f.blocked("b", BlockedByNoRoom).Message, "limit")
	})
	t.Run("keeps its nodes while it is protected", func(t *testing.T) {
		f := setUp(t)
		f.pool.Spec.DeletionProtection = true
		f.blocked("b", BlockedByProtection)
	})
	t.Run("drops claims that are still starting, outside the budget", func(t *testing.T) {
		f := setUp(t)
		f.rules.Budgets = []v1.Budget{{Nodes: "1"}}
		f.Claim("starting", v1.NodeClaimSpec{NodePool: "default", Revision: "default-1"})
		assert.ElementsMatch(t, []string{"starting", "b"}, going(f.decide()))
	})
}

func TestOnlyLimitsDecisionsToDriftAndDeletionOfItsPools(t *testing.T) {
	f := newFixture(t)
	f.in.Only = sets.New("default", "deleted", "old").Has
	deleted, foreign, old := f.addPool("deleted"), f.addPool("foreign"), f.addPool("old")
	f.deletePool(deleted)
	old.Spec.Template.Spec.ExpireAfter, old.Spec.Template.Spec.MaxLifetime = "1h", "2h"
	f.busy(deleted, 1)
	f.busy(old, 1)
	f.node("idle", "S")
	f.drift(nil, append(f.busy(f.pool, 1), f.busy(foreign, 1)...)...)
	assert.ElementsMatch(t, []string{"default0", "deleted0"}, going(f.decide()))
}

func TestExpiryJitterSpreadsNodesAndIsStable(t *testing.T) {
	f := newFixture(t)
	f.pool.Spec.Template.Spec.ExpireAfter, f.pool.Spec.Template.Spec.ExpiryJitter = "48h", "10h"
	f.busy(f.pool, 50)
	s, hours := f.Snapshot(), sets.New[int]()
	var first time.Time
	for _, n := range s.Nodes {
		expires := LifetimeOf(s.Pools[0], n).Expires
		assert.WithinRange(t, expires, n.Created().Add(38*time.Hour), n.Created().Add(48*time.Hour))
		hours.Insert(expires.Hour())
		first = timeutil.Earlier(first, expires)
	}
	assert.GreaterOrEqual(t, hours.Len(), 9)
	f.rules.ConsolidateAfter = v1.Never
	assert.Equal(t, first, f.decide().NextCheck)
	f.now = first
	assert.Equal(t, v1.ReasonExpired, f.only().Reason)
}

func TestMaxLifetimeLoweredByAnEditIsBudgeted(t *testing.T) {
	f := newFixture(t)
	f.rules.Budgets, f.pool.Spec.Template.Spec.MaxLifetime = []v1.Budget{{Nodes: "1"}}, "1h"
	nodes := f.busy(f.pool, 3)
	assert.Len(t, f.decide().Actions, 3)

	edit := ct.Revision(f.pool, 2)
	edit.CreationTimestamp = metav1.NewTime(f.now)
	f.Add(edit)
	for _, m := range nodes {
		m.Claim.Status.AppliedRevision = edit.Name
	}
	assert.Equal(t, v1.ReasonExpired, f.only().Reason)
}
