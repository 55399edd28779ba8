package scheduler_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"
)

const ebs = "ebs.csi.aws.com"

func runsDriver(c *ct.Cluster, node string, limit int32) {
	c.Add(&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: storagev1.CSINodeSpec{
		Drivers: []storagev1.CSINodeDriver{{Name: ebs, Allocatable: &storagev1.VolumeNodeResources{Count: &limit}}},
	}})
}

func TestAPodIsNotMovedToANodeThatWouldRefuseIt(t *testing.T) {
	const driverZone = "topology.ebs.csi.aws.com/zone"
	for name, tc := range map[string]struct {
		given func(c *ct.Cluster, pod *corev1.Pod, roomy *corev1.Node)
		moves bool
	}{
		"the other node has the driver": {moves: true, given: func(c *ct.Cluster, _ *corev1.Pod, _ *corev1.Node) { runsDriver(c, "roomy", 2) }},
		"it lacks the driver":           {given: func(*ct.Cluster, *corev1.Pod, *corev1.Node) {}},
		"it lacks the driver's zone label": {given: func(c *ct.Cluster, _ *corev1.Pod, roomy *corev1.Node) {
			runsDriver(c, "roomy", 2)
			delete(roomy.Labels, driverZone)
		}},
		"its attachments are taken by volumes whose pods have gone": {given: func(c *ct.Cluster, _ *corev1.Pod, _ *corev1.Node) {
			runsDriver(c, "roomy", 1)
			c.Add(&storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: "left"}, Spec: storagev1.VolumeAttachmentSpec{Attacher: ebs, NodeName: "roomy"}})
		}},
		"it has refused the pod": {given: func(c *ct.Cluster, pod *corev1.Pod, _ *corev1.Node) {
			runsDriver(c, "roomy", 2)
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1.AnnotationRefusedAt, ct.Now().Add(-time.Hour).Format(time.RFC3339))
		}},
		"it came up after the pod was refused": {moves: true, given: func(c *ct.Cluster, pod *corev1.Pod, _ *corev1.Node) {
			runsDriver(c, "roomy", 2)
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1.AnnotationRefusedAt, ct.Now().Add(-48*time.Hour).Format(time.RFC3339))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			pool, pod := c.Pool("p"), ct.Pod("db", "1")
			claim, volume := schedulertest.BoundVolume(pod, "data", ct.ZoneA)
			volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Key = driverZone
			c.Add(claim, volume)
			c.Node("old", pool, "S", ct.ZoneA, pod)
			runsDriver(c, "old", 2)
			roomy := c.Node("roomy", pool, "L", ct.ZoneA).Node
			roomy.Labels[driverZone] = ct.ZoneA
			tc.given(c, pod, roomy)
			s := c.Snapshot()
			plan := scheduler.New(s, ct.Now()).Simulate(scheduler.Request{Remove: []*cluster.Node{s.Node("old")}, NoLaunch: true})
			assert.Equal(t, tc.moves, plan.Complete(), plan.WhyIncomplete())
		})
	}
}

func TestPodsThatNoSchedulerHasRefusedGetNoNode(t *testing.T) {
	nominated := func(schedulerName string, unschedulable bool) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, _ *v1.NodePool) {
			pod := ct.Pod("a", "1")
			pod.Spec.SchedulerName, pod.Status.NominatedNodeName = schedulerName, "0a1b2c3d4e"
			if !unschedulable {
				pod.Status.Conditions = nil
			}
			c.Add(pod)
		}
	}
	provisions(t, map[string]scenario{
		"Fargate has nominated the pod":           {given: nominated("fargate-scheduler", false)},
		"another scheduler has nominated the pod": {given: nominated("other", false)},
		"Fargate has no profile for the pod":      {given: nominated("fargate-scheduler", true), pending: 1, reason: "is for Fargate"},
		"another scheduler has found no node":     {given: nominated("other", true), nodes: "S:1"},
	})
}

func TestDaemonSetsAreSizedFromTheirLivePods(t *testing.T) {
	given := func(template, live, generation string) func(*ct.Cluster, *v1.NodePool) {
		return func(c *ct.Cluster, pool *v1.NodePool) {
			set := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "agent", Annotations: map[string]string{appsv1.DeprecatedTemplateGeneration: "2"}}}
			set.Spec.Template.Spec = ct.Pod("", template).Spec
			pod := ct.Pod("agent-a", live)
			pod.Labels = map[string]string{"pod-template-generation": generation}
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", Controller: new(true)}}
			c.Node("full", pool, "S", ct.ZoneA, pod, ct.Pod("other", "1300m"))
			c.Add(set, ct.Pod("a", "1500m"))
		}
	}
	provisions(t, map[string]scenario{
		"admission has made them larger":  {given: given("100m", "600m", "2"), nodes: "M:1"},
		"admission has made them smaller": {given: given("600m", "100m", "2"), nodes: "S:1"},
		"the template has changed since":  {given: given("100m", "600m", "1"), nodes: "S:1"},
	})
}
