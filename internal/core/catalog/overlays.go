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
	*v1.Overlay
	scope requirement.Set
}

// overlays holds the cluster's overlays, the one that prevails first.
type overlays struct {
	ranked     []overlay
	poolLabels map[string]string
}

func newOverlays(settings *v1.ClusterSettingsSpec, rev *v1.NodePoolRevisionSpec) overlays {
	all := overlays{poolLabels: rev.Template.Metadata.LabelSet()}
	if settings == nil {
		return all
	}
	for i := range settings.Overlays {
		o := &settings.Overlays[i]
		all.ranked = append(all.ranked, overlay{o, requirement.New(o.Requirements...)})
	}
	slices.SortFunc(all.ranked, func(a, b overlay) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Name, b.Name))
	})
	return all
}

func (all overlays) apply(t *InstanceType) {
	if len(all.ranked) == 0 {
		return
	}
	labels := maps.Clone(all.poolLabels)
	maps.Copy(labels, t.Labels)
	for _, o := range slices.Backward(all.ranked) {
		if len(o.Capacity) > 0 && o.scope.Matches(labels) {
			maps.Copy(t.Capacity, o.Capacity)
			maps.Copy(t.Allocatable, o.Capacity)
		}
	}
	for i := range t.Offerings {
		offering := &t.Offerings[i]
		maps.Copy(labels, offering.Labels)
		offering.Price = all.price(labels, offering.Price)
		for key := range offering.Labels {
			delete(labels, key)
		}
	}
}

func (all overlays) price(labels map[string]string, listed float64) float64 {
	for _, o := range all.ranked {
		if (o.Price != "" || o.PriceAdjustment != "") && o.scope.Matches(labels) {
			return o.reprice(listed)
		}
	}
	return listed
}

// reprice relies on the API's patterns for the form of the numbers.
func (o overlay) reprice(listed float64) float64 {
	digits, relative := strings.CutSuffix(cmp.Or(o.Price, o.PriceAdjustment), "%")
	amount, _ := strconv.ParseFloat(digits, 64)
	switch {
	case o.Price != "":
		return amount
	case relative:
		return listed * (1 + amount/100)
	}
	return max(listed+amount, 0)
}
