package drift

import (
	"cmp"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Between returns how some node launched from have could differ from want.
// Requirements are left out, because only a node itself tells whether it is outside them.
func Between(have, want *v1.NodePoolRevisionSpec, ignore []v1.DriftField) Report {
	return slices.Concat(
		launchChanges(have, want),
		compare(keyedInputs(), have, want, v1.DriftInPlace),
		compare(recordedInputs(), have, want, v1.DriftInPlace),
	).without(ignore).sorted()
}

// ClassChanges is the part of Between that comes from the class and needs new nodes.
func ClassChanges(have, want *v1.NodePoolRevisionSpec, ignore []v1.DriftField) Report {
	return launchChanges(have, want).without(append([]v1.DriftField{fieldTaints, fieldStartupTaints}, ignore...))
}

// launchChanges returns the differences that take new nodes.
func launchChanges(have, want *revision) Report {
	report := imageChanges(have.Resolved.AMIs, want.Resolved.AMIs)
	report = append(report, compare(launchInputs(), have, want, v1.DriftReplace)...)
	report = append(report, removedChoices(fieldSubnets, subnetIDs(have), subnetIDs(want))...)
	return append(report, removedChoices(fieldReservations, reservationIDs(have), reservationIDs(want))...)
}

func imageChanges(have, want []v1.AMI) Report {
	var report Report
	for _, old := range have {
		var successor *v1.AMI
		if i := slices.IndexFunc(want, func(a v1.AMI) bool { return a.Architecture == old.Architecture && a.Variant == old.Variant }); i >= 0 {
			successor = &want[i]
		}
		if successor != nil && successor.ID == old.ID {
			continue
		}
		if d := imageDifference(old, successor); !slices.Contains(report, d) {
			report = append(report, d)
		}
	}
	return report
}

// imageDifference names releases where they tell the two images apart, and else IDs. want is nil if no image takes the place of have.
func imageDifference(have v1.AMI, want *v1.AMI) v1.Difference {
	var from, to string
	switch {
	case want == nil:
		from = cmp.Or(have.Release, have.ID)
	case have.Release != want.Release:
		from, to = cmp.Or(have.Release, have.ID), cmp.Or(want.Release, want.ID)
	case have.KubeletVersion != want.KubeletVersion && have.KubeletVersion != "" && want.KubeletVersion != "":
		from, to = have.ID+" (Kubernetes "+have.KubeletVersion+")", want.ID+" (Kubernetes "+want.KubeletVersion+")"
	default:
		from, to = have.ID, want.ID
	}
	return difference(string(FieldImage), from, to, v1.DriftReplace)
}

// removedChoices reports a difference if want lacks one of the IDs of have. Adding a choice is no drift.
func removedChoices(field v1.DriftField, have, want []string) Report {
	if slices.ContainsFunc(have, func(id string) bool { return !slices.Contains(want, id) }) {
		return Report{difference(string(field), sortedList(have), sortedList(want), v1.DriftReplace)}
	}
	return nil
}

func subnetIDs(r *revision) []string {
	var ids []string
	for _, subnet := range r.Resolved.Subnets {
		ids = append(ids, subnet.ID)
	}
	return ids
}

func reservationIDs(r *revision) []string {
	var ids []string
	for _, reservation := range r.Resolved.CapacityReservations {
		ids = append(ids, reservation.ID)
	}
	return ids
}
