package garbagecollection

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/requirement"
)

// assignClaims gives each node that is to be adopted its claim: one that was restored without its status, or else
// a new one, which has no UID yet. f.unlaunched must hold only claims that no launch will serve.
func (f *fleet) assignClaims(orphans []orphan, s *cluster.Snapshot) {
	var machines, nameless []*machine
	for _, o := range orphans {
		if o.kind != lostClaim || o.claim != nil {
			continue
		}
		machines = append(machines, o.machine)
		if o.node.Annotations[v1.AnnotationNodeClaim] == "" {
			nameless = append(nameless, o.machine)
		} else if i := slices.IndexFunc(f.unlaunched, o.namesClaim); i >= 0 {
			o.claim = f.unlaunched[i]
			f.unlaunched = slices.Delete(f.unlaunched, i, i+1)
		}
	}
	match(nameless, f.unlaunched, s)
	for _, m := range machines {
		if m.claim == nil {
			m.claim = m.newClaim(f.nameFor(m), s.Revisions[m.instance.Tags[v1.TagRevision]])
		}
	}
}

func (m *machine) pool() string {
	return cmp.Or(m.instance.Tags[v1.TagNodePool], m.node.Labels[v1.LabelNodePool])
}

// namesClaim reports whether the Node names the claim as its own.
func (m *machine) namesClaim(claim *v1.NodeClaim) bool {
	return m.node.Annotations[v1.AnnotationNodeClaim] == claim.Name && claim.Spec.NodePool == m.pool()
}

// fits reports whether the claim could have launched the machine.
func (m *machine) fits(claim *v1.NodeClaim) bool {
	spec := &claim.Spec
	for key, value := range spec.Labels {
		if m.node.Labels[key] != value {
			return false
		}
	}
	return spec.Revision == m.instance.Tags[v1.TagRevision] &&
		slices.Contains(spec.InstanceTypes, m.instance.Type) && slices.Contains(spec.Zones, m.instance.Zone) &&
		slices.Contains(spec.CapacityTypes, cmp.Or(m.node.Labels[v1.LabelCapacityType], m.instance.CapacityType))
}

// nameFor prefers the name of the lost claim: a rollout knows the node by it, and a later restore then finds the claim
// present. The name is never random, so that no instance is adopted twice.
func (f *fleet) nameFor(m *machine) string {
	name := m.node.Annotations[v1.AnnotationNodeClaim]
	if !strings.HasPrefix(name, m.pool()+"-") || len(validation.IsDNS1123Subdomain(name)) > 0 || f.claimNames.Has(name) {
		name = m.pool() + "-" + m.id
	}
	f.claimNames.Insert(name)
	return name
}

// newClaim describes the machine as a claim. The revision that it was launched from may be nil.
func (m *machine) newClaim(name string, revision *v1.NodePoolRevision) *v1.NodeClaim {
	claim := &v1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelNodePool: m.pool()}},
		Spec: v1.NodeClaimSpec{
			NodePool: m.pool(), Revision: m.instance.Tags[v1.TagRevision], Labels: map[string]string{},
			InstanceTypes: []string{m.instance.Type}, Zones: []string{m.instance.Zone}, CapacityTypes: []string{m.instance.CapacityType},
		},
	}
	if revision == nil {
		return claim
	}
	// Drift is judged by the values that were chosen for the labels that the pool leaves open.
	template := &revision.Spec.Template
	for _, r := range template.Spec.Requirements {
		_, fixed := template.Metadata.Labels[r.Key]
		value, has := m.node.Labels[r.Key]
		if has && !fixed && !requirement.WellKnown(r.Key) {
			claim.Spec.Labels[r.Key] = value
		}
	}
	return claim
}
