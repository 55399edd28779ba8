package drift

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

// selectors are the scheduling constraints, of all pods and DaemonSets, that read one of some label keys.
type selectors struct {
	keys     sets.Set[string]
	required []nodeaffinity.RequiredNodeAffinity
	// topology is true if one of the keys is the topology key of a required spread, affinity or anti-affinity.
	topology bool
}

// changesSelection reports whether the label edit lets a pod or DaemonSet onto the node, or shuts one out.
func (c *Comparer) changesSelection(n *cluster.Node) bool {
	have := c.revision(n.Claim.RevisionOf(v1.FieldLabels))
	if c.selectors[have] == nil {
		c.selectors[have] = selectorsOf(c.snapshot, changedLabels(have, c.want))
	}
	found := c.selectors[have]
	if found.topology || len(found.required) == 0 {
		return found.topology
	}
	before := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name()}}
	// Starting from the old labels keeps the answer the same while an update is half done.
	before.Labels = Edit{Set: declaredKeys(have, v1.FieldLabels, n.Claim)}.Apply(n.Labels())
	for key := range found.keys {
		if _, had := have.Template.Metadata.Labels[key]; !had && before.Labels[key] == string(c.want.Template.Metadata.Labels[key]) {
			delete(before.Labels, key)
		}
	}
	after := before.DeepCopy()
	after.Labels = c.edit(n.Claim, v1.FieldLabels).Apply(before.Labels)
	return slices.ContainsFunc(found.required, func(rule nodeaffinity.RequiredNodeAffinity) bool {
		was, _ := rule.Match(before) // A rule that does not parse matches no node, before or after.
		is, _ := rule.Match(after)
		return was != is
	})
}

func changedLabels(have, want *revision) sets.Set[string] {
	from, to := have.Template.Metadata.Labels, want.Template.Metadata.Labels
	changed := sets.KeySet(from).SymmetricDifference(sets.KeySet(to))
	for key, value := range from {
		if to[key] != value {
			changed.Insert(key)
		}
	}
	return changed
}

// IsSelected reports whether the label decides where some pod or DaemonSet may run.
func IsSelected(s *cluster.Snapshot, key string) bool {
	found := selectorsOf(s, sets.New(key))
	return found.topology || len(found.required) > 0
}

func selectorsOf(s *cluster.Snapshot, keys sets.Set[string]) *selectors {
	found := &selectors{keys: keys}
	for _, set := range s.DaemonSets {
		found.add(&set.Spec.Template.Spec)
	}
	seen := sets.New[types.UID]()
	addPods := func(pods []*cluster.Pod) {
		for _, pod := range pods {
			// The pods of a ReplicaSet are alike, and a DaemonSet's template stands for its pods.
			if owner := metav1.GetControllerOfNoCopy(pod.Pod); owner != nil {
				if owner.Kind == cluster.KindDaemonSet || seen.Has(owner.UID) {
					continue
				}
				if owner.Kind == "ReplicaSet" && owner.UID != "" {
					seen.Insert(owner.UID)
				}
			}
			found.add(&pod.Spec)
		}
	}
	addPods(s.Pending)
	for _, n := range s.Nodes {
		addPods(n.Pods)
	}
	return found
}

func (s *selectors) add(spec *corev1.PodSpec) {
	if s.keys.HasAny(SelectedLabelKeys(spec)...) {
		s.required = append(s.required, nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity))
	}
	s.topology = s.topology || s.keys.HasAny(topologyKeys(spec)...)
}

// SelectedLabelKeys returns the node labels that a pod's node selector and required node affinity read. A key may appear twice.
func SelectedLabelKeys(spec *corev1.PodSpec) []string {
	keys := slices.Collect(maps.Keys(spec.NodeSelector))
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			for _, expression := range term.MatchExpressions {
				keys = append(keys, expression.Key)
			}
		}
	}
	return keys
}

func topologyKeys(spec *corev1.PodSpec) []string {
	var keys []string
	for _, spread := range spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable == corev1.DoNotSchedule {
			keys = append(keys, spread.TopologyKey)
		}
	}
	var terms []corev1.PodAffinityTerm
	if a := spec.Affinity; a != nil && a.PodAffinity != nil {
		terms = append(terms, a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	if a := spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		terms = append(terms, a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution...)
	}
	for _, term := range terms {
		keys = append(keys, term.TopologyKey)
	}
	return keys
}
