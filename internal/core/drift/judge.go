package drift

import (
	"slices"
	"strings"
	"time"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// Options narrow or widen what counts as drift.
type Options struct {
	// Ignore lists the fields that reach new nodes only.
	Ignore []v1.DriftField
	// RestartAt, unless it is zero, drifts the claims created until then.
	RestartAt time.Time
}

// Judge compares the nodes of a snapshot with one revision. It remembers what nodes have in
// common, and is not safe for concurrent use.
type Judge struct {
	snapshot     *cluster.Snapshot
	want         *revision
	options      Options
	requirements requirement.Set
	cache        map[cacheKey]Report
	selectors    map[*revision]*selectors
}

// cacheKey is one group of inputs of one revision.
type cacheKey struct {
	have  *revision
	group v1.DriftField
}

// NewJudge returns a judge of nodes against want, which need not exist in the snapshot.
func NewJudge(s *cluster.Snapshot, want *v1.NodePoolRevisionSpec, options Options) *Judge {
	return &Judge{
		snapshot: s, want: want, options: options, requirements: requirement.ForTemplate(&want.Template),
		cache: map[cacheKey]Report{}, selectors: map[*revision]*selectors{},
	}
}

// Node returns how a node that has a claim differs from the revision. What cannot be known,
// because a revision of the claim is missing, is no difference.
func (j *Judge) Node(n *cluster.Node) Report {
	claim := n.Claim
	var report Report
	if claim.Status.Instance == nil {
		report = j.cachedDiff(claim.Spec.Revision, "choices", func(have *revision) Report { return launchChanges(have, j.want) })
	} else {
		report = append(j.instanceDrift(claim), j.cachedDiff(claim.Spec.Revision, "launch", func(have *revision) Report {
			return compare(launchInputs(), have, j.want, v1.DriftReplace)
		})...)
		report = append(report, j.unmetRequirements(claim)...)
	}
	if at := j.options.RestartAt; !at.IsZero() && !claim.CreationTimestamp.After(at) {
		report = append(report, difference(string(fieldRestart), "", "", v1.DriftReplace))
	}
	return append(report, j.inPlaceDrift(n)...).without(j.options.Ignore).sorted()
}

// Image returns the image that a node like this one would get from the revision, or "".
func (j *Judge) Image(claim *v1.NodeClaim) string {
	if claim.Status.Instance == nil {
		return ""
	}
	if image := catalog.ImageFor(j.want.Resolved.AMIs, claim.Status.Instance.Labels); image != nil {
		return image.ID
	}
	return ""
}

func (j *Judge) revision(name string) *revision {
	if r := j.snapshot.Revisions[name]; r != nil {
		return &r.Spec
	}
	return nil
}

// cachedDiff returns a copy of the differences that all nodes of a revision share.
func (j *Judge) cachedDiff(name string, group v1.DriftField, diff func(have *revision) Report) Report {
	have := j.revision(name)
	if have == nil || have == j.want {
		return nil
	}
	key := cacheKey{have, group}
	if _, done := j.cache[key]; !done {
		j.cache[key] = diff(have)
	}
	return slices.Clone(j.cache[key])
}

// instanceDrift compares what the launch chose with what the revision offers.
func (j *Judge) instanceDrift(claim *v1.NodeClaim) Report {
	instance, launched := claim.Status.Instance, j.revision(claim.Spec.Revision)
	if launched == j.want {
		return nil
	}
	if launched == nil {
		launched = &revision{}
	}
	var report Report
	image := catalog.ImageFor(j.want.Resolved.AMIs, instance.Labels)
	if len(j.want.Resolved.AMIs) > 0 && instance.ImageID != "" && (image == nil || image.ID != instance.ImageID) {
		old := v1.AMI{ID: instance.ImageID}
		if i := slices.IndexFunc(launched.Resolved.AMIs, func(a v1.AMI) bool { return a.ID == old.ID }); i >= 0 {
			old = launched.Resolved.AMIs[i]
		}
		report = append(report, imageDifference(old, image))
	}
	if subnets := subnetIDs(j.want); len(subnets) > 0 && instance.SubnetID != "" {
		report = append(report, removedChoices(fieldSubnets, []string{instance.SubnetID}, subnets)...)
	}
	// EC2 also puts on-demand instances into open reservations that no class selected.
	if instance.CapacityType == v1.CapacityReserved && slices.Contains(reservationIDs(launched), instance.ReservationID) {
		report = append(report, removedChoices(fieldReservations, []string{instance.ReservationID}, reservationIDs(j.want))...)
	}
	return report
}

// unmetRequirements reads only the labels that Tenon gave the node. One that others put on every
// node would otherwise have each replacement replaced.
func (j *Judge) unmetRequirements(claim *v1.NodeClaim) Report {
	var report Report
	for _, r := range j.requirements {
		value, present := claim.Status.Instance.Labels[r.Key]
		if declared, ok := j.want.Template.Metadata.Labels[r.Key]; !present && ok && !requirement.WellKnown(r.Key) {
			value, present = string(declared), true
		}
		if !present {
			value, present = claim.Spec.Labels[r.Key]
		}
		if !requirement.Holds(r, value, present) && (present || !j.launchedWithout(claim, r)) {
			wanted := strings.TrimSpace(string(r.Operator) + " " + sortedList(r.Values))
			report = append(report, difference(keyedField(fieldRequirements, r.Key), value, wanted, v1.DriftReplace))
		}
	}
	return report
}

// launchedWithout reports whether the claim was launched under this very requirement and yet got
// no such label, so that its replacement would get none either.
func (j *Judge) launchedWithout(claim *v1.NodeClaim, r v1.Requirement) bool {
	launched := j.revision(claim.Spec.Revision)
	if launched == nil {
		return true
	}
	_, declared := launched.Template.Metadata.Labels[r.Key]
	return (!declared || requirement.WellKnown(r.Key)) && slices.ContainsFunc(requirement.ForTemplate(&launched.Template), func(had v1.Requirement) bool {
		return had.Key == r.Key && had.Operator == r.Operator && sortedList(had.Values) == sortedList(r.Values)
	})
}

func keyedField(field v1.DriftField, key string) string {
	return string(field) + "[" + key + "]"
}

// Outside reports security groups that were changed on the instance itself. Replacing the node
// would only have the other tool change the next one.
func Outside(launched *v1.NodePoolRevisionSpec, securityGroups []string) Report {
	declared := launched.Resolved.SecurityGroupIDs
	if len(declared) == 0 || len(securityGroups) == 0 || sortedList(declared) == sortedList(securityGroups) {
		return nil
	}
	return Report{difference(string(fieldSecurityGroups)+".onInstance", sortedList(securityGroups), sortedList(declared), v1.DriftNone)}
}
