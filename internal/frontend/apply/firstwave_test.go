package apply

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/drain"
)

func TestADefaultWaitEndsWithTheFirstWaveOrWhenTheUserHoldsIt(t *testing.T) {
	now := time.Date(2027, 1, 6, 12, 0, 0, 0, time.UTC)
	blocked := func(reasons ...string) func(*waitView) {
		return func(v *waitView) {
			for _, reason := range reasons {
				v.Pool.Status.Rollout.Blockers = append(v.Pool.Status.Rollout.Blockers, v1.RolloutBlocker{Blocker: v1.Blocker{Reason: reason}})
			}
		}
	}
	baking := func(since time.Duration, bakeTime v1.Duration) func(*waitView) {
		return func(v *waitView) {
			s := &v.Pool.Status.Rollout
			s.WaveStartedAt, s.BakeStartedAt = s.StartedAt, &metav1.Time{Time: now.Add(-since)}
			v.Pool.Spec.Rollout.BakeTime = bakeTime
		}
	}
	var (
		window = func(v *waitView) {
			v.Pool.Spec.Disruption.Windows = []v1.Window{{Schedule: "0 22 * * *", Duration: "1h"}}
		}
		canary = func(v *waitView) { v.Pool.Status.Rollout.Canaries = []string{"a"} }
	)
	type edits []func(*waitView)
	for name, tc := range map[string]struct {
		edits edits
		want  Outcome
	}{
		"a wave that is under way":              {nil, Working},
		"a wave that has baked":                 {edits{func(v *waitView) { v.Pool.Status.Rollout.BakedWaves = 1 }}, Reached},
		"an update in place":                    {edits{func(v *waitView) { v.Pool.Status.Rollout.StartedAt = nil }}, Reached},
		"a pool without nodes":                  {edits{func(v *waitView) { v.Pool.Status.Rollout.Phase = v1.PhaseUntried }}, Reached},
		"a rollout without gates":               {edits{func(v *waitView) { v.Pool.Spec.Rollout.Strategy = v1.StrategyImmediate }}, Reached},
		"a closed window":                       {edits{window}, Held},
		"a window that closes on the canary":    {edits{window, canary}, Working},
		"a closed window and too few nodes":     {edits{window, func(v *waitView) { v.Pool.Spec.MinNodes = 1 }}, Working},
		"a paused cluster":                      {edits{func(v *waitView) { v.settings.Spec.Disruption.Paused = true }}, Held},
		"nodes that users protect":              {edits{blocked(drain.DoNotDisrupt, drain.RunningJob, drain.NoController, drain.LocalVolume, disruption.BlockedByAge)}, Held},
		"a node that waits for its budget":      {edits{blocked(drain.DoNotDisrupt, disruption.BlockedByBudget)}, Working},
		"a bake that ends within the timeout":   {edits{baking(10*time.Minute, "30m")}, Working},
		"a long bake that has only begun":       {edits{baking(time.Minute, "3h")}, Working},
		"a long bake that has been well so far": {edits{baking(10*time.Minute, "3h")}, Held},
		"settings that are not yet seen": {edits{func(v *waitView) {
			v.Pool.Status.Rollout.StartedAt = nil
			v.settings.Spec.Networking.ReservedInterfaces = 1
		}}, Working},
	} {
		t.Run(name, func(t *testing.T) {
			view := waitView{
				PoolView: PoolView{Pool: &v1.NodePool{}, Leader: controller.LeaderInfo{Held: true, Resident: true}},
				settings: &v1.ClusterSettings{}, target: &v1.NodePoolRevision{},
			}
			view.Pool.Status.Conditions = []metav1.Condition{{Type: v1.ConditionReady, Status: metav1.ConditionTrue}}
			view.Pool.Status.Rollout.StartedAt = &metav1.Time{Time: now.Add(-15 * time.Minute)}
			view.Pool.Status.Rollout.Waves = []int32{1, 2}
			for _, edit := range tc.edits {
				edit(&view)
			}
			assert.Equal(t, tc.want, view.readiness(GoalAuto, now, now.Add(2*time.Hour)).Outcome)
		})
	}
}
