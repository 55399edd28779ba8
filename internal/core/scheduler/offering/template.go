package offering

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// Overhead says what a new node has to give before any planned pod runs there. All templates of a cluster share one.
type Overhead struct {
	// Allocatable returns what a node of the type offers to pods.
	Allocatable func(*catalog.InstanceType) cluster.Resources
	// Daemons returns every pod that comes with nodes, always in the same order, with the types of the target that it selects.
	Daemons func(*Target) []Daemon

	lastTargetID int
}

// Template is one launch revision of a pool.
type Template struct {
	Pool     *Pool
	Revision *v1.NodePoolRevision
	// Rank is its place among the pool's launch revisions. The lowest is tried first.
	Rank         int
	Taints       []corev1.Taint
	Labels       map[string]string
	Requirements requirement.Set
	// MinValues are the requirements' minValues on labels of the instance type.
	MinValues []MinValues

	// Types are those that the requirements allow. This field and all that follow are set by the first
	// call of Targets, because most passes never launch from most pools.
	Types []InstanceType
	// Plain holds the types that have no accelerator and are not bare metal.
	Plain         TypeSet
	CapacityPools []*CapacityPool
	built         bool
	all           TypeSet
	// asked is the opt-in capacity that the pool asks for, and askedTypes are the types that this allows on demand.
	asked         catalog.OptedIn
	askedTypes    TypeSet
	targets       map[targetKey]*Target
	byRequirement map[string]TypeSet

	// openLabels are the custom labels whose value the requirements leave to the scheduler.
	openLabels []string
	overhead   *Overhead
}

// MinValues demands that a claim's instance types span Count values of a label.
type MinValues struct {
	Key   string
	Count int
}

// InstanceType is an instance type with its resources as integers.
type InstanceType struct {
	Catalog     *catalog.InstanceType
	Capacity    cluster.Resources
	allocatable cluster.Resources
}

// CapacityPool is one way to buy a template's types, such as spot in one zone.
type CapacityPool struct {
	Key CapacityKey
	// Price is in dollars an hour, by type.
	Price []float64
	// Available is Sold without the types that are sold out. It is empty in an avoided zone.
	Sold, Available TypeSet
	// ByPrice lists Available, cheapest first.
	ByPrice []int

	labels map[string]string
	// slots is how many more instances a capacity reservation has room for.
	slots int
}

// CapacityKey tells capacity pools apart.
type CapacityKey struct{ Zone, CapacityType, Tenancy, ReservationID, Partition string }

// minPrice stands in for a price of zero, so that work per dollar stays finite.
const minPrice = 1e-12

func newTemplate(p *Pool, rank int, overhead *Overhead) *Template {
	revision := p.Launch[rank].Revision
	spec := &revision.Spec.Template
	t := &Template{
		Pool: p, Revision: revision, Rank: rank, overhead: overhead,
		Taints: v1.CoreTaints(spec.Spec.Taints), Requirements: requirement.ForTemplate(spec), Labels: spec.Metadata.LabelSet(),
	}
	maps.Copy(t.Labels, cluster.OwnLabels(p.Name))
	for _, r := range t.Requirements {
		_, fixed := t.Labels[r.Key]
		if !fixed && !requirement.WellKnown(r.Key) && !slices.Contains(t.openLabels, r.Key) {
			t.openLabels = append(t.openLabels, r.Key)
		}
		if r.MinValues != nil && requirement.OfType(r.Key) {
			t.MinValues = append(t.MinValues, MinValues{r.Key, int(*r.MinValues)})
		}
	}
	return t
}

// ClassTypes returns all that the template's class can launch, whatever the requirements say.
func (t *Template) ClassTypes() []*catalog.InstanceType { return t.Pool.Launch[t.Rank].Types }

// SetOf returns the listed types as a set.
func (t *Template) SetOf(types []int) TypeSet {
	set := newTypeSet(len(t.Types))
	for _, i := range types {
		set.add(i)
	}
	return set
}

// AcrossZones returns the capacity pool and those that differ from it in nothing but the zone.
func (t *Template) AcrossZones(like *CapacityPool) []*CapacityPool {
	return slices.DeleteFunc(slices.Clone(t.CapacityPools), func(c *CapacityPool) bool {
		key := like.Key
		key.Zone = c.Key.Zone
		return key != c.Key
	})
}

func (t *Template) build() {
	if t.built {
		return
	}
	t.built = true
	t.targets = map[targetKey]*Target{}
	t.byRequirement = map[string]TypeSet{}
	onFixedLabels := t.Requirements.Filter(func(key string) bool { return !requirement.WellKnown(key) && !slices.Contains(t.openLabels, key) })
	if !onFixedLabels.Matches(t.Labels) {
		return
	}
	onType := t.Requirements.Filter(requirement.OfType)
	for _, it := range t.ClassTypes() {
		if onType.Matches(it.Labels) {
			t.Types = append(t.Types, InstanceType{Catalog: it, Capacity: cluster.NewResources(it.Capacity), allocatable: t.overhead.Allocatable(it)})
		}
	}
	t.all = newTypeSet(len(t.Types))
	for i := range t.Types {
		t.all.add(i)
	}
	t.Plain = t.all.Filter(func(i int) bool {
		shape := t.Types[i].Catalog.Shape
		return !shape.BareMetal && shape.GPU.Count == 0 && shape.Accelerator.Count == 0
	})
	t.findAsked()
	t.buildCapacityPools()
	if !t.capacityPoolsMeetMinValues() {
		t.CapacityPools = nil
	}
}

func (t *Template) buildCapacityPools() {
	onOffering := t.Requirements.Filter(requirement.OfOffering)
	byKey := map[CapacityKey]*CapacityPool{} // Nil for a key that the requirements rule out.
	for i, it := range t.Types {
		for j := range it.Catalog.Offerings {
			o := &it.Catalog.Offerings[j]
			key := CapacityKey{o.Zone, o.CapacityType, o.Labels[v1.LabelTenancy], o.ReservationID, o.Labels[v1.LabelPlacementGroupPartition]}
			c, seen := byKey[key]
			if !seen {
				if n := len(t.Types); onOffering.Matches(o.Labels) {
					c = &CapacityPool{Key: key, Price: make([]float64, n), Sold: newTypeSet(n), Available: newTypeSet(n), labels: o.Labels, slots: o.ReservationSlots}
					t.CapacityPools = append(t.CapacityPools, c)
				}
				byKey[key] = c
			}
			if c == nil {
				continue
			}
			c.Sold.add(i)
			c.Price[i] = max(o.Price, minPrice)
			if !o.Unavailable && !slices.Contains(t.Pool.AvoidedZones, o.Zone) {
				c.Available.add(i)
			}
		}
	}
	slices.SortStableFunc(t.CapacityPools, func(a, b *CapacityPool) int { return strings.Compare(a.Key.Zone, b.Key.Zone) })
	for _, c := range t.CapacityPools {
		c.ByPrice = slices.Collect(c.Available.All())
		slices.SortFunc(c.ByPrice, func(a, b int) int { return cmp.Or(cmp.Compare(c.Price[a], c.Price[b]), cmp.Compare(a, b)) })
	}
}

// capacityPoolsMeetMinValues checks minValues on labels of the offering, such as the zone.
func (t *Template) capacityPoolsMeetMinValues() bool {
	for _, r := range t.Requirements.Filter(requirement.OfOffering) {
		values := sets.New[string]()
		for _, c := range t.CapacityPools {
			values.Insert(c.labels[r.Key])
		}
		if r.MinValues != nil && values.Len() < int(*r.MinValues) {
			return false
		}
	}
	return true
}

// typesMeeting returns the types that meet a requirement on a label of the instance type.
func (t *Template) typesMeeting(r v1.Requirement) TypeSet {
	key := requirement.Canonical(r.Key)
	id := key + " " + string(r.Operator) + " " + strings.Join(r.Values, " ")
	set, ok := t.byRequirement[id]
	if !ok {
		set = t.all.Filter(func(i int) bool {
			value, present := t.Types[i].Catalog.Labels[key]
			return requirement.Satisfies(r, value, present)
		})
		t.byRequirement[id] = set
	}
	return set
}
