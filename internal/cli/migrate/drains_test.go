package migrate

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/rollout"
)

// draining returns a world in which the controller has begun to drain k0.
func draining(t *testing.T) *world {
	w := newWorld(t, 2)
	w.step()
	w.boot()
	require.Contains(t, w.step().Drain, "k0")
	w.editDeparture("k0", func(f *cluster.ForeignDeparture) {
		f.Departure.Phase = v1.PhaseDraining
		f.Departure.DrainStartedAt = &metav1.Time{Time: w.now}
	})
	return w
}

func (w *world) failCheck() {
	w.pool.Spec.Rollout.Gates.Checks = []v1.Check{{Name: "slo"}}
	w.readings = map[string]rollout.Reading{"slo": {At: w.now, Failures: 3}}
}

// reopen ends a departure as the controller does.
func (w *world) reopen(node, why string) {
	w.editDeparture(node, func(f *cluster.ForeignDeparture) {
		f.Departure = nil
		f.Abandoned = &v1.Abandonment{Reason: v1.ReasonDrifted, Message: why, RetryAt: metav1.NewTime(w.now.Add(time.Minute))}
	})
}

func TestWhileTheControllerDrains(t *testing.T) {
	for name, tc := range map[string]struct {
		edit                        func(*world)
		deleted, renewed, withdrawn int
		status                      string
	}{
		"the claim stays while successors are awaited": {edit: func(w *world) {
			w.editDeparture("k0", func(f *cluster.ForeignDeparture) { f.Departure.Waiting = "the new pods are not Ready yet" })
		}, status: "drains node k0: the new pods are not Ready yet"},
		"the claim of a drained node is deleted": {edit: (*world).evict, deleted: 1, status: "waits for Karpenter to remove node k0"},
		"a controller that does not answer is named": {edit: func(w *world) {
			w.editDeparture("k0", func(f *cluster.ForeignDeparture) { f.Departure.Phase = "" })
		}, status: "waits for the controller to take up node k0"},
		"a departure is renewed before its claim is deleted": {edit: func(w *world) {
			w.evict()
			w.now = w.now.Add(departureTTL - time.Second)
		}, renewed: 1, status: "drains node k0"},
		"a departure that has lapsed deletes no claim": {edit: func(w *world) {
			w.evict()
			w.now = w.now.Add(departureTTL)
		}, withdrawn: 1, status: "waits for the controller to reopen node k0"},
		"a held gate keeps a drained node": {edit: func(w *world) {
			w.evict()
			w.pool.Spec.Rollout.Gates.Checks = []v1.Check{{Name: "slo"}}
		}, status: "is held"},
		"a protected pod that came back keeps a drained node": {edit: func(w *world) {
			w.evict()
			pod := ct.Bind(ct.Pod("db", "100m", ct.Tolerate(v1.TaintDisrupted)), "k0")
			pod.CreationTimestamp = metav1.NewTime(w.now)
			w.Add(pod, &policyv1.PodDisruptionBudget{
				ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: "db"}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: ct.App("db")},
			})
		}, withdrawn: 1, status: "leaves node k0 for now: pod default/db"},
		"a node that the controller has reopened gives way": {edit: func(w *world) { w.reopen("k0", "evictions were refused") }, status: "node k1"},
		"a failed gate withdraws the departure":             {edit: (*world).failCheck, withdrawn: 1, status: "has failed, and node k0 is being reopened"},
	} {
		t.Run(name, func(t *testing.T) {
			w := draining(t)
			tc.edit(w)
			step := w.step()
			assert.Len(t, step.Delete, tc.deleted)
			assert.Len(t, step.Renew, tc.renewed)
			assert.Len(t, step.Withdraw, tc.withdrawn)
			assert.Contains(t, step.Status, tc.status)
			assert.False(t, step.Failed)
		})
	}
}

func TestAFailureIsReportedOnceItsNodesAreOpen(t *testing.T) {
	for name, passes := range map[string]func(*world){
		"the controller reopens the node": func(w *world) { w.reopen("k0", "the migration has stopped") },
		"the pods that had left recover": func(w *world) {
			w.editDeparture("k0", func(f *cluster.ForeignDeparture) {
				f.Departure = nil
				f.Abandoned = &v1.Abandonment{Moves: []v1.Move{{Ready: 2}}}
			})
			require.False(w.t, w.step().Failed)
			w.editDeparture("k0", func(f *cluster.ForeignDeparture) { f.Abandoned.Moves = nil })
		},
		"the controller never answers": func(w *world) { w.now = w.now.Add(10 * time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			w := draining(t)
			w.failCheck()
			w.step()
			require.False(t, w.step().Failed)
			passes(w)
			assert.True(t, w.step().Failed)
		})
	}
}

func TestPodsThatFailLateAreTakenBack(t *testing.T) {
	for name, room := range map[string]bool{"the command waits where there is room": true, "the command ends where there is none": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 2)
			w.wave()
			if room {
				w.drop(w.Node("spare", w.pool, "S", ct.ZoneA).Claim)
			}
			w.crash("k0")
			step := w.step()
			require.Len(t, step.TakeBack, 1)
			require.False(t, step.Failed)
			w.pool.Status.FailedMoves = step.TakeBack
			assert.Equal(t, !room, w.step().Failed)
			w.pool.Status.FailedMoves[0].State = v1.MoveTakenBack
			assert.True(t, w.step().Failed)
		})
	}
}

func TestAWaveWithoutEvidenceHasNotBaked(t *testing.T) {
	for name, tc := range map[string]struct {
		edit   func(*world)
		status string
	}{
		"one more node joins it":    {func(*world) {}, "wave 1 of 3 drains node k1"},
		"it is held with its nodes": {func(w *world) { w.pool.Spec.Disruption.Paused = true }, "is held: no pod has run on a new node yet"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 5)
			w.wave()
			w.drop(w.Node("outside", w.pool, "S", ct.ZoneA).Claim)
			ct.Bind(w.pods["k0"], "outside")
			w.bake()
			tc.edit(w)
			step := w.step()
			assert.Contains(t, step.Status, tc.status)
			assert.Zero(t, step.Progress.Rollout.BakedWaves)
		})
	}
}

func TestProgressOfTheFirstReleaseGoesOn(t *testing.T) {
	const stored = `{"rollout":{"startedAt":"2026-06-01T11:50:00Z","waves":[2],"wave":1,"waveStartedAt":"2026-06-01T11:50:00Z"},"moves":[
		{"claim":"k0","startedAt":"2026-06-01T11:50:00Z","replacements":[{"name":"t0","imageID":"ami-1","initialized":true}]},
		{"claim":"k1","startedAt":"2026-06-01T11:50:00Z","replacements":[{"name":"t1","imageID":"ami-1","initialized":true}]}]}`
	w := newWorld(t, 2)
	w.Node("t0", w.pool, "S", ct.ZoneA)
	w.Node("t1", w.pool, "S", ct.ZoneA)
	w.claims[0].DeletionTimestamp = &metav1.Time{Time: w.now}
	require.NoError(t, json.Unmarshal([]byte(stored), &w.progress))
	step := w.step()
	assert.Contains(t, step.Status, "waits for Karpenter to remove node k0")
	assert.Contains(t, step.Drain, "k1")
	assert.Empty(t, step.Delete)
}

func TestANodeIsReopenedWithoutAController(t *testing.T) {
	karpenters := corev1.Taint{Key: v1.TaintKarpenterDisrupted, Effect: corev1.TaintEffectNoSchedule}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "k0"}, Spec: corev1.NodeSpec{
		Taints: []corev1.Taint{karpenters, {Key: v1.TaintDisrupted, Effect: corev1.TaintEffectNoSchedule}},
	}}
	setDeparture("web", &v1.Departure{Phase: v1.PhaseDraining}, ct.Now())(node)
	pod := ct.Bind(ct.Pod("web-abc", "1"), "k0")
	pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "abc"
	cluster.Supersede(pod, ct.Now())
	byNode := func(o client.Object) []string { return []string{o.(*corev1.Pod).Spec.NodeName} }
	c := fake.NewClientBuilder().WithObjects(node, pod).WithIndex(pod, "spec.nodeName", byNode).Build()

	require.NoError(t, reopenWithoutController(t.Context(), c, node))
	reopened, reinstated := &corev1.Node{}, &corev1.Pod{}
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(node), reopened))
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(pod), reinstated))
	assert.Equal(t, []corev1.Taint{karpenters}, reopened.Spec.Taints)
	assert.Empty(t, reopened.Annotations)
	assert.Equal(t, "abc", reinstated.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
}
