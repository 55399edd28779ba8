package rollouts_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

var seeds = flag.Uint64("seeds", 4, "how many random sequences of events to run")

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

func randomSpec(random *rand.Rand) v1.Rollout {
	return v1.Rollout{FirstWave: 1 + random.Int32N(2), Factor: 1 + random.Int32N(3), OneZoneAtATime: random.IntN(3) == 0}
}

// Whatever happens, a bad image never becomes stable, and a good one ends on every node.
func TestAnySequenceOfEventsConverges(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { sim.Run(t, seed, converge) })
	}
}

func converge(c *sim.Cluster) {
	random := c.Rand
	f := newFleet(c, 1+random.Int32N(8), randomSpec(random))
	f.rest()
	bad := []sim.Image{c.NewImage(sim.NeverJoins), c.NewImage(goesDown())}
	all := append([]sim.Image{first, c.NewImage(), c.NewImage()}, bad...)
	replicas := func() int32 { return *sim.Get[*appsv1.Deployment](c, "web").Spec.Replicas }
	onAnyNode := func(do func(node string)) {
		if nodes := c.Nodes("main"); len(nodes) > 0 {
			do(pick(random, nodes...).Name)
		}
	}
	var unpins []func()
	paused := false
	events := []func(){
		func() { c.UseImage("main", pick(random, all...)) },
		func() { c.UseImage("main", pick(random, all...)) },
		func() {
			sim.Edit(c, "main", func(class *v1.EC2NodeClass) { class.Spec.Tags = map[string]string{"n": fmt.Sprint(random.IntN(3))} })
		},
		f.scaleUp,
		func() {
			onAnyNode(func(node string) {
				c.Scale("web", max(0, replicas()-1))
				require.NoError(c.T, c.AWS.Terminate(c.Machine(node).Instance.ID))
			})
		},
		func() { onAnyNode(func(node string) { unpins = append(unpins, f.pin(node)) }) },
		func() {
			paused = !paused
			f.pauseDisruption(paused)
		},
		func() { f.editRollout(func(r *v1.Rollout) { r.Paused = !r.Paused }) },
		func() { f.editRollout(func(r *v1.Rollout) { *r = randomSpec(random) }) },
		func() { pick(random, func() { c.Retry("main") }, func() { c.Undo("main") }, f.restart)() },
	}
	for range 25 {
		pick(random, events...)()
		c.Advance(time.Duration(1+random.IntN(400)) * time.Second)
		if stable := sim.Get[*v1.NodePoolRevision](c, f.status().StableRevision); stable != nil {
			require.NotContains(c.T, bad, sim.Image(stable.Spec.Resolved.AMIs[0].ID), "%+v", f.status())
		}
		require.NotEmpty(c.T, f.launchRevisions())
	}

	for _, unpin := range unpins {
		unpin()
	}
	f.pauseDisruption(false)
	f.editRollout(func(r *v1.Rollout) { r.Paused = false })
	c.Advance(3 * time.Hour)
	final := f.change()
	c.Until(day, c.Settled)
	if replicas() == 0 {
		assert.Empty(c.T, f.images())
		return
	}
	f.requirePhase(v1.PhaseComplete)
	assert.Equal(c.T, images{final: int(replicas())}, f.images())
	assert.True(c.T, c.AllReady())
}
