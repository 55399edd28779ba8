package launches_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/standin"
)

const (
	// wholeNode is a request of which a large instance has room for one.
	wholeNode = "1500m"
	taint     = "example.com/surprise"
	// longEnough outlasts every back-off, and every node that is kept.
	longEnough = 2 * time.Hour
)

func selecting(key, value string) sim.PodOption {
	return func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{key: value} }
}

func requireStalled(c *sim.Cluster, evidence string) {
	c.T.Helper()
	stalled := c.Stalled("main")
	require.NotNil(c.T, stalled, c.Summary())
	assert.Equal(c.T, v1.ReasonLaunchesWasted, stalled.Reason)
	assert.Contains(c.T, stalled.Message, evidence)
	assert.False(c.T, meta.IsStatusConditionTrue(c.Pool("main").Status.Conditions, v1.ConditionReady))
}

// roomLies each leave a large instance too little for a pod of wholeNode.
func roomLies() map[string]func(*sim.Cluster) {
	return map[string]func(*sim.Cluster){
		"admission enlarges a DaemonSet's pods": func(c *sim.Cluster) {
			c.InjectSidecar("agent", "500m")
			c.Create(sim.DaemonSet("agent", "100m"))
		},
		"the image has a static pod":          func(c *sim.Cluster) { c.RunOnNodes(sim.AnyMachine, "600m", sim.Static) },
		"an operator puts a pod on each node": func(c *sim.Cluster) { c.RunOnNodes(sim.AnyMachine, "600m", sim.ByOperator) },
		"the kubelet reserves more":           func(c *sim.Cluster) { c.WithholdCPU(sim.AnyMachine, "600m") },
		"an undeclared label brings a DaemonSet": func(c *sim.Cluster) {
			c.AlterNodes(sim.AnyMachine, func(node *corev1.Node) { node.Labels["example.com/feature"] = "on" })
			c.Create(sim.DaemonSet("agent", "600m", selecting("example.com/feature", "on")))
		},
	}
}

func TestANodeWithLessRoomThanPlannedIsFollowedByALargerOne(t *testing.T) {
	for name, lie := range roomLies() {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				lie(c)
				launched := c.TrackLaunches()
				c.Create(sim.Class("main"), sim.Pool("main", "c5.large", "c5.xlarge"), sim.Deployment("web", 1, wholeNode))
				c.Await(10*time.Minute, "the pod to be Ready", c.AllReady)
				assert.Equal(c.T, []string{"c5.large", "c5.xlarge"}, *launched)

				// The lesson outlives the nodes and the controller, and serves other pods.
				c.Scale("web", 0)
				for _, claim := range c.Claims("") {
					c.Delete(claim)
					c.Await(time.Hour, "the node to go", func() bool { return sim.Get[*v1.NodeClaim](c, claim.Name) == nil })
				}
				c.RestartController()
				c.Create(sim.Deployment("api", 1, "1600m"))
				c.Await(10*time.Minute, "the other pod to be Ready", c.AllReady)
				assert.Equal(c.T, []string{"c5.large", "c5.xlarge", "c5.xlarge"}, *launched)
				assert.Nil(c.T, c.Stalled("main"))
			})
		})
	}
}

func TestAPodThatNoRealNodeHoldsIsToldSo(t *testing.T) {
	for name, lie := range roomLies() {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				lie(c)
				launched := c.TrackLaunches()
				c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 1, wholeNode))
				c.Advance(2 * time.Hour)
				c.RestartController()
				c.Advance(longEnough)
				assert.Len(c.T, *launched, 1)
				assert.Contains(c.T, c.Reason(c.Pods("web")[0]), "needs 1500m CPUs; the largest type in pool main has 1330m left")
			})
		})
	}
}

func TestAnUndeclaredTaintCostsTwoLaunches(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.TaintNodes(sim.AnyMachine, taint)
		launched := c.TrackLaunches()
		c.Create(sim.Class("main"), sim.Pool("main", "c5.large", "m5.large", "r5.large"), sim.Deployment("web", 1, wholeNode))
		c.Advance(10 * time.Minute)
		requireStalled(c, taint)

		c.Create(sim.Deployment("api", 2, "300m"))
		c.Advance(2 * time.Hour)
		c.RestartController()
		c.Advance(25 * time.Hour)
		assert.Equal(c.T, []string{"c5.large", "m5.large"}, *launched)
		assert.Empty(c.T, c.Instances(""))
		assert.Contains(c.T, c.Reason(c.Pods("api")[0]), taint)
		requireStalled(c, taint)

		c.Delete(sim.Deployment("web", 1, wholeNode), sim.Deployment("api", 2, "300m"))
		c.Create(sim.Deployment("tolerant", 1, wholeNode, sim.Tolerating(taint)))
		c.Settle()
		assert.Nil(c.T, c.Stalled("main"))
	})
}

func TestATaintIsLearntOnceForAllShapes(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.TaintNodes(sim.AnyMachine, taint)
		launched := c.TrackLaunches()
		// It admits spot and arm64, and asks for neither.
		pool := sim.Pool("main")
		pool.Spec.Template.Spec.Requirements = nil
		c.Create(sim.Class("main"), pool)
		for i := range 8 {
			c.Create(sim.Deployment(fmt.Sprint("app", i), 1, wholeNode))
			c.Advance(3 * time.Minute)
		}
		assert.Contains(c.T, c.Reason(c.Pods("app7")[0]), taint)
		assert.Len(c.T, *launched, 2)
		requireStalled(c, taint)
	})
}

func TestAPoolGoesOnOnceTheCauseIsGone(t *testing.T) {
	for name, tc := range map[string]struct {
		after time.Duration
		cure  func(*sim.Cluster)
	}{
		"the taint is lifted from the node that was kept": {30 * time.Minute, func(c *sim.Cluster) {
			require.Len(c.T, c.Nodes(""), 1)
			c.LiftTaint(c.Nodes("")[0].Name, taint)
		}},
		"the pool is retried":     {longEnough, func(c *sim.Cluster) { c.Retry("main") }},
		"a DaemonSet is added":    {longEnough, func(c *sim.Cluster) { c.Create(sim.DaemonSet("agent", "50m")) }},
		"the class gets an image": {longEnough, func(c *sim.Cluster) { c.UseImage("main", c.NewImage()) }},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				broken := true
				c.TaintNodes(func(*standin.Machine) bool { return broken }, taint)
				c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 3, wholeNode))
				c.Advance(tc.after)
				requireStalled(c, taint)
				broken = false
				tc.cure(c)
				c.Await(10*time.Minute, "the pods to be Ready", c.AllReady)
				c.Advance(time.Minute)
				assert.Nil(c.T, c.Stalled("main"))
			})
		})
	}
}

func TestATaintThatAnAgentLiftsWastesNoLaunchOnceOneNodeHasShownIt(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.TaintNodes(sim.AnyMachine, taint)
		c.LiftTaintAfter(taint, func() time.Duration { return 2 * time.Minute })
		c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 1, wholeNode))
		c.Advance(2 * time.Hour)
		require.Len(c.T, c.Instances(""), 1)

		launched := c.TrackLaunches()
		c.Scale("web", 5)
		c.Await(5*time.Minute, "the pods to be Ready", c.AllReady)
		assert.Len(c.T, *launched, 4)
	})
}

func TestAPodThatKubeSchedulerKeepsRefusingGetsANodeOrAReason(t *testing.T) {
	start := func(c *sim.Cluster) *[]string {
		c.Create(sim.Class("main"), sim.Pool("main", "c5.large", "m5.large"), sim.Deployment("web", 1, "100m"))
		c.Settle()
		// It keeps the first node, which has room for both.
		sim.Edit(c, c.Nodes("")[0].Name, func(node *corev1.Node) { node.Annotations = map[string]string{"tenon.sh/do-not-disrupt": "true"} })
		return c.TrackLaunches()
	}
	t.Run("a new node takes it, and it is not moved back", func(t *testing.T) {
		sim.Run(t, 1, func(c *sim.Cluster) {
			launched := start(c)
			c.MeetHiddenNeed(sim.AnyMachine)
			c.Create(sim.StatefulSet("db", 1, "100m", sim.HiddenNeed))
			c.Await(5*time.Minute, "the pod to be Ready", c.AllReady)
			ready := c.TrackReady("db")
			c.Advance(longEnough)
			assert.Len(c.T, *launched, 1)
			assert.Equal(c.T, 1, ready.Min)
		})
	})
	t.Run("another family takes it", func(t *testing.T) {
		sim.Run(t, 1, func(c *sim.Cluster) {
			launched := start(c)
			c.MeetHiddenNeed(sim.OfFamily("m5"))
			c.Create(sim.StatefulSet("db", 1, "100m", sim.HiddenNeed))
			c.Await(10*time.Minute, "the pod to be Ready", c.AllReady)
			assert.Equal(c.T, []string{"c5.large", "m5.large"}, *launched)
		})
	})
	t.Run("no node takes it", func(t *testing.T) {
		sim.Run(t, 1, func(c *sim.Cluster) {
			launched := start(c)
			c.Create(sim.StatefulSet("db", 1, "100m", sim.HiddenNeed))
			c.Advance(longEnough)
			assert.Len(c.T, *launched, 2)
			assert.Len(c.T, c.Instances(""), 1)
			requireStalled(c, "kube-scheduler refuses it")
			assert.Contains(c.T, c.Reason(c.Pods("db")[0]), "kube-scheduler refuses it")

			c.Scale("web", 30)
			c.Await(10*time.Minute, "other pods to get their nodes", func() bool { return c.Ready("web") == 30 })
		})
	})
}

func TestTheSecondTryIsOneNode(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		launched := c.TrackLaunches()
		c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 8, wholeNode, sim.HiddenNeed))
		c.Advance(longEnough)
		assert.Len(c.T, *launched, 9)
		requireStalled(c, "kube-scheduler refuses it")
	})
}

func TestANodeWithoutItsDevicePluginIsLaunchedTwice(t *testing.T) {
	sim.RunWith(t, sim.Config{Seed: 1, AllInstanceTypes: true}, func(c *sim.Cluster) {
		c.AlterNodes(sim.AnyMachine, func(node *corev1.Node) {
			delete(node.Status.Capacity, "nvidia.com/gpu")
			delete(node.Status.Allocatable, "nvidia.com/gpu")
		})
		launched := c.TrackLaunches()
		c.Create(sim.Class("main"), sim.Pool("main", "g5.xlarge"), sim.Deployment("train", 1, "1", func(t *corev1.PodTemplateSpec) {
			t.Spec.Containers[0].Resources.Requests["nvidia.com/gpu"] = resource.MustParse("1")
		}))
		c.Advance(2 * time.Hour)
		assert.Len(c.T, *launched, 2)
		requireStalled(c, "never reported nvidia.com/gpu")
	})
}

func TestNodesThatTurnTheirPodsOutAtOnceAreNotLaunchedWithoutEnd(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.SetConditionOnImage(sim.FirstRelease, time.Minute, corev1.NodeDiskPressure, corev1.ConditionTrue)
		launched := c.TrackLaunches()
		c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 1, wholeNode))
		c.Advance(longEnough)
		assert.Len(c.T, *launched, 2)
		requireStalled(c, corev1.TaintNodeDiskPressure)
	})
}

func TestHeadroomDoesNotRunAway(t *testing.T) {
	lies := roomLies()
	const tainted = "nodes have a taint"
	lies[tainted] = func(c *sim.Cluster) { c.TaintNodes(sim.AnyMachine, taint) }
	for name, lie := range lies {
		t.Run(name, func(t *testing.T) {
			sim.Run(t, 1, func(c *sim.Cluster) {
				lie(c)
				launched := c.TrackLaunches()
				pool := sim.Pool("main", "c5.large", "c5.xlarge")
				pool.Spec.Headroom = &v1.Headroom{Slots: 1, Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(wholeNode)}}
				c.Create(sim.Class("main"), pool)
				c.Advance(longEnough)
				assert.Len(c.T, *launched, 2)
				assert.Len(c.T, c.Instances(""), 1)
				assert.Equal(c.T, name == tainted, strings.Contains(fmt.Sprint(c.Pool("main").Status.Warnings), taint))
			})
		})
	}
}

func TestAChangeWhoseNodesRefuseThePodsMovesNone(t *testing.T) {
	sim.Run(t, 1, func(c *sim.Cluster) {
		c.Create(sim.Class("main"), sim.Pool("main"), sim.Deployment("web", 3, wholeNode))
		c.Settle()
		image := c.NewImage()
		c.TaintNodes(sim.OfImage(image), taint)
		launched, ready := c.TrackLaunches(), c.TrackReady("web")
		c.UseImage("main", image)
		c.Advance(3 * longEnough)
		assert.LessOrEqual(c.T, len(*launched), 2)
		assert.Equal(c.T, 3, ready.Min)
		require.NotNil(c.T, c.Stalled("main"), c.Summary())
		assert.Contains(c.T, c.Stalled("main").Message, taint)
	})
}
