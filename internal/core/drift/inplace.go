package drift

import (
	"maps"
	"slices"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// inPlaceDrift returns the differences that need no new node.
func (c *Comparer) inPlaceDrift(n *cluster.Node) Report {
	report := c.cachedDiff(n.Claim.CurrentRevision(), "recorded", func(have *revision) Report {
		return compare(recordedInputs(), have, c.want, v1.DriftInPlace)
	})
	for _, in := range keyedInputs() {
		found := c.cachedDiff(n.Claim.RevisionOf(in.field), in.field, func(have *revision) Report {
			return compare([]input{in}, have, c.want, v1.DriftInPlace)
		})
		if in.field == v1.FieldLabels && len(found) > 0 {
			found = c.classifyLabels(n, found)
		}
		report = append(report, found...)
	}
	return report
}

// classifyLabels drops the differences in the instance's own labels, and marks the rest as gated if they change which pods select the node.
func (c *Comparer) classifyLabels(n *cluster.Node, found Report) Report {
	for key := range instanceLabels(n.Claim) {
		found = slices.DeleteFunc(found, func(d v1.Difference) bool { return d.Field == keyedField(v1.FieldLabels, key) })
	}
	if len(found) > 0 && c.changesSelection(n) {
		for i := range found {
			found[i].Action = v1.DriftInPlaceGated
		}
	}
	return found
}

// instanceLabels returns the labels that state what the instance is, such as its type. No edit changes them.
func instanceLabels(claim *v1.NodeClaim) map[string]string {
	if claim.Status.Instance == nil {
		return nil
	}
	return claim.Status.Instance.Labels
}

// Edit changes some keys of a map that others write to as well.
type Edit struct {
	Set map[string]string
	// Remove holds, by key, the values that Tenon may have written.
	Remove map[string][]string
}

// Empty reports whether the edit changes nothing.
func (e Edit) Empty() bool { return len(e.Set)+len(e.Remove) == 0 }

// Apply returns an edited copy. A key that someone else has overwritten is theirs, and is not removed.
func (e Edit) Apply(current map[string]string) map[string]string {
	edited := make(map[string]string, len(current)+len(e.Set))
	for key, value := range current {
		if !slices.Contains(e.Remove[key], value) {
			edited[key] = value
		}
	}
	maps.Copy(edited, e.Set)
	return edited
}

// Update brings a running node to a revision.
type Update struct {
	Labels, Annotations, Tags Edit
	// Kept is the claim's status.inPlace.kept once the update is done.
	Kept map[string]string
}

// Empty reports whether the update touches neither the Node nor the instance.
func (u Update) Empty() bool { return u.Labels.Empty() && u.Annotations.Empty() && u.Tags.Empty() }

// Update returns the edits that give the node the revision's keys. A label edit that needs a
// wave is kept back unless the node is released.
func (c *Comparer) Update(n *cluster.Node, released bool) Update {
	var update Update
	editUnlessHeld := func(field v1.DriftField, needsWave bool) Edit {
		e := c.edit(n.Claim, field)
		held := needsWave || slices.Contains(c.options.Ignore, field)
		if e.Empty() || !held {
			return e
		}
		if update.Kept == nil {
			update.Kept = map[string]string{}
		}
		update.Kept[string(field)] = n.Claim.RevisionOf(field)
		return Edit{}
	}
	update.Labels = editUnlessHeld(v1.FieldLabels, !released && c.inPlaceDrift(n).sorted().NeedsWave())
	update.Annotations = editUnlessHeld(v1.FieldAnnotations, false)
	update.Tags = editUnlessHeld(v1.FieldTags, false)
	return update
}

// edit returns the edit of one keyed field. It covers the revisions of unfinished updates too, since any of their keys may have been written.
func (c *Comparer) edit(claim *v1.NodeClaim, field v1.DriftField) Edit {
	want := declaredKeys(c.want, field, claim)
	edit := Edit{Set: map[string]string{}, Remove: map[string][]string{}}
	for _, name := range append([]string{claim.RevisionOf(field)}, claim.Status.InPlace.Applying...) {
		have := declaredKeys(c.revision(name), field, claim)
		for key, value := range want {
			if had, ok := have[key]; !ok || had != value {
				edit.Set[key] = value
			}
		}
		for key, value := range have {
			if _, ok := want[key]; !ok {
				edit.Remove[key] = append(edit.Remove[key], value)
			}
		}
	}
	return edit
}

// declaredKeys returns the labels, annotations or tags that a revision gives the claim's node. r may be nil.
func declaredKeys(r *revision, field v1.DriftField, claim *v1.NodeClaim) map[string]string {
	switch {
	case r == nil:
		return nil
	case field == v1.FieldAnnotations:
		return r.Template.Metadata.Annotations
	case field == v1.FieldTags:
		return r.Class.Tags
	}
	labels := map[string]string{}
	maps.Copy(labels, claim.Spec.Labels)
	maps.Copy(labels, r.Template.Metadata.LabelSet())
	for key := range instanceLabels(claim) {
		delete(labels, key)
	}
	return labels
}
