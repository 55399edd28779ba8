package terraform_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

// shipping sets neither wait_for nor node_class_revision, and edits the image in the class alone.
func shipping(t *testing.T, h *harness.Test) {
	config := func(image, class, pool string) string {
		text := declare(h, "ami_family = \"AL2023\"\n"+class, `rollout = { start_delay = "0s", bake_time = "1s", gates = { toleration = "1s" } }`+"\n"+pool)
		text = strings.Replace(text, `alias = "`+harness.Image+`"`, `id = "`+image+`"`, 1)
		return strings.Replace(text, "node_class_revision = tenon_ec2_node_class.test.revision", "", 1)
	}
	good := h.AWS.AddImage(awssim.Image{}).ID
	bad := h.AWS.AddImage(awssim.Image{Fault: awssim.ImageFault{CrashesPods: true}}).ID
	w := newWorkspace(h, "terraform", config(good, "", ""))
	w.must("apply")
	web := h.Deployment("web", 2, "500m")
	h.Create(web)
	h.WaitAvailable(web)

	w.configure(config(bad, "", ""))
	output := w.fails("apply")
	assert.Contains(t, output, `NodePool "`+h.Name+`" has not converged`)
	assert.Regexp(t, `The class resolved to \S+ \(`+bad, output)
	h.WaitAvailable(web)

	assert.Equal(t, 1, strings.Count(w.must("plan", "-detailed-exitcode"), "is stalled"))
	w.configure(config(bad, `tags = { team = "a" }`, "limits = { cpu = 100 }"))
	assert.Equal(t, 1, strings.Count(w.must("apply"), "has stopped"), "an unrelated edit succeeds, and warns once")
	pool := h.Pool()
	h.Get(pool)
	assert.Len(t, pool.Status.History, 1, "the failed image is tried only once")

	// Nothing can start, so there is no verdict to wait for.
	const frozen = `disruption = { freezes = [{ start = "2020-01-01", end = "2099-01-01" }] }`
	h.WaitClaims(h.Name, 1)
	w.configure(config(good, "", frozen))
	w.must("apply")
	before := instanceIDs(h, h.Name)
	w.configure(config(good, "detailed_monitoring = true", frozen))
	assert.Contains(t, w.must("apply"), "is still rolling out")
	assert.Subset(t, before, instanceIDs(h, h.Name))
}
