// Package termination tests how nodes leave: drains, interruptions, repair, orphans and teardown.
package termination

import (
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

var suite = harness.Shared(harness.Options{Controller: true})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

// fixture is a pool whose one node runs all the pods of web.
type fixture struct {
	*harness.Test
	class *v1.EC2NodeClass
	pool  *v1.NodePool
	web   *appsv1.Deployment

	// These are set by await.
	claim *v1.NodeClaim
	node  *corev1.Node
	pods  []corev1.Pod
}

func newFixture(t *testing.T, replicas int32) *fixture {
	h := suite.Test(t)
	f := &fixture{Test: h, class: h.Class(), pool: h.Pool("m5.large"), web: h.Deployment("web", replicas, "100m")}
	// The bake time also sets how long a successor must stay Ready before its old node goes.
	f.pool.Spec.Rollout = v1.Rollout{Strategy: v1.StrategyImmediate, StartDelay: "0s", BakeTime: "1s"}
	return f
}

func (f *fixture) start(others ...client.Object) {
	f.T.Helper()
	f.Create(f.class, f.pool, f.web)
	f.Create(others...)
	f.await()
}

func (f *fixture) await() {
	f.T.Helper()
	f.pods = f.WaitAvailable(f.web)
	f.claim = &f.WaitClaims(f.pool.Name, 1)[0]
	f.node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: f.claim.Status.NodeName}}
}

// deleting keeps parallel tests from deleting every node of the cluster at once, which would have them all stay.
var deleting sync.Mutex

// deleteAlone deletes the claim or the Node, and waits until the controller has taken that as a request.
func (f *fixture) deleteAlone(object client.Object) {
	f.T.Helper()
	deleting.Lock()
	defer deleting.Unlock()
	f.Delete(object)
	f.WaitEvent(f.claim, "Disrupting")
}

// drift makes the node one to replace.
func (f *fixture) drift() {
	f.T.Helper()
	f.Update(f.class, func() { f.class.Spec.UserData = "#!/bin/bash\necho new\n" })
}

// waitDeparture waits until the claim's departure satisfies holds.
func (f *fixture) waitDeparture(what string, holds func(*v1.Departure) bool) *v1.Departure {
	f.T.Helper()
	f.WaitFor(f.claim, what, func() bool { return f.claim.Status.Departure != nil && holds(f.claim.Status.Departure) })
	return f.claim.Status.Departure
}

func (f *fixture) waitHeldBy(text string) *v1.Departure {
	f.T.Helper()
	return f.waitDeparture("held by "+text, func(d *v1.Departure) bool { return strings.Contains(d.Waiting, text) })
}

// waitRemoved waits for the claim to go, by when Node and instance must have.
func (f *fixture) waitRemoved(reason v1.DisruptionReason) {
	f.T.Helper()
	id := f.claim.Status.Instance.ID
	f.WaitGone(f.claim.DeepCopy())
	instance, _ := f.AWS.Instance(id)
	assert.Equal(f.T, awssim.Terminated, instance.State)
	assert.False(f.T, slices.ContainsFunc(f.Nodes(f.pool.Name), func(n corev1.Node) bool { return n.Name == f.node.Name }), "the Node is left")
	assert.Contains(f.T, f.WaitEvent(f.claim, "Terminated").Message, reason)
}

// waitAbandoned waits for a departure to be called off, which must leave the node as it was.
func (f *fixture) waitAbandoned() *v1.Abandonment {
	f.T.Helper()
	f.WaitFor(f.claim, "its departure abandoned", func() bool { return f.claim.Status.Abandoned != nil && f.claim.Status.Departure == nil })
	f.Get(f.node)
	for _, taint := range f.node.Spec.Taints {
		require.Equal(f.T, corev1.TaintEffectPreferNoSchedule, taint.Effect, taint.Key)
	}
	require.NotContains(f.T, f.node.Labels, corev1.LabelNodeExcludeBalancers)
	return f.claim.Status.Abandoned
}

func (f *fixture) requirePodsUntouched() {
	f.T.Helper()
	for _, pod := range f.pods {
		uid := pod.UID
		f.Get(&pod)
		require.Equal(f.T, uid, pod.UID)
		require.Nil(f.T, pod.DeletionTimestamp)
	}
}
