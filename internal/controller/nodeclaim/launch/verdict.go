package launch

import (
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws/fleet"
	"github.com/tenon-sh/tenon/internal/core/backoff"
	"github.com/tenon-sh/tenon/internal/core/catalog"
)

// verdict is what becomes of the claims that a launch did not fill.
type verdict int

const (
	// tryOthers launches again at once, from what is not backed off.
	tryOthers verdict = iota
	// tryLater launches again after a pause, until the claim's deadline.
	tryLater
	giveUp
)

// judge returns the verdict, and the error that it rests on.
func judge(errs []fleet.Error) (verdict, fleet.Error) {
	// A fault outranks a shortage, which EC2 reports beside it as a matter of course.
	for _, rule := range []struct {
		verdict verdict
		applies func(fleet.Kind) bool
	}{
		{giveUp, func(k fleet.Kind) bool { return k == fleet.Fault }},
		{tryLater, func(k fleet.Kind) bool { return !k.IsShortage() }},
		{tryOthers, func(k fleet.Kind) bool { return k != fleet.Unfulfillable }},
		{tryOthers, fleet.Kind.IsShortage},
	} {
		if i := slices.IndexFunc(errs, func(e fleet.Error) bool { return rule.applies(e.Kind()) }); i >= 0 {
			return rule.verdict, errs[i]
		}
	}
	return tryLater, fleet.Error{Code: "NoInstance", Message: "EC2 launched no instance and gave no reason"}
}

// recordShortages records each shortage in the narrowest scope that covers it.
func recordShortages(s *backoff.Shortages, rec record, types []*catalog.InstanceType, errs []fleet.Error) {
	_, cause := judge(errs)
	for _, e := range errs {
		kind := e.Kind()
		// Beside any other error, an Unfulfillable one adds nothing.
		redundant := kind == fleet.Unfulfillable && cause.Kind() != fleet.Unfulfillable
		if !kind.IsShortage() || redundant {
			continue
		}
		options := rec.Request.Matching(e.Option)
		if len(options) == 0 {
			options = rec.Request.Options
		}
		for _, o := range options {
			recordShortage(s, rec, catalog.TypeNamed(types, o.Type), o, kind)
		}
	}
}

func recordShortage(s *backoff.Shortages, rec record, it *catalog.InstanceType, o fleet.Option, kind fleet.Kind) {
	capacityType := rec.Request.CapacityType
	switch {
	case kind == fleet.NoFleets:
		s.AddCapacityType("")
	case kind == fleet.NoSpot && capacityType == v1.CapacitySpot:
		s.AddCapacityType(v1.CapacitySpot)
	case kind == fleet.SubnetFull:
		s.AddSubnet(o.SubnetID)
	case kind == fleet.Unsupported:
		s.AddUnsupported(rec.Revision, o.Type, o.Zone, capacityType)
	case o.ReservationID != "":
		s.AddReservation(o.ReservationID)
	case kind == fleet.OverQuota && it != nil:
		s.AddQuota(it.Shape, capacityType)
	case it != nil && slices.ContainsFunc(it.Offerings, inPlacementGroup):
		// A full placement group gives the same error as a sold-out zone, and concerns no other pool.
		s.AddOfferingOfRevision(rec.Revision, o.Type, o.Zone, capacityType)
	default:
		s.AddOffering(o.Type, o.Zone, capacityType)
	}
}

func inPlacementGroup(o catalog.Offering) bool { return o.Labels[v1.LabelPlacementGroupID] != "" }
