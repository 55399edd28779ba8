package class_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

// The tests of this file count the account's calls or change the cluster's settings, so they do not run in parallel.

func TestPoolsThatShareAClassCostNoCalls(t *testing.T) {
	h := suite.Test(t)
	class := h.Class()
	class.Spec.AMIFamily, class.Spec.AMISelectorTerms = v1.FamilyAL2023, []v1.AMISelectorTerm{{ID: h.AWS.AddImage(awssim.Image{}).ID}}
	h.Create(class)
	h.WaitCondition(class, v1.ConditionReady, metav1.ConditionTrue)
	const pools = 12
	before := h.AWS.CallCounts()
	for i := range pools {
		pool := h.Pool()
		pool.Name = fmt.Sprintf("%s-%d", h.Name, i)
		h.Create(pool)
		h.WaitCondition(pool, v1.ConditionReady, metav1.ConditionTrue)
	}
	h.WaitCondition(class, v1.ConditionRolledOut, metav1.ConditionTrue)
	for _, action := range []string{"ec2:DescribeImages", "ec2:DescribeSecurityGroups", "eks:DescribeCluster", "iam:GetInstanceProfile", "ec2:CreateLaunchTemplate"} {
		assert.Less(t, h.AWS.CallCounts()[action]-before[action], pools/3, "%s, of which a periodic look may add a few", action)
	}
}

func TestSettingsReachNodes(t *testing.T) {
	h := suite.Test(t)
	settings := &v1.ClusterSettings{ObjectMeta: metav1.ObjectMeta{Name: v1.ClusterSettingsName}}
	settings.Spec.Overlays = []v1.Overlay{{Name: "contract", Price: "0.01", Requirements: []v1.Requirement{
		{Key: v1.LabelInstanceFamily, Operator: v1.OpIn, Values: []string{"r5"}},
	}}}
	class, pool := h.Class(), oneNodePool(h, "r5.large")
	h.Create(settings, class, pool)
	first, _, _ := onlyNode(h)
	assert.InDelta(t, 0.01, first.Status.Instance.Price(), 1e-9)

	h.Update(settings, func() { settings.Spec.Networking.PrefixDelegation = true })
	h.WaitGone(&first)
	_, node, _ := onlyNode(h)
	assert.EqualValues(t, 110, node.Status.Allocatable.Pods().Value())
	h.Delete(pool, settings)
	h.WaitGone(pool, settings)
}
