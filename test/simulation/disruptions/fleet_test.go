package disruptions_test

import (
	"flag"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/scheduler/workload"
	"github.com/tenon-sh/tenon/test/simulation/sim"
	"github.com/tenon-sh/tenon/test/simulation/sim/apiserver"
)

var (
	measure = flag.Bool("measure", false, "run the measurements at the sizes that docs/benchmarks.md reports")
	seeds   = flag.Uint64("seeds", 1, "how many seeds each random test runs")
)

const (
	// restTime is longer than the default consolidateAfter, so a fleet that stays put for so long has settled.
	restTime = 8 * time.Minute
	// restLimit is far longer than any fleet here takes to settle.
	restLimit = 12 * time.Hour
)

// size describes a fleet that runs the workload "deployments". A maxCPUs of 0 allows types of any size.
type size struct{ pods, maxCPUs int }

func (s size) String() string { return fmt.Sprintf("pods=%d,maxCPUs=%d", s.pods, s.maxCPUs) }

func measuredSizes() []size { return []size{{1000, 0}, {1000, 16}, {10_000, 0}} }

func (s size) pool() *v1.NodePool {
	pool := sim.Pool("main")
	requirements := workload.Requirements()
	if s.maxCPUs > 0 {
		requirements = append(requirements, clustertest.Require(v1.LabelInstanceCPU, v1.OpLte, fmt.Sprint(s.maxCPUs)))
	}
	pool.Spec.Template.Spec.Requirements = requirements
	return pool
}

// fleet is a cluster with the class and the pool "main", which counts what Tenon does to it.
type fleet struct {
	*sim.Cluster
	// departures counts the voluntary departures that have started, and evictions the pods that Tenon has removed.
	departures, evictions int
	// moves holds how often a pod and those that it succeeds have been removed. A new pod succeeds
	// the first of its workload that is in unreplaced.
	moves      map[types.UID]int
	unreplaced map[string][]int
	removed    sets.Set[types.UID]
	mostMoves  int
	// claimsChangedAt is when a claim last came, went or was on its way out.
	claimsChangedAt time.Time
}

// deploy runs a workload on a new pool, and counts from the moment that all of it is Ready.
func deploy(c *sim.Cluster, pool *v1.NodePool, load workload.Workload) *fleet {
	c.T.Helper()
	c.Create(sim.Class("main"), pool)
	for i, d := range load {
		c.Create(sim.Deployment(fmt.Sprint("app-", i), int32(d.Replicas), fmt.Sprint(d.MilliCPU, "m"), sim.Memory(fmt.Sprint(d.MemoryMiB, "Mi"))))
	}
	f := &fleet{Cluster: c, moves: map[types.UID]int{}, unreplaced: map[string][]int{}, removed: sets.New[types.UID]()}
	f.poll("the workload to run", c.Settled)
	c.Store.Watch(f.changed)
	return f
}

// poll is Await for conditions that cost too much to test after every write.
func (f *fleet) poll(what string, condition func() bool) {
	f.T.Helper()
	for deadline := time.Now().Add(restLimit); !condition(); f.Advance(30 * time.Second) {
		if time.Now().After(deadline) {
			require.FailNow(f.T, "waited in vain for "+what, f.Summary())
		}
	}
}

// rest waits until no node has come or gone for restTime, and all pods are Ready.
func (f *fleet) rest() {
	f.T.Helper()
	f.claimsChangedAt = time.Now()
	f.poll("the fleet to settle", func() bool { return time.Since(f.claimsChangedAt) > restTime && f.Settled() })
}

func (f *fleet) changed(change apiserver.Change) {
	switch obj := change.Object().(type) {
	case *corev1.Pod:
		f.podChanged(change, obj)
	case *v1.NodeClaim:
		if change.Old == nil || obj.Leaving() {
			f.claimsChangedAt = time.Now()
		}
		if startsToLeave(change) != nil {
			f.departures++
		}
	}
}

func (f *fleet) podChanged(change apiserver.Change, pod *corev1.Pod) {
	app := pod.Labels[sim.AppLabel]
	// A pod that gets its successor first is taken out of its ReplicaSet before it is deleted.
	gone := change.New == nil || pod.DeletionTimestamp != nil || pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] == ""
	switch {
	case change.Old == nil && len(f.unreplaced[app]) > 0:
		f.moves[pod.UID] = f.unreplaced[app][0]
		f.unreplaced[app] = f.unreplaced[app][1:]
	case gone && change.Actor == sim.Tenon && !f.removed.Has(pod.UID):
		f.removed.Insert(pod.UID)
		f.evictions++
		f.moves[pod.UID]++
		f.mostMoves = max(f.mostMoves, f.moves[pod.UID])
		f.unreplaced[app] = append(f.unreplaced[app], f.moves[pod.UID])
	}
}

// startsToLeave returns the claim whose voluntary departure a change begins, or nil.
func startsToLeave(change apiserver.Change) *v1.NodeClaim {
	old, _ := change.Old.(*v1.NodeClaim)
	claim, _ := change.New.(*v1.NodeClaim)
	if old == nil || claim == nil || old.Status.Departure != nil || claim.Status.Departure == nil || !claim.Status.Departure.Reason.Voluntary() {
		return nil
	}
	return claim
}

// startsToDrain returns the claim whose voluntary departure a change takes past the wait for replacements, or nil.
func startsToDrain(change apiserver.Change) *v1.NodeClaim {
	old, _ := change.Old.(*v1.NodeClaim)
	claim, _ := change.New.(*v1.NodeClaim)
	if old == nil || claim == nil || claim.Status.Departure == nil {
		return nil
	}
	was, is := old.Status.Departure, claim.Status.Departure
	if is.Reason.Voluntary() && !is.Tentative() && (was == nil || was.Tentative()) {
		return claim
	}
	return nil
}

// scaleIn scales the pods' Deployments down, so that these very pods go.
func scaleIn(c *sim.Cluster, pods []*corev1.Pod) {
	counts := map[string]int32{}
	for _, pod := range pods {
		sim.Edit(c, pod.Name, func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, corev1.PodDeletionCost, "-1") })
		counts[pod.Labels[sim.AppLabel]]++
	}
	for _, d := range sim.List[*appsv1.Deployment](c) {
		if counts[d.Name] > 0 {
			c.Scale(d.Name, max(0, *d.Spec.Replicas-counts[d.Name]))
		}
	}
}

// shuffledPods returns all pods in an order that the seed decides.
func (f *fleet) shuffledPods() []*corev1.Pod {
	pods := slices.Clone(sim.List[*corev1.Pod](f.Cluster))
	f.Rand.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	return pods
}
