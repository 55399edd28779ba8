package nodeclass

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-sh/tenon/api/v1"
	"github.com/tenon-sh/tenon/internal/aws"
	"github.com/tenon-sh/tenon/internal/aws/discovery"
	"github.com/tenon-sh/tenon/internal/aws/market"
	"github.com/tenon-sh/tenon/internal/aws/profiles"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim"
	"github.com/tenon-sh/tenon/internal/sandbox/awssim/awssimtest"
)

// emptySettings is a cluster whose settings set nothing.
type emptySettings struct{ client.Client }

func (emptySettings) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return nil
}

func TestAClassFollowsAWSAndOutlastsItsOutages(t *testing.T) {
	account, clock := awssimtest.Start(t, awssim.Config{}), clocktesting.NewFakeClock(time.Now().Truncate(resolveInterval))
	clients, id := aws.NewClients(account.Config), aws.Identity{Name: awssim.ClusterName, Endpoint: "https://sandbox.invalid", UID: "uid"}
	r := &Reconciler{
		Client: emptySettings{}, Clock: clock, Market: market.New(clients, clock),
		Resolver: discovery.New(clients, id, clock), Profiles: profiles.New(clients, id), resolutions: map[string]*resolution{},
	}
	tags := map[string]string{awssim.DiscoveryTag: awssim.ClusterName}
	class := &v1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default", Generation: 1}, Spec: v1.EC2NodeClassSpec{
		Role: awssim.NodeRole, AMISelectorTerms: []v1.AMISelectorTerm{{Alias: "al2023@latest"}},
		SubnetSelectorTerms: []v1.SubnetSelectorTerm{{Tags: tags}}, SecurityGroupSelectorTerms: []v1.SecurityGroupSelectorTerm{{Tags: tags}},
	}}
	// after reconciles once a second, as a class with busy pools would, and returns the conditions that hold.
	after := func(d time.Duration) (holding []string) {
		for end := clock.Now().Add(d); ; clock.Step(time.Second) {
			res, err := r.currentResolution(t.Context(), class)
			require.NoError(t, err)
			observation{resolution: res}.updateStatus(class, clock.Now())
			if !clock.Now().Before(end) {
				break
			}
		}
		for _, kind := range []string{v1.ConditionResolved, v1.ConditionReady, v1.ConditionReconciling, v1.ConditionStalled} {
			if meta.IsStatusConditionTrue(class.Status.Conditions, kind) {
				holding = append(holding, kind)
			}
		}
		return holding
	}
	release := func() string { return class.Status.Resolved.AMIs[0].Release }
	outage := awssim.Fault{Kind: awssim.Rejected, Action: "ec2:DescribeSubnets", Code: "Unavailable"}

	lift := account.Inject(outage)
	assert.Equal(t, []string{"Reconciling"}, after(0), "an outage needs no person")
	lift()
	assert.Equal(t, []string{"Resolved", "Ready"}, after(time.Second))

	published := account.PublishImage(awssim.ImageFault{})
	after(time.Minute)
	assert.Equal(t, "al2023@"+published.Version, release())

	published = account.PublishImage(awssim.ImageFault{})
	class.Annotations = map[string]string{"example.com/look": "now"}
	after(0)
	assert.Equal(t, "al2023@"+published.Version, release())

	before, settled := account.CallCounts(), class.Status.DeepCopy()
	after(3 * time.Minute)
	assert.Equal(t, 4, account.CallCounts()["ec2:DescribeImages"]-before["ec2:DescribeImages"])
	assert.Equal(t, before["iam:GetInstanceProfile"], account.CallCounts()["iam:GetInstanceProfile"])
	assert.Equal(t, settled.Resolved, class.Status.Resolved)
	assert.Equal(t, settled.Conditions, class.Status.Conditions)

	account.Inject(outage)
	assert.Equal(t, []string{"Ready"}, after(time.Minute), "nodes launch from the last answer")
	assert.Equal(t, settled.Resolved, class.Status.Resolved)
	class.Generation++
	assert.Equal(t, []string{"Reconciling"}, after(0))
	assert.False(t, class.IsResolved(), "the last resolution was of another generation")
}
