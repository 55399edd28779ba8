package scheduler

import (
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// A claim lists at most mostChoices instance types. Beyond the first spotChoices, none
// costs more than dearest times the cheapest.
const (
	mostChoices = 60
	dearest     = 2
)

// newNodes turns the run's new hosts into claims, each as wide as its pods, the limits and the price allow.
func (r *run) newNodes() []NewNode {
	opened := r.opened()
	if len(opened) == 0 {
		return nil
	}
	balancer := r.newBalancer()
	for _, h := range opened {
		balancer.balance(h)
	}
	stretch := math.Inf(1)
	if r.MaxPrice > 0 {
		stretch = r.MaxPrice / r.spent()
	}
	var nodes []NewNode
	for i, h := range opened {
		w := widening{run: r, host: h, tallies: r.talliesOn(h), ceiling: h.price * stretch * (1 + 1e-9)}
		if r.MaxPrice > 0 {
			w.confined = balancer.confinement(h)
		}
		w.chooseTypes(len(opened) - i)
		nodes = append(nodes, w.node())
	}
	return nodes
}

func (r *run) spent() float64 {
	var sum float64
	for _, h := range r.opened() {
		sum += h.price
	}
	return sum
}

// widening finds everything that would do as well as a planned node.
type widening struct {
	*run
	host    *host
	tallies []*tally
	ceiling float64
	types   []int
	// confined counts, by zone, the workloads that the node would leave in that zone alone. It is
	// set for a node that only saves money, which had better not launch than fall back to such a zone.
	confined map[string]int
}

// chooseTypes lists instance types, and charges the largest to the limits. It takes no more
// than its share of what they leave, with sharers nodes still to list theirs.
func (w *widening) chooseTypes(sharers int) {
	h := w.host
	t, outlet := h.site.template, h.site.outlet
	valid := alike(h.site, h.machine, plainIf(h, suiting(h, h.site)), w.tallies)
	widened := h.offer
	for _, i := range outlet.byPrice {
		if i != h.machine && !slices.Contains(h.kept[:h.owed], i) {
			full := len(w.types) >= mostChoices-h.owed-1 || len(w.types) >= spotChoices && outlet.price[i] > dearest*h.price
			if full || !valid.has(i) || !h.site.room[i].Fits(&h.load) || outlet.price[i] > w.ceiling {
				continue
			}
			if !w.mayGrow(h, &t.machines[i].capacity, w.Surge && w.overLimit, sharers) {
				continue
			}
		}
		w.types = append(w.types, i)
		widened.charge = widened.charge.Max(t.machines[i].capacity)
	}
	w.resize(h, widened)
}

// serves reports whether EC2 may be left to buy at another outlet too.
func (w *widening) serves(key outletKey) (exists, fits bool) {
	h := w.host
	t := h.site.template
	at := slices.IndexFunc(t.outlets, func(o *outlet) bool { return o.outletKey == key })
	if at < 0 {
		return false, true
	}
	o := t.outlets[at]
	listed := newBitset(len(t.machines))
	for _, i := range w.types {
		listed.add(i)
	}
	st := w.site(t, o, h.site.chosen)
	valid := alikeAt(h.site, h.machine, st, suiting(h, st).and(listed), w.tallies)
	return !listed.and(o.available).empty(), !slices.ContainsFunc(w.types, func(i int) bool {
		return o.sold.has(i) && (!valid.has(i) || !st.room[i].Fits(&h.load) || o.price[i] > w.ceiling)
	})
}

// places returns the zones and capacity types that EC2 may choose from, the preferred ones first.
func (w *widening) places() (zones, capacityTypes []string) {
	h := w.host
	own := h.site.outlet
	zones, capacityTypes = []string{own.zone}, []string{own.capacityType}
	for _, o := range h.site.template.acrossZones(own) {
		if o == own || h.pinned || w.confined[o.zone] > w.confined[own.zone] {
			continue
		}
		if exists, fits := w.serves(o.outletKey); exists && fits {
			zones = append(zones, o.zone)
		}
	}
	if own.capacityType != v1.CapacitySpot {
		return zones, capacityTypes
	}
	fallback := false
	for _, zone := range zones {
		key := own.outletKey
		key.zone, key.capacityType = zone, v1.CapacityOnDemand
		exists, fits := w.serves(key)
		if !fits {
			return zones, capacityTypes
		}
		fallback = fallback || exists
	}
	if fallback {
		capacityTypes = append(capacityTypes, v1.CapacityOnDemand)
	}
	return zones, capacityTypes
}

func (w *widening) node() NewNode {
	h := w.host
	t, outlet, first := h.site.template, h.site.outlet, w.types[0]
	n := NewNode{Type: t.machines[first].InstanceType, Zone: outlet.zone, CapacityType: outlet.capacityType, Price: outlet.price[first], Pods: h.planned()}
	slices.SortFunc(n.Pods, func(a, b *cluster.Pod) int { return strings.Compare(a.Key(), b.Key()) })
	n.Spec = v1.NodeClaimSpec{NodePool: t.pool.Name, Revision: t.Revision.Name, Labels: claimLabels(h.site), Requests: claimRequests(h)}
	n.Spec.Zones, n.Spec.CapacityTypes = w.places()
	for _, i := range w.types {
		n.Spec.InstanceTypes = append(n.Spec.InstanceTypes, t.machines[i].Shape.Name)
	}
	n.Spec.Pods = slices.Grow(n.Spec.Pods, len(n.Pods))
	for _, p := range n.Pods {
		n.Spec.Pods = append(n.Spec.Pods, p.Key())
	}
	for _, removed := range w.Remove {
		if removed.Claim != nil {
			n.Spec.Replaces = append(n.Spec.Replaces, removed.Claim.Name)
		}
	}
	return n
}

func claimLabels(st *site) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, st.chosen.labels)
	if st.outlet.tenancy == v1.TenancyDedicated {
		labels[v1.LabelTenancy] = st.outlet.tenancy
	}
	if st.outlet.reservation != "" {
		labels[v1.LabelReservationID] = st.outlet.reservation
	}
	if st.outlet.partition != "" {
		labels[v1.LabelPlacementGroupPartition] = st.outlet.partition
	}
	if len(labels) == 0 {
		return nil
	}
	return labels
}

func claimRequests(h *host) corev1.ResourceList {
	total := h.load
	for _, d := range h.site.daemons {
		if d.machines.has(h.machine) {
			// Not every type of the claim need have a DaemonSet's devices, so its node must not wait for them.
			requests := d.Requests
			requests.Extended = nil
			total.Add(&requests, 1)
		}
	}
	list := total.List()
	maps.DeleteFunc(list, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return strings.HasPrefix(string(name), attachPrefix)
	})
	return list
}
