package drift

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/cluster"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

// fixture is one node in zone a, launched from a revision that a test may edit first.
type fixture struct {
	*clustertest.Cluster
	launched *v1.NodePoolRevision
	machine  clustertest.Machine
}

func newFixture(edit func(*revision)) *fixture {
	f := &fixture{Cluster: clustertest.New()}
	pool := f.Pool("p")
	f.launched = clustertest.Revision(pool, 1)
	f.launched.Spec.Class = v1.EC2NodeClassSpec{AMIFamily: v1.FamilyAL2023}
	f.launched.Spec.Resolved = v1.ResolvedClass{
		AMIs: []v1.AMI{
			{ID: clustertest.Image, Architecture: "amd64", Variant: v1.VariantStandard, Release: "al2023@v1"},
			{ID: "ami-arm", Architecture: "arm64", Variant: v1.VariantStandard, Release: "al2023@v1"},
		},
		Subnets:          []v1.Subnet{{ID: "subnet-a", Zone: clustertest.ZoneA}, {ID: "subnet-b", Zone: clustertest.ZoneB}},
		SecurityGroupIDs: []string{"sg-1"},
	}
	if edit != nil {
		edit(&f.launched.Spec)
	}
	pool.Spec.Template = f.launched.Spec.Template
	f.Add(f.launched)
	f.machine = f.Node("n", pool, "M", clustertest.ZoneA)
	f.machine.Claim.Status.Instance.SubnetID = "subnet-a"
	return f
}

// comparer returns a comparer of the node with an edit of its revision.
func (f *fixture) comparer(t *testing.T, options Options, edit func(*revision)) (*Comparer, *cluster.Node) {
	t.Helper()
	want := f.launched.Spec.DeepCopy()
	edit(want)
	s := f.Snapshot()
	return NewComparer(s, want, options), s.Node("n")
}

func describe(report Report) []string {
	var lines []string
	for _, d := range report {
		lines = append(lines, string(d.Action)+": "+d.String())
	}
	return lines
}

func zones(names ...string) func(*revision) {
	return requiring(corev1.LabelTopologyZone, v1.OpIn, names...)
}

func requiring(key string, op v1.Operator, values ...string) func(*revision) {
	return func(r *revision) {
		r.Template.Spec.Requirements = []v1.Requirement{clustertest.Require(key, op, values...)}
	}
}

func labelled(pairs ...string) func(*revision) {
	return func(r *revision) {
		r.Template.Metadata.Labels = map[string]v1.LabelValue{}
		for i := 0; i < len(pairs); i += 2 {
			r.Template.Metadata.Labels[pairs[i]] = v1.LabelValue(pairs[i+1])
		}
	}
}
