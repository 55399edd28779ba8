package drift

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/core/catalog"
	"github.com/tenon-sh/tenon/internal/core/cluster/clustertest"
)

func rootDisk(size string) func(*revision) {
	return func(r *revision) {
		r.Class.BlockDeviceMappings = []v1.BlockDeviceMapping{{DeviceName: "/dev/xvda", EBS: v1.BlockDevice{VolumeSize: new(resource.MustParse(size))}}}
	}
}

func reserving(memory string) func(*revision) {
	return func(r *revision) {
		r.Class.Kubelet = &v1.KubeletConfiguration{KubeReserved: clustertest.List("memory", memory)}
	}
}

func tainted(keys ...string) func(*revision) {
	return func(r *revision) {
		r.Template.Spec.Taints = nil
		for _, key := range keys {
			r.Template.Spec.Taints = append(r.Template.Spec.Taints, v1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		}
	}
}

func TestWhichEditsDriftANode(t *testing.T) {
	const a, b = clustertest.ZoneA, clustertest.ZoneB
	nothing := func(*revision) {}
	for name, tc := range map[string]struct {
		was, is func(*revision)
		want    []string
	}{
		"no edit":                          {nil, nothing, nil},
		"zones widened":                    {zones(a), zones(a, b), nil},
		"zones narrowed to the node's own": {zones(a, b), zones(a), nil},
		"zones narrowed past the node":     {zones(a, b), zones(b), []string{"Replace: requirements[topology.kubernetes.io/zone] us-east-1a -> In us-east-1b"}},
		"an alias of the zone":             {nil, requiring(corev1.LabelFailureDomainBetaZone, v1.OpIn, a), nil},
		"too few CPUs":                     {nil, requiring(v1.LabelInstanceCPU, v1.OpGt, "4"), []string{"Replace: requirements[karpenter.k8s.aws/instance-cpu] 4 -> Gt 4"}},
		"a label the node never got":       {nil, requiring("team", v1.OpIn, "x"), []string{"Replace: requirements[team] unset -> In x"}},
		"a label no launch gives":          {requiring("team", v1.OpExists), requiring("team", v1.OpExists), nil},
		"a well-known label":               {nil, labelled(v1.LabelCapacityType, "spot"), []string{"Replace: requirements[karpenter.sh/capacity-type] on-demand -> In spot"}},
		"a larger disk":                    {rootDisk("50Gi"), rootDisk("100Gi"), []string{"Replace: blockDeviceMappings[/dev/xvda].ebs.volumeSize 50Gi -> 100Gi"}},
		"the disk respelt":                 {rootDisk("1024Gi"), rootDisk("1Ti"), nil},
		"the default disk spelt out":       {nil, func(r *revision) { r.Class.BlockDeviceMappings = catalog.DefaultDisks(v1.FamilyAL2023) }, nil},
		"the default metadata spelt out":   {nil, func(r *revision) { r.Class.MetadataOptions = &v1.MetadataOptions{HTTPTokens: "required"} }, nil},
		"an empty kubelet block":           {nil, func(r *revision) { r.Class.Kubelet = &v1.KubeletConfiguration{} }, nil},
		"a kubelet switch turned off": {nil, func(r *revision) { r.Class.Kubelet = &v1.KubeletConfiguration{CPUCFSQuota: new(false)} },
			[]string{"Replace: kubelet.cpuCFSQuota unset -> false"}},
		"a reservation respelt":   {reserving("1Gi"), reserving("1073741824"), nil},
		"taints reordered":        {tainted("x", "y"), tainted("y", "x"), nil},
		"a taint without a value": {nil, tainted("x"), []string{`Replace: taints[x:NoSchedule] unset -> ""`}},
		"user data": {func(r *revision) { r.Class.UserData = "old password" }, func(r *revision) { r.Class.UserData = "new password" },
			[]string{"Replace: userData changed"}},
		"the node's image": {nil, func(r *revision) { r.Resolved.AMIs[0].ID, r.Resolved.AMIs[0].Release = "ami-2", "al2023@v2" },
			[]string{"Replace: image al2023@v1 -> al2023@v2"}},
		"the same release for a new control plane": {
			func(r *revision) { r.Resolved.AMIs[0].KubeletVersion = "1.36" },
			func(r *revision) { r.Resolved.AMIs[0].ID, r.Resolved.AMIs[0].KubeletVersion = "ami-2", "1.37" },
			[]string{"Replace: image ami-1 (Kubernetes 1.36) -> ami-2 (Kubernetes 1.37)"}},
		"another architecture's image": {nil, func(r *revision) { r.Resolved.AMIs[1].ID = "ami-2" }, nil},
		"the same image, pinned": {nil, func(r *revision) {
			r.Class.AMISelectorTerms, r.Resolved.AMIs[0].Release = []v1.AMISelectorTerm{{ID: "ami-1"}}, ""
		}, nil},
		"an empty answer":           {nil, func(r *revision) { r.Resolved.AMIs, r.Resolved.Subnets = nil, nil }, nil},
		"another subnet dropped":    {nil, func(r *revision) { r.Resolved.Subnets = r.Resolved.Subnets[:1] }, nil},
		"the node's subnet dropped": {nil, func(r *revision) { r.Resolved.Subnets = r.Resolved.Subnets[1:] }, []string{"Replace: subnets subnet-a -> subnet-b"}},
		"a security group added":    {nil, func(r *revision) { r.Resolved.SecurityGroupIDs = []string{"sg-2", "sg-1"} }, []string{"Replace: securityGroups sg-1 -> sg-1, sg-2"}},
		"a tag removed": {func(r *revision) { r.Class.Tags = map[string]string{"team": "a"} }, func(r *revision) { r.Class.Tags = nil },
			[]string{"InPlace: tags[team] a -> unset"}},
		"a label that nothing selects": {labelled("tier", "a"), labelled("tier", "b"), []string{"InPlace: labels[tier] a -> b"}},
		"a timeout":                    {nil, func(r *revision) { r.Template.Spec.ExpireAfter = v1.Never }, []string{"InPlace: expireAfter unset -> Never"}},
		"a timeout respelt":            {func(r *revision) { r.Template.Spec.ExpireAfter = "1h" }, func(r *revision) { r.Template.Spec.ExpireAfter = "60m0s" }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			comparer, node := newFixture(tc.was).comparer(t, Options{}, tc.is)
			assert.Equal(t, tc.want, describe(comparer.Node(node)))
		})
	}
}

func TestReservationDriftsOnlyIfItWasSelected(t *testing.T) {
	for name, tc := range map[string]struct {
		selected []v1.CapacityReservation
		want     v1.DriftAction
	}{
		"selected":       {[]v1.CapacityReservation{{ID: "cr-1"}}, v1.DriftReplace},
		"matched by EC2": {nil, v1.DriftNone},
	} {
		f := newFixture(func(r *revision) { r.Resolved.CapacityReservations = tc.selected })
		f.machine.Claim.Status.Instance.CapacityType, f.machine.Claim.Status.Instance.ReservationID = v1.CapacityReserved, "cr-1"
		comparer, node := f.comparer(t, Options{}, func(r *revision) { r.Resolved.CapacityReservations = nil })
		assert.Equal(t, tc.want, comparer.Node(node).Action(), name)
	}
}

func TestIgnoredFieldsDoNotDriftAndARestartDoes(t *testing.T) {
	f := newFixture(nil)
	edit := func(r *revision) { r.Class.UserData, r.Class.Tags = "x", map[string]string{"a": "b"} }
	comparer, node := f.comparer(t, Options{Ignore: []v1.DriftField{"userData", "tags"}}, edit)
	assert.Empty(t, comparer.Node(node))
	assert.Equal(t, map[string]string{"tags": "p-1"}, comparer.Update(node, false).Kept)
	assert.True(t, comparer.Update(node, false).Empty())

	created := f.machine.Claim.CreationTimestamp.Time
	comparer, node = f.comparer(t, Options{RestartAt: created}, func(*revision) {})
	assert.Equal(t, v1.DriftReplace, comparer.Node(node).Action())
	comparer, node = f.comparer(t, Options{RestartAt: created.Add(-time.Second)}, func(*revision) {})
	assert.Empty(t, comparer.Node(node))
}

func TestMissingRevisionIsNoDrift(t *testing.T) {
	f := newFixture(nil)
	f.machine.Claim.Spec.Revision = "lost"
	comparer, node := f.comparer(t, Options{}, func(r *revision) { r.Class.UserData = "x" })
	assert.Empty(t, comparer.Node(node))
}

func TestLabelEditNeedsAWaveOnlyIfItChangesSelection(t *testing.T) {
	notIn := func(p *corev1.Pod) {
		clustertest.Affinity(p).NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "tier", Operator: corev1.NodeSelectorOpNotIn, Values: []string{"z"}}},
		}}}
	}
	running := func(options ...clustertest.PodOption) func(*fixture) {
		return func(f *fixture) { f.Add(clustertest.Bind(clustertest.Pod("app", "1", options...), "n")) }
	}
	for name, tc := range map[string]struct {
		add  func(*fixture)
		want v1.DriftAction
	}{
		"a pod selects the old value":       {running(clustertest.Select("tier", "a")), v1.DriftInPlaceGated},
		"a DaemonSet selects the new value": {func(f *fixture) { f.DaemonSet("d", "1", clustertest.Select("tier", "b")) }, v1.DriftInPlaceGated},
		"a pending pod selects the label":   {func(f *fixture) { f.Pending(clustertest.Pod("p", "1", clustertest.Select("tier", "b"))) }, v1.DriftInPlaceGated},
		"pods spread over the label":        {running(clustertest.Spread("tier")), v1.DriftInPlaceGated},
		"a pod accepts both values":         {running(notIn), v1.DriftInPlace},
		"a pod is kept off by another label": {
			func(f *fixture) {
				f.DaemonSet("d", "1", clustertest.Select("tier", "b"), clustertest.Select("gpu", "yes"))
			}, v1.DriftInPlace},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(labelled("tier", "a"))
			tc.add(f)
			comparer, node := f.comparer(t, Options{}, labelled("tier", "b"))
			assert.Equal(t, tc.want, comparer.Node(node).Action())
			assert.Equal(t, tc.want == v1.DriftInPlaceGated, comparer.Update(node, false).Empty())
			assert.Equal(t, map[string]string{"tier": "b"}, comparer.Update(node, true).Labels.Set)
		})
	}
}

func TestUpdateLeavesOthersKeysAndFinishesAnInterruptedOne(t *testing.T) {
	f := newFixture(labelled("kept", "1", "gone", "1", "taken", "1"))
	interrupted := f.launched.DeepCopy()
	interrupted.Name = "p-2"
	labelled("kept", "2", "half", "1")(&interrupted.Spec)
	f.Add(interrupted)
	f.machine.Claim.Status.InPlace.Applying = []string{"p-2"}

	comparer, node := f.comparer(t, Options{}, labelled("kept", "1"))
	onNode := map[string]string{"kept": "2", "gone": "1", "half": "1", "taken": "theirs", "other": "1"}
	assert.Equal(t, map[string]string{"kept": "1", "taken": "theirs", "other": "1"}, comparer.Update(node, false).Labels.Apply(onNode))
}

func TestOutsideChangeIsOnlyReported(t *testing.T) {
	launched := &newFixture(nil).launched.Spec
	assert.Empty(t, SecurityGroupsChangedOnInstance(launched, []string{"sg-1"}))
	assert.Equal(t, []string{"None: securityGroups.onInstance sg-1, sg-9 -> sg-1"}, describe(SecurityGroupsChangedOnInstance(launched, []string{"sg-9", "sg-1"})))
}
