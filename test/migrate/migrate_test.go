package migrate_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/manifest"
	"github.com/tenon-sh/tenon/internal/cli/migrate"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

var suite = harness.Shared(harness.Options{Controller: true})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

const goodImage = "amiSelectorTerms: [{alias: " + harness.Image + "}]"

// fill gives each of Karpenter's nodes one pod that leaves no room for another.
func (k *karpenter) fill() *appsv1.Deployment {
	web := k.Deployment("web", int32(len(k.instances)), "1500m")
	k.Create(web)
	k.WaitAvailable(web)
	k.Until("the controller to lead", k.Controller.Leading)
	return web
}

func (k *karpenter) migrate() harness.Result {
	return k.Tenon("migrate", k.Name, "--yes", "--bake-time", "0s")
}

func (k *karpenter) spec() any {
	k.Get(k.pool)
	return k.pool.DeepCopy().Object["spec"]
}

func (k *karpenter) node(name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	k.Get(node)
	return node
}

// untouched returns a check that the nodes that Karpenter still has, and their instances, are as they are now.
func (k *karpenter) untouched() func() {
	nodes, tags := map[string]*corev1.Node{}, map[string]map[string]string{}
	for name, id := range k.instances {
		nodes[name], tags[name] = k.node(name), k.AWS.Tags(id)
	}
	return func() {
		for _, claim := range k.claims(k.T.Context()) {
			name := claim.GetName()
			before, after := nodes[name], k.node(name)
			assert.Nil(k.T, claim.GetDeletionTimestamp())
			assert.Equal(k.T, []any{before.Labels, before.Annotations, before.Finalizers, before.Spec}, []any{after.Labels, after.Annotations, after.Finalizers, after.Spec})
			instance, _ := k.AWS.Instance(k.instances[name])
			assert.True(k.T, instance.Alive())
			assert.Equal(k.T, tags[name], instance.Tags)
		}
	}
}

func shielded(claim v1.NodeClaim) bool {
	return metav1.HasAnnotation(claim.ObjectMeta, v1.AnnotationKarpenterDoNotConsolidate)
}

func TestMovesAPoolAndLeavesOthersAlone(t *testing.T) {
	t.Parallel()
	k, other := newKarpenter(suite.Test(t), 3, goodImage), newKarpenter(suite.Test(t), 2, goodImage)
	web := k.fill()
	pdb := k.Budget("web", 2)
	k.Create(pdb)
	k.WatchBudget(pdb)

	// The other pool has an idle node, and a namesake of Tenon's that would remove such a node of its own at once.
	namesake, busy := other.Pool(), other.Deployment("web", 1, "100m")
	namesake.Spec.Disruption.ConsolidateAfter = "0s"
	other.Create(busy)
	other.WaitAvailable(busy)
	other.Create(other.Class(), namesake)
	spec, otherSpec := k.spec(), other.spec()

	var plan migrate.Plan
	preview := k.Tenon("migrate", k.Name, "--dry-run", "-o", "json")
	require.NoError(t, json.Unmarshal([]byte(preview.Stdout), &plan), preview.Stderr)
	assert.Equal(t, []string{"EC2NodeClass/" + k.Name, "NodePool/" + k.Name}, plan.Create)
	assert.Equal(t, []migrate.PoolPlan{{Name: k.Name, Nodes: 3, Pods: 3, Waves: []int32{1, 2, 3}}}, plan.Pools)
	answer := func(text string) harness.Result {
		cmd := k.Command(harness.Program(t, "tenon"), "migrate", k.Name, "--bake-time", "0s")
		cmd.Stdin = strings.NewReader(text)
		return harness.Run(t, cmd)
	}
	declined := answer("no\n")
	assert.Equal(t, 1, declined.Code)
	assert.Contains(t, declined.Stdout, "To create: EC2NodeClass/")
	assert.Contains(t, declined.Stderr, "nothing was changed")
	assert.Equal(t, spec, k.spec())

	otherIsUntouched := other.untouched()
	result := answer("yes\n")
	require.Zero(t, result.Code, result.Stdout+result.Stderr)
	assert.Equal(t, []int{1, 2, 3}, k.deletions(), "each claim goes only once one more of Tenon's nodes is up")
	assert.False(t, slices.ContainsFunc(k.WaitClaims(k.Name, 3), shielded))
	for _, pod := range k.WaitAvailable(web) {
		assert.Equal(t, k.Name, k.node(pod.Spec.NodeName).Labels[v1.LabelNodePool])
	}
	pool := k.Pool()
	k.Get(pool)
	assert.Equal(t, "100", pool.Spec.Limits.Cpu().String())
	assert.NotContains(t, pool.Labels, "app.kubernetes.io/instance")
	assert.Contains(t, fmt.Sprint(k.spec()), "budgets:[map[nodes:0]]")
	assert.Contains(t, fmt.Sprint(k.spec()), "limits:map[cpu:0]")

	other.Delete(namesake)
	other.WaitGone(namesake)
	assert.Equal(t, otherSpec, other.spec())
	assert.Len(t, other.claims(t.Context()), 2)
	otherIsUntouched()
}

func TestResumesAfterAKill(t *testing.T) {
	t.Parallel()
	k := newKarpenter(suite.Test(t), 2, goodImage)
	web := k.fill()
	k.stall(true)
	first := harness.Start(t, k.Command(harness.Program(t, "tenon"), "migrate", k.Name, "--yes", "--bake-time", "0s"))
	k.Until("a replacement", func() bool { return len(k.Claims(k.Name)) == 1 })
	first.Kill()
	contents, err := manifest.ReadCluster(t.Context(), k.Client)
	require.NoError(t, err)
	pools := manifest.FromContents(t.Context(), contents, manifest.Options{}).Pools
	at := slices.IndexFunc(pools, func(p *v1.NodePool) bool { return p.Name == k.Name })
	require.GreaterOrEqual(t, at, 0)
	assert.NotContains(t, pools[at].Spec.Disruption.Budgets, v1.Budget{Nodes: "0"}, "convert sees the pool as it was before it was stopped")
	replacement := k.WaitClaims(k.Name, 1)[0]
	k.Consistently("the idle replacement stays", func() bool {
		k.Get(&replacement)
		return !replacement.Leaving()
	})

	second := harness.Start(t, k.Command(harness.Program(t, "tenon"), "migrate", k.Name, "--yes", "--bake-time", "0s"))
	k.Until("a claim to be deleted", func() bool { return len(k.deletions()) == 1 })
	// As a sync from Git would.
	k.Update(k.pool, func() { require.NoError(t, unstructured.SetNestedField(k.pool.Object, "50", "spec", "limits", "cpu")) })
	require.Error(t, second.Wait())

	k.stall(false)
	result := k.migrate()
	require.Zero(t, result.Code, result.Stdout+result.Stderr)
	assert.Contains(t, result.Stdout, "wave 2 of 2")
	assert.Equal(t, []int{1, 2}, k.deletions())
	k.WaitAvailable(web)
	k.WaitClaims(k.Name, 2)
	k.Get(&replacement)
}

func TestAbortRestoresKarpenter(t *testing.T) {
	t.Parallel()
	k := newKarpenter(suite.Test(t), 2, goodImage)
	web := k.fill()
	pod := &k.Pods("web")[0]
	k.Annotate(pod, v1.AnnotationKarpenterDoNotDisrupt, "true")
	spec, untouched := k.spec(), k.untouched()
	running := harness.Start(t, k.Command(harness.Program(t, "tenon"), "migrate", k.Name, "--yes", "--bake-time", "1h"))
	k.Until("one node to move", func() bool { return len(k.claims(t.Context())) == 1 })
	assert.NotEqual(t, spec, k.spec())

	result := k.Tenon("migrate", k.Name, "--abort")
	require.Zero(t, result.Code, result.Stderr)
	require.Error(t, running.Wait())
	assert.Equal(t, spec, k.spec())
	assert.Empty(t, k.pool.GetAnnotations())
	untouched()
	k.WaitAvailable(web)
	assert.False(t, shielded(k.WaitClaims(k.Name, 1)[0]))
	pool := k.Pool()
	k.Get(pool)
	assert.Equal(t, "0", pool.Spec.Limits.Cpu().String())

	k.Annotate(pod, v1.AnnotationKarpenterDoNotDisrupt, "")
	result = k.migrate()
	require.Zero(t, result.Code, result.Stdout+result.Stderr)
	k.Get(pool)
	assert.Equal(t, "100", pool.Spec.Limits.Cpu().String())
	assert.Empty(t, k.claims(t.Context()))
}

func TestAFailedGateStopsTheMove(t *testing.T) {
	t.Parallel()
	k := newKarpenter(suite.Test(t), 3, goodImage)
	k.fill()
	var readings atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { readings.Add(1) }))
	defer server.Close()
	// A pool that exists already is used as it is, with its gates.
	class, pool := k.Class(), k.Pool("m5.large")
	k.UseNewImage(class, awssim.ImageFault{CrashesPods: true})
	pool.Spec.Rollout.Gates = v1.Gates{Toleration: "2s", Checks: []v1.Check{{Name: "up", HTTP: &v1.Endpoint{URL: server.URL}}}}
	k.Create(class, pool)

	result := k.Tenon("migrate", k.Name, "--yes", "--bake-time", "1h")
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "failed the gate "+v1.FailureWorkloadsUnhealthy)
	assert.Len(t, k.claims(t.Context()), 3)
	assert.Positive(t, readings.Load())

	result = k.Tenon("migrate", k.Name, "--abort")
	assert.Contains(t, result.Stdout, "still launches nodes")
	k.Get(pool)
	assert.Empty(t, pool.Spec.Limits)
}

func TestWhatCannotBeConvertedChangesNothing(t *testing.T) {
	t.Parallel()
	k := newKarpenter(suite.Test(t), 0, "amiSelectorTerms: [{alias: nonsense}]")
	spec := k.spec()
	result := k.migrate()
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "amiSelectorTerms")
	assert.Equal(t, spec, k.spec())
	assert.Contains(t, k.Tenon("migrate", "absent", "--yes").Stderr, `there is no NodePool "absent"`)
}
