package v1

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Annotations that commands put on a pool or on the ClusterSettings. They mean the same as
// disruption.paused and disruption.avoidZones. A GitOps tool would revert an edit of those fields,
// but leaves an annotation alone.
const (
	// AnnotationPaused is "true", or the RFC 3339 time at which the pause ends.
	AnnotationPaused = "tenon.sh/paused"
	// AnnotationDrainsPaused is "true" if the pause of AnnotationPaused also calls off the voluntary drains that have begun.
	// It has no effect without that pause, and no field means the same.
	AnnotationDrainsPaused = "tenon.sh/drains-paused"
	// AnnotationAvoidZones lists zones, separated by commas. Each may be followed by "=" and
	// the RFC 3339 time at which it is used again.
	AnnotationAvoidZones = "tenon.sh/avoid-zones"
)

// PausedByAnnotation reports whether AnnotationPaused is in force at now, and until when. The zero time means
// until it is removed. A value that cannot be parsed pauses, to be safe.
func PausedByAnnotation(annotations map[string]string, now time.Time) (until time.Time, paused bool) {
	value, ok := annotations[AnnotationPaused]
	if !ok || value == "false" {
		return time.Time{}, false
	}
	until, err := time.Parse(time.RFC3339, value)
	return until, err != nil || now.Before(until)
}

// DrainsPausedByAnnotation reports whether a pause that also stops drains is in force at now.
func DrainsPausedByAnnotation(annotations map[string]string, now time.Time) bool {
	_, paused := PausedByAnnotation(annotations, now)
	return paused && annotations[AnnotationDrainsPaused] == "true"
}

// ZonesAvoidedByAnnotation returns the zones of AnnotationAvoidZones that are still avoided at
// now, each with the time at which that ends, or else the zero time.
func ZonesAvoidedByAnnotation(annotations map[string]string, now time.Time) map[string]time.Time {
	zones := map[string]time.Time{}
	for entry := range strings.SplitSeq(annotations[AnnotationAvoidZones], ",") {
		zone, end, _ := strings.Cut(strings.TrimSpace(entry), "=")
		until, err := time.Parse(time.RFC3339, end)
		expired := err == nil && !now.Before(until)
		if zone != "" && !expired {
			zones[zone] = until
		}
	}
	return zones
}

// FormatAvoidZones is the inverse of ZonesAvoidedByAnnotation.
func FormatAvoidZones(zones map[string]time.Time) string {
	entries := slices.Sorted(maps.Keys(zones))
	for i, zone := range entries {
		if until := zones[zone]; !until.IsZero() {
			entries[i] += "=" + until.UTC().Format(time.RFC3339)
		}
	}
	return strings.Join(entries, ",")
}

// AvoidedZones returns, sorted, the zones in which the pool launches nothing at now, whether the
// pool or the settings say so, by field or by annotation. Either may be nil.
func AvoidedZones(pool *NodePool, settings *ClusterSettings, now time.Time) []string {
	var zones []string
	add := func(declared []string, annotations map[string]string) {
		zones = append(zones, declared...)
		zones = slices.AppendSeq(zones, maps.Keys(ZonesAvoidedByAnnotation(annotations, now)))
	}
	if pool != nil {
		add(pool.Spec.Disruption.AvoidZones, pool.Annotations)
	}
	if settings != nil {
		add(settings.Spec.Disruption.AvoidZones, settings.Annotations)
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}
