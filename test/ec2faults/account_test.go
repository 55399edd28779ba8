package ec2faults

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
)

// behave changes the whole account until the test ends.
func (s *scene) behave(change func(*awssim.Behavior)) {
	s.AWS.Behave(change)
	s.T.Cleanup(func() { s.AWS.Behave(func(b *awssim.Behavior) { *b = unkind() }) })
}

func TestReplaysWorkWhateverATokenRemembers(t *testing.T) {
	s := newScene(t, "m5.large")
	s.start(1)
	s.WaitClaims(s.Name, 1)
	for i, memory := range []func(*awssim.Behavior){
		func(b *awssim.Behavior) { b.ReplayOmitsResult = true },
		func(b *awssim.Behavior) { b.TokenLifetime, b.ReadLag = time.Nanosecond, 0 },
	} {
		s.behave(memory)
		s.AWS.Inject(awssim.Fault{Kind: awssim.LostReply, Action: "ec2:CreateFleet", Mentions: s.Name, Times: 1})
		s.grow(int32(3 + 2*i))
		s.settle(3+2*i, corev1.LabelTopologyZone)
	}
}

func TestNewTemplatesAndProfilesAreWaitedFor(t *testing.T) {
	s := newScene(t, "m5.large")
	s.behave(func(b *awssim.Behavior) { b.TemplateLag, b.ProfileLag = time.Second, time.Hour })
	s.start(1)
	s.Until("EC2 to reject the profile", func() bool { return s.refusals("InvalidParameterValue") > 0 })
	s.AWS.Behave(func(b *awssim.Behavior) { b.ProfileLag = 0 })
	s.settle(1, corev1.LabelTopologyZone)
	s.assertNoFailedStart()
}

func TestAShortageMayBeTheCallsOwnError(t *testing.T) {
	s := newScene(t, "m7i.large")
	s.behave(func(b *awssim.Behavior) { b.ErrorsAsCallError = true })
	s.allow(v1.CapacitySpot, v1.CapacityOnDemand)
	s.sellOut(awssim.Shortage{Launches: awssim.Launches{CapacityType: v1.CapacitySpot}})
	s.start(2)
	assert.Equal(t, map[string]int{v1.CapacityOnDemand: 2}, s.settle(2, v1.LabelCapacityType))
	s.assertNoFailedStart()
}

func TestAZonalOutageLosesNothingAndLaunchesGoOn(t *testing.T) {
	s := newScene(t, "m7a.large")
	s.confine(zoneA, zoneB)
	s.start(1)
	first := s.WaitClaims(s.Name, 1)[0].Status.Instance.Zone
	defer s.AWS.FailZone(first)()
	s.grow(4)
	assert.Equal(t, 1, s.settle(4, corev1.LabelTopologyZone)[first])
}

func TestAccountWideRefusalsAndPriceSources(t *testing.T) {
	noSpotRole := newScene(t, "m5.large")
	noSpotRole.allow(v1.CapacitySpot, v1.CapacityOnDemand)
	noSpotRole.sellOut(awssim.Shortage{Code: "AuthFailure.ServiceLinkedRoleCreationNotPermitted", Launches: awssim.Launches{CapacityType: v1.CapacitySpot}})
	noSpotRole.start(1)
	assert.Equal(t, map[string]int{v1.CapacityOnDemand: 1}, noSpotRole.settle(1, v1.LabelCapacityType))

	s := newScene(t, "m5n.large", "m5n.xlarge")
	const code = "MaxFleetCountExceeded"
	restock := s.sellOut(awssim.Shortage{Code: code})
	s.start(1)
	s.Until("the fleet quota to refuse", func() bool { return s.refusals(code) > 0 })
	s.Consistently("the controller does not ask again", func() bool { return s.refusals(code) <= 2 })

	// A restart forgets both back-offs, and reads prices afresh.
	s.RestartController(func() {
		restock()
		s.AWS.SetPrice("m5n.large", 9)
		s.AWS.Inject(awssim.Fault{Kind: awssim.Denied, Action: "ec2:DescribeSpotPriceHistory"})
	})
	assert.Equal(t, map[string]int{"m5n.xlarge": 1}, s.settle(1, corev1.LabelInstanceTypeStable), "the live price decides")
	s.WaitFor(s.class, "its price sources", func() bool { return s.class.Status.Prices.Spot == v1.PricesBuiltIn })
	assert.Equal(t, v1.PricesLive, s.class.Status.Prices.OnDemand)
	assert.Contains(t, s.class.Status.Prices.Message, "ec2:DescribeSpotPriceHistory")
}

func TestTheTemplateQuotaIsReportedAndSurvived(t *testing.T) {
	running := newScene(t, "m5.large")
	running.start(1)
	running.WaitClaims(running.Name, 1)
	s := newScene(t, "m5.large")
	s.behave(func(b *awssim.Behavior) { b.MaxTemplates = 1 })
	s.start(1)
	s.waitReport("quota of launch templates")
	running.grow(2)
	running.settle(2, corev1.LabelTopologyZone)

	s.AWS.Behave(func(b *awssim.Behavior) { *b = unkind() })
	s.settle(1, corev1.LabelTopologyZone)
}

// The replay cannot know of the first call, so it launches again, and the surplus has to be found later.
func TestATokenThatExpiresWhileReadsLagLeavesNoSurplus(t *testing.T) {
	s := newScene(t, "m5.large")
	s.behave(func(b *awssim.Behavior) { b.TokenLifetime, b.ReadLag = time.Nanosecond, 3*time.Second })
	s.AWS.Inject(awssim.Fault{Kind: awssim.LostReply, Action: "ec2:CreateFleet", Mentions: s.Name, Times: 1})
	s.start(1)
	s.Until("the replay", func() bool { return len(s.everLaunched()) == 2 })
	// Other tests run while the surplus waits to be found.
	s.AWS.Behave(func(b *awssim.Behavior) { *b = unkind() })
	t.Parallel()
	s.Until("one instance for each claim", func() bool {
		claims, instances := s.Claims(s.Name), s.Instances(s.Name)
		return len(claims) == len(instances) && !slices.ContainsFunc(claims, func(c v1.NodeClaim) bool { return !c.Reached(v1.ConditionInitialized) })
	})
	assert.Len(t, s.everLaunched(), 2)
}
