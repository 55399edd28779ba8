package terraform_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/harness"
)

// writing gives the nested attributes values of the many types that Terraform's expressions have.
func writing(t *testing.T, h *harness.Test, binary string) {
	config := func(rollout string) string {
		return `
variable "bump" { default = 1 }
variable "taints" {
  type    = set(object({ key = string, effect = string, value = optional(string) }))
  default = [{ key = "a", effect = "NoSchedule" }]
}
resource "terraform_data" "upstream" { input = { bake = "7m", other = var.bump } }
resource "tenon_node_pool" "test" {
  name     = "` + h.Name + `"
  wait_for = "none"
  template = {
    metadata = { labels = tomap({ tier = 1 }), annotations = null }
    spec = {
      node_class_ref = jsondecode("{\"name\": \"` + h.Name + `\"}")
      taints         = var.taints
      startup_taints = tolist([])
      requirements   = [for n in [4] : { key = "karpenter.k8s.aws/instance-cpu", operator = "In", values = toset([n, 8]) }]
    }
  }
  disruption = var.bump > 0 ? { paused = true, consolidate_after = "1m" } : {}
  rollout    = { bake_time = terraform_data.upstream.output.bake, max_surge = 2, ` + rollout + ` }
}`
	}
	w := newWorkspace(h, binary, config("factor = 2"))
	w.must("apply")
	pool := h.Pool()
	h.Get(pool)
	assert.EqualValues(t, "1", pool.Spec.Template.Metadata.Labels["tier"])
	assert.Equal(t, []v1.Taint{{Key: "a", Effect: "NoSchedule"}}, pool.Spec.Template.Spec.Taints)
	assert.Equal(t, []string{"4", "8"}, pool.Spec.Template.Spec.Requirements[0].Values)
	assert.True(t, pool.Spec.Disruption.Paused)
	assert.Equal(t, new(intstr.FromInt32(2)), pool.Spec.Rollout.MaxSurge)

	// A default that was spelt out goes, and then a value is unknown in the plan and turns out as it was.
	w.configure(config("factor = null"))
	w.planIsEmpty()
	w.must("apply", "-var=bump=2")

	w.configure(strings.Replace(config("maxReplacedNodes = 1"), "taints         = var", "taint = var", 1))
	output := w.fails("plan")
	assert.Contains(t, output, `Unknown key "maxReplacedNodes"; did you mean max_replaced_nodes?`)
	assert.Contains(t, output, `Unknown key "taint"; did you mean taints?`)
	h.Delete(pool)
}
