package filter_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"
)

func TestFiltersKeepTheTypesThatTakeThePod(t *testing.T) {
	all := []string{"S", "M", "L"}
	anyOf := func(requirements ...v1.Requirement) []filter.Selector {
		var s filter.Selector
		for _, r := range requirements {
			s.Terms = append(s.Terms, requirement.Set{r})
		}
		return []filter.Selector{s}
	}
	named := func(names ...string) v1.Requirement {
		return ct.Require(corev1.LabelInstanceTypeStable, v1.OpIn, names...)
	}
	port := func(number int32) filter.HostPorts {
		return filter.HostPorts{{HostIP: "10.0.0.1", HostPort: number, Protocol: corev1.ProtocolTCP}}
	}
	for name, tc := range map[string]struct {
		taint corev1.TaintEffect
		spec  filter.Spec
		want  []string
	}{
		"a pod that asks nothing passes":       {want: all},
		"a taint refuses":                      {taint: corev1.TaintEffectNoSchedule},
		"a tolerated taint passes":             {taint: corev1.TaintEffectNoSchedule, spec: filter.Spec{Taints: filter.Taints{Tolerations: []corev1.Toleration{{Key: "team"}}}}, want: all},
		"a soft taint passes":                  {taint: corev1.TaintEffectPreferNoSchedule, want: all},
		"a soft taint that is avoided refuses": {taint: corev1.TaintEffectPreferNoSchedule, spec: filter.Spec{Taints: filter.Taints{AvoidSoft: true}}},
		"any term of a selector will do":       {spec: filter.Spec{Selectors: anyOf(named("S"), named("L"))}, want: []string{"S", "L"}},
		"every selector must hold":             {spec: filter.Spec{Selectors: slices.Concat(anyOf(named("S", "M")), anyOf(named("M", "L")))}, want: []string{"M"}},
		"a selector without terms refuses":     {spec: filter.Spec{Selectors: anyOf()}},
		"an undeclared feature refuses":        {spec: filter.Spec{Features: []string{"Unknown"}}},
		"a daemon's host port refuses":         {spec: filter.Spec{Ports: port(80)}},
		"a free host port passes":              {spec: filter.Spec{Ports: port(81)}, want: all},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			pool := c.Pool("default")
			if tc.taint != "" {
				pool.Spec.Template.Spec.Taints = []v1.Taint{{Key: "team", Effect: tc.taint}}
			}
			daemon := ct.Pod("agent", "0")
			daemon.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}}
			constraints := filter.New(tc.spec)
			target := constraints.Targets(schedulertest.Pool(c, daemon).Templates[0], nil)[0]
			assert.Equal(t, tc.want, schedulertest.TypeNames(target, constraints.Purchasable(target).All()))
		})
	}
}

func TestFirstShortage(t *testing.T) {
	db := cluster.NewPod(ct.Pod("db", "3"))
	db.Ports = []corev1.ContainerPort{{HostPort: 80}}
	for name, tc := range map[string]struct {
		cpu    int64
		ports  filter.HostPorts
		repels func(*cluster.Pod) bool
		want   *filter.Shortage
	}{
		"a pod that takes all that is left fits": {cpu: 1000},
		"a larger pod is short of CPU":           {cpu: 1001, want: &filter.Shortage{Need: cluster.Amount{Name: corev1.ResourceCPU, Value: 1001}, Left: 1000}},
		"a held port is named before a resource": {cpu: 1001, ports: db.Ports, want: &filter.Shortage{PortHeldBy: db}},
		"a repelling neighbour is named":         {repels: func(*cluster.Pod) bool { return true }, want: &filter.Shortage{RepelledBy: db}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, tc.want, filter.FirstShortage(tc.ports, cluster.Resources{CPU: tc.cpu}, cluster.Resources{CPU: 4000}, []*cluster.Pod{db}, tc.repels))
		})
	}
}
