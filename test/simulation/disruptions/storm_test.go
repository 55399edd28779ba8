package disruptions_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

const (
	// The window is open for windowHours of every cycleHours.
	windowHours = 3
	cycleHours  = 4
	ratePeriod  = time.Hour
	// pinLabel is on one node alone, so a pod that selects it can run nowhere else.
	pinLabel = "pinned"
)

// storm is a cluster under random rules and events. It judges each departure by its own reading of the rules.
type storm struct {
	*sim.Cluster
	percent, clusterSize, rate int
	oneZone, paused            bool
	// opens is the first hour of the day in Berlin at which the window opens.
	opens  int
	berlin *time.Location
	serial int
	// drains holds, by pool, when each node that went was chosen.
	drains  map[string][]time.Time
	drained map[v1.DisruptionReason]int
}

func newStorm(c *sim.Cluster, drained map[v1.DisruptionReason]int) *storm {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(c.T, err)
	r := c.Rand
	s := &storm{
		Cluster: c, percent: 5 + r.IntN(50), clusterSize: 1 + r.IntN(5), rate: 2 + r.IntN(10), oneZone: r.IntN(3) == 0,
		opens: r.IntN(cycleHours), berlin: berlin, drains: map[string][]time.Time{}, drained: drained,
	}
	settings := sim.Settings()
	settings.Spec.Disruption.Budgets = []v1.Budget{{Nodes: strconv.Itoa(s.clusterSize)}}
	c.Create(settings)
	for _, name := range []string{"a", "b"} {
		pool := sim.Pool(name, "m5.large", "m5.xlarge", "m5.2xlarge", "m5.4xlarge")
		pool.Spec.Template.Spec.ExpireAfter = "3h"
		pool.Spec.Template.Spec.ExpiryJitter = "30m"
		// A rollback is exempt from some of the rules, and Immediate has none.
		pool.Spec.Rollout.Strategy = v1.StrategyImmediate
		pool.Spec.Disruption.Budgets = []v1.Budget{
			{Nodes: fmt.Sprint(s.percent, "%"), OneZoneAtATime: s.oneZone},
			{Nodes: strconv.Itoa(s.rate), Per: v1.Duration(ratePeriod.String())},
		}
		pool.Spec.Disruption.Windows = []v1.Window{{
			Schedule: v1.Schedule(fmt.Sprintf("0 %d-23/%d * * *", s.opens, cycleHours)), Duration: v1.Duration(fmt.Sprint(windowHours, "h")), TimeZone: v1.TimeZone(berlin.String()),
		}}
		c.Create(sim.Class(name), pool)
	}
	c.Store.Watch(func(change apiserver.Change) {
		if claim := startsToLeave(change); claim != nil {
			s.checkStart(claim)
		}
		if claim := startsToDrain(change); claim != nil {
			s.checkDrain(claim)
		}
	})
	return s
}

func (s *storm) open() bool {
	hour := time.Now().In(s.berlin).Hour()
	return !s.paused && (hour+cycleHours-s.opens)%cycleHours < windowHours
}

func (s *storm) node(claim *v1.NodeClaim) *corev1.Node {
	return sim.Get[*corev1.Node](s.Cluster, claim.Status.NodeName)
}

func (s *storm) ready(claim *v1.NodeClaim) bool {
	node := s.node(claim)
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// inService is false for a node that has yet to start, and for one whose instance is being ended.
func inService(claim *v1.NodeClaim) bool {
	d := claim.Status.Departure
	return claim.Reached(v1.ConditionInitialized) && (d == nil || d.Phase != v1.PhaseTerminating)
}

func (s *storm) checkStart(chosen *v1.NodeClaim) {
	assert.True(s.T, s.open(), "%s started to leave outside the window, at %s", chosen.Name, time.Now())
	if !inService(chosen) {
		return
	}
	var size, inPool, inCluster int
	for _, claim := range s.Claims("") {
		if !inService(claim) {
			continue
		}
		// Removing a node that is not Ready takes nothing more away, so others that are not Ready do not hold it up.
		down := claim.Leaving() || (s.ready(chosen) && !s.ready(claim))
		if down {
			inCluster++
		}
		if claim.Spec.NodePool != chosen.Spec.NodePool {
			continue
		}
		size++
		if down {
			inPool++
		}
		if s.oneZone && claim.Leaving() {
			assert.Equal(s.T, chosen.Status.Instance.Zone, claim.Status.Instance.Zone, "%s leaves beside %s", chosen.Name, claim.Name)
		}
	}
	assert.LessOrEqual(s.T, inCluster, s.clusterSize, "the cluster's budget, as %s leaves at %s", chosen.Name, s.Elapsed())
	assert.LessOrEqual(s.T, inPool, (size*s.percent+99)/100, "the pool's budget, as %s leaves at %s", chosen.Name, s.Elapsed())
}

func (s *storm) checkDrain(claim *v1.NodeClaim) {
	assert.True(s.T, s.open(), "%s started to drain outside the window, at %s", claim.Name, time.Now())
	d, pool := claim.Status.Departure, claim.Spec.NodePool
	s.drained[d.Reason]++
	if !claim.Reached(v1.ConditionInitialized) {
		return
	}
	s.drains[pool] = append(s.drains[pool], d.StartedAt.Time)
	// Nodes need not drain in the order in which they were chosen.
	slices.SortFunc(s.drains[pool], time.Time.Compare)
	for i := s.rate; i < len(s.drains[pool]); i++ {
		assert.GreaterOrEqual(s.T, s.drains[pool][i].Sub(s.drains[pool][i-s.rate]), ratePeriod, "the rate, as %s drains at %s", claim.Name, s.Elapsed())
	}
	for _, pod := range s.podsOn(claim.Status.NodeName) {
		assert.NotContains(s.T, pod.Annotations, v1.AnnotationDoNotDisrupt, pod.Name)
		assert.NotContains(s.T, pod.Spec.NodeSelector, pinLabel, "no other node can run %s", pod.Name)
		if d.Reason != v1.ReasonPoolDeleted {
			hasRoom := func(other *v1.NodeClaim) bool { return s.hasRoom(other, pod) }
			assert.True(s.T, slices.ContainsFunc(s.Claims(""), hasRoom), "no room for %s at %s", pod.Name, s.Elapsed())
		}
	}
}

func (s *storm) podsOn(node string) []*corev1.Pod {
	return slices.DeleteFunc(s.Store.PodsOn(node), func(pod *corev1.Pod) bool { return !apiserver.Active(pod) })
}

func (s *storm) hasRoom(claim *v1.NodeClaim, pod *corev1.Pod) bool {
	node := s.node(claim)
	if !s.ready(claim) || claim.Leaving() || !labels.SelectorFromSet(pod.Spec.NodeSelector).Matches(labels.Set(node.Labels)) {
		return false
	}
	free := node.Status.Allocatable.Cpu().MilliValue()
	for _, other := range append(s.podsOn(node.Name), pod) {
		free -= other.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
	}
	return free >= 0
}

func (s *storm) name(prefix string) string {
	s.serial++
	return fmt.Sprint(prefix, "-", s.serial)
}

func (s *storm) addPods(count int32) {
	r := s.Rand
	var options []sim.PodOption
	if r.IntN(2) == 0 {
		options = append(options, sim.Selecting(corev1.LabelTopologyZone, []string{"us-east-1a", "us-east-1b", "us-east-1c"}[r.IntN(3)]))
	}
	if r.IntN(3) == 0 {
		options = append(options, sim.InPool("a"))
	}
	s.Create(sim.Deployment(s.name("app"), count, fmt.Sprint(100+r.IntN(3000), "m"), options...))
}

func (s *storm) disturb() {
	r, nodes := s.Rand, s.Nodes("")
	if len(nodes) == 0 || r.IntN(5) == 0 {
		s.addPods(1 + r.Int32N(8))
		return
	}
	node := nodes[r.IntN(len(nodes))]
	if s.Machine(node.Name).Ended {
		return
	}
	pool := node.Labels[v1.LabelNodePool]
	switch event := r.IntN(100); {
	case event < 44:
		pods := s.podsOn(node.Name)
		// Most often all of them go, which leaves the node empty.
		scaleIn(s.Cluster, pods[:min(len(pods), r.IntN(4*len(pods)+1))])
	case event < 50:
		s.UseImage(pool, s.NewImage())
	case event < 53:
		s.SetCondition(node.Name, corev1.NodeReady, corev1.ConditionFalse)
	case event < 75:
		s.SetCondition(node.Name, corev1.NodeReady, corev1.ConditionTrue)
	case event < 79:
		s.Reclaim(node.Name)
	case event < 82:
		s.Create(sim.Pod(s.name("protected"), "0", sim.Annotated(v1.AnnotationDoNotDisrupt, "true"), func(t *corev1.PodTemplateSpec) { t.Spec.NodeName = node.Name }))
	case event < 84 && pool == "a":
		sim.Edit(s.Cluster, node.Name, func(n *corev1.Node) { n.Labels[pinLabel] = n.Name })
		s.Create(sim.Deployment(s.name("pinned"), 1, "0", sim.Selecting(pinLabel, node.Name)))
	case event < 92:
		s.paused = r.IntN(4) == 0
		sim.Edit(s.Cluster, v1.ClusterSettingsName, func(settings *v1.ClusterSettings) {
			metav1.SetMetaDataAnnotation(&settings.ObjectMeta, v1.AnnotationPaused, strconv.FormatBool(s.paused))
		})
	}
}

// run disturbs the cluster every few minutes, and deletes a pool halfway.
func (s *storm) run() {
	const steps = 70
	s.Create(sim.Deployment("big", 11, "9", sim.InPool("b")))
	for range 4 {
		s.addPods(4)
	}
	for step := range steps {
		if step == steps/2 {
			s.Delete(s.Pool("b"))
		}
		s.disturb()
		s.Advance(time.Duration(1+s.Rand.IntN(600)) * time.Second)
	}
}

// It runs storms until nodes have gone for every reason often enough for the test to mean much, which takes about four.
func TestNoSequenceOfEventsBreaksABudgetOrAWindowOrStrandsAPod(t *testing.T) {
	const tooFew, mostStorms = 20, 15
	drained := map[v1.DisruptionReason]int{}
	reasons := []v1.DisruptionReason{v1.ReasonEmpty, v1.ReasonUnderutilized, v1.ReasonDrifted, v1.ReasonExpired, v1.ReasonPoolDeleted}
	rare := func(reason v1.DisruptionReason) bool { return drained[reason] <= tooFew }
	for seed := range max(*seeds, mostStorms) {
		if seed >= *seeds && !slices.ContainsFunc(reasons, rare) {
			break
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			sim.Run(t, seed, func(c *sim.Cluster) { newStorm(c, drained).run() })
		})
	}
	assert.False(t, slices.ContainsFunc(reasons, rare), "too few nodes went for some reason: %v", drained)
}
