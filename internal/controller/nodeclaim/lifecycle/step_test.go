package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

// joined returns a Ready node that launched and registered at Now, with nothing in its way.
func joined() *cluster.Node {
	at := metav1.NewTime(clustertest.Now())
	return &cluster.Node{
		Revision: &v1.NodePoolRevision{},
		Claim: &v1.NodeClaim{Spec: v1.NodeClaimSpec{NodePool: "pool"}, Status: v1.NodeClaimStatus{
			Instance:   &v1.Instance{ID: "i-1", LaunchedAt: at},
			Conditions: []metav1.Condition{{Type: v1.ConditionRegistered, Status: metav1.ConditionTrue, LastTransitionTime: at}},
		}},
		Node: &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{CreationTimestamp: at},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		},
	}
}

// fixed is an environment that gives the same answers for any node, which has been usable since Now.
type fixed struct {
	daemon, refusal    string
	temporary, keptOff bool
}

func (f fixed) AwaitedDaemon(*cluster.Node) string          { return f.daemon }
func (f fixed) WhyRefusesPods(*cluster.Node) (string, bool) { return f.refusal, f.temporary }
func (f fixed) KeptOffByCordon(*cluster.Node) bool          { return f.keptOff }
func (fixed) ObserveUsable(*cluster.Node) time.Time         { return clustertest.Now() }

func TestTheNextStepOfAStartingNode(t *testing.T) {
	type edit = func(*cluster.Node)
	absent := func(n *cluster.Node) { n.Node = nil }
	unready := func(n *cluster.Node) { n.Node.Status.Conditions = nil }
	cordoned := func(n *cluster.Node) { exchangeForCordon(n.Node) }
	wantsGPU := func(n *cluster.Node) { n.Claim.Spec.Requests = clustertest.List("nvidia.com/gpu", "1") }
	tainted := func(key string) edit {
		return func(n *cluster.Node) {
			n.Node.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoExecute}}
		}
	}
	for name, tc := range map[string]struct {
		edits  []edit
		env    fixed
		age    time.Duration
		want   action
		reason string
	}{
		"waits for a booting instance": {edits: []edit{absent}, age: 14 * time.Minute, want: wait},
		"gives up on an instance that never joins": {
			edits: []edit{absent}, age: 15 * time.Minute, want: giveUp, reason: v1.ReasonRegistrationTimedOut,
		},
		"registers a node that joined while nobody led": {
			edits: []edit{func(n *cluster.Node) { n.Claim.Status.Conditions = nil }}, age: time.Hour, want: register,
		},
		"opens a Ready node":                                    {edits: []edit{tainted(v1.TaintUnregistered)}, want: removeUnregisteredTaint},
		"lifts Karpenter's taint too":                           {edits: []edit{tainted(v1.TaintKarpenterUnregistered)}, want: removeUnregisteredTaint},
		"keeps a node closed until it is Ready":                 {edits: []edit{tainted(v1.TaintUnregistered), unready}, want: wait},
		"lets the network plugin onto a node that is not Ready": {edits: []edit{tainted(v1.TaintUnregistered), unready}, age: time.Minute, want: cordon},
		"lets DaemonSets on before other pods":                  {edits: []edit{tainted(v1.TaintUnregistered)}, env: fixed{daemon: "a"}, want: cordon},
		"keeps the cordon until DaemonSets are bound":           {edits: []edit{cordoned}, env: fixed{daemon: "a"}, want: wait},
		"does not wait long for a DaemonSet":                    {edits: []edit{cordoned}, env: fixed{daemon: "a"}, age: daemonTimeout, want: uncordon},
		"lifts the cordon once DaemonSets are bound":            {edits: []edit{cordoned}, want: uncordon},
		"keeps the cordon while the node is not Ready":          {edits: []edit{cordoned, unready}, want: wait, reason: "NodeNotReady"},
		"lifts the cordon for an agent that it keeps off":       {edits: []edit{cordoned, unready}, env: fixed{keptOff: true}, want: uncordon},
		"lifts the cordon without waiting for a device":         {edits: []edit{cordoned, wantsGPU}, want: uncordon},
		"leaves a replacement's cordon to termination":          {edits: []edit{cordoned, func(n *cluster.Node) { n.Claim.Spec.Replaces = []string{"old"} }}, want: initialize},
		"gives an agent a moment to lift an undeclared taint":   {env: fixed{refusal: "has a taint"}, want: wait, reason: "RefusesPods"},
		"takes an undeclared taint to last after a while":       {env: fixed{refusal: "has a taint"}, age: refusalTimeout, want: initialize},
		"waits longer where other nodes have lost the taint":    {env: fixed{refusal: "has a taint", temporary: true}, age: 4 * time.Minute, want: wait, reason: "RefusesPods"},
		"takes a bound pod as proof of a device": {edits: []edit{wantsGPU, func(n *cluster.Node) {
			n.Requested = cluster.NewResources(clustertest.List("nvidia.com/gpu", "1"))
		}}, age: time.Hour, want: initialize},
		"waits for a startup taint": {
			edits: []edit{tainted("agent"), func(n *cluster.Node) {
				n.Revision.Spec.Template.Spec.StartupTaints = []v1.Taint{{Key: "agent", Effect: corev1.TaintEffectNoExecute}}
			}}, want: wait, reason: "StartupTaint",
		},
		"waits for a device plugin": {
			edits: []edit{wantsGPU}, want: wait, reason: "ResourceMissing",
		},
		"gives up on a node that never turns Ready": {
			edits: []edit{unready}, age: 15 * time.Minute, want: giveUp, reason: v1.ReasonInitializationTimedOut,
		},
		"gives a node that registered late some time": {
			edits: []edit{unready, func(n *cluster.Node) { n.Claim.Status.Instance.LaunchedAt.Time = clustertest.Now().Add(-time.Hour) }},
			age:   time.Minute, want: wait, reason: "NodeNotReady",
		},
		"does not blame a Ready node for a control plane that lags": {
			edits: []edit{tainted(corev1.TaintNodeNotReady)}, age: time.Hour, want: wait, reason: "ControlPlaneBehind",
		},
		"gives up on a node that the cloud provider never knows": {
			edits: []edit{tainted(cluster.TaintUninitialized)}, age: time.Hour, want: giveUp, reason: v1.ReasonInitializationTimedOut,
		},
		"initializes under a lasting taint": {edits: []edit{tainted("team")}, age: time.Hour, want: initialize},
	} {
		t.Run(name, func(t *testing.T) {
			n := joined()
			for _, edit := range tc.edits {
				edit(n)
			}
			got := next(n, tc.env, clustertest.Now().Add(tc.age))
			assert.Equal(t, tc.want, got.do)
			assert.Equal(t, tc.reason, got.reason)
		})
	}
}

func TestAClaimPassesThroughItsStatesInOrder(t *testing.T) {
	n := joined()
	node, registered, ready := n.Node, n.Claim.Status.Conditions, n.Node.Status.Conditions
	node.Spec.Taints = []corev1.Taint{{Key: v1.TaintUnregistered}, {Key: corev1.TaintNodeNotReady}}
	node.Status.Conditions = nil
	n.Claim.Status.Conditions = nil
	n.Node = nil
	assert.Equal(t, booting, stateOf(n))

	n.Node = node
	assert.Equal(t, registering, stateOf(n))

	n.Claim.Status.Conditions = registered
	assert.Equal(t, opening, stateOf(n))

	node.Spec.Taints = node.Spec.Taints[1:]
	assert.Equal(t, initializing, stateOf(n))

	node.Status.Conditions = ready
	assert.Equal(t, awaitingControlPlane, stateOf(n))

	node.Spec.Taints = nil
	assert.Equal(t, usable, stateOf(n))
}

func TestStartupTaintsAreNeverPutBack(t *testing.T) {
	for family, want := range map[v1.AMIFamily]int{v1.FamilyCustom: 1, v1.FamilyAL2023: 0} {
		n := joined()
		rev := &n.Revision.Spec
		rev.Class.AMIFamily = family
		rev.Template.Spec.StartupTaints = []v1.Taint{{Key: "agent", Effect: corev1.TaintEffectNoSchedule}}
		syncNode(n.Node, n.Claim, rev)
		assert.Len(t, n.Node.Spec.Taints, want, family)

		n.Node.Spec.Taints = nil
		syncNode(n.Node, n.Claim, rev)
		assert.Empty(t, n.Node.Spec.Taints, family)
	}
}

func TestARegisteredNodeIsClosedByNoTaintThatEvicts(t *testing.T) {
	n := joined()
	n.Node.Spec.Taints = []corev1.Taint{{Key: v1.TaintKarpenterUnregistered, Effect: corev1.TaintEffectNoExecute}}
	syncNode(n.Node, n.Claim, &n.Revision.Spec)
	assert.Equal(t, []corev1.Taint{{Key: v1.TaintUnregistered, Effect: corev1.TaintEffectNoSchedule}}, n.Node.Spec.Taints)
}

func TestWhenAnInstanceCountsAsEnded(t *testing.T) {
	recorded, now := joined().Claim.Status.Instance, clustertest.Now()
	_, ended := stepIfEnded(recorded, instances.Instance{}, false, now.Add(time.Minute))
	assert.False(t, ended, "reads may lag")
	_, ended = stepIfEnded(recorded, instances.Instance{}, false, now.Add(6*time.Minute))
	assert.True(t, ended)
	_, ended = stepIfEnded(recorded, instances.Instance{State: "running"}, true, now.Add(time.Hour))
	assert.False(t, ended)

	st, ended := stepIfEnded(recorded, instances.Instance{State: "terminated", StateReason: "Client.InternalError: Client error on launch"}, true, now)
	assert.True(t, ended)
	assert.Contains(t, st.message, "KMS key")
	st, _ = stepIfEnded(recorded, instances.Instance{State: "terminated", StateReason: "Server.SpotInstanceTermination: Spot instance termination"}, true, now)
	assert.Equal(t, v1.ReasonNoCapacity, st.reason, "a reclaim says nothing about the revision")
}
