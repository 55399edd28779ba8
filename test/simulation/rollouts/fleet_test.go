package rollouts_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/standin"
)

const (
	// first is the image that every fleet starts on.
	first = sim.Image(sim.FirstRelease)
	// wholeNode is a request of which an m5.large has room for one, and sliver fits beside it many times.
	wholeNode = "1500m"
	sliver    = "10m"
	// defaultBake is the default of spec.rollout.bakeTime.
	defaultBake = 5 * time.Minute
	// longEnough is far more than a rollout of a few nodes takes at the default pace.
	longEnough = 2 * time.Hour
	day        = 24 * time.Hour
)

// fleet is a cluster with the class and the pool "main", in which each pod of the Deployment "web" needs a node.
type fleet struct {
	*sim.Cluster
	// ended lists the machines that had joined and have stopped running, in that order.
	ended []*standin.Machine
}

// images counts instances by image.
type images = map[sim.Image]int

// run runs a test on a fleet whose first image has baked.
func run(t *testing.T, nodes int32, spec v1.Rollout, test func(f *fleet)) {
	t.Helper()
	sim.Run(t, 1, func(c *sim.Cluster) {
		f := newFleet(c, nodes, spec)
		f.rest()
		test(f)
	})
}

func newFleet(c *sim.Cluster, nodes int32, spec v1.Rollout) *fleet {
	f := &fleet{Cluster: c}
	c.Kubelets.OnEnd = append(c.Kubelets.OnEnd, func(m *standin.Machine) {
		if m.NodeName != "" {
			f.ended = append(f.ended, m)
		}
	})
	pool := sim.Pool("main")
	pool.Spec.Rollout = spec
	c.Create(sim.Settings(), sim.Class("main"), pool, sim.Deployment("web", nodes, wholeNode, sim.InPool("main")))
	return f
}

// addPool adds a pool of the class "main", and a Deployment of the pool's name that fills it.
func (f *fleet) addPool(name string, nodes int32) {
	pool := sim.Pool(name)
	pool.Spec.Template.Spec.NodeClassRef.Name = "main"
	f.Create(pool, sim.Deployment(name, nodes, wholeNode, sim.InPool(name)))
}

// rest waits until all pods run and their image has baked, and forgets the machines that ended before.
func (f *fleet) rest() {
	f.T.Helper()
	f.Settle()
	f.Advance(2 * defaultBake)
	require.True(f.T, f.Settled(), f.Summary())
	f.ended = nil
}

// change points the class at a new image, and waits until the pool has seen it.
func (f *fleet) change(faults ...sim.ImageFault) sim.Image {
	f.T.Helper()
	image := f.NewImage(faults...)
	f.use(image)
	return image
}

func (f *fleet) use(image sim.Image) {
	f.T.Helper()
	before := f.status().TargetRevision
	f.UseImage("main", image)
	f.Await(time.Minute, "a new target", func() bool { return f.status().TargetRevision != before })
}

func (f *fleet) status() v1.RolloutStatus { return f.Pool("main").Status.Rollout }

func (f *fleet) launchRevisions() []string { return f.Pool("main").Status.LaunchRevisions }

func (f *fleet) editRollout(edit func(*v1.Rollout)) {
	f.T.Helper()
	sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) { edit(&pool.Spec.Rollout) })
}

// restart is `tenon rollout restart`.
func (f *fleet) restart() {
	sim.Edit(f.Cluster, "main", func(pool *v1.NodePool) {
		metav1.SetMetaDataAnnotation(&pool.ObjectMeta, v1.AnnotationRolloutRestart, time.Now().UTC().Format(time.RFC3339))
	})
}

// pauseDisruption keeps all nodes where they are. Rollouts still release and judge them.
func (f *fleet) pauseDisruption(paused bool) {
	sim.Edit(f.Cluster, v1.ClusterSettingsName, func(settings *v1.ClusterSettings) {
		metav1.SetMetaDataAnnotation(&settings.ObjectMeta, v1.AnnotationPaused, strconv.FormatBool(paused))
	})
}

func (f *fleet) scaleUp() {
	f.Scale("web", *sim.Get[*appsv1.Deployment](f.Cluster, "web").Spec.Replicas+1)
}

// pin gives a node a pod that no other node can run, and returns the way to remove it.
func (f *fleet) pin(node string) (unpin func()) {
	f.T.Helper()
	sim.Edit(f.Cluster, node, func(n *corev1.Node) { n.Labels["pinned"] = node })
	pinned := sim.Deployment("pinned-"+strconv.Itoa(len(sim.List[*appsv1.Deployment](f.Cluster))), 1, sliver, sim.Selecting("pinned", node))
	f.Create(pinned)
	return func() { f.Delete(pinned) }
}

func (f *fleet) setReady(node string, status corev1.ConditionStatus) {
	f.T.Helper()
	f.SetCondition(node, corev1.NodeReady, status)
}

func imageOf(i *awssim.Instance) sim.Image {
	if i.Image.Release != "" {
		return sim.Image("al2023@" + i.Image.Release)
	}
	return sim.Image(i.Image.ID)
}

func (f *fleet) images() images {
	counts := images{}
	for _, i := range f.AWS.Instances() {
		if i.Alive() {
			counts[imageOf(&i)]++
		}
	}
	return counts
}

// endedImages counts the machines that have ended.
func (f *fleet) endedImages() images {
	counts := images{}
	for _, m := range f.ended {
		counts[imageOf(&m.Instance)]++
	}
	return counts
}

// on returns the claims that have a node of the image, oldest first.
func (f *fleet) on(image sim.Image) []*v1.NodeClaim {
	claims := slices.DeleteFunc(f.Claims(""), func(claim *v1.NodeClaim) bool {
		return claim.Status.NodeName == "" || !image.Runs(&f.Machine(claim.Status.NodeName).Instance)
	})
	slices.SortStableFunc(claims, func(a, b *v1.NodeClaim) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return claims
}

// oldestOn returns the name of the oldest node of the image.
func (f *fleet) oldestOn(image sim.Image) string {
	f.T.Helper()
	claims := f.on(image)
	require.NotEmpty(f.T, claims, "no node runs %s", image)
	return claims[0].Status.NodeName
}

func (f *fleet) cordoned(node string) bool {
	return sim.Get[*corev1.Node](f.Cluster, node).Spec.Unschedulable
}

func (f *fleet) bakedImages() []sim.Image {
	var baked []sim.Image
	for _, b := range f.Pool("main").Status.BakedImages {
		baked = append(baked, imageOf(&awssim.Instance{Image: awssim.Image{ID: b.ID, Release: strings.TrimPrefix(b.Release, "al2023@")}}))
	}
	return baked
}

// awaitBake waits until a wave has replaced its nodes and bakes.
func (f *fleet) awaitBake(wave int32) {
	f.T.Helper()
	f.Await(longEnough, "the bake of wave "+strconv.Itoa(int(wave)), func() bool {
		return f.status().Wave == wave && f.status().Phase == v1.PhaseBaking
	})
}

func (f *fleet) requirePhase(phase v1.RolloutPhase) {
	f.T.Helper()
	require.Equal(f.T, phase, f.status().Phase, f.Summary())
}
