package incidents

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/cli/explain"
	"github.com/tenon-sh/tenon/internal/cli/status"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

func run(t *testing.T, seed uint64, test func(*sim.Cluster)) {
	t.Helper()
	sim.RunWith(t, sim.Config{Seed: seed, PublishStatus: true}, test)
}

// look reads the cluster as a command does: through the API server and AWS alone.
func look(c *sim.Cluster) *explain.View {
	c.T.Helper()
	view, err := explain.Read(c.T.Context(), c.Client, explain.Leader{Identity: "tenon"})
	require.NoError(c.T, err)
	view.ReadMarket(c.T.Context(), func(context.Context) (*aws.Clients, error) { return c.AWSClients(), nil })
	require.Empty(c.T, view.Gaps)
	return view
}

func statusText(c *sim.Cluster) string {
	c.T.Helper()
	var out strings.Builder
	require.NoError(c.T, status.Of(look(c)).WriteText(&out))
	return out.String()
}

// explained returns what tenon explain NAME prints.
func explained(c *sim.Cluster, name string) string {
	c.T.Helper()
	target, err := look(c).FindAny("", name)
	require.NoError(c.T, err)
	report, err := target.Explain()
	require.NoError(c.T, err)
	var out strings.Builder
	require.NoError(c.T, report.WriteText(&out))
	return out.String()
}

// poolOf returns a pool of the class "main".
func poolOf(name string, instanceTypes ...string) *v1.NodePool {
	pool := sim.Pool(name, instanceTypes...)
	pool.Spec.Template.Spec.NodeClassRef.Name = "main"
	return pool
}

func inZone(zone string) sim.PodOption { return sim.Selecting(corev1.LabelTopologyZone, zone) }

// countStatusWrites counts the writes of the ConfigMap tenon-status from now on.
func countStatusWrites(c *sim.Cluster) *int {
	writes := new(int)
	c.Store.Watch(func(change apiserver.Change) {
		if stored, ok := change.New.(*corev1.ConfigMap); ok && stored.Name == v1.ControllerStatusName {
			*writes++
		}
	})
	return writes
}
