// Package drift says how a node differs from a revision, and what it takes to remove each
// difference. A node has drifted if and only if it could not have been launched from the revision.
// Inputs are compared field by field and by value, so there is no hash whose version could change.
//
// Start reading at [Comparer.Node]. fields.go lists the inputs that are compared, and is where a new
// field of the API goes. [Between] compares two revisions, and [Comparer.Update] plans the in-place edits.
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

// Comparer compares the nodes of a snapshot with one revision. It caches what nodes have in
// common, and is not safe for concurrent use.
type Comparer struct {
	snapshot     *cluster.Snapshot
	want         *revision
	options      Options
	requirements requirement.Set
	cache        map[cacheKey]Report
	selectors    map[*revision]*selectors
}

// cacheKey names one group of inputs of one revision.
type cacheKey struct {
	have  *revision
	group v1.DriftField
}

// NewComparer returns a comparer of nodes with want, which need not exist in the snapshot.
func NewComparer(s *cluster.Snapshot, want *v1.NodePoolRevisionSpec, options Options) *Comparer {
	return &Comparer{
		snapshot: s, want: want, options: options, requirements: requirement.ForTemplate(&want.Template),
		cache: map[cacheKey]Report{}, selectors: map[*revision]*selectors{},
	}
}

// Node returns how a node that has a claim differs from the revision. What cannot be known,
// because a revision of the claim is missing, is no difference.
func (c *Comparer) Node(n *cluster.Node) Report {
	claim := n.Claim
	var report Report
	if claim.Status.Instance == nil {
		// The claim may yet get any image, subnet or reservation that its revision offers.
		report = c.cachedDiff(claim.Spec.Revision, "choices", func(have *revision) Report { return launchChanges(have, c.want) })
	} else {
		launch := c.cachedDiff(claim.Spec.Revision, "launch", func(have *revision) Report { return compare(launchInputs(), have, c.want, v1.DriftReplace) })
		report = slices.Concat(c.instanceDrift(claim), launch, c.unmetRequirements(claim))
	}
	if at := c.options.RestartAt; !at.IsZero() && !claim.CreationTimestamp.After(at) {
		report = append(report, difference(string(fieldRestart), "", "", v1.DriftReplace))
	}
	return append(report, c.inPlaceDrift(n)...).without(c.options.Ignore).sorted()
}

// Image returns the image that a node like this one would get from the revision, or "".
func (c *Comparer) Image(claim *v1.NodeClaim) string {
	if claim.Status.Instance == nil {
		return ""
	}
	if image := catalog.ImageFor(c.want.Resolved.AMIs, claim.Status.Instance.Labels); image != nil {
		return image.ID
	}
	return ""
}

func (c *Comparer) revision(name string) *revision {
	if r := c.snapshot.Revisions[name]; r != nil {
		return &r.Spec
	}
	return nil
}

// cachedDiff returns a copy of the differences that all nodes of the named revision share, and calls diff once for each group.
func (c *Comparer) cachedDiff(name string, group v1.DriftField, diff func(have *revision) Report) Report {
	have := c.revision(name)
	if have == nil || have == c.want {
		return nil
	}
	key := cacheKey{have, group}
	if _, done := c.cache[key]; !done {
		c.cache[key] = diff(have)
	}
	return slices.Clone(c.cache[key])
}

// instanceDrift compares the image, subnet and reservation that the launch chose with what the revision offers.
func (c *Comparer) instanceDrift(claim *v1.NodeClaim) Report {
	instance := claim.Status.Instance
	launched := c.revision(claim.Spec.Revision)
	if launched == c.want {
		return nil
	}
	if launched == nil {
		launched = &revision{}
	}
	var report Report
	image := catalog.ImageFor(c.want.Resolved.AMIs, instance.Labels)
	imagesKnown := len(c.want.Resolved.AMIs) > 0 && instance.ImageID != ""
	sameImage := image != nil && image.ID == instance.ImageID
	if imagesKnown && !sameImage {
		old := v1.AMI{ID: instance.ImageID}
		if i := slices.IndexFunc(launched.Resolved.AMIs, func(a v1.AMI) bool { return a.ID == old.ID }); i >= 0 {
			old = launched.Resolved.AMIs[i]
		}
		report = append(report, imageDifference(old, image))
	}
	if subnets := subnetIDs(c.want); len(subnets) > 0 && instance.SubnetID != "" {
		report = append(report, removedChoices(fieldSubnets, []string{instance.SubnetID}, subnets)...)
	}
	// EC2 also puts on-demand instances into open reservations that no class selected.
	if instance.CapacityType == v1.CapacityReserved && slices.Contains(reservationIDs(launched), instance.ReservationID) {
		report = append(report, removedChoices(fieldReservations, []string{instance.ReservationID}, reservationIDs(c.want))...)
	}
	return report
}

func (c *Comparer) unmetRequirements(claim *v1.NodeClaim) Report {
	var report Report
	for _, r := range c.requirements {
		value, present := c.ownLabel(claim, r.Key)
		if requirement.Satisfies(r, value, present) {
			continue
		}
		if !present && c.launchedWithout(claim, r) {
			continue
		}
		wanted := strings.TrimSpace(string(r.Operator) + " " + sortedList(r.Values))
		report = append(report, difference(keyedField(fieldRequirements, r.Key), value, wanted, v1.DriftReplace))
	}
	return report
}

// ownLabel returns the value that Tenon gives the node for a label, and ignores the Node object. A label that
// others put on every node would otherwise drift each replacement too.
func (c *Comparer) ownLabel(claim *v1.NodeClaim, key string) (string, bool) {
	if value, ok := claim.Status.Instance.Labels[key]; ok {
		return value, true
	}
	if value, ok := c.want.Template.Metadata.Labels[key]; ok && !requirement.WellKnown(key) {
		return string(value), true
	}
	value, ok := claim.Spec.Labels[key]
	return value, ok
}

// launchedWithout reports whether the claim was launched under this very requirement and yet got
// no such label, so that its replacement would get none either.
func (c *Comparer) launchedWithout(claim *v1.NodeClaim, r v1.Requirement) bool {
	launched := c.revision(claim.Spec.Revision)
	if launched == nil {
		return true
	}
	if _, declared := launched.Template.Metadata.Labels[r.Key]; declared && !requirement.WellKnown(r.Key) {
		return false
	}
	return slices.ContainsFunc(requirement.ForTemplate(&launched.Template), func(had v1.Requirement) bool {
		return had.Key == r.Key && had.Operator == r.Operator && sortedList(had.Values) == sortedList(r.Values)
	})
}

func keyedField(field v1.DriftField, key string) string {
	return string(field) + "[" + key + "]"
}

// SecurityGroupsChangedOnInstance reports security groups that another tool has changed on the instance itself. The difference asks
// for no action, because that tool would only change a replacement too.
func SecurityGroupsChangedOnInstance(launched *v1.NodePoolRevisionSpec, securityGroups []string) Report {
	declared := launched.Resolved.SecurityGroupIDs
	if len(declared) == 0 || len(securityGroups) == 0 || sortedList(declared) == sortedList(securityGroups) {
		return nil
	}
	return Report{difference(string(fieldSecurityGroups)+".onInstance", sortedList(securityGroups), sortedList(declared), v1.DriftNone)}
}
