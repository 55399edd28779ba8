package explain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/explain"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"
)

func TestAReasonNamesTheFirstCheckThatLeavesNoNode(t *testing.T) {
	selecting := func(key, value string) filter.Spec {
		return filter.Spec{Selectors: filter.SelectorsOf(&corev1.PodSpec{NodeSelector: map[string]string{key: value}})}
	}
	for name, tc := range map[string]struct {
		given func(*ct.Cluster, *v1.NodePool)
		spec  filter.Spec
		cpus  int64
		step  explain.Step
		text  string
	}{
		"a taint comes before a label": {
			given: func(_ *ct.Cluster, p *v1.NodePool) {
				p.Spec.Template.Spec.Taints = []v1.Taint{{Key: "team", Effect: corev1.TaintEffectNoSchedule}}
			},
			spec: selecting("rack", "r1"), step: explain.AtTaint, text: "pool default has the taint team:NoSchedule; add a toleration",
		},
		"a label comes before size": {spec: selecting("rack", "r1"), cpus: 16, step: explain.AtLabel, text: "give the pool the label"},
		"a selector may explain itself": {
			spec: filter.Spec{Selectors: []filter.Selector{{Explanation: "it has failed there"}}}, step: explain.AtHistory, text: "it has failed there",
		},
		"a feature is named": {spec: filter.Spec{Features: []string{"Unknown"}}, step: explain.AtFeature, text: "needs the node feature Unknown"},
		"size is judged on the types that the selector leaves": {
			spec: selecting(corev1.LabelInstanceTypeStable, "M"), cpus: 5, step: explain.AtSize, text: "needs 5 CPUs; the largest type in pool default has 4",
		},
		"a sold-out type is named only if it would do": {
			given: func(c *ct.Cluster, _ *v1.NodePool) {
				for i := range c.Types[2].Offerings {
					c.Types[2].Offerings[i].Unavailable = true
				}
			},
			cpus: 5, step: explain.AtOffering, text: "EC2 is out of the only instance type of pool default",
		},
		"a limit comes last": {
			given: func(_ *ct.Cluster, p *v1.NodePool) { p.Spec.Limits = ct.List("cpu", "1") },
			step:  explain.AtLimit, text: "pool default has a limit of 1 for cpu",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			pool := c.Pool("default")
			if tc.given != nil {
				tc.given(c, pool)
			}
			pools := explain.Pools{All: []*offering.Pool{schedulertest.Pool(c)}, Usage: offering.NewUsage(nil), MayLaunch: func(*offering.Template) bool { return true }}
			reason, _ := pools.Explain(&explain.Pod{Constraints: filter.New(tc.spec), Requests: cluster.Resources{CPU: tc.cpus * 1000}})
			assert.Equal(t, tc.step, reason.Step)
			assert.Contains(t, reason.Text, tc.text)
		})
	}
}

func TestShortagesInWords(t *testing.T) {
	db := cluster.NewPod(ct.Pod("db", "3"))
	for name, tc := range map[string]struct {
		shortage    filter.Shortage
		full, brief string
	}{
		"a host port": {filter.Shortage{PortHeldBy: db}, "has given its host port to pod default/db", "has given a host port to pod default/db"},
		"CPU": {
			filter.Shortage{Need: cluster.Amount{Name: corev1.ResourceCPU, Value: 2000}, Left: 1000},
			"has 1 left beside default/db, and the pod needs 2 CPUs", "has too little cpu left",
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, tc.full, explain.Shortage(&tc.shortage, []*cluster.Pod{db}))
			assert.Equal(t, tc.brief, explain.BriefShortage(&tc.shortage))
		})
	}
}
