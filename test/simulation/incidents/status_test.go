package incidents

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/status"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

func TestStatusNamesEachCauseOfPendingPods(t *testing.T) {
	run(t, 1, func(c *sim.Cluster) {
		zone := awssim.Zones()[0]
		c.AWS.SellOut(awssim.Shortage{Launches: awssim.Launches{Zone: zone}})
		full := poolOf("full")
		full.Spec.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("0")}
		full.Annotations = map[string]string{v1.AnnotationPaused: "true"}
		c.Create(sim.Class("main"), poolOf("main"), full,
			sim.Deployment("zoned", 3, "1", sim.InPool("main"), inZone(zone)), sim.Deployment("huge", 2, "99"),
			sim.Deployment("typo", 2, "1", sim.Selecting("team", "typo")), sim.Deployment("capped", 2, "1", sim.InPool("full")))
		c.Advance(time.Minute)

		assert.Regexp(c.T, `(?s)^Problems:
  No node is coming for 9 pending pods.*
Pending pods:
  3 pods Unschedulable: default/zoned-[^\n]*
    EC2 is out of the only instance type of pool main that would do, in `+zone+`;[^\n]*
  2 pods Unschedulable: default/capped-[^\n]*
    pool full has a limit of 0 for cpu[^\n]*
  2 pods Unschedulable: default/huge-[^\n]*
    needs 99 CPUs[^\n]*
  2 pods Unschedulable: default/typo-[^\n]*
    its node selector needs team In .typo., which no pool offers;[^\n]*

Sold out or refused:
  EC2 is out of on-demand m5.large in `+zone+`; asked again by [^\n]*

Pauses:
  full: pool full is paused .tenon resume full ends that.`, statusText(c))
		assert.Contains(c.T, explained(c, "deploy/zoned"), "EC2 is out of")
	})
}

func TestAQuotaOrAFullSubnetIsNotCalledSoldOut(t *testing.T) {
	for code, want := range map[string]string{"VcpuLimitExceeded": "vCPU quota is used up", "InsufficientFreeAddressesInSubnet": "no address is left"} {
		run(t, 1, func(c *sim.Cluster) {
			c.AWS.SellOut(awssim.Shortage{Code: code})
			c.Create(sim.Class("main"), poolOf("main"), sim.Pod("web", "1"))
			c.Advance(time.Minute)
			assert.Contains(c.T, explained(c, "web"), want)
			assert.Contains(c.T, c.Reason(c.Pods("web")[0]), want)
			assert.NotContains(c.T, statusText(c), "out of")
		})
	}
}

func TestAPoolSaysWhoseCanaryItWaitsForAndItsNodesSayTheyWaitForTheRollout(t *testing.T) {
	run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), poolOf("a"), poolOf("b"), sim.Deployment("a", 3, "1500m", sim.InPool("a")), sim.Deployment("b", 3, "1500m", sim.InPool("b")))
		c.Settle()
		c.UseImage("main", c.NewImage())
		c.Await(time.Hour, "a bake", func() bool { return c.InPhase("a", v1.PhaseBaking)() || c.InPhase("b", v1.PhaseBaking)() })
		first, second := "a", "b"
		if c.InPhase("b", v1.PhaseBaking)() {
			first, second = second, first
		}

		assert.Regexp(c.T, second+`: \w+: Wave 1 .*waits for the verdict of NodePool `+first, statusText(c))
		for _, claim := range c.Claims(second) {
			text := explained(c, claim.Status.Instance.ID)
			assert.Regexp(c.T, `Verdict: +should go as Drifted: image.*\nKept by: +Rollout: .*the verdict of NodePool `+first, text)
			assert.NotContains(c.T, text, "ConsolidateAfter")
		}
	})
}

func TestDeparturesOutliveTheirNodesAndTheController(t *testing.T) {
	run(t, 1, func(c *sim.Cluster) {
		pool := poolOf("main")
		sim.Require(pool, v1.LabelCapacityType, v1.CapacitySpot)
		c.Create(sim.Settings(), sim.Class("main"), pool, sim.Deployment("web", 2, "1500m"))
		c.Settle()
		reclaimed := c.Claims("main")[0]
		c.Reclaim(reclaimed.Status.NodeName)
		c.Advance(10 * time.Minute)
		c.RestartController()
		c.Scale("web", 1)
		c.Advance(10 * time.Minute)

		departures := status.Of(look(c)).Departures
		require.Len(c.T, departures, 2)
		assert.Equal(c.T, v1.ReasonEmpty, departures[0].Reason)
		assert.Equal(c.T, v1.ReasonInterrupted, departures[1].Reason)
		assert.Regexp(c.T, `Gone +`+reclaimed.Status.NodeName+` .*Interrupted`, statusText(c))
		assert.Contains(c.T, explained(c, reclaimed.Status.Instance.ID), "has left as Interrupted")

		writes := countStatusWrites(c)
		c.Advance(time.Hour)
		assert.Zero(c.T, *writes, "writes at rest")
	})
}

func TestAStormOfInterruptionsSharesItsWrites(t *testing.T) {
	run(t, 1, func(c *sim.Cluster) {
		const nodes = 12
		pool := poolOf("main")
		sim.Require(pool, v1.LabelCapacityType, v1.CapacitySpot)
		c.Create(sim.Settings(), sim.Class("main"), pool, sim.Deployment("web", nodes, "1500m"))
		c.Settle()
		writes := countStatusWrites(c)
		for _, node := range c.Nodes("main") {
			c.Reclaim(node.Name)
			c.Advance(time.Second)
		}
		assert.LessOrEqual(c.T, *writes, 5+nodes/5+1, "a burst of five, and then one in five seconds")
		c.Advance(5 * time.Minute)
		assert.Len(c.T, status.Of(look(c)).Departures, nodes)
	})
}

func TestStatusTellsOfAReconcilerThatKeepsFailing(t *testing.T) {
	run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), poolOf("main"), sim.Deployment("web", 1, "1"))
		c.Settle()
		mend := c.AWS.Inject(awssim.Fault{Kind: awssim.ServerError, Action: "ec2:TerminateInstances"})
		c.Scale("web", 0)
		c.Await(time.Hour, "a failed termination", func() bool { return len(c.Events("TerminationFailed")) > 0 })
		c.Advance(2 * time.Minute)
		assert.Regexp(c.T, `^Problems:\n  controller termination has failed every pass since .*TerminateInstances`, statusText(c))
		mend()
		c.Advance(2 * time.Minute)
		assert.Contains(c.T, statusText(c), "No problems found.")
	})
}

func TestANewPoolHoldsAnImageThatHasFailedElsewhereUntilItIsRetried(t *testing.T) {
	run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), poolOf("main"), sim.Deployment("web", 2, "1500m", sim.InPool("main")))
		c.Settle()
		bad := c.NewImage(sim.CrashesPods)
		c.UseImage("main", bad)
		c.Await(time.Hour, "the rollback", c.InPhase("main", v1.PhaseRolledBack))

		c.Create(poolOf("new"), sim.Deployment("api", 1, "1", sim.InPool("new")))
		c.Advance(2 * time.Minute)
		assert.Empty(c.T, c.Instances("new"))
		require.NotNil(c.T, c.Stalled("new"))
		assert.Equal(c.T, v1.ReasonImageFailedElsewhere, c.Stalled("new").Reason)
		assert.Regexp(c.T, "pool new cannot launch: image "+string(bad)+" failed in NodePool main.*tenon rollout retry new", explained(c, "deploy/api"))

		c.Retry("new")
		c.Await(time.Minute, "a launch", func() bool { return len(c.Instances("new")) > 0 })
		assert.True(c.T, slices.Contains(c.InstancesOf(bad), c.Instances("new")[0]))
	})
}
