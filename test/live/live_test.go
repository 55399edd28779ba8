//go:build live

package live

import (
	"cmp"
	"math"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"testing"
	"time"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/go-logr/logr/testr"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenon-sh/tenon/controller"
)

// TestLive spends money. It has no default cluster or cap, so that it cannot run by accident.
func TestLive(t *testing.T) {
	setting := func(name string) string {
		require.NotEmpty(t, os.Getenv(name), "set %s; see docs/testing-aws.md", name)
		return os.Getenv(name)
	}
	kubeconfig, cluster, role := setting("TENON_LIVE_KUBECONFIG"), setting("TENON_LIVE_CLUSTER"), setting("TENON_LIVE_NODE_ROLE")
	maxDollars, err := strconv.ParseFloat(setting("TENON_LIVE_MAX_DOLLARS"), 64)
	require.True(t, err == nil && maxDollars > 0 && !math.IsInf(maxDollars, 0), "set TENON_LIVE_MAX_DOLLARS to an amount such as 0.25")
	_, timed := t.Deadline()
	require.False(t, timed, "pass -timeout 0: go test's own timeout would end the run without cleaning up")

	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	kube, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	account, err := awsconfig.LoadDefaultConfig(ctx)
	require.NoError(t, err)
	s := &smoke{
		config:   controller.Config{Kube: kube, AWS: account, ClusterName: cluster, Log: testr.New(t)},
		nodeRole: role, discovery: cmp.Or(os.Getenv("TENON_LIVE_DISCOVERY"), cluster),
		maxDollars: maxDollars, poll: 3 * time.Second, logf: t.Logf,
	}
	require.NoError(t, s.run(ctx))
}
