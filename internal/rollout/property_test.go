package rollout

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/catalog"
	"github.com/tenon-sh/tenon/internal/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/resolve"
)

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

func randomSpec(random *rand.Rand) v1.Rollout {
	return v1.Rollout{FirstWave: 1 + random.Int32N(2), Factor: 1 + random.Int32N(3), OneZoneAtATime: random.IntN(3) == 0, OnFailure: v1.OnFailureRollback}
}

// Whatever happens, a bad image never becomes stable or passes the first wave, and a good one ends on every node.
func TestAnySequenceOfEventsConverges(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			w := newWorld(t, 1+random.IntN(8), randomSpec(random))
			anyNode := func() string { return pick(random, append(slices.Sorted(maps.Keys(w.machines)), "none")...) }
			events := []func(){
				func() { w.image(pick(random, "ami-1", "ami-2", "ami-3", neverJoins, goesDown)) },
				func() { w.image(pick(random, "ami-1", "ami-2", "ami-3", neverJoins, goesDown)) },
				func() { w.class.Spec.Tags = map[string]string{"n": fmt.Sprint(random.IntN(3))} },
				func() { w.scaleUp(w.pool, "M", clustertest.ZoneB) },
				func() { w.remove(anyNode()) },
				func() { w.stuck[anyNode()] = true },
				func() { w.frozen = !w.frozen },
				func() { w.pool.Spec.Rollout.Paused = !w.pool.Spec.Rollout.Paused },
				func() { w.pool.Spec.Rollout = randomSpec(random) },
				func() {
					w.request(pick(random, v1.AnnotationRolloutRetry, v1.AnnotationRolloutUndo, v1.AnnotationRolloutRestart))
				},
			}
			for range 25 {
				pick(random, events...)()
				w.run(time.Duration(1+random.IntN(400)) * time.Second)
				s := w.snapshot()
				if stable := s.Revisions[w.status().StableRevision]; stable != nil {
					require.NotContains(t, []string{neverJoins, goesDown}, stable.Spec.Resolved.AMIs[0].ID, "%+v", w.status())
				}
				require.NotEmpty(t, w.pool.Status.LaunchRevisions)
			}
			clear(w.stuck)
			w.frozen, w.pool.Spec.Rollout.Paused = false, false
			w.run(3 * time.Hour)
			w.image("ami-final")
			w.run(24 * time.Hour)
			if len(w.machines) > 0 {
				w.requirePhase(t, v1.PhaseComplete)
				assert.Equal(t, map[string]int{"ami-final": len(w.machines)}, w.images())
			}
		})
	}
}

func TestPredictNamesTheNodesAndWavesThatFollow(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		w := newWorld(t, 1+random.IntN(12), randomSpec(random))
		w.pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "100%"}}
		w.scaleUp(w.pool, "A", clustertest.ZoneA)
		w.run(time.Minute)
		w.class.Spec.Tags = map[string]string{"team": "a"}
		w.class.Status.Resolved.AMIs[random.IntN(2)].ID = "ami-2"
		if random.IntN(2) == 0 {
			w.class.Spec.UserData = "x"
		}
		inputs := resolve.Revision(w.pool, w.class)
		forecast := Predict(w.snapshot(), w.pool, &v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: RevisionName(inputs)}, Spec: inputs}, w.now)
		start := w.now
		w.run(time.Minute)
		assert.Equal(t, forecast.Waves, w.status().Waves, "seed %d", seed)
		w.run(24 * time.Hour)
		assert.Equal(t, claimNames(forecast.Replace), claimNames(w.replaced), "seed %d", seed)
		assert.Equal(t, forecast.Nodes, len(forecast.Replace)+len(forecast.InPlace))
		assert.Equal(t, defaultStartDelay+time.Duration(len(forecast.Waves))*(replaceTime+defaultBakeTime), forecast.End.Sub(start))
	}
}

func TestWhyNoTypes(t *testing.T) {
	in := func(key string, values ...string) v1.Requirement { return clustertest.Require(key, v1.OpIn, values...) }
	const instanceType = "node.kubernetes.io/instance-type"
	twoTypes := in(instanceType, "S", "XXL")
	twoTypes.MinValues = new(int32(2))
	for want, requirements := range map[string][]v1.Requirement{
		"^$":                                 {in(instanceType, "S"), in("team", "a")},
		"none of the 3 instance types.*spot": {in(v1.LabelCapacityType, "spot")},
		"together with the other":            {in(instanceType, "S"), in(v1.LabelInstanceCPU, "8")},
		"no value meets.*team":               {in("team", "a"), in("team", "b")},
		"is 2, and the requirements leave 1": {twoTypes},
	} {
		assert.Regexp(t, want, WhyNoTypes(&v1.NodeTemplate{Spec: v1.NodeTemplateSpec{Requirements: requirements}}, clustertest.SML()))
	}
}

func BenchmarkNext1000Nodes30000Pods(b *testing.B) {
	w := newWorld(b, 1000, v1.Rollout{FirstWave: 100, StartDelay: "0s"})
	for name := range w.machines {
		for i := range 29 {
			pod := clustertest.Pod(fmt.Sprint("app", i), "10m")
			pod.Name += name
			w.Add(clustertest.Bind(pod, name))
		}
	}
	w.image("ami-2")
	w.step()
	w.act()
	s := w.snapshot()
	in := Input{Snapshot: s, Pool: s.Pools[0], Target: s.Revisions[w.status().TargetRevision], Now: w.now, Types: func(*v1.NodePoolRevision) []*catalog.InstanceType { return w.Types }}
	for b.Loop() {
		Next(in)
	}
}
