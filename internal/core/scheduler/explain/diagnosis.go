package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/format"
	"github.com/tenon-sh/tenon/internal/core/requirement"
	"github.com/tenon-sh/tenon/internal/core/scheduler/filter"
	"github.com/tenon-sh/tenon/internal/core/scheduler/offering"
	"github.com/tenon-sh/tenon/internal/core/scheduler/topology"
	"github.com/tenon-sh/tenon/internal/core/scheduler/volume"
)

// diagnosis narrows what one template could launch, check by check, to find the check that leaves nothing.
// Each check returns nil if something is left.
type diagnosis struct {
	pod      *Pod
	template *offering.Template
	// pool is how sentences name the pool.
	pool  string
	usage *offering.Usage
	surge bool
	// left is what has passed every check so far.
	left []offering.Choices
}

// taintMode says whether a diagnosis goes on after a taint that the pod does not tolerate.
type taintMode bool

const (
	stopAtTaint   taintMode = false
	lookPastTaint taintMode = true
)

func (d *diagnosis) run(mode taintMode) *Reason {
	taint := d.pod.Constraints.Untolerated(d.template.Taints)
	if taint == nil {
		return d.runChecks(d.checkFilters, d.checkSize, d.checkOptIn, d.checkTopology, d.checkSupply)
	}
	untolerated := reasonf(AtTaint, "%s has the taint %s; add a toleration", d.pool, taint.ToString())
	if mode == stopAtTaint {
		return untolerated
	}
	r := d.runChecks(d.checkFilters, d.checkSize)
	if r.Step > AtResource {
		untolerated.Step = AtToleration
		return untolerated
	}
	r.taint = untolerated.Text
	return r
}

func (d *diagnosis) runChecks(checks ...func() *Reason) *Reason {
	for _, target := range d.pod.Constraints.Targets(d.template, d.pod.TopologyKeys) {
		d.left = append(d.left, offering.Choices{Target: target, Types: target.Capacity.Sold})
	}
	if len(d.left) == 0 {
		text := fmt.Sprintf("the requirements of %s match no offering of its class's %s; loosen them, and check that the class's image runs on such types",
			d.pool, format.Count(len(d.template.ClassTypes()), "instance type"))
		return new(idlePool(d.template.Pool, d.pod, AtUnready, text))
	}
	for _, check := range checks {
		if r := check(); r != nil {
			return r
		}
	}
	return reasonf(AtTopology, "%s cannot take it together with the other pods that its topology rules count; loosen those rules", d.pool)
}

// narrow keeps only the types that passing returns, and reports whether there are any. If there
// are none it changes nothing, so that the reason can speak of what was left.
func (d *diagnosis) narrow(passing func(offering.Choices) offering.TypeSet) bool {
	var left []offering.Choices
	for _, c := range d.left {
		if types := passing(c).And(c.Types); !types.Empty() {
			left = append(left, offering.Choices{Target: c.Target, Types: types})
		}
	}
	if len(left) == 0 {
		return false
	}
	d.left = left
	return true
}

// narrowBy is narrow for a check of one type at a time.
func (d *diagnosis) narrowBy(passes func(target *offering.Target, typ int) bool) bool {
	return d.narrow(func(c offering.Choices) offering.TypeSet {
		return c.Types.Filter(func(i int) bool { return passes(c.Target, i) })
	})
}

// typesLeft returns a phrase such as "12 instance types".
func (d *diagnosis) typesLeft() string { return format.Count(d.countTypesLeft(), "instance type") }

func (d *diagnosis) allTypesLeft() string {
	if d.countTypesLeft() == 1 {
		return "the only instance type"
	}
	return "all " + d.typesLeft()
}

func (d *diagnosis) noTypeLeft() string {
	if d.countTypesLeft() == 1 {
		return "no instance type"
	}
	return "none of " + d.typesLeft()
}

func (d *diagnosis) countTypesLeft() int {
	var all offering.TypeSet
	for _, c := range d.left {
		all = all.Or(c.Types)
	}
	return all.Len()
}

func (d *diagnosis) checkFilters() *Reason {
	for i, f := range d.pod.Constraints.Filters() {
		if _, judged := f.(*filter.Taints); judged {
			continue
		}
		if !d.narrow(func(c offering.Choices) offering.TypeSet { return f.Passing(c.Target) }) {
			r := d.describeFilter(f)
			r.progress += float64(i)
			return r
		}
	}
	return nil
}

// describeFilter words the refusal by a filter that nothing passes.
func (d *diagnosis) describeFilter(f filter.Filter) *Reason {
	switch f := f.(type) {
	case *filter.Selector:
		return d.describeSelector(f)
	case filter.Feature:
		return reasonf(AtFeature, "needs the node feature %s, which none of %s in %s declares; use an image with a newer kubelet, "+
			"or set kubelet.featureGates or declaredFeatures in its class", f, d.typesLeft(), d.pool)
	case filter.HostPorts:
		for i, daemon := range d.left[0].Target.Daemons() {
			withoutDaemon := func(c offering.Choices) offering.TypeSet { return c.Types.Without(c.Target.Daemons()[i].Types) }
			if f.Conflict(daemon.Pod.Ports) && !d.narrow(withoutDaemon) {
				return reasonf(AtFeature, "DaemonSet %s holds its host port on %s in %s; use another port", daemon.Pod.Key(), d.allTypesLeft(), d.pool)
			}
		}
	}
	return reasonf(AtFeature, "%s in %s passes the filter %T", d.noTypeLeft(), d.pool, f)
}

// describeSelector names the requirement on which the selector's first term fails.
func (d *diagnosis) describeSelector(s *filter.Selector) *Reason {
	if s.Explanation != "" {
		return &Reason{Step: AtHistory, Text: s.Explanation}
	}
	if len(s.Terms) == 0 {
		return reasonf(AtLabel, "%s has only empty terms, which match no node; fill them in", s.Source)
	}
	// Labels that pools give their nodes come first, since those tell which pool the pod is meant for.
	term := slices.Concat(s.Terms[0].Filter(func(key string) bool { return !requirement.WellKnown(key) }), s.Terms[0].Filter(requirement.WellKnown))
	at := max(0, slices.IndexFunc(term, func(r v1.Requirement) bool {
		return !d.narrow(func(c offering.Choices) offering.TypeSet { return c.Target.Meeting(r) })
	}))
	need := s.Source + " needs " + requirement.Describe(term[at])
	var rest string
	if len(s.Terms) > 1 {
		rest = fmt.Sprintf(", and %s fail too", format.Count(len(s.Terms)-1, "alternative term"))
	}
	r := &Reason{Step: AtLabel, progress: float64(at) / float64(len(term))}
	inPool := fmt.Sprintf("%s, which %s in %s has%s", need, d.noTypeLeft(), d.pool, rest)
	anywhere := need + ", which no pool offers" + rest
	switch {
	case requirement.WellKnown(term[at].Key):
		r.Text = inPool + "; widen the pool's requirements or change the pod"
		r.general = anywhere + "; widen a pool's requirements or change the pod"
	case s.Source == volume.Source:
		// Such a label is a local storage driver's name for one node.
		r.Text = anywhere + "; bring such a node back or make room on it, or delete the pod's claim to give the data up"
		r.general = r.Text
	default:
		r.Text = inPool + "; give the pool the label or change the pod"
		r.general = anywhere + "; give a pool the label or change the pod"
	}
	return r
}

func (d *diagnosis) checkSize() *Reason {
	if !d.narrow(func(c offering.Choices) offering.TypeSet { return c.Target.Viable }) {
		return reasonf(AtSize, "DaemonSets alone overfill %s in %s; allow larger types", d.allTypesLeft(), d.pool)
	}
	if d.narrowBy(func(t *offering.Target, i int) bool { return t.Room[i].Fits(&d.pod.Requests) }) {
		return d.checkMinValues()
	}
	var maxRoom, maxCapacity cluster.Resources
	for _, c := range d.left {
		for i := range c.Types.All() {
			maxRoom = maxRoom.Max(c.Target.Room[i])
			maxCapacity = maxCapacity.Max(d.template.Types[i].Capacity)
		}
	}
	for _, a := range d.pod.Requests.Amounts() {
		if room := maxRoom.Get(a.Name); a.Value > room {
			return d.describeSize(a, room, maxCapacity.Get(a.Name))
		}
	}
	r := reasonf(AtSize, "needs %s, which %s in %s has together; request less or allow larger types", describeRequests(d.pod.Requests), d.noTypeLeft(), d.pool)
	r.progress = 1
	return r
}

// describeSize words a request that is more than any type of the pool has room for.
func (d *diagnosis) describeSize(a cluster.Amount, room, capacity int64) *Reason {
	need := "needs " + describeAmount(a)
	if capacity == 0 && room == 0 {
		r := reasonf(AtResource, "%s, which %s in %s has; allow types that do", need, d.noTypeLeft(), d.pool)
		r.general = need + ", which no pool offers; allow types that do"
		return r
	}
	has := roughly(a.Name, room) + " left after system reserves and DaemonSets"
	if capacity > 0 && a.Value > capacity {
		has = roughly(a.Name, capacity)
	}
	const sentence = "%s; the largest type in %s has %s; request less or allow larger types"
	r := reasonf(AtSize, sentence, need, d.pool, has)
	r.general = fmt.Sprintf(sentence, need, "any pool that suits it", has)
	r.progress = float64(room) / float64(a.Value)
	return r
}

func (d *diagnosis) checkMinValues() *Reason {
	for _, m := range d.template.MinValues {
		most := 0
		for _, c := range d.left {
			values := sets.New[string]()
			for i := range c.Types.All() {
				if value, ok := d.template.Types[i].Catalog.Labels[m.Key]; ok {
					values.Insert(value)
				}
			}
			most = max(most, values.Len())
		}
		if most < m.Count {
			return reasonf(AtSize, "%s asks for %d values of %s, and the %s that could hold it span %d; lower minValues or allow more types", d.pool, m.Count, m.Key, d.typesLeft(), most)
		}
	}
	return nil
}

// checkOptIn says what to ask for where only opt-in capacity would take the pod.
func (d *diagnosis) checkOptIn() *Reason {
	if d.narrow(func(c offering.Choices) offering.TypeSet { return d.pod.Constraints.Purchasable(c.Target) }) {
		return d.checkMinValues()
	}
	type unasked struct {
		kinds        catalog.OptIn
		price        float64
		instanceType *catalog.InstanceType
	}
	var all []unasked
	byPod := d.pod.Constraints.Asked()
	for _, c := range d.left {
		for i := range c.Types.All() {
			all = append(all, unasked{c.Target.Unasked(i, byPod), c.Target.Capacity.Price[i], d.template.Types[i].Catalog})
		}
	}
	nearest := slices.MinFunc(all, func(a, b unasked) int { return cmp.Or(a.kinds.Compare(b.kinds), cmp.Compare(a.price, b.price)) })
	text := fmt.Sprintf("in %s only opt-in capacity would do, such as %s (%s); ", d.pool, nearest.instanceType.Shape.Name, nearest.kinds)
	if needs := describeRequests(d.pod.Requests); nearest.kinds&catalog.HighMemory != 0 && needs != "" {
		text = "needs " + needs + "; " + text + "request less, or "
	}
	return &Reason{Step: AtOptIn, Text: text + "name " + nearest.kinds.Advice(nearest.instanceType) + " in the pool's requirements or the pod's node selector"}
}

func (d *diagnosis) checkTopology() *Reason {
	for i := range d.pod.Topology {
		constraint := &d.pod.Topology[i]
		satisfying := func(c offering.Choices) offering.TypeSet {
			satisfies := func(typ int) bool { return d.pod.Satisfies(constraint, c.Target, typ) }
			switch {
			case constraint.Counter.DependsOnType():
				return c.Types.Filter(satisfies)
			case satisfies(c.Types.First()):
				return c.Types
			}
			return nil
		}
		if !d.narrow(satisfying) {
			return d.describeTopology(constraint)
		}
	}
	return nil
}

func (d *diagnosis) describeTopology(c *topology.Constraint) *Reason {
	key, pods := c.Counter.Key(), c.Counter.Total()
	_, labelled := d.left[0].Target.Label(d.left[0].Types.First(), key)
	switch {
	case !labelled:
		return reasonf(AtTopology, "its topology key %s is on no node of %s; give the pool that label", key, d.pool)
	case c.Kind == cluster.Spread:
		return reasonf(AtTopology, "its spread over %s would exceed maxSkew %d in every domain that %s offers it (%s); allow more domains, or use ScheduleAnyway",
			key, c.MaxSkew, d.pool, describeDomains(c))
	case c.Kind == cluster.Affinity:
		return reasonf(AtTopology, "its pod affinity over %s matches %s, and a new node of %s would be beside none; start such a pod or make room beside one",
			key, format.Count(pods, "pod"), d.pool)
	case c.Counter.Inverse():
		return reasonf(AtTopology, "the anti-affinity of %s over %s keeps it out of every domain that %s offers it; allow more domains", format.Count(pods, "other pod"), key, d.pool)
	}
	return reasonf(AtTopology, "its anti-affinity over %s matches %s, in every domain that %s offers it; allow more domains, or make the rule preferred",
		key, format.Count(pods, "pod"), d.pool)
}

// checkSupply finds what keeps the pool from launching a node that would do.
func (d *diagnosis) checkSupply() *Reason {
	p := d.template.Pool
	if p.BackedOff != "" {
		return reasonf(AtLaunch, "launches of %s are paused after failures (%s); they are tried again by themselves", d.pool, p.BackedOff)
	}
	if !d.narrowBy(func(t *offering.Target, _ int) bool { return !slices.Contains(p.AvoidedZones, t.Zone()) }) {
		return reasonf(AtOffering, "%s avoids every zone that would do (%s); stop avoiding one", d.pool, strings.Join(p.AvoidedZones, ", "))
	}
	available := func(c offering.Choices) offering.TypeSet { return c.Target.Capacity.Available }
	hasSlot := func(t *offering.Target, _ int) bool { return d.usage.HasSlot(t.Capacity) }
	if !d.narrow(available) || !d.narrowBy(hasSlot) {
		return d.describeShortage()
	}
	if r := d.checkMinValues(); r != nil {
		return &Reason{Step: AtOffering, Text: r.Text}
	}
	if r := d.checkLimits(p.Limits, d.pool); r != nil {
		return r
	}
	return d.checkLimits(d.usage.ClusterLimits, "the cluster")
}

// zonesShown is all the zones of nearly every region.
const zonesShown = 4

// describeShortage says why EC2 launches none of what is left. A quota or a full subnet has another cure than capacity that is sold out.
func (d *diagnosis) describeShortage() *Reason {
	zones, refusals := sets.New[string](), sets.New[string]()
	for _, c := range d.left {
		key := c.Target.Capacity.Key
		zones.Insert(key.Zone)
		for i := range c.Types.All() {
			for _, o := range d.template.Types[i].Catalog.Offerings {
				if o.Refusal != "" && o.Zone == key.Zone && o.CapacityType == key.CapacityType {
					refusals.Insert(o.Refusal)
				}
			}
		}
	}
	what := fmt.Sprintf("%s of %s that would do, in %s", d.allTypesLeft(), d.pool, format.List(sets.List(zones), zonesShown))
	if refusals.Len() > 0 {
		return reasonf(AtOffering, "EC2 refuses %s: %s", what, strings.Join(sets.List(refusals), "; or "))
	}
	return reasonf(AtOffering, "EC2 is out of %s; it is asked again shortly, and more types or zones would help", what)
}

func (d *diagnosis) checkLimits(limits offering.Limits, owner string) *Reason {
	for _, l := range limits {
		within := func(_ *offering.Target, i int) bool { return l.Allows(&d.template.Types[i].Capacity, d.surge) }
		if !d.narrowBy(within) || d.checkMinValues() != nil {
			return reasonf(AtLimit, "%s has a limit of %s for %s, and %s is in use or planned; raise limits.%s",
				owner, roughly(l.Name, l.Max), l.Name, roughly(l.Name, l.Used), l.Name)
		}
	}
	return nil
}
