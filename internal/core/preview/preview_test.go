package preview_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
)

// general returns a fleet with six M nodes, two in each zone, that each run a pod of 3 CPUs.
func general(t *testing.T) (*fleet, *v1.NodePool, *v1.EC2NodeClass) {
	f := newFleet(t)
	pool := f.addPool("general")
	for i := range 6 {
		f.addNode(pool, "M", zones()[i%3], clustertest.Pod("web", "3"))
	}
	f.step()
	return f, pool.DeepCopy(), f.class.DeepCopy()
}

func text(pools []preview.Pool) (all string) {
	for i := range pools {
		all += pools[i].Summary() + "\n" + pools[i].Details()
	}
	return all
}

func TestAPoolAndItsClassAreCountedTogether(t *testing.T) {
	f, pool, class := general(t)
	class.Spec.Tags = map[string]string{"team": "a|b"}
	pool.Spec.Template.Spec.Requirements = []v1.Requirement{
		clustertest.Require(corev1.LabelTopologyZone, v1.OpNotIn, clustertest.ZoneA),
	}
	f.snapshot().Node("n0001").Pods[0].Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "true"}
	got := f.preview(preview.Change{Pools: []*v1.NodePool{pool}, Classes: []*v1.EC2NodeClass{class}})

	require.Len(t, got, 1)
	assert.Equal(t, `Pool "general": 2 of 6 nodes will be replaced and 4 updated in place, but the change would never finish.`, got[0].Summary())
	assert.Equal(t, []string{"n0001", "n0004"}, got[0].ReplacedNodes)
	assert.Equal(t, []int32{1, 2}, got[0].Waves)
	for _, want := range []string{"us-east-1a", "tags[team] unset -> a|b (4)", "waves    1, 2; about ", "blocked  1 node: ", "web-n0001", "cost     $1.20/h -> $1.20/h"} {
		assert.Contains(t, got[0].Details(), want)
	}
	assert.Contains(t, got[0].Markdown(), `tags\[team\] unset -\> a\|b`)
}

func TestAPreviewNamesAPodThatNothingWouldRecreate(t *testing.T) {
	f, _, class := general(t)
	class.Status.Resolved.AMIs[0].ID = "ami-2"
	f.snapshot().Node("n0001").Pods[0].OwnerReferences = nil
	got := f.preview(preview.Change{Classes: []*v1.EC2NodeClass{class}})

	require.Len(t, got, 1)
	assert.Equal(t, 1, *got[0].Blocked)
	assert.Contains(t, got[0].Details(), "has no controller that would recreate it")
}

func TestWhatAPreviewSaysOfEachChange(t *testing.T) {
	newImage := func(class *v1.EC2NodeClass) []*v1.EC2NodeClass {
		class.Status.Resolved.AMIs[0].ID = "ami-2"
		return []*v1.EC2NodeClass{class}
	}
	only := func(types ...string) []v1.Requirement {
		return []v1.Requirement{clustertest.Require(corev1.LabelInstanceTypeStable, v1.OpIn, types...)}
	}
	for name, tc := range map[string]struct {
		edit func(*v1.NodePool, *v1.EC2NodeClass, *preview.Change)
		want []string
	}{
		"no edit": {func(*v1.NodePool, *v1.EC2NodeClass, *preview.Change) {}, []string{"0 of 6 nodes will be replaced."}},
		"a class alone": {func(_ *v1.NodePool, class *v1.EC2NodeClass, c *preview.Change) {
			c.Pools, c.Classes = nil, newImage(class)
		},
			[]string{"6 of 6 nodes", "image ami-1 -> ami-2 (6)", "1, 2, 4, 6"}},
		"larger types": {func(pool *v1.NodePool, _ *v1.EC2NodeClass, _ *preview.Change) {
			pool.Spec.Template.Spec.Requirements = only("L")
		},
			[]string{"6 of 6 nodes", "$1.20/h -> $2.40/h"}},
		"types too small": {func(pool *v1.NodePool, _ *v1.EC2NodeClass, _ *preview.Change) {
			pool.Spec.Template.Spec.Requirements = only("S")
		},
			[]string{"6 nodes: no room for their pods", "ReplicaSet default/web would fit no pool"}},
		"a higher minimum": {func(pool *v1.NodePool, _ *v1.EC2NodeClass, _ *preview.Change) { pool.Spec.MinNodes = 8 },
			[]string{"0 of 6 nodes will be replaced and 2 launched", "$1.20/h -> $1.40/h"}},
		"a new pool": {func(pool *v1.NodePool, _ *v1.EC2NodeClass, _ *preview.Change) {
			pool.Name, pool.Spec.MinNodes = "new", 1
		},
			[]string{`Pool "new": 1 node will be launched`, "$0.00/h -> $0.10/h"}},
		"a window": {func(pool *v1.NodePool, class *v1.EC2NodeClass, c *preview.Change) {
			pool.Spec.Disruption.Windows, c.Classes = []v1.Window{{Schedule: "0 2 * * sat", Duration: "4h", TimeZone: "Europe/Berlin"}}, newImage(class)
		}, []string{"waits    no window of pool general is open", "2026-06-06 00:00"}},
		"too many": {func(pool *v1.NodePool, class *v1.EC2NodeClass, c *preview.Change) {
			pool.Spec.Rollout.MaxReplacedNodes, c.Classes = new(intstr.FromString("50%")), newImage(class)
		}, []string{"maxReplacedNodes"}},
		"a deletion": {func(_ *v1.NodePool, _ *v1.EC2NodeClass, c *preview.Change) {
			c.Pools, c.Deleted = nil, []string{"general"}
		},
			[]string{"its 6 nodes will be drained and terminated", "would fit no pool", "$1.20/h -> $0.00/h"}},
		"a rename": {func(pool *v1.NodePool, _ *v1.EC2NodeClass, c *preview.Change) {
			pool.Name, c.Deleted = "new", []string{"general"}
		},
			[]string{"$1.20/h -> $0.00/h, and $1.20/h more in other pools"}},
		"a missing class": {func(pool *v1.NodePool, _ *v1.EC2NodeClass, _ *preview.Change) {
			pool.Spec.Template.Spec.NodeClassRef.Name = "absent"
		},
			[]string{"is unknown", `EC2NodeClass "absent" does not exist`, "$1.20/h -> unknown"}},
	} {
		t.Run(name, func(t *testing.T) {
			f, pool, class := general(t)
			change := preview.Change{Pools: []*v1.NodePool{pool}}
			tc.edit(pool, class, &change)
			before, err := json.Marshal(f.Objects)
			require.NoError(t, err)
			got := f.preview(change)
			for _, want := range tc.want {
				assert.Contains(t, text(got), want)
			}
			assert.Equal(t, name == "too many", got[0].OverLimit)
			after, err := json.Marshal(f.Objects)
			require.NoError(t, err)
			assert.JSONEq(t, string(before), string(after), "a preview changes nothing")
		})
	}
}

func TestAFailedDeclarationIsNotPredictedToRollAgain(t *testing.T) {
	f, pool, _ := general(t)
	f.class.Status.Resolved.AMIs[0].ID = "ami-bad"
	f.step()
	f.pools[0].Status.Rollout.Failure = &v1.RolloutFailure{}
	assert.Contains(t, text(f.preview(preview.Change{Pools: []*v1.NodePool{pool}})), "0 of 6 nodes will be replaced.\n  warning  this declaration has failed")
	pool.Spec.Rollout.RetryToken = "again"
	assert.Contains(t, text(f.preview(preview.Change{Pools: []*v1.NodePool{pool}})), "6 of 6 nodes will be replaced")
}

func TestUnknownFiguresAreNullInJSON(t *testing.T) {
	f, _, _ := general(t)
	encoded, err := json.Marshal(f.preview(preview.Change{UnresolvedClasses: map[string]string{"default": "known after apply"}}))
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"unknown":"known after apply","nodes":6,"replace":null,"inPlace":null,"blocked":null`)
}

func randomEdit(random *rand.Rand, pool *v1.NodePool, class *v1.EC2NodeClass) {
	template := &pool.Spec.Template
	some := func(all ...string) []string {
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		return all[:1+random.IntN(len(all))]
	}
	require := func(key string, values []string) {
		template.Spec.Requirements = append(slices.DeleteFunc(template.Spec.Requirements, func(r v1.Requirement) bool { return r.Key == key }),
			clustertest.Require(key, v1.OpIn, values...))
	}
	value := fmt.Sprint("v", random.IntN(3))
	edits := []func(){
		func() { class.Status.Resolved.AMIs[0].ID = "ami-" + value },
		func() { class.Spec.Tags = map[string]string{"team": value} },
		func() { class.Spec.UserData = value },
		func() { class.Spec.Kubelet = &v1.KubeletConfiguration{MaxPods: new(50 + random.Int32N(2))} },
		func() { require(corev1.LabelTopologyZone, some(zones()...)) },
		func() { require(corev1.LabelTopologyZone, some(zones()...)) },
		func() { require(corev1.LabelInstanceTypeStable, some("S", "M", "L")) },
		func() { require(corev1.LabelInstanceTypeStable, some("S", "M", "L")) },
		func() { template.Metadata.Labels["tier"] = v1.LabelValue(value) },
		func() { template.Metadata.Annotations = map[string]string{"owner": value} },
		func() { template.Spec.Taints = []v1.Taint{{Key: value, Effect: corev1.TaintEffectPreferNoSchedule}} },
		func() { template.Spec.TerminationGracePeriod = "1h" },
		func() { pool.Spec.Rollout.Ignore = []v1.DriftField{"userData"} },
		func() { pool.Spec.Rollout.Strategy = v1.StrategyImmediate },
		func() { pool.Spec.Weight = 1 + random.Int32N(9) },
	}
	edits[random.IntN(len(edits))]()
}

func TestPredictedNodesAreExactlyThoseReplaced(t *testing.T) {
	var none, some, all int
	for seed := range uint64(80) {
		random, f := rand.New(rand.NewPCG(seed, 0)), newFleet(t)
		for _, name := range []string{"a", "b"} {
			pool := f.addPool(name)
			for range 1 + random.IntN(8) {
				f.addNode(pool, []string{"S", "M", "L"}[random.IntN(3)], zones()[random.IntN(3)], clustertest.Pod(name, "1500m", clustertest.Select("team", name)))
			}
		}
		f.step()
		for edit := range 3 {
			change := preview.Change{Pools: []*v1.NodePool{f.pools[random.IntN(2)].DeepCopy()}, Classes: []*v1.EC2NodeClass{f.class.DeepCopy()}}
			for range 1 + random.IntN(3) {
				randomEdit(random, change.Pools[0], change.Classes[0])
			}
			predicted := f.preview(change)
			clear(f.gone)
			f.apply(change)
			for _, p := range predicted {
				require.ElementsMatch(t, p.ReplacedNodes, f.gone[p.Name], "seed %d, edit %d: %s", seed, edit, text(predicted))
				switch *p.Replace {
				case 0:
					none++
				case *p.Nodes:
					all++
				default:
					some++
				}
			}
		}
	}
	assert.Greater(t, min(none, some, all), 20, "the edits should cover every outcome")
}

// largeFleet returns a fleet that can launch from EC2's whole catalogue, with 30 pods on each node.
func largeFleet(b *testing.B, nodes int) *fleet {
	f := newFleet(b, workload.Types(nil)...)
	f.addPool("general").Spec.Template.Spec.Requirements = workload.Requirements()
	f.step()
	pods := workload.Generate(workload.Deployments, 30*nodes, 1).Pods()
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	for i := range nodes {
		f.addNode(f.pools[0], "m6a.12xlarge", zones()[i%3], pods[30*i:30*i+30]...)
	}
	f.step()
	return f
}

// BenchmarkPreview previews a new image for 1,000 nodes that run 30,000 pods.
func BenchmarkPreview(b *testing.B) {
	f := largeFleet(b, 1000)
	class, s := f.class.DeepCopy(), f.snapshot()
	class.Status.Resolved.AMIs[0].ID = "ami-2"
	for b.Loop() {
		got := preview.Compute(s, preview.Change{Classes: []*v1.EC2NodeClass{class}}, f.types, f.now).Pools
		require.Equal(b, 1000, *got[0].Replace)
		require.Zero(b, *got[0].Blocked)
	}
}

// BenchmarkSettling previews a new image for a wasteful fleet whose consolidation is turned on in the same change.
func BenchmarkSettling(b *testing.B) {
	for _, nodes := range []int{45, 400} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			f := largeFleet(b, nodes)
			pool, class, s := f.pools[0].DeepCopy(), f.class.DeepCopy(), f.snapshot()
			pool.Spec.Disruption = v1.Disruption{}
			class.Status.Resolved.AMIs[0].ID = "ami-2"
			for b.Loop() {
				got := preview.Compute(s, preview.Change{Pools: []*v1.NodePool{pool}, Classes: []*v1.EC2NodeClass{class}}, f.types, f.now)
				require.NotNil(b, got.Total.CostPerHourSettled)
				require.Less(b, *got.Total.CostPerHourSettled, *got.Pools[0].CostPerHourAfter)
			}
		})
	}
}
