package launch_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/controller"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

// peekBody returns a request's body, and leaves it to be read again.
func peekBody(r *http.Request) []byte {
	if r.Body == nil {
		return nil
	}
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// cutOff is a connection to AWS that goes dead at the first CreateFleet.
type cutOff struct {
	// delivers says whether that call still arrives.
	delivers bool
	dead     atomic.Bool
}

func (c *cutOff) Do(r *http.Request) (*http.Response, error) {
	body := peekBody(r)
	if !c.dead.Load() && !bytes.Contains(body, []byte("Action=CreateFleet")) {
		return http.DefaultClient.Do(r)
	}
	if c.delivers && !c.dead.Load() {
		if response, err := http.DefaultClient.Do(r); err == nil {
			response.Body.Close()
		}
	}
	c.dead.Store(true)
	return nil, errors.New("cut off")
}

// stopInMidLaunch has a controller record a launch of two nodes and stop without learning its outcome.
func stopInMidLaunch(h *harness.Test, pool *v1.NodePool, delivers bool, meanwhile func()) {
	pool.Spec.MinNodes = 2
	harness.Require(pool, harness.In(corev1.LabelTopologyZone, "us-east-1a"))
	h.RestartController(func() {
		connection := &cutOff{delivers: delivers}
		first := h.StartController(func(c *controller.Config) { c.AWS.HTTPClient = connection })
		h.Create(h.Class(), pool)
		h.Until("CreateFleet is called", connection.dead.Load)
		assert.NoError(h.T, first.Stop())
		for _, claim := range h.Claims(h.Name) {
			assert.Nil(h.T, claim.Status.Instance)
		}
		meanwhile()
	})
}

func waitForEmptyLedger(h *harness.Test) {
	ledger := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1.StateNamespace, Name: v1.LaunchRecordsName}}
	h.WaitFor(ledger, "no open launch", func() bool { return len(ledger.Data) == 0 })
}

func TestAStopInMidLaunchLeavesOneInstanceAClaim(t *testing.T) {
	for name, tc := range map[string]struct {
		delivers bool
		aws      awssim.Behavior
	}{
		"before the call":                       {},
		"after it, with reads lagging":          {delivers: true, aws: awssim.Behavior{ReadLag: 5 * time.Second}},
		"after it, with a replay that is blank": {delivers: true, aws: awssim.Behavior{ReadLag: 3 * time.Second, ReplayOmitsResult: true}},
		"after it, with the token expired":      {delivers: true, aws: awssim.Behavior{TokenLifetime: time.Millisecond}},
	} {
		t.Run(name, func(t *testing.T) {
			h := suite.Test(t)
			h.AWS.Behave(func(b *awssim.Behavior) { *b = tc.aws })
			t.Cleanup(func() { h.AWS.Behave(func(b *awssim.Behavior) { *b = awssim.Behavior{} }) })
			before := h.AWS.Launched()
			stopInMidLaunch(h, h.Pool("m5.large"), tc.delivers, func() {})

			claims := h.WaitClaims(h.Name, 2)
			waitForEmptyLedger(h)
			assert.NotEqual(t, claims[0].Status.Instance.ID, claims[1].Status.Instance.ID)
			assert.Equal(t, 2, h.AWS.Launched()-before)
		})
	}
}

func TestALaunchIsReplayedWhileAZoneIsDark(t *testing.T) {
	h := suite.Test(t)
	before := h.AWS.Launched()
	stopInMidLaunch(h, h.Pool("m5.large"), true, func() { t.Cleanup(h.AWS.FailZone("us-east-1c")) })
	h.WaitClaims(h.Name, 2)
	assert.Equal(t, 2, h.AWS.Launched()-before)
}

func TestAReplayDoesNotEndANodeThatIsOpenToPods(t *testing.T) {
	h := suite.Test(t)
	var open string
	stopInMidLaunch(h, h.Pool("m5.large"), true, func() {
		h.Until("both nodes have joined", func() bool { return len(h.Nodes(h.Name)) == 2 })
		for _, node := range h.Nodes(h.Name) {
			h.Update(&node, func() { node.Spec.Taints = nil })
			open = v1.InstanceID(node.Spec.ProviderID)
		}
		for _, claim := range h.Claims(h.Name) {
			h.Update(&claim, func() { claim.Finalizers = nil })
			h.Delete(&claim)
		}
	})
	waitForEmptyLedger(h)
	assert.True(t, slices.ContainsFunc(h.Instances(h.Name), func(i awssim.Instance) bool { return i.ID == open }))
}

func TestAPoolDeletedInMidLaunchLeavesNothing(t *testing.T) {
	h := suite.Test(t)
	pool := h.Pool("m5.large")
	stopInMidLaunch(h, pool, true, func() {
		claims := h.Claims(h.Name)
		h.Delete(pool, &claims[0])
		// The other claim is lost outright, which makes its instance a surplus.
		h.Update(&claims[1], func() { claims[1].Finalizers = nil })
		h.Delete(&claims[1])
		assert.Len(t, h.Instances(h.Name), 2)
	})
	h.WaitGone(pool)
	waitForEmptyLedger(h)
	assert.Empty(t, h.Instances(h.Name))
}

// hanging is a connection to AWS on which launches that mention some text get no answer until they are released.
type hanging struct {
	mentions string
	hung     atomic.Int32
	release  chan struct{}
}

func (c *hanging) Do(r *http.Request) (*http.Response, error) {
	if body := peekBody(r); bytes.Contains(body, []byte("Action=CreateFleet")) && bytes.Contains(body, []byte(c.mentions)) {
		c.hung.Add(1)
		defer c.hung.Add(-1)
		select {
		case <-c.release:
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
	return http.DefaultClient.Do(r)
}

func TestAHungLaunchHoldsUpNoOtherPool(t *testing.T) {
	h := suite.Test(t)
	slow, other := h.Pool("m5.large"), h.Pool("m5.large")
	slow.Name += "-slow"
	slow.Spec.MinNodes = 1
	other.Spec.MinNodes = 1
	h.RestartController(func() {
		connection := &hanging{mentions: slow.Name, release: make(chan struct{})}
		running := h.StartController(func(c *controller.Config) { c.AWS.HTTPClient = connection })
		h.Create(h.Class(), slow)
		h.Until("CreateFleet is called", func() bool { return connection.hung.Load() > 0 })

		h.Create(other)
		h.WaitClaims(other.Name, 1)
		assert.EqualValues(t, 1, connection.hung.Load())
		assert.Empty(t, h.Claims(slow.Name)[0].Status.Conditions, "the other pool waited until the call had timed out")

		close(connection.release)
		h.WaitClaims(slow.Name, 1)
		assert.Len(t, h.Instances(slow.Name), 1)
		assert.NoError(t, running.Stop())
	})
}
