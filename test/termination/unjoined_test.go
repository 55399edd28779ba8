package termination

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/harness"
)

// unjoined returns a claim whose instance runs and does not join.
func unjoined(h *harness.Test) (claim *v1.NodeClaim, instanceID string) {
	class, pool := h.Class(), h.Pool()
	class.Spec.Tags, pool.Spec.MinNodes = map[string]string{kubelet.TagBootTime: "1h"}, 1
	h.Create(class, pool)
	h.Until("a claim", func() bool { return len(h.Claims(pool.Name)) == 1 })
	claim = &h.Claims(pool.Name)[0]
	h.WaitFor(claim, "launched", func() bool { return claim.Status.Instance != nil })
	return claim, claim.Status.Instance.ID
}

func TestDeletedClaimWithoutANodeEndsItsInstance(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	claim, id := unjoined(h)

	h.Delete(claim)

	h.WaitGone(claim)
	instance, _ := h.AWS.Instance(id)
	assert.Equal(t, awssim.Terminated, instance.State)
}
