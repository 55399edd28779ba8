package previews_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/frontend/livepreview"
	"github.com/tenon-sh/tenon/test/simulation/sim"
)

const (
	// restTime outlasts every wait that the fleets here have, such as a budget's schedule.
	restTime  = 25 * time.Minute
	restLimit = 6 * time.Hour
)

// apply writes a change, and previews it on a reading from before. The controller sees none of it until time passes.
type apply struct {
	*sim.Cluster
	fleet *livepreview.Fleet
	// pools and classes name the objects that are written. The API server gives them their defaults.
	pools, classes []string
	change         preview.Change
}

func beginApply(c *sim.Cluster) *apply {
	return &apply{Cluster: c, fleet: read(c), change: preview.Change{Renamed: map[string]string{}}}
}

func read(c *sim.Cluster) *livepreview.Fleet {
	fleet, err := livepreview.Read(c.T.Context(), c.Client, c.AWSClients(), c.Identity())
	require.NoError(c.T, err)
	return fleet
}

func (a *apply) removes(pool string) bool {
	return slices.Contains(a.change.Deleted, pool) || slices.Contains(a.change.Recreated, pool)
}

func (a *apply) editPool(name string, edit func(*v1.NodePool)) {
	sim.Edit(a.Cluster, name, edit)
	a.pools = append(a.pools, name)
}

func (a *apply) editClass(name string, edit func(*v1.EC2NodeClass)) {
	sim.Edit(a.Cluster, name, edit)
	a.classes = append(a.classes, name)
}

func (a *apply) editSettings(edit func(*v1.ClusterSettingsSpec)) {
	sim.Edit(a.Cluster, v1.ClusterSettingsName, func(settings *v1.ClusterSettings) { edit(&settings.Spec) })
	a.change.Settings = sim.Get[*v1.ClusterSettings](a.Cluster, v1.ClusterSettingsName)
}

func (a *apply) createPool(pool *v1.NodePool) {
	a.Create(pool)
	a.pools = append(a.pools, pool.Name)
}

func (a *apply) deletePool(name string) {
	a.Delete(a.Pool(name).DeepCopy())
	a.change.Deleted = append(a.change.Deleted, name)
}

func (a *apply) declaration(of, name string) *v1.NodePool {
	return &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *a.Pool(of).Spec.DeepCopy()}
}

// renamePool deletes the old pool once the new one is Ready, as the Terraform provider does.
func (a *apply) renamePool(from, to string) {
	a.createPool(a.declaration(from, to))
	a.change.Deleted = append(a.change.Deleted, from)
	a.change.Renamed[from] = to
	ready := func() bool { return meta.IsStatusConditionTrue(a.Pool(to).Status.Conditions, v1.ConditionReady) }
	a.once(ready, func() { a.Delete(a.Pool(from).DeepCopy()) })
}

func (a *apply) recreatePool(name string) {
	again := a.declaration(name, name)
	a.change.Pools = append(a.change.Pools, again.DeepCopy())
	a.change.Recreated = append(a.change.Recreated, name)
	a.Delete(a.Pool(name).DeepCopy())
	a.once(func() bool { return a.Pool(name) == nil }, func() { a.Create(again) })
}

// once takes the apply's next step a second after the condition first holds.
func (a *apply) once(condition func() bool, step func()) {
	done := false
	a.OnChange(func() {
		if !done && condition() {
			done = true
			a.After(time.Second, step)
		}
	})
}

func (a *apply) preview() preview.Result {
	for _, name := range a.pools {
		a.change.Pools = append(a.change.Pools, a.Pool(name))
	}
	for _, name := range a.classes {
		a.change.Classes = append(a.change.Classes, sim.Get[*v1.EC2NodeClass](a.Cluster, name))
	}
	return a.fleet.Preview(a.T.Context(), a.change)
}

// rest lets time pass until no node has come or gone and no wave has begun for a while. It reports whether that came to be.
func rest(c *sim.Cluster) bool {
	state := func() string {
		var text strings.Builder
		for _, claim := range c.Claims("") {
			fmt.Fprint(&text, claim.Name, claim.Leaving())
		}
		for _, pool := range sim.List[*v1.NodePool](c) {
			fmt.Fprint(&text, pool.Status.Rollout.Wave, pool.Status.Rollout.BakedWaves)
		}
		return text.String()
	}
	last, since := state(), time.Now()
	for limit := time.Now().Add(restLimit); time.Now().Before(limit); {
		c.Advance(time.Minute)
		if now := state(); now != last {
			last, since = now, time.Now()
		}
		if time.Since(since) >= restTime {
			return true
		}
	}
	return false
}

// costOf returns what the fleet costs at today's prices. A claim has the price of its launch, which an overlay may have changed since.
func costOf(c *sim.Cluster) float64 {
	if settings := sim.Get[*v1.ClusterSettings](c, v1.ClusterSettingsName); settings == nil || len(settings.Spec.Overlays) == 0 {
		return c.Cost()
	}
	return *read(c).Preview(c.T.Context(), preview.Change{}).Total.CostPerHourBefore
}
