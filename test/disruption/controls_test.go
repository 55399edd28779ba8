package disruption_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/kube/store"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

func TestWindowHoldsDriftAndEverythingSaysSo(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	opens := time.Now().UTC().Add(6 * time.Hour).Truncate(time.Hour)
	class, pool := h.Class(), eager(h, "m5.large")
	pool.Spec.MinNodes = 1
	pool.Spec.Disruption.Windows = []v1.Window{{Schedule: v1.Schedule(fmt.Sprintf("0 %d * * *", (opens.Hour()+9)%24)), Duration: "1h", TimeZone: "Asia/Tokyo"}}
	h.Create(class, pool)
	h.WaitClaims(pool.Name, 1)
	h.Update(class, func() { h.UseNewImage(class, awssim.ImageFault{}) })

	claim := waitBlocked(h, pool.Name, "OutsideWindow")
	message := claim.Status.Blocker.Message
	assert.Contains(t, h.WaitEvent(&claim, "DisruptionBlocked").Message, message)
	assert.Equal(t, explanation{"Blocked", "Drifted", opens.Format(time.RFC3339), *claim.Status.Blocker}, explain(h, claim.Status.NodeName))
	assert.Regexp(t, `Verdict: +should go as Drifted.*\nKept by: +OutsideWindow`, tenon(h, "explain", "node", claim.Name))
	status := tenon(h, "status")
	assert.Regexp(t, pool.Name+` +1/1 +0 +1 +1 +0 +0% +0% +0.096`, status)
	assert.Contains(t, status, pool.Name+": "+message)
	assert.Equal(t, 1, heldNodes(h, "Drifted", "OutsideWindow"))

	h.Update(pool, func() { pool.Spec.Disruption.Windows[0].Duration = "24h" })
	h.WaitGone(&claim)
}

func TestFreezeKeepsAnEmptyNodeUntilItsEnd(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	today := time.Now().UTC().Truncate(24 * time.Hour)
	day := func(offset int) v1.LocalTime { return v1.LocalTime(today.AddDate(0, 0, offset).Format(time.DateOnly)) }
	pool, web := eager(h, "m5.large"), h.Deployment("web", 1, "1")
	pool.Spec.Disruption.Freezes = []v1.Freeze{{Start: day(-3), End: day(2), TimeZone: "Asia/Tokyo", Description: "sale"}}
	h.Create(h.Class(), pool, web)
	h.WaitAvailable(web)
	claim := h.WaitClaims(pool.Name, 1)[0]
	scale(h, web, 0)

	h.Until("an empty node held by the freeze", func() bool { return heldNodes(h, "Empty", "Freeze") == 1 })
	verdict := explain(h, claim.Name)
	assert.Contains(t, verdict.Blocker.Message, "sale")
	assert.Equal(t, today.AddDate(0, 0, 3).Add(-9*time.Hour).Format(time.RFC3339), verdict.Until, "midnight in Tokyo, after the last day")

	h.Update(pool, func() { pool.Spec.Disruption.Freezes[0].End = day(-2) })
	requireWentAs(h, &claim, v1.ReasonEmpty)
}

func TestHalfLifeKeepsSpareNodesAndLetsThemDecay(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool, web := eager(h, "m5.large"), h.Deployment("web", 4, "1800m")
	pool.Spec.Disruption.ScaleDownHalfLife, pool.Spec.Disruption.Budgets = "10h", []v1.Budget{{Nodes: "100%"}}
	h.Create(h.Class(), pool, web)
	h.WaitAvailable(web)
	claims := h.WaitClaims(pool.Name, 4)
	h.Until("the peak in the ledger", func() bool {
		ledger, err := store.LoadDisruptionLedger(t.Context(), h.Client)
		return err == nil && ledger.Value.Spare[pool.Name].Demand[0] == 4*1800
	})
	scale(h, web, 0)

	h.Until("four empty nodes held by the half-life", func() bool { return heldNodes(h, "Empty", "ScaleDownHalfLife") == 4 })
	until, err := time.Parse(time.RFC3339, explain(h, claims[0].Name).Until)
	require.NoError(t, err)
	// 7,200m are kept, and the first node goes at three and a half nodes of 1,930m.
	assert.WithinDuration(t, time.Now().Add(55*time.Minute), until, 10*time.Minute)

	h.Update(pool, func() { pool.Spec.Disruption.ScaleDownHalfLife = "2s" })
	waitGone(h, claims)
}

// lingering keeps the pool's drains from ending, until the delay is taken out again.
func lingering(pool *v1.NodePool) *v1.NodePool {
	pool.Spec.Disruption.Budgets, pool.Spec.Disruption.DeregistrationDelay = []v1.Budget{{Nodes: "100%"}}, "1h"
	return pool
}

func leaving(h *harness.Test, pools ...string) (claims []v1.NodeClaim) {
	for _, pool := range pools {
		claims = append(claims, slices.DeleteFunc(h.Claims(pool), func(c v1.NodeClaim) bool { return !c.Leaving() })...)
	}
	return claims
}

func TestNodesLeaveOneZoneAtATime(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool := lingering(eager(h, "m5.large"))
	harness.Require(pool, harness.In(corev1.LabelTopologyZone, "us-east-1a", "us-east-1b"))
	pool.Spec.MinNodes, pool.Spec.Disruption.Budgets[0].OneZoneAtATime = 4, true
	h.Create(h.Class(), pool)
	claims := h.WaitClaims(pool.Name, 4)

	h.Update(pool, func() { pool.Spec.MinNodes = 0 })

	h.Until("two nodes leaving, and two waiting for them", func() bool {
		return heldNodes(h, "Empty", "OtherZoneFirst") == 2 && len(leaving(h, pool.Name)) == 2
	})
	first := leaving(h, pool.Name)
	assert.Equal(t, first[0].Status.Instance.Zone, first[1].Status.Instance.Zone)
	h.Update(pool, func() { pool.Spec.Disruption.DeregistrationDelay = "" })
	waitGone(h, claims)
}

// Its budget counts the nodes of every test, so it runs alone.
func TestClusterBudgetSpansPools(t *testing.T) {
	h := suite.Test(t)
	settings := &v1.ClusterSettings{ObjectMeta: metav1.ObjectMeta{Name: v1.ClusterSettingsName}}
	// A pause of the cluster leaves one behind.
	require.NoError(t, client.IgnoreNotFound(h.Client.Delete(t.Context(), settings)))
	settings.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "1"}}
	pool := lingering(eager(h, "m5.large"))
	pool.Spec.MinNodes = 1
	other := pool.DeepCopy()
	other.Name += "-other"
	h.Create(settings, h.Class(), pool, other)
	claims := slices.Concat(h.WaitClaims(pool.Name, 1), h.WaitClaims(other.Name, 1))

	h.Update(other, func() { other.Spec.MinNodes = 0 })
	h.Until("the other pool's node to leave", func() bool { return len(leaving(h, other.Name)) == 1 })
	h.Update(pool, func() { pool.Spec.MinNodes, pool.Spec.Disruption.DeregistrationDelay = 0, "" })

	h.Until("an empty node held by a budget", func() bool { return heldNodes(h, "Empty", "BudgetInUse") == 1 })
	assert.Contains(t, explain(h, claims[0].Name).Blocker.Message, "of the cluster")
	h.Update(other, func() { other.Spec.Disruption.DeregistrationDelay = "" })
	waitGone(h, claims)
}

func heldNodes(h *harness.Test, reason, blocker string) int {
	families, err := h.Controller.Metrics.Gather()
	require.NoError(h.T, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range metric.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			if family.GetName() == "tenon_disruption_held_nodes" && labels["nodepool"] == h.Name && labels["reason"] == reason && labels["blocker"] == blocker {
				return int(metric.GetGauge().GetValue())
			}
		}
	}
	return 0
}

// It pauses the whole cluster and restarts the controller, so it runs alone.
func TestPauseAndRateSurviveARestart(t *testing.T) {
	h := suite.Test(t)
	pool, web := eager(h, "m5.large"), h.Deployment("web", 3, "1500m")
	pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "1", Per: "1h"}}
	assert.Contains(t, tenon(h, "pause"), "Paused voluntary disruption in the cluster")
	h.Create(h.Class(), pool, web)
	h.WaitAvailable(web)
	h.WaitClaims(pool.Name, 3)
	scale(h, web, 0)
	h.Until("three empty nodes held by the pause", func() bool { return heldNodes(h, "Empty", "Paused") == 3 })
	assert.Contains(t, tenon(h, "resume", pool.Name), "the cluster has a pause of its own")
	tenon(h, "resume")
	h.WaitClaims(pool.Name, 2)

	h.RestartController(nil)
	h.Until("two empty nodes held by the rate", func() bool { return heldNodes(h, "Empty", "RateReached") == 2 })
	atRest := h.Claims(pool.Name)
	assert.Equal(t, "RateReached", explain(h, atRest[0].Name).Blocker.Reason)
	assert.Equal(t, atRest, h.Claims(pool.Name), "nothing is written at rest")
}

func TestAvoidZoneSurvivesASelfHeal(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class, pool := h.Class(), eager(h, "m5.large")
	declared := pool.DeepCopy()
	declared.APIVersion, declared.Kind, declared.Spec.MinNodes = v1.APIVersion, v1.KindNodePool, 3
	h.Create(class, pool)
	h.WaitCondition(class, v1.ConditionReady, "True")

	typo := h.Tenon("avoid-zone", "us-east-1z", pool.Name)
	assert.Equal(t, 1, typo.Code)
	assert.Contains(t, typo.Stderr, "choose one of us-east-1a, us-east-1b, us-east-1c")
	assert.Contains(t, h.Tenon("pause", "no-such-pool").Stderr, `there is no pool "no-such-pool"`)
	tenon(h, "avoid-zone", "us-east-1a", pool.Name, "--for", "1h")
	tenon(h, "pause", pool.Name)

	manifest, err := json.Marshal(declared)
	require.NoError(t, err)
	require.NoError(t, h.Client.Patch(t.Context(), pool, client.RawPatch(types.ApplyPatchType, manifest), client.FieldOwner("gitops"), client.ForceOwnership))
	assert.Equal(t, "true", pool.Annotations[v1.AnnotationPaused])
	h.WaitClaims(pool.Name, 3)
	for _, node := range h.Nodes(pool.Name) {
		assert.NotEqual(t, "us-east-1a", node.Labels[corev1.LabelTopologyZone])
	}
	tenon(h, "avoid-zone", "us-east-1a", pool.Name, "--clear")
	h.Get(pool)
	assert.NotContains(t, pool.Annotations, v1.AnnotationAvoidZones)
}

func TestBadRulesAreRefusedWithTheirFieldPath(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	window := func(schedule v1.Schedule, length v1.Duration, zone v1.TimeZone) v1.Disruption {
		return v1.Disruption{Restrictions: v1.Restrictions{Windows: []v1.Window{{Schedule: schedule, Duration: length, TimeZone: zone}}}}
	}
	freeze := func(start, end v1.LocalTime) v1.Disruption {
		return v1.Disruption{Restrictions: v1.Restrictions{Freezes: []v1.Freeze{{Start: start, End: end}}}}
	}
	for _, tc := range []struct {
		rules v1.Disruption
		path  string
	}{
		{window("*/15 22-23,1 1,15 JAN-jun mon-fri", "1h30m", "America/Argentina/Buenos_Aires"), ""},
		{window("@daily", "8h", "UTC"), ""},
		{freeze("2026-12-24T18:00", "2026-12-24"), ""},
		{window("0 24 * * *", "1h", ""), "windows[0].schedule"},
		{window("0 22 * *", "1h", ""), "windows[0].schedule"},
		{window("@daily", "0s", ""), "windows[0].duration"},
		{window("@daily", "1h", "Europe/Berln"), "windows[0].timeZone"},
		{freeze("2026-02-30", "2026-03-01"), "freezes[0].start"},
		{freeze("2026-03-02", "2026-03-01"), "freezes[0].end"},
		{v1.Disruption{ConsolidateAfter: "1hr"}, "consolidateAfter"},
		{v1.Disruption{Budgets: []v1.Budget{{Nodes: "101%"}}}, "budgets[0].nodes"},
		{v1.Disruption{Budgets: []v1.Budget{{Schedule: "@daily"}}}, "budgets[0].duration"},
		{v1.Disruption{Budgets: []v1.Budget{{Per: "0s"}}}, "budgets[0].per"},
		{v1.Disruption{Budgets: []v1.Budget{{Reasons: []v1.DisruptionReason{v1.ReasonInterrupted}}}}, "budgets[0].reasons[0]"},
		{v1.Disruption{Restrictions: v1.Restrictions{AvoidZones: []string{"use1-az1"}}}, "avoidZones[0]"},
		{v1.Disruption{Restrictions: v1.Restrictions{AvoidZones: []string{"us-east-1"}}}, "avoidZones[0]"},
		{v1.Disruption{Restrictions: v1.Restrictions{AvoidZones: []string{"us-gov-west-1a", "us-west-2-lax-1a", "us-east-1-wl1-bos-wlz-1"}}}, ""},
	} {
		pool := h.Pool()
		pool.Spec.Disruption = tc.rules
		if err := h.Client.Create(t.Context(), pool, client.DryRunAll); tc.path == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, "spec.disruption."+tc.path)
		}
	}
}
