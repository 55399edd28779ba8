package explain

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/schedulertest"
	"github.com/tenon-sh/tenon/internal/kube/state"
)

func owned(kind, name string) ct.PodOption {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Name: name, Controller: new(true)}}
		p.Labels = map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: "abc"}
	}
}

func TestANameFindsWhatKubectlWouldMean(t *testing.T) {
	c := ct.New()
	node := c.Node("n", c.Pool("main"), "S", ct.ZoneA, ct.Pod("web-abc-1", "1", owned("ReplicaSet", "web-abc")))
	node.Claim.Status.Instance.ID = "i-0abc"
	node.Node.Spec.ProviderID = "aws:///us-east-1a/i-0abc"
	c.Pending(ct.Pod("web-abc-2", "99", owned("ReplicaSet", "web-abc")), ct.Pod("db-0", "1", owned("StatefulSet", "db")),
		ct.Pod("report-2934-x", "1", owned("Job", "report-2934")),
		ct.Pod("report-2934", "1", func(p *corev1.Pod) { p.Namespace = "job" }))
	c.Add(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "refused"}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(3))}})
	view := viewOf(c)
	view.Controller.Departures = []state.Departure{{Node: "old", InstanceID: "i-0dead", Reason: v1.ReasonInterrupted}}

	const web = "Deployment default/web has 2 pods, of which 1 pending."
	for name, want := range map[string]string{
		"deploy/web": web, "deployments.apps/web": web, "Deployment/web": web, "default/deploy/web": web, "web": web, "default/web": web,
		"rs/web-abc": "ReplicaSet default/web-abc has 2 pods", "sts/db": "StatefulSet default/db has 1 pod",
		"default/job/report-2934": "Job default/report-2934 has 1 pod", "cronjob/report": "CronJob default/report has 1 pod",
		"deploy/refused": "has 0 pods, of which 0 pending. It wants 3.",
	} {
		assert.Contains(t, ask[*Groups](t, view, name).Message, want, name)
	}
	assert.Equal(t, "default/db-0", ask[*Pod](t, view, "pod/db-0").Pod)
	assert.Equal(t, "job/report-2934", ask[*Pod](t, view, "job/report-2934").Pod, "a namespace comes before a kind")
	for _, name := range []string{"n", "node/n", node.Claim.Name, "i-0abc", node.Node.Spec.ProviderID} {
		assert.Equal(t, "n", ask[*Node](t, view, name).Node, name)
	}
	for _, name := range []string{"old", "i-0dead"} {
		gone := ask[*Node](t, view, name)
		assert.Equal(t, NodeGone, gone.State)
		assert.Equal(t, v1.ReasonInterrupted, gone.Reason)
	}
	for name, want := range map[string]string{
		"i-0fff": "there is no node, claim or instance", "sts/web": "there is no pod, workload", "main": "main is a pool", "a/b/c/d": "there is no pod",
	} {
		_, err := view.FindAny("", name)
		assert.ErrorContains(t, err, want, name)
	}
}

func TestOnlyThePoolsThatMatterAreNamed(t *testing.T) {
	onGoneNode := func(key string) func(*ct.Cluster, *corev1.Pod) {
		return func(c *ct.Cluster, pod *corev1.Pod) {
			claim, volume := schedulertest.BoundVolume(pod, "data", ct.ZoneA)
			volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
			volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0] = corev1.NodeSelectorRequirement{
				Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{"lost"},
			}
			c.Add(claim, volume)
		}
	}
	taint := []v1.Taint{{Key: "team", Effect: corev1.TaintEffectNoSchedule}}
	selecting := func(pool string) ct.PodOption { return ct.Select(v1.LabelNodePool, pool) }
	for name, tc := range map[string]struct {
		pod    *corev1.Pod
		given  func(*ct.Cluster, *corev1.Pod)
		causes []string
	}{
		"a local volume whose node is gone": {
			pod: ct.Pod("p", "1"), given: onGoneNode(corev1.LabelHostname), causes: []string{"^its volume is on node lost, which is gone.* delete PersistentVolumeClaim default/data"},
		},
		"the same under a driver's own label": {
			pod: ct.Pod("p", "1"), given: onGoneNode("topology.topolvm.io/node"), causes: []string{"^its volume needs topology.topolvm.io/node In .lost., which no pool offers"},
		},
		"a label that no pool has":  {pod: ct.Pod("p", "1", ct.Select("team", "typo")), causes: []string{"^its node selector needs team In .typo., which no pool offers"}},
		"a device that no pool has": {pod: ct.Pod("p", "1", ct.Request("nvidia.com/gpu", "1")), causes: []string{"^needs 1 of nvidia.com/gpu, which no pool offers"}},
		"too large for all":         {pod: ct.Pod("p", "99"), causes: []string{"^needs 99 CPUs; the largest type in any pool that suits it has 8"}},
		"its pool is tainted": {
			pod:    ct.Pod("p", "1", selecting("own")),
			given:  func(c *ct.Cluster, _ *corev1.Pod) { c.Pool("own").Spec.Template.Spec.Taints = taint },
			causes: []string{"^pool own has the taint team"},
		},
		"its pool is tainted and lacks its zone": {
			pod:    ct.Pod("p", "1", selecting("own"), ct.Select(corev1.LabelTopologyZone, "mars")),
			given:  func(c *ct.Cluster, _ *corev1.Pod) { c.Pool("own").Spec.Template.Spec.Taints = taint },
			causes: []string{"^pool own has the taint team", "zone In .mars., which none of 3 instance types in pool own has"},
		},
		"its pool cannot launch": {
			pod: ct.Pod("p", "1", selecting("own")),
			given: func(c *ct.Cluster, _ *corev1.Pod) {
				c.Pool("own").Status = v1.NodePoolStatus{Conditions: []metav1.Condition{{Type: v1.ConditionReady, Status: metav1.ConditionFalse, Message: "no class"}}}
			},
			causes: []string{"^pool own cannot launch: no class"},
		},
		"its pool is being deleted": {
			pod:    ct.Pod("p", "1", selecting("own")),
			given:  func(c *ct.Cluster, _ *corev1.Pod) { c.Pool("own").DeletionTimestamp = &metav1.Time{} },
			causes: []string{"^pool own is being deleted"},
		},
		"each of its two pools has a cause": {
			pod: ct.Pod("p", "1", ct.Select("team", "a")),
			given: func(c *ct.Cluster, _ *corev1.Pod) {
				full, zoned := c.Pool("full", ct.Require("team", v1.OpIn, "a")), c.Pool("zoned", ct.Require("team", v1.OpIn, "a"))
				full.Spec.Limits = ct.List("cpu", "0")
				zoned.Spec.Disruption.AvoidZones = []string{ct.ZoneA, ct.ZoneB, ct.ZoneC}
			},
			causes: []string{"^pool full has a limit", "^pool zoned avoids every zone"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := ct.New()
			for i := range 11 {
				if pool := c.Pool(fmt.Sprint("other-", i)); i%2 == 0 {
					pool.Spec.Template.Spec.Taints = taint
				}
			}
			if tc.given != nil {
				tc.given(c, tc.pod)
			}
			c.Pending(tc.pod)
			report := ask[*Pod](t, viewOf(c), "p")
			require.Len(t, report.Causes, len(tc.causes), report.Message)
			for i, cause := range tc.causes {
				assert.Regexp(t, cause, report.Causes[i])
			}
			assert.NotContains(t, report.Message, "other-")
		})
	}
}

func TestANodeThatRepairWillReplaceDoesNotJustStay(t *testing.T) {
	c := ct.New()
	m := c.Node("n", c.Pool("main"), "L", ct.ZoneA, ct.Pod("web", "7"))
	broken := corev1.NodeCondition{Type: "StorageReady", Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(ct.Now())}
	m.Node.Status.Conditions = append(m.Node.Status.Conditions, broken)
	report := ask[*Node](t, viewOf(c), "n")
	assert.Equal(t, v1.ReasonUnhealthy, report.Reason)
	assert.Equal(t, ct.Now().Add(30*time.Minute), report.Until)
}

func TestANodeThatAMigrationDrainsIsLeaving(t *testing.T) {
	c := ct.New()
	c.Pool("main")
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "theirs"}}
	cluster.ForeignDeparture{Pool: "main", Departure: &v1.Departure{Reason: v1.ReasonDrifted, Phase: v1.PhaseDraining}}.Store(node)
	c.Add(node)
	assert.Equal(t, NodeLeaving, ask[*Node](t, viewOf(c), "theirs").State)
}
