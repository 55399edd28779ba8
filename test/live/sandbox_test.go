//go:build !live

package live

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

var suite = harness.Shared(harness.Options{})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

func TestTheSmokeTestLeavesNothingHoweverItEnds(t *testing.T) {
	for name, tc := range map[string]struct {
		maxDollars float64
		interrupt  bool
		launches   int
		want       error
	}{
		"it passes":               {maxDollars: 0.25, launches: 2},
		"the cap allows nothing":  {maxDollars: 0.01, want: errCap},
		"the cap is reached":      {maxDollars: 0.05, launches: 1, want: errCap},
		"somebody presses Ctrl-C": {maxDollars: 0.25, interrupt: true, launches: 1, want: context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			h := suite.Test(t)
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			changed, unwatch := h.AWS.Watch()
			defer unwatch()
			if tc.interrupt {
				go func() { <-changed; interrupt() }()
			}
			before := h.AWS.Launched()

			err := inSandbox(h, tc.maxDollars).run(ctx)

			require.ErrorIs(t, err, tc.want)
			if err != nil {
				assert.NotContains(t, err.Error(), "behind")
			}
			assert.Equal(t, tc.launches, h.AWS.Launched()-before)
			assertEmptyAccount(h)
		})
	}
}

func TestTheSmokeTestRemovesWhatADeadControllerLeft(t *testing.T) {
	h := suite.Test(t)
	s := inSandbox(h, 0.25)
	require.NoError(t, s.connect(t.Context()))
	stop, err := s.startController(t.Context())
	require.NoError(t, err)
	class, pool, app := s.objects()
	h.Create(class, pool, app)
	h.WaitFor(app, "its pod available", func() bool { return app.Status.AvailableReplicas == 1 })
	require.NoError(t, stop())

	found, err := s.sweep(t.Context())

	require.NoError(t, err)
	assert.Len(t, found, 3)
	assertEmptyAccount(h)
}

func inSandbox(h *harness.Test, maxDollars float64) *smoke {
	return &smoke{
		config:   controller.Config{Kube: h.RESTConfig(), AWS: h.AWSConfig(), ClusterName: awssim.ClusterName},
		nodeRole: awssim.NodeRole, discovery: awssim.ClusterName, maxDollars: maxDollars, poll: 100 * time.Millisecond, logf: h.T.Logf,
	}
}

func assertEmptyAccount(h *harness.Test) {
	h.T.Helper()
	assert.Empty(h.T, h.AWS.Instances())
	assert.Empty(h.T, h.AWS.LaunchTemplates())
	assert.Empty(h.T, h.AWS.InstanceProfiles())
}
