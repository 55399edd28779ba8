// Package backoff remembers what has recently failed to launch, so that it is not tried again at once. Shortages
// holds the capacity that EC2 is out of, and Failures the revisions whose nodes do not start. The controller
// publishes both for commands to read, and never reads them back: a restart costs one more failed attempt.
package backoff

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/clock"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

const (
	// shortageTTL is how long Tenon avoids a sold-out offering, a used-up quota, or a full subnet or reservation. These
	// often clear within minutes, and trying again costs one call.
	shortageTTL = 3 * time.Minute
	// unsupportedTTL is longer, because a type that is not sold in a zone or does not fit a template stays that way.
	unsupportedTTL = time.Hour
)

// scope is what a shortage covers. An empty field covers every value.
type scope struct {
	instanceType, zone, capacityType string
	quotaGroup                       string
	// minVCPUs narrows a quota group: a smaller type may still fit under the quota.
	minVCPUs    int64
	reservation string
	subnet      string
	// revision is set if the shortage concerns only one revision's launch template.
	revision string
}

type entry struct {
	cause Cause
	until time.Time
}

// Shortages holds what EC2 is out of.
type Shortages struct {
	clock    clock.PassiveClock
	onChange func()

	mu sync.Mutex
	// entries is a plain map and not an expiring cache, because Apply reads it several times for every offering and Version
	// has to notice what expires.
	entries map[scope]entry
	version uint64
}

// NewShortages returns an empty set that calls onChange after each addition.
func NewShortages(c clock.PassiveClock, onChange func()) *Shortages {
	return &Shortages{clock: c, onChange: onChange, entries: map[scope]entry{}}
}

// AddOffering backs off from one type in one zone as one capacity type.
func (s *Shortages) AddOffering(instanceType, zone, capacityType string) {
	s.add(scope{instanceType: instanceType, zone: zone, capacityType: capacityType}, SoldOut, shortageTTL)
}

// AddOfferingOfRevision backs off from an offering for one revision alone, as when its placement group is full.
func (s *Shortages) AddOfferingOfRevision(revision, instanceType, zone, capacityType string) {
	s.add(scope{revision: revision, instanceType: instanceType, zone: zone, capacityType: capacityType}, PlacementGroupFull, shortageTTL)
}

// AddUnsupported backs off from an offering that the revision cannot launch at all, for longer than from a shortage.
func (s *Shortages) AddUnsupported(revision, instanceType, zone, capacityType string) {
	s.add(scope{revision: revision, instanceType: instanceType, zone: zone, capacityType: capacityType}, Unsupported, unsupportedTTL)
}

// AddQuota backs off from the types that draw on the same vCPU quota as shape and are no smaller.
func (s *Shortages) AddQuota(shape *catalog.Shape, capacityType string) {
	s.add(scope{quotaGroup: quotaGroup(shape.Name), minVCPUs: shape.VCPUs, capacityType: capacityType}, OverQuota, shortageTTL)
}

// AddSubnet backs off from a subnet that has no free address.
func (s *Shortages) AddSubnet(id string) { s.add(scope{subnet: id}, SubnetFull, shortageTTL) }

// AddReservation backs off from a full capacity reservation.
func (s *Shortages) AddReservation(id string) {
	s.add(scope{reservation: id}, ReservationFull, shortageTTL)
}

// AddCapacityType backs off from a whole capacity type, or from everything if it is empty.
func (s *Shortages) AddCapacityType(capacityType string) {
	cause := NoSpot
	if capacityType == "" {
		cause = NoFleets
	}
	s.add(scope{capacityType: capacityType}, cause, shortageTTL)
}

func (s *Shortages) add(key scope, cause Cause, ttl time.Duration) {
	s.mu.Lock()
	s.entries[key] = entry{cause: cause, until: s.clock.Now().Add(ttl)}
	s.version++
	s.mu.Unlock()
	s.onChange()
}

// Version forgets what has expired, and returns a number that changes whenever the set does.
func (s *Shortages) Version() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.clock.Now()
	before := len(s.entries)
	maps.DeleteFunc(s.entries, func(_ scope, e entry) bool { return !now.Before(e.until) })
	if len(s.entries) != before {
		s.version++
	}
	return s.version
}

// OpenSubnets returns the subnets that are not backed off.
func (s *Shortages) OpenSubnets(subnets []v1.Subnet) []v1.Subnet {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(subnets), func(subnet v1.Subnet) bool { return s.active(scope{subnet: subnet.ID}) })
}

// Apply returns the revision's types with the backed-off offerings marked Unavailable. The types are shared, so it
// copies those that it changes.
func (s *Shortages) Apply(revision *v1.NodePoolRevision, types []*catalog.InstanceType) []*catalog.InstanceType {
	openZones := map[string]bool{}
	for _, subnet := range s.OpenSubnets(revision.Spec.Resolved.Subnets) {
		openZones[subnet.Zone] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.entries) == 0 {
		return types
	}
	var quotas []scope
	for key := range s.entries {
		if key.quotaGroup != "" && s.active(key) {
			quotas = append(quotas, key)
		}
	}
	marked := slices.Clone(types)
	for i, t := range types {
		for j, o := range t.Offerings {
			cause := s.causeOf(revision.Name, t.Shape.Name, o)
			switch {
			case cause != "":
			case !openZones[o.Zone]:
				cause = SubnetFull
			case overQuota(quotas, t.Shape, o.CapacityType):
				cause = OverQuota
			default:
				continue
			}
			if marked[i] == t {
				marked[i] = new(*t)
				marked[i].Offerings = slices.Clone(t.Offerings)
			}
			marked[i].Offerings[j].Unavailable = true
			marked[i].Offerings[j].Refusal = cause.Refusal()
		}
	}
	return marked
}

// causeOf returns the cause of the widest shortage that names the offering, or "".
func (s *Shortages) causeOf(revision, instanceType string, o catalog.Offering) Cause {
	for _, key := range [...]scope{
		{},
		{capacityType: o.CapacityType},
		{reservation: o.ReservationID},
		{instanceType: instanceType, zone: o.Zone, capacityType: o.CapacityType},
		{revision: revision, instanceType: instanceType, zone: o.Zone, capacityType: o.CapacityType},
	} {
		if s.active(key) {
			return s.entries[key].cause
		}
	}
	return ""
}

func (s *Shortages) active(key scope) bool {
	e, ok := s.entries[key]
	return ok && s.clock.Now().Before(e.until)
}

func overQuota(quotas []scope, shape *catalog.Shape, capacityType string) bool {
	return slices.ContainsFunc(quotas, func(q scope) bool {
		return q.capacityType == capacityType && shape.VCPUs >= q.minVCPUs && q.quotaGroup == quotaGroup(shape.Name)
	})
}

// quotaGroup names the EC2 vCPU quota that an instance type draws on.
func quotaGroup(instanceType string) string {
	series := instanceType
	if end := strings.IndexAny(instanceType, "0123456789-."); end >= 0 {
		series = instanceType[:end]
	}
	switch series {
	case "g", "gr", "vt":
		return "g"
	case "p", "inf", "trn", "dl", "f", "x", "u", "hpc", "mac":
		return series
	}
	return "standard"
}
