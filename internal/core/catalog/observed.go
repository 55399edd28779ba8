package catalog

import (
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
)

// Observed holds what real nodes have reported, which corrects the estimate for later ones. The
// nil value holds nothing. It is never changed once shared, and should outlive the nodes it came from.
type Observed map[nodeKind]report

// nodeKind is all that decides what a node reports.
type nodeKind struct {
	setup        [sha256.Size]byte
	imageID      string
	instanceType string
}

type report struct {
	capacity, allocatable corev1.ResourceList
}

// With returns the observations with one more node, launched from rev. Where that node
// teaches nothing new, it returns o itself and false.
func (o Observed) With(rev *v1.NodePoolRevisionSpec, instance *v1.Instance, node *corev1.Node) (Observed, bool) {
	kind := nodeKind{setupOf(rev), instance.ImageID, instance.Type}
	allocatable, changed := least(o[kind].allocatable, node.Status.Allocatable)
	if !changed {
		return o, false
	}
	capacity, _ := least(o[kind].capacity, node.Status.Capacity)
	next := make(Observed, len(o)+1)
	maps.Copy(next, o)
	next[kind] = report{capacity, allocatable}
	return next, true
}

// least keeps the lowest amount seen of each resource that a kubelet reports by itself, since nodes of one
// kind differ a little. Extended resources are left out: they come and go with their device plugins.
func least(known, reported corev1.ResourceList) (corev1.ResourceList, bool) {
	lowest, changed := known, false
	for name, amount := range reported {
		if strings.Contains(string(name), "/") || amount.Sign() <= 0 {
			continue
		}
		if before, ok := known[name]; ok && before.Cmp(amount) <= 0 {
			continue
		}
		if !changed {
			lowest, changed = corev1.ResourceList{}, true
			maps.Copy(lowest, known)
		}
		lowest[name] = amount
	}
	return lowest, changed
}

// setupOf digests the inputs, other than image and type, that bear on a node's resources. The class's name stands
// for all that a boot script may read besides, such as tags and roles.
func setupOf(rev *v1.NodePoolRevisionSpec) [sha256.Size]byte {
	c, r := &rev.Class, &rev.Resolved
	// Values that came from JSON always encode.
	encoded, _ := json.Marshal([]any{
		rev.Template.Spec.NodeClassRef.Name, c.Family(), c.Kubelet, c.UserData, c.BlockDeviceMappings, c.InstanceStorePolicy, c.NetworkInterfaces,
		r.Networking, r.LaunchTemplate,
	})
	return sha256.Sum256(encoded)
}

// corrections are the observations that bear on one revision.
type corrections struct {
	observed   Observed
	setup      [sha256.Size]byte
	shortfalls []shortfall
}

// shortfall is how far a real node fell below its estimate.
type shortfall struct {
	resource corev1.ResourceName
	// missing and capacity are in the resource's thousandths for CPU, and otherwise in whole units.
	missing, capacity int64
}

func (o Observed) correctionsFor(m *Market, rev *v1.NodePoolRevisionSpec) corrections {
	c := corrections{observed: o, setup: setupOf(rev)}
	for kind, real := range o {
		if kind.setup != c.setup {
			continue
		}
		i := slices.IndexFunc(m.Shapes, func(s Shape) bool { return s.Name == kind.instanceType })
		if i < 0 {
			continue
		}
		image := ImageFor(rev.Resolved.AMIs, labelsOf(&m.Shapes[i], rev.Class.Family()))
		if image == nil || image.ID != kind.imageID {
			continue
		}
		capacity, allocatable := estimate(&m.Shapes[i], rev, image)
		for name, amount := range real.allocatable {
			if missing := units(name, allocatable[name]) - units(name, amount); missing > 0 {
				c.shortfalls = append(c.shortfalls, shortfall{name, missing, units(name, capacity[name])})
			}
		}
	}
	return c
}

// apply gives a type the figures of a real node of its kind. A type that has not been seen is
// taken to fall as short as the others did, or a pod that missed one would try each sibling in turn.
func (c corrections) apply(t *InstanceType) {
	if real, ok := c.observed[nodeKind{c.setup, t.ImageID, t.Shape.Name}]; ok {
		maps.Copy(t.Capacity, real.capacity)
		maps.Copy(t.Allocatable, real.allocatable)
		return
	}
	worst := map[corev1.ResourceName]int64{}
	for _, s := range c.shortfalls {
		// A smaller type loses only its share, so that one large node cannot rule out all small ones.
		share := min(float64(units(s.resource, t.Capacity[s.resource]))/float64(s.capacity), 1)
		if share > similarSize {
			share = 1
		}
		worst[s.resource] = max(worst[s.resource], int64(float64(s.missing)*share))
	}
	for name, missing := range worst {
		if name == corev1.ResourceCPU {
			withhold(t.Allocatable, name, *resource.NewMilliQuantity(missing, resource.DecimalSI))
		} else {
			withhold(t.Allocatable, name, count(missing))
		}
	}
}

// similarSize is the share of a node's capacity above which another type counts as its equal.
const similarSize = 0.9

func units(name corev1.ResourceName, amount resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return amount.MilliValue()
	}
	return amount.Value()
}
