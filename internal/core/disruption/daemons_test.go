package disruption

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

// daemonFixture is a node "full" that lacks the CPU for the pod of the DaemonSet "agent", in a pool that does not consolidate.
type daemonFixture struct {
	*fixture
	full  ct.Machine
	web   *corev1.Pod
	agent *appsv1.DaemonSet
	pod   *corev1.Pod
}

func newDaemonFixture(t *testing.T, options ...ct.PodOption) *daemonFixture {
	c := &daemonFixture{fixture: newFixture(t), web: ct.Pod("web", "1800m")}
	c.rules.ConsolidateAfter = v1.Never
	c.full = c.node("full", "S", c.web)
	c.agent = c.DaemonSet("agent", "500m", options...)
	c.pod = ct.DaemonPod(c.agent, "full")
	c.Pending(c.pod)
	return c
}

func (c *daemonFixture) report(d Decision) *PendingDaemon {
	for _, daemon := range d.Daemons {
		if daemon.Pod.Name == c.pod.Name {
			return daemon
		}
	}
	require.FailNow(c.t, "the pod is not reported")
	return nil
}

func listenOn80(p *corev1.Pod) {
	p.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
}

func TestANodeThatLacksRoomForADaemonSetIsReplacedByALargerOne(t *testing.T) {
	action := newDaemonFixture(t).only()
	assert.Equal(t, v1.ReasonDaemonSetPending, action.Reason)
	assert.Equal(t, "DaemonSet default/agent cannot run, because the node has too little cpu left", action.Message)
	require.Len(t, action.Replacements, 1)
	assert.Equal(t, "M", action.Replacements[0].InstanceTypes[0])
}

func TestRoomForADaemonSetIsTakenFromOtherNodesFirst(t *testing.T) {
	c := newDaemonFixture(t)
	c.node("roomy", "M", ct.DaemonPod(c.agent, "roomy"))
	action := c.only()
	assert.Equal(t, []string{"full"}, names(action.Nodes))
	assert.Empty(t, action.Replacements)
}

func TestNoNodeIsReplacedWhereThatWouldNotHelpADaemonSet(t *testing.T) {
	for name, tc := range map[string]struct {
		options []ct.PodOption
		edit    func(*daemonFixture)
		state   DaemonState
		message string
	}{
		"the node that would hold it costs many times as much": {
			options: []ct.PodOption{ct.Request("cpu", "100")},
			edit:    func(c *daemonFixture) { c.Types = append(c.Types, ct.Type("XXL", 128, 512, 6.40)) },
			state:   DaemonStuck, message: "at most $0.5000 is worth it",
		},
		"the pod was pending before the upgrade": {
			edit: func(c *daemonFixture) { c.in.Ledger.Since = ct.Now() }, state: DaemonLeftAlone, message: "an upgrade replaces no node",
		},
		"no type holds it, although the pods could move": {
			options: []ct.PodOption{ct.Request("memory", "1Ti")},
			edit:    func(c *daemonFixture) { c.node("roomy", "L") },
			state:   DaemonStuck, message: "no instance type of pool default holds it",
		},
		"it asks for a device that the node lacks": {
			options: []ct.PodOption{ct.Request("example.com/dongle", "1")}, state: DaemonStuck, message: "offers no example.com/dongle",
		},
		"another DaemonSet has its port": {
			options: []ct.PodOption{listenOn80},
			edit: func(c *daemonFixture) {
				c.Add(ct.Bind(ct.DaemonPod(c.DaemonSet("proxy", "0", listenOn80), "full"), "full"))
			},
			state: DaemonStuck, message: "DaemonSet default/proxy would hold the port",
		},
		"it selects a label that was put on by hand": {
			options: []ct.PodOption{ct.Select("debug", "true")},
			edit:    func(c *daemonFixture) { c.full.Node.Labels["debug"] = "true" },
			state:   DaemonStuck, message: "would not select a new node",
		},
		"its volume does not exist": {
			edit: func(c *daemonFixture) {
				claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "missing"}
				c.pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
			},
			state: DaemonStuck, message: "missing",
		},
		"a node with room refuses it too": {
			edit:  func(c *daemonFixture) { c.Pending(ct.DaemonPod(c.agent, c.node("roomy", "L").Node.Name)) },
			state: DaemonStuck, message: "refused by node roomy too",
		},
		"its own node has room": {
			edit: func(c *daemonFixture) { ct.Request("cpu", "1")(c.web) }, state: DaemonStuck, message: "node full has room for it",
		},
		"the pod that has its port could run on no new node": {
			options: []ct.PodOption{listenOn80},
			edit:    func(c *daemonFixture) { listenOn80(c.web) },
			state:   DaemonStuck, message: "cannot be replaced now: pod default/web",
		},
		"the node is a canary": {
			edit: func(c *daemonFixture) { c.in.Canaries = sets.New("full") }, state: DaemonStuck, message: "canary",
		},
		"the node is not Tenon's": {
			edit: func(c *daemonFixture) {
				node := c.full.Node.DeepCopy()
				node.Name, node.Labels, node.Spec.ProviderID = "other", nil, "aws:///zone/i-other"
				c.Add(node, ct.Bind(ct.Pod("db", "1800m"), "other"))
				*c.pod = *ct.DaemonPod(c.agent, "other")
			},
			message: "not Tenon's",
		},
		"the node is not Ready":     {edit: func(c *daemonFixture) { notReady(c.full) }, message: "not Ready"},
		"kube-scheduler preempts":   {edit: func(c *daemonFixture) { c.pod.Status.NominatedNodeName = "full" }, message: "is making room"},
		"the pod has just appeared": {edit: func(c *daemonFixture) { c.pod.CreationTimestamp.Time = c.now.Add(-time.Second) }, message: "may yet bind"},
		"a pod is stopping":         {edit: func(c *daemonFixture) { c.web.DeletionTimestamp = &metav1.Time{Time: c.now} }, message: "terminating"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newDaemonFixture(t, tc.options...)
			if tc.edit != nil {
				tc.edit(c)
			}
			d := c.decide()
			assert.Empty(t, going(d))
			assert.Equal(t, tc.state, c.report(d).State)
			assert.Contains(t, c.report(d).Message, tc.message)
		})
	}
}

func TestTheRulesForDriftApplyToANodeThatLacksRoomForADaemonSet(t *testing.T) {
	drifted := []v1.DisruptionReason{v1.ReasonDrifted}
	for hold, edit := range map[string]func(*daemonFixture){
		BlockedByZeroBudget: func(c *daemonFixture) { c.rules.Budgets = []v1.Budget{{Nodes: "0", Reasons: drifted}} },
		BlockedByWindow: func(c *daemonFixture) {
			c.rules.Windows = []v1.Window{{Schedule: "0 3 * * *", Duration: "1h", Reasons: drifted}}
		},
		BlockedByPause: func(c *daemonFixture) { c.settings.Spec.Disruption.Paused = true },
		"DoNotDisrupt": func(c *daemonFixture) { ct.Annotate(v1.AnnotationDoNotDisrupt, "true")(c.web) },
	} {
		t.Run(hold, func(t *testing.T) {
			c := newDaemonFixture(t)
			edit(c)
			assert.Contains(t, c.report(c.decide()).Message, c.blocked("full", hold).Message)
		})
	}
}

func TestAReplacementThatRefusesTheDaemonSetTooStopsFurtherOnes(t *testing.T) {
	c := newDaemonFixture(t)
	c.in.Ledger = c.decide().Ledger
	c.rules.Budgets = []v1.Budget{{Nodes: "2"}}
	c.depart(v1.ReasonDaemonSetPending, v1.PhaseDraining, c.full)
	replacement := c.node("replacement", "S", ct.Pod("successor", "1800m"))
	replacement.Claim.Spec.Replaces = []string{"full"}
	c.pod = ct.DaemonPod(c.agent, "replacement")
	c.Pending(c.pod)
	d := c.decide()
	assert.Empty(t, going(d))
	assert.Contains(t, c.report(d).Message, "refused by replacement too")

	c.in.Ledger = d.Ledger
	c.pod.Labels[appsv1.ControllerRevisionHashLabelKey] = "edited"
	d = c.decide()
	assert.Equal(t, []string{"replacement"}, going(d), c.report(d).Message)
}

func TestANodeStaysIfItsDaemonSetFindsRoomBeforeTheDrain(t *testing.T) {
	c := newDaemonFixture(t)
	c.depart(v1.ReasonDaemonSetPending, v1.PhaseReplacing, c.full)
	c.node("roomy", "M", ct.DaemonPod(c.agent, "roomy"))
	recheck := func() *v1.Blocker {
		s := c.Snapshot()
		return NewRechecker(s, c.now).Recheck(s.Nodes[:1])
	}
	require.Nil(t, recheck())
	ct.Request("cpu", "1")(c.web)
	require.NotNil(t, recheck())
	assert.Contains(t, recheck().Message, "no DaemonSet's pod lacks room")
}
