package drains

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

const (
	// readyTimeout is the default of gates.podReadyTimeout.
	readyTimeout = 10 * time.Minute
	// shutdown is how long the simulated EC2 takes to end an instance.
	shutdown = 30 * time.Second
	// margin is more than a departure takes when nothing holds it.
	margin = 30 * time.Second
)

// fixture is the pool "main", whose one node runs all the pods of web.
type fixture struct {
	*sim.Cluster
	// These are as they were at the start.
	first *v1.NodeClaim
	pods  []*corev1.Pod
}

// ungated returns a pool whose rollouts start at once and judge nothing, which leaves the outcome to the drain.
func ungated() *v1.NodePool {
	pool := sim.Pool("main")
	pool.Spec.Rollout = v1.Rollout{Strategy: v1.StrategyImmediate, StartDelay: "0s"}
	return pool
}

func start(c *sim.Cluster, pool *v1.NodePool, replicas int32, others ...client.Object) *fixture {
	c.T.Helper()
	c.Create(sim.Class("main"), pool, sim.Deployment("web", replicas, "100m"))
	c.Create(others...)
	c.Settle()
	c.Advance(time.Minute)
	require.Len(c.T, c.Claims("main"), 1)
	return &fixture{Cluster: c, first: c.Claims("main")[0], pods: c.Pods("web")}
}

func (f *fixture) claim() *v1.NodeClaim { return sim.Get[*v1.NodeClaim](f.Cluster, f.first.Name) }

func (f *fixture) node() *corev1.Node {
	return sim.Get[*corev1.Node](f.Cluster, f.first.Status.NodeName)
}

// waiting returns what the node's departure waits for.
func (f *fixture) waiting() string {
	f.T.Helper()
	require.NotNil(f.T, f.claim(), "the claim is gone")
	require.NotNil(f.T, f.claim().Status.Departure, "the node is not leaving")
	return f.claim().Status.Departure.Waiting
}

func (f *fixture) awaitRemoved(limit time.Duration) {
	f.T.Helper()
	f.Await(limit+shutdown, "the claim to go", func() bool { return f.claim() == nil })
	assert.Nil(f.T, f.node(), "the Node is left")
	assert.NotContains(f.T, f.Instances("main"), f.first.Status.Instance.ID)
}

// awaitAbandoned waits for the departure to be called off, which must leave the node open to pods.
func (f *fixture) awaitAbandoned(limit time.Duration) *v1.Abandonment {
	f.T.Helper()
	f.Await(limit, "the departure to be called off", func() bool { return f.claim().Status.Abandoned != nil })
	assert.Nil(f.T, f.claim().Status.Departure)
	for _, taint := range f.node().Spec.Taints {
		assert.Equal(f.T, corev1.TaintEffectPreferNoSchedule, taint.Effect, taint.Key)
	}
	assert.NotContains(f.T, f.node().Labels, corev1.LabelNodeExcludeBalancers)
	return f.claim().Status.Abandoned
}

// untouched counts the first pods that still serve.
func (f *fixture) untouched() int {
	return len(slices.DeleteFunc(f.Pods("web"), func(pod *corev1.Pod) bool {
		return !f.Serving(pod) || !slices.ContainsFunc(f.pods, func(first *corev1.Pod) bool { return first.UID == pod.UID })
	}))
}

func (f *fixture) drained(method string) float64 {
	return f.Metric("tenon_pods_drained_total", map[string]string{"method": method})
}

// run has the timers fire on time, since these tests are about when they do.
func run(t *testing.T, test func(*sim.Cluster)) {
	t.Helper()
	sim.RunWith(t, sim.Config{Seed: 1, EveryPoll: true}, test)
}
