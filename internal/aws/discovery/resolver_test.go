package discovery_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/discovery"
	"github.com/tenon-sh/tenon/internal/core/resolve"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
)

type fixture struct {
	*awssimtest.Account
	t        *testing.T
	clock    *clocktesting.FakeClock
	resolver *discovery.Resolver
	class    *v1.EC2NodeClass
	settings *v1.ClusterSettingsSpec
	options  discovery.Options
	warnings string
}

// start returns an account whose pages are short and shuffled.
func start(t *testing.T, version string) *fixture {
	t.Parallel()
	clock := clocktesting.NewFakeClock(time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC))
	account := awssimtest.Start(t, awssim.Config{Version: version, Clock: clock, Behavior: awssim.Behavior{ShortPages: true}})
	t.Cleanup(func() {
		assert.False(t, slices.ContainsFunc(account.Calls(), func(c awssim.Call) bool { return c.Unfiltered }), "a call had an empty filter")
	})
	tags := map[string]string{awssim.DiscoveryTag: awssim.ClusterName}
	return &fixture{
		Account: account, t: t, clock: clock,
		resolver: discovery.New(aws.NewClients(account.Config), aws.Identity{Name: awssim.ClusterName, Region: awssim.Region}, clock),
		class: &v1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default", Generation: 1}, Spec: v1.EC2NodeClassSpec{
			Role:                       awssim.NodeRole,
			AMISelectorTerms:           []v1.AMISelectorTerm{{Alias: "al2023@latest"}},
			SubnetSelectorTerms:        []v1.SubnetSelectorTerm{{Tags: tags}},
			SecurityGroupSelectorTerms: []v1.SecurityGroupSelectorTerm{{Tags: tags}},
		}},
	}
}

// look resolves the class a minute later and records the result, as the controller does.
func (f *fixture) look() (v1.ResolvedClass, error) {
	f.clock.Step(time.Minute)
	resolved, warnings, err := f.resolver.Class(f.t.Context(), f.class, f.settings, f.options)
	if f.warnings = strings.Join(warnings, "\n"); err == nil {
		f.class.Status.Resolved, f.class.Status.ResolvedGeneration = &resolved, f.class.Generation
	}
	return resolved, err
}

func (f *fixture) resolved() v1.ResolvedClass {
	f.t.Helper()
	resolved, err := f.look()
	require.NoError(f.t, err)
	return resolved
}

func (f *fixture) problem(reason, message string) {
	f.t.Helper()
	_, err := f.look()
	problem, ok := errors.AsType[*resolve.Problem](err)
	require.True(f.t, ok, "got %v", err)
	assert.Equal(f.t, reason, problem.Reason)
	assert.Contains(f.t, problem.Message, message)
}

func (f *fixture) selectImages(terms ...v1.AMISelectorTerm) {
	f.class.Spec.AMISelectorTerms = terms
	f.class.Generation++
}

func TestAliasesResolveToTheirReleasedImages(t *testing.T) {
	f := start(t, "1.32")
	all := "amd64/standard amd64/nvidia amd64/neuron arm64/standard arm64/nvidia"
	for alias, want := range map[v1.AMIAlias]struct{ release, hardware string }{
		"al2023@latest":        {"al2023@v20261101", all},
		"al2023@v20260901":     {"al2023@v20260901", all},
		"al2@latest":           {"al2@v20261101", strings.TrimSuffix(all, " arm64/nvidia")},
		"al2@v20261001":        {"al2@v20261001", strings.TrimSuffix(all, " arm64/nvidia")},
		"bottlerocket@latest":  {"bottlerocket@v1.52.0", all},
		"bottlerocket@v1.51.0": {"bottlerocket@v1.51.0", all},
		"windows2019@latest":   {"", "amd64/standard"},
		"windows2025@latest":   {"", "amd64/standard"},
	} {
		f.selectImages(v1.AMISelectorTerm{Alias: alias})
		var hardware []string
		for _, ami := range f.resolved().AMIs {
			hardware = append(hardware, ami.Architecture+"/"+ami.Variant)
			assert.Equal(t, []string{want.release, "1.32"}, []string{ami.Release, ami.KubeletVersion}, alias)
		}
		assert.Equal(t, want.hardware, strings.Join(hardware, " "), alias)
		assert.Empty(t, f.warnings)
	}
}

func TestImageTerms(t *testing.T) {
	f := start(t, "")
	f.class.Spec.AMIFamily = v1.FamilyAL2023
	now := f.clock.Now()
	old := f.AddImage(awssim.Image{Name: "acme-1", CreatedAt: now.Add(-2 * time.Hour), Tags: map[string]string{"blessed": "by-qa"}})
	current := f.AddImage(awssim.Image{Name: "acme-2", CreatedAt: now.Add(-time.Hour), Deprecated: true})
	lookalike := f.AddImage(awssim.Image{Name: "acme-3", Owner: "999999999999"})
	f.SetParameter("/acme/image", old.ID)
	for want, terms := range map[string][]v1.AMISelectorTerm{
		old.ID:       {{ID: old.ID}, {SSMParameter: "/acme/image"}, {Tags: map[string]string{"blessed": "*"}}, {Name: "acme-*", Tags: map[string]string{"blessed": "by-qa"}}},
		current.ID:   {{Name: "acme-*"}},
		lookalike.ID: {{Name: "acme-*", Owner: "999999999999"}},
	} {
		for _, term := range terms {
			f.selectImages(term)
			assert.Equal(t, want, f.resolved().AMIs[0].ID, term)
		}
	}

	f.SetParameter("/acme/image", current.ID)
	f.selectImages(v1.AMISelectorTerm{ID: old.ID}, v1.AMISelectorTerm{SSMParameter: "/acme/image"})
	before := f.resolved()
	f.SetParameter("/acme/image", "")
	assert.Equal(t, before, f.resolved(), "one term's empty answer does not hand the nodes to another")
	f.selectImages(v1.AMISelectorTerm{ID: old.ID})
	assert.Equal(t, old.ID, f.resolved().AMIs[0].ID)

	f.SetParameter("/acme/image", "hunter2")
	f.selectImages(v1.AMISelectorTerm{SSMParameter: "/acme/image"})
	f.problem(resolve.ReasonInvalid, "/acme/image does not hold an image ID")
}

func TestMinImageAgeAdvancesUnderFrequentReleases(t *testing.T) {
	f := start(t, "")
	f.class.Spec.MinImageAge = "60h"
	releases := []string{"v20261101", "v20261101", "v20261101"}
	for i := range 5 {
		releases = append(releases, f.PublishImage(awssim.ImageFault{}).Version)
		for _, ami := range f.resolved().AMIs {
			assert.Equal(t, "al2023@"+releases[i], ami.Release, "day %d", i)
		}
		assert.Contains(t, f.warnings, "spec.minImageAge holds back al2023@"+releases[i+3])
		f.clock.Step(24 * time.Hour)
	}
}

func TestControlPlaneUpgrade(t *testing.T) {
	f := start(t, "1.36")
	version := func() string { return f.resolved().AMIs[0].KubeletVersion }
	assert.Equal(t, "1.36", version())
	f.options.KubernetesVersion = "1.37"
	assert.Equal(t, "1.37", version(), "a preview of the upgrade")
	f.options.KubernetesVersion = ""
	assert.Equal(t, "1.36", version())

	f.class.Spec.KubernetesVersion = "1.36"
	held := f.resolved()
	require.NoError(t, f.SetVersion("1.37"))
	assert.Equal(t, held, f.resolved(), "nothing that a launch uses has changed")
	f.class.Spec.KubernetesVersion = ""
	assert.Equal(t, "1.37", version())

	f.selectImages(v1.AMISelectorTerm{Alias: "al2023@v20261001"})
	assert.Equal(t, "1.36", version())
	assert.Contains(t, f.warnings, "al2023@v20261001 has no image for Kubernetes 1.37")
}

func TestEmptyAnswersChangeNothing(t *testing.T) {
	f := start(t, "")
	extra := f.AddSecurityGroup("extra", map[string]string{"team": "ml"})
	f.class.Spec.SecurityGroupSelectorTerms = append(f.class.Spec.SecurityGroupSelectorTerms, v1.SecurityGroupSelectorTerm{Tags: map[string]string{"team": "m*"}})
	before := f.resolved()
	assert.Contains(t, before.SecurityGroupIDs, extra)
	assert.Len(t, before.Subnets, 3)

	for _, mentions := range []string{"arm64", ""} {
		lift := f.Inject(awssim.Fault{Kind: awssim.Rejected, Action: "ssm:GetParameter", Mentions: mentions, Code: "ParameterNotFound"})
		assert.Equal(t, before, f.resolved())
		assert.Contains(t, f.warnings, "al2023@latest")
		lift()
	}

	f.AddSecurityGroup("extra", nil)
	f.problem(resolve.ReasonSecurityGroupsNotFound, "spec.securityGroupSelectorTerms[1] (tag:team=m*) matches no security group")
	f.class.Generation++
	assert.NotContains(t, f.resolved().SecurityGroupIDs, extra, "an edit accepts the loss")
	assert.Contains(t, f.warnings, "spec.securityGroupSelectorTerms[1]")
}

func TestBadDeclarationsAreReportedAsProblems(t *testing.T) {
	f := start(t, "")
	good := f.class.Spec
	for _, tc := range []struct {
		edit            func(*v1.EC2NodeClassSpec)
		reason, message string
	}{
		{func(s *v1.EC2NodeClassSpec) { s.SubnetSelectorTerms = []v1.SubnetSelectorTerm{{ID: "subnet-0"}} }, resolve.ReasonSubnetsNotFound, "spec.subnetSelectorTerms[0] (subnet-id=subnet-0)"},
		{func(s *v1.EC2NodeClassSpec) { s.SubnetSelectorTerms = []v1.SubnetSelectorTerm{{}} }, resolve.ReasonInvalid, "spec.subnetSelectorTerms[0] is empty"},
		{func(s *v1.EC2NodeClassSpec) {
			s.SecurityGroupSelectorTerms = []v1.SecurityGroupSelectorTerm{{Name: "no"}}
		}, resolve.ReasonSecurityGroupsNotFound, "group-name=no"},
		{func(s *v1.EC2NodeClassSpec) { s.AMISelectorTerms = []v1.AMISelectorTerm{{Owner: "amazon"}} }, resolve.ReasonInvalid, "empty term"},
		{func(s *v1.EC2NodeClassSpec) { s.AMISelectorTerms = []v1.AMISelectorTerm{{ID: "ami-0"}} }, resolve.ReasonImagesNotFound, "spec.amiSelectorTerms"},
		{func(s *v1.EC2NodeClassSpec) { s.AMISelectorTerms = []v1.AMISelectorTerm{{Alias: "al2023@v20200101"}} }, resolve.ReasonImagesNotFound, "no al2023@v20200101 for Kubernetes 1.37"},
		{func(s *v1.EC2NodeClassSpec) { s.Role, s.InstanceProfile = "", "no" }, resolve.ReasonInstanceProfileNotFound, "spec.instanceProfile"},
		{func(s *v1.EC2NodeClassSpec) { s.PlacementGroupSelector = &v1.PlacementGroupSelector{ID: "pg-0"} }, resolve.ReasonPlacementGroupNotFound, "pg-0"},
		{func(s *v1.EC2NodeClassSpec) { s.LaunchTemplate = &v1.LaunchTemplateReference{Name: "none"} }, resolve.ReasonLaunchTemplateNotFound, "$Default of launch template none"},
		{func(s *v1.EC2NodeClassSpec) { s.UserData = "kind: NodeConfig\n[" }, resolve.ReasonInvalid, "spec.userData"},
	} {
		f.class.Spec = *good.DeepCopy()
		tc.edit(&f.class.Spec)
		f.problem(tc.reason, tc.message)
	}
}

func TestAGivenProfileNeedsNoAccessToIAM(t *testing.T) {
	f := start(t, "")
	f.Inject(awssim.Fault{Kind: awssim.Denied, Action: "iam:*"})
	f.class.Spec.Role, f.class.Spec.InstanceProfile = "", awssim.NodeProfile
	assert.Equal(t, awssim.NodeProfile, f.resolved().InstanceProfile)
}

func TestAClusterOutsideEKS(t *testing.T) {
	f := start(t, "")
	f.Inject(awssim.Fault{Kind: awssim.Rejected, Action: "eks:*", Code: "ResourceNotFoundException"})
	f.settings = &v1.ClusterSettingsSpec{AWSSettings: v1.AWSSettings{
		Networking: v1.Networking{PrefixDelegation: true},
		Cluster:    v1.ClusterOverrides{Endpoint: "https://own.invalid", CertificateAuthority: "Y2E=", KubernetesVersion: "1.35"},
	}}
	f.problem(resolve.ReasonClusterNotFound, "set spec.cluster.serviceCIDR in the ClusterSettings")
	f.settings.Cluster.ServiceCIDR = "10.9.0.0/16"
	resolved := f.resolved()
	assert.Equal(t, v1.ClusterAccess{Name: awssim.ClusterName, Endpoint: "https://own.invalid", CertificateAuthority: "Y2E=", ServiceCIDR: "10.9.0.0/16"}, resolved.Cluster)
	assert.Equal(t, "1.35", resolved.AMIs[0].KubeletVersion)
	assert.True(t, resolved.Networking.PrefixDelegation)
	assert.Equal(t, 1, f.CallCounts()["eks:DescribeCluster"])
}

func TestReservationsAndPlacementGroups(t *testing.T) {
	f := start(t, "")
	tags := map[string]string{"for": "ml"}
	tagged := f.AddReservation(awssim.Reservation{Type: "m5.large", Zone: "us-east-1a", Count: 1, Tags: tags})
	byID := f.AddReservation(awssim.Reservation{Type: "c5.large", Zone: "us-east-1b", Count: 1, Targeted: true})
	block := f.AddReservation(awssim.Reservation{Type: "p5.48xlarge", Zone: "us-east-1a", Count: 1, Block: true, Tags: tags})
	group := f.AddPlacementGroup("racks", "partition")
	f.class.Spec.CapacityReservationSelectorTerms = []v1.CapacityReservationSelectorTerm{{Tags: tags}, {ID: byID, OwnerID: awssim.Account}, {ID: "cr-0"}}
	f.class.Spec.PlacementGroupSelector = &v1.PlacementGroupSelector{Name: "racks"}

	resolved := f.resolved()
	kept := v1.CapacityReservation{ID: tagged, InstanceType: "m5.large", Zone: "us-east-1a", Tenancy: "default"}
	keptBlock := v1.CapacityReservation{ID: block, InstanceType: "p5.48xlarge", Zone: "us-east-1a", Tenancy: "default", Block: true}
	assert.ElementsMatch(t, []v1.CapacityReservation{kept, keptBlock, {ID: byID, InstanceType: "c5.large", Zone: "us-east-1b", Tenancy: "default"}}, resolved.CapacityReservations)
	assert.Equal(t, group, resolved.PlacementGroup.ID)
	assert.Positive(t, resolved.PlacementGroup.Partitions)

	f.CancelReservation(byID)
	assert.ElementsMatch(t, []v1.CapacityReservation{kept, keptBlock}, f.resolved().CapacityReservations)
}

func TestClassesShareCachedCalls(t *testing.T) {
	f := start(t, "")
	f.resolved()
	calls := len(f.Calls())
	other := &v1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "other"}, Spec: f.class.Spec}
	_, _, err := f.resolver.Class(t.Context(), other, nil, discovery.Options{})
	require.NoError(t, err)
	assert.Len(t, f.Calls(), calls)

	release := f.PublishImage(awssim.ImageFault{})
	resolved, _, err := f.resolver.Class(t.Context(), other, nil, discovery.Options{Fresh: true})
	require.NoError(t, err)
	assert.Equal(t, "al2023@"+release.Version, resolved.AMIs[0].Release)
}
