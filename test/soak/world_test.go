package soak_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/kubelet"
	"github.com/tenon-sh/tenon/test/harness"
	"github.com/tenon-sh/tenon/test/soak/observer"
)

// The pools. All but the last share a class.
const (
	steady    = "steady"
	spot      = "spot"
	windowed  = "windowed"
	terraform = "terraform"
)

const (
	clusterBudget = 4
	foreignTag    = "example.com/foreign"
)

// rules are what the pools declare and the observer holds them to.
type rules struct {
	pools  map[string]observer.Pool
	window v1.Window
}

func usualRules() rules {
	return rules{
		pools: map[string]observer.Pool{
			steady:    {Budget: 2, Limit: 6, Surge: 2},
			spot:      {Budget: 3, Limit: 8, Surge: 2, ExpireAfter: 3 * time.Minute},
			windowed:  {Budget: 1, Limit: 3, Surge: 1, Open: func(t time.Time) bool { return t.Second() < 40 }},
			terraform: {Budget: 1, Limit: 1, Surge: 1},
		},
		window: v1.Window{Schedule: "* * * * *", Duration: "40s"},
	}
}

// prices are EC2's for the types in use. Spot costs half, in the account as in the controller's fallback.
func prices() map[string]float64 {
	return map[string]float64{"m5.large": 0.096, "m5.xlarge": 0.192, "c5.large": 0.085, "c5.xlarge": 0.17, "r5.large": 0.126}
}

// world is a sandbox with pools and workloads, and its observer.
type world struct {
	*harness.Test
	observer *observer.Observer
	// journal says what was done when, to be read beside the hosts' logs.
	journal *log.Logger

	class *v1.EC2NodeClass
	pools map[string]*v1.NodePool
	// apps come and go.
	apps      []*appsv1.Deployment
	reclaimed sync.Map
}

func newWorld(t *testing.T, r rules, surplusLife time.Duration) *world {
	h := harness.New(t, harness.Options{CRDs: true, Sandbox: sandbox.Config{
		Seed: *seed, AWS: awssim.Behavior{Throttle: 1, StopTime: 300 * time.Millisecond, DuplicateEvents: true},
		Kubelet: kubelet.Behavior{BootTime: time.Second, BootJitter: time.Second},
	}})
	file, err := os.Create(filepath.Join(h.Dir, "soak.log"))
	require.NoError(t, err)
	t.Cleanup(func() { file.Close() })
	w := &world{Test: h, journal: log.New(file, "", log.Ltime|log.Lmicroseconds), class: h.Class(), pools: map[string]*v1.NodePool{}}
	for name, price := range prices() {
		for _, zone := range awssim.Zones() {
			h.AWS.SetSpotPrice(name, zone, price/2)
		}
	}
	w.launchForeignInstances()
	w.observer, err = observer.Start(t.Context(), observer.Config{
		Etcd: h.ControlPlane.EtcdURL(), Instances: w.instances, Pools: r.pools, ClusterBudget: clusterBudget,
		Workloads: workloads(), BadImage: w.isBad, Sick: sick, SurplusLife: surplusLife,
	})
	require.NoError(t, err)
	w.declarePools(r)
	w.deployApps()
	return w
}

func (w *world) declarePools(r rules) {
	settings := &v1.ClusterSettings{ObjectMeta: metav1.ObjectMeta{Name: v1.ClusterSettingsName}}
	settings.Spec.Interruption = &v1.Interruption{Queue: awssim.Queue}
	settings.Spec.Disruption.Budgets = []v1.Budget{{Nodes: strconv.Itoa(clusterBudget)}}
	w.UseNewImage(w.class, awssim.ImageFault{})
	w.Create(settings, w.class)
	for name, types := range map[string][]string{steady: {"m5.large", "m5.xlarge"}, spot: {"c5.large", "c5.xlarge"}, windowed: {"r5.large"}} {
		pool, own := w.Pool(types...), r.pools[name]
		pool.Name, w.pools[name] = name, pool
		pool.Spec.Limits = corev1.ResourceList{v1.ResourceNodes: *resource.NewQuantity(int64(own.Limit), resource.DecimalSI)}
		pool.Spec.Template.Spec.StartupTimeout = "1m"
		pool.Spec.Disruption.ConsolidateAfter, pool.Spec.Disruption.Budgets = "5s", []v1.Budget{{Nodes: strconv.Itoa(own.Budget)}}
		pool.Spec.Rollout = v1.Rollout{StartDelay: "1s", BakeTime: "4s", MaxSurge: new(intstr.FromInt(own.Surge)), Gates: v1.Gates{Toleration: "2s"}}
	}
	harness.Require(w.pools[spot], harness.In(v1.LabelCapacityType, v1.CapacitySpot, v1.CapacityOnDemand))
	w.pools[spot].Spec.Template.Spec.ExpireAfter = v1.DurationOrNever(r.pools[spot].ExpireAfter.String())
	w.pools[windowed].Spec.Disruption.Windows = []v1.Window{r.window}
	w.Create(w.pools[steady], w.pools[spot], w.pools[windowed])
}

// launchForeignInstances adds instances that come as close to being the cluster's as they can.
func (w *world) launchForeignInstances() {
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}}
	w.Get(system)
	image := w.AWS.AddImage(awssim.Image{}).ID
	for owner, tags := range map[string]map[string]string{
		"karpenter":       {"karpenter.sh/nodepool": steady, "kubernetes.io/cluster/" + awssim.ClusterName: "owned"},
		"a rebuilt one":   {v1.TagCluster: awssim.ClusterName, v1.TagNodePool: steady, v1.TagClusterUID: "other", v1.TagClusterEndpoint: w.ControlPlane.Endpoint},
		"a restored copy": {v1.TagCluster: awssim.ClusterName, v1.TagNodePool: steady, v1.TagClusterUID: string(system.UID), v1.TagClusterEndpoint: "https://other.example.com"},
	} {
		tags[foreignTag] = owner
		w.Launch(harness.Launch{Type: "m5.large", Image: image, Subnet: w.AWS.Subnets()[0].ID, Profile: awssim.NodeProfile, Tags: tags})
	}
}

func (w *world) instances() (all []observer.Instance) {
	list := prices()
	for _, i := range w.AWS.AllInstances() {
		_, reclaimed := w.reclaimed.Load(i.ID)
		seen := observer.Instance{
			ID: i.ID, Image: i.Image.ID, Zone: i.Zone, Tags: i.Tags, Price: list[i.Type], Foreign: i.Tags[foreignTag] != "",
			Alive: i.Alive(), Ended: i.StateReason == "Client.UserInitiatedShutdown", Reclaimed: reclaimed, BadImage: i.Image.Fault != awssim.ImageFault{},
		}
		if i.Spot {
			seen.Price /= 2
		}
		all = append(all, seen)
	}
	return all
}

func (w *world) isBad(image string) bool {
	return slices.ContainsFunc(w.AWS.Images(), func(i awssim.Image) bool { return i.ID == image && i.Fault != awssim.ImageFault{} })
}

// change edits an object, unless the API server is away just now.
func (w *world) change(ctx context.Context, object client.Object, edit func()) bool {
	err := w.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
	if err == nil {
		before := object.DeepCopyObject().(client.Object)
		edit()
		err = w.Client.Patch(ctx, object, client.MergeFrom(before))
	}
	return err == nil
}

// churn scales the apps, at times beyond their pools' limits.
func (w *world) churn() map[string]step {
	steps := map[string]step{}
	for _, d := range w.apps {
		steps["scale "+d.Name] = func(ctx context.Context, random *rand.Rand) bool {
			return w.change(ctx, d, func() { d.Spec.Replicas = new(random.Int32N(9)) })
		}
	}
	return steps
}

// calmDown leaves no more pods than fit under the limits.
func (w *world) calmDown() {
	for _, d := range w.apps {
		w.Update(d, func() { d.Spec.Replicas = new(min(*d.Spec.Replicas, 1)) })
	}
}

func (w *world) edits() map[string]step {
	image := func(fault awssim.ImageFault) step {
		return func(ctx context.Context, _ *rand.Rand) bool {
			return w.change(ctx, w.class, func() { w.journal.Println("image", w.UseNewImage(w.class, fault)) })
		}
	}
	return map[string]step{
		"good image":             image(awssim.ImageFault{}),
		"another good image":     image(awssim.ImageFault{}),
		"image that never joins": image(awssim.ImageFault{NeverJoins: true}),
		"image that crashes":     image(awssim.ImageFault{CrashesPods: true}),
		"sick pod":               w.sicken,
		"tag": func(ctx context.Context, random *rand.Rand) bool {
			return w.change(ctx, w.class, func() { w.class.Spec.Tags = map[string]string{"edit": fmt.Sprint(random.Uint32())} })
		},
		"zones": func(ctx context.Context, random *rand.Rand) bool {
			pool := w.pools[pick(random, slices.Sorted(maps.Keys(w.pools)))]
			zones, out := awssim.Zones(), random.IntN(len(awssim.Zones()))
			return w.change(ctx, pool, func() {
				harness.Require(pool, harness.In(corev1.LabelTopologyZone, slices.Delete(zones, out, out+1)...))
			})
		},
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
