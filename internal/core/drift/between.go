package drift

import (
	"cmp"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Between returns how some node launched from one revision could differ from another.
// Requirements are left out, because launches take them from the current spec.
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

func launchChanges(have, want *revision) Report {
	report := imageChanges(have.Resolved.AMIs, want.Resolved.AMIs)
	report = append(report, compare(launchInputs(), have, want, v1.DriftReplace)...)
	report = append(report, removedChoices(fieldSubnets, subnetIDs(have), subnetIDs(want))...)
	return append(report, removedChoices(fieldReservations, reservationIDs(have), reservationIDs(want))...)
}

func imageChanges(have, want []v1.AMI) Report {
	var report Report
	for _, old := range have {
		i := slices.IndexFunc(want, func(a v1.AMI) bool { return a.Architecture == old.Architecture && a.Variant == old.Variant })
		var now *v1.AMI
		if i >= 0 {
			now = &want[i]
		}
		if d := imageDifference(old, now); (now == nil || now.ID != old.ID) && !slices.Contains(report, d) {
			report = append(report, d)
		}
	}
	return report
}

// imageDifference names releases where they tell the two images apart, and else IDs.
func imageDifference(old v1.AMI, now *v1.AMI) v1.Difference {
	from, to := old.ID, ""
	switch {
	case now == nil:
		from = cmp.Or(old.Release, old.ID)
	case old.Release != now.Release:
		from, to = cmp.Or(old.Release, old.ID), cmp.Or(now.Release, now.ID)
	case old.KubeletVersion != now.KubeletVersion && old.KubeletVersion != "" && now.KubeletVersion != "":
		from, to = old.ID+" (Kubernetes "+old.KubeletVersion+")", now.ID+" (Kubernetes "+now.KubeletVersion+")"
	default:
		to = now.ID
	}
	return difference(string(FieldImage), from, to, v1.DriftReplace)
}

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
