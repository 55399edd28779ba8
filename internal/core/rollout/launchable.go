package rollout

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// WhyCannotLaunch says why a revision cannot become the pool's target, or returns "". Requirements that leave only opt-in capacity
// are unfit, unless the pool's present target has the same ones: an earlier release stored that, and it must go on launching.
func WhyCannotLaunch(s *cluster.Snapshot, pool *v1.NodePool, rev *v1.NodePoolRevisionSpec, types []*catalog.InstanceType) string {
	if why := WhyNoTypes(&rev.Template, types); why != "" {
		return why
	}
	why := WhyOnlyOptIn(rev, types)
	stored := s.Revisions[pool.Status.Rollout.TargetRevision]
	if why == "" || stored == nil {
		return why
	}
	unedited := equality.Semantic.DeepEqual(requirement.ForTemplate(&stored.Spec.Template), requirement.ForTemplate(&rev.Template))
	if unedited && WhyOnlyOptIn(&stored.Spec, types) != "" {
		return ""
	}
	return why
}

// WhyOnlyOptIn says what the user must add if the requirements leave only opt-in capacity that they do not ask for, or returns "".
func WhyOnlyOptIn(rev *v1.NodePoolRevisionSpec, types []*catalog.InstanceType) string {
	kinds, example := catalog.MissingOptIns(rev, types)
	if kinds == 0 {
		return ""
	}
	return fmt.Sprintf("only opt-in capacity meets the requirements, such as %s (%s); name %s in a requirement with the operator In",
		example.Shape.Name, kinds, kinds.Advice(example))
}

// WhyNoTypes names the requirement that leaves a template none of the types, or returns "".
// A sold-out offering counts, since it comes back.
func WhyNoTypes(template *v1.NodeTemplate, types []*catalog.InstanceType) string {
	if len(types) == 0 {
		return "the class offers no instance type; check its images, subnets and network interfaces"
	}
	all := requirement.ForTemplate(template)
	known := all.Filter(requirement.WellKnown)
	if !anyOffered(known, types) {
		for i, r := range known {
			switch {
			case !anyOffered(requirement.Set{r}, types):
				return fmt.Sprintf("none of the %d instance types of the class meets %s; correct or widen it, and check that the class's image runs on such types", len(types), requirement.Describe(r))
			case !anyOffered(known[:i+1], types):
				return fmt.Sprintf("no instance type meets %s together with the other requirements; widen one of them", requirement.Describe(r))
			}
		}
	}
	for _, r := range all {
		why := ""
		if !requirement.WellKnown(r.Key) {
			why = whyCustomLabelUnmet(template, all, r)
		} else if r.MinValues != nil {
			why = whyMinValuesUnmet(known, r, types)
		}
		if why != "" {
			return why
		}
	}
	return ""
}

func anyOffered(set requirement.Set, types []*catalog.InstanceType) bool {
	for range catalog.Allowed(set, types) {
		return true
	}
	return false
}

// whyCustomLabelUnmet checks a requirement on a label that the pool sets, and no offering has.
func whyCustomLabelUnmet(template *v1.NodeTemplate, all requirement.Set, r v1.Requirement) string {
	value, declared := template.Metadata.Labels[r.Key]
	if declared && !requirement.Satisfies(r, string(value), true) {
		return fmt.Sprintf("%s contradicts the template's label %s=%s; change one of them", requirement.Describe(r), r.Key, value)
	}
	if _, possible := all.Pick(r.Key); !declared && !possible && !requirement.Satisfies(r, "", false) {
		return fmt.Sprintf("no value meets %s together with the other requirements on that label; remove one of them", requirement.Describe(r))
	}
	return ""
}

func whyMinValuesUnmet(known requirement.Set, r v1.Requirement, types []*catalog.InstanceType) string {
	values := sets.New[string]()
	for t, o := range catalog.Allowed(known, types) {
		if value, present := t.Label(o, r.Key); present {
			values.Insert(value)
		}
		if len(values) >= int(*r.MinValues) {
			return ""
		}
	}
	return fmt.Sprintf("minValues of %s is %d, and the requirements leave %s; lower it or widen them", r.Key, *r.MinValues, format.Count(len(values), "value"))
}
