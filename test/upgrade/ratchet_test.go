package upgrade_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/frontend/apply"
	"github.com/tenon-sh/tenon/internal/frontend/schema"
	"github.com/tenon-sh/tenon/test/harness"
)

// withMistakes returns a copy of v0.1.0's fixture in which the pool, its revision and the settings
// hold values that were accepted then and are refused now.
func withMistakes(h *harness.Test) (dir string) {
	dir = h.T.TempDir()
	for name, edits := range map[string][]string{
		"account.yaml":      nil,
		"objects.yaml":      {"expireAfter: Never", "expireAfter: 0s", `cpu: "100"`, "cpus: 100", "cpu: 1k", "gpu: 1k"},
		"main.tf":           {`"Never"`, `"0s"`, "cpu = 100 ", "cpus = 100 ", `cpu = "1k"`, `gpu = "1k"`},
		"terraform.tfstate": {`"Never"`, `"0s"`, `"cpu": "100"`, `"cpus": "100"`, `"cpu": "1k"`, `"gpu": "1k"`},
	} {
		text := read(h, filepath.Join("testdata", "v0.1.0", name))
		for edit := range slices.Chunk(edits, 2) {
			require.Contains(h.T, text, edit[0])
			text = strings.ReplaceAll(text, edit[0], edit[1])
		}
		write(h, filepath.Join(dir, name), text)
	}
	return dir
}

// dropRatchetedRules takes the rules that v0.1.0 lacked out of a CRD.
func dropRatchetedRules(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			dropRatchetedRules(item)
		}
	case map[string]any:
		const key = "x-kubernetes-validations"
		if rules, ok := value[key].([]any); ok {
			value[key] = slices.DeleteFunc(rules, func(rule any) bool { return rule.(map[string]any)["reason"] == string(field.ErrorTypeForbidden) })
		}
		for _, child := range value {
			dropRatchetedRules(child)
		}
	}
}

func TestObjectsThatNewRulesWouldRefuseKeepWorking(t *testing.T) {
	t.Parallel()
	h := harness.New(t, harness.Options{})
	crds := h.Documents("api/v1/crds/*.yaml")
	for _, crd := range crds {
		dropRatchetedRules(crd.Object)
	}
	h.InstallCRDs(crds)
	dir := withMistakes(h)
	restore(h, dir)
	w := newWorkspace(h, filepath.Join(dir, "main.tf"), filepath.Join(dir, "terraform.tfstate"))

	// The controller upgrades the CRDs, and leaves the nodes alone although they are past expireAfter.
	assertNothingIsReplaced(h)
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: stored}}
	h.Get(pool)
	assert.Contains(t, strings.Join(pool.Status.Warnings, "\n"), "expireAfter: 0s is ignored")
	w.terraform("plan", "-detailed-exitcode")
	assertNewMistakesAreRefused(w, pool)
	assertEditsElsewhereAreTaken(h, pool)

	w.terraform("destroy", "-auto-approve")
	assert.Empty(t, h.AWS.Instances())
}

func assertNewMistakesAreRefused(w workspace, pool *v1.NodePool) {
	another := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "another"}, Spec: pool.Spec}
	err := w.Client.Create(w.T.Context(), another, client.DryRunAll)
	assert.ErrorContains(w.T, err, "no node has a resource named cpus; did you mean cpu?")
	assert.ErrorContains(w.T, err, "spec.template.spec.expireAfter: Forbidden: under a minute")

	file := filepath.Join(w.dir, "main.tf")
	config := read(w.Test, file)
	write(w.Test, file, strings.Replace(config, "cpus = 100", "cpus = 200", 1))
	plan := w.Command(harness.Tool(w.T, "terraform"), "plan", "-no-color")
	plan.Dir = w.dir
	result := harness.Run(w.T, plan)
	assert.Equal(w.T, 1, result.Code)
	assert.Contains(w.T, result.Stderr, "Invalid limits")
	write(w.Test, file, config)
}

// assertEditsElsewhereAreTaken edits the pool as Crossplane does, and has it make a revision and launch from it.
func assertEditsElsewhereAreTaken(h *harness.Test, pool *v1.NodePool) {
	ctx, revision, launched := h.T.Context(), pool.Status.Rollout.TargetRevision, h.AWS.Launched()
	require.Zero(h.T, h.Tenon("pause", stored).Code)
	require.Zero(h.T, h.Tenon("resume", stored).Code)
	class := &v1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: stored}}
	h.Update(class, func() { class.Spec.DeclaredFeatures = []string{"UserNamespacesHostNetworkSupport"} })
	h.WaitFor(pool, "a new revision", func() bool { return pool.Status.Rollout.TargetRevision != revision })

	kind, err := schema.Load(v1.KindNodePool)
	require.NoError(h.T, err)
	cluster, err := apply.New(h.RESTConfig())
	require.NoError(h.T, err)
	object, err := cluster.Get(ctx, v1.KindNodePool, stored)
	require.NoError(h.T, err)
	d := apply.Declaration{Kind: kind, Name: stored, Spec: object.Spec(), Owner: object.Owner()}
	d.Spec["minNodes"] = int64(3)
	require.NoError(h.T, unstructured.SetNestedField(d.Spec, "200", "limits", "cpus"))
	_, err = cluster.Update(ctx, d)
	assert.EqualError(h.T, err, "spec.limits: no node has a resource named cpus; did you mean cpu?")
	// The stored limit is the number 100, and this means the same.
	require.NoError(h.T, unstructured.SetNestedField(d.Spec, "100", "limits", "cpus"))
	_, err = cluster.Update(ctx, d)
	require.NoError(h.T, err)
	h.WaitClaims(stored, 3)
	assert.Equal(h.T, launched+1, h.AWS.Launched())
}
