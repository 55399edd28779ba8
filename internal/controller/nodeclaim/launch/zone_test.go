package launch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

func TestPreferZone(t *testing.T) {
	for name, tc := range map[string]struct {
		capacityType string
		// prices are those of zones a, b, c and b again. Zone b is preferred.
		prices, want []float64
	}{
		"on-demand falls back within the call":  {v1.CapacityOnDemand, []float64{1, 1.05, 1.06, 1.2}, []float64{1.05, 1, 1.06, 1.2}},
		"on-demand beyond the margin":           {v1.CapacityOnDemand, []float64{1, 1.11, 1.12, 1.2}, []float64{1, 1.11, 1.12, 1.2}},
		"spot keeps all its types in the zone":  {v1.CapacitySpot, []float64{1, 1.3, 1.4, 2}, []float64{1.3, 2}},
		"spot beyond the margin is left to EC2": {v1.CapacitySpot, []float64{1, 1.36, 1.4, 2}, []float64{1, 1.36, 1.4, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			var choices []choice
			for i, zone := range []string{"a", "b", "c", "b"} {
				choices = append(choices, choice{offering: catalog.Offering{Zone: zone, CapacityType: tc.capacityType, Price: tc.prices[i]}})
			}
			var got []float64
			for _, c := range preferZone(choices, "b") {
				got = append(got, c.offering.Price)
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestClaimsThatAreRetriedShareACallWhateverZoneTheyPreferred(t *testing.T) {
	var claims []*v1.NodeClaim
	for _, zones := range [][]string{{"a", "b"}, {"b", "a"}, {"a", "b"}} {
		claims = append(claims, &v1.NodeClaim{Spec: v1.NodeClaimSpec{Zones: zones}})
	}
	assert.Len(t, batches(claims), 2)
	for _, claim := range claims {
		claim.Status.Conditions = []metav1.Condition{{Type: v1.ConditionLaunched, Status: metav1.ConditionUnknown}}
	}
	assert.Len(t, batches(claims), 1)
}
