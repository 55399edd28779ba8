package awssim

import (
	"cmp"
	"slices"
	"time"
)

// Reservation is an on-demand capacity reservation for Linux.
type Reservation struct {
	ID, Type, Zone string
	Count          int
	// Targeted reservations take only launches that name them. Open ones absorb any that match.
	Targeted bool
	// Block makes it a Capacity Block, whose instances EC2 ends 30 minutes before End.
	Block bool
	// Interruptible reservations are lent by their owner. See Reclaim.
	Interruptible bool
	// Tenancy is "default" if left empty.
	Tenancy string
	// End is when it expires, or zero for never.
	End  time.Time
	Tags map[string]string

	state              string
	free, reportedFree int
}

// blockDrainTime is how long before the end of a Capacity Block EC2 terminates its instances.
const blockDrainTime = 30 * time.Minute

// The market types of reservations that a launch must ask for by name.
const (
	marketBlock         = "capacity-block"
	marketInterruptible = "interruptible-capacity-reservation"
)

// market returns the market type that a launch must name to use the reservation, or "" if it needs none.
func (res *Reservation) market() string {
	switch {
	case res.Block:
		return marketBlock
	case res.Interruptible:
		return marketInterruptible
	}
	return ""
}

func (res *Reservation) open() bool { return !res.Targeted && res.market() == "" }

// AddReservation creates an active reservation and returns its ID.
func (c *Cloud) AddReservation(res Reservation) string {
	defer c.lock()()
	res.ID = cmp.Or(res.ID, c.newID("cr"))
	res.Tenancy = cmp.Or(res.Tenancy, "default")
	res.state = "active"
	res.free = res.Count
	res.reportedFree = res.Count
	c.reservations[res.ID] = &res
	for _, i := range c.instancesInOrder() {
		if i.Alive() && !i.Spot && i.ReservationID == "" && !i.avoidsReservations && res.acceptsUntargeted(i.Type, i.Zone, i.Tenancy) {
			c.occupy(&res, i)
		}
	}
	c.scheduleEnd(&res)
	return res.ID
}

// EndReservationAt moves the end of a reservation, as an extension does.
func (c *Cloud) EndReservationAt(id string, end time.Time) {
	defer c.lock()()
	if res, ok := c.reservations[id]; ok {
		res.End = end
		c.scheduleEnd(res)
	}
}

func (c *Cloud) scheduleEnd(res *Reservation) {
	end := res.End
	if end.IsZero() {
		return
	}
	beforeEnd := func(by time.Duration, do func()) {
		c.after(end.Sub(c.now)-by, func() {
			if res.End.Equal(end) { // Otherwise the end has been moved, and has timers of its own.
				do()
			}
		})
	}
	if res.Block {
		beforeEnd(blockDrainTime, func() {
			for _, i := range c.instancesInReservation(res) {
				c.terminate(i, "Server.InternalError")
			}
		})
	}
	beforeEnd(0, func() { c.endReservation(res, "expired") })
}

// CancelReservation ends a reservation. Its instances go on as ordinary on-demand ones.
func (c *Cloud) CancelReservation(id string) {
	defer c.lock()()
	if res, ok := c.reservations[id]; ok {
		c.endReservation(res, "cancelled")
	}
}

func (c *Cloud) endReservation(res *Reservation, state string) {
	res.state = state
	for _, i := range c.instancesInReservation(res) {
		i.ReservationID = ""
	}
}

func (c *Cloud) instancesInReservation(res *Reservation) []*Instance {
	return slices.DeleteFunc(c.instancesInOrder(), func(i *Instance) bool { return i.ReservationID != res.ID })
}

func (res *Reservation) fits(instanceType, zone, tenancy string) bool {
	return res.Type == instanceType && res.Zone == zone && res.Tenancy == tenancy
}

func (res *Reservation) acceptsUntargeted(instanceType, zone, tenancy string) bool {
	return res.state == "active" && res.free > 0 && res.open() && res.fits(instanceType, zone, tenancy)
}

func (c *Cloud) occupy(res *Reservation, i *Instance) {
	i.ReservationID = res.ID
	i.market = res.market()
	c.changeFree(&res.free, &res.reportedFree, -1)
}

// reservationFor finds the reservation that a pool's next instance would use, if any.
func (c *Cloud) reservationFor(p *capacityPool) (*Reservation, *apiError) {
	spec := p.data.at("CapacityReservationSpecification")
	preference := spec.str("CapacityReservationPreference")
	if id := spec.str("CapacityReservationTarget", "CapacityReservationId"); id != "" {
		return c.targetedReservation(p, id)
	}
	if p.market != "" {
		return nil, fail("InvalidParameterValue", "The market type %s needs a capacity reservation as its target.", p.market)
	}
	if p.spot || preference == "none" {
		return nil, nil
	}
	for _, res := range sortedValues(c.reservations) {
		if res.acceptsUntargeted(p.shape.Name, p.subnet.Zone, p.tenancy()) {
			return res, nil
		}
	}
	if preference == "capacity-reservations-only" {
		return nil, fail("ReservationCapacityExceeded", "There is no remaining capacity in a matching reservation.")
	}
	return nil, nil
}

func (c *Cloud) targetedReservation(p *capacityPool, id string) (*Reservation, *apiError) {
	res := c.reservations[id]
	switch {
	case res == nil:
		return nil, fail("InvalidCapacityReservationId.NotFound", "The capacity reservation ID '%s' was not found", id)
	case p.spot || res.market() != p.market || res.market() != p.data.str("InstanceMarketOptions", "MarketType") ||
		!res.fits(p.shape.Name, p.subnet.Zone, p.tenancy()):
		return nil, fail("InvalidParameterValue", "The attributes of capacity reservation %s do not match the launch.", id)
	case res.state != "active" || res.free == 0:
		return nil, fail("ReservationCapacityExceeded", "The requested reservation does not have sufficient compatible and available capacity for this request.")
	}
	return res, nil
}

func (c *Cloud) describeReservations(r *request) (markup, *apiError) {
	criteria := func(res *Reservation) string {
		if !res.open() {
			return "targeted"
		}
		return "open"
	}
	l := listing[*Reservation]{
		set: "capacityReservationSet", idParam: "CapacityReservationId", notFound: "InvalidCapacityReservationId.NotFound", minPage: 1, maxPage: 1000,
		id: func(res *Reservation) string { return res.ID },
		fields: map[string]func(*Reservation) string{
			"state":                   func(res *Reservation) string { return res.state },
			"owner-id":                func(*Reservation) string { return c.account },
			"instance-type":           func(res *Reservation) string { return res.Type },
			"instance-platform":       func(*Reservation) string { return "Linux/UNIX" },
			"availability-zone":       func(res *Reservation) string { return res.Zone },
			"tenancy":                 func(res *Reservation) string { return res.Tenancy },
			"instance-match-criteria": criteria,
		},
		tags: func(res *Reservation) map[string]string { return res.Tags },
		render: func(res *Reservation) markup {
			kind := "default"
			if res.Block {
				kind = marketBlock
			}
			return join(text("capacityReservationId", res.ID), text("ownerId", c.account), text("instanceType", res.Type),
				text("instancePlatform", "Linux/UNIX"), text("availabilityZone", res.Zone), text("availabilityZoneId", zoneID(res.Zone)),
				text("tenancy", res.Tenancy), scalar("totalInstanceCount", res.Count), scalar("availableInstanceCount", res.reportedFree),
				text("state", res.state), text("instanceMatchCriteria", criteria(res)), text("reservationType", kind),
				when(res.Interruptible, scalar("interruptible", true)), when(!res.End.IsZero(), timestamp("endDate", res.End)), tagSet(res.Tags))
		},
	}
	return l.describe(c, r, sortedValues(c.reservations))
}
