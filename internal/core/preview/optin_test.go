package preview_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/preview"
)

func TestThePlanSaysWhatAPoolMustName(t *testing.T) {
	f := newFleet(t, clustertest.Offer(clustertest.Type("M", 4, 16, 0.2), v1.CapacitySpot, 0.1))
	pool := f.addPool("general").DeepCopy()
	pool.Spec.Template.Spec.Requirements = []v1.Requirement{clustertest.Require(v1.LabelCapacityType, v1.OpNotIn, v1.CapacityOnDemand)}
	assert.Contains(t, text(f.preview(preview.Change{Pools: []*v1.NodePool{pool}})), "name karpenter.sh/capacity-type=spot")
}
