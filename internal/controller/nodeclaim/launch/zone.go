package launch

import (
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
)

// preferredZone returns the zone that balances the claim's pool. A claim whose launch is being
// retried prefers none, because the error may have been that zone's.
func preferredZone(claim *v1.NodeClaim) string {
	if heldUp := cluster.HeldUpLaunch(claim); heldUp != nil && heldUp.Reason != reasonNoRoom {
		return ""
	}
	return claim.Spec.Zones[0]
}

// preferZone puts those choices first that are in the zone and within the margin of the cheapest, with which choices begin.
func preferZone(choices []choice, zone string) []choice {
	var preferred, others []choice
	for _, c := range choices {
		o := c.offering
		if o.Zone == zone && o.Price <= scheduler.MaxBalancedPrice(o.CapacityType, choices[0].offering.Price) {
			preferred = append(preferred, c)
		} else {
			others = append(others, c)
		}
	}
	// EC2 takes no order of preference for spot, so other zones are asked only once it has refused this one.
	if len(preferred) > 0 && preferred[0].offering.CapacityType == v1.CapacitySpot {
		others = slices.DeleteFunc(others, func(c choice) bool { return c.offering.Zone != zone })
	}
	return append(preferred, others...)
}
