package terraform_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/test/harness"
)

func multiPoolExample(t *testing.T, h *harness.Test) {
	w := newExample(h, "terraform", "multi-pool")
	w.write("terraform.tfvars", `rollout = { start_delay = "0s", bake_time = "1s" }`)
	w.must("apply")
	for _, pool := range []string{"system", "general"} {
		require.Len(t, h.Instances(pool), 1)
		assert.Equal(t, "platform", h.Instances(pool)[0].Tags["team"], "the provider's default tag")
	}

	// One plan edits the class, a default tag whose value is not known yet, and one of the pools.
	main := read(t, filepath.Join(w.dir, "main.tf"))
	edited := strings.NewReplacer(
		"al2023@v20261001", harness.Image, `"platform"`, "terraform_data.team.output", "cpu = 200", "cpu = 100",
	).Replace(main) + `resource "terraform_data" "team" { input = "nodes" }`
	w.configure(edited)
	output := w.must("plan", "-out=saved")
	for _, pool := range []string{"system", "general"} {
		assert.Equal(t, 1, strings.Count(output, `Pool "`+pool+`":`), pool)
		assert.Contains(t, output, `Pool "`+pool+`": 1 of 1 node will be replaced`)
	}
	whole := w.previewSaved("saved")
	assert.Equal(t, new(2), whole.Total.Replace)
	assert.Contains(t, w.runGate("1").Stderr, "2 nodes would be replaced, and 1 may be")
	assert.Contains(t, read(t, filepath.Join(w.dir, "preview.md")), `Pool "system"`)

	assert.Contains(t, w.must("apply", "saved"), "The class resolved to "+harness.Image)
	for _, name := range []string{"system", "general"} {
		require.Len(t, whole.Pool(name).ReplacedNodes, 1)
		h.Until("the node that the preview named is replaced", func() bool {
			nodes := h.Nodes(name)
			return len(nodes) == 1 && nodes[0].Name != whole.Pool(name).ReplacedNodes[0]
		})
		assert.Equal(t, "nodes", h.Instances(name)[0].Tags["team"])
	}
	passed := w.runGate("0")
	assert.Zero(t, passed.Code, passed.Stderr)

	w.must("plan", "-out=saved", `-replace=module.nodes.tenon_node_pool.this["system"]`)
	assert.Equal(t, preview.Replace, w.previewSaved("saved").Pool("system").Action)
	assert.Contains(t, w.fails("plan", "-replace=module.nodes.tenon_ec2_node_class.this"), "while pools use it")
	w.configure(strings.NewReplacer(`module "nodes"`, `module "moved"`, "module.nodes", "module.moved").Replace(edited))
	w.must("get")
	assert.Contains(t, w.fails("plan"), "is destroyed by one resource and created by another")

	w.configure(edited)
	w.must("get")
	w.must("plan", "-destroy", "-out=saved")
	assert.Equal(t, new(2), w.previewSaved("saved").Total.Replace)
	w.must("apply", "saved")
	assert.Empty(t, h.Instances("system"))
}

// previewSaved pipes a saved plan to tenon plan.
func (w *workspace) previewSaved(file string) (result preview.Result) {
	t := w.h.T
	cmd := w.h.Command(harness.Program(t, "tenon"), "plan", "-f", "-", "-o", "json")
	cmd.Stdin = strings.NewReader(harness.Run(t, w.command("show", "-json", file)).Stdout)
	printed := harness.Run(t, cmd)
	require.Zero(t, printed.Code, printed.Stderr)
	require.NoError(t, json.Unmarshal([]byte(printed.Stdout), &result))
	return result
}

// runGate runs the scripts of the example's workflow, and returns the result of the last.
func (w *workspace) runGate(maxNodes string) (result harness.Result) {
	t := w.h.T
	w.write("gate.jq", example(t, "plan-gate/gate.jq"))
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ ID, Run string } }
	}
	require.NoError(t, yaml.Unmarshal([]byte(example(t, "plan-gate/workflow.yaml")), &workflow))
	path := []string{filepath.Dir(harness.Program(t, "tenon")), filepath.Dir(w.binary), filepath.Dir(harness.Tool(t, "jq")), os.Getenv("PATH")}
	// The steps without an ID install programs, sign in and comment.
	for _, step := range workflow.Jobs["plan"].Steps {
		if step.ID == "" {
			continue
		}
		require.Zero(t, result.Code, result.Stdout+result.Stderr)
		cmd := w.h.Command("bash", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir = w.dir
		cmd.Env = append(cmd.Env, "RUNNER_TEMP="+w.dir, "MAX_NODES="+maxNodes, "MAX_DOLLARS_PER_HOUR=5", "PATH="+strings.Join(path, string(os.PathListSeparator)))
		result = harness.Run(t, cmd)
	}
	return result
}

func TestTheGatesWorkflowIsValid(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	result := harness.Run(t, h.Command(harness.Tool(t, "actionlint"), "-shellcheck=", filepath.Join(harness.Root(t), "examples", "plan-gate", "workflow.yaml")))
	assert.Zero(t, result.Code, result.Stdout)
}
