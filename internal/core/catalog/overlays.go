package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

type overlay struct {
	spec         *v1.Overlay
	requirements requirement.Set
}

// overlays holds the cluster's overlays in order of precedence.
type overlays struct {
	ranked     []overlay
	poolLabels map[string]string
}

func newOverlays(settings *v1.ClusterSettingsSpec, rev *v1.NodePoolRevisionSpec) overlays {
	s := overlays{poolLabels: rev.Template.Metadata.LabelSet()}
	if settings == nil {
		return s
	}
	for i := range settings.Overlays {
		o := &settings.Overlays[i]
		s.ranked = append(s.ranked, overlay{o, requirement.New(o.Requirements...)})
	}
	slices.SortFunc(s.ranked, func(a, b overlay) int {
		return cmp.Or(cmp.Compare(b.spec.Weight, a.spec.Weight), cmp.Compare(a.spec.Name, b.spec.Name))
	})
	return s
}

// apply adds the overlays' capacity to the type and adjusts the prices of its offerings.
func (s overlays) apply(t *InstanceType) {
	if len(s.ranked) == 0 {
		return
	}
	labels := maps.Clone(s.poolLabels)
	maps.Copy(labels, t.Labels)
	for _, o := range slices.Backward(s.ranked) {
		if len(o.spec.Capacity) > 0 && o.requirements.Matches(labels) {
			maps.Copy(t.Capacity, o.spec.Capacity)
			maps.Copy(t.Allocatable, o.spec.Capacity)
		}
	}
	for i := range t.Offerings {
		offering := &t.Offerings[i]
		maps.Copy(labels, offering.Labels)
		offering.Price = s.price(labels, offering.Price)
		for key := range offering.Labels {
			delete(labels, key)
		}
	}
}

// price returns the price under the first matching overlay that sets one.
func (s overlays) price(labels map[string]string, listed float64) float64 {
	for _, o := range s.ranked {
		setsPrice := o.spec.Price != "" || o.spec.PriceAdjustment != ""
		if setsPrice && o.requirements.Matches(labels) {
			return o.reprice(listed)
		}
	}
	return listed
}

// reprice applies the overlay to a list price. The CRD's patterns guarantee that the numbers parse.
func (o overlay) reprice(listed float64) float64 {
	digits, relative := strings.CutSuffix(cmp.Or(o.spec.Price, o.spec.PriceAdjustment), "%")
	amount, _ := strconv.ParseFloat(digits, 64)
	switch {
	case o.spec.Price != "":
		return amount
	case relative:
		return listed * (1 + amount/100)
	}
	return max(listed+amount, 0)
}
