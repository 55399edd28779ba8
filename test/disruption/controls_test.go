package disruption_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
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
