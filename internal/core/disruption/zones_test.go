package disruption

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func protect(machines ...ct.Machine) {
	for _, m := range machines {
		m.Node.Annotations = map[string]string{v1.AnnotationDoNotDisrupt: "true"}
	}
}

// pair adds a workload with one replica alone on a node in zone A, and one on a node in zone B that is kept and has room for the other.
func (f *fixture) pair(app string, options ...ct.PodOption) (alone ct.Machine) {
	pods := ct.Pods(app, 2, "900m", options...)
	protect(f.Node(app+"-b", f.pool, "S", ct.ZoneB, pods[1]))
	return f.Node(app+"-a", f.pool, "S", ct.ZoneA, pods[0])
}

func TestAWorkloadStaysInTwoZonesWithinTheMargin(t *testing.T) {
	f := newFixture(t, ct.SML()[0])
	f.pair("web")
	f.busy(f.pool, 9)
	assert.Empty(t, going(f.decide()), "11 nodes cost 10% more than 10")
	assert.Contains(t, f.blocked("web-a", BlockedBySpread).Message, "default/web would run in one zone only")
}

func TestAWorkloadGoesToOneZoneBeyondTheMargin(t *testing.T) {
	f := newFixture(t, ct.SML()[0])
	f.pair("web")
	f.busy(f.pool, 8)
	assert.Equal(t, []string{"web-a"}, going(f.decide()))
}

func TestTheMarginIsForAllWorkloadsOfAPoolTogether(t *testing.T) {
	f := newFixture(t, ct.SML()[0])
	for i := range 3 {
		// No two workloads share a node.
		f.pair(fmt.Sprint("web", i), func(p *corev1.Pod) {
			for other := range 3 {
				if other != i {
					ct.Apart(corev1.LabelHostname, fmt.Sprint("web", other))(p)
				}
			}
		})
	}
	f.busy(f.pool, 14)
	assert.Len(t, f.decide().Actions, 1, "each node is 5% of the pool, and the three are 15%")
}

func TestANodeGoesIfAThirdZoneHasRoomForItsReplica(t *testing.T) {
	f := newFixture(t, ct.SML()[0])
	f.pair("web")
	f.busy(f.pool, 12)
	protect(f.Node("third", f.pool, "S", ct.ZoneC, ct.Pod("other", "1")))
	assert.Equal(t, []string{"web-a"}, going(f.decide()))
}

func TestAWorkloadThatSpreadsOnlyOverHostsIsNotCountedOnToFindTheThirdZone(t *testing.T) {
	f := newFixture(t)
	pods := ct.Pods("web", 2, "900m", ct.Spread(corev1.LabelHostname), func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints[0].WhenUnsatisfiable = corev1.ScheduleAnyway
	})
	f.Node("alone", f.pool, "S", ct.ZoneA, pods[0])
	protect(f.Node("sibling", f.pool, "S", ct.ZoneB, pods[1], ct.Pod("beside", "1")))
	protect(f.Node("roomy", f.pool, "M", ct.ZoneB, ct.Pod("small", "100m")))
	protect(f.Node("third", f.pool, "S", ct.ZoneC, ct.Pod("other", "1")))
	protect(f.busy(f.pool, 12)...)
	f.blocked("alone", BlockedBySpread)
}

func TestASmallerNodeInAnotherZoneIsPreferredToOneZone(t *testing.T) {
	f := newFixture(t)
	pods := ct.Pods("web", 2, "900m")
	protect(f.Node("kept", f.pool, "S", ct.ZoneB, pods[1]))
	f.Node("large", f.pool, "L", ct.ZoneA, pods[0])
	protect(f.busy(f.pool, 12)...)
	action := f.only()
	require.Len(t, action.Replacements, 1)
	assert.Equal(t, []string{ct.ZoneC, ct.ZoneA}, action.Replacements[0].Zones)
}

func TestADriftedNodeIsReplacedWhereSpareRoomWouldLeaveAWorkloadInOneZone(t *testing.T) {
	f := newFixture(t, ct.SML()[0])
	f.drift(nil, f.pair("web"))
	f.busy(f.pool, 12)
	action := f.only()
	require.Len(t, action.Replacements, 1)
	assert.NotEqual(t, ct.ZoneB, action.Replacements[0].Zones[0])
}
