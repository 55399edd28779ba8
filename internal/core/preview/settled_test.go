package preview_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/preview"
)

func allowing(types []string, capacityTypes ...string) []v1.Requirement {
	return []v1.Requirement{
		clustertest.Require(corev1.LabelInstanceTypeStable, v1.OpIn, types...), clustertest.Require(v1.LabelCapacityType, v1.OpIn, capacityTypes...),
	}
}

// consolidating returns a fleet of three on-demand M nodes with one pod each, which consolidation is free to change.
// M is $0.20 on demand and $0.06 as spot. C is as large, for $0.10.
func consolidating(t *testing.T, cpu string, edit func(*v1.NodePool)) (*fleet, *v1.NodePool) {
	f := newFleet(t, clustertest.Offer(clustertest.Type("M", 4, 16, 0.2), v1.CapacitySpot, 0.06), clustertest.Type("C", 4, 16, 0.1))
	pool := f.addPool("general")
	pool.Spec.Disruption = v1.Disruption{}
	pool.Spec.Template.Spec.Requirements = allowing([]string{"M"}, v1.CapacityOnDemand)
	if edit != nil {
		edit(pool)
	}
	f.step()
	for i := range 3 {
		f.addNode(pool, "M", zones()[0], clustertest.Pod(fmt.Sprint("app", i), cpu))
	}
	f.step()
	return f, pool.DeepCopy()
}

func TestAPreviewIncludesTheConsolidationThatAChangeSetsOff(t *testing.T) {
	for name, tc := range map[string]struct {
		cpu          string
		before, edit func(*v1.NodePool)
		consolidated int
		settled      float64
	}{
		"spot is added": {"3", nil, func(p *v1.NodePool) {
			p.Spec.Template.Spec.Requirements = allowing([]string{"M"}, v1.CapacityOnDemand, v1.CapacitySpot)
		}, 3, 0.18},
		"a cheaper type is allowed": {"3", nil, func(p *v1.NodePool) {
			p.Spec.Template.Spec.Requirements = allowing([]string{"M", "C"}, v1.CapacityOnDemand)
		}, 3, 0.3},
		"the policy allows moving pods": {"1",
			func(p *v1.NodePool) { p.Spec.Disruption.ConsolidationPolicy = v1.ConsolidateWhenEmpty },
			func(p *v1.NodePool) { p.Spec.Disruption.ConsolidationPolicy = v1.ConsolidateWhenEmptyOrUnderutilized }, 2, 0.2},
		"minNodes is lowered": {"1", func(p *v1.NodePool) { p.Spec.MinNodes = 3 }, func(p *v1.NodePool) { p.Spec.MinNodes = 1 }, 2, 0.2},
		"a cheaper type has to wait for a window": {"3", nil, func(p *v1.NodePool) {
			p.Spec.Template.Spec.Requirements = allowing([]string{"M", "C"}, v1.CapacityOnDemand)
			p.Spec.Disruption.Windows = []v1.Window{{Schedule: "0 2 * * sat", Duration: "4h"}}
		}, 3, 0.3},
	} {
		t.Run(name, func(t *testing.T) {
			f, pool := consolidating(t, tc.cpu, tc.before)
			tc.edit(pool)
			got := f.result(preview.Change{Pools: []*v1.NodePool{pool}})

			p := got.Pool("general")
			assert.Equal(t, fmt.Sprintf(`Pool "general": %d of 3 nodes will be replaced or removed by consolidation.`, tc.consolidated), p.Summary())
			assert.Len(t, p.ConsolidatedNodes, tc.consolidated)
			assert.Contains(t, p.Details(), fmt.Sprintf("$0.60/h -> $%.2f/h once settled\n", tc.settled))
			assert.Equal(t, []float64{0.6, 0.6, tc.settled}, []float64{*p.CostPerHourBefore, *p.CostPerHourAfter, *got.Total.CostPerHourSettled})
			assert.False(t, p.Quiet())
		})
	}
}

func TestAPoolThatLosesItsPodsToANewOneIsListed(t *testing.T) {
	f, cheap := consolidating(t, "3", nil)
	f.addPool("idle").Spec.Template.Spec.Taints = []v1.Taint{{Key: "other", Effect: corev1.TaintEffectNoSchedule}}
	f.step()
	cheap.Name = "cheap"
	cheap.Spec.Template.Spec.Requirements = allowing([]string{"C"}, v1.CapacityOnDemand)
	got := f.result(preview.Change{Pools: []*v1.NodePool{cheap}})

	assert.Equal(t, `Pool "cheap": 3 nodes will be launched.
  cost     $0.00/h -> $0.30/h once settled

Pool "general": 3 of 3 nodes will be replaced or removed by consolidation.
  cost     $0.60/h -> $0.00/h once settled

Total: 3 of 3 nodes will be replaced or removed by consolidation.
  cost     $0.60/h -> $0.30/h once settled
`, got.Text())
	assert.Equal(t, preview.None, got.Pool("general").Action)
	encoded, err := json.Marshal(got.Total)
	require.NoError(t, err)
	assert.JSONEq(t, `{"nodes":3,"replace":0,"inPlace":0,"consolidate":3,"launch":0,"nodesSettled":3,
		"costPerHourBefore":0.6,"costPerHourSettled":0.3,"costPerHourWithoutChange":0.6}`, string(encoded))
}

func TestConsolidationThatWouldHappenAnywayIsNotTheChangesDoing(t *testing.T) {
	f, pool := consolidating(t, "1", nil)
	pool.Spec.Weight = 5
	p := f.result(preview.Change{Pools: []*v1.NodePool{pool}}).Pool("general")

	assert.Equal(t, `Pool "general": 0 of 3 nodes will drift; 2 will be consolidated with or without this change.`, p.Summary())
	assert.Contains(t, p.Details(), "$0.60/h -> $0.20/h once settled ($0.20/h without this change)")
	assert.True(t, p.Quiet())
}

func TestAShorterLifetimeReplacesTheNodesThatAreOlder(t *testing.T) {
	f, pool := consolidating(t, "3", nil)
	f.now = f.now.AddDate(0, 0, 2)
	pool.Spec.Template.Spec.ExpireAfter = "1h"
	p := f.result(preview.Change{Pools: []*v1.NodePool{pool}}).Pool("general")

	assert.Equal(t, `Pool "general": 3 of 3 nodes will be replaced.`, p.Summary())
	assert.Contains(t, p.Reasons, "Expired (3)")
	assert.InDelta(t, 0.6, *p.CostPerHourSettled, 1e-9)
}

func TestPodsWithVolumesSettleOnNewNodes(t *testing.T) {
	const driver, zoneLabel = "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone"
	f, pool := consolidating(t, "3", nil)
	for _, n := range f.snapshot().Nodes {
		n.Node.Labels[zoneLabel] = n.Zone()
		named := metav1.ObjectMeta{Name: n.Name()}
		inZone := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: zoneLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{n.Zone()}}}}
		f.Add(
			&storagev1.CSINode{ObjectMeta: named, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: driver}}}},
			&corev1.PersistentVolume{ObjectMeta: named, Spec: corev1.PersistentVolumeSpec{
				PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver}},
				NodeAffinity:           &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{inZone}}},
			}},
			&corev1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Namespace: n.Pods[0].Namespace, Name: n.Name()},
				Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: n.Name()}, Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
			},
		)
		n.Pods[0].Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: n.Name()}}}}
	}
	pool.Spec.Template.Spec.Requirements = allowing([]string{"C"}, v1.CapacityOnDemand)
	p := f.result(preview.Change{Pools: []*v1.NodePool{pool}}).Pool("general")

	require.NotNil(t, p.NodesSettled, p.Details())
	assert.Equal(t, 3, *p.NodesSettled)
	assert.InDelta(t, 0.3, *p.CostPerHourSettled, 1e-9)
}

func TestALargeFleetSettlesWithoutItsPacing(t *testing.T) {
	f, pool := consolidating(t, "3", nil)
	for i := range 57 {
		var pods []*corev1.Pod
		for j := range 30 {
			pods = append(pods, clustertest.Pod(fmt.Sprint("small", j), "130m"))
		}
		f.addNode(f.pools[0], "M", zones()[i%3], pods...)
	}
	f.step()
	pool.Spec.Template.Spec.Requirements = allowing([]string{"M", "C"}, v1.CapacityOnDemand)
	got := f.result(preview.Change{Pools: []*v1.NodePool{pool}})

	assert.Equal(t, 60, *got.Total.Consolidate)
	assert.InEpsilon(t, 6.0, *got.Total.CostPerHourSettled, 0.05)
}

func TestAFleetThatIsTooLargeToSettleSaysSo(t *testing.T) {
	f := newFleet(t)
	pool := f.addPool("general")
	// One pod stands for many, since only their number matters here.
	f.addNode(pool, "M", zones()[0], clustertest.Pod("web", "0"))
	f.step()
	s := f.snapshot()
	for range 15 {
		s.Nodes[0].Pods = append(s.Nodes[0].Pods, s.Nodes[0].Pods...)
	}
	class := f.class.DeepCopy()
	class.Status.Resolved.AMIs[0].ID = "ami-2"
	got := preview.Compute(s, preview.Change{Classes: []*v1.EC2NodeClass{class}}, f.types, f.now)

	assert.Equal(t, 1, *got.Total.Replace)
	assert.Nil(t, got.Total.CostPerHourSettled)
	assert.Contains(t, got.Text(), "unknown  too many pods would move to work out where the fleet settles")
	assert.Contains(t, got.Text(), "-> unknown once settled")
}
