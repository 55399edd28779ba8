package disruption

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Validate returns what is wrong with a pool's budgets, windows and freezes. It finds all that
// the CRD's rules do, and also what they cannot, such as a schedule that no date matches.
// A pool that fails it is not disrupted voluntarily.
func Validate(spec *v1.NodePoolSpec) field.ErrorList {
	return validateRules(spec.Disruption.Budgets, spec.Disruption.Restrictions)
}

// ValidateSettings is Validate for the cluster-wide rules.
func ValidateSettings(spec *v1.ClusterSettingsSpec) field.ErrorList {
	return validateRules(spec.Disruption.Budgets, spec.Disruption.Restrictions)
}

// Warnings returns what is valid in a pool but unlikely to be meant, each as "field path: text".
func Warnings(spec *v1.NodePoolSpec) []string {
	warnings := openOutsideSchedule(spec.Disruption.Budgets, spec.Disruption.Windows, "the default of "+defaultBudget+" applies")
	life := spec.Template.Spec
	expiry, expires := life.ExpireAfter.Value()
	if limit := life.MaxLifetime.Or(0); limit > 0 && expires && limit <= expiry-life.ExpiryJitter.Or(0) {
		warnings = append(warnings, "spec.template.spec.maxLifetime: it comes before expireAfter, so every node "+
			"is drained without regard to budgets and windows; set expireAfter lower")
	}
	if expires && life.ExpiryJitter.Or(0) > expiry/2 {
		warnings = append(warnings, "spec.template.spec.expiryJitter: only up to half of expireAfter is used; lower it")
	}
	return warnings
}

// SettingsWarnings is Warnings for the cluster-wide rules.
func SettingsWarnings(spec *v1.ClusterSettingsSpec) []string {
	return openOutsideSchedule(spec.Disruption.Budgets, spec.Disruption.Windows, "only the pools' own budgets apply")
}

type fieldErrors struct{ field.ErrorList }

func (e *fieldErrors) add(path *field.Path, value any, err error) {
	if err != nil {
		e.ErrorList = append(e.ErrorList, field.Invalid(path, value, err.Error()))
	}
}

func (e *fieldErrors) recurrence(path *field.Path, schedule v1.Schedule, length v1.Duration, zone v1.TimeZone) {
	_, err := parseSchedule(schedule)
	e.add(path.Child("schedule"), schedule, err)
	_, err = parseLength(length)
	e.add(path.Child("duration"), length, err)
	_, err = loadZone(zone)
	e.add(path.Child("timeZone"), zone, err)
}

func (e *fieldErrors) freeze(path *field.Path, f v1.Freeze) {
	_, err := loadZone(f.TimeZone)
	e.add(path.Child("timeZone"), f.TimeZone, err)
	_, _, err = parseLocal(f.Start, time.UTC)
	e.add(path.Child("start"), f.Start, err)
	_, _, err = parseLocal(f.End, time.UTC)
	e.add(path.Child("end"), f.End, err)
	if start, end, err := freezeSpan(f); err == nil && !end.After(start) {
		e.add(path.Child("end"), f.End, errors.New("the freeze ends before it starts"))
	}
}

func validateRules(budgets []v1.Budget, r v1.Restrictions) field.ErrorList {
	var errs fieldErrors
	root := field.NewPath("spec", "disruption")
	for i, b := range budgets {
		path := root.Child("budgets").Index(i)
		_, err := budgetSize(b.Nodes, 0)
		errs.add(path.Child("nodes"), b.Nodes, err)
		if b.Per != "" {
			_, err = parseLength(b.Per)
			errs.add(path.Child("per"), b.Per, err)
		}
		if b.Schedule != "" || b.Duration != "" {
			errs.recurrence(path, b.Schedule, b.Duration, b.TimeZone)
		}
	}
	for i, w := range r.Windows {
		errs.recurrence(root.Child("windows").Index(i), w.Schedule, w.Duration, w.TimeZone)
	}
	for i, f := range r.Freezes {
		errs.freeze(root.Child("freezes").Index(i), f)
	}
	return errs.ErrorList
}

// openOutsideSchedule finds budgets that read like "only on Mondays", and let nodes go on other days too.
func openOutsideSchedule(budgets []v1.Budget, windows []v1.Window, otherwise string) []string {
	var warnings []string
	for i, b := range budgets {
		if b.Schedule == "" {
			continue
		}
		var exposed []string
		for _, reason := range voluntaryReasons() {
			windowed := slices.ContainsFunc(windows, func(w v1.Window) bool { return covers(w.Reasons, reason) })
			if reason == reason.Budgeted() && covers(b.Reasons, reason) && !windowed && hasGap(budgets, reason) {
				exposed = append(exposed, string(reason))
			}
		}
		if len(exposed) > 0 {
			warnings = append(warnings, fmt.Sprintf("spec.disruption.budgets[%d].schedule: at other times this list sets no limit, "+
				"so %s to %s; add a budget without a schedule, or use spec.disruption.windows "+
				"to allow disruption only at these times", i, otherwise, strings.Join(exposed, ", ")))
		}
	}
	return warnings
}

// hasGap reports whether, in a sample year, there is a moment when no budget covers the reason.
func hasGap(budgets []v1.Budget, reason v1.DisruptionReason) bool {
	var spans []recurrence
	for _, b := range budgets {
		if !covers(b.Reasons, reason) {
			continue
		}
		if b.Schedule == "" {
			return false
		}
		if span, err := newRecurrence(b.Schedule, b.Duration, b.TimeZone); err == nil {
			spans = append(spans, span)
		}
	}
	t := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for end, steps := t.AddDate(1, 0, 0), 0; t.Before(end) && steps < maxCalendarSteps; steps++ {
		open, until := anyActive(spans, t)
		if !open {
			return true
		}
		t = until
	}
	return false
}
