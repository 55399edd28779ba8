package topology_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
)

const (
	zone     = corev1.LabelTopologyZone
	hostname = corev1.LabelHostname
)

// zonalNode is a node that has a zone and planned pods, and nothing else.
type zonalNode struct {
	zone string
	pods []*cluster.Pod
}

func (n zonalNode) Label(key string) (string, bool)  { return n.zone, key == zone }
func (n zonalNode) MayPass(*filter.Constraints) bool { return true }
func (n zonalNode) PlannedPods() []*cluster.Pod      { return n.pods }
func (n zonalNode) AwaitedDaemons() []*cluster.Pod   { return nil }

// setUp returns two nodes in zone a and one in zone b, of which the first has the pods, and the profile of a pod that is to join them.
func setUp(onFirst []*corev1.Pod, pod *corev1.Pod) ([]*topology.Node, *topology.Profile) {
	infos := []zonalNode{{zone: "a"}, {zone: "a"}, {zone: "b"}}
	for _, p := range onFirst {
		infos[0].pods = append(infos[0].pods, cluster.NewPod(p))
	}
	var nodes []*topology.Node
	for i, info := range infos {
		nodes = append(nodes, &topology.Node{ID: int32(i), Info: info})
	}
	tracker := topology.NewTracker(topology.Cluster{Nodes: slices.Values(nodes), Daemons: slices.Values([]*cluster.Pod{})})
	for _, p := range infos[0].pods {
		tracker.RegisterAntiAffinities(p.InverseAntiAffinities)
	}
	p := cluster.NewPod(pod)
	constraints := tracker.ConstraintsOf(p)
	var matches topology.Matches
	tracker.Match(p, &matches)
	profile := topology.NewProfile(constraints, matches)
	profile.Enforce(0, false)
	return nodes, &profile
}

func TestWhichNodesAdmitAPod(t *testing.T) {
	web := func(options ...ct.PodOption) *corev1.Pod { return ct.Pod("web", "1", options...) }
	minDomains := func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints[0].MinDomains = new(int32(3))
	}
	for name, tc := range map[string]struct {
		onFirst *corev1.Pod
		pod     *corev1.Pod
		want    [3]bool
	}{
		"a pod without constraints goes anywhere":                    {web(), web(), [3]bool{true, true, true}},
		"a zone spread sends it to the empty zone":                   {web(), web(ct.Spread(zone)), [3]bool{false, false, true}},
		"a hostname spread sends it to an empty node":                {web(), web(ct.Spread(hostname)), [3]bool{false, true, true}},
		"a missing domain still leaves an empty zone open":           {web(), web(ct.Spread(zone), minDomains), [3]bool{false, false, true}},
		"a spread needs its key on the node":                         {web(), web(ct.Spread("rack")), [3]bool{}},
		"anti-affinity keeps it out of the zone":                     {web(), web(ct.Apart(zone, "web")), [3]bool{false, false, true}},
		"anti-affinity ignores a key that nodes lack":                {web(), web(ct.Apart("rack", "web")), [3]bool{true, true, true}},
		"another pod's anti-affinity keeps it away":                  {ct.Pod("db", "1", ct.Apart(hostname, "web")), web(), [3]bool{false, true, true}},
		"affinity keeps it in the zone":                              {ct.Pod("db", "1"), web(ct.Beside(zone, "db")), [3]bool{true, true, false}},
		"affinity for absent pods leaves it no node":                 {web(), web(ct.Beside(zone, "db")), [3]bool{}},
		"the first pod with affinity for its own kind goes anywhere": {ct.Pod("db", "1"), web(ct.Beside(zone, "web")), [3]bool{true, true, true}},
	} {
		t.Run(name, func(t *testing.T) {
			nodes, profile := setUp([]*corev1.Pod{tc.onFirst}, tc.pod)
			var got [3]bool
			for i, n := range nodes {
				got[i] = profile.Admits(n)
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestAnAllowanceLetsAZoneRunAheadOfItsSpread(t *testing.T) {
	for name, tc := range map[string]struct {
		waiting, wantInA, thenInB int
		met                       bool
	}{
		"each zone takes its half at once":       {waiting: 10, wantInA: 5, thenInB: 5, met: true},
		"an odd pod may go beyond the level":     {waiting: 11, wantInA: 6, thenInB: 5, met: true},
		"a zone that stays behind fails the try": {waiting: 10, wantInA: 5, thenInB: 2},
	} {
		t.Run(name, func(t *testing.T) {
			nodes, profile := setUp(nil, ct.Pod("web", "1", ct.Spread(zone)))
			allowances := topology.NewAllowances(maps.All(map[*topology.Profile]int{profile: tc.waiting}))
			allowances.Grant()
			inA := 0
			for profile.Admits(nodes[0]) {
				profile.AddPods(nodes[0], 1)
				inA++
			}
			assert.Equal(t, tc.wantInA, inA)
			profile.AddPods(nodes[2], tc.thenInB)
			assert.Equal(t, tc.met, allowances.Revoke())
			assert.Equal(t, tc.met, !profile.ExceedsSkew(nodes[0]))
		})
	}
}
