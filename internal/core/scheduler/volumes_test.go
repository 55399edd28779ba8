package scheduler_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"
)

// disk is a pending pod with one volume, in zone b, and a class that would provision another.
type disk struct {
	*ct.Cluster
	pool   *v1.NodePool
	pod    *corev1.Pod
	claim  *corev1.PersistentVolumeClaim
	volume *corev1.PersistentVolume
	class  *storagev1.StorageClass
}

func withDisk(edit func(disk)) func(*ct.Cluster, *v1.NodePool) {
	return func(c *ct.Cluster, pool *v1.NodePool) {
		d := disk{Cluster: c, pool: pool, pod: ct.Pod("a", "1"), class: &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: "gp3"}, Provisioner: "ebs.csi.aws.com", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		}}
		d.claim, d.volume = schedulertest.BoundVolume(d.pod, "data", ct.ZoneB)
		c.Add(d.pod, d.claim, d.volume, d.class)
		edit(d)
	}
}

func (d disk) unbind() { d.claim.Spec.VolumeName, d.claim.Spec.StorageClassName = "", new("gp3") }

func (d disk) mount(p *corev1.Pod, name string, zones ...string) *corev1.Pod {
	claim, volume := schedulertest.BoundVolume(p, name, zones...)
	d.Add(claim, volume)
	return p
}

func (d disk) limit(node string, count int32) {
	d.Add(&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
		{Name: "ebs.csi.aws.com", Allocatable: &storagev1.VolumeNodeResources{Count: &count}},
	}}})
}

func TestVolumes(t *testing.T) {
	provisions(t, map[string]scenario{
		"a bound volume":    {given: withDisk(func(disk) {}), nodes: "S@b:1"},
		"any of its terms":  {given: withDisk(func(d disk) { d.mount(d.pod, "logs", ct.ZoneA, ct.ZoneB) }), nodes: "S@b:1"},
		"volumes that part": {given: withDisk(func(d disk) { d.mount(d.pod, "logs", ct.ZoneA) }), pending: 1, reason: "its volume needs topology.kubernetes.io/zone In [us-east-1a]"},
		"the driver's zone key": {nodes: "S@b:1", given: withDisk(func(d disk) {
			d.volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Key = "topology.ebs.csi.aws.com/zone"
		})},
		"a local volume whose node is gone": {pending: 1, reason: "its volume is on node gone", given: withDisk(func(d disk) {
			d.volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0] = corev1.NodeSelectorRequirement{
				Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{"gone"},
			}
		})},
		"a zone label": {nodes: "S@ac:1", given: withDisk(func(d disk) {
			d.volume.Spec.NodeAffinity, d.volume.Labels = nil, map[string]string{corev1.LabelFailureDomainBetaZone: ct.ZoneA + "__" + ct.ZoneC}
		})},
		"a class's topologies": {nodes: "S@ac:1", given: withDisk(func(d disk) {
			d.unbind()
			for _, z := range []string{ct.ZoneA, ct.ZoneC} {
				d.class.AllowedTopologies = append(d.class.AllowedTopologies, corev1.TopologySelectorTerm{
					MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: zone, Values: []string{z}}},
				})
			}
		})},
		"a free static volume": {nodes: "S@b:1", given: withDisk(func(d disk) {
			d.unbind()
			d.class.Provisioner, d.volume.Spec.StorageClassName = "kubernetes.io/no-provisioner", "gp3"
		})},
		"no free static volume": {pending: 1, reason: "finds no free volume", given: withDisk(func(d disk) {
			d.unbind()
			d.class.Provisioner = "kubernetes.io/no-provisioner"
		})},
		"a missing claim":   {given: withDisk(func(d disk) { d.claim.Name = "other" }), pending: 1, reason: "PersistentVolumeClaim data does not exist"},
		"a lost volume":     {given: withDisk(func(d disk) { d.volume.Name = "other" }), pending: 1, reason: "has lost its volume"},
		"a missing class":   {given: withDisk(func(d disk) { d.unbind(); d.class.Name = "other" }), pending: 1, reason: "needs StorageClass gp3"},
		"immediate binding": {given: withDisk(func(d disk) { d.unbind(); d.class.VolumeBindingMode = nil }), pending: 1, reason: "binds before scheduling"},
		"a claim for one pod": {pending: 1, reason: "pod holder has it", given: withDisk(func(d disk) {
			d.claim.Spec.AccessModes[0] = corev1.ReadWriteOncePod
			d.Node("n", d.pool, "L", ct.ZoneB, ct.Pod("holder", "1", func(p *corev1.Pod) { p.Spec.Volumes = d.pod.Spec.Volumes }))
		})},
		"an attach limit with room": {given: withDisk(func(d disk) {
			d.Node("n", d.pool, "L", ct.ZoneB, d.mount(ct.Pod("b", "1"), "logs", ct.ZoneB))
			d.limit("n", 2)
		})},
		"an attach limit without": {nodes: "S@b:1", given: withDisk(func(d disk) {
			d.Node("n", d.pool, "L", ct.ZoneB, d.mount(ct.Pod("b", "1"), "logs", ct.ZoneB))
			d.limit("n", 1)
		})},
		"new nodes have the limit that their type has reported": {nodes: "M@b:1", given: withDisk(func(d disk) {
			d.Node("n", d.pool, "S", ct.ZoneA)
			d.limit("n", 1)
			d.mount(d.pod, "logs", ct.ZoneB)
		})},
	})
}
