package upgrade_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/harness"
)

// The pool of v0.1.0's fixture names its type. This test restores a copy in which the pool requires only the
// category t and runs t3.large, as v0.1.0 allowed and as a new pool may not.
func TestAStoredPoolOfOnlyOptInCapacityKeepsWorking(t *testing.T) {
	t.Parallel()
	h := harness.New(t, harness.Options{CRDs: true})
	burstable := strings.NewReplacer(
		"key: node.kubernetes.io/instance-type\n        operator: In\n        values:\n        - m5.large",
		"key: karpenter.k8s.aws/instance-category\n        operator: In\n        values:\n        - t",
		"m5.large", "t3.large", "instance-family: m5", "instance-family: t3", "instance-category: m", "instance-category: t",
	)
	dir := t.TempDir()
	for _, name := range []string{"account.yaml", "objects.yaml"} {
		write(h, filepath.Join(dir, name), burstable.Replace(read(h, filepath.Join("testdata", "v0.1.0", name))))
	}
	restore(h, dir)
	assertNothingIsReplaced(h)

	pool := &v1.NodePool{}
	pool.Name = stored
	h.Update(pool, func() { pool.Spec.MinNodes++ })
	require.Equal(t, v1.LabelInstanceCategory, pool.Spec.Template.Spec.Requirements[0].Key)
	for _, claim := range h.WaitClaims(stored, 3) {
		assert.Equal(t, "t", claim.Status.Instance.Labels[v1.LabelInstanceCategory])
	}

	h.Update(pool, func() { harness.Require(pool, harness.In(v1.LabelInstanceCPU, "2")) })
	h.WaitCondition(pool, v1.ConditionStalled, "True")
	assert.Len(t, h.Instances(stored), 3)
}
