package rollout

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/health"
)

// newEditedFixture returns a pool of both architectures whose class has just had a random edit.
func newEditedFixture(seed uint64) *fixture {
	random := rand.New(rand.NewPCG(seed, 1))
	f := newFixture(1+random.IntN(12), v1.Rollout{FirstWave: 1 + random.Int32N(2), Factor: 1 + random.Int32N(3), OneZoneAtATime: random.IntN(3) == 0})
	f.pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "100%"}}
	f.node("A", clustertest.ZoneA, f.webPod())
	f.nextAfter(time.Minute)
	f.class.Spec.Tags = map[string]string{"team": "a"}
	f.class.Status.Resolved.AMIs[random.IntN(2)].ID = "ami-2"
	if random.IntN(2) == 0 {
		f.class.Spec.UserData = "x"
	}
	return f
}

func TestPredictNamesTheNodesAndWavesThatFollow(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := newEditedFixture(seed)
			forecast := Predict(f.snapshot(), f.pool, f.declared(), f.now)
			assert.Equal(t, forecast.Nodes, len(forecast.Replace)+len(forecast.InPlace))
			const probation = health.DefaultBakeTime
			assert.Equal(t, defaultStartDelay+probation+time.Duration(len(forecast.Waves))*(estimatedReplaceTime+health.DefaultBakeTime), forecast.End.Sub(f.now))
			f.next()
			f.nextAfter(time.Minute)
			assert.Equal(t, forecast.Waves, f.status().Waves)

			// Immediate releases in one step the nodes that waves would come to one after another.
			f = newEditedFixture(seed)
			f.pool.Spec.Rollout = v1.Rollout{Strategy: v1.StrategyImmediate, StartDelay: "0s"}
			f.next()
			var predicted, candidates []string
			for _, n := range forecast.Replace {
				predicted = append(predicted, n.Name())
			}
			for _, candidate := range f.candidates() {
				candidates = append(candidates, candidate.Node.Name())
			}
			assert.ElementsMatch(t, predicted, candidates)
		})
	}
}
