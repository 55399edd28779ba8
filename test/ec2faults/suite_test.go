// Package ec2faults shows that the controller copes with EC2 as it really behaves.
//
// The controller's back-off is shared by all pools, so each parallel test has
// instance types of its own. Tests of the whole account run alone.
package ec2faults

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/harness"
)

const (
	zoneA = "us-east-1a"
	zoneB = "us-east-1b"
)

// unkind is the AWS of every test here: it lags, throttles, pages oddly, and has none of the newer fleet options.
func unkind() awssim.Behavior {
	return awssim.Behavior{
		StartTime: 200 * time.Millisecond, StopTime: 200 * time.Millisecond,
		ReadLag:  time.Second,
		Throttle: 1, FleetDrainsInstanceBucket: true,
		ShortPages: true, NoOverrideExtensions: true, MaxOverrides: 60 * len(awssim.Zones()),
	}
}

var suite = harness.Shared(harness.Options{Controller: true, Sandbox: sandbox.Config{AWS: unkind()}})

func TestMain(m *testing.M) { os.Exit(suite.Run(m)) }

// scene is a test with a class and a pool, which it may edit before it calls start.
type scene struct {
	*harness.Test
	class *v1.EC2NodeClass
	pool  *v1.NodePool
}

func newScene(t *testing.T, instanceTypes ...string) *scene {
	t.Helper()
	h := suite.Test(t)
	s := &scene{Test: h, class: h.Class(), pool: h.Pool(instanceTypes...)}
	s.pool.Spec.Disruption.ConsolidateAfter = "Never"
	// One zone takes fewer calls, which the controller paces.
	s.confine(zoneA)
	return s
}

func (s *scene) allow(capacityTypes ...string) {
	harness.Require(s.pool, harness.In(v1.LabelCapacityType, capacityTypes...))
}

func (s *scene) confine(zones ...string) {
	harness.Require(s.pool, harness.In(corev1.LabelTopologyZone, zones...))
}

func (s *scene) start(nodes int32) {
	s.T.Helper()
	s.pool.Spec.MinNodes = nodes
	s.Create(s.class, s.pool)
}

func (s *scene) grow(nodes int32) {
	s.T.Helper()
	s.Update(s.pool, func() { s.pool.Spec.MinNodes = nodes })
}

// own narrows a selection of launches to the test's pool.
func (s *scene) own(l awssim.Launches) awssim.Launches {
	l.Tags = map[string]string{v1.TagNodePool: s.pool.Name}
	return l
}

func (s *scene) sellOut(shortage awssim.Shortage) (lift func()) {
	shortage.Launches = s.own(shortage.Launches)
	return s.AWS.SellOut(shortage)
}

// everLaunched lists the pool's instances, terminated ones too.
func (s *scene) everLaunched() []awssim.Instance {
	return slices.DeleteFunc(s.AWS.AllInstances(), func(i awssim.Instance) bool { return i.Tags[v1.TagNodePool] != s.pool.Name })
}

// settle waits for n nodes, checks that no launch was wasted, and counts the nodes by a label.
func (s *scene) settle(n int, label string) map[string]int {
	s.T.Helper()
	s.WaitClaims(s.pool.Name, n)
	assert.Len(s.T, s.everLaunched(), n, "instances ever launched")
	return s.countNodes(label)
}

func (s *scene) countNodes(label string) map[string]int {
	counts := map[string]int{}
	for _, node := range s.Nodes(s.pool.Name) {
		counts[node.Labels[label]]++
	}
	return counts
}

// refusals counts the errors with a code that the pool's launches have met.
func (s *scene) refusals(code string) (n int) {
	s.T.Helper()
	families, err := s.Controller.Metrics.Gather()
	require.NoError(s.T, err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			labels := map[string]string{}
			for _, l := range m.GetLabel() {
				labels[l.GetName()] = l.GetValue()
			}
			if family.GetName() == "tenon_launch_errors_total" && labels["nodepool"] == s.pool.Name && labels["code"] == code {
				n += int(m.GetCounter().GetValue())
			}
		}
	}
	return n
}

// waitReport waits until one of the pool's conditions says something.
func (s *scene) waitReport(text string) {
	s.T.Helper()
	s.Eventually("the pool to report "+text, func() error {
		s.Get(s.pool)
		var messages []string
		for _, c := range s.pool.Status.Conditions {
			messages = append(messages, c.Message)
		}
		if all := strings.Join(messages, " | "); !strings.Contains(all, text) {
			return fmt.Errorf("it says: %s", all)
		}
		return nil
	})
}

// waitShortfall waits for an event that tells why the pool is short of nodes.
func (s *scene) waitShortfall(text string) {
	s.T.Helper()
	s.Until("an event that says "+text, func() bool {
		return slices.ContainsFunc(s.Events(s.pool), func(e corev1.Event) bool { return strings.Contains(e.Message, text) })
	})
}

// assertNoFailedStart checks that the trouble was not held against the pool.
func (s *scene) assertNoFailedStart() {
	s.T.Helper()
	for line := range strings.Lines(s.ControllerLog()) {
		if strings.Contains(line, "Failed to start") && strings.Contains(line, s.pool.Name) {
			assert.Contains(s.T, line, "reason="+v1.ReasonNoCapacity)
		}
	}
}
