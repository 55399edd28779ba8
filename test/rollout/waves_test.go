package rollout_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

// hook is a webhook that remembers its events.
type hook struct {
	mu     sync.Mutex
	events []string
	refuse atomic.Bool
}

func (h *hook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if h.refuse.Load() {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	var body struct{ Event string }
	if json.NewDecoder(r.Body).Decode(&body) == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.events = append(h.events, body.Event)
	}
}

func (h *hook) got(events ...string) func() bool {
	return func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		return slices.Equal(h.events, events)
	}
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestGoodImageRollsOutAtTheLimitAndCanBeUndone(t *testing.T) {
	t.Parallel()
	harness.Program(t, "tenon") // Built now, so that the watch starts before the rollout ends.
	told := &hook{}
	f := newFleet(t, 4, func(f *fleet) {
		f.pool.Spec.Limits = corev1.ResourceList{v1.ResourceNodes: resource.MustParse("4")}
		f.pool.Spec.Rollout.Webhook = &v1.Endpoint{URL: serve(t, told)}
	})
	image := f.newImage(awssim.ImageFault{})

	shown := f.rollout("status", "--watch", "--timeout", "5m")
	assert.Contains(t, shown, "Wave 3 of 3")
	assert.Contains(t, shown, "[#|")
	assert.Contains(t, shown, "Complete: 4 of 4 nodes are up to date")
	f.waitImage(image)
	assert.Equal(t, 8, f.launched(), "each node is replaced once")
	f.Get(f.pool)
	assert.Equal(t, f.status().TargetRevision, f.status().StableRevision)
	assert.True(t, slices.ContainsFunc(f.pool.Status.BakedImages, func(b v1.BakedImage) bool { return b.ID == image }))
	assert.Regexp(t, `Complete +4 +image al2023@v20261101 -> `+image, f.rollout("history"))
	f.WaitCondition(f.class, v1.ConditionRolledOut, metav1.ConditionTrue)
	f.Until("the webhook told", told.got("RolloutStarted", "RolloutFinished"))
	f.WaitEvent(f.pool, string(v1.WaveBaked))
	families, err := f.Controller.Metrics.Gather()
	require.NoError(t, err)
	var exported []string
	for _, family := range families {
		if strings.Contains(family.String(), f.Name) {
			exported = append(exported, family.GetName())
		}
	}
	assert.Subset(t, exported, []string{"tenon_rollout_events_total", "tenon_rollout_phase", "tenon_nodepool_nodes", "tenon_nodepool_limit"})

	generation := f.pool.Generation
	f.rollout("undo")
	f.waitPhase(v1.PhaseRolledBack)
	f.waitImage(f.firstImage())
	assert.Equal(t, generation, f.pool.Generation, "the spec is untouched")
	assert.Equal(t, v1.FailureUndone, meta.FindStatusCondition(f.pool.Status.Conditions, v1.ConditionStalled).Reason)
	f.Until("the webhook told", told.got("RolloutStarted", "RolloutFinished", "RolloutFailed"))
}

func TestApprovalPauseAndPromotion(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 3, func(f *fleet) {
		f.pool.Spec.Rollout.MaxReplacedNodes = new(intstr.FromString("50%"))
		f.pool.Spec.Rollout.PauseAfterWave = 1
	})
	assert.Contains(t, f.Tenon("rollout", "retry", f.Name).Stderr, "nothing to retry")
	image := f.newImage(awssim.ImageFault{})
	f.waitPhase(v1.PhaseAwaitingApproval)
	assert.Contains(t, f.status().NextStep, "3 nodes would be replaced, and spec.rollout.maxReplacedNodes allows 1")
	assert.EqualValues(t, 3, f.pool.Status.Drifted)
	assert.Equal(t, 3, f.launched())

	f.Update(f.pool, func() { f.pool.Spec.Rollout.ApprovedRevision = f.status().TargetRevision })
	f.WaitFor(f.pool, "the pause after wave 1", func() bool { return f.status().BakedWaves == 1 && f.status().Phase == v1.PhaseAwaitingApproval })
	f.rollout("pause")
	f.rollout("promote")
	f.waitPhase(v1.PhasePaused)

	// A GitOps self-heal applies the manifest again, which names no annotation.
	manifest := &v1.NodePool{TypeMeta: metav1.TypeMeta{APIVersion: v1.GroupVersion().String(), Kind: "NodePool"}, ObjectMeta: metav1.ObjectMeta{Name: f.Name}, Spec: f.pool.Spec}
	body, err := json.Marshal(manifest)
	require.NoError(t, err)
	require.NoError(t, f.Client.Patch(t.Context(), manifest, client.RawPatch("application/apply-patch+yaml", body), client.FieldOwner("gitops"), client.ForceOwnership))
	f.Consistently("one node is replaced", func() bool { return f.lost() == 1 })

	f.rollout("resume")
	f.waitRolledOut()
	f.waitImage(image)
}

func TestRestartDrainsFirstWithoutSurge(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2, func(f *fleet) { f.pool.Spec.Rollout.MaxSurge = new(intstr.FromInt32(0)) })
	f.rollout("restart")
	f.WaitFor(f.pool, "the restart finished", func() bool {
		require.LessOrEqual(t, len(f.Instances(f.Name)), 2)
		return len(f.pool.Status.History) == 1
	})
	assert.Equal(t, v1.OutcomeComplete, f.pool.Status.History[0].Outcome)
	assert.Equal(t, 2, f.lost())
	assert.Equal(t, 4, f.launched())
}

func TestChecksHoldAndFailARollout(t *testing.T) {
	t.Parallel()
	var errorRate atomic.Value
	errorRate.Store("0")
	prometheus := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": map[string]any{"resultType": "scalar", "result": []any{1, errorRate.Load()}}})
	}))
	f := newFleet(t, 2, func(f *fleet) {
		f.pool.Spec.Rollout.BakeTime, f.pool.Spec.Rollout.Gates.Toleration = "1h", "1s"
		f.pool.Spec.Rollout.Gates.Checks = []v1.Check{{Name: "errors", Interval: "1s", FailureThreshold: 2, Prometheus: &v1.PrometheusCheck{
			Server: v1.Endpoint{URL: prometheus, SecretName: f.Name}, Query: "error_rate", Max: "0.01",
		}}}
	})
	f.newImage(awssim.ImageFault{})
	f.WaitFor(f.pool, "held by the check", func() bool {
		return strings.Contains(f.status().NextStep, `check "errors" cannot be read: read Secret tenon-system/`)
	})
	assert.Equal(t, 2, f.launched())

	require.NoError(t, client.IgnoreAlreadyExists(f.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1.Namespace}})))
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1.Namespace, Name: f.Name}, StringData: map[string]string{"token": "sesame"}}
	f.Create(secret)
	f.WaitFor(f.pool, "held for the label", func() bool { return strings.Contains(f.status().NextStep, v1.LabelCredentials+"=true") })
	f.Update(secret, func() { secret.Labels = map[string]string{v1.LabelCredentials: "true"} })
	f.WaitFor(f.pool, "held for plain HTTP", func() bool { return strings.Contains(f.status().NextStep, "would be sent unencrypted") })
	assert.Equal(t, 2, f.launched())
	f.Update(secret, func() { secret.Data["url"] = []byte(prometheus) })
	f.waitPhase(v1.PhaseBaking)
	errorRate.Store("0.2")
	f.waitPhase(v1.PhaseRolledBack)
	assert.Contains(t, f.status().Failure.Message, "0.2, which is above max 0.01")
	assert.NotContains(t, f.ControllerLog(), "sesame")
	f.waitImage(f.firstImage())
}

func TestWaveGoesInParallelAndTheFleetDoesNotGrow(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 5, func(f *fleet) {
		f.pool.Spec.Rollout.Steps = []intstr.IntOrString{intstr.FromInt32(1)}
		f.pdb = f.Budget("web", 1)
	})
	// However kube-scheduler spreads these, they leave room for a web pod.
	small := f.Deployment("small", 10, "70m")
	f.Create(small)
	f.WaitAvailable(small)
	f.HoldNewNodes(f.class, f.pool)
	f.newImage(awssim.ImageFault{})
	f.ReleaseNodes(f.Name, 1)
	f.WaitHeldNodes(f.Name, 4)
	assert.Len(t, slices.DeleteFunc(f.Claims(f.Name), func(c v1.NodeClaim) bool { return !c.Leaving() }), 4, "nodes that leave at once")
	f.ReleaseNodes(f.Name, 4)
	f.WaitFor(f.pool, "the rollout finished", func() bool { return len(f.pool.Status.History) == 1 })
	f.WaitAvailable(small)
	assert.Len(t, f.Claims(f.Name), 5)
}

// Each node is full, with pods of three sizes. Mixed over the new nodes, they would need more.
func TestTightNodesAreReplacedOneForOne(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 6, func(f *fleet) {
		f.pool.Spec.Rollout.Steps = []intstr.IntOrString{intstr.FromInt32(1)}
		f.pdb = f.Budget("web", 1)
	})
	// One of these fits beside a web pod, and then one of the next.
	for _, d := range []*appsv1.Deployment{f.Deployment("medium", 6, "500m"), f.Deployment("small", 6, "200m")} {
		f.Create(d)
		f.WaitAvailable(d)
	}
	require.Equal(t, 6, f.launched())
	image := f.newImage(awssim.ImageFault{})
	f.waitRolledOut()
	f.waitImage(image)
	f.WaitAvailable(f.web)
	assert.Equal(t, 12, f.launched())
	f.Until("the new nodes to be open to all pods", func() bool {
		return !slices.ContainsFunc(f.Nodes(f.Name), func(n corev1.Node) bool { return n.Spec.Unschedulable || len(n.Spec.Taints) > 0 })
	})
}

func TestStatusNamesWhatBlocksAWave(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1, func(f *fleet) { f.web.Spec.Template.Annotations[v1.AnnotationDoNotDisrupt] = "true" })
	f.newImage(awssim.ImageFault{})
	f.WaitFor(f.pool, "a blocker", func() bool { return len(f.status().Blockers) == 1 && f.pool.Status.Blocked == 1 })
	blocker := f.status().Blockers[0]
	assert.Equal(t, []any{"DoNotDisrupt", int32(1)}, []any{blocker.Reason, blocker.Nodes})
	assert.Contains(t, f.rollout("status"), blocker.Message)

	f.Annotate(&f.Pods("web")[0], v1.AnnotationDoNotDisrupt, "")
	f.waitRolledOut()
	assert.Empty(t, f.status().Blockers)
}

// The chart's replicas run on the pool's only two nodes, and the first wave is large enough for both.
func TestOneReplicaOfTheChartStaysOnTheStableRevision(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	objects, err := harness.RenderChart(t.Context(), "--show-only", "templates/deployment.yaml", "--set-json", `nodeSelector={"`+harness.TestLabel+`":"`+h.Name+`"}`)
	require.NoError(t, err)
	f := &fleet{Test: h, class: h.Class(), pool: quickPool(h), web: &appsv1.Deployment{}}
	f.pool.Spec.Rollout.FirstWave, f.pool.Spec.Rollout.BakeTime = 2, "1h"
	f.pool.Spec.Rollout.Gates.Toleration = "2s"
	// Without the chart's disruption budget, which would only make them go one after the other.
	require.NoError(t, h.Client.Scheme().Convert(objects[len(objects)-1], f.web, nil))
	h.Create(f.class, f.pool, f.web)
	f.first = h.WaitClaims(h.Name, 2)
	h.WaitFor(f.web, "both replicas", func() bool { return f.web.Status.ReadyReplicas == 2 })
	h.WaitFor(f.pool, "a stable revision", func() bool { return f.status().StableRevision != "" })

	image := f.newImage(awssim.ImageFault{})
	f.waitPhase(v1.PhaseBaking)
	f.Consistently("one replica stays", func() bool { return f.lost() == 1 })
	f.Update(f.pool, func() { f.pool.Spec.Rollout.BakeTime = "1s" })
	f.waitRolledOut()
	f.waitImage(image)
}

func TestAPoolWhoseLimitKeepsPodsPendingRollsOut(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2, func(f *fleet) { f.pool.Spec.Limits = corev1.ResourceList{v1.ResourceNodes: resource.MustParse("2")} })
	f.Update(f.web, func() { f.web.Spec.Replicas = new(int32(5)) })
	f.WaitFor(f.web, "the pods to exist", func() bool { return f.web.Status.Replicas == 5 })
	image := f.newImage(awssim.ImageFault{})
	f.waitRolledOut()
	f.waitImage(image)
	f.WaitClaims(f.Name, 2)
	f.WaitPods("web", 2)
	assert.Equal(t, 4, f.launched())
}
