package rollout

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cluster/clustertest"
)

func TestHundredNodesInADay(t *testing.T) {
	w := newWorld(t, 100, v1.Rollout{Factor: 2, Duration: "24h", StartDelay: "0s"})
	start := w.now
	w.image("ami-2")
	for wave, released := range []int{1, 2, 4, 8, 16, 32, 64, 100} {
		w.run(3*time.Hour - time.Second)
		require.Len(t, w.replaced, released)
		require.EqualValues(t, wave+1, w.status().Wave)
		require.Equal(t, start.Add(time.Duration(wave)*3*time.Hour), w.status().WaveStartedAt.UTC())
		require.Equal(t, start.Add(24*time.Hour), w.status().EstimatedEnd.UTC())
		w.requirePhase(t, v1.PhaseBaking)
		w.run(time.Second)
	}
	w.requirePhase(t, v1.PhaseComplete)
	assert.Equal(t, map[string]int{"ami-2": 100}, w.images())
	assert.Equal(t, w.status().TargetRevision, w.status().StableRevision)
	assert.Equal(t, start.Add(3*time.Hour), w.pool.Status.BakedImages[1].BakedAt.UTC())
}

func TestPlanWaves(t *testing.T) {
	steps := []intstr.IntOrString{intstr.FromInt32(2), intstr.FromString("1%"), intstr.FromString("25%"), intstr.FromString("50%")}
	for name, tc := range map[string]struct {
		spec     v1.Rollout
		stops    []int
		canaries int
		want     []int32
	}{
		"defaults":               {v1.Rollout{}, []int{37}, 1, []int32{1, 2, 4, 8, 16, 32, 37}},
		"a large first wave":     {v1.Rollout{FirstWave: 5, Factor: 3}, []int{50}, 1, []int32{5, 15, 45, 50}},
		"factor 1":               {v1.Rollout{FirstWave: 2, Factor: 1}, []int{7}, 1, []int32{2, 4, 6, 7}},
		"steps that do not grow": {v1.Rollout{Steps: steps}, []int{30}, 1, []int32{2, 8, 15, 30}},
		"three images":           {v1.Rollout{}, []int{10}, 3, []int32{3, 6, 10}},
		"zones":                  {v1.Rollout{}, []int{3, 6, 9}, 1, []int32{1, 2, 3, 6, 9}},
		"fewer nodes than one":   {v1.Rollout{FirstWave: 10}, []int{3}, 1, []int32{3}},
	} {
		assert.Equal(t, tc.want, planWaves(&tc.spec, nil, tc.stops, tc.canaries), name)
	}
}

func TestScaleUpsUseTheStableRevisionUntilTheFirstWaveHasBaked(t *testing.T) {
	w := newWorld(t, 4, v1.Rollout{})
	stable := w.status().StableRevision
	w.image("ami-2")
	w.run(firstBake)
	target := w.status().TargetRevision
	assert.Equal(t, []string{stable, target}, w.pool.Status.LaunchRevisions)
	assert.True(t, Shielded(w.snapshot()).Has(w.on("ami-2").Claim.Name))
	w.scaleUp(w.pool, "M", clustertest.ZoneA)
	w.run(firstBake)
	assert.Equal(t, []string{target}, w.pool.Status.LaunchRevisions)
	assert.Empty(t, Shielded(w.snapshot()))
	w.run(time.Hour)
	assert.Equal(t, map[string]int{"ami-2": 5}, w.images())
}

func TestFirstWaveHasAWorkingCanaryForEachImage(t *testing.T) {
	w := newWorld(t, 0, v1.Rollout{})
	w.launch(w.pool, w.status().TargetRevision, "M", clustertest.ZoneA, nil)
	for _, typeName := range []string{"M", "M", "A", "A"} {
		w.now = w.now.Add(time.Minute)
		w.scaleUp(w.pool, typeName, clustertest.ZoneA)
	}
	w.run(time.Minute)
	w.image("ami-2")
	w.run(firstBake)
	assert.Equal(t, map[string]int{"ami-1": 2, "ami-2": 1, "ami-1-arm": 1, "ami-2-arm": 1}, w.images())
	for _, n := range w.replaced {
		assert.NotEmpty(t, n.Pods)
	}
}

func TestBakeStartsOnceDisplacedPodsHaveLanded(t *testing.T) {
	w := newWorld(t, 3, v1.Rollout{StartDelay: "0s"})
	w.image("ami-2")
	w.step()
	w.act()
	pod := w.Objects[slices.IndexFunc(w.Objects, onNode(w.on("ami-2").Claim.Name))].(*corev1.Pod)
	pod.Spec.NodeName, pod.Status.Conditions = "", nil
	w.run(time.Hour)
	w.requirePhase(t, v1.PhaseProgressing)
	assert.Contains(t, w.status().NextStep, "ReplicaSet default/web has 2 of 3 pods ready")

	clustertest.Bind(pod, w.on("ami-2").Claim.Name)
	w.Pending(clustertest.Pods("web", 1, "100")...)
	w.Objects[len(w.Objects)-1].(*corev1.Pod).Name = "newcomer"
	w.run(time.Minute)
	w.requirePhase(t, v1.PhaseBaking)
}

func TestBlockedNodesStarveNoOthers(t *testing.T) {
	w := newWorld(t, 6, v1.Rollout{})
	w.stuck["n0001"], w.stuck["n0002"] = true, true
	w.machines["n0003"].Node.Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "true"}
	w.stuck["n0003"] = true
	w.image("ami-2")
	w.run(2 * time.Hour)
	assert.Equal(t, map[string]int{"ami-1": 3, "ami-2": 3}, w.images())
	w.requirePhase(t, v1.PhaseProgressing)
	assert.Contains(t, w.status().NextStep, "its pods fit nowhere")

	clear(w.stuck)
	w.machines["n0003"].Node.Annotations = nil
	w.run(2 * time.Hour)
	w.requirePhase(t, v1.PhaseComplete)
}

func TestOneBlockedNodeDoesNotKeepTheTargetFromBecomingStable(t *testing.T) {
	w := newWorld(t, 7, v1.Rollout{})
	w.stuck["n0001"] = true
	w.image("ami-2")
	w.run(2 * time.Hour)
	w.image(crashesPods)
	w.run(2 * time.Hour)
	assert.Equal(t, map[string]int{"ami-1": 1, "ami-2": 6}, w.images())
}

func TestOneZoneAtATime(t *testing.T) {
	w := newWorld(t, 9, v1.Rollout{OneZoneAtATime: true})
	w.image("ami-2")
	w.run(firstBake)
	assert.Equal(t, []int32{1, 2, 3, 6, 9}, w.status().Waves)
	w.run(time.Hour)
	var zones []string
	for _, n := range w.replaced {
		zones = append(zones, n.Zone())
	}
	assert.Equal(t, []string{clustertest.ZoneA, clustertest.ZoneB, clustertest.ZoneC}, slices.Compact(zones))
	w.requirePhase(t, v1.PhaseComplete)
}

func TestImmediateReleasesAllAndJudgesNothing(t *testing.T) {
	w := newWorld(t, 5, v1.Rollout{Strategy: v1.StrategyImmediate})
	w.image(crashesPods)
	w.run(time.Minute)
	assert.Equal(t, map[string]int{crashesPods: 5}, w.images())
	w.requirePhase(t, v1.PhaseComplete)
}

func TestApproval(t *testing.T) {
	for name, spec := range map[string]v1.Rollout{
		"Manual":                          {Strategy: v1.StrategyManual},
		"maxReplacedNodes":                {MaxReplacedNodes: new(intstr.FromInt32(3))},
		"maxReplacedNodes with Immediate": {MaxReplacedNodes: new(intstr.FromString("75%")), Strategy: v1.StrategyImmediate},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 4, spec)
			w.request(v1.AnnotationRolloutPromote)
			w.run(time.Minute)
			w.image("ami-2")
			w.run(time.Hour)
			w.requirePhase(t, v1.PhaseAwaitingApproval)
			assert.Empty(t, w.replaced, "an earlier promotion approves nothing")

			w.request(v1.AnnotationRolloutPromote)
			w.run(time.Hour)
			w.requirePhase(t, v1.PhaseComplete)
			w.request(v1.AnnotationRolloutRestart)
			w.run(time.Hour)
			w.requirePhase(t, v1.PhaseAwaitingApproval)
		})
	}
}

func TestPauseAndPromote(t *testing.T) {
	w := newWorld(t, 8, v1.Rollout{PauseAfterWave: 2, BakeTime: "1h"})
	w.image("ami-2")
	w.run(firstBake)
	w.request(v1.AnnotationRolloutPromote)
	w.run(time.Second)
	assert.Len(t, w.replaced, 2, "a promotion ends one bake")
	w.run(24 * time.Hour)
	w.requirePhase(t, v1.PhaseAwaitingApproval)

	w.pool.Spec.Rollout.Paused, w.pool.Spec.Rollout.PromotedRevision = true, w.status().TargetRevision
	w.run(24 * time.Hour)
	w.requirePhase(t, v1.PhasePaused)
	assert.Len(t, w.replaced, 2)
	w.pool.Spec.Rollout.Paused = false
	w.run(24 * time.Hour)
	w.requirePhase(t, v1.PhaseComplete)
}

func TestNewerChangeSupersedesAndATagDoesNot(t *testing.T) {
	w := newWorld(t, 8, v1.Rollout{})
	w.image("ami-2")
	w.run(7 * time.Minute)
	w.class.Spec.Tags = map[string]string{"team": "a"}
	w.run(time.Second)
	assert.EqualValues(t, 2, w.status().Wave)

	w.image("ami-3")
	assert.Empty(t, Nominations(w.snapshot(), w.now))
	w.run(time.Minute)
	assert.EqualValues(t, 1, w.status().Wave)
	assert.Equal(t, v1.OutcomeSuperseded, w.pool.Status.History[0].Outcome)
	w.run(time.Hour)
	assert.Equal(t, map[string]int{"ami-3": 8}, w.images())
}

func TestReleasedNodesWaitWhileStatusLagsBehindAnEdit(t *testing.T) {
	w := newWorld(t, 2, v1.Rollout{})
	w.frozen = true
	w.image("ami-2")
	w.run(firstBake)
	require.Len(t, Nominations(w.snapshot(), w.now), 1)
	w.image("ami-1")
	assert.Empty(t, Nominations(w.snapshot(), w.now))
	w.frozen = false
	w.run(time.Second)
	w.requirePhase(t, v1.PhaseComplete)
	assert.Empty(t, w.replaced, "reverting an edit clears it")
}

func TestIgnoredFieldReachesNewNodesOnly(t *testing.T) {
	w := newWorld(t, 2, v1.Rollout{Ignore: []v1.DriftField{"image"}})
	w.image("ami-2")
	w.run(time.Hour)
	w.scaleUp(w.pool, "M", clustertest.ZoneA)
	w.run(time.Hour)
	assert.Equal(t, map[string]int{"ami-1": 2, "ami-2": 1}, w.images())
	w.pool.Spec.Rollout.Ignore = nil
	w.run(time.Hour)
	assert.Equal(t, map[string]int{"ami-2": 3}, w.images())
}

func TestScheduledRestartReplacesEachNodeOnce(t *testing.T) {
	w := newWorld(t, 3, v1.Rollout{})
	w.pool.Spec.Rollout.RestartAt = w.now.Add(time.Hour).Format(time.RFC3339)
	w.run(time.Hour)
	assert.Empty(t, w.replaced)
	w.run(24 * time.Hour)
	assert.Len(t, w.replaced, 3)
	w.requirePhase(t, v1.PhaseComplete)
}

func TestLostStatusReplacesNothingAndKeepsTheGates(t *testing.T) {
	w := newWorld(t, 5, v1.Rollout{})
	w.pool.Status = v1.NodePoolStatus{}
	w.image(crashesPods)
	w.run(time.Hour)
	w.requirePhase(t, v1.PhaseRolledBack)
	assert.Len(t, w.replaced, 2)
}

func TestHistoryAndRevisionsAreBounded(t *testing.T) {
	w := newWorld(t, 1, v1.Rollout{})
	for i := range 25 {
		w.image(fmt.Sprint("ami-v", i))
		w.run(time.Hour)
	}
	assert.Len(t, w.pool.Status.History, maxHistory)
	assert.Len(t, w.pool.Status.BakedImages, maxBakedImages)
	assert.Len(t, Unreferenced(w.snapshot(), w.pool), 26-maxHistory)
}
