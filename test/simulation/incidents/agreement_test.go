package incidents

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/cli/explain"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

var seeds = flag.Uint64("seeds", 12, "how many clusters to compare tenon explain in")

// mishap is something that happens to a cluster of the pools a and b.
type mishap func(c *sim.Cluster, pool string)

func pick[T any](c *sim.Cluster, choices ...T) T { return choices[c.Rand.IntN(len(choices))] }

func deploy(c *sim.Cluster, pool string) {
	options := pick(c, nil, []sim.PodOption{sim.InPool(pool)}, []sim.PodOption{inZone(awssim.Zones()[0])}, []sim.PodOption{sim.SpreadOverZones},
		[]sim.PodOption{sim.InPool(pool), sim.Annotated(v1.AnnotationDoNotDisrupt, "true")})
	name := fmt.Sprint("app-", c.Rand.Uint32())
	c.Create(sim.Deployment(name, int32(1+c.Rand.IntN(3)), pick(c, "300m", "1", "1500m", "3", "3700m"), options...))
}

func mishaps() []mishap {
	edit := func(change func(*v1.NodePool)) mishap {
		return func(c *sim.Cluster, pool string) {
			if c.Pool(pool) != nil {
				sim.Edit(c, pool, change)
			}
		}
	}
	refuse := func(code, zone string) mishap {
		return func(c *sim.Cluster, _ string) {
			c.After(10*time.Minute, c.AWS.SellOut(awssim.Shortage{Code: code, Launches: awssim.Launches{Zone: zone}}))
		}
	}
	return []mishap{
		refuse("", awssim.Zones()[0]), refuse("", ""), refuse("VcpuLimitExceeded", ""), refuse("InsufficientFreeAddressesInSubnet", awssim.Zones()[0]),
		refuse("InvalidBlockDeviceMapping", ""),
		edit(func(p *v1.NodePool) { p.Spec.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")} }),
		edit(func(p *v1.NodePool) {
			p.Annotations = map[string]string{v1.AnnotationPaused: "true"}
			p.Spec.Template.Spec.ExpireAfter = "1m"
		}),
		edit(func(p *v1.NodePool) { p.Spec.Template.Spec.ExpireAfter = "10m" }),
		func(c *sim.Cluster, _ string) { c.UseImage("main", c.NewImage()) },
		func(c *sim.Cluster, _ string) { c.TaintNodes(sim.AnyMachine, "undeclared") },
		func(c *sim.Cluster, _ string) { c.WithholdCPU(sim.AnyMachine, "500m") },
		func(c *sim.Cluster, _ string) { c.RestartController() },
		func(c *sim.Cluster, pool string) {
			if p := c.Pool(pool); p != nil {
				c.Vanish(p)
			}
		},
	}
}

// The controller's side is what it has done and written: its events, its claims and its blockers.
func TestExplainAgreesWithTheController(t *testing.T) {
	compared := map[string]int{}
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			run(t, seed, func(c *sim.Cluster) {
				c.Create(sim.Class("main"), poolOf("a", "m5.large", "m5.xlarge"), poolOf("b", "c5.large"), sim.Deployment("base", 2, "1500m"))
				c.Settle()
				for range 4 {
					pick(c, mishaps()...)(c, pick(c, "a", "b"))
					deploy(c, pick(c, "a", "b"))
					c.Advance(time.Duration(20+c.Rand.IntN(240)) * time.Second)
					compare(c, compared)
				}
			})
		})
	}
	t.Logf("Compared: %v", compared)
	for _, kind := range []string{"EC2 is out of", "EC2 refuses", "paused after failures", "has a limit", "come up with the taint", "a starting node", "a blocked node"} {
		assert.NotZero(t, compared[kind], "no seed has compared %q", kind)
	}
}

// lull is how long the cluster must stand still before and after a look. The controller acts within it.
const lull = 1500 * time.Millisecond

// compare looks at a moment at which the controller has nothing left to do, since otherwise it is only ahead or behind.
func compare(c *sim.Cluster, compared map[string]int) {
	for range 100 {
		if !standsStill(c) {
			continue
		}
		view := look(c)
		if standsStill(c) {
			comparePods(c, view, compared)
			compareNodes(c, view, compared)
			return
		}
	}
	c.T.Fatal("The cluster never stands still.")
}

// standsStill lets a lull pass, and reports whether nothing has happened in it.
func standsStill(c *sim.Cluster) bool {
	told := len(c.Events("FailedProvisioning"))
	c.Advance(lull)
	return c.Quiet() >= lull && len(c.Events("FailedProvisioning")) == told
}

func comparePods(c *sim.Cluster, view *explain.View, compared map[string]int) {
	var unschedulable int
	for i, report := range view.Pods(view.Snapshot.Pending) {
		pod := view.Snapshot.Pending[i].Pod
		switch report.State {
		case explain.PodUnschedulable:
			unschedulable++
			assert.Equal(c.T, c.Reason(pod), report.Message, "the event of pod %s", pod.Name)
			for _, kind := range []string{"EC2 is out of", "EC2 refuses", "paused after failures", "has a limit", "come up with the taint"} {
				if strings.Contains(report.Message, kind) {
					compared[kind]++
				}
			}
		case explain.PodWaiting:
			compared["a starting node"]++
			assert.True(c.T, slices.ContainsFunc(c.Claims(report.Pool), func(claim *v1.NodeClaim) bool { return !claim.Reached(v1.ConditionInitialized) }))
		case explain.PodNeedsNode:
			c.T.Errorf("Pod %s: %s, but the controller launches none. It says: %s", pod.Name, report.Message, c.Reason(pod))
		}
	}
	compared["pending pods"] += len(view.Snapshot.Pending)
	assert.GreaterOrEqual(c.T, int(c.Metric("tenon_unplaceable_pods", nil)), unschedulable)
}

func compareNodes(c *sim.Cluster, view *explain.View, compared map[string]int) {
	for _, n := range view.Snapshot.Nodes {
		if n.Claim == nil {
			continue
		}
		report, err := view.Node(n)
		require.NoError(c.T, err)
		compared["nodes"]++
		if report.State == explain.NodeDue {
			// The simulation fires timers late while nothing changes.
			c.Await(3*time.Minute, "the departure that explain has foretold", func() bool { return sim.Get[*v1.NodeClaim](c, n.Claim.Name).Leaving() })
			assert.Equal(c.T, report.Reason, sim.Get[*v1.NodeClaim](c, n.Claim.Name).Status.Departure.Reason)
		}
		if stored := n.Claim.Status.Blocker; stored != nil && !n.Leaving() {
			compared["a blocked node"]++
			assert.Equal(c.T, stored, report.Blocker, "the blocker of node %s", n.Name())
		}
	}
}

func TestExplainKnowsWhatTheControllerHasLearntFromNodesThatAreGone(t *testing.T) {
	for name, teach := range map[string]func(*sim.Cluster){
		"nodes offer less than their estimate": func(c *sim.Cluster) { c.WithholdCPU(sim.AnyMachine, "500m") },
		"a DaemonSet's pods get a sidecar": func(c *sim.Cluster) {
			c.InjectSidecar("agent", "400m")
			c.Create(sim.DaemonSet("agent", "100m"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, 1, func(c *sim.Cluster) {
				teach(c)
				c.Create(sim.Class("main"), poolOf("main"), sim.Deployment("small", 1, "100m"))
				c.Settle()
				c.Scale("small", 0)
				c.Await(time.Hour, "the node to go", func() bool { return len(c.Claims("")) == 0 })

				c.Create(sim.Pod("large", "1700m"))
				c.Advance(time.Minute)
				told := c.Reason(c.Pods("large")[0])
				require.Contains(c.T, told, "left after system reserves")
				assert.Contains(c.T, explained(c, "large"), told)
			})
		})
	}
}
