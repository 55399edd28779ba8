package incidents

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/cli/explain"
	"github.com/tenon-sh/tenon/internal/cli/status"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestADeletionThatIsStuckInADrainIsAProblem(t *testing.T) {
	run(t, 1, func(c *sim.Cluster) {
		pool := poolOf("main")
		c.Create(sim.Class("main"), pool, sim.Deployment("web", 1, "1"), sim.MaxUnavailable("web", "0"))
		c.Settle()
		require.NoError(c.T, c.Client.Delete(c.T.Context(), pool))
		c.Advance(time.Minute)

		text := statusText(c)
		assert.Regexp(c.T, `^Problems:\n  main: its deletion waits, because the drain of node .*PodDisruptionBudget default/web.*'tenon force-delete main'`, text)
		assert.Regexp(c.T, `\nmain +1/1 +1 +0 +1 .* Deleting\n`, text)
	})
}

func TestABlockedDrainIsAProblemAndASlowOneIsNot(t *testing.T) {
	for share, want := range map[string]string{"0": `^Problems:\n  main: the drain of node .* is blocked: PodDisruptionBudget .* or relax it`, "1": `^No problems found`} {
		run(t, 1, func(c *sim.Cluster) {
			c.Create(sim.Class("main"), poolOf("main"), sim.Deployment("web", 3, "100m", sim.ReadyAfter(90*time.Second)), sim.MaxUnavailable("web", share),
				sim.Deployment("other", 1, "1800m"))
			c.Settle()
			require.NoError(c.T, c.Client.Delete(c.T.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: c.Pods("web")[0].Spec.NodeName}}))
			c.Advance(3 * time.Minute)
			for range 4 {
				c.Advance(time.Minute)
				assert.Regexp(c.T, want, statusText(c))
			}
		})
	}
}

type withoutEvents struct{ client.Reader }

func (r withoutEvents) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if _, events := list.(*corev1.EventList); events {
		return errors.New("events is forbidden")
	}
	return r.Reader.List(ctx, list, options...)
}

func TestStatusSaysThatACauseCannotBeRead(t *testing.T) {
	run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), poolOf("main"), sim.Deployment("huge", 2, "99"))
		c.Advance(time.Minute)
		view, err := explain.Read(c.T.Context(), withoutEvents{c.Client}, explain.Leader{Identity: "tenon"})
		require.NoError(c.T, err)
		view.ReadMarket(c.T.Context(), func(context.Context) (*aws.Clients, error) { return nil, errors.New("no credentials") })
		var out strings.Builder
		require.NoError(c.T, status.Of(view).WriteText(&out))
		assert.Contains(c.T, out.String(), "No node is coming for 2 pending pods")
		assert.Contains(c.T, out.String(), "the cause cannot be read from here; that takes AWS credentials, or permission to list events")
	})
}

func TestExplainListsEveryLastingBlockerAndNoFalseEnd(t *testing.T) {
	run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), poolOf("main"), sim.Pod("bare", "100m"), sim.Job("report", "100m", time.Hour))
		c.Advance(3 * time.Minute)
		text := explained(c, c.Claims("main")[0].Name)
		assert.Regexp(c.T, `Kept by: +ConsolidateAfter.*\nAlso kept by: +NoController: pod default/bare.*\nAlso kept by: +RunningJob`, text)
		assert.NotContains(c.T, text, "Until:")
	})
}

func TestStatusLeavesOutAPauseThatEndedWhileNoControllerRan(t *testing.T) {
	run(t, 1, func(c *sim.Cluster) {
		pool := poolOf("main")
		pool.Annotations = map[string]string{v1.AnnotationPaused: "true"}
		c.Create(sim.Class("main"), pool, sim.Deployment("web", 2, "1500m"))
		c.Settle()
		c.UseImage("main", c.NewImage())
		c.Advance(20 * time.Minute)
		require.Regexp(c.T, `Rollouts:\n.*paused`, statusText(c))

		view := look(c)
		view.Leader = explain.Leader{}
		resumed := view.Snapshot.Pool("main")
		resumed.NodePool = resumed.DeepCopy()
		resumed.Annotations = nil
		var out strings.Builder
		require.NoError(c.T, status.Of(view).WriteText(&out))
		assert.NotContains(c.T, out.String(), "paused")
		assert.Contains(c.T, out.String(), "it stands still until a controller runs")
	})
}
