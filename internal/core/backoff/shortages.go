// Package backoff remembers what has lately failed to launch, so that it is not
// asked for again at once. Losing this memory costs one more failed try.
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
	shortageLife    = 3 * time.Minute
	unsupportedLife = time.Hour
)

// scope is what a shortage covers. An empty field covers every value.
type scope struct {
	instanceType, zone, capacityType string
	quotaGroup                       string
	// minVCPUs narrows a quota group: a smaller type may still fit under the quota.
	minVCPUs    int64
	reservation string
	subnet      string
	// revision narrows what only one revision's template runs into.
	revision string
}

// Shortages holds what EC2 is out of.
type Shortages struct {
	clock   clock.PassiveClock
	changed func()

	mu      sync.Mutex
	until   map[scope]time.Time
	version uint64
}

// NewShortages returns an empty set that calls changed after each addition.
func NewShortages(c clock.PassiveClock, changed func()) *Shortages {
	return &Shortages{clock: c, changed: changed, until: map[scope]time.Time{}}
}

// Offering backs off from one type in one zone as one capacity type.
func (s *Shortages) Offering(instanceType, zone, capacityType string) {
	s.add(scope{instanceType: instanceType, zone: zone, capacityType: capacityType}, shortageLife)
}

// OfferingOf is Offering for one revision alone.
func (s *Shortages) OfferingOf(revision, instanceType, zone, capacityType string) {
	s.add(scope{revision: revision, instanceType: instanceType, zone: zone, capacityType: capacityType}, shortageLife)
}

// Unsupported backs off for long from a type that a revision cannot launch in a zone.
func (s *Shortages) Unsupported(revision, instanceType, zone, capacityType string) {
	s.add(scope{revision: revision, instanceType: instanceType, zone: zone, capacityType: capacityType}, unsupportedLife)
}

// Quota backs off from the types that draw on the same vCPU quota as shape and are no smaller.
func (s *Shortages) Quota(shape *catalog.Shape, capacityType string) {
	s.add(scope{quotaGroup: quotaGroup(shape.Name), minVCPUs: shape.VCPUs, capacityType: capacityType}, shortageLife)
}

// Subnet backs off from a subnet that has no free address.
func (s *Shortages) Subnet(id string) { s.add(scope{subnet: id}, shortageLife) }

// Reservation backs off from a full capacity reservation.
func (s *Shortages) Reservation(id string) { s.add(scope{reservation: id}, shortageLife) }

// CapacityType backs off from a whole capacity type, or from everything if it is empty.
func (s *Shortages) CapacityType(capacityType string) {
	s.add(scope{capacityType: capacityType}, shortageLife)
}

func (s *Shortages) add(what scope, life time.Duration) {
	s.mu.Lock()
	s.until[what] = s.clock.Now().Add(life)
	s.version++
	s.mu.Unlock()
	s.changed()
}

// Version forgets what has expired, and returns a number that changes whenever the set does.
func (s *Shortages) Version() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, before := s.clock.Now(), len(s.until)
	maps.DeleteFunc(s.until, func(_ scope, until time.Time) bool { return !now.Before(until) })
	if len(s.until) != before {
		s.version++
	}
	return s.version
}

// OpenSubnets returns the subnets that are not backed off.
func (s *Shortages) OpenSubnets(subnets []v1.Subnet) []v1.Subnet {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(subnets), func(subnet v1.Subnet) bool { return s.holds(scope{subnet: subnet.ID}) })
}

// Apply returns the revision's types with backed-off offerings marked. Types that it changes are copied.
func (s *Shortages) Apply(revision *v1.NodePoolRevision, types []*catalog.InstanceType) []*catalog.InstanceType {
	openZones := map[string]bool{}
	for _, subnet := range s.OpenSubnets(revision.Spec.Resolved.Subnets) {
		openZones[subnet.Zone] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.until) == 0 {
		return types
	}
	var quotas []scope
	for what := range s.until {
		if what.quotaGroup != "" && s.holds(what) {
			quotas = append(quotas, what)
		}
	}
	marked := slices.Clone(types)
	for i, it := range types {
		for j, o := range it.Offerings {
			if openZones[o.Zone] && !s.covers(revision.Name, it.Shape.Name, o) && !overQuota(quotas, it.Shape, o.CapacityType) {
				continue
			}
			if marked[i] == it {
				marked[i] = new(*it)
				marked[i].Offerings = slices.Clone(it.Offerings)
			}
			marked[i].Offerings[j].Unavailable = true
		}
	}
	return marked
}

func (s *Shortages) covers(revision, instanceType string, o catalog.Offering) bool {
	return s.holds(scope{}) ||
		s.holds(scope{capacityType: o.CapacityType}) ||
		s.holds(scope{reservation: o.ReservationID}) ||
		s.holds(scope{instanceType: instanceType, zone: o.Zone, capacityType: o.CapacityType}) ||
		s.holds(scope{revision: revision, instanceType: instanceType, zone: o.Zone, capacityType: o.CapacityType})
}

func (s *Shortages) holds(what scope) bool {
	until, ok := s.until[what]
	return ok && s.clock.Now().Before(until)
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
