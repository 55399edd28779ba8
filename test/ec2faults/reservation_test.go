package ec2faults

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

func (s *scene) reserve(r awssim.Reservation) string {
	id := s.AWS.AddReservation(r)
	s.class.Spec.CapacityReservationSelectorTerms = append(s.class.Spec.CapacityReservationSelectorTerms, v1.CapacityReservationSelectorTerm{ID: id})
	return id
}

func TestReservationsThenSpotThenOnDemand(t *testing.T) {
	t.Parallel()
	s := newScene(t, "r5.large")
	s.allow(v1.CapacityReserved, v1.CapacitySpot, v1.CapacityOnDemand)
	// Two in one zone cannot share a call.
	s.reserve(awssim.Reservation{Type: "r5.large", Zone: zoneA, Count: 1, Targeted: true})
	s.reserve(awssim.Reservation{Type: "r5.large", Zone: zoneA, Count: 2})
	s.sellOut(awssim.Shortage{Left: 2, Launches: awssim.Launches{CapacityType: v1.CapacitySpot}})
	s.start(6)
	assert.Equal(t, map[string]int{v1.CapacityReserved: 3, v1.CapacitySpot: 2, v1.CapacityOnDemand: 1}, s.settle(6, v1.LabelCapacityType))
	s.assertNoFailedStart()
}

func TestAReservationThatHasEndedIsPassedOver(t *testing.T) {
	t.Parallel()
	s := newScene(t, "r6i.large")
	s.allow(v1.CapacityReserved, v1.CapacityOnDemand)
	id := s.reserve(awssim.Reservation{Type: "r6i.large", Zone: zoneA, Count: 5, Targeted: true})
	s.start(1)
	assert.Equal(t, map[string]int{v1.CapacityReserved: 1}, s.settle(1, v1.LabelCapacityType))

	s.AWS.CancelReservation(id)
	s.grow(2)
	s.settle(2, v1.LabelCapacityType)
	assert.Empty(t, s.everLaunched()[1].ReservationID)
	s.assertNoFailedStart()
}

func TestAnOpenReservationDoesNotRelabelOnDemandNodes(t *testing.T) {
	t.Parallel()
	s := newScene(t, "r6a.large")
	s.AWS.AddReservation(awssim.Reservation{Type: "r6a.large", Zone: zoneA, Count: 2})
	// A lost reply makes the controller learn of the instance from EC2's description, which names the reservation.
	s.AWS.Inject(awssim.Fault{Kind: awssim.LostReply, Action: "ec2:CreateFleet", Mentions: s.Name, Times: 5})
	s.start(1)
	assert.Equal(t, map[string]int{v1.CapacityOnDemand: 1}, s.settle(1, v1.LabelCapacityType))
}
