package disruption

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

func TestWhenAnEmptyNodeIsRemoved(t *testing.T) {
	disposable := ct.Annotate(v1.AnnotationAllowEviction, "true")
	for name, tc := range map[string]struct {
		edit func(f *fixture, m ct.Machine)
		held string
	}{
		"an empty node is removed": {edit: func(*fixture, ct.Machine) {}},
		"goes with a DaemonSet":    {edit: func(f *fixture, _ ct.Machine) { f.Add(ct.Bind(ct.Pod("agent", "1", ct.OwnedBy("DaemonSet")), "idle")) }},
		"goes with allow-eviction": {edit: func(f *fixture, _ ct.Machine) { f.Add(ct.Bind(ct.Pod("filler", "1", disposable), "idle")) }},
		"stays if only launched for such a pod": {held: BlockedByNoRoom, edit: func(f *fixture, m ct.Machine) {
			f.Add(ct.Bind(ct.Pod("filler", "1", disposable), "idle"))
			m.Claim.Spec.Pods = []string{"default/filler"}
		}},
		"stays for consolidateAfter": {held: BlockedByActivity, edit: func(f *fixture, m ct.Machine) {
			m.Claim.Status.LastPodLeftAt = &metav1.Time{Time: f.now.Add(-299 * time.Second)}
		}},
		"stays after an event not yet written": {held: BlockedByActivity, edit: func(f *fixture, _ ct.Machine) { f.in.PodEvents = map[string]time.Time{"idle": f.now} }},
		"stays for ever with Never":            {held: BlockedByPolicy, edit: func(f *fixture, _ ct.Machine) { f.rules.ConsolidateAfter = v1.Never }},
		"stays for minNodes":                   {held: BlockedByMinNodes, edit: func(f *fixture, _ ct.Machine) { f.pool.Spec.MinNodes = 1 }},
		"stays for headroom": {held: BlockedByMinNodes, edit: func(f *fixture, _ ct.Machine) {
			f.pool.Spec.Headroom = &v1.Headroom{Slots: 1, Requests: ct.List("cpu", "1")}
		}},
		"stays for minNodeAge":    {held: BlockedByAge, edit: func(f *fixture, _ ct.Machine) { f.rules.MinNodeAge = "25h" }},
		"stays as a canary":       {held: BlockedByCanary, edit: func(f *fixture, _ ct.Machine) { f.in.Canaries = sets.New("idle") }},
		"stays for a pending pod": {held: BlockedByArrivals, edit: func(f *fixture, _ ct.Machine) { f.Pending(ct.Pod("web", "1")) }},
		"stays with do-not-consolidate": {held: drain.DoNotDisrupt, edit: func(_ *fixture, m ct.Machine) {
			m.Node.Annotations = map[string]string{v1.AnnotationKarpenterDoNotConsolidate: "true"}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.rules.ConsolidationPolicy = v1.ConsolidateWhenEmpty
			tc.edit(f, f.node("idle", "S"))
			if tc.held != "" {
				f.blocked("idle", tc.held)
				assert.Nil(t, f.decide().Verdicts["idle"].StatusBlocker())
				return
			}
			action := f.only()
			assert.Equal(t, v1.ReasonEmpty, action.Reason)
			assert.Empty(t, action.Replacements)
		})
	}
}

func TestEmptyNodesGoDownToMinNodesMostExpensiveFirst(t *testing.T) {
	f := newFixture(t)
	f.pool.Spec.MinNodes = 1
	f.node("a", "S")
	f.node("b", "L")
	f.node("c", "M")
	assert.Equal(t, []string{"b", "c"}, going(f.decide()))
}

func TestPodsAreNotMovedToANodeThatWasJustEmptied(t *testing.T) {
	f := newFixture(t)
	f.node("full", "M", ct.Pod("web", "3"))
	f.node("emptied", "M")
	f.node("emptied-too", "M")
	// The pod of this one came and went unseen.
	meta.FindStatusCondition(f.node("new", "M").Claim.Status.Conditions, v1.ConditionInitialized).LastTransitionTime.Time = f.now
	f.in.PodEvents = map[string]time.Time{"emptied": f.now, "emptied-too": f.now}
	assert.Empty(t, f.decide().Actions)

	f.now = f.now.Add(defaultConsolidateAfter)
	assert.Equal(t, []string{"emptied", "emptied-too", "new"}, going(f.decide()))
}

func TestNodeWhosePodsFitElsewhereIsRemoved(t *testing.T) {
	f := newFixture(t)
	f.node("a", "M", ct.Pod("web", "3"))
	f.node("b", "M", ct.Pod("api", "1"))
	action := f.only()
	assert.Equal(t, []string{"b"}, names(action.Nodes))
	assert.Empty(t, action.Replacements)
	assert.InDelta(t, 0.20, action.Saving, 1e-9)

	f.rules.ConsolidationPolicy = v1.ConsolidateWhenEmpty
	f.blocked("b", BlockedByPolicy)
}

func TestNodeIsReplacedOnlyByTypesThatSaveEnough(t *testing.T) {
	f := newFixture(t, ct.Type("dear", 4, 16, 0.200), ct.Type("close", 4, 16, 0.195), ct.Type("cheap", 4, 16, 0.170))
	f.node("a", "dear", ct.Pod("web", "3"))
	assert.Equal(t, []string{"cheap"}, f.only().Replacements[0].InstanceTypes)
	f.rules.MinSavingPercent = new(int32(20))
	assert.Contains(t, f.blocked("a", BlockedByNoSaving).Message, "20%")
}

func TestTwoNodesAreRepackedIntoOne(t *testing.T) {
	f := newFixture(t, ct.Type("c5a.xlarge", 4, 8, 0.154), ct.Type("m6a.xlarge", 4, 16, 0.1728))
	f.rules.Budgets = []v1.Budget{{Nodes: "2"}}
	for _, name := range []string{"a", "b"} {
		f.node(name, "c5a.xlarge", ct.Pod(name, "1500m", ct.Request("memory", "5632Mi")))
	}
	action := f.only()
	assert.Len(t, action.Nodes, 2)
	require.Len(t, action.Replacements, 1)
	assert.Equal(t, []string{"m6a.xlarge"}, action.Replacements[0].InstanceTypes)

	f.rules.Budgets[0].Nodes = "1"
	assert.Empty(t, f.decide().Actions)
}

func TestSeveralNodesAreRepackedIntoSeveral(t *testing.T) {
	f := newFixture(t, ct.Type("M", 4, 16, 0.20), ct.Type("XL", 10, 40, 0.50))
	for i := range 8 {
		f.node(fmt.Sprint("n", i), "M", ct.Pod(fmt.Sprint("web", i), "2500m"))
	}
	action := f.only()
	assert.Len(t, action.Nodes, 8)
	assert.Len(t, action.Replacements, 2)
	assert.InDelta(t, 0.60, action.Saving, 1e-9)
}

func TestBackToCheaperCapacityAfterAFallback(t *testing.T) {
	for _, capacity := range []string{v1.CapacitySpot, v1.CapacityReserved} {
		t.Run(capacity, func(t *testing.T) {
			small := ct.Offer(ct.Type("S", 2, 8, 0.10), capacity, 0.03)
			cheap := small.Offerings[3:]
			for i := range cheap {
				cheap[i].Unavailable = true
				if capacity == v1.CapacityReserved {
					cheap[i].ReservationID, cheap[i].ReservationSlots = fmt.Sprint("cr-", i), 1
					cheap[i].Labels[v1.LabelReservationID] = cheap[i].ReservationID
				}
			}
			f := newFixture(t, small)
			f.pool.Spec.Template.Spec.Requirements = []v1.Requirement{ct.Require(v1.LabelCapacityType, v1.OpIn, capacity, v1.CapacityOnDemand)}
			f.busy(f.pool, 1)
			f.blocked("default0", BlockedByNoSaving)

			available := *small
			available.Offerings = append([]catalog.Offering(nil), small.Offerings...)
			available.Offerings[3].Unavailable = false
			f.Types = []*catalog.InstanceType{&available}
			assert.Equal(t, []string{capacity}, f.only().Replacements[0].CapacityTypes, "a fallback would save nothing")
		})
	}
}

func TestWhenASpotNodeIsReplacedByAnother(t *testing.T) {
	spot := func(name string, cpus int64, price float64) *catalog.InstanceType {
		instanceType := ct.Type(name, cpus, 4*cpus, 0)
		instanceType.Offerings = nil
		return ct.Offer(instanceType, v1.CapacitySpot, price)
	}
	peers := func(count int) (types []*catalog.InstanceType) {
		for i := range count {
			types = append(types, spot(fmt.Sprint("peer", i), 4, 0.05))
		}
		return types
	}
	for name, tc := range map[string]struct {
		others []*catalog.InstanceType
		goes   bool
	}{
		"shrinks to a smaller type":       {[]*catalog.InstanceType{spot("small", 2, 0.04)}, true},
		"moves to a wide, cheaper choice": {peers(15), true},
		"does not chase a few low prices": {peers(3), false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, append(tc.others, spot("M", 4, 0.08))...)
			f.pool.Spec.Template.Spec.Requirements = []v1.Requirement{ct.Require(v1.LabelCapacityType, v1.OpIn, v1.CapacitySpot)}
			f.node("a", "M", ct.Pod("web", "1"))
			assert.Equal(t, tc.goes, len(f.decide().Actions) == 1)
		})
	}
}

func TestAFallInAllPricesIsNoSaving(t *testing.T) {
	f := newFixture(t)
	f.busy(f.pool, 1)[0].Claim.Status.Instance.PricePerHour = "0.5"
	f.blocked("default0", BlockedByNoSaving)
}

func TestBalancedWeighsSavingAgainstPodsMoved(t *testing.T) {
	f := newFixture(t, ct.Type("dear", 4, 16, 0.20), ct.Type("cheap", 4, 16, 0.18), ct.Type("bargain", 2, 8, 0.05))
	f.rules.ConsolidationPolicy = v1.ConsolidateBalanced
	f.node("crowded", "dear", ct.Pods("web", 39, "100m")...)
	f.node("quiet", "dear", ct.Pod("api", "1"))
	assert.Equal(t, []string{"quiet"}, going(f.decide()))
	f.blocked("crowded", BlockedByPolicy)
}

func TestNodesBeyondTheBudgetAreQueuedOnlyIfTheyWouldGo(t *testing.T) {
	f := newFixture(t)
	f.rules.Budgets = []v1.Budget{{Nodes: "1"}}
	f.node("a", "L", ct.Pod("a", "1"))
	f.node("b", "L", ct.Pod("b", "2"))
	f.node("c", "L", ct.Pod("c", "5"))
	f.node("full", "L", ct.Pod("full", "8"))
	d := f.decide()
	assert.Equal(t, []string{"a"}, going(d))
	assert.True(t, d.Verdicts["b"].Queued(), verdicts(d))
	assert.False(t, d.Verdicts["c"].Queued())
	assert.Equal(t, BlockedByNoSaving, d.Verdicts["full"].Blocker.Reason)
}

func TestSpareCapacityHalvesEachHalfLife(t *testing.T) {
	setUp := func(nodes int, pods func(i int) []*corev1.Pod) *fixture {
		f := newFixture(t)
		f.rules.ScaleDownHalfLife, f.rules.ConsolidationPolicy = "1h", v1.ConsolidateWhenEmpty
		for i := range nodes {
			f.node(fmt.Sprint("n", i), "S", pods(i)...)
		}
		return f
	}
	peak := setUp(16, func(i int) []*corev1.Pod { return ct.Pods(fmt.Sprint("web", i), 1, "2") })
	peak.now = peak.now.Add(-10 * time.Hour)
	ledger, left := peak.decide().Ledger, 16
	for hour, want := range []int{16, 8, 4, 2, 1} {
		f := setUp(left, func(int) []*corev1.Pod { return nil })
		f.now, f.in.Ledger = f.now.Add(time.Duration(hour)*time.Hour), ledger
		d := f.decide()
		left -= len(d.Actions)
		require.Equal(t, want, left, "after %d hours", hour)
		if hour > 0 {
			assert.Equal(t, ledger.Spare, d.Ledger.Spare, "decay needs no write")
		}
		ledger = d.Ledger
	}
	last := setUp(1, func(int) []*corev1.Pod { return nil })
	last.now, last.in.Ledger = last.now.Add(4*time.Hour), ledger
	last.now = last.blocked("n0", BlockedByHalfLife).Until
	assert.WithinDuration(t, ct.Now().Add(5*time.Hour), last.now, time.Second)
	last.only()
}

// If the small pod came first, kube-scheduler would give it to b, the emptier node, and the large one would fit nowhere.
func TestAPlanThatFitsOnlyOnPaperIsNotTaken(t *testing.T) {
	for name, late := range map[string]func(*fixture, *corev1.Pod){
		"none":            nil,
		"a StatefulSet's": func(_ *fixture, p *corev1.Pod) { ct.OwnedBy("StatefulSet")(p) },
		"a critical one":  func(_ *fixture, p *corev1.Pod) { p.Spec.PriorityClassName = "system-cluster-critical" },
		"beyond its budget": func(f *fixture, p *corev1.Pod) {
			f.Add(ct.Bind(ct.Pod("first", "0", func(other *corev1.Pod) { other.Labels = p.Labels }), "a"))
			f.pdb("large", "large", 1, 2, 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, large := newFixture(t, ct.Type("L", 8, 32, 0.40)), ct.Pod("large", "3")
			f.node("a", "L", large, ct.Pod("small", "1"))
			f.node("b", "L", ct.Pod("b", "5", ct.Annotate(v1.AnnotationDoNotDisrupt, "true")))
			f.node("c", "L", ct.Pod("c", "7", ct.Annotate(v1.AnnotationDoNotDisrupt, "true")))
			if late == nil {
				assert.Empty(t, f.only().Replacements)
				return
			}
			late(f, large)
			f.blocked("a", BlockedByNoSaving)
		})
	}
}

func TestPodsAreNotMovedAThirdTimeForASmallGain(t *testing.T) {
	f := newFixture(t, ct.Type("dear", 4, 16, 0.20), ct.Type("cheap", 4, 16, 0.18))
	pod := ct.Pod("web", "3")
	f.node("a", "dear", pod)
	for _, name := range []string{"b", "c"} {
		f.node(name, "cheap", ct.Pod(name, "4", ct.Annotate(v1.AnnotationDoNotDisrupt, "true")))
	}
	for range 2 {
		d := f.decide()
		require.Len(t, d.Actions, 1)
		f.in.Ledger, pod.Status.StartTime = d.Ledger, &metav1.Time{Time: f.now.Add(time.Minute)}
		f.now = f.now.Add(time.Hour)
	}
	f.blocked("a", BlockedByMoves)

	modest := f.Types
	f.Types = append(slices.Clone(modest), ct.Type("bargain", 4, 16, 0.08))
	f.only()

	f.pool.Spec.Template.Spec.Requirements = []v1.Requirement{ct.Require(v1.LabelCapacityType, v1.OpIn, v1.CapacitySpot, v1.CapacityOnDemand)}
	f.Types = append(slices.Clone(modest), ct.Offer(ct.Type("spare", 4, 16, 1), v1.CapacitySpot, 0.18))
	assert.Contains(t, f.only().Message, v1.CapacitySpot)

	f.Types = modest
	f.Add(ct.Bind(ct.Pod("new", "500m"), "a"))
	f.only()
}

func TestCachedVerdictsReplaceOnlyTheSearchForSavings(t *testing.T) {
	f := newFixture(t)
	f.node("a", "M", ct.Pod("web", "3"))
	f.in.CachedVerdicts = f.decide().Verdicts
	f.node("b", "M", ct.Pod("api", "1"))
	f.node("idle", "S")
	decision := f.decide()
	assert.Equal(t, []string{"idle"}, going(decision))
	assert.Equal(t, BlockedByNoSaving, decision.Verdicts["a"].Blocker.Reason)

	f.in.CachedVerdicts = nil
	assert.Equal(t, []string{"idle", "b"}, going(f.decide()))
}

func TestConsolidationThatLeavesTheFleetNoCheaperWaitsEverLonger(t *testing.T) {
	f := newFixture(t, ct.Type("dear", 4, 16, 0.20), ct.Type("cheap", 4, 16, 0.10))
	f.node("a", "dear", ct.Pod("web", "3"))
	tryInVain := func(after time.Duration) {
		f.now = f.now.Add(after)
		d := f.decide()
		require.Len(t, d.Actions, 1)
		f.in.Ledger = d.Ledger
	}
	for range 1 + futileAttemptsAllowed {
		tryInVain(time.Minute)
	}
	for _, wait := range []time.Duration{time.Hour, 2 * time.Hour} {
		f.now = f.now.Add(wait - time.Second)
		f.blocked("a", BlockedByMoves)
		tryInVain(time.Second)
	}

	f.blocked("a", BlockedByMoves)
	f.Add(ct.Bind(ct.Pod("new", "500m"), "a"))
	assert.Len(t, f.only().Replacements, 1, "a change in demand ends the wait")
}

func TestARemovalThatKeepsBeingUndoneIsNotRepeated(t *testing.T) {
	f := newFixture(t)
	f.node("a", "M", ct.Pod("web", "3"))
	f.node("b", "M", ct.Pod("api", "1"))
	for range 1 + futileAttemptsAllowed {
		f.now = f.now.Add(time.Minute)
		d := f.decide()
		require.Len(t, d.Actions, 1)
		require.Empty(t, d.Actions[0].Replacements)
		f.in.Ledger = d.Ledger
	}
	assert.Len(t, f.only().Replacements, 1, "the pods get a new node, where they fit in any order")
}

func TestLaunchAttemptsThatLowerThePriceNeverBackOff(t *testing.T) {
	now := ct.Now()
	// Nodes for pods that found no room have since made the fleet dearer than it was at first.
	attempts := LaunchAttempts{}.withAttempt(50, now)
	for price := 100.0; price > 1; price-- {
		now = now.Add(time.Second)
		// The actions of one pass all start from the same fleet.
		for range 2 * futileAttemptsAllowed {
			attempts = attempts.withAttempt(price, now)
			require.Nil(t, attempts.blocker(now))
		}
	}
}
