package rollout

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/resolve"
)

// fixture is a cluster with one pool, built by hand. Nothing in it moves unless the test moves it.
// What a rollout does over time is tested in test/simulation/rollouts.
type fixture struct {
	*clustertest.Cluster
	now       time.Time
	class     *v1.EC2NodeClass
	pool      *v1.NodePool
	revisions map[string]*v1.NodePoolRevision
	readings  map[string]Reading
	// machines is in the order of launch.
	machines []clustertest.Machine
}

// newFixture returns a pool that is stable on ami-1, with a pod of the workload web on each node. Type A is arm64.
func newFixture(nodes int, spec v1.Rollout) *fixture {
	arm := clustertest.Type("A", 2, 8, 0.08)
	arm.Labels[corev1.LabelArchStable] = "arm64"
	f := &fixture{
		Cluster: clustertest.New(append(clustertest.SML(), arm)...), now: clustertest.Now().Add(-time.Hour),
		class:     &v1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}},
		pool:      &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "p"}},
		revisions: map[string]*v1.NodePoolRevision{},
	}
	f.pool.Spec.Template.Spec.NodeClassRef.Name = f.class.Name
	f.pool.Spec.Rollout = spec
	f.useImage("ami-1")
	f.Add(f.class, f.pool)
	f.next()
	zones := []string{clustertest.ZoneA, clustertest.ZoneB, clustertest.ZoneC}
	for i := range nodes {
		f.node("M", zones[i%len(zones)], f.webPod())
	}
	f.now = clustertest.Now()
	f.next()
	return f
}

func (f *fixture) useImage(id string) {
	f.class.Status.Resolved = &v1.ResolvedClass{AMIs: []v1.AMI{
		{ID: id, Architecture: "amd64", Variant: v1.VariantStandard},
		{ID: id + "-arm", Architecture: "arm64", Variant: v1.VariantStandard},
	}}
}

func (f *fixture) status() *v1.RolloutStatus { return &f.pool.Status.Rollout }

func (f *fixture) snapshot() *cluster.Snapshot {
	m := cluster.NewCache()
	for _, obj := range f.Objects {
		m.Set(obj.DeepCopyObject())
	}
	for _, revision := range f.revisions {
		m.Set(revision)
	}
	return m.Snapshot(func(*v1.NodePool, *v1.NodePoolRevision) []*catalog.InstanceType { return f.Types })
}

// declared returns the revision that the pool and its class describe.
func (f *fixture) declared() *v1.NodePoolRevision {
	spec := resolve.Revision(f.pool, f.class)
	name := RevisionName(spec)
	if known := f.revisions[name]; known != nil {
		return known
	}
	spec.Number = int64(len(f.revisions) + 1)
	return &v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *spec.DeepCopy()}
}

func (f *fixture) input() Input {
	target := f.declared()
	f.revisions[target.Name] = target
	s := f.snapshot()
	return Input{
		Snapshot: s, Pool: s.Pool(f.pool.Name), Target: s.Revisions[target.Name], Now: f.now, Readings: f.readings,
		Types: func(*v1.NodePoolRevision) []*catalog.InstanceType { return f.Types },
	}
}

// next takes one step, and stores its status.
func (f *fixture) next() Result {
	step := Next(f.input())
	f.pool.Status = step.Status
	return step
}

func (f *fixture) nextAfter(d time.Duration) Result {
	f.now = f.now.Add(d)
	return f.next()
}

func (f *fixture) candidates() []disruption.Candidate { return Candidates(f.snapshot(), f.now) }

func (f *fixture) webPod() *corev1.Pod {
	pod := clustertest.Pod("web", "1")
	pod.Name = fmt.Sprint("web-", len(f.machines))
	return pod
}

// node adds a Ready node of the target revision.
func (f *fixture) node(typeName, zone string, pods ...*corev1.Pod) clustertest.Machine {
	revision := f.revisions[f.status().TargetRevision]
	claim := f.Claim(fmt.Sprintf("n%04d", len(f.machines)+1), v1.NodeClaimSpec{NodePool: f.pool.Name, Revision: revision.Name})
	claim.CreationTimestamp = metav1.NewTime(f.now)
	f.Launch(claim, typeName, zone, v1.CapacityOnDemand)
	claim.Status.Instance.ImageID = catalog.ImageFor(revision.Spec.Resolved.AMIs, claim.Status.Instance.Labels).ID
	m := f.Join(claim, f.pool)
	for _, pod := range pods {
		f.Add(clustertest.Bind(pod, m.Node.Name))
	}
	f.machines = append(f.machines, m)
	return m
}

// successor adds a node of the target revision that was launched to replace another.
func (f *fixture) successor(old clustertest.Machine, pods ...*corev1.Pod) clustertest.Machine {
	m := f.node(old.Claim.Status.Instance.Type, clustertest.ZoneA, pods...)
	m.Claim.Spec.Replaces = []string{old.Claim.Name}
	return m
}

// released returns the machines that the rollout has released.
func (f *fixture) released() []clustertest.Machine {
	return slices.DeleteFunc(slices.Clone(f.machines), func(m clustertest.Machine) bool {
		return !slices.Contains(f.status().ReleasedNodes, m.Claim.Name)
	})
}

// remove takes a node out of the cluster, with its claim and its pods.
func (f *fixture) remove(m clustertest.Machine) {
	f.Objects = slices.DeleteFunc(f.Objects, func(obj runtime.Object) bool {
		if pod, ok := obj.(*corev1.Pod); ok {
			return pod.Spec.NodeName == m.Node.Name
		}
		return obj == m.Node || obj == m.Claim
	})
}

func (f *fixture) setNotReady(m clustertest.Machine) {
	m.Node.Status.Conditions[0].Status = corev1.ConditionFalse
	m.Node.Status.Conditions[0].LastTransitionTime = metav1.NewTime(f.now)
}
