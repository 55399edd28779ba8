package cluster_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	ct "github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func snapshotOf(m *cluster.Cache) *cluster.Snapshot {
	return m.Snapshot(func(*v1.NodePool, *v1.NodePoolRevision) []*catalog.InstanceType { return nil })
}

func cacheOf(c *ct.Cluster) *cluster.Cache {
	m := cluster.NewCache()
	for _, obj := range c.Objects {
		m.Set(obj)
	}
	return m
}

func TestNodesJoinClaimsByInstance(t *testing.T) {
	c := ct.New()
	c.Node("claim", c.Pool("default"), "S", ct.ZoneA).Node.Name = "ip-10"
	c.Claim("unlaunched", v1.NodeClaimSpec{NodePool: "default", Revision: "default-1", InstanceTypes: []string{"S", "L"},
		Zones: []string{ct.ZoneB}, CapacityTypes: []string{v1.CapacityOnDemand}})
	c.Add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "foreign"}}, ct.Bind(ct.Pod("a", "1"), "ip-10"),
		ct.Pod("done", "1", func(p *corev1.Pod) { p.Spec.NodeName, p.Status.Phase = "ip-10", corev1.PodSucceeded }))
	s := c.Snapshot()
	require.Len(t, s.Nodes, 3)
	assert.Same(t, s.Node("claim"), s.Node("ip-10"))
	assert.Equal(t, cluster.Resources{CPU: 1000, Pods: 1}, s.Node("ip-10").Requested)
	assert.Nil(t, s.Node("foreign").Claim)

	n := s.Node("unlaunched")
	assert.Equal(t, [2]int64{2000, 8000}, [2]int64{n.Allocatable().CPU, n.Capacity().CPU}, "the least room and the most capacity")
	assert.Equal(t, ct.ZoneB, n.Zone())
	assert.Len(t, n.UndecidedLabels[corev1.LabelInstanceTypeStable], 2)
}

func TestSnapshotsShareWhatIsUnchangedAndNeverChange(t *testing.T) {
	c := ct.New()
	pool := c.Pool("default")
	c.Node("a", pool, "S", ct.ZoneA, ct.Pod("a", "1"))
	c.Node("b", pool, "S", ct.ZoneA, ct.Pod("b", "1"))
	c.Add(&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "one"}})
	m := cacheOf(c)
	before := snapshotOf(m)
	m.Set(ct.Bind(ct.Pod("c", "1"), "b"))
	m.Set(&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "two"}})
	after := snapshotOf(m)
	assert.Same(t, before.Node("a"), after.Node("a"))
	assert.Equal(t, []int{1, 2, 1, 2}, []int{len(before.Node("b").Pods), len(after.Node("b").Pods), len(before.Volumes), len(after.Volumes)})
}

func TestPendingPodsStaySortedAndSnapshotsKeepTheirs(t *testing.T) {
	keys := func(s *cluster.Snapshot) []string {
		all := []string{}
		for _, p := range s.Pending {
			all = append(all, p.Name)
		}
		return all
	}
	random, m, present := rand.New(rand.NewPCG(1, 1)), cluster.NewCache(), sets.New[string]()
	taken := map[*cluster.Snapshot][]string{}
	for range 500 {
		if name := strconv.Itoa(random.IntN(20)); random.IntN(3) == 0 {
			m.Delete(ct.Pod(name, "1"))
			present.Delete(name)
		} else {
			m.Set(ct.Pod(name, "1"))
			present.Insert(name)
		}
		if random.IntN(4) == 0 {
			taken[snapshotOf(m)] = sets.List(present)
		}
	}
	for s, want := range taken {
		assert.Equal(t, want, keys(s))
	}
}

func TestCacheIgnoresStaleUpdates(t *testing.T) {
	claim := func(uid types.UID, version string) *v1.NodeClaim {
		return &v1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: "c", UID: uid, ResourceVersion: version}}
	}
	m := cluster.NewCache()
	held := func() (version string) {
		for _, n := range snapshotOf(m).Nodes {
			version = n.Claim.ResourceVersion
		}
		return version
	}
	m.Set(claim("first", "10"))
	m.Set(claim("first", "9"))
	assert.Equal(t, "10", held())
	m.Delete(claim("first", "11"))
	m.Set(claim("first", "10"))
	assert.Empty(t, held(), "a deleted object does not come back")
	m.Set(claim("second", "12"))
	m.Delete(claim("first", "11"))
	assert.Equal(t, "12", held(), "the deletion of an earlier namesake")
}

func TestDeclaredFeaturesOutliveTheirNodes(t *testing.T) {
	c := ct.New()
	pool := c.Pool("default")
	c.Add(ct.Revision(pool, 1))
	a, b := c.Node("a", pool, "S", ct.ZoneA), c.Node("b", pool, "S", ct.ZoneA)
	a.Node.Status.DeclaredFeatures, b.Node.Status.DeclaredFeatures = []string{"Both", "One"}, []string{"Both"}
	m := cacheOf(c)
	snapshotOf(m)
	m.Delete(a.Claim)
	m.Delete(b.Claim)
	assert.Equal(t, map[string][]string{ct.Image: {"Both"}}, snapshotOf(m).Pools[0].Launch[0].DeclaredFeatures)
}

func TestTrimKeepsWhatDecisionsRead(t *testing.T) {
	pod := ct.Pod("a", "1", ct.Apart("zone", "a"), func(p *corev1.Pod) {
		p.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "TOKEN", Value: "secret"}}
		p.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "token"}, {Name: "data", BindMountOptions: []string{"noexec"}}}
		p.Spec.Volumes = []corev1.Volume{{Name: "token"}, {Name: "data", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
	})
	whole := cluster.NewPod(pod.DeepCopy())
	_, err := cluster.Trim(pod)
	require.NoError(t, err)
	trimmed := cluster.NewPod(pod)
	assert.Empty(t, pod.Spec.Containers[0].Env)
	assert.Len(t, pod.Spec.Containers[0].VolumeMounts, 1)
	assert.Equal(t, []string{"a-data"}, trimmed.VolumeClaims)
	assert.Equal(t, whole.Requests, trimmed.Requests)
	assert.Equal(t, whole.TopologyTerms, trimmed.TopologyTerms)
}

func TestACacheThatFollowsChangesAgreesWithAFreshOne(t *testing.T) {
	c := ct.New(ct.SML()...)
	pool := c.Pool("default")
	for i := range 6 {
		name := strconv.Itoa(i)
		c.Node("node-"+name, pool, "M", ct.ZoneA, ct.Pods("web-"+name, 2, "100m")...)
	}
	for seed := range uint64(20) {
		random, m, present := rand.New(rand.NewPCG(seed, 0)), cluster.NewCache(), map[int]runtime.Object{}
		for range 200 {
			i := random.IntN(len(c.Objects))
			obj := varied(c.Objects[i], random)
			if present[i] = obj; random.IntN(4) > 0 {
				m.Set(obj)
			} else {
				m.Delete(obj)
				delete(present, i)
			}
			if random.IntN(2) == 0 {
				fresh := cacheOf(&ct.Cluster{Objects: slices.Collect(maps.Values(present))})
				require.Equal(t, snapshotOf(fresh).Nodes, snapshotOf(m).Nodes, "seed %d", seed)
				unlaunched := func(n *cluster.Node) bool { return n.Claim != nil && n.Claim.Status.Instance == nil }
				require.Equal(t, !slices.ContainsFunc(snapshotOf(fresh).Nodes, unlaunched), m.AllLaunched(), "seed %d", seed)
			}
		}
	}
}

// varied returns another version of the object, which may belong to another node.
func varied(original runtime.Object, random *rand.Rand) runtime.Object {
	obj, moves := original.DeepCopyObject(), random.IntN(4) == 0
	obj.(metav1.Object).SetGeneration(random.Int64())
	switch o := obj.(type) {
	case *corev1.Pod:
		if moves {
			o.Spec.NodeName = "node-" + strconv.Itoa(random.IntN(6))
		}
	case *corev1.Node:
		if moves {
			o.Spec.ProviderID = ""
		}
	case *v1.NodeClaim:
		if o.Name = "claim-" + o.Name; moves {
			o.Status = v1.NodeClaimStatus{}
		}
	}
	return obj
}
