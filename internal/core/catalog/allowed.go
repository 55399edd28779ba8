package catalog

import (
	"iter"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// Allowed yields the offerings that meet the requirements on well-known labels, each with its type.
func Allowed(requirements requirement.Set, types []*InstanceType) iter.Seq2[*InstanceType, *Offering] {
	ofType := requirements.Filter(requirement.OfType)
	ofOffering := requirements.Filter(requirement.OfOffering)
	return func(yield func(*InstanceType, *Offering) bool) {
		for _, t := range types {
			if !ofType.Matches(t.Labels) {
				continue
			}
			for i := range t.Offerings {
				if !ofOffering.Matches(t.Offerings[i].Labels) {
					continue
				}
				if !yield(t, &t.Offerings[i]) {
					return
				}
			}
		}
	}
}

// minValuesCounter counts the distinct values that offerings have for each well-known label with a minValues
// requirement.
type minValuesCounter []labelValues

type labelValues struct {
	key       string
	minValues int
	values    sets.Set[string]
}

func newMinValuesCounter(requirements requirement.Set) minValuesCounter {
	var count minValuesCounter
	for _, r := range requirements.Filter(requirement.WellKnown) {
		if r.MinValues != nil {
			count = append(count, labelValues{r.Key, int(*r.MinValues), sets.New[string]()})
		}
	}
	return count
}

func (c minValuesCounter) add(t *InstanceType, o *Offering) {
	for _, label := range c {
		if value, present := t.Label(o, label.key); present {
			label.values.Insert(value)
		}
	}
}

func (c minValuesCounter) satisfied() bool {
	for _, label := range c {
		if label.values.Len() < label.minValues {
			return false
		}
	}
	return true
}

// Hardware returns the shapes as types of a Linux class, with their labels and nothing that depends on an account.
func Hardware(shapes []Shape) []*InstanceType {
	types := make([]*InstanceType, len(shapes))
	for i := range shapes {
		types[i] = &InstanceType{Shape: &shapes[i], Labels: labelsOf(&shapes[i], v1.FamilyAL2023)}
	}
	return types
}
