package drain

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
)

func TestLocalVolumes(t *testing.T) {
	const ebsZone, lvmNode = "topology.ebs.csi.aws.com/zone", "topology.topolvm.io/node"
	type (
		volume = corev1.PersistentVolume
		claim  = corev1.PersistentVolumeClaim
	)
	in := func(key string, values ...string) []corev1.NodeSelectorRequirement {
		return []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}}
	}
	onA := in(corev1.LabelHostname, "a")
	disk := func(v *volume, _ *claim) { v.Spec.Local = &corev1.LocalVolumeSource{} }
	allowed := map[string]string{v1.AnnotationAllowEviction: "true"}
	for name, tc := range map[string]struct {
		labels, fields    []corev1.NodeSelectorRequirement
		edit              func(*volume, *claim)
		leaving, mounting string
		want              []string
	}{
		"a volume tied by hostname":                  {labels: onA, want: []string{"a"}},
		"a volume tied by a driver's own label":      {labels: in(lvmNode, "id-b"), want: []string{"b"}},
		"a volume tied by node name":                 {fields: in("metadata.name", "b"), want: []string{"b"}},
		"a volume tied by zone and hostname":         {labels: append(in(ebsZone, "zone-a"), onA...), want: []string{"a"}},
		"a volume of a node that has gone":           {labels: in(corev1.LabelHostname, "c")},
		"EBS in a zone of one node":                  {labels: in(ebsZone, "zone-a")},
		"a volume tied by the standard zone label":   {labels: in(corev1.LabelTopologyZone, "zone-a")},
		"a disk that names only its zone":            {labels: in(ebsZone, "zone-a"), edit: disk, want: []string{"a"}},
		"a volume on two nodes":                      {labels: in(corev1.LabelHostname, "a", "b")},
		"a volume on two nodes, of which one leaves": {labels: in(corev1.LabelHostname, "a", "b"), leaving: "a", want: []string{"b"}},
		"a disk that names two nodes":                {labels: in(corev1.LabelHostname, "a", "b"), edit: disk, want: []string{"a", "b"}},
		"a disk that one of two nodes mounts":        {labels: in(corev1.LabelHostname, "a", "b"), edit: disk, mounting: "b", want: []string{"b"}},
		"an unbound volume":                          {labels: onA, edit: func(v *volume, _ *claim) { v.Spec.ClaimRef = nil }},
		"a released volume whose claim was made anew": {labels: onA,
			edit: func(v *volume, c *claim) { v.Status.Phase, c.Spec.VolumeName = corev1.VolumeReleased, "other" }},
		"a volume bound to a claim not seen yet": {labels: onA, want: []string{"a"}, edit: func(_ *volume, c *claim) { c.Name = "other" }},
		"a volume whose claim is being deleted":  {labels: onA, edit: func(_ *volume, c *claim) { c.DeletionTimestamp = &metav1.Time{Time: noon} }},
		"allow-eviction on the volume":           {labels: onA, edit: func(v *volume, _ *claim) { v.Annotations = allowed }},
		"allow-eviction on the claim":            {labels: onA, edit: func(_ *volume, c *claim) { c.Annotations = allowed }},
		"an ephemeral volume": {labels: onA,
			edit: func(_ *volume, c *claim) {
				c.OwnerReferences = []metav1.OwnerReference{{Kind: "Pod", Controller: new(true)}}
			}},
	} {
		t.Run(name, func(t *testing.T) {
			c := &claim{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "data"}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "disk"}}
			v := &volume{ObjectMeta: metav1.ObjectMeta{Name: "disk"}, Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound}}
			v.Spec.ClaimRef = &corev1.ObjectReference{Namespace: c.Namespace, Name: c.Name}
			v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: tc.labels, MatchFields: tc.fields}},
			}}
			if tc.edit != nil {
				tc.edit(v, c)
			}
			s := &cluster.Snapshot{
				Volumes:      map[string]*volume{v.Name: v},
				VolumeClaims: map[types.NamespacedName]*claim{{Namespace: c.Namespace, Name: c.Name}: c},
			}
			for _, name := range []string{"a", "b"} {
				node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
					corev1.LabelHostname: name, corev1.LabelTopologyZone: "zone-" + name, ebsZone: "zone-" + name, lvmNode: "id-" + name,
				}}}
				if name == tc.leaving {
					node.DeletionTimestamp = &metav1.Time{Time: noon}
				}
				n := cluster.NewNode(node, nil, nil, nil, nil)
				if name == tc.mounting {
					n.Pods = []*cluster.Pod{{Pod: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace}}, VolumeClaims: []string{c.Name}}}
				}
				s.Nodes = append(s.Nodes, n)
			}
			assert.Equal(t, tc.want, slices.Sorted(maps.Keys(LocalVolumes(s))))
		})
	}
}
