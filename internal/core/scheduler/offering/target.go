package offering

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// Two facts about a node are treated as labels, so that requirements can speak of them.
const (
	// NodeNameField is the one field that node affinity can match.
	NodeNameField = "metadata.name"
	// RevisionField holds the name of a node's revision. It is not a valid label key, so no pod can select it.
	RevisionField = "(revision)"
)

// Unnamed is the name of a node that does not exist yet. It is not a valid name, so no pod can select it.
const Unnamed = "(new node)"

// maxLabelChoices bounds the combinations of values that are tried for a template's open labels, since their number grows exponentially.
const maxLabelChoices = 64

// Target is all of a new node but its instance type: a template, a capacity pool, and values for the labels that the pool leaves open.
type Target struct {
	// ID is unique among the targets that share an Overhead.
	ID       int
	Template *Template
	Capacity *CapacityPool
	// Room is what each type has left for pods after its daemons.
	Room []cluster.Resources
	// Viable holds the types that are sold here and are large enough for their daemons.
	Viable TypeSet

	chosen  labelChoice
	labels  map[string]string
	daemons []Daemon
}

// Daemon is a pod that comes with a new node, if the node is of one of the types.
type Daemon struct {
	Pod   *cluster.Pod
	Types TypeSet
}

// Choices are some of the types of one target.
type Choices struct {
	Target *Target
	Types  TypeSet
}

// labelChoice holds values for a template's open labels.
type labelChoice struct {
	id     string
	labels map[string]string
}

func (c labelChoice) with(key string, v cluster.PossibleValue) labelChoice {
	if !v.Present {
		return c
	}
	labels := map[string]string{key: v.Value}
	maps.Copy(labels, c.labels)
	return labelChoice{c.id + key + "=" + v.Value + ",", labels}
}

type targetKey struct {
	capacity *CapacityPool
	choiceID string
}

// Targets returns a target for each capacity pool and each combination of values for the open labels.
// valuesFor says which values of a label are worth trying. Equal targets are the same pointer.
func (t *Template) Targets(valuesFor func(key string) []cluster.PossibleValue) []*Target {
	t.build()
	choices := []labelChoice{{}}
	for _, key := range t.openLabels {
		var longer []labelChoice
		for _, value := range valuesFor(key) {
			for _, c := range choices {
				longer = append(longer, c.with(key, value))
			}
		}
		choices = longer[:min(len(longer), maxLabelChoices)]
	}
	var targets []*Target
	for _, chosen := range choices {
		for _, capacity := range t.CapacityPools {
			targets = append(targets, t.target(capacity, chosen))
		}
	}
	return targets
}

func (t *Template) target(capacity *CapacityPool, chosen labelChoice) *Target {
	key := targetKey{capacity, chosen.id}
	if known := t.targets[key]; known != nil {
		return known
	}
	t.overhead.lastTargetID++
	target := &Target{ID: t.overhead.lastTargetID, Template: t, Capacity: capacity, chosen: chosen, labels: maps.Clone(t.Labels)}
	maps.Copy(target.labels, capacity.labels)
	maps.Copy(target.labels, chosen.labels)
	target.labels[corev1.LabelHostname] = Unnamed
	target.labels[NodeNameField] = Unnamed
	target.labels[RevisionField] = t.Revision.Name
	target.findRoom()
	t.targets[key] = target
	return target
}

func (t *Target) findRoom() {
	types := t.Template.Types
	t.Room = make([]cluster.Resources, len(types))
	for i := range types {
		t.Room[i] = types[i].allocatable
	}
	for _, d := range t.Template.overhead.Daemons(t) {
		// A DaemonSet that asks for a device cannot run where there is none, and takes no room there.
		d.Types = d.Types.Filter(func(i int) bool {
			return !slices.ContainsFunc(d.Pod.Requests.Extended, func(a cluster.Amount) bool { return types[i].allocatable.Get(a.Name) == 0 })
		})
		t.daemons = append(t.daemons, d)
		for i := range d.Types.All() {
			t.Room[i].Add(&d.Pod.Requests, -1)
		}
	}
	t.Viable = t.Capacity.Sold.Filter(func(i int) bool {
		room := &t.Room[i]
		return min(room.CPU, room.Memory, room.Pods, room.Storage) >= 0
	})
}

// In returns the same target in another of its template's capacity pools.
func (t *Target) In(capacity *CapacityPool) *Target { return t.Template.target(capacity, t.chosen) }

// Zone returns the zone of the target's capacity pool.
func (t *Target) Zone() string { return t.Capacity.Key.Zone }

// Label returns a label of a new node of the type.
func (t *Target) Label(typ int, key string) (string, bool) {
	key = requirement.Canonical(key)
	if value, ok := t.labels[key]; ok {
		return value, true
	}
	value, ok := t.Template.Types[typ].Catalog.Labels[key]
	return value, ok
}

// FixesLabel reports whether all nodes of the target have the label with the same value.
func (t *Target) FixesLabel(key string) bool {
	_, fixed := t.labels[key]
	return fixed
}

// ClaimLabels returns the labels that a NodeClaim must name to get a node of this target, or nil.
func (t *Target) ClaimLabels() map[string]string {
	labels, key := map[string]string{}, t.Capacity.Key
	maps.Copy(labels, t.chosen.labels)
	if key.Tenancy == v1.TenancyDedicated {
		labels[v1.LabelTenancy] = key.Tenancy
	}
	if key.ReservationID != "" {
		labels[v1.LabelReservationID] = key.ReservationID
	}
	if key.Partition != "" {
		labels[v1.LabelPlacementGroupPartition] = key.Partition
	}
	if len(labels) == 0 {
		return nil
	}
	return labels
}

// All returns all of the template's types.
func (t *Target) All() TypeSet { return t.Template.all }

// Taints returns the taints of the target's nodes.
func (t *Target) Taints() []corev1.Taint { return t.Template.Taints }

// Daemons returns the pods that come with the target's nodes. All targets list the same pods in the same order.
func (t *Target) Daemons() []Daemon { return t.daemons }

// Meeting returns the types whose nodes would meet the requirement here.
func (t *Target) Meeting(r v1.Requirement) TypeSet {
	if requirement.OfType(r.Key) {
		return t.Template.typesMeeting(r)
	}
	if value, present := t.labels[requirement.Canonical(r.Key)]; requirement.Satisfies(r, value, present) {
		return t.All()
	}
	return nil
}
