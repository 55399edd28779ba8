package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ct "github.com/tenon-sh/tenon/internal/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/disruption"
)

func TestStatusAndExplainNameAPodThatKeepsItsNode(t *testing.T) {
	const why = "pod default/notebook has no controller"
	c := ct.New()
	pool := c.Pool("main")
	c.Node("a", pool, "L", ct.ZoneA, ct.Pod("notebook", "100m", func(p *corev1.Pod) { p.OwnerReferences = nil }))

	assert.Contains(t, strings.Join(summarize(c.Snapshot(), ct.Now()).Pools[0].Notes, "\n"), "1 node cannot be consolidated, such as a: "+why)
	report, err := explainNode(c.Snapshot(), disruption.Ledger{}, "a", ct.Now())
	require.NoError(t, err)
	assert.Contains(t, report.Blocker.Message, why)
}
