package backoff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenon-sh/tenon/internal/core/format"
)

// Cause is why EC2 has refused some capacity.
type Cause string

// The causes.
const (
	SoldOut            Cause = "SoldOut"
	PlacementGroupFull Cause = "PlacementGroupFull"
	Unsupported        Cause = "Unsupported"
	OverQuota          Cause = "OverQuota"
	SubnetFull         Cause = "SubnetFull"
	ReservationFull    Cause = "ReservationFull"
	NoSpot             Cause = "NoSpot"
	NoFleets           Cause = "NoFleets"
)

// Refusal says what is wrong and what would help. It is empty for capacity that is simply sold out.
func (c Cause) Refusal() string {
	switch c {
	case PlacementGroupFull:
		return "the placement group has no room; allow more types, or use another group"
	case Unsupported:
		return "they are not supported there, or not with the class's settings; allow other types or zones"
	case OverQuota:
		return "the account's vCPU quota is used up; raise it in Service Quotas"
	case SubnetFull:
		return "no address is left in the subnets; give the class more subnets"
	case ReservationFull:
		return "the capacity reservation is full; enlarge it, or allow on-demand"
	case NoSpot:
		return "the account cannot launch spot instances; create the role AWSServiceRoleForEC2Spot, or allow on-demand"
	case NoFleets:
		return "the account's quota of fleets is used up; raise it in Service Quotas"
	}
	return ""
}

// Shortage is capacity that is not asked for until a time, in the form in which it is published. An empty field covers every value.
type Shortage struct {
	Cause         Cause    `json:"cause"`
	InstanceTypes []string `json:"instanceTypes,omitempty"`
	Zone          string   `json:"zone,omitempty"`
	CapacityType  string   `json:"capacityType,omitempty"`
	// QuotaGroup names a vCPU quota, which has no room for a type of MinVCPUs or more.
	QuotaGroup  string    `json:"quotaGroup,omitempty"`
	MinVCPUs    int64     `json:"minVCPUs,omitempty"`
	Reservation string    `json:"reservation,omitempty"`
	Subnet      string    `json:"subnet,omitempty"`
	Revision    string    `json:"revision,omitempty"`
	Until       time.Time `json:"until"`
}

// typesShown keeps the description of a sold-out zone to one line.
const typesShown = 4

// String says what cannot be launched, and why. It leaves the time out.
func (s Shortage) String() string {
	what := strings.TrimSpace(s.CapacityType + " " + format.List(s.InstanceTypes, typesShown))
	switch s.Cause {
	case SoldOut:
		return fmt.Sprintf("EC2 is out of %s in %s", what, s.Zone)
	case PlacementGroupFull, Unsupported:
		what = fmt.Sprintf("%s in %s for revision %s", what, s.Zone, s.Revision)
	case OverQuota:
		what = fmt.Sprintf("%s types of the quota group %q with %d vCPUs or more", what, s.QuotaGroup, s.MinVCPUs)
	case SubnetFull:
		what = "launches in " + s.Subnet
	case ReservationFull:
		what = "launches in " + s.Reservation
	default:
		what = cmp.Or(what, "all") + " launches"
	}
	return fmt.Sprintf("EC2 refuses %s: %s", what, s.Cause.Refusal())
}

// List returns the shortages that are in force, the latest to end first. Types that were refused in the same second share an entry.
func (s *Shortages) List() []Shortage {
	type group struct {
		scope
		entry
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	typesByGroup := map[group][]string{}
	for key, e := range s.entries {
		if !s.active(key) {
			continue
		}
		instanceType := key.instanceType
		key.instanceType = ""
		e.until = e.until.Add(time.Second - 1).Truncate(time.Second).UTC()
		typesByGroup[group{key, e}] = append(typesByGroup[group{key, e}], instanceType)
	}
	var list []Shortage
	for g, types := range typesByGroup {
		shortage := Shortage{
			Cause: g.cause, Zone: g.zone, CapacityType: g.capacityType, QuotaGroup: g.quotaGroup, MinVCPUs: g.minVCPUs,
			Reservation: g.reservation, Subnet: g.subnet, Revision: g.revision, Until: g.until,
		}
		if types[0] != "" {
			shortage.InstanceTypes = slices.Sorted(slices.Values(types))
		}
		list = append(list, shortage)
	}
	slices.SortFunc(list, func(a, b Shortage) int {
		if later := b.Until.Compare(a.Until); later != 0 {
			return later
		}
		return cmp.Compare(a.String(), b.String())
	})
	return list
}

// Restore adds shortages that another process has listed. They last from now as long as any does, whatever their times.
func (s *Shortages) Restore(list []Shortage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, shortage := range list {
		key := scope{
			zone: shortage.Zone, capacityType: shortage.CapacityType, quotaGroup: shortage.QuotaGroup, minVCPUs: shortage.MinVCPUs,
			reservation: shortage.Reservation, subnet: shortage.Subnet, revision: shortage.Revision,
		}
		types := shortage.InstanceTypes
		if len(types) == 0 {
			types = []string{""}
		}
		for _, name := range types {
			key.instanceType = name
			s.entries[key] = entry{cause: shortage.Cause, until: s.clock.Now().Add(unsupportedTTL)}
		}
	}
	s.version++
}
