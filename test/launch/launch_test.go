package launch_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/instances"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/harness"
)

func TestPendingPodsGetNodesFromOneLaunchAZone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class, pool, web := h.Class(), h.Pool("m5.large"), h.Deployment("web", 4, "1500m")
	class.Spec.Tags = map[string]string{"team": "a"}
	pool.Spec.Template.Metadata.Labels["node-role.kubernetes.io/worker"] = ""
	pool.Spec.Template.Metadata.Annotations = map[string]string{"example.com/owner": "a"}
	h.Create(web)
	h.Until("kube-scheduler has tried every pod", func() bool {
		return len(slices.DeleteFunc(h.Pods("web"), func(p corev1.Pod) bool { return len(p.Status.Conditions) == 0 })) == 4
	})
	h.Create(class, pool)
	h.WaitAvailable(web)

	h.WaitClaims(h.Name, 4)
	zones, fleets := map[string]bool{}, map[string]bool{}
	for _, instance := range h.Instances(h.Name) {
		zones[instance.Zone], fleets[instance.FleetID] = true, true
		assert.Equal(t, "a", h.AWS.Tags(instance.Disks[0].VolumeID)["team"])
		assert.Equal(t, "owned", instance.Tags["kubernetes.io/cluster/sandbox"])
		assert.NotContains(t, instance.Tags, v1.LabelKarpenterNodePool, "Karpenter would take it for its own")
	}
	assert.Len(t, zones, 3)
	assert.Len(t, fleets, 3)
	for _, node := range h.Nodes(h.Name) {
		assert.Subset(t, node.Labels, map[string]string{
			v1.LabelKarpenterNodePool: h.Name, v1.LabelCapacityType: "on-demand", v1.LabelInstanceCPU: "2",
			v1.LabelRegistered: "true", v1.LabelInitialized: "true", "node-role.kubernetes.io/worker": "",
		})
		assert.Equal(t, "a", node.Annotations["example.com/owner"])
		assert.Contains(t, node.Finalizers, v1.Finalizer)
		assert.Empty(t, node.Spec.Taints)
	}
}

func TestSoldOutSpotFallsBackToOnDemand(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	pool, web := h.Pool("c5.large"), h.Deployment("web", 3, "1500m")
	pool.Spec.Disruption.ConsolidateAfter = v1.Never
	harness.Require(pool, harness.In(v1.LabelCapacityType, v1.CapacitySpot, v1.CapacityOnDemand))
	t.Cleanup(h.AWS.SellOut(awssim.Shortage{Launches: awssim.Launches{Type: "c5.large", CapacityType: "spot"}, Left: 1}))
	h.Create(h.Class(), pool, web)
	h.WaitAvailable(web)

	var bought []string
	for _, claim := range h.WaitClaims(h.Name, 3) {
		bought = append(bought, claim.Status.Instance.CapacityType)
	}
	assert.ElementsMatch(t, []string{"spot", "on-demand", "on-demand"}, bought)
	assert.Len(t, h.Instances(h.Name), 3)
}

func TestAFailingPoolGivesWayToALighterOne(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	heavy, light, pod := h.Pool(), h.Pool(), h.Pod("web", "1")
	heavy.Name, heavy.Spec.Weight = h.Name+"-heavy", 100
	t.Cleanup(h.AWS.Inject(awssim.Fault{Kind: awssim.Rejected, Code: "NeverSeenBefore", Action: "ec2:CreateFleet", Mentions: heavy.Name}))
	h.Create(h.Class(), heavy, light)
	h.WaitCondition(heavy, v1.ConditionReady, metav1.ConditionTrue)
	h.WaitCondition(light, v1.ConditionReady, metav1.ConditionTrue)
	h.Create(pod)

	assert.Equal(t, h.WaitPods("web", 1)[0].Spec.NodeName, h.WaitClaims(light.Name, 1)[0].Status.NodeName)
	tries := slices.DeleteFunc(h.AWS.Calls(), func(c awssim.Call) bool { return c.Error != "NeverSeenBefore" })
	assert.NotEmpty(t, tries)
	assert.LessOrEqual(t, len(tries), 3)
}

func TestANodeStartsInTheSubnetThatHasRoom(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	tags := map[string]string{"test": h.Name}
	h.AWS.AddSubnet(awssim.Subnet{ID: "subnet-000000000000000a0", Zone: "us-east-1a", Tags: tags, Free: 0})
	free := h.AWS.AddSubnet(awssim.Subnet{ID: "subnet-000000000000000a1", Zone: "us-east-1a", Tags: tags, Free: 100})
	class := h.Class()
	class.Spec.SubnetSelectorTerms = []v1.SubnetSelectorTerm{{Tags: tags}}
	h.Create(class, h.Pool(), h.Pod("web", "1"))
	assert.Equal(t, free, h.WaitClaims(h.Name, 1)[0].Status.Instance.SubnetID)
}

func TestAnImageWithLessMemoryWastesOneLaunch(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class, pool, pod := h.Class(), h.Pool("m5.large", "m5a.large", "m5d.large", "m5.xlarge"), h.Pod("big", "1")
	h.UseNewImage(class, awssim.ImageFault{})
	class.Spec.Tags = map[string]string{kubelet.TagHiddenMemory: "1Gi"}
	pod.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse("6800Mi")
	h.Create(class, pool, pod)
	h.WaitPods("big", 1)
	assert.Len(t, h.Instances(h.Name), 2)
}

func TestANodeThatNeverTurnsReadyIsTerminated(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class, pool := h.Class(), h.Pool("m5.large")
	class.Spec.Tags = map[string]string{kubelet.TagRequireCNI: "true"}
	pool.Spec.Template.Spec.StartupTimeout, pool.Spec.MinNodes = "1m", 1
	h.Create(class, pool)

	var claims []v1.NodeClaim
	h.Until("a node registers", func() bool {
		claims = h.Claims(h.Name)
		return len(claims) > 0 && claims[0].Reached(v1.ConditionRegistered)
	})
	claim := claims[0]
	assert.Contains(t, h.WaitEvent(&claim, v1.ReasonInitializationTimedOut).Message, "network plugin")
	h.WaitGone(claim.DeepCopy(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: claim.Status.NodeName}})
	instance, _ := h.AWS.Instance(claim.Status.Instance.ID)
	assert.False(t, instance.Alive())
}

func TestBadInputLaunchesNothingAndSparesOtherPools(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	misspelt, badDuration := h.Pool(), h.Pool()
	harness.Require(misspelt, harness.In(v1.LabelCapacityType, "ondemand"))
	badDuration.Spec.Disruption.ConsolidateAfter = "1hr"
	require.ErrorContains(t, h.Client.Create(t.Context(), misspelt), "requirements[1].values")
	require.ErrorContains(t, h.Client.Create(t.Context(), badDuration), "spec.disruption.consolidateAfter")

	classless, impossible, big := h.Pool(), h.Pool("m5.huge"), h.Pod("big", "300")
	classless.Name, classless.Spec.MinNodes, classless.Spec.Template.Spec.NodeClassRef.Name = h.Name+"-a", 1, "absent"
	impossible.Name, impossible.Spec.MinNodes = h.Name+"-b", 1
	h.Create(h.Class(), classless, impossible, h.Pool(), h.Pod("web", "1"), big)

	h.WaitPods("web", 1)
	assert.Contains(t, h.WaitCondition(classless, v1.ConditionReady, metav1.ConditionFalse).Message, "nodeClassRef")
	h.WaitFor(impossible, "its requirements named", func() bool {
		c := meta.FindStatusCondition(impossible.Status.Conditions, v1.ConditionReady)
		return c != nil && c.Status == metav1.ConditionFalse && strings.Contains(c.Message, "requirements")
	})
	h.Until("the big pod is told why", func() bool {
		return slices.ContainsFunc(h.Events(big), func(e corev1.Event) bool {
			return e.Reason == "FailedProvisioning" && strings.Contains(e.Message, "300")
		})
	})
	h.Consistently("the bad pools launch nothing", func() bool { return len(h.Claims(classless.Name))+len(h.Claims(impossible.Name)) == 0 })
}

func TestAnInstanceThatEC2HasForgottenCountsAsGoneDespiteADenial(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const forgotten = "i-0000000000000dead"
	h.Create(h.Class(), h.Pool(), h.Pod("web", "1"))
	running := h.WaitClaims(h.Name, 1)[0].Status.Instance.ID
	service := instances.New(aws.NewClients(h.AWSConfig()), aws.Identity{})
	for id, gone := range map[string]bool{forgotten: true, running: false} {
		lift := h.AWS.Inject(awssim.Fault{Kind: awssim.Denied, Action: "ec2:TerminateInstances", Mentions: id})
		err := service.Terminate(t.Context(), id)
		lift()
		require.Error(t, err)
		assert.Equal(t, gone, errors.Is(err, instances.ErrNotFound), err)
	}
}
