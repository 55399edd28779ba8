package launch_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

func leader(h *harness.Test) controller.LeaderInfo {
	info, err := controller.Leader(h.T.Context(), h.Client)
	require.NoError(h.T, err)
	return info
}

func TestATemporaryControllerYieldsToAResident(t *testing.T) {
	h := suite.Test(t)
	h.RestartController(func() {
		assert.False(t, leader(h).Held, "a host that stops releases the Lease")
		temporary := h.StartController(func(c *controller.Config) { c.Temporary = controller.NewTemporary() })
		h.Until("the temporary controller leads", temporary.Leading)
		assert.False(t, leader(h).Resident)

		resident := h.StartController(func(c *controller.Config) {
			report := c.OnLeading
			c.OnLeading = func(leading bool) {
				assert.False(t, leading && temporary.Leading(), "two hosts act at once")
				report(leading)
			}
		})
		h.Until("the resident leads", resident.Leading)
		assert.True(t, leader(h).Resident)
		require.NoError(t, temporary.Stop())
		assert.True(t, leader(h).Held, "a host that stops leaves another's Lease alone")
		require.NoError(t, resident.Stop())
	})
}

func TestAHostDeclinesToLead(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Until("the cluster's account is recorded", h.Controller.Leading)
	for want, edit := range map[string]func(*controller.Config){
		"account " + awssim.OtherAccount: func(c *controller.Config) {
			c.AWS.Credentials = credentials.NewStaticCredentialsProvider(awssim.OtherAccessKey, "secret", "")
		},
		`set up for "staging"`: func(c *controller.Config) { c.ClusterName = "staging" },
		"no AWS region":        func(c *controller.Config) { c.AWS.Region = "" },
		"no working AWS credentials": func(c *controller.Config) {
			c.AWS.Credentials = awssdk.CredentialsProviderFunc(func(context.Context) (awssdk.Credentials, error) { return awssdk.Credentials{}, assert.AnError })
		},
		"may not update leases":    func(c *controller.Config) { c.Kube.Impersonate.UserName = "reader" },
		"cannot reach the cluster": func(c *controller.Config) { c.Kube.BearerToken = "expired" },
	} {
		cfg := controller.Config{Kube: h.RESTConfig(), AWS: h.AWSConfig()}
		require.NoError(t, controller.Check(t.Context(), cfg), "the recorded name is enough")
		edit(&cfg)
		assert.ErrorContains(t, controller.Run(t.Context(), cfg), want)
	}
}

// writeLog records a controller's writes to the cluster.
type writeLog struct {
	mu     sync.Mutex
	writes []string
}

type loggedTransport struct {
	log  *writeLog
	next http.RoundTripper
}

func (l loggedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/leases") {
		l.log.mu.Lock()
		l.log.writes = append(l.log.writes, r.Method+" "+r.URL.Path)
		l.log.mu.Unlock()
	}
	return l.next.RoundTrip(r)
}

func (l *writeLog) take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	writes := l.writes
	l.writes = nil
	return writes
}

func TestARestartAtRestWritesNothing(t *testing.T) {
	h := suite.Test(t)
	pool := h.Pool("m5.large")
	pool.Spec.MinNodes = 2
	class := h.Class()
	h.Create(class, pool)
	before := h.WaitClaims(h.Name, 2)
	h.WaitCondition(pool, v1.ConditionRolledOut, metav1.ConditionTrue)
	h.Until("earlier tests' pools and classes are gone", func() bool {
		var classes v1.EC2NodeClassList
		require.NoError(t, h.Client.List(t.Context(), &classes))
		return len(classes.Items) == 1
	})

	h.RestartController(func() {
		var log writeLog
		second := h.StartController(func(c *controller.Config) {
			c.Kube.Wrap(func(next http.RoundTripper) http.RoundTripper { return loggedTransport{&log, next} })
		})
		// Taking over writes the Lease and asks for permissions, and the classes are resolved again.
		h.Until("the controller has resolved the class", func() bool { return h.MetricOf(second, "tenon_reconcile_total", "nodeclass") > 0 })
		h.Consistently("the controller leads", second.Leading)
		log.take()
		h.Consistently("nothing is written but the Lease", func() bool { return assert.Empty(t, log.take()) })
		require.NoError(t, second.Stop())
	})
	assert.Equal(t, before[0].UID, h.WaitClaims(h.Name, 2)[0].UID)
}
