package rollout

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

// factsAt returns those of a gated rollout of three waves, with old nodes left and nothing in its way.
func factsAt(wave, baked int32) facts {
	return facts{
		now: clustertest.Now(), spec: &v1.Rollout{}, needed: true, gated: true, oldNodes: 5, waveProgress: "1 of 2 nodes done",
		progress: &v1.RolloutProgress{StartedAt: &metav1.Time{}, Wave: wave, BakedWaves: baked, Waves: []int32{1, 3, 9}},
	}
}

func TestNextDecidesTheActionOrPhase(t *testing.T) {
	type edit = func(*facts)
	var (
		soon         = clustertest.Now().Add(time.Minute)
		unneeded     = func(f *facts) { f.needed = false }
		unstarted    = func(f *facts) { f.progress.StartedAt = nil }
		rejected     = func(f *facts) { f.rejectedNodes = 1 }
		untried      = func(f *facts) { f.untried = true }
		delayed      = func(f *facts) { f.startAt = soon }
		manual       = func(f *facts) { f.approval = "the strategy is Manual" }
		otherPool    = func(f *facts) { f.waitsFor = "another pool" }
		paused       = func(f *facts) { f.paused = "Paused" }
		inconclusive = func(f *facts) { f.verdict.inconclusive = "web fails on old nodes too" }
		gateFails    = func(f *facts) { f.verdict.failure = &v1.RolloutFailure{} }
		filled       = func(f *facts) { f.refilled = true }
		scheduled    = func(f *facts) { f.waitsForSchedule = true }
		replaced     = func(f *facts) { f.replaced = true }
		ungated      = func(f *facts) { f.gated = false }
		notReady     = func(f *facts) { f.podsNotReady = "web is starting" }
		baked        = func(f *facts) { f.progress.BakeStartedAt = &metav1.Time{} }
		early        = func(f *facts) { f.bakeEnd = soon }
		skipped      = func(f *facts) { f.skipBake = true }
		unproven     = func(f *facts) { f.missingEvidence = "no pod has run" }
		pauseAfter   = func(f *facts) { f.spec.PauseAfterWave = 1 }
		promoted     = func(f *facts) { f.promoted = true }
		noneOld      = func(f *facts) { f.oldNodes = 0 }
		hasFailed    = func(f *facts) { f.progress.Failure = &v1.RolloutFailure{} }
		returning    = func(f *facts) { f.nodesToRollBack = 1 }
		noRollback   = func(f *facts) { f.noRollback = "the stable image is gone" }
	)
	for name, tc := range map[string]struct {
		wave, baked int32
		edits       []edit
		want        decision
	}{
		"is complete with nothing to do":          {0, 0, []edit{unneeded, unstarted}, decision{phase: v1.PhaseComplete}},
		"is not complete with rejected nodes":     {0, 0, []edit{unneeded, unstarted, rejected}, decision{phase: v1.PhaseRollingBack, stuck: true}},
		"finishes a change that was withdrawn":    {0, 0, []edit{unneeded}, decision{action: finish}},
		"begins on a change":                      {0, 0, []edit{unstarted}, decision{action: begin}},
		"is untried in a pool without nodes":      {0, 0, []edit{untried}, decision{phase: v1.PhaseUntried}},
		"waits for further edits":                 {0, 0, []edit{delayed}, decision{phase: v1.PhasePending, until: soon}},
		"waits for approval":                      {0, 0, []edit{manual}, decision{phase: v1.PhaseAwaitingApproval}},
		"waits for another pool":                  {0, 0, []edit{otherPool}, decision{phase: v1.PhasePending}},
		"does not start while paused":             {0, 0, []edit{paused}, decision{phase: v1.PhasePaused}},
		"does not start while inconclusive":       {0, 0, []edit{inconclusive}, decision{phase: v1.PhasePending, stuck: true}},
		"starts the first wave":                   {0, 0, nil, decision{action: startWave}},
		"fills a wave":                            {1, 0, nil, decision{action: refill}},
		"replaces the wave's nodes":               {1, 0, []edit{filled}, decision{phase: v1.PhaseProgressing, stuck: true}},
		"is not stuck on the user's schedule":     {1, 0, []edit{filled, scheduled}, decision{phase: v1.PhaseProgressing}},
		"passes an ungated wave without a bake":   {1, 0, []edit{filled, replaced, ungated}, decision{action: passWave}},
		"does not bake until pods are Ready":      {1, 0, []edit{filled, replaced, notReady}, decision{phase: v1.PhaseProgressing, stuck: true}},
		"starts to bake":                          {1, 0, []edit{filled, replaced}, decision{action: startBake}},
		"bakes for its time":                      {1, 0, []edit{filled, replaced, baked, early}, decision{phase: v1.PhaseBaking, until: soon}},
		"goes on baking while paused":             {1, 0, []edit{filled, replaced, baked, early, paused}, decision{phase: v1.PhasePaused, until: soon}},
		"passes a wave whose bake is skipped":     {1, 0, []edit{filled, replaced, baked, early, skipped}, decision{action: passWave}},
		"holds a wave without evidence":           {1, 0, []edit{filled, replaced, baked, unproven}, decision{phase: v1.PhaseBaking, stuck: true}},
		"holds a wave while inconclusive":         {1, 0, []edit{replaced, baked, inconclusive}, decision{phase: v1.PhaseBaking, stuck: true}},
		"passes a wave that has baked":            {1, 0, []edit{filled, replaced, baked}, decision{action: passWave}},
		"fails even while paused or inconclusive": {1, 0, []edit{gateFails, paused, inconclusive}, decision{action: fail}},
		"waits to be promoted":                    {1, 1, []edit{pauseAfter}, decision{phase: v1.PhaseAwaitingApproval}},
		"goes on once promoted":                   {1, 1, []edit{pauseAfter, promoted}, decision{action: startWave}},
		"adopts the target with blocked nodes":    {3, 3, nil, decision{action: adopt}},
		"goes on replacing blocked nodes":         {3, 3, []edit{filled}, decision{phase: v1.PhaseProgressing, stuck: true}},
		"finishes with no old node left":          {3, 3, []edit{noneOld}, decision{action: finish}},
		"rolls back after a failure":              {1, 0, []edit{hasFailed, returning}, decision{phase: v1.PhaseRollingBack}},
		"is rolled back once the nodes are back":  {1, 0, []edit{hasFailed}, decision{phase: v1.PhaseRolledBack}},
		"stays failed if it cannot roll back":     {1, 0, []edit{hasFailed, returning, noRollback}, decision{phase: v1.PhaseFailed}},
	} {
		t.Run(name, func(t *testing.T) {
			f := factsAt(tc.wave, tc.baked)
			for _, edit := range tc.edits {
				edit(&f)
			}
			got := next(f)
			got.message = ""
			assert.Equal(t, tc.want, got)
		})
	}
}

// randomFacts returns those of a gated rollout that has begun and has not failed.
func randomFacts(seed uint64) facts {
	random := rand.New(rand.NewPCG(seed, 0))
	flip := func() bool { return random.IntN(2) == 0 }
	sometimes := func(text string) string {
		if random.IntN(4) == 0 {
			return text
		}
		return ""
	}
	wave := random.Int32N(4)
	f := factsAt(wave, max(0, wave-random.Int32N(2)))
	f.oldNodes = random.IntN(3)
	f.spec.PauseAfterWave = random.Int32N(3)
	f.startAt = f.now.Add(time.Duration(random.IntN(3)-1) * time.Minute)
	f.bakeEnd = f.now.Add(time.Duration(random.IntN(3)-1) * time.Minute)
	for _, fact := range []*bool{&f.promoted, &f.skipBake, &f.refilled, &f.replaced, &f.waitsForSchedule} {
		*fact = flip()
	}
	for _, fact := range []*string{&f.paused, &f.approval, &f.waitsFor, &f.podsNotReady, &f.missingEvidence} {
		*fact = sometimes("something")
	}
	if flip() {
		f.progress.BakeStartedAt = &metav1.Time{}
	}
	return f
}

func TestAnInconclusiveRolloutReleasesNoOldNodeAndDoesNotFail(t *testing.T) {
	for seed := range uint64(5000) {
		f := randomFacts(seed)
		f.verdict.inconclusive = "web fails on old nodes too"
		forbidden := []action{refill, passWave, fail}
		if f.oldNodes > 0 {
			forbidden = append(forbidden, startWave)
		}
		require.NotContains(t, forbidden, next(f).action, "seed %d", seed)
	}
}

func TestAGatedWavePassesOnlyWithEvidenceAfterItsBake(t *testing.T) {
	passed := 0
	for seed := range uint64(5000) {
		f := randomFacts(seed)
		if next(f).action != passWave {
			continue
		}
		passed++
		require.True(t, f.replaced, "seed %d", seed)
		require.Empty(t, f.missingEvidence, "seed %d", seed)
		require.NotNil(t, f.progress.BakeStartedAt, "seed %d", seed)
		require.True(t, f.skipBake || !f.now.Before(f.bakeEnd), "seed %d", seed)
	}
	assert.Positive(t, passed)
}

func TestAPausedRolloutIsNeverStuck(t *testing.T) {
	for seed := range uint64(5000) {
		f := randomFacts(seed)
		f.paused = "Paused"
		require.False(t, next(f).stuck, "seed %d", seed)
	}
}
