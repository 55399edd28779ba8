package migrate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/rollout"
)

// world is a pool of Karpenter's nodes k0, k1 and so on, each filled by one pod, and both controllers' parts.
type world struct {
	*ct.Cluster
	t        *testing.T
	pool     *v1.NodePool
	claims   []Claim
	pods     map[string]*corev1.Pod
	launched []*v1.NodeClaim
	progress Progress
	readings map[string]rollout.Reading
	now      time.Time
}

func newWorld(t *testing.T, nodes int) *world {
	w := &world{Cluster: ct.New(), t: t, pods: map[string]*corev1.Pod{}, now: ct.Now()}
	w.pool = w.Pool("web")
	w.pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "100%"}}
	w.pool.Spec.Rollout.Strategy = v1.StrategyImmediate
	for i, pod := range ct.Pods("web", nodes, "1500m") {
		name := fmt.Sprint("k", i)
		w.drop(w.Node(name, w.pool, "S", ct.ZoneA, pod).Claim)
		w.pods[name] = pod
		w.claims = append(w.claims, Claim{metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelKarpenterNodePool: "web"}}, name})
	}
	return w
}

func (w *world) drop(obj runtime.Object) {
	w.Objects = slices.DeleteFunc(w.Objects, func(o runtime.Object) bool { return o == obj })
}

// step passes the progress through JSON, as if each step were another process's.
func (w *world) step() Step {
	serial := len(w.launched)
	step := Next(Input{
		Snapshot: w.Snapshot(), Claims: w.claims, Pools: map[string]Progress{"web": w.progress}, Pool: "web", Readings: w.readings, Now: w.now,
		ClaimName: func(string) string { serial++; return fmt.Sprint("t", serial) },
	})
	text, err := json.Marshal(step.Progress)
	require.NoError(w.t, err)
	w.progress = Progress{}
	require.NoError(w.t, json.Unmarshal(text, &w.progress))
	for name, spec := range step.Launch {
		w.launched = append(w.launched, w.Claim(name, spec))
	}
	for name, d := range step.Drain {
		setDeparture("web", d, w.now)(w.nodeNamed(name))
	}
	for _, name := range step.Renew {
		renewDeparture(w.now)(w.nodeNamed(name))
	}
	for _, name := range step.Withdraw {
		withdrawDeparture(w.nodeNamed(name))
	}
	for _, deleted := range step.Delete {
		w.claims[slices.IndexFunc(w.claims, func(c Claim) bool { return c.Name == deleted.Name })].DeletionTimestamp = &metav1.Time{Time: w.now}
	}
	return step
}

func (w *world) boot() {
	for _, claim := range w.launched {
		if claim.Status.Instance == nil {
			w.Launch(claim, claim.Spec.InstanceTypes[0], ct.ZoneA, v1.CapacityOnDemand)
			w.Join(claim, w.pool)
		}
	}
}

func (w *world) editDeparture(name string, edit func(*cluster.ForeignDeparture)) {
	f := cluster.ForeignDepartureOf(w.nodeNamed(name))
	edit(&f)
	f.Store(w.nodeNamed(name))
}

// evict plays the controller, which moves the pods of departing nodes to their replacements.
func (w *world) evict() {
	for _, c := range w.claims {
		w.editDeparture(c.Node, func(f *cluster.ForeignDeparture) {
			if f.Departure == nil {
				return
			}
			f.Departure.Phase = v1.PhaseTerminating
			target := "own" + strings.TrimPrefix(c.Name, "k")
			if len(f.Departure.Replacements) > 0 {
				target = f.Departure.Replacements[0]
			}
			ct.Bind(w.pods[c.Name], target)
		})
	}
}

// terminate plays Karpenter, which removes the nodes of deleted claims.
func (w *world) terminate() {
	w.claims = slices.DeleteFunc(w.claims, func(c Claim) bool {
		if c.DeletionTimestamp != nil {
			w.drop(w.nodeNamed(c.Node))
		}
		return c.DeletionTimestamp != nil
	})
}

func (w *world) crash(pod string) {
	status := &w.pods[pod].Status
	status.Conditions[1].Status = corev1.ConditionFalse
	status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}}}
}

func (w *world) nodeNamed(name string) *corev1.Node {
	return w.Objects[slices.IndexFunc(w.Objects, func(o runtime.Object) bool {
		node, ok := o.(*corev1.Node)
		return ok && node.Name == name
	})].(*corev1.Node)
}

// wave takes the moves that start now to their end, and returns the claims that went.
func (w *world) wave() (gone []string) {
	require.Empty(w.t, w.step().Delete)
	w.boot()
	require.Empty(w.t, w.step().Delete)
	w.evict()
	for _, c := range w.step().Delete {
		gone = append(gone, c.Name)
	}
	w.terminate()
	return gone
}

func (w *world) bake() {
	require.Contains(w.t, w.step().Status, "bakes until")
	w.now = w.now.Add(5 * time.Minute)
}

func TestFirstStep(t *testing.T) {
	disruption := func(w *world) *v1.Disruption { return &w.pool.Spec.Disruption }
	for name, tc := range map[string]struct {
		edit   func(*world)
		moves  []string
		status string
	}{
		"one node goes first, whatever the strategy": {func(*world) {}, []string{"k0"}, "0 of 4 nodes moved; wave 1 of 3 starts NodeClaim t1 for node k0"},
		"the pool sizes the wave":                    {func(w *world) { w.pool.Spec.Rollout.FirstWave = 3 }, []string{"k0", "k1", "k2"}, "wave 1 of 2"},
		"a budget counts Karpenter's nodes": {func(w *world) {
			w.pool.Spec.Rollout.FirstWave, disruption(w).Budgets[0].Nodes = 4, "50%"
		}, []string{"k0", "k1"}, "wave 1 of 1"},
		"a node that Karpenter drains uses the budget": {func(w *world) {
			disruption(w).Budgets[0].Nodes, w.claims[3].DeletionTimestamp = "1", &metav1.Time{Time: w.now}
		}, nil, "is used up"},
		"a closed window": {func(w *world) { disruption(w).Windows = []v1.Window{{Schedule: "0 2 * * *", Duration: "1h"}} }, nil, "no window of pool web is open"},
		"a pause":         {func(w *world) { disruption(w).Paused = true }, nil, "paused"},
		"paused rollouts": {func(w *world) { w.pool.Spec.Rollout.Paused = true }, nil, "rollouts are paused"},
		"a protected pod gives way": {func(w *world) {
			w.pods["k0"].Annotations = map[string]string{v1.AnnotationKarpenterDoNotDisrupt: "true"}
		}, []string{"k1"}, "node k1"},
		"a protected claim gives way": {func(w *world) {
			w.claims[0].Annotations = map[string]string{v1.AnnotationKarpenterDoNotDisrupt: "true"}
		}, []string{"k1"}, "node k1"},
		"an empty node is no canary":     {func(w *world) { w.drop(w.pods["k0"]) }, []string{"k1"}, "node k1"},
		"another pool's node stays":      {func(w *world) { w.claims[0].Labels[v1.LabelKarpenterNodePool] = "other"; w.claims = w.claims[:1] }, nil, "no node of Karpenter's left"},
		"a pool at its limit surges":     {func(w *world) { w.pool.Spec.Limits = ct.List("cpu", "8") }, []string{"k0"}, "starts NodeClaim"},
		"no surge still launches first":  {func(w *world) { w.pool.Spec.Rollout.MaxSurge = new(intstr.FromInt32(0)) }, []string{"k0"}, "starts NodeClaim"},
		"pods with nowhere to go stay":   {func(w *world) { w.pool.Spec.Limits = ct.List("cpu", "1") }, nil, "waits: node k0: pod default/web-0"},
		"a pool that cannot launch":      {func(w *world) { w.pool.Status.LaunchRevisions = nil }, nil, "cannot launch"},
		"a pool that is being deleted":   {func(w *world) { w.pool.DeletionTimestamp = &metav1.Time{Time: w.now} }, nil, "being deleted"},
		"a check that has not been read": {func(w *world) { w.pool.Spec.Rollout.Gates.Checks = []v1.Check{{Name: "slo"}} }, nil, `check "slo" has not been read`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 4)
			tc.edit(w)
			step := w.step()
			var moves []string
			for _, m := range step.Progress.Moves {
				moves = append(moves, m.Claim)
			}
			assert.Equal(t, tc.moves, moves)
			assert.Len(t, step.Launch, len(tc.moves))
			assert.Empty(t, step.Delete)
			assert.Contains(t, step.Status, tc.status)
		})
	}
}

func TestWavesGrowAndBake(t *testing.T) {
	w := newWorld(t, 5)
	for _, want := range [][]string{{"k0"}, {"k1"}, {"k2", "k3"}, {"k4"}} {
		assert.Equal(t, want, w.wave())
		assert.True(t, w.progress.Busy())
		w.bake()
	}
	assert.True(t, w.step().Finished)
	assert.False(t, w.progress.Busy())
	assert.Len(t, w.launched, 5)
}

func TestOnceTheReplacementIsUp(t *testing.T) {
	for name, tc := range map[string]struct {
		edit    func(*world)
		drained int
		status  string
	}{
		"the controller is asked to drain": {func(*world) {}, 1, "drains node k0"},
		"a pod has become protected": {func(w *world) {
			w.pods["k0"].Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "true"}
		}, 0, "leaves node k0 for now"},
		"the pool has been paused":    {func(w *world) { w.pool.Spec.Disruption.Paused = true }, 0, "leaves node k0 for now"},
		"rollouts have been paused":   {func(w *world) { w.pool.Spec.Rollout.Paused = true }, 0, "leaves node k0 for now"},
		"other pods have taken it":    {func(w *world) { w.Add(ct.Bind(ct.Pod("other", "1"), "t1")) }, 0, "no longer fits"},
		"the replacement is cordoned": {func(w *world) { w.nodeNamed("t1").Spec.Unschedulable = true }, 0, "takes no pods"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 2)
			w.step()
			waiting := w.step()
			require.Empty(t, waiting.Delete)
			require.Empty(t, waiting.Launch)
			w.boot()
			tc.edit(w)
			step := w.step()
			assert.Empty(t, step.Delete)
			assert.Len(t, step.Drain, tc.drained)
			assert.Len(t, step.Progress.Moves, tc.drained)
			assert.Contains(t, step.Status, tc.status)
		})
	}
}

func TestGatesStopTheMove(t *testing.T) {
	for reason, spoil := range map[string]func(*world){
		v1.FailureWorkloadsUnhealthy: func(w *world) {
			w.wave()
			w.crash("k0")
		},
		v1.FailureNodesUnhealthy: func(w *world) {
			w.wave()
			w.nodeNamed("t1").Status.Conditions[0].Status = corev1.ConditionFalse
		},
		v1.FailureNodesDidNotJoin: func(w *world) {
			w.step()
			w.Launch(w.launched[0], "S", ct.ZoneA, v1.CapacityOnDemand)
			w.step()
			w.drop(w.launched[0])
		},
		v1.FailureCheckFailed: func(w *world) {
			w.wave()
			w.pool.Spec.Rollout.Gates.Checks = []v1.Check{{Name: "slo"}}
			w.readings = map[string]rollout.Reading{"slo": {At: w.now, Failures: 3}}
		},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t, 3)
			spoil(w)
			step := w.step()
			require.NotNil(t, step.Progress.Rollout.Failure, step.Status)
			assert.Equal(t, reason, step.Progress.Rollout.Failure.Reason)
			assert.Empty(t, step.Launch)
			assert.Empty(t, step.Delete)
			assert.False(t, step.Progress.Busy())
		})
	}
}

func TestOnlyRepeatedRefusalsFail(t *testing.T) {
	w := newWorld(t, 1)
	for range 3 {
		require.Len(t, w.step().Launch, 1)
		w.drop(w.launched[len(w.launched)-1])
		require.Empty(t, w.step().Launch)
		w.now = w.now.Add(retryAfter)
	}
	require.NotNil(t, w.progress.Rollout.Failure)
	assert.Contains(t, w.progress.Rollout.Failure.Message, "3 launches in a row failed")
}

func TestARateOutlivesTheNodes(t *testing.T) {
	w := newWorld(t, 3)
	w.pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "1", Per: "1h"}}
	w.wave()
	w.bake()
	for range 2 {
		assert.Contains(t, w.step().Status, "(1 per 1h) is spent")
	}
	w.now = w.now.Add(time.Hour)
	assert.Equal(t, []string{"k1"}, w.wave())
}

func TestAWaveEndsShortOfHeldNodes(t *testing.T) {
	w := newWorld(t, 3)
	w.pool.Spec.Rollout.FirstWave = 3
	w.pods["k1"].Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "true"}
	assert.Equal(t, []string{"k0", "k2"}, w.wave())
	w.bake()
	assert.Contains(t, w.step().Status, "2 of 3 nodes moved; wave 2 of 2 waits: node k1: pod default/web-1 is annotated")
	assert.False(t, w.progress.Busy())
}

func TestAStaticPoolUsesTheNodesItHas(t *testing.T) {
	w := newWorld(t, 2)
	w.pool.Spec.MinNodes, w.pool.Spec.Limits, w.pool.Spec.Rollout.FirstWave = 2, ct.List("nodes", "2"), 2
	w.Node("own0", w.pool, "S", ct.ZoneA)
	w.Node("own1", w.pool, "S", ct.ZoneB)
	assert.Equal(t, []string{"k0", "k1"}, w.wave())
	assert.Empty(t, w.launched)
}
