package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

const (
	zone         = corev1.LabelTopologyZone
	hostname     = corev1.LabelHostname
	instanceType = corev1.LabelInstanceTypeStable
)

// scenario is a cluster with types S, M and L and a pool named default, and the plan that it must get.
type scenario struct {
	given func(c *ct.Cluster, pool *v1.NodePool)
	// nodes describes the new nodes, as summarize does.
	nodes string
	// pending pods must each give a reason that holds the text.
	pending int
	reason  string
}

func provisions(t *testing.T, scenarios map[string]scenario) {
	t.Helper()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			s.given(c, c.Pool("default"))
			plan := provision(c)
			assert.Equal(t, s.nodes, summarize(plan))
			assert.Len(t, plan.Pending, s.pending, plan.WhyIncomplete())
			assert.Empty(t, plan.Shortfalls)
			for _, p := range plan.Pending {
				assert.Contains(t, p.Reason, s.reason)
			}
		})
	}
}

func provision(c *ct.Cluster) scheduler.Plan { return scheduler.Provision(c.Snapshot(), ct.Now()) }

// summarize writes each new node as [pool/]type[@zones]:pods, sorted. It leaves out the pool
// default, and the zones where EC2 may choose any.
func summarize(plan scheduler.Plan) string {
	var nodes []string
	for _, n := range plan.Nodes {
		text := strings.TrimPrefix(n.Spec.NodePool+"/", "default/") + n.Type.Shape.Name
		if len(n.Spec.Zones) < 3 {
			text += "@" + strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(n.Spec.Zones)), ""), "us-east-1", "")
		}
		nodes = append(nodes, fmt.Sprintf("%s:%d", text, len(n.Pods)))
	}
	slices.Sort(nodes)
	return strings.Join(nodes, " ")
}

func match(key string, op corev1.NodeSelectorOperator, values ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: op, Values: values}}}
}

func anyOf(terms ...corev1.NodeSelectorTerm) ct.PodOption {
	return func(p *corev1.Pod) {
		ct.Affinity(p).NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: terms}
	}
}

func prefer(weight int32, term corev1.NodeSelectorTerm) ct.PodOption {
	return func(p *corev1.Pod) {
		terms := &ct.Affinity(p).NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		*terms = append(*terms, corev1.PreferredSchedulingTerm{Weight: weight, Preference: term})
	}
}

func preferApart(p *corev1.Pod) {
	ct.Affinity(p).PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.WeightedPodAffinityTerm{
		{Weight: 1, PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: hostname, LabelSelector: ct.App(p.Labels["app"])}},
	}
}

// spread is ct.Spread with the constraint edited.
func spread(key string, edit func(*corev1.TopologySpreadConstraint)) ct.PodOption {
	return func(p *corev1.Pod) {
		ct.Spread(key)(p)
		edit(&p.Spec.TopologySpreadConstraints[len(p.Spec.TopologySpreadConstraints)-1])
	}
}

func hostPort(ip string, port int32, protocol corev1.Protocol) ct.PodOption {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostIP: ip, HostPort: port, ContainerPort: port, Protocol: protocol}}
	}
}

func taint(pool *v1.NodePool, key string, effect corev1.TaintEffect) {
	pool.Spec.Template.Spec.Taints = append(pool.Spec.Template.Spec.Taints, v1.Taint{Key: key, Effect: effect})
}

func demand(pool *v1.NodePool, key string, op v1.Operator, values ...string) {
	pool.Spec.Template.Spec.Requirements = append(pool.Spec.Template.Spec.Requirements, ct.Require(key, op, values...))
}
