package disruption

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

// fixture is a cluster with one pool, whose budget lets everything go.
type fixture struct {
	*ct.Cluster
	t        *testing.T
	pool     *v1.NodePool
	rules    *v1.Disruption
	settings *v1.ClusterSettings
	now      time.Time
	in       Input
	// drifted holds the candidates, by node, that each decision is given.
	drifted map[string]Candidate
}

func newFixture(t *testing.T, types ...*catalog.InstanceType) *fixture {
	f := &fixture{Cluster: ct.New(types...), t: t, now: ct.Now(), drifted: map[string]Candidate{}}
	f.pool = f.addPool("default")
	f.rules = &f.pool.Spec.Disruption
	f.settings = &v1.ClusterSettings{ObjectMeta: metav1.ObjectMeta{Name: v1.ClusterSettingsName}}
	f.Add(f.settings)
	return f
}

func (f *fixture) addPool(name string) *v1.NodePool {
	pool := f.Pool(name)
	pool.Spec.Disruption.Budgets = []v1.Budget{{Nodes: "100%"}}
	return pool
}

func (f *fixture) node(name, typeName string, pods ...*corev1.Pod) ct.Machine {
	return f.Node(name, f.pool, typeName, ct.ZoneA, pods...)
}

// busy adds nodes <pool>0, <pool>1 and so on, too full to be consolidated.
func (f *fixture) busy(pool *v1.NodePool, count int) []ct.Machine {
	machines := make([]ct.Machine, count)
	for i := range machines {
		name := fmt.Sprintf("%s%d", pool.Name, i)
		machines[i] = f.Node(name, pool, "S", []string{ct.ZoneA, ct.ZoneB}[i%2], ct.Pod("on-"+name, "1900m"))
	}
	return machines
}

func (f *fixture) drift(edit func(*Candidate), machines ...ct.Machine) {
	for _, m := range machines {
		candidate := Candidate{Reason: v1.ReasonDrifted, Message: "the image changed", MaxSurge: 1}
		if edit != nil {
			edit(&candidate)
		}
		f.drifted[m.Node.Name] = candidate
	}
}

func (f *fixture) deletePool(pool *v1.NodePool) { pool.DeletionTimestamp = &metav1.Time{Time: f.now} }

func (f *fixture) pdb(name, app string, allowed, expected, desired int32) {
	f.Add(&policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceDefault},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: ct.App(app)},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed, ExpectedPods: expected, DesiredHealthy: desired, CurrentHealthy: desired + allowed},
	})
}

func (f *fixture) depart(reason v1.DisruptionReason, phase v1.DeparturePhase, machines ...ct.Machine) {
	for _, m := range machines {
		m.Claim.Status.Departure = &v1.Departure{Reason: reason, Phase: phase, StartedAt: metav1.NewTime(f.now), Action: machines[0].Claim.Name}
	}
}

func notReady(m ct.Machine) { m.Node.Status.Conditions[0].Status = corev1.ConditionFalse }

func (f *fixture) decide() Decision {
	s, in := f.Snapshot(), f.in
	for _, n := range s.Nodes {
		if m, ok := f.drifted[n.Name()]; ok {
			m.Node = n
			in.Candidates = append(in.Candidates, m)
		}
	}
	return Decide(s, in, f.now)
}

// only returns the one action of the next decision.
func (f *fixture) only() Action {
	f.t.Helper()
	d := f.decide()
	require.Len(f.t, d.Actions, 1, "%s", verdicts(d))
	return d.Actions[0]
}

// blocked requires that the node is kept for this reason.
func (f *fixture) blocked(node, reason string) *Blocker {
	f.t.Helper()
	d := f.decide()
	hold := d.Verdicts[node].Blocker
	require.NotNil(f.t, hold, "%s", verdicts(d))
	require.Equal(f.t, reason, hold.Reason, hold.Message)
	return hold
}

func verdicts(d Decision) (text string) {
	for name, v := range d.Verdicts {
		text += fmt.Sprintf("%s: %s %s %v\n", name, v.Reason, v.Message, v.Blocker)
	}
	return text
}

func names(nodes []*cluster.Node) (all []string) {
	for _, n := range nodes {
		all = append(all, n.Name())
	}
	return all
}

func going(d Decision) (all []string) {
	for _, action := range d.Actions {
		all = append(all, names(action.Nodes)...)
	}
	return all
}
