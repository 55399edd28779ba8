package catalog

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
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
type Observed map[observationKey]nodeResources

// observationKey holds all that decides which resources a node reports.
type observationKey struct {
	configHash   string
	imageID      string
	instanceType string
}

type nodeResources struct {
	capacity, allocatable corev1.ResourceList
}

// With returns the observations with one more node, launched from rev. Where that node
// teaches nothing new, it returns o itself and false.
func (o Observed) With(rev *v1.NodePoolRevisionSpec, instance *v1.Instance, node *corev1.Node) (Observed, bool) {
	key := observationKey{configHashOf(rev), instance.ImageID, instance.Type}
	allocatable, changed := minResources(o[key].allocatable, node.Status.Allocatable)
	if !changed {
		return o, false
	}
	capacity, _ := minResources(o[key].capacity, node.Status.Capacity)
	next := make(Observed, len(o)+1)
	maps.Copy(next, o)
	next[key] = nodeResources{capacity, allocatable}
	return next, true
}

// Observation is one entry of Observed, in the form in which it is published.
type Observation struct {
	// Config is a digest of the class's settings that affect a node's resources.
	Config       string              `json:"config"`
	ImageID      string              `json:"imageID"`
	InstanceType string              `json:"instanceType"`
	Capacity     corev1.ResourceList `json:"capacity,omitempty"`
	Allocatable  corev1.ResourceList `json:"allocatable,omitempty"`
}

// List returns, in a stable order, the observations that bear on one of the revisions.
func (o Observed) List(revisions []*v1.NodePoolRevisionSpec) []Observation {
	inUse := map[observationKey]bool{}
	for _, rev := range revisions {
		config := configHashOf(rev)
		for _, image := range rev.Resolved.AMIs {
			inUse[observationKey{configHash: config, imageID: image.ID}] = true
		}
	}
	var list []Observation
	for key, reported := range o {
		if inUse[observationKey{configHash: key.configHash, imageID: key.imageID}] {
			list = append(list, Observation{key.configHash, key.imageID, key.instanceType, reported.capacity, reported.allocatable})
		}
	}
	slices.SortFunc(list, func(a, b Observation) int {
		return cmp.Or(cmp.Compare(a.Config, b.Config), cmp.Compare(a.ImageID, b.ImageID), cmp.Compare(a.InstanceType, b.InstanceType))
	})
	return list
}

// ObservedFrom is the inverse of List.
func ObservedFrom(list []Observation) Observed {
	o := make(Observed, len(list))
	for _, seen := range list {
		o[observationKey{seen.Config, seen.ImageID, seen.InstanceType}] = nodeResources{seen.Capacity, seen.Allocatable}
	}
	return o
}

// minResources returns the lowest amount seen of each resource, since like nodes differ a little, and whether
// reported lowered any. It leaves out extended resources, which come and go with their device plugins.
func minResources(known, reported corev1.ResourceList) (lowest corev1.ResourceList, changed bool) {
	lowest = known
	for name, amount := range reported {
		if strings.Contains(string(name), "/") || amount.Sign() <= 0 {
			continue
		}
		if before, ok := known[name]; ok && before.Cmp(amount) <= 0 {
			continue
		}
		if !changed {
			// Earlier observations share known, so the first change copies it.
			lowest = corev1.ResourceList{}
			maps.Copy(lowest, known)
			changed = true
		}
		lowest[name] = amount
	}
	return lowest, changed
}

// configHashBytes is plenty to tell a cluster's classes apart, and keeps a published Observation short.
const configHashBytes = 8

// configHashOf hashes the inputs, other than image and type, that affect a node's resources. The class's name covers
// whatever else a boot script may read, such as tags and roles.
func configHashOf(rev *v1.NodePoolRevisionSpec) string {
	c, r := &rev.Class, &rev.Resolved
	// Values that came from JSON always encode.
	encoded, _ := json.Marshal([]any{
		rev.Template.Spec.NodeClassRef.Name, c.Family(), c.Kubelet, c.UserData, c.BlockDeviceMappings, c.InstanceStorePolicy, c.NetworkInterfaces,
		r.Networking, r.LaunchTemplate,
	})
	digest := sha256.Sum256(encoded)
	return hex.EncodeToString(digest[:configHashBytes])
}

// corrections are the observations that bear on one revision.
type corrections struct {
	observed   Observed
	configHash string
	shortfalls []shortfall
}

// shortfall is how far a real node fell below its estimate.
type shortfall struct {
	resource corev1.ResourceName
	// missing and capacity are in the resource's thousandths for CPU, and otherwise in whole units.
	missing, capacity int64
}

func (o Observed) correctionsFor(m *Market, rev *v1.NodePoolRevisionSpec) corrections {
	c := corrections{observed: o, configHash: configHashOf(rev)}
	for key, reported := range o {
		if key.configHash != c.configHash {
			continue
		}
		i := slices.IndexFunc(m.Shapes, func(s Shape) bool { return s.Name == key.instanceType })
		if i < 0 {
			continue
		}
		image := ImageFor(rev.Resolved.AMIs, labelsOf(&m.Shapes[i], rev.Class.Family()))
		if image == nil || image.ID != key.imageID {
			continue
		}
		capacity, allocatable := estimateResources(&m.Shapes[i], rev, image)
		for name, amount := range reported.allocatable {
			if missing := units(name, allocatable[name]) - units(name, amount); missing > 0 {
				c.shortfalls = append(c.shortfalls, shortfall{name, missing, units(name, capacity[name])})
			}
		}
	}
	return c
}

// apply replaces a type's estimate with what a real node of that type reported. A type that has not been seen is
// assumed to fall as short as the others did. Otherwise a pod that did not fit one type would waste a launch on each
// similar type in turn.
func (c corrections) apply(t *InstanceType) {
	if reported, ok := c.observed[observationKey{c.configHash, t.ImageID, t.Shape.Name}]; ok {
		maps.Copy(t.Capacity, reported.capacity)
		maps.Copy(t.Allocatable, reported.allocatable)
		return
	}
	worst := map[corev1.ResourceName]int64{}
	for _, s := range c.shortfalls {
		// The shortfall is scaled down for a smaller type, so that one large node cannot rule out all small ones.
		share := min(float64(units(s.resource, t.Capacity[s.resource]))/float64(s.capacity), 1)
		if share > similarSize {
			share = 1
		}
		worst[s.resource] = max(worst[s.resource], int64(float64(s.missing)*share))
	}
	for name, missing := range worst {
		subtract(t.Allocatable, name, missing)
	}
}

// similarSize is the share of the observed node's capacity above which a type gets the whole shortfall.
const similarSize = 0.9

func units(name corev1.ResourceName, amount resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return amount.MilliValue()
	}
	return amount.Value()
}
