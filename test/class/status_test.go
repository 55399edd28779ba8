package class_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

func TestABadClassSaysWhyAndLaunchesNothing(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	class := h.Class()
	good := class.Spec
	class.Spec.Role = "absent"
	h.Create(class, oneNodePool(h, "m5.large"))
	newer := h.AWS.AddImage(awssim.Image{Name: "acme-eks-1.99-a", Kubernetes: "1.99"})
	for message, edit := range map[string]func(*v1.EC2NodeClassSpec){
		"spec.role: the account has no IAM role absent": func(s *v1.EC2NodeClassSpec) { s.Role = "absent" },
		"spec.subnetSelectorTerms[0] (tag:a=b) matches no subnet": func(s *v1.EC2NodeClassSpec) {
			s.SubnetSelectorTerms = []v1.SubnetSelectorTerm{{Tags: map[string]string{"a": "b"}}}
		},
		"newer than the control plane": func(s *v1.EC2NodeClassSpec) {
			s.AMIFamily, s.AMISelectorTerms = v1.FamilyAL2023, []v1.AMISelectorTerm{{ID: newer.ID}}
		},
	} {
		h.Update(class, func() { class.Spec = *good.DeepCopy(); edit(&class.Spec) })
		assert.Contains(t, h.WaitCondition(class, v1.ConditionReady, metav1.ConditionFalse).Message, message)
		assert.Contains(t, h.WaitCondition(class, v1.ConditionStalled, metav1.ConditionTrue).Message, message)
	}
	h.WaitEvent(class, "SubnetsNotFound")
	assert.Empty(t, h.Claims(h.Name))

	h.Update(class, func() { class.Spec = good })
	onlyNode(h)
	h.WaitFor(class, "its node counted", func() bool { return class.Status.NodeCounts == v1.NodeCounts{Nodes: 1, Ready: 1, UpToDate: 1} })
	h.WaitCondition(class, v1.ConditionRolledOut, metav1.ConditionTrue)
	h.WaitCondition(class, v1.ConditionStalled, metav1.ConditionFalse)
	h.WaitCondition(class, v1.ConditionReconciling, metav1.ConditionFalse)
	h.WaitFor(class, "live prices", func() bool {
		return class.Status.Prices == v1.PriceSources{OnDemand: v1.PricesLive, Spot: v1.PricesLive}
	})
}

func TestFailedAndEmptyAnswersAreNotDrift(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	tags := map[string]string{"for": h.Name}
	h.AWS.AddSecurityGroup(h.Name, tags)
	class, pool := h.Class(), oneNodePool(h, "m5.large")
	class.Spec.SecurityGroupSelectorTerms = append(class.Spec.SecurityGroupSelectorTerms, v1.SecurityGroupSelectorTerm{Tags: tags})
	h.Create(class, pool)
	first, _, _ := onlyNode(h)

	lift := h.AWS.Inject(awssim.Fault{Kind: awssim.Denied, Action: "ec2:DescribeSecurityGroups", Mentions: h.Name})
	h.Annotate(class, "example.com/look", "1")
	assert.Contains(t, h.WaitCondition(class, v1.ConditionResolved, metav1.ConditionFalse).Message, "AWS denied ec2:DescribeSecurityGroups")
	h.AWS.AddSecurityGroup(h.Name, nil)
	lift()
	h.WaitEvent(class, "SecurityGroupsNotFound")
	h.WaitCondition(class, v1.ConditionReady, metav1.ConditionTrue)

	h.Update(pool, func() { pool.Spec.MinNodes = 2 })
	for _, claim := range h.WaitClaims(h.Name, 2) {
		assert.Equal(t, first.Spec.Revision, claim.Spec.Revision)
		assert.Empty(t, claim.Status.Drift)
	}
	h.AWS.AddSecurityGroup(h.Name, tags)
	h.Annotate(class, "example.com/look", "2")
	h.WaitCondition(class, v1.ConditionResolved, metav1.ConditionTrue)
}

func TestWhatNoRevisionNeedsIsRemoved(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.AWS.AddRole(h.Name, true)
	class, pool := h.Class(), oneNodePool(h, "m5.large")
	h.Create(class, pool)
	first, _, _ := onlyNode(h)

	h.Update(class, func() { class.Spec.Role = h.Name })
	h.WaitGone(&first)
	second, _, instance := onlyNode(h)
	assert.Equal(t, h.Name, instance.Role)
	h.Until("only the new revision has a template", func() bool {
		all := templatesOf(h)
		return len(all) == 1 && all[0].Tags[v1.TagRevision] == second.Spec.Revision
	})
	// A revision that is deleted while it is still the stable one is made again.
	h.WaitFor(pool, "the new revision to be stable", func() bool { return pool.Status.Rollout.StableRevision == second.Spec.Revision })
	require.Len(t, profilesOf(h), 2, "an undo needs the old one")
	require.NoError(t, client.IgnoreNotFound(h.Client.Delete(t.Context(), &v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: first.Spec.Revision}})))
	h.Until("the old profile goes with its revision", func() bool { return len(profilesOf(h)) == 1 })

	h.Delete(class)
	assert.Contains(t, h.WaitCondition(class, v1.ConditionReconciling, metav1.ConditionTrue).Message, "use it: "+h.Name)
	assert.Len(t, profilesOf(h), 1)

	lift := h.AWS.Inject(awssim.Fault{Kind: awssim.Denied, Action: "iam:DeleteInstanceProfile", Mentions: h.Name})
	h.Delete(pool)
	assert.Contains(t, h.WaitCondition(class, v1.ConditionStalled, metav1.ConditionTrue).Message, "iam:DeleteInstanceProfile")
	lift()
	h.WaitGone(class)
	assert.Empty(t, h.Instances(h.Name))
	assert.Empty(t, templatesOf(h))
	assert.Empty(t, profilesOf(h))
}
