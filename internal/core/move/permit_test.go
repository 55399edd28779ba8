package move

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func asItIs(*fixture) {}

func recreate(f *fixture) { f.deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }

func leavingFor(reason v1.DisruptionReason) func(*fixture) {
	return func(f *fixture) { f.departure().Reason = reason }
}

func TestHowManyPodsOfADeploymentGoAtOnce(t *testing.T) {
	// Of 10 replicas, ordinals 4 to 9 are on the draining node.
	leavingPods := func(option ct.PodOption) func(*fixture) {
		return func(f *fixture) {
			for ordinal := 4; ordinal < 10; ordinal++ {
				option(f.pod(ordinal))
			}
		}
	}
	noRoom := func(reason v1.DisruptionReason) func(*fixture) {
		return func(f *fixture) {
			f.departure().Reason = reason
			f.stranded = true
		}
	}
	safeToEvict := func(edit ct.PodOption) func(*fixture) {
		return leavingPods(func(p *corev1.Pod) {
			edit(p)
			ct.Annotate(v1.AnnotationSafeToEvict, "true")(p)
		})
	}
	for name, tc := range map[string]struct {
		edit func(*fixture)
		want int
	}{
		"a quarter by default, rounded down":   {asItIs, 2},
		"a quarter with Recreate":              {recreate, 2},
		"maxUnavailable as a number":           {func(f *fixture) { f.maxUnavailable("4") }, 4},
		"maxUnavailable as a share":            {func(f *fixture) { f.maxUnavailable("39%") }, 3},
		"one where maxUnavailable is 0":        {func(f *fixture) { f.maxUnavailable("0") }, 1},
		"a PDB takes the strategy's place":     {func(f *fixture) { f.budget(6) }, 6},
		"none under a PDB that allows none":    {func(f *fixture) { f.budget(0) }, 0},
		"sick pods neither block nor unguard":  {func(f *fixture) { f.sicken(0, 1, 2, 3) }, 2},
		"sick pods on the node go besides":     {func(f *fixture) { f.sicken(8, 9) }, 4},
		"drift keeps to the allowance":         {leavingFor(v1.ReasonDrifted), 2},
		"expiry keeps to the allowance":        {leavingFor(v1.ReasonExpired), 2},
		"pool deletion keeps to the allowance": {leavingFor(v1.ReasonPoolDeleted), 2},
		"lack of room lifts no allowance":      {noRoom(v1.ReasonDrifted), 2},
		"all if no other pool could take them": {noRoom(v1.ReasonPoolDeleted), 6},
		"all of an interrupted node":           {leavingFor(v1.ReasonInterrupted), 6},
		"all that allow eviction":              {leavingPods(ct.Annotate(v1.AnnotationAllowEviction, "true")), 6},
		"all pods of a Job that may go":        {safeToEvict(ct.OwnedBy(cluster.KindJob)), 6},
		"all bare pods that may go":            {safeToEvict(func(p *corev1.Pod) { p.OwnerReferences = nil }), 6},
	} {
		t.Run(name, func(t *testing.T) {
			f := withDeployment(6, 4)
			tc.edit(f)
			permit := f.pass()
			assert.Len(t, permit.Evict, tc.want)
			assert.Len(t, slices.Concat(permit.Blocked, permit.Refused), 6-tc.want, "each pod that stays has a reason")
		})
	}
}

func TestEachReadySuccessorLetsAnotherPodGo(t *testing.T) {
	f := withDeployment(4, 4)
	f.sicken(0)
	chosen := f.pass().Evict
	require.Len(t, chosen, 2)
	assert.Equal(t, chosen, f.evict(), "the same pods are offered until they have gone")
	assert.Empty(t, f.evict(), "their successors are yet to be created")

	first, second := f.successor(f.fresh), f.successor(f.fresh)
	assert.Empty(t, f.evict(), "their successors are starting")

	crashSince(second, f.now)
	f.turnReady(first)
	assert.Len(t, f.evict(), 1, "a successor that crashes still counts")
}

func TestAPodThatIsStartingGetsItsTime(t *testing.T) {
	f := withDeployment(0, 7)
	*f.deployment.Spec.Replicas++
	f.successor(f.old)
	f.wait(10*time.Minute - time.Second)
	assert.Empty(t, f.evict())
	f.wait(time.Second)
	assert.Len(t, f.evict(), 1)
}

func TestWhenASingleReplicaGetsItsSuccessorFirst(t *testing.T) {
	volume := func(mode corev1.PersistentVolumeAccessMode) func(*fixture) {
		return func(f *fixture) {
			f.Add(&corev1.PersistentVolumeClaim{ObjectMeta: webMeta(), Spec: corev1.PersistentVolumeClaimSpec{AccessModes: []corev1.PersistentVolumeAccessMode{mode}}})
			f.pod(0).Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "web"}}}}
		}
	}
	noSurge := func(f *fixture) {
		f.deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt(0))}
	}
	for name, tc := range map[string]struct {
		edit   func(*fixture)
		surges bool
	}{
		"surges by default":                          {asItIs, true},
		"surges under a PDB that allows nothing":     {func(f *fixture) { f.budget(0) }, true},
		"surges with a ReadWriteMany volume":         {volume(corev1.ReadWriteMany), true},
		"does not surge with a ReadWriteOnce volume": {volume(corev1.ReadWriteOnce), false},
		"does not surge with Recreate":               {recreate, false},
		"does not surge with a maxSurge of 0":        {noSurge, false},
		"does not surge if the pod opts out":         {func(f *fixture) { ct.Annotate(v1.AnnotationSurge, "false")(f.pod(0)) }, false},
		"does not surge if the pool opts out":        {func(f *fixture) { f.pool.Spec.Disruption.SurgeSingleReplicas = new(false) }, false},
		"does not surge if the node drains first":    {func(f *fixture) { f.departure().DrainFirst = true }, false},
		"does not surge if the pod is sick":          {func(f *fixture) { f.sicken(0) }, false},
		"does not surge with a second replica":       {func(f *fixture) { f.scaleUp(f.other, 1) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := withDeployment(1, 0)
			tc.edit(f)
			permit := f.pass()
			assert.Len(t, slices.Concat(permit.Surge, permit.Evict), 1)
			assert.Equal(t, tc.surges, len(permit.Surge) == 1)
		})
	}
}

func TestASingleReplicaServesUntilItsSuccessorHasSettled(t *testing.T) {
	f := withDeployment(1, 0)
	require.Len(t, f.pass().Surge, 1)
	cluster.Supersede(f.pod(0), f.now)
	assert.Empty(t, f.evict(), "there is no successor")

	successor := f.successor(f.fresh)
	f.wait(time.Hour)
	assert.Empty(t, f.evict(), "the successor is not Ready")

	f.turnReady(successor)
	f.wait(9 * time.Second)
	assert.Empty(t, f.evict(), "the successor may yet crash")
	f.wait(time.Second)
	assert.Len(t, f.evict(), 1)
}

func TestStatefulSetOrder(t *testing.T) {
	// web-0 stays, and web-1 and web-2 are on the draining node.
	for name, tc := range map[string]struct {
		edit   func(*fixture)
		evicts int
		heldBy string
	}{
		"one pod goes at a time":           {asItIs, 1, BlockedByAllowance},
		"a sick lower ordinal stops all":   {func(f *fixture) { f.sicken(0) }, 0, BlockedByOrder},
		"a lower ordinal may yet be Ready": {func(f *fixture) { setReady(f.pod(0), corev1.ConditionFalse, f.now) }, 0, BlockedByAllowance},
		"a PDB does not lift the order": {func(f *fixture) {
			f.sicken(0)
			f.budget(2)
		}, 0, BlockedByOrder},
		"a lower ordinal that is missing is waited for": {func(f *fixture) {
			f.budget(2)
			f.remove(f.pod(0).Name)
		}, 0, BlockedByAllowance},
		"a pod that was chosen waits too": {func(f *fixture) {
			f.pass()
			f.sicken(0)
		}, 0, BlockedByAllowance},
		"a sick higher ordinal stops none": {func(f *fixture) {
			f.scaleUp(f.other, 8)
			f.sicken(10)
		}, 1, BlockedByAllowance},
		"Parallel has no order": {func(f *fixture) {
			f.sicken(0)
			f.statefulSet.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		}, 1, BlockedByAllowance},
	} {
		t.Run(name, func(t *testing.T) {
			f := withStatefulSet(2, 1)
			tc.edit(f)
			permit := f.pass()
			assert.Len(t, permit.Evict, tc.evicts)
			require.Len(t, permit.Blocked, 2-tc.evicts)
			assert.Equal(t, tc.heldBy, permit.Blocked[0].Kind)
		})
	}
}

func TestWhenTheOldNodeIsKept(t *testing.T) {
	readyFor := func(d time.Duration) func(*fixture) {
		return func(f *fixture) {
			f.turnReady(f.successor(f.fresh))
			f.wait(d)
		}
	}
	for name, tc := range map[string]struct {
		edit func(*fixture)
		kept bool
	}{
		"kept while there is no successor":      {asItIs, true},
		"kept while the successor starts":       {func(f *fixture) { f.successor(f.fresh) }, true},
		"kept while the successor crashes":      {func(f *fixture) { crashSince(f.successor(f.fresh), f.now) }, true},
		"kept while the successor settles":      {readyFor(9 * time.Second), true},
		"not kept for a pod that was sick":      {readyFor(10 * time.Second), false},
		"not kept once the workload is smaller": {func(f *fixture) { *f.deployment.Spec.Replicas-- }, false},
		"not kept if it drains first":           {func(f *fixture) { f.departure().DrainFirst = true }, false},
		"not kept once it has been interrupted": {leavingFor(v1.ReasonInterrupted), false},
		"kept while minReadySeconds is not over": {func(f *fixture) {
			f.deployment.Spec.MinReadySeconds = 60
			readyFor(59 * time.Second)(f)
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := withDeployment(1, 3)
			f.sicken(0)
			require.Len(t, f.evict(), 1)
			tc.edit(f)
			assert.Equal(t, tc.kept, f.awaited())
		})
	}
}

// Several nodes drain at once, while successors are created, crash and turn Ready in any order.
func TestDrainsTogetherKeepToTheAllowanceAndFinish(t *testing.T) {
	const passes = 150
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		f := withDeployment(2, random.IntN(4))
		for i := range 1 + random.IntN(3) {
			f.scaleUp(f.draining(fmt.Sprint("old-", i)), 1+random.IntN(4))
		}
		replicas, percent := f.created, random.IntN(60)
		f.maxUnavailable(fmt.Sprint(percent, "%"))
		allowance := max(1, replicas*percent/100)
		for ordinal := range replicas {
			if random.IntN(5) == 0 {
				f.sicken(ordinal)
			}
		}
		web := cluster.WorkloadOf(f.pod(0))
		before := ReadyPods(f.Snapshot(), web)

		// wasReady has an entry for each pod that has left and has no successor. That of a sick pod is sick too.
		var wasReady []bool
		var starting []*corev1.Pod
		for range passes {
			for _, p := range f.evict() {
				wasReady = append(wasReady, p.Ready())
			}
			ready := ReadyPods(f.Snapshot(), web)
			require.GreaterOrEqual(t, ready, before-allowance, "seed %d", seed)
			if before == ready && len(wasReady) == 0 {
				break
			}
			f.wait(time.Duration(1+random.IntN(20)) * time.Second)
			if len(wasReady) > 0 && random.IntN(2) == 0 {
				pod := f.successor(f.fresh)
				if wasReady[0] {
					starting = append(starting, pod)
				}
				if !wasReady[0] || random.IntN(4) == 0 {
					crashSince(pod, f.now)
				}
				wasReady = wasReady[1:]
			}
			if len(starting) > 0 && random.IntN(2) == 0 {
				f.turnReady(starting[0])
				starting = starting[1:]
			}
		}
		s := f.Snapshot()
		assert.Equal(t, before, ReadyPods(s, web), "seed %d", seed)
		assert.False(t, slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool { return n.Leaving() && len(n.Pods) > 0 }), "seed %d: pods are left", seed)
	}
}

func TestAnOpenFailedMoveBlocksTheWorkload(t *testing.T) {
	f := withDeployment(2, 6)
	f.pool.Status.FailedMoves = []v1.FailedMove{{Workload: cluster.WorkloadOf(f.pod(0)), State: v1.MoveUnrecovered, At: metav1.NewTime(f.now)}}
	permit := f.pass()
	require.Len(t, permit.Blocked, 2)
	assert.Equal(t, BlockedByFailedMove, permit.Blocked[0].Kind)
}

func TestAReplicaThatTookTheReplacementsRoomStandsInUnlessThePoolGrows(t *testing.T) {
	for launching, kept := range map[string]bool{"p": true, "another": false} {
		f := withDeployment(1, 1)
		f.departure().Replacements = []string{f.fresh.Claim.Name}
		f.scaleUp(f.fresh, 1)
		f.departure().StartedAt.Time = f.now.Add(time.Second)
		f.Claim("starting", v1.NodeClaimSpec{NodePool: launching})
		require.Len(t, f.evict(), 1)
		assert.Equal(t, kept, f.awaited(), "with a launch in pool %s", launching)
	}
}
