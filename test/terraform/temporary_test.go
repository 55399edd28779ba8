package terraform_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/harness"
)

func TestQuickstart(t *testing.T) {
	h := suite.Test(t)
	w := newExample(h, "terraform", "quickstart")

	assert.Contains(t, w.must("apply"), "No Tenon controller is running")
	assert.Len(t, h.Nodes("default"), 2)
	assertLeaseIsFree(h)
	w.planIsEmpty()

	allowWrites := h.AllowReadsOnly()
	w.env = []string{"KUBE_TOKEN=" + readOnlyToken(h)}
	assert.Contains(t, w.must("plan", "-var=image=al2023@v20261001"), `Pool "default": 2 of 2 nodes will be replaced`)
	w.env = nil
	allowWrites()

	// A resident controller adds a node, and is gone by the time of the destroy.
	resident := h.StartController()
	big := h.Pod("big", "3")
	big.Spec.NodeSelector = nil
	big.Annotations[v1.AnnotationSafeToEvict] = "true"
	h.Create(big)
	h.WaitPods("big", 1)
	require.NoError(t, resident.Stop())
	require.Len(t, h.Instances("default"), 3)

	w.must("destroy")
	assertNothingIsLeft(h)
}

// The provider's configuration is unknown in the plan, as when the cluster is created in the same
// apply, and nodes stay NotReady until a CNI pod runs on them.
func TestClusterAndPoolInOneApply(t *testing.T) {
	h := suite.Test(t)
	h.Create(h.CNI())
	w := newWorkspace(h, "tofu", `
resource "terraform_data" "cluster" { input = "sandbox" }
provider "tenon" { cluster_name = terraform_data.cluster.output }
`+declare(h, `tags = { "`+kubelet.TagRequireCNI+`" = "true" }
  user_data = "#!/bin/bash\necho hunter2"`, "min_nodes = 2"))
	log := filepath.Join(t.TempDir(), "log")
	w.env = []string{"KUBE_CONFIG_PATH=" + filepath.Join(w.dir, "not-this-one"), "TF_LOG=trace", "TF_LOG_PATH=" + log}

	output := w.must("apply")
	assert.Contains(t, output, "unknown the provider's configuration depends on values that are not known until apply")
	assert.NotContains(t, output, "is not ready")
	assert.Len(t, h.WaitPods(kubelet.CNIName, 2), 2)
	w.must("destroy")
	assertNothingIsLeft(h)

	logged := read(t, log)
	assert.True(t, strings.Contains(logged, "controller: "), "the embedded controller's log is missing")
	assert.False(t, strings.Contains(output+logged, "hunter2"), "user data is shown or logged")
}

func TestNeitherTimeoutNorInterruptTaintsAPool(t *testing.T) {
	t.Parallel()
	h := harness.New(t, harness.Options{})
	slowClass := `tags = { "` + kubelet.TagRequireCNI + `" = "true" }`
	w := newWorkspace(h, "terraform", declare(h, slowClass, "min_nodes = 1"))

	apply := w.start("apply")
	h.Until("a node registers", func() bool { return len(h.Nodes(h.Name)) == 1 })
	assert.Contains(t, apply.interrupt(), "was created and is not ready")
	assertLeaseIsFree(h)

	second := declarePool(h, "second", h.Name+"-b", "min_nodes = 1\ntimeouts { create = \"20s\" }")
	w.configure(declare(h, slowClass, "min_nodes = 1") + second)
	assert.Contains(t, w.must("apply", "-target=tenon_node_pool.second"), "Timed out")
	assertLeaseIsFree(h)

	first := instanceIDs(h, h.Name)
	h.Create(h.CNI())
	assert.Contains(t, w.must("apply"), "0 added, 2 changed, 0 destroyed")
	assert.Equal(t, first, instanceIDs(h, h.Name))
	w.must("destroy")
	assertNothingIsLeft(h)
}

func TestDestroyingTheLastPoolsDespiteADisruptionBudget(t *testing.T) {
	t.Parallel()
	h := harness.New(t, harness.Options{})
	pools := func(more string) string {
		return declare(h, "", "min_nodes = 1\n"+more) + declarePool(h, "second", h.Name+"-b", "min_nodes = 1\n"+more)
	}
	dns := h.Deployment("coredns", 2, "1200m") // One on each node.
	h.Create(h.Budget("coredns", 1))
	w := newWorkspace(h, "terraform", pools(`timeouts { delete = "25s" }`))
	w.must("apply")
	h.Create(dns)
	h.WaitAvailable(dns)

	output := w.fails("destroy")
	assert.Contains(t, output, "is not gone yet")
	assert.Contains(t, output, h.Name+"/coredns", "the budget is named")
	assert.Len(t, h.AWS.Instances(), 1)
	assertLeaseIsFree(h)

	assert.Contains(t, output, "tenon force-delete "+h.Name)
	assert.NotContains(t, output, "teardown")

	// The pool that is left is past saving, so an apply replaces it. Teardown frees it in mid-destroy.
	w.configure(pools(""))
	assert.Contains(t, w.must("plan"), "must be replaced")
	running := w.start("destroy")
	require.Zero(t, h.Tenon("teardown", "--yes", "--grace=1s").Code)
	output = running.output()
	require.NoError(t, running.Wait(), output)
	assertNothingIsLeft(h)

	w.configure(pools("force_destroy = true\nforce_destroy_after = \"2s\""))
	w.must("apply")
	h.WaitAvailable(dns)
	w.must("destroy")
	assertNothingIsLeft(h)
}

func TestARenameThatIsCutShortIsFinishedByTheNextApply(t *testing.T) {
	h := suite.Test(t)
	config := func(name string) string {
		return declareClass(h.Name, harness.Image, "") + declarePool(h, "test", name, "min_nodes = 1")
	}
	w := newWorkspace(h, "tofu", config(h.Name))
	w.must("apply")
	pod := h.Pod("guest", "100m")
	h.Create(pod)
	h.WaitPods("guest", 1)

	w.configure(config(h.Name + "-b"))
	apply := w.start("apply")
	old := h.Pool()
	h.WaitFor(old, "its deletion", func() bool { return old.DeletionTimestamp != nil })
	assert.Contains(t, apply.interrupt(), "is not gone yet")
	assert.Contains(t, w.expect(2, "plan", "-detailed-exitcode"), `NodePool "`+h.Name+`" is still being drained`)

	h.Delete(pod)
	w.must("apply")
	assert.Empty(t, h.Instances(h.Name))
	assert.Len(t, h.Instances(h.Name+"-b"), 1)
	w.must("destroy")
	assertNothingIsLeft(h)
}

func TestAnExternalControllerIsNeverStoodInFor(t *testing.T) {
	h := suite.Test(t)
	w := newWorkspace(h, "tofu", `provider "tenon" { controller = "external" }`+declare(h, "", "min_nodes = 1"))
	assert.Contains(t, w.must("apply"), "No Tenon controller is running")
	assert.Contains(t, w.must("plan", "-detailed-exitcode"), "needs a controller")
	assert.Empty(t, h.Claims(h.Name))
	w.must("destroy")
}

func TestBadInputCreatesNothing(t *testing.T) {
	t.Parallel()
	h := harness.New(t, harness.Options{})
	w := newWorkspace(h, "tofu", declare(h, "", "min_nodes = 1"))
	launched := h.AWS.Launched()

	w.env = []string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}
	assert.Contains(t, w.fails("apply"), "no working AWS credentials")
	w.env = nil

	w.configure(declare(h, `launch_template = { name = "missing" }`, "min_nodes = 1"))
	output := w.fails("apply")
	assert.Contains(t, output, `NodePool "`+h.Name+`" was not created`)
	assert.Contains(t, output, "launchTemplate")
	assert.Equal(t, "tenon_ec2_node_class.test", w.must("state", "list"))
	assert.Equal(t, launched, h.AWS.Launched())

	var pools v1.NodePoolList
	require.NoError(t, h.Client.List(t.Context(), &pools))
	assert.Empty(t, pools.Items)
	w.must("destroy")
	assertNothingIsLeft(h)
}

func TestAnApplyHandsOverToAResidentAndGoesOnWaiting(t *testing.T) {
	h := suite.Test(t)
	w := newWorkspace(h, "tofu", declare(h, `tags = { "`+kubelet.TagRequireCNI+`" = "true" }`, "min_nodes = 1"))
	apply := w.start("apply")
	h.Until("a node registers", func() bool { return len(h.Nodes(h.Name)) == 1 })
	resident := h.StartController()
	h.Until("the resident leads", resident.Leading)
	h.Create(h.CNI())
	require.NoError(t, apply.Wait(), apply.output())
	assert.NotContains(t, apply.output(), "No Tenon controller")
	assert.Len(t, h.Instances(h.Name), 1)
	require.NoError(t, resident.Stop())
	w.must("destroy")
	assertNothingIsLeft(h)
}
