package preview_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
	"github.com/tenon-sh/tenon/internal/core/disruption"
	"github.com/tenon-sh/tenon/internal/core/preview"
	"github.com/tenon-sh/tenon/internal/core/resolve"
	"github.com/tenon-sh/tenon/internal/core/rollout"
)

// fleet has the rollout and the arbiter decide on a fake clock, and carries their decisions out in no time.
type fleet struct {
	*clustertest.Cluster
	t     testing.TB
	now   time.Time
	class *v1.EC2NodeClass
	pools []*v1.NodePool
	nodes int
	// gone holds the nodes that were removed, by pool.
	gone map[string][]string
}

func zones() []string { return []string{clustertest.ZoneA, clustertest.ZoneB, clustertest.ZoneC} }

func newFleet(t testing.TB, types ...*catalog.InstanceType) *fleet {
	f := &fleet{
		Cluster: clustertest.New(types...), t: t, now: clustertest.Now(), gone: map[string][]string{},
		class: &v1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}},
	}
	f.class.Status.Resolved = &v1.ResolvedClass{AMIs: []v1.AMI{{ID: clustertest.Image, Architecture: "amd64", Variant: v1.VariantStandard}}}
	f.Add(f.class)
	return f
}

func (f *fleet) addPool(name string) *v1.NodePool {
	pool := &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name}}
	pool.Spec.Template.Spec.NodeClassRef.Name = f.class.Name
	pool.Spec.Template.Metadata.Labels = map[string]v1.LabelValue{"team": v1.LabelValue(name)}
	pool.Spec.Disruption = v1.Disruption{ConsolidateAfter: v1.Never, Budgets: []v1.Budget{{Nodes: "100%"}}}
	f.Add(pool)
	f.pools = append(f.pools, pool)
	f.step()
	return pool
}

func (f *fleet) types(rev *v1.NodePoolRevisionSpec, _ *v1.ClusterSettingsSpec) []*catalog.InstanceType {
	types := make([]*catalog.InstanceType, len(f.Types))
	for i, it := range f.Types {
		types[i] = new(*it)
		types[i].ImageID = rev.Resolved.AMIs[0].ID
	}
	return types
}

func (f *fleet) snapshot() *cluster.Snapshot {
	m := cluster.NewCache()
	for _, obj := range f.Objects {
		m.Set(obj)
	}
	return m.Snapshot(func(_ *v1.NodePool, rev *v1.NodePoolRevision) []*catalog.InstanceType { return f.types(&rev.Spec, nil) })
}

func (f *fleet) revision(name string) *v1.NodePoolRevision {
	for _, obj := range f.Objects {
		if rev, ok := obj.(*v1.NodePoolRevision); ok && rev.Name == name {
			return rev
		}
	}
	return nil
}

func (f *fleet) addNode(pool *v1.NodePool, typeName, zone string, pods ...*corev1.Pod) string {
	name := f.launch(v1.NodeClaimSpec{NodePool: pool.Name, Revision: pool.Status.LaunchRevisions[0]}, typeName, zone)
	for _, pod := range pods {
		pod.Name += "-" + name
		f.Add(clustertest.Bind(pod, name))
	}
	return name
}

func (f *fleet) launch(spec v1.NodeClaimSpec, typeName, zone string) string {
	f.nodes++
	rev, claim := f.revision(spec.Revision), f.Claim(fmt.Sprintf("n%04d", f.nodes), spec)
	claim.CreationTimestamp = metav1.NewTime(f.now)
	f.Launch(claim, typeName, zone, v1.CapacityOnDemand)
	claim.Status.Instance.ImageID = rev.Spec.Resolved.AMIs[0].ID
	f.Join(claim, &v1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: spec.NodePool}, Spec: v1.NodePoolSpec{Template: rev.Spec.Template}})
	return claim.Name
}

// step does what the pools' controller does.
func (f *fleet) step() {
	for _, pool := range f.pools {
		inputs := resolve.Revision(pool, f.class)
		name := rollout.RevisionName(inputs)
		if inputs.Number = int64(len(f.Objects) + f.nodes); f.revision(name) == nil {
			f.Add(&v1.NodePoolRevision{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: inputs})
		}
		s := f.snapshot()
		pool.Status = rollout.Next(rollout.Input{
			Snapshot: s, Pool: s.Pool(pool.Name), Target: s.Revisions[name], Now: f.now,
			Types: func(rev *v1.NodePoolRevision) []*catalog.InstanceType { return f.types(&rev.Spec, nil) },
		}).Status
	}
}

// act does what the in-place controller and the executor do.
func (f *fleet) act() {
	for _, u := range rollout.PlanUpdates(f.snapshot(), f.now, func(string) bool { return true }) {
		u.Node.Node.Labels = u.Labels.Apply(u.Node.Node.Labels)
		u.Node.Claim.Status.AppliedRevision, u.Node.Claim.Status.InPlace.Kept = u.Revision, u.Kept
	}
	s := f.snapshot()
	for _, action := range disruption.Decide(s, disruption.Input{Candidates: rollout.Candidates(s, f.now)}, f.now).Actions {
		boundTo := map[string]string{}
		for _, spec := range action.Replacements {
			name := f.launch(spec, spec.InstanceTypes[0], spec.Zones[0])
			for _, key := range spec.Pods {
				boundTo[key] = name
			}
		}
		for _, n := range action.Nodes {
			f.gone[n.Pool()] = append(f.gone[n.Pool()], n.Name())
			// Pods that were planned onto spare room are dropped, which can only leave more room.
			f.Objects = slices.DeleteFunc(f.Objects, func(obj runtime.Object) bool {
				pod, isPod := obj.(*corev1.Pod)
				if isPod && pod.Spec.NodeName == n.Name() {
					pod.Spec.NodeName = boundTo[pod.Namespace+"/"+pod.Name]
					return pod.Spec.NodeName == ""
				}
				return obj.(metav1.Object).GetName() == n.Name()
			})
		}
	}
}

// apply writes a change, and runs until every pool is rolled out.
func (f *fleet) apply(change preview.Change) {
	for _, class := range change.Classes {
		*f.class = *class
	}
	for _, pool := range change.Pools {
		f.pools[slices.IndexFunc(f.pools, func(p *v1.NodePool) bool { return p.Name == pool.Name })].Spec = pool.Spec
	}
	for turn := 0; ; turn++ {
		require.Less(f.t, turn, 200, "the rollout does not end: %+v", f.pools[0].Status)
		f.step()
		f.act()
		f.step()
		if !slices.ContainsFunc(f.pools, func(p *v1.NodePool) bool {
			return p.Status.Drifted > 0 || p.Status.Rollout.StableRevision != p.Status.Rollout.TargetRevision
		}) {
			return
		}
		f.now = f.now.Add(6 * time.Minute)
	}
}

func (f *fleet) result(change preview.Change) preview.Result {
	return preview.Compute(f.snapshot(), change, f.types, f.now)
}

func (f *fleet) preview(change preview.Change) []preview.Pool { return f.result(change).Pools }
