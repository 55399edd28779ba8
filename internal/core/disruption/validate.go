package disruption

import (
	"errors"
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

type fieldErrors field.ErrorList

func (e *fieldErrors) add(path *field.Path, value any, err error) {
	if err != nil {
		*e = append(*e, field.Invalid(path, value, err.Error()))
	}
}

func (e *fieldErrors) checkRecurrence(path *field.Path, schedule v1.Schedule, length v1.Duration, zone v1.TimeZone) {
	_, err := parseSchedule(schedule)
	e.add(path.Child("schedule"), schedule, err)
	_, err = parseLength(length)
	e.add(path.Child("duration"), length, err)
	_, err = loadZone(zone)
	e.add(path.Child("timeZone"), zone, err)
}

func (e *fieldErrors) checkFreeze(path *field.Path, f v1.Freeze) {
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
			errs.checkRecurrence(path, b.Schedule, b.Duration, b.TimeZone)
		}
	}
	for i, w := range r.Windows {
		errs.checkRecurrence(root.Child("windows").Index(i), w.Schedule, w.Duration, w.TimeZone)
	}
	for i, f := range r.Freezes {
		errs.checkFreeze(root.Child("freezes").Index(i), f)
	}
	return field.ErrorList(errs)
}
