package disruption

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Validate returns what is wrong with a pool's budgets, windows and freezes. It finds all that
// the CRD's rules do, and also what they cannot, such as a schedule that no date matches.
// A pool that fails it is not disrupted voluntarily.
func Validate(spec *v1.NodePoolSpec) field.ErrorList {
	_, errs := parseRules(spec.Disruption.Budgets, spec.Disruption.Restrictions)
	return errs
}

// ValidateSettings is Validate for the cluster-wide rules.
func ValidateSettings(spec *v1.ClusterSettingsSpec) field.ErrorList {
	_, errs := parseRules(spec.Disruption.Budgets, spec.Disruption.Restrictions)
	return errs
}

type fieldErrors field.ErrorList

func (e *fieldErrors) add(path *field.Path, value any, err error) {
	if err != nil {
		*e = append(*e, field.Invalid(path, value, err.Error()))
	}
}

func (e *fieldErrors) parseRecurrence(path *field.Path, schedule v1.Schedule, length v1.Duration, timeZone v1.TimeZone) recurrence {
	hits, err := parseSchedule(schedule)
	e.add(path.Child("schedule"), schedule, err)
	span, err := parseLength(length)
	e.add(path.Child("duration"), length, err)
	zone, err := loadZone(timeZone)
	e.add(path.Child("timeZone"), timeZone, err)
	return recurrence{hits, span, zone}
}

func (e *fieldErrors) parseFreeze(path *field.Path, f v1.Freeze) freeze {
	zone, zoneErr := loadZone(f.TimeZone)
	e.add(path.Child("timeZone"), f.TimeZone, zoneErr)
	// The times are checked even if the zone is wrong.
	zone = cmp.Or(zone, time.UTC)
	start, _, startErr := parseLocal(f.Start, zone)
	e.add(path.Child("start"), f.Start, startErr)
	end, wholeDay, endErr := parseLocal(f.End, zone)
	e.add(path.Child("end"), f.End, endErr)
	if wholeDay {
		end = end.AddDate(0, 0, 1)
	}
	if errors.Join(zoneErr, startErr, endErr) == nil && !end.After(start) {
		e.add(path.Child("end"), f.End, errors.New("the freeze ends before it starts"))
	}
	return freeze{f, start, end}
}

// parseRules returns the budgets, windows and freezes, which may be used only if there is no error.
func parseRules(budgets []v1.Budget, declared v1.Restrictions) (rules, field.ErrorList) {
	var r rules
	var errs fieldErrors
	root := field.NewPath("spec", "disruption")
	for i, b := range budgets {
		path := root.Child("budgets").Index(i)
		parsed := budget{Budget: b, name: fmt.Sprintf("budgets[%d]", i)}
		_, err := budgetSize(b.Nodes, 0)
		errs.add(path.Child("nodes"), b.Nodes, err)
		if b.Per != "" {
			_, err = parseLength(b.Per)
			errs.add(path.Child("per"), b.Per, err)
		}
		if b.Schedule != "" || b.Duration != "" {
			parsed.span = errs.parseRecurrence(path, b.Schedule, b.Duration, b.TimeZone)
		}
		r.budgets = append(r.budgets, parsed)
	}
	for i, w := range declared.Windows {
		span := errs.parseRecurrence(root.Child("windows").Index(i), w.Schedule, w.Duration, w.TimeZone)
		r.windows = append(r.windows, window{w.Reasons, span})
	}
	for i, f := range declared.Freezes {
		r.freezes = append(r.freezes, errs.parseFreeze(root.Child("freezes").Index(i), f))
	}
	return r, field.ErrorList(errs)
}
