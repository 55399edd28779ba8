package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// template is one launch revision of a pool.
type template struct {
	cluster.Launchable
	pool *pool
	// rank is its place among the pool's launch revisions.
	rank         int
	taints       []corev1.Taint
	requirements requirement.Set
	labels       map[string]string
	// open are the custom labels that the requirements leave to the scheduler.
	open     []string
	minimums []minimum

	// The rest is built on first use, since most passes never launch from most pools.
	built    bool
	machines []machine
	// every holds all machines, and plain those without accelerators or bare metal.
	every, plain bitset
	// asked is the opt-in capacity that the pool asks for, and askedTypes the machines that need no more asking on demand.
	asked      catalog.Asked
	askedTypes bitset
	outlets    []*outlet
	sites      map[siteKey]*site
	matching   map[string]bitset
}

// minimum is a requirement's minValues.
type minimum struct {
	key    string
	values int
}

// machine is an instance type that the pool's requirements allow.
type machine struct {
	*catalog.InstanceType
	allocatable, capacity cluster.Resources
}

// outlet is one way to buy, such as spot in one zone, with the machines that are sold there.
type outlet struct {
	outletKey
	labels map[string]string
	price  []float64
	// available is sold, less what is backed off or avoided.
	sold, available bitset
	// byPrice lists available, cheapest first.
	byPrice []int
	slots   int
}

type outletKey struct{ zone, capacityType, tenancy, reservation, partition string }

func newTemplate(p *pool, rank int) *template {
	spec := &p.Launch[rank].Revision.Spec.Template
	t := &template{
		Launchable: p.Launch[rank], pool: p, rank: rank,
		taints: v1.CoreTaints(spec.Spec.Taints), requirements: requirement.ForTemplate(spec), labels: spec.Metadata.LabelSet(),
	}
	maps.Copy(t.labels, cluster.OwnLabels(p.Name))
	for _, r := range t.requirements {
		if _, fixed := t.labels[r.Key]; !fixed && !requirement.WellKnown(r.Key) && !slices.Contains(t.open, r.Key) {
			t.open = append(t.open, r.Key)
		}
		if r.MinValues != nil && requirement.OfType(r.Key) {
			t.minimums = append(t.minimums, minimum{r.Key, int(*r.MinValues)})
		}
	}
	return t
}

func (s *Scheduler) build(t *template) {
	if t.built {
		return
	}
	t.built, t.sites, t.matching = true, map[siteKey]*site{}, map[string]bitset{}
	fixed := t.requirements.Filter(func(key string) bool { return !requirement.WellKnown(key) && !slices.Contains(t.open, key) })
	if !fixed.Matches(t.labels) {
		return
	}
	ofType := t.requirements.Filter(requirement.OfType)
	for _, it := range t.Types {
		if ofType.Matches(it.Labels) {
			allocatable := s.storage().withLimits(cluster.NewResources(it.Allocatable), it.Shape)
			t.machines = append(t.machines, machine{it, allocatable, cluster.NewResources(it.Capacity)})
		}
	}
	t.every = bitsetOf(len(t.machines), func(int) bool { return true })
	t.plain = t.every.filter(func(i int) bool {
		shape := t.machines[i].Shape
		return !shape.BareMetal && shape.GPU.Count == 0 && shape.Accelerator.Count == 0
	})
	t.findAsked()
	t.buildOutlets()
	t.dropNarrowOutlets()
}

func (t *template) buildOutlets() {
	ofOffering := t.requirements.Filter(requirement.OfOffering)
	outlets := map[outletKey]*outlet{}
	for i, m := range t.machines {
		for j := range m.Offerings {
			offering := &m.Offerings[j]
			key := outletKey{offering.Zone, offering.CapacityType, offering.Labels[v1.LabelTenancy], offering.ReservationID, offering.Labels[v1.LabelPlacementGroupPartition]}
			o, seen := outlets[key]
			if !seen && ofOffering.Matches(offering.Labels) {
				n := len(t.machines)
				o = &outlet{outletKey: key, labels: offering.Labels, price: make([]float64, n), sold: newBitset(n), available: newBitset(n), slots: offering.ReservationSlots}
				t.outlets = append(t.outlets, o)
			}
			if !seen {
				outlets[key] = o
			}
			if o == nil {
				continue
			}
			o.sold.add(i)
			o.price[i] = max(offering.Price, leastPrice)
			if !offering.Unavailable && !slices.Contains(t.pool.avoided, o.zone) {
				o.available.add(i)
			}
		}
	}
	slices.SortStableFunc(t.outlets, func(a, b *outlet) int { return strings.Compare(a.zone, b.zone) })
	for _, o := range t.outlets {
		o.byPrice = slices.Collect(o.available.all())
		slices.SortFunc(o.byPrice, func(a, b int) int {
			return cmp.Or(cmp.Compare(o.price[a], o.price[b]), cmp.Compare(a, b))
		})
	}
}

// leastPrice keeps work per dollar finite.
const leastPrice = 1e-12

// dropNarrowOutlets applies minValues on labels such as the zone: the pool's offerings must span that many.
func (t *template) dropNarrowOutlets() {
	for _, r := range t.requirements.Filter(requirement.OfOffering) {
		values := map[string]bool{}
		for _, o := range t.outlets {
			values[o.labels[r.Key]] = true
		}
		if r.MinValues != nil && len(values) < int(*r.MinValues) {
			t.outlets = nil
		}
	}
}

// machinesWith returns the machines that meet a requirement on a label of the type.
func (t *template) machinesWith(r v1.Requirement) bitset {
	key := requirement.Canonical(r.Key)
	id := key + " " + string(r.Operator) + " " + strings.Join(r.Values, " ")
	set, ok := t.matching[id]
	if !ok {
		set = t.every.filter(func(i int) bool {
			value, present := t.machines[i].Labels[key]
			return requirement.Holds(r, value, present)
		})
		t.matching[id] = set
	}
	return set
}
